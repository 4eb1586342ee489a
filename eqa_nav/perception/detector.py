"""Open-vocabulary detection with OWL-ViT."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from eqa_nav.errors import DependencyError, summarize_exception
from eqa_nav.settings import DetectorParameters
from eqa_nav.storage.cache import get_cached_directory
from eqa_nav.storage.model_hub import resolve_model_directory

_PROMPTS = ("a photo of a {}", "a bad photo of the {}", "a photo of the small {}")
_MAX_TOKEN_COUNT = 16
_MIN_CACHED_NAME_COUNT = 10  # Embeddings of shorter name lists are not cached.

Precision = Literal["f32", "bf16"]


@dataclass(frozen=True, eq=False)
class Proposals:
    """Boxes in one image, which can later be scored against any text embeddings."""

    boxes: NDArray[np.float32]  # (N, 4): left, top, right, bottom, as fractions of the image
    embeddings: NDArray[np.float16]  # (N, D)
    offsets: NDArray[np.float32]  # (N,)

    def scores(self, words: NDArray[np.float32]) -> NDArray[np.float32]:
        """Score each box from 0 to 1 against the (K, D) text embeddings `words`."""
        return expit(self.embeddings.astype(np.float32) @ words.T + self.offsets[:, None])


class Detector(Protocol):
    """Proposes boxes, and embeds the names to score them with."""

    def propose(self, color: NDArray[np.uint8]) -> Proposals:
        """Return the box proposals for `color`, an upright (H, W, 3) RGB image."""

    def embed(self, names: Sequence[str]) -> NDArray[np.float32]:
        """Return one embedding row for each of `names`."""


def prepare_model(name: str) -> Path:
    """Return the directory of the converted model, downloading and converting it on first use."""
    local_path = Path(name).expanduser()
    key = str(local_path.resolve()) if local_path.is_dir() else name

    def build_model(directory: Path) -> None:
        try:
            checkpoint = resolve_model_directory(name)
            from eqa_nav.perception.owl_export import export_owl_model

            print(f"Preparing the detector {name}; this happens once.", file=sys.stderr)
            export_owl_model(checkpoint, directory)
        except Exception as error:  # The hub's client and transformers share no base class.
            cause = summarize_exception(error.__cause__ or error)
            raise DependencyError(
                f"The detector {name!r} could not be downloaded or read ({cause}). Check the "
                "network, or set detector_model to a directory with an OWL-ViT checkpoint."
            ) from error

    return get_cached_directory(
        f"detector-v2/{hashlib.sha256(key.encode()).hexdigest()[:16]}", build_model
    )


def _find_gpu_device() -> str | None:
    """Return a GPU device for torch, or None. Without a driver, torch is not imported."""
    if not any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg")):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None


class OwlDetector:
    """OWL-ViT on CUDA, or else on OpenVINO, in bf16 if the CPU supports it.

    Passing `precision` forces CPU inference. Images keep their aspect ratio.
    """

    def __init__(self, parameters: DetectorParameters, precision: Precision | None = None) -> None:
        from tokenizers import Tokenizer

        from eqa_nav.perception.openvino_runtime import create_cpu_core

        self._parameters = parameters
        self._device = None if precision else _find_gpu_device()
        self._directory = prepare_model(parameters.detector_model)
        config = json.loads((self._directory / "config.json").read_text())
        self._patch_size_px = config["vision_config"]["patch_size"]
        self._patches_per_side = config["vision_config"]["image_size"] // self._patch_size_px
        self._tokenizer = Tokenizer.from_file(str(self._directory / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKEN_COUNT)
        self._tokenizer.enable_padding(pad_id=0)
        self._core = create_cpu_core(parameters.detector_threads, precision)
        self._image_encoder: tuple[tuple[int, int], Any] | None = None

    def propose(self, color: NDArray[np.uint8]) -> Proposals:
        """Return the box proposals for `color`, an upright (H, W, 3) RGB image."""
        aspect = color.shape[1] / color.shape[0]
        ideal_grid = np.sqrt(self._parameters.detector_patches * np.array([aspect, 1 / aspect]))
        grid = (
            np.rint(ideal_grid * min(self._patches_per_side / ideal_grid.max(), 1))
            .clip(1)
            .astype(int)
        )
        size = int(grid[0] * self._patch_size_px), int(grid[1] * self._patch_size_px)
        if self._image_encoder is None or self._image_encoder[0] != size:
            self._image_encoder = size, self._build_image_encoder(*size)
        image = np.asarray(cv2.resize(color, size, interpolation=cv2.INTER_AREA), np.uint8)
        boxes, embeddings, offsets = self._image_encoder[1](image[None])
        boxes = boxes / np.tile(grid, 2).astype(np.float32)
        corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        return Proposals(corners.clip(0, 1), embeddings.astype(np.float16), offsets)

    def _build_image_encoder(
        self, width: int, height: int
    ) -> Callable[[NDArray[np.uint8]], tuple[Any, ...]]:
        if self._device:
            from eqa_nav.perception.owl_export import load_owl_image_encoder

            return load_owl_image_encoder(
                self._device, resolve_model_directory(self._parameters.detector_model)
            )
        model = self._core.read_model(self._directory / "image.xml")
        model.reshape([1, height, width, 3])
        compiled = self._core.compile_model(model, "CPU")
        return lambda images: compiled(images).to_tuple()

    def embed(self, names: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each name, averaged over a few prompts."""
        if len(names) < _MIN_CACHED_NAME_COUNT:
            return self._compute_embeddings(names)
        key = hashlib.sha256(json.dumps([_PROMPTS, names]).encode()).hexdigest()[:16]
        directory = get_cached_directory(
            str(self._directory / key),
            lambda directory: np.save(directory / "words.npy", self._compute_embeddings(names)),
        )
        return np.load(directory / "words.npy")

    def embed_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each complete prompt. The large text encoder is not cached."""
        ids = np.array([encoded.ids for encoded in self._tokenizer.encode_batch(texts)])
        return self._core.compile_model(self._directory / "text.xml", "CPU")(ids)[0]

    def _compute_embeddings(self, names: Sequence[str]) -> NDArray[np.float32]:
        texts = [prompt.format(name) for name in names for prompt in _PROMPTS]
        summed = self.embed_texts(texts).reshape(len(names), len(_PROMPTS), -1).sum(axis=1)
        return summed / np.linalg.norm(summed, axis=1, keepdims=True)
