"""RGB-only place recognition: retrieves nearby taught frames, without estimating a pose."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d
from scipy.special import softmax

from eqa_nav.routes.encoder import PatchEncoder, PatchTokens
from eqa_nav.routes.route import Route
from eqa_nav.storage.cache import get_cached_directory

SUBMAP_SIZE = 8  # Frames.
# Probability of moving by -3 to 3 frames between queries.
_MOTION_KERNEL = np.array([0.02, 0.08, 0.25, 0.3, 0.25, 0.08, 0.02])
_JUMP_PROBABILITY = 0.02  # Of moving to an arbitrary frame.
_TEMPERATURE = 0.04  # Softmax temperature for cosine similarity.
_QUERY_VIEW_COUNT = 6  # Views of an in-place rotation that are used as queries.
_FRAMES_PER_QUERY = 3
_MIN_SIMILARITY = 0.6  # Below this cosine similarity, a view is not on the route.


@dataclass(frozen=True)
class PlaceMatch:
    """The most probable taught frame, and the submap around it in time order."""

    frame_index: int
    submap: tuple[int, ...]


class RouteLocalizer(Protocol):
    """Localizes the robot among a route's frames."""

    def track_frame(self, color: NDArray[np.uint8]) -> PlaceMatch:
        """Update the estimate with `color`, the next (H, W, 3) RGB image of a moving robot."""

    def retrieve_frames(self, colors: Sequence[NDArray[np.uint8]]) -> list[int]:
        """Return candidate frame indices, best first, or an empty list.

        `colors` are the RGB images of an in-place rotation.
        """


def get_submap_indices(frame_index: int, frame_count: int) -> tuple[int, ...]:
    """Return the eight consecutive frames around `frame_index`, or all of a shorter route."""
    first = max(min(frame_index - SUBMAP_SIZE // 2, frame_count - SUBMAP_SIZE), 0)
    return tuple(range(first, min(first + SUBMAP_SIZE, frame_count)))


def pool_tokens(tokens: PatchTokens) -> NDArray[np.float32]:
    """Pool `tokens` over a 3x3 grid into a (9, 384) descriptor.

    Its mean encodes the view's content, and the deviations from the mean encode the layout.
    """
    rows, columns = (
        np.eye(n).repeat(3, axis=0).reshape(3, n, n).mean(axis=1) for n in tokens.shape[:2]
    )
    pooling_matrix = np.kron(rows, columns).astype(np.float32)
    return pooling_matrix @ tokens.reshape(pooling_matrix.shape[1], -1).astype(np.float32)


def _normalize_vectors(vectors: NDArray) -> NDArray[np.float32]:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)


class RetrievalLocalizer:
    """Cosine matching of DINOv2 descriptors in a Bayes filter, in place of the paper's MegaLoc.

    The filter allows motion in both directions along the route and starts from a uniform prior.
    """

    def __init__(self, route: Route, encoder: PatchEncoder) -> None:
        self._route = route
        self._encoder = encoder
        self.reset_belief()

    def reset_belief(self) -> None:
        """Reset the belief to the uniform prior."""
        self._belief = np.full(self._route.frame_count, 1 / self._route.frame_count)

    def track_frame(self, color: NDArray[np.uint8]) -> PlaceMatch:
        """Update the belief with `color`, the next (H, W, 3) RGB image of a moving robot."""
        query = pool_tokens(self._encoder(color))
        similarity = self._normalized_descriptors @ _normalize_vectors(
            (query - self._mean_descriptor).ravel()
        )
        prior = convolve1d(self._belief, _MOTION_KERNEL, mode="reflect") + _JUMP_PROBABILITY / len(
            self._belief
        )
        self._belief = softmax(np.log(prior) + similarity / _TEMPERATURE)
        frame_index = int(self._belief.argmax())
        return PlaceMatch(frame_index, get_submap_indices(frame_index, self._route.frame_count))

    def retrieve_frames(self, colors: Sequence[NDArray[np.uint8]]) -> list[int]:
        """Return candidate frame indices, best first, or an empty list.

        `colors` are the RGB images of an in-place rotation.
        """
        query_indices = np.unique(np.arange(_QUERY_VIEW_COUNT) * len(colors) // _QUERY_VIEW_COUNT)
        queries = np.array([pool_tokens(self._encoder(colors[i])) for i in query_indices]).mean(
            axis=1
        )
        taught_means = self._taught_descriptors.mean(axis=1)
        if (
            _normalize_vectors(queries) @ _normalize_vectors(taught_means).T
        ).max() < _MIN_SIMILARITY:
            return []
        center = taught_means.mean(axis=0) if len(taught_means) > SUBMAP_SIZE else 0
        similarity = (
            _normalize_vectors(queries - center) @ _normalize_vectors(taught_means - center).T
        )
        self._belief = softmax(similarity.max(axis=0) / _TEMPERATURE)
        frame_indices = np.unique(np.argsort(-similarity, axis=1)[:, :_FRAMES_PER_QUERY])
        return sorted(frame_indices.tolist(), key=lambda index: -self._belief[index])

    @cached_property
    def _taught_descriptors(self) -> NDArray[np.float32]:
        return np.array(
            [self._load_descriptor(index) for index in range(self._route.frame_count)], np.float32
        )

    @cached_property
    def _mean_descriptor(self) -> NDArray[np.float32]:
        """The component common to all frames, which carries no location information."""
        return self._taught_descriptors.mean(axis=0)

    @cached_property
    def _normalized_descriptors(self) -> NDArray[np.float32]:
        return _normalize_vectors(
            (self._taught_descriptors - self._mean_descriptor).reshape(self._route.frame_count, -1)
        )

    def _load_descriptor(self, index: int) -> NDArray[np.float16]:
        def write_descriptor(directory: Path) -> None:
            pooled = pool_tokens(self._encoder(self._route.read_color(index)))
            np.save(directory / "pooled.npy", pooled.astype(np.float16))

        model_hash = hashlib.sha256(self._encoder.model.encode()).hexdigest()[:8]
        cache_key = f"route-descriptors-v1/{model_hash}/{self._route.compute_fingerprint(index)}"
        directory = get_cached_directory(cache_key, write_descriptor)
        return np.load(directory / "pooled.npy")
