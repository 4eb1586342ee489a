"""A directory of trained models. Each file holds the metadata for compatibility checks."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eqa_nav.errors import InputFileError
from eqa_nav.pointcloud_eqa.model_names import ANSWERERS, LEARNED_NAVIGATORS, get_encoder_names
from eqa_nav.pointcloud_eqa.vocabulary import EqaVocabulary
from eqa_nav.storage.atomic_write import translate_write_errors
from eqa_nav.storage.metadata_diff import describe_metadata_differences
from eqa_nav.storage.model_hub import BUNDLED_WEIGHTS_DIRECTORY
from eqa_nav.storage.weights import convert_matrices_to_half, open_weights, write_tensors

if TYPE_CHECKING:
    from torch import nn

_FORMAT_VERSION = 1
_FILE_DESCRIPTION = "a model checkpoint written by `eqa-nav train`"


@dataclass(frozen=True)
class CheckpointMetadata:
    """A model's architecture and training configuration. Field names are keys in the file."""

    name: str
    shape: dict[str, Any]  # keyword arguments of the model's constructor
    words: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    actions: dict[str, float] = field(default_factory=dict)
    encoders: dict[str, str] = field(default_factory=dict)  # file digest by encoder name
    rig: dict[str, Any] = field(default_factory=dict)  # the robot and its camera
    figures: dict[str, Any] = field(default_factory=dict)  # validation metrics
    format: int = _FORMAT_VERSION

    @property
    def vocabulary(self) -> EqaVocabulary:
        """The model's question words and answers."""
        return EqaVocabulary(tuple(self.words), tuple(self.answers))


@dataclass(frozen=True)
class CheckpointStore:
    """Reads and writes the models in one directory. Only loading and saving import torch."""

    directory: Path
    path_overrides: tuple[tuple[str, Path], ...] = ()  # (model name, path) outside `directory`

    @classmethod
    def from_parameter(cls, directory: str) -> "CheckpointStore":
        """Open `directory`, the `paper_weights` parameter. "" selects the shipped weights."""
        return cls(
            Path(directory).expanduser().resolve() if directory else BUNDLED_WEIGHTS_DIRECTORY
        )

    def get_path(self, name: str) -> Path:
        """Return the path of the file of the model `name`, which may not exist."""
        return dict(self.path_overrides).get(name, self.directory / f"{name.lower()}.safetensors")

    def compute_digest(self, name: str) -> str:
        """Return a short hash of the file of the model `name`, which identifies a training run."""
        self.read_metadata(name)
        return hashlib.sha256(self.get_path(name).read_bytes()).hexdigest()[:12]

    def read_metadata(self, name: str, **expected: object) -> CheckpointMetadata:
        """Read the metadata of the model `name`.

        Raise InputFileError unless it has the `expected` values and its encoder digests match the
        encoder files in this store.
        """
        path = self.get_path(name)
        if not path.is_file():
            train_target = f"{'navigator' if name in LEARNED_NAVIGATORS else 'answerer'} {name}"
            if name not in (*LEARNED_NAVIGATORS, *ANSWERERS):
                train_target = name if name in ("pointnet", "resnet") else "paper"
            raise InputFileError(
                f"There are no weights for {name} in {self.directory}. Train them with "
                "`eqa-nav train "
                f"{train_target} --preset cpu`, then set "
                "paper_weights=out/paper-cpu/weights."
            )
        with open_weights(path, _FILE_DESCRIPTION) as file:
            stored = dict(json.loads(file.header["card"]))
            encoders = {
                encoder: self.compute_digest(encoder) for encoder in get_encoder_names(name)
            }
            expected = {"format": _FORMAT_VERSION, "name": name, "encoders": encoders, **expected}
            if mismatch := describe_metadata_differences(stored, json.loads(json.dumps(expected))):
                raise InputFileError(f"{path} has incompatible metadata: {mismatch}.")
            return CheckpointMetadata(**stored)

    def load_weights(self, name: str, model: "nn.Module") -> "nn.Module":
        """Load the weights of `name` into `model`. Raise InputFileError if shapes differ."""
        with open_weights(self.get_path(name), _FILE_DESCRIPTION, "torch") as file:
            tensors = file.read_tensors()
        stored_shapes, expected_shapes = (
            {key: tuple(value.shape) for key, value in state_dict.items()}
            for state_dict in (tensors, model.state_dict())
        )
        if mismatch := describe_metadata_differences(
            stored_shapes, dict.fromkeys(stored_shapes) | expected_shapes
        ):
            raise InputFileError(
                f"{self.get_path(name)} does not match the tensor shapes of {name}: {mismatch}."
            )
        model.load_state_dict(tensors)
        return model.eval().requires_grad_(False)

    def save_weights(self, metadata: CheckpointMetadata, weights: Mapping[str, Any]) -> None:
        """Write a checkpoint atomically, with the matrices of `weights` in half precision."""
        path = self.get_path(metadata.name)
        with translate_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        header = {"card": json.dumps(asdict(metadata))}
        write_tensors(path, convert_matrices_to_half(weights), header)

    def find_best_answerer(self) -> str | None:
        """Return the trained answerer with the best validation accuracy, or None if there is none.

        Answerers with visual input take precedence.
        """
        trained = [name for name in ANSWERERS if self.get_path(name).is_file()]
        visual = [name for name in trained if get_encoder_names(name)]
        return max(
            visual or trained,
            key=lambda name: self.read_metadata(name).figures["accuracy"],
            default=None,
        )
