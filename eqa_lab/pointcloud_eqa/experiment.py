"""One reproduction of the paper: its directory, preset and data set."""

from argparse import Namespace
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from eqa_lab.evaluation.workers import WorkerConfig
from eqa_lab.pointcloud_eqa.dataset import (
    DATASET_FORMAT_VERSION,
    EqaDataset,
    ensure_manifest,
    generate_dataset,
    load_dataset,
)
from eqa_lab.pointcloud_eqa.discrete_environment import AgentConfig
from eqa_lab.pointcloud_eqa.mp3d import EqaEpisode
from eqa_lab.pointcloud_eqa.presets import CAMERA_PRESETS, load_preset
from eqa_nav.pointcloud_eqa.actions import ActionSizes
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointMetadata, CheckpointStore
from eqa_nav.pointcloud_eqa.model_names import get_encoder_names
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings

_TABLE_SETTINGS = ("table_episodes", "default_agent", "whole_table")  # may change after training


class Experiment:
    """Stores all results under OUT/paper-PRESET, and reuses those that exist."""

    def __init__(self, arguments: Namespace, settings: Settings) -> None:
        self.arguments = arguments
        self.settings = settings
        name, self.preset = load_preset(arguments.preset)
        self.directory: Path = (arguments.out / f"paper-{name}").resolve()
        self.data_directory: Path = arguments.dataset or self.directory / "data"
        self.checkpoints = CheckpointStore(self.directory / "weights")
        self.workers = WorkerConfig.from_arguments(arguments)
        robot = Robot(**CAMERA_PRESETS[self.preset.camera])
        preset = self.preset
        self.agent_config = AgentConfig(
            robot, ActionSizes(), preset.clouds, preset.points
        ).apply_overrides(settings.values)

    @cached_property
    def dataset(self) -> EqaDataset:
        """The data set, generated first if it does not exist."""
        generate_dataset(self.data_directory, self.preset, self.agent_config, self.workers)
        dataset = load_dataset(self.data_directory, self.agent_config.sizes)
        metadata = {
            key: value for key, value in asdict(self.preset).items() if key not in _TABLE_SETTINGS
        }
        metadata |= {
            "format": DATASET_FORMAT_VERSION,
            "rig": asdict(self.agent_config),
            "data set": dataset.digest,
        }
        ensure_manifest(self.directory / "study.json", metadata)
        return dataset

    def get_episodes(self, split: str) -> list[EqaEpisode]:
        """Return the episodes of `split` that models are trained or scored on."""
        return self.dataset.select_first_starts(split, self.preset.cloned_starts)

    def get_expected_metadata(self, name: str) -> dict[str, Any]:
        """Return the metadata values that the model `name` must have in this experiment."""
        vocabulary = self.dataset.vocabulary
        return {
            "words": list(vocabulary.words),
            "answers": list(vocabulary.answers),
            "actions": asdict(self.agent_config.sizes),
            "encoders": {
                encoder: self.checkpoints.compute_digest(encoder)
                for encoder in get_encoder_names(name)
            },
            "rig": asdict(self.agent_config),
        }

    def create_metadata(
        self, name: str, shape: dict[str, Any], metrics: dict[str, Any]
    ) -> CheckpointMetadata:
        """Create the metadata of a trained model. `shape` holds its constructor arguments."""
        return CheckpointMetadata(name, shape, figures=metrics, **self.get_expected_metadata(name))

    def get_training_directory(self, name: str) -> Path:
        """Return the directory for the training state and TensorBoard log of the model `name`."""
        return self.directory / "training" / name.lower()
