"""Trains a navigator by behavior cloning, and selects a checkpoint end to end (section 11)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from eqa_lab.pointcloud_eqa.evaluation import build_trials, evaluate_policy
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.feature_cache import PathFeatures
from eqa_lab.pointcloud_eqa.inflection import (
    PADDING_ACTION,
    compute_inflection_weight,
    compute_weighted_loss,
    find_inflections,
    select_candidate_epochs,
)
from eqa_lab.training.distributed import join_process_group
from eqa_lab.training.loop import (
    TrainingSchedule,
    fit_model,
    get_epoch_weights_path,
    read_epoch_weights,
)
from eqa_nav.pointcloud_eqa.layers import tokenize_questions
from eqa_nav.pointcloud_eqa.model_names import UNWEIGHTED_PREFIX, get_encoder_names
from eqa_nav.pointcloud_eqa.navigators import (
    NO_ACTION,
    MemoryNavigator,
    NavigatorNetwork,
    build_navigator,
)

_EVALUATION_BATCH_SIZE = 20
_NORMALIZATION_SAMPLE_SIZE = 100  # sequences
_SELECTION_START_OFFSET = 50  # Actions before the end of the expert's path.
_MEMORY_BATCH_SIZE = 5
_REACTIVE_BATCH_SIZE = 20
_REACTIVE_LEARNING_RATE = 1e-3


class _ExpertSequences:
    def __init__(self, experiment: Experiment, split: str, name: str) -> None:
        self.features = PathFeatures(experiment, split, get_encoder_names(name))
        episodes = self.features.episodes
        self._tokens = tokenize_questions(
            [episode.question for episode in episodes], experiment.dataset.vocabulary
        )
        paths = [torch.tensor(episode.actions) for episode in episodes]
        self.actions = pad_sequence(paths, batch_first=True, padding_value=PADDING_ACTION)

    def __len__(self) -> int:
        return len(self.actions)

    def run_teacher_forcing(
        self, model: NavigatorNetwork, indices: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Return (B, T, 4) logits and the expert's (B, T) actions for the paths at `indices`."""
        device = join_process_group().device
        paths = [torch.from_numpy(self.features.get_vectors(index)) for index in indices]
        views = pad_sequence(paths, batch_first=True).to(device)
        actions = self.actions[indices, : views.shape[1]].to(device)
        previous_actions = functional.pad(actions[:, :-1].clamp(min=0), (1, 0), value=NO_ACTION)
        question = model.encode_question(self._tokens[indices].to(device))
        return model(views, previous_actions, question)[0], actions

    def compute_metrics(self, model: NavigatorNetwork, weight: float) -> dict[str, float]:
        loss = 0.0
        correct = []
        inflection_correct = []
        for batch in torch.arange(len(self)).split(_EVALUATION_BATCH_SIZE):
            logits, actions = self.run_teacher_forcing(model, batch.tolist())
            loss += float(compute_weighted_loss(logits, actions, weight)) * len(batch) / len(self)
            matches = (logits.argmax(dim=2) == actions).float()
            correct.append(matches[actions != PADDING_ACTION])
            inflection_correct.append(matches[find_inflections(actions)])
        return {
            "loss": loss,
            "accuracy": float(torch.cat(correct).mean()),
            "inflection_accuracy": float(torch.cat(inflection_correct).mean()),
        }


def train_navigator(experiment: Experiment, name: str) -> None:
    """Train the navigator `name`. Save the candidate with the best QA + d_delta at 50 actions."""
    preset = experiment.preset
    directory = experiment.get_training_directory(name)
    training, validation = (
        _ExpertSequences(experiment, split, name) for split in ("train", "validation")
    )
    sample_indices = np.random.default_rng(0).permutation(len(training))[
        :_NORMALIZATION_SAMPLE_SIZE
    ]
    sample = torch.from_numpy(
        np.concatenate([training.features.get_vectors(i) for i in sample_indices])
    )
    shape = {"features": sample.shape[1], "words": len(experiment.dataset.vocabulary.words)}
    torch.manual_seed(preset.seed)
    model = build_navigator(name, **shape)
    if model.view:
        model.view.fit_normalization(sample)
    weight = (
        1.0 if name.startswith(UNWEIGHTED_PREFIX) else compute_inflection_weight(training.actions)
    )
    is_recurrent = isinstance(model, MemoryNavigator)
    batch_size = _MEMORY_BATCH_SIZE if is_recurrent else _REACTIVE_BATCH_SIZE
    learning_rate = preset.memory_rate if is_recurrent else _REACTIVE_LEARNING_RATE
    history = fit_model(
        model,
        lambda indices: compute_weighted_loss(
            *training.run_teacher_forcing(model, indices), weight
        ),
        len(training),
        lambda: validation.compute_metrics(model, weight),
        TrainingSchedule(
            preset.navigator_epochs, batch_size, learning_rate, preset.seed, keep_every_epoch=True
        ),
        directory,
    )
    if not join_process_group().is_leader:
        return
    epochs = select_candidate_epochs([metrics["loss"] for metrics in history], preset.candidates)
    for epoch in set(range(len(history))) - set(epochs):
        get_epoch_weights_path(directory, epoch).unlink(missing_ok=True)
    trials = build_trials(experiment, validation.features, preset.selection_episodes)
    scores = dict.fromkeys(epochs, 0.0)
    for epoch in epochs if len(epochs) > 1 else ():
        candidate_store = replace(
            experiment.checkpoints, path_overrides=((name, directory / "candidate.safetensors"),)
        )
        candidate_store.save_weights(
            experiment.create_metadata(name, shape, {}),
            read_epoch_weights(directory, epoch),
        )
        run = evaluate_policy(
            experiment,
            candidate_store,
            name,
            preset.judge,
            _SELECTION_START_OFFSET,
            "validation",
            trials,
        )
        scores[epoch] = float(np.mean([row["correct"] + row["d_delta"] for row in run.records]))
    selected_epoch = max(scores, key=scores.__getitem__)
    metrics = history[selected_epoch] | {
        "epoch": selected_epoch,
        "inflection_weight": weight,
        "candidates": scores,
    }
    experiment.checkpoints.save_weights(
        experiment.create_metadata(name, shape, metrics),
        read_epoch_weights(directory, selected_epoch),
    )
