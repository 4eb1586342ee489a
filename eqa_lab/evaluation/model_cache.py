"""Caches models between episodes, and detector output by image, since simulated images repeat."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eqa_nav.answering.vlm import create_vision_model
from eqa_nav.perception.detector import Detector, Proposals
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.settings import DetectorParameters
from eqa_nav.storage.atomic_write import open_atomically, translate_write_errors
from sim_bridge.simulator_factory import start_simulator


class CachedDetector:
    """A `Detector` with a disk cache in `cache_directory`. Each image takes about 0.2 MB."""

    def __init__(
        self, detector: Detector, parameters: DetectorParameters, cache_directory: Path
    ) -> None:
        self._detector = detector
        self._cache_directory = cache_directory
        self._model_key = f"{parameters.detector_model} {parameters.detector_patches}"
        cache_directory.mkdir(parents=True, exist_ok=True)

    def propose(self, color: NDArray[np.uint8]) -> Proposals:
        """Return proposals for `color`, an upright (H, W, 3) RGB image."""
        key = hashlib.sha256(f"{self._model_key} {color.shape}".encode() + color.tobytes())
        path = self._cache_directory / f"{key.hexdigest()[:32]}.npz"
        if not path.exists():
            proposals = self._detector.propose(color)
            with translate_write_errors(path), open_atomically(path) as file:
                np.savez(file, **asdict(proposals))
        with np.load(path) as arrays:
            return Proposals(**arrays)

    def embed(self, names: Sequence[str]) -> NDArray[np.float32]:
        """Return one embedding row for each of `names`."""
        return self._detector.embed(names)


get_cached_vlm = lru_cache(maxsize=1)(create_vision_model)
get_cached_simulator = lru_cache(maxsize=1)(start_simulator)


@lru_cache(maxsize=1)
def get_cached_detector(parameters: DetectorParameters, cache_directory: Path | None) -> Detector:
    """Return the process's cached detector. `cache_directory=None` disables the disk cache."""
    detector = create_detector(parameters)
    return CachedDetector(detector, parameters, cache_directory) if cache_directory else detector
