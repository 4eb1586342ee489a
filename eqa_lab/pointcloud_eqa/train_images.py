"""Trains the image decoders, and their encoder unless it is frozen: one row of Table 2."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from eqa_lab.pointcloud_eqa.classes import (
    SceneArrays,
    SemanticClasses,
    compute_confusion_matrix,
    compute_segmentation_metrics,
)
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.feature_cache import load_labeled_images, map_arrays, save_arrays
from eqa_lab.pointcloud_eqa.image_decoders import ImageDecoder, ShallowCnn
from eqa_lab.training.distributed import join_process_group
from eqa_lab.training.loop import TrainingSchedule, fit_model
from eqa_nav.perception.cloud import MAX_CLOUD_RANGE_M
from eqa_nav.pointcloud_eqa.resnet import ResNet
from eqa_nav.storage.cache import get_cached_directory

_LOSS_WEIGHTS = {"color": 10.0, "depth": 10.0, "segmentation": 0.1}
IMAGE_ENCODER_VARIANTS = {  # the tasks that each is trained on
    "shallow-cnn": tuple(_LOSS_WEIGHTS),
    "resnet-ae": ("color",),
    "resnet-depth": ("depth",),
    "resnet-ae-depth": ("color", "depth"),
    "resnet": tuple(_LOSS_WEIGHTS),
}
_BATCH_SIZE = 20
_SHALLOW_LEARNING_RATE = 1e-3
_INITIALIZATION_SAMPLE_SIZE = 200
_MAX_CLASS_WEIGHT = 10.0  # Limits the loss weight of rare classes.


def _add_frozen_maps(
    experiment: Experiment, split: str, scenes: list[SceneArrays]
) -> list[SceneArrays]:
    device = join_process_group().device
    preset = experiment.preset
    get_resnet = cache(
        lambda: ResNet(preset.resnet_model, preset.image_size).freeze_weights().to(device)
    )

    def write_maps(scene: SceneArrays, directory: Path) -> None:
        maps = [get_resnet()(torch.tensor(image[None], device=device)) for image in scene["color"]]
        blocks = (
            torch.cat(block_maps).half().cpu().numpy() for block_maps in zip(*maps, strict=True)
        )
        save_arrays({f"map{index}": block for index, block in enumerate(blocks)}, directory)

    directories = (
        experiment.directory / "cache" / "maps" / f"{split}-{index}" for index in range(len(scenes))
    )
    return [
        scene | map_arrays(get_cached_directory(str(directory), partial(write_maps, scene)))
        for scene, directory in zip(scenes, directories, strict=True)
    ]


class _ImageFrames:
    def __init__(self, scenes: list[SceneArrays], classes: SemanticClasses) -> None:
        self._classes = classes
        self._frames = [(scene, i) for scene in scenes for i in range(len(scene["color"]))]

    def __len__(self) -> int:
        return len(self._frames)

    def load_batch(self, indices: Sequence[int]) -> dict[str, Tensor]:
        frames = [self._frames[index] for index in indices]
        keys = frames[0][0].keys() - {"categories", "labels"}
        arrays = {key: np.stack([scene[key][i] for scene, i in frames]) for key in keys}
        arrays["segmentation"] = np.stack(
            [self._classes.convert_labels(scene, scene["labels"][i]) for scene, i in frames]
        )
        batch = {
            key: torch.from_numpy(array).to(join_process_group().device)
            for key, array in arrays.items()
        }
        depth = (batch["depth"].float() / MAX_CLOUD_RANGE_M).nan_to_num(1.0).clamp(max=1.0)
        color = (batch["color"] / 255).permute(0, 3, 1, 2)
        return batch | {"image": batch["color"], "color": color, "depth": depth[:, None]}


class _ImagePretraining(nn.Module):
    def __init__(
        self, encoder: nn.Module | None, sample: dict[str, Tensor], classes: SemanticClasses
    ) -> None:
        super().__init__()
        frequencies = torch.from_numpy(classes.frequencies)
        class_weights = (frequencies.median() / frequencies).clamp(max=_MAX_CLASS_WEIGHT)
        self.register_buffer("balance", class_weights)
        constants = {task: sample[task].mean(dim=(0, 2, 3)).cpu() for task in ("color", "depth")}
        constants["segmentation"] = (frequencies * class_weights).log()
        channels = encoder.channels if encoder else [sample[f"map{i}"].shape[1] for i in range(3)]
        self.encoder = encoder
        self.decoders = nn.ModuleDict(
            {task: ImageDecoder(channels, constant) for task, constant in constants.items()}
        )

    def forward(
        self, batch: dict[str, Tensor], tasks: Sequence[str]
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        image = batch["image"]
        maps = self.encoder(image) if self.encoder else [batch[f"map{i}"].float() for i in range(3)]
        outputs = {task: self.decoders[task](maps, image.shape[1:3]) for task in tasks}
        terms = {
            task: functional.cross_entropy(output, batch[task], self.balance)
            if task == "segmentation"
            else functional.smooth_l1_loss(output, batch[task])
            for task, output in outputs.items()
        }
        return terms | {"loss": sum(_LOSS_WEIGHTS[task] * terms[task] for task in tasks)}, outputs

    @torch.no_grad()
    def compute_metrics(self, frames: _ImageFrames, tasks: Sequence[str]) -> dict[str, float]:
        totals = Counter[str]()
        confusion_matrices = []
        for start in range(0, len(frames), _BATCH_SIZE):
            batch = frames.load_batch(range(len(frames))[start : start + _BATCH_SIZE])
            (terms, outputs) = self(batch, tasks)
            fraction = len(batch["image"]) / len(frames)
            totals.update({name: float(term) * fraction for name, term in terms.items()})
            if "segmentation" in tasks:
                predicted = outputs["segmentation"].max(dim=1).indices
                confusion_matrices.append(
                    compute_confusion_matrix(
                        batch["segmentation"].cpu().numpy(), predicted.cpu().numpy()
                    )
                )
        return {
            **totals,
            **(
                compute_segmentation_metrics(np.sum(confusion_matrices, axis=0))
                if confusion_matrices
                else {}
            ),
        }


def train_image_encoder(experiment: Experiment, name: str) -> None:
    """Train the variant `name`. Only `resnet` is reused, so the others save only their metrics."""
    preset = experiment.preset
    process_group = join_process_group()
    tasks = IMAGE_ENCODER_VARIANTS[name]
    scenes = {split: load_labeled_images(experiment, split) for split in ("train", "validation")}
    classes = SemanticClasses(scenes["train"])
    is_shallow = name == "shallow-cnn"
    torch.manual_seed(preset.seed)
    encoder: nn.Module | None = None
    if is_shallow or preset.tune_resnet:
        encoder = ShallowCnn() if is_shallow else ResNet(preset.resnet_model, preset.image_size)
    else:
        scenes = {
            split: _add_frozen_maps(experiment, split, split_scenes)
            for split, split_scenes in scenes.items()
        }
    training, validation = (_ImageFrames(split_scenes, classes) for split_scenes in scenes.values())
    sample = (
        np.random.default_rng(0).permutation(len(training))[:_INITIALIZATION_SAMPLE_SIZE].tolist()
    )
    model = (
        _ImagePretraining(encoder, training.load_batch(sample), classes)
        .to(process_group.device)
        .eval()
    )
    constant_metrics = model.compute_metrics(validation, tuple(_LOSS_WEIGHTS))
    learning_rate = _SHALLOW_LEARNING_RATE if is_shallow else preset.image_rate
    fit_model(
        model,
        lambda indices: model(training.load_batch(indices), tasks)[0],
        len(training),
        lambda: model.compute_metrics(validation, tasks),
        TrainingSchedule(preset.image_epochs, _BATCH_SIZE, learning_rate, preset.seed),
        experiment.get_training_directory(name),
    )
    if process_group.is_leader:
        metrics = model.compute_metrics(validation, tuple(_LOSS_WEIGHTS))
        shape = {"model": preset.resnet_model, "size": preset.image_size, "tuned": bool(encoder)}
        metadata = experiment.create_metadata(
            name, shape, metrics | {"constant": constant_metrics, "frames": len(validation)}
        )
        experiment.checkpoints.save_weights(
            metadata, encoder.state_dict() if encoder and name == "resnet" else {}
        )
