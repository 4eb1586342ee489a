"""Trains PointNet++ jointly on segmentation, color and structure."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eqa_lab.pointcloud_eqa.classes import (
    SceneArrays,
    SemanticClasses,
    compute_confusion_matrix,
    compute_segmentation_metrics,
)
from eqa_lab.pointcloud_eqa.earth_mover import compute_earth_movers_distance, reorder_targets
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.feature_cache import load_labeled_clouds
from eqa_lab.pointcloud_eqa.point_decoders import PointPretraining
from eqa_lab.training.distributed import join_process_group
from eqa_lab.training.loop import TrainingSchedule, find_best_epoch, fit_model
from eqa_nav.errors import ParameterError
from eqa_nav.pointcloud_eqa.clouds import PointCloud
from eqa_nav.pointcloud_eqa.pointnet import PointNet

# The paper does not specify these weights.
HEAD_LOSS_WEIGHTS = {"segmentation": 1.0, "color": 10.0, "structure": 1.0}
_MIN_POINTS = 32  # Frames with fewer points are skipped.
_CHUNK_SIZE = 8  # clouds in one backward pass on a CPU
_INITIALIZATION_SAMPLE_SIZE = 32
_CONSTANT_CLOUD_ITERATIONS = 3  # Matching and median steps that fit the constant cloud.
_LEARNING_RATE = 1e-3
_LEARNING_RATE_DECAY = 0.3  # Factor applied every `cloud_decay_every` batches.

_HeadOutputs = Sequence[Tensor]  # one for each head


@dataclass(frozen=True, eq=False)
class _CloudBatch:
    clouds: list[PointCloud]
    classes: Tensor
    colors: Tensor
    structures: Tensor

    def compute_losses(self, outputs: _HeadOutputs) -> dict[str, Tensor]:
        logits, colors, structures = outputs
        terms = {
            "segmentation": functional.cross_entropy(logits, self.classes),
            "color": functional.smooth_l1_loss(colors, self.colors),
            "structure": compute_earth_movers_distance(structures, self.structures),
        }
        return terms | {"loss": sum(HEAD_LOSS_WEIGHTS[name] * term for name, term in terms.items())}

    def expand_constants(self, constants: _HeadOutputs) -> _HeadOutputs:
        row_counts = len(self.classes), len(self.colors), len(self.clouds)
        return [
            constant.to(self.colors).expand(row_count, *constant.shape)
            for constant, row_count in zip(constants, row_counts, strict=True)
        ]


class _CloudFrames:
    def __init__(
        self, scenes: list[SceneArrays], classes: SemanticClasses, structure_points: int
    ) -> None:
        self._classes = classes
        self._structure_point_count = structure_points
        self._frames = [
            (scene, slice(start, end))
            for scene in scenes
            for start, end in pairwise(scene["ends"].tolist())
            if end - start >= _MIN_POINTS
        ]
        if not self._frames:
            raise ParameterError(
                f"No frame has at least {_MIN_POINTS} points. Check the scenes and the camera."
            )

    def __len__(self) -> int:
        return len(self._frames)

    def load_batch(self, indices: Sequence[int]) -> _CloudBatch:
        frames = [self._frames[index] for index in indices]
        clouds = [
            PointCloud(np.array(scene["xyz"][point_slice]), np.array(scene["rgb"][point_slice]))
            for scene, point_slice in frames
        ]
        arrays = (
            np.concatenate(
                [
                    self._classes.convert_labels(scene, scene["labels"][point_slice])
                    for scene, point_slice in frames
                ]
            ),
            np.concatenate([cloud.rgb for cloud in clouds]) / np.float32(255),
            np.stack([np.resize(cloud.xyz, (self._structure_point_count, 3)) for cloud in clouds]),
        )
        return _CloudBatch(
            clouds, *(torch.from_numpy(array).to(join_process_group().device) for array in arrays)
        )

    def compute_metrics(self, predict: Callable[[_CloudBatch], _HeadOutputs]) -> dict[str, float]:
        totals = Counter[str]()
        confusion_matrices = []
        for start in range(0, len(self), _CHUNK_SIZE):
            batch = self.load_batch(range(len(self))[start : start + _CHUNK_SIZE])
            outputs = predict(batch)
            fraction = len(batch.clouds) / len(self)
            totals.update(
                {
                    name: float(value) * fraction
                    for name, value in batch.compute_losses(outputs).items()
                }
            )
            confusion_matrices.append(
                compute_confusion_matrix(
                    batch.classes.cpu().numpy(), outputs[0].argmax(1).cpu().numpy()
                )
            )
        return {**totals, **compute_segmentation_metrics(np.sum(confusion_matrices, axis=0))}


def _fit_constant_predictors(frames: _CloudFrames, classes: SemanticClasses) -> _HeadOutputs:
    """Return the best input-independent prediction for each head."""
    sample = frames.load_batch(
        np.random.default_rng(0).permutation(len(frames))[:_INITIALIZATION_SAMPLE_SIZE].tolist()
    )
    cloud = sample.structures[0]
    for _ in range(_CONSTANT_CLOUD_ITERATIONS):
        matched_points = reorder_targets(cloud.expand_as(sample.structures), sample.structures)
        cloud = matched_points.median(dim=0).values
    return torch.from_numpy(classes.frequencies).log(), sample.colors.mean(dim=0), cloud


def train_pointnet(experiment: Experiment, name: str) -> None:
    """Train the encoder, and save it with the metrics of its heads and of constant predictors."""
    preset = experiment.preset
    process_group = join_process_group()
    scenes = [load_labeled_clouds(experiment, split) for split in ("train", "validation")]
    classes = SemanticClasses(scenes[0])
    training, validation = (
        _CloudFrames(split_scenes, classes, preset.structure_points) for split_scenes in scenes
    )
    torch.manual_seed(preset.seed)
    shape = {"points": preset.points, "shrink": preset.shrink}
    model = PointPretraining(PointNet(**shape), preset.structure_points)
    model.initialize_heads(constants := _fit_constant_predictors(training, classes))

    def compute_loss(indices: list[int]) -> dict[str, Tensor]:
        batch = training.load_batch(indices)
        return batch.compute_losses(model(batch.clouds))

    schedule = TrainingSchedule(
        *(preset.cloud_epochs, preset.cloud_batch, _LEARNING_RATE, preset.seed),
        decay=_LEARNING_RATE_DECAY,
        decay_every=preset.cloud_decay_every,
        chunk=_CHUNK_SIZE * (process_group.device.type == "cpu"),
    )
    history = fit_model(
        model,
        compute_loss,
        len(training),
        lambda: validation.compute_metrics(lambda batch: model(batch.clouds)),
        schedule,
        experiment.get_training_directory(name),
    )
    if process_group.is_leader:
        constant_metrics = validation.compute_metrics(
            lambda batch: batch.expand_constants(constants)
        )
        metrics = history[find_best_epoch(history)] | {
            "constant": constant_metrics,
            "frames": len(validation),
        }
        experiment.checkpoints.save_weights(
            experiment.create_metadata(name, shape, metrics), model.encoder.state_dict()
        )
