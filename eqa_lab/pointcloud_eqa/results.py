"""The results for an experiment's tables, computed on first use."""

from functools import cached_property

import numpy as np

from eqa_lab.evaluation.runner import Record
from eqa_lab.pointcloud_eqa.evaluation import build_trials, evaluate_policy
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.feature_cache import PathFeatures
from eqa_lab.pointcloud_eqa.pipeline import PRIMARY_NAVIGATOR, list_navigators
from eqa_lab.pointcloud_eqa.policies import load_trained_model
from eqa_lab.pointcloud_eqa.train_answerer import AnswererExamples
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointMetadata
from eqa_nav.pointcloud_eqa.model_names import (
    ANSWERERS,
    BASELINES,
    LEARNED_NAVIGATORS,
    get_encoder_names,
)
from eqa_nav.settings import PolicyParameters

START_OFFSETS = (10, 30, 50)  # Actions before the end of the expert's path.
MAIN_START_OFFSET = 30
DEFAULT_AGENT = PolicyParameters().policy


class ExperimentResults:
    """Evaluates trained models. A missing model raises InputFileError."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._records_by_row: dict[tuple[str, int], list[Record]] = {}

    def read_metadata(self, name: str) -> CheckpointMetadata:
        """Return the metadata of the model `name`, validated against the experiment's data."""
        # Report a missing model before any data is generated.
        self.experiment.checkpoints.read_metadata(name)
        return self.experiment.checkpoints.read_metadata(
            name, **self.experiment.get_expected_metadata(name)
        )

    @cached_property
    def answerer(self) -> str:
        """The answerer for all navigators: the visual one with the best validation accuracy."""
        return self.read_metadata(
            self.experiment.checkpoints.find_best_answerer() or self.experiment.preset.judge
        ).name

    def list_policies(self, start_offset: int) -> list[str]:
        """Return the policies in the navigation table for `start_offset` actions."""
        learned = list_navigators(self.experiment)
        if start_offset == MAIN_START_OFFSET or self.experiment.preset.whole_table:
            return [*learned, *BASELINES, *[DEFAULT_AGENT] * self.experiment.preset.default_agent]
        return [*(name for name in learned if name.endswith(PRIMARY_NAVIGATOR)), *BASELINES]

    def get_navigation_records(
        self, policy: str, start_offset: int = MAIN_START_OFFSET
    ) -> list[Record]:
        """Return the test records of `policy` from `start_offset` actions before the goal.

        The episode order is the same for every policy.
        """
        if (policy, start_offset) not in self._records_by_row:
            experiment = self.experiment
            if policy in LEARNED_NAVIGATORS:
                self.read_metadata(policy)
            answerer = None if policy == DEFAULT_AGENT else self.answerer
            features = PathFeatures(experiment, "test", get_encoder_names(policy))
            trials = build_trials(experiment, features, experiment.preset.table_episodes)
            run = evaluate_policy(
                experiment, experiment.checkpoints, policy, answerer, start_offset, "test", trials
            )
            self._records_by_row[policy, start_offset] = run.records
        return self._records_by_row[policy, start_offset]

    def compute_answer_records(self, name: str, split: str) -> list[Record]:
        """Return whether the answerer `name` is correct at the end of each expert path."""
        self.read_metadata(name)
        examples = AnswererExamples(self.experiment, split, name)
        predicted = examples.compute_all_logits(
            load_trained_model(self.experiment.checkpoints, name).network
        ).argmax(dim=1)
        return [
            {"scene": episode.scene, "correct": is_correct}
            for episode, is_correct in zip(
                examples.episodes, (predicted == examples.answers).tolist(), strict=True
            )
        ]

    def find_best_blind_answerer(self) -> str:
        """Return the question-only answerer with the best validation accuracy."""
        blind = [name for name in ANSWERERS if not get_encoder_names(name)]
        return blind[np.argmax([self.read_metadata(name).figures["accuracy"] for name in blind])]
