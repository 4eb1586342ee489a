"""Infers room types from the objects in each room."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.special import softmax

from eqa_nav.language.object_priors import OBJECT_PRIORS, ROOM_PRIORS, ROOM_TYPES
from eqa_nav.mapping.costmap import UNKNOWN, Costmap
from eqa_nav.mapping.scene import Room, SceneObject

_HALF_WEIGHT_DISTANCE_M = 3.5  # In an open plan, distant objects are weaker evidence.
_MIN_CONFIDENCE = 0.2  # An object starts to count at this confidence.
_FULL_WEIGHT_CONFIDENCE = 0.7  # It has full weight at this one.
_FULL_COVERAGE_AREA_M2 = 12.0  # Observed area at which absent objects have full weight.
_DETECTION_WEIGHT = 0.93  # Mixture weights of true and false detections.
_FALSE_POSITIVE_WEIGHT = 0.07
_ABSENCE_WEIGHT = 0.65  # Evidence against a room type that lacks a typical object.
_STRIDE_CELLS = 4  # Sampling stride for room centers and areas.
_CATEGORY_INDICES = {name: category_index for category_index, name in enumerate(OBJECT_PRIORS)}
_PRESENCE = np.array([prior.room_probabilities for prior in OBJECT_PRIORS.values()])
# Log likelihoods of each room type, allowing for the detector's false positives.
_LOG_LIKELIHOOD_PRESENT = np.log(
    _DETECTION_WEIGHT * _PRESENCE / (_PRESENCE @ ROOM_PRIORS)[:, None] + _FALSE_POSITIVE_WEIGHT
)
_LOG_LIKELIHOOD_ABSENT = np.log(1 - _ABSENCE_WEIGHT * _PRESENCE**4)


class LabeledPositions(NamedTuple):
    """The positions, labels and confidences of a set of objects."""

    positions: NDArray[np.float64]  # (N, 2)
    labels: Sequence[str]
    confidences: NDArray[np.float64]

    @classmethod
    def from_objects(cls, objects: Sequence[SceneObject]) -> "LabeledPositions":
        """Collect the positions, labels and confidences of `objects`."""
        positions = np.array([scene_object.position[:2] for scene_object in objects]).reshape(-1, 2)
        return cls(
            positions,
            [scene_object.label for scene_object in objects],
            np.array([scene_object.confidence for scene_object in objects]),
        )

    @property
    def category_indices(self) -> NDArray[np.intp]:
        """The index of each label in the object priors, or -1."""
        return np.array([_CATEGORY_INDICES.get(label, -1) for label in self.labels], np.intp)


@njit(cache=True, nogil=True)
def _accumulate_max_evidence(
    positions: NDArray[np.float64],
    spans: NDArray[np.intp],
    evidence: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> None:
    """Set `weights` to the maximum distance-weighted certainty per position and category.

    `positions` is (N, 2). `spans` is (2, N): each position's start and stop rows in `evidence`,
    whose columns are x, y, certainty and category index.
    """
    for position_index in range(len(positions)):
        for evidence_index in range(spans[0, position_index], spans[1, position_index]):
            dx = evidence[evidence_index, 0] - positions[position_index, 0]
            dy = evidence[evidence_index, 1] - positions[position_index, 1]
            proximity = 1 / (1 + (math.sqrt(dx**2 + dy**2) / _HALF_WEIGHT_DISTANCE_M) ** 3)
            category_index = int(evidence[evidence_index, 3])
            weights[position_index, category_index] = max(
                weights[position_index, category_index], evidence[evidence_index, 2] * proximity
            )


def _compute_presence(
    labeled_positions: LabeledPositions,
    costmap: Costmap,
    regions: NDArray[np.uint8],
    positions: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return the certainty that each object category is present at the (N, 2) `positions`."""
    category_indices = labeled_positions.category_indices
    certainty = (labeled_positions.confidences - _MIN_CONFIDENCE) / (
        _FULL_WEIGHT_CONFIDENCE - _MIN_CONFIDENCE
    )
    object_regions = regions[costmap.positions_to_cells(labeled_positions.positions)]
    query_regions = regions[costmap.positions_to_cells(positions)]
    informative_indices = np.flatnonzero((category_indices >= 0) & (certainty > 0))
    informative_indices = informative_indices[object_regions[informative_indices].argsort()]
    spans = np.array(
        [
            object_regions[informative_indices].searchsorted(query_regions, side)
            for side in ("left", "right")
        ]
    )
    evidence = np.column_stack(
        [labeled_positions.positions, np.minimum(certainty, 1), category_indices]
    )[informative_indices]
    weights = np.zeros((len(positions), len(OBJECT_PRIORS)))
    _accumulate_max_evidence(
        np.ascontiguousarray(positions), spans, np.ascontiguousarray(evidence), weights
    )
    return weights


def _compute_room_posterior(evidence: NDArray[np.float64]) -> NDArray[np.float64]:
    return softmax(np.log(ROOM_PRIORS) + evidence, axis=1)


def compute_room_type_probabilities(
    labeled_positions: LabeledPositions,
    costmap: Costmap,
    regions: NDArray[np.uint8],
    positions: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return the probability of each room type at the (N, 2) `positions`.

    Each object category counts once, by its most confident nearby instance in the same room. As
    more of a room is observed, the absence of objects typical of a room type, such as a bed, counts
    too.
    """
    presence = _compute_presence(labeled_positions, costmap, regions, positions)
    query_regions = regions[costmap.positions_to_cells(positions)]
    observed = (costmap.cost != UNKNOWN).view(np.uint8)
    areas_m2 = (
        cv2.calcHist([regions], [0], observed, [256], [0, 256]).ravel() * costmap.resolution**2
    )
    coverage = np.minimum(areas_m2 / _FULL_COVERAGE_AREA_M2, 1)[query_regions] * (query_regions > 0)
    absence_evidence = _LOG_LIKELIHOOD_ABSENT.sum(axis=0) - np.minimum(presence, 1 / 3) @ (
        3 * _LOG_LIKELIHOOD_ABSENT
    )
    return _compute_room_posterior(
        presence @ _LOG_LIKELIHOOD_PRESENT + coverage[:, None] * absence_evidence
    )


def compute_context_odds(
    labeled_positions: LabeledPositions, costmap: Costmap, regions: NDArray[np.uint8]
) -> NDArray[np.float64]:
    """Return the odds of each category at each object's position, given the other objects there.

    For example, a table beside a bed is more likely a desk, and an object above a bed is not a
    range hood.
    """
    presence = _compute_presence(labeled_positions, costmap, regions, labeled_positions.positions)
    labeled_indices = np.flatnonzero((category_indices := labeled_positions.category_indices) >= 0)
    presence[labeled_indices, category_indices[labeled_indices]] = 0
    # Context only lowers the odds of a label; raising them would reinforce misclassifications.
    return np.sqrt(
        np.minimum(
            _compute_room_posterior(presence @ _LOG_LIKELIHOOD_PRESENT)
            @ np.exp(_LOG_LIKELIHOOD_PRESENT.T),
            1,
        )
    )


def list_rooms(
    objects: Sequence[SceneObject], costmap: Costmap, regions: NDArray[np.uint8]
) -> tuple[Room, ...]:
    """Classify each region by the most probable room type at its center."""
    observed_cells = (
        np.argwhere(
            (costmap.cost != UNKNOWN)[::_STRIDE_CELLS, ::_STRIDE_CELLS]
            & (regions[::_STRIDE_CELLS, ::_STRIDE_CELLS] > 0)
        )
        * _STRIDE_CELLS
    )
    region_ids = regions[tuple(observed_cells.T)]
    positions = costmap.cells_to_positions(observed_cells)
    unique_ids = np.flatnonzero(counts := np.bincount(region_ids))
    counts = counts[unique_ids]
    sums = np.column_stack([np.bincount(region_ids, axis)[unique_ids] for axis in positions.T])
    centers = sums / counts[:, None]
    probabilities = compute_room_type_probabilities(
        LabeledPositions.from_objects(objects), costmap, regions, centers
    )
    return tuple(
        Room(
            int(region_id),
            ROOM_TYPES[room_probabilities.argmax()],
            float(room_probabilities.max()),
            tuple(center.tolist()),
            float(count * (_STRIDE_CELLS * costmap.resolution) ** 2),
        )
        for region_id, room_probabilities, center, count in zip(
            unique_ids, probabilities, centers, counts, strict=True
        )
    )
