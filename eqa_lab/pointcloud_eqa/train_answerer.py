"""Trains an answerer on the last views of the expert's paths, as in section 10."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.feature_cache import PathFeatures
from eqa_lab.training.distributed import join_process_group
from eqa_lab.training.loop import TrainingSchedule, fit_model
from eqa_nav.pointcloud_eqa.answerers import (
    AttentionAnswerer,
    NearestQuestionAnswerer,
    build_answerer,
)
from eqa_nav.pointcloud_eqa.features import RECENT_VIEW_COUNT
from eqa_nav.pointcloud_eqa.layers import tokenize_questions
from eqa_nav.pointcloud_eqa.model_names import get_encoder_names

_BATCH_SIZES = {"lstm": 40, "bow": 40, "attention": 20, "spatial": 32}
_EVALUATION_BATCH_SIZE = 64
_NORMALIZATION_SAMPLE_SIZE = 256  # episodes
_LEARNING_RATE = 1e-3
_TIE_BREAK_WEIGHT = 1e-5  # Of the cross-entropy in the validation loss.


class AnswererExamples:
    """One split as answerer inputs and labels."""

    def __init__(self, experiment: Experiment, split: str, name: str) -> None:
        self._features = PathFeatures(experiment, split, get_encoder_names(name))
        self.episodes = self._features.episodes
        vocabulary = experiment.dataset.vocabulary
        self._is_spatial = name.startswith("spatial")
        self.tokens = tokenize_questions(
            [episode.question for episode in self.episodes], vocabulary
        )
        self.answers = torch.tensor(
            [vocabulary.get_answer_index(episode.answer) for episode in self.episodes]
        )

    def __len__(self) -> int:
        return len(self.episodes)

    def get_visual_features(self, indices: Sequence[int]) -> Tensor:
        """Return (episodes, positions, features) for the episodes at `indices`."""
        if self._is_spatial:
            return torch.from_numpy(np.stack([self._features.get_grid(i) for i in indices]))
        recent_vectors = [self._features.get_vectors(index, RECENT_VIEW_COUNT) for index in indices]
        offsets = np.arange(-RECENT_VIEW_COUNT, 0)
        return torch.from_numpy(
            np.stack([vectors[offsets.clip(-len(vectors))] for vectors in recent_vectors])
        )

    def compute_logits(self, model: nn.Module, indices: Sequence[int]) -> Tensor:
        """Run `model` on the episodes at `indices`, and return the logits on the CPU."""
        device = next(iter(model.state_dict().values())).device
        return model(
            self.tokens[indices].to(device), self.get_visual_features(indices).to(device)
        ).cpu()

    @torch.no_grad()
    def compute_all_logits(self, model: nn.Module) -> Tensor:
        """Run `model` on every episode."""
        batches = torch.arange(len(self)).split(_EVALUATION_BATCH_SIZE)
        return torch.cat([self.compute_logits(model, batch.tolist()) for batch in batches])


def _compute_cross_entropy(logits: Tensor, answers: Tensor) -> Tensor:
    """Return the mean loss. A label of -1 (not in the vocabulary, so always wrong) adds 0."""
    return functional.cross_entropy(logits, answers, ignore_index=-1, reduction="none").mean()


def train_answerer(experiment: Experiment, name: str) -> None:
    """Train the answerer `name`, and save the epoch with the best validation accuracy."""
    preset = experiment.preset
    vocabulary = experiment.dataset.vocabulary
    training, validation = (
        AnswererExamples(experiment, split, name) for split in ("train", "validation")
    )
    sample = training.get_visual_features(
        np.random.default_rng(0).permutation(len(training))[:_NORMALIZATION_SAMPLE_SIZE].tolist()
    )
    in_vocabulary = training.answers >= 0
    shape = {
        "words": len(vocabulary.words),
        "answers": len(vocabulary.answers),
        "places": sample.shape[1],
        "features": sample.shape[2],
        "questions": int(in_vocabulary.sum()),
    }
    torch.manual_seed(preset.seed)
    model = build_answerer(name, **shape)

    def validate_model() -> dict[str, float]:
        logits = validation.compute_all_logits(model)
        accuracy = float((logits.argmax(dim=1) == validation.answers).float().mean())
        entropy = float(_compute_cross_entropy(logits, validation.answers))
        # The loop keeps the lowest "loss": the error rate, with ties broken by cross-entropy.
        return {
            "loss": 1 - accuracy + _TIE_BREAK_WEIGHT * entropy,
            "accuracy": accuracy,
            "entropy": entropy,
        }

    if isinstance(model, AttentionAnswerer):
        model.view.fit_normalization(sample.flatten(0, 1))
    if isinstance(model, NearestQuestionAnswerer):
        model.store_questions(training.tokens[in_vocabulary], training.answers[in_vocabulary])
    else:
        batch_size = next(size for prefix, size in _BATCH_SIZES.items() if name.startswith(prefix))
        fit_model(
            model,
            lambda indices: _compute_cross_entropy(
                training.compute_logits(model, indices), training.answers[indices]
            ),
            len(training),
            validate_model,
            TrainingSchedule(preset.answerer_epochs, batch_size, _LEARNING_RATE, preset.seed),
            experiment.get_training_directory(name),
        )
    if join_process_group().is_leader:
        experiment.checkpoints.save_weights(
            experiment.create_metadata(name, shape, validate_model()), model.state_dict()
        )
