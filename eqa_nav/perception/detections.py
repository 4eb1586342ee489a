"""The objects detected in one view, with their positions, label probabilities and colors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from eqa_nav.language.object_priors import FLAT_CATEGORIES, get_object_prior
from eqa_nav.perception.box_lifting import BoxLifter, PointSegment, restrict_to_floor
from eqa_nav.perception.color_naming import compute_color_fractions
from eqa_nav.perception.label_scoring import LabelScorer

_MIN_PROBABILITY = 0.12  # A segment is dropped if it is below both this and the next.
_MIN_TARGET_PROBABILITY = 0.03
_MIN_OCCLUDER_PROBABILITY = 0.45  # Needed to separate an object from one behind it.
_FULL_QUALITY_EXTENT = 0.3  # Image fraction at which a view has full quality.
_CLIPPING_EXTENTS = (0.25, 0.6)  # Image fractions at which the next factors apply.
_CLIPPING_FACTORS = (0.6, 0.88)  # Quality factor per clipped edge.
_MAX_OCCLUDER_AREA_RATIO = 0.7  # Box area of an occluder, relative to the object's.
_OCCLUDER_MARGIN_M = 0.01
_OCCLUDED_POINT_WEIGHT = 0.15
_MAX_OCCLUDER_LABEL_PROBABILITY = 0.1  # Probability that the object has the occluder's label.
_PIXEL_COLOR_WEIGHT = 1.5  # Weight of the pixels' log color fractions.
_COLOR_SMOOTHING = 0.01
_DETECTOR_COLOR_WEIGHT = 3  # Weight of the detector's color logits.
_MAX_POINT_COUNT = 40  # Per detection.


@dataclass(frozen=True, eq=False)
class ObjectDetection:
    """One object in one view."""

    view_id: int
    box: NDArray[np.float32]  # left, top, right, bottom, as fractions of the image
    label_probabilities: NDArray[np.float32]  # of each name in the vocabulary
    box_min: NDArray[np.float64]  # corners of its axis-aligned box in the map
    box_max: NDArray[np.float64]
    color_probabilities: NDArray[np.float64]  # the probability of each of COLORS
    quality: float
    points: NDArray[np.floating]  # (N, 3), a few on its surface
    is_clipped: bool  # by the edge of the image
    max_size_m: float  # the maximum size of its most probable category


def compute_view_quality(extent: float, clipped_edge_count: int) -> float:
    """Rate a view from 0 to 1; it is 1 for a large, unclipped object.

    `extent` is the square root of the box's area, as a fraction of the image.
    """
    return (
        min(extent / _FULL_QUALITY_EXTENT, 1.0)
        * float(np.interp(extent, _CLIPPING_EXTENTS, _CLIPPING_FACTORS)) ** clipped_edge_count
    )


def _discount_occluders(
    segment: PointSegment, occluders: list[PointSegment]
) -> NDArray[np.float64]:
    """Return point weights that discount smaller objects in the box, such as chairs at a table."""
    weights = segment.weights.copy()
    for occluder in occluders:
        if np.prod(occluder.box[2:] - occluder.box[:2]) < _MAX_OCCLUDER_AREA_RATIO * np.prod(
            segment.box[2:] - segment.box[:2]
        ):
            inside_mask = (segment.points > occluder.box_min - _OCCLUDER_MARGIN_M) & (
                segment.points < occluder.box_max + _OCCLUDER_MARGIN_M
            )
            weights[inside_mask.all(axis=1)] *= _OCCLUDED_POINT_WEIGHT
    return weights


def extract_detections(
    view_id: int, box_lifter: BoxLifter, vocabulary: LabelScorer
) -> list[ObjectDetection]:
    """Locate the proposals of view `view_id` in 3D, and classify their labels and colors."""
    proposals = box_lifter.proposals
    segments = box_lifter.extract_segments(vocabulary.score_proposals(proposals))
    if not segments:
        return []
    gain = box_lifter.exposure_gain
    probability_matrix = vocabulary.compute_probabilities(segments, proposals)
    detections = []
    names = [vocabulary.names[label_index] for label_index in probability_matrix.argmax(axis=1)]
    occluder_indices = [
        index
        for index in np.flatnonzero(probability_matrix.max(axis=1) > _MIN_OCCLUDER_PROBABILITY)
        if names[index] not in FLAT_CATEGORIES
    ]
    for segment, probabilities, name in zip(segments, probability_matrix, names, strict=True):
        if (
            probabilities.max() < _MIN_PROBABILITY
            and probabilities[vocabulary.is_target].sum() < _MIN_TARGET_PROBABILITY
        ):
            continue
        if name in FLAT_CATEGORIES:
            segment = restrict_to_floor(segment, box_lifter.get_frame())
        occluders = [
            segments[index]
            for index in occluder_indices
            if probabilities[probability_matrix[index].argmax()] < _MAX_OCCLUDER_LABEL_PROBABILITY
        ]
        color_fractions = compute_color_fractions(
            segment.pixels, _discount_occluders(segment, occluders), segment.background_pixels, gain
        )
        # The pixels dominate; the detector selects among the colors that they contain.
        color_probabilities = softmax(
            _PIXEL_COLOR_WEIGHT * np.log(color_fractions + _COLOR_SMOOTHING)
            + _DETECTOR_COLOR_WEIGHT * vocabulary.compute_color_logits(segment, proposals)
        )
        extent = float(np.sqrt(np.prod(segment.box[2:] - segment.box[:2])))
        points = segment.points[:: len(segment.points) // _MAX_POINT_COUNT + 1]
        quality = compute_view_quality(extent, segment.clipped_edge_count)
        detections.append(
            ObjectDetection(
                view_id,
                segment.box,
                probabilities,
                segment.box_min,
                segment.box_max,
                color_probabilities,
                quality,
                points,
                segment.clipped_edge_count > 0,
                get_object_prior(name).size_range_m[1],
            )
        )
    return detections
