"""Evaluates one row of the navigation table on an experiment's episodes."""

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from eqa_lab.evaluation.runner import EvaluationRun, run_episodes
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.feature_cache import PathFeatures
from eqa_lab.pointcloud_eqa.rollout import EqaTrial, PolicyEvaluator
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.settings import Settings


def build_trials(experiment: Experiment, features: PathFeatures, max_count: int) -> list[EqaTrial]:
    """Return trials for the first `max_count` episodes, sorted by scene.

    The blind answer is the most frequent one in the training split.
    """
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for episode in experiment.dataset.select_first_starts("train", 1):
        for key in (episode.question, episode.question_type, "any"):
            answers[key][episode.answer] += 1
    trials = []
    for index, episode in enumerate(features.episodes[:max_count]):
        answer_counts = (
            answers[episode.question] or answers[episode.question_type] or answers["any"]
        )
        path_features = features.get_vectors(index).astype(np.float16)
        trials.append(EqaTrial(episode, answer_counts.most_common(1)[0][0], path_features))
    return sorted(trials, key=lambda trial: trial.episode.scene)


def evaluate_policy(
    experiment: Experiment,
    checkpoints: CheckpointStore,
    policy: str,
    answerer: str | None,
    start_offset: int,
    split: str,
    trials: Sequence[EqaTrial],
) -> EvaluationRun:
    """Run the `trials` that have no record yet, from `start_offset` actions before the goal.

    If `answerer` is None, the paper's navigators give the blind answer.
    """
    settings = Settings({"detector_threads": 1} | experiment.settings.values).with_overrides(
        policy=policy
    )
    max_actions = experiment.preset.most_actions
    evaluator = PolicyEvaluator(
        policy,
        answerer,
        start_offset,
        split,
        experiment.agent_config,
        checkpoints,
        max_actions,
        settings,
    )
    key = evaluator.build_run_key() | {"data": experiment.dataset.digest, "episodes": len(trials)}
    arguments = Namespace(
        **vars(experiment.arguments) | {"out": experiment.directory / "evaluations" / split}
    )
    return run_episodes(
        arguments, f"{policy.lower()}-{start_offset}", key, trials, evaluator.score_trial
    )
