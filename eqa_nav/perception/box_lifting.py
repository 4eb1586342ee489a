"""Lifts a view's 2D boxes into the point cloud, and measures their contents."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.perception.color_naming import compute_exposure_gain
from eqa_nav.perception.detector import Proposals
from eqa_nav.perception.segmentation import SurfaceSegmentation

IMAGE_EDGE_FRACTION = 0.015  # A box this close to an image edge counts as clipped by it.
_MAX_BOX_COUNT = 36  # Per view.
_MAX_RANGE_M = 7.0
_MAX_IMAGE_SIZE_PX = 320  # Longer side of the depth image that is segmented.
_UNIT_CIRCLE = np.column_stack(
    [function(np.linspace(0, math.tau, 48, endpoint=False)) for function in (np.cos, np.sin)]
)
_UNIT_SQUARE = _UNIT_CIRCLE / np.abs(_UNIT_CIRCLE).max(
    axis=1, keepdims=True
)  # Points on its perimeter.
_DUPLICATE_IOU = 0.65  # Boxes with this intersection over union are grouped.
_BACKGROUND_RING_RATIO = 0.56  # Half size of the background ring, relative to the box size.
_BACKGROUND_RING_MARGIN = 0.01  # Added to it, as a fraction of the image.
_MAX_POINT_COUNT = 500  # Per segment.
_OUTLIER_DIVISOR = 50  # One point in this many is trimmed from each end of each axis.
_FLOOR_SAMPLES_PER_SIDE = 40  # The remaining constants apply to flat objects on the floor.
_MAX_FLOOR_HEIGHT_M = 0.06
_MIN_FLOOR_WEIGHT = 0.1
_MIN_FLOOR_POINT_COUNT = 10


@dataclass(frozen=True, eq=False)
class PointSegment:
    """The 3D points and colors of the object in one box, before classification."""

    proposal_indices: NDArray[np.intp]  # the proposals grouped into it, strongest first
    box: NDArray[np.float32]  # left, top, right, bottom, as fractions of the image
    box_min: NDArray[np.float64]  # corners of its axis-aligned box in the map
    box_max: NDArray[np.float64]
    footprint: tuple[float, float]  # the short and long side of its floor rectangle
    distance_m: float
    points: NDArray[np.floating]  # (N, 3), a sample of its surface
    pixels: NDArray[np.uint8]  # (N, 3), their colors
    weights: NDArray[np.float64]  # (N,), the foreground weight of each
    background_pixels: NDArray[np.uint8]  # (M, 3), a sample of the colors just outside its box

    @property
    def clipped_edge_count(self) -> int:
        """The number of image edges that the box touches."""
        return int(
            (self.box[:2] < IMAGE_EDGE_FRACTION).sum()
            + (self.box[2:] > 1 - IMAGE_EDGE_FRACTION).sum()
        )


def compute_box_iou(
    boxes_a: NDArray[np.floating], boxes_b: NDArray[np.floating]
) -> NDArray[np.floating]:
    """Return the (N, M) intersection over union of (N, 4) `boxes_a` and (M, 4) `boxes_b`."""
    sides = np.minimum(boxes_a[:, None, 2:], boxes_b[:, 2:]) - np.maximum(
        boxes_a[:, None, :2], boxes_b[:, :2]
    )
    intersection = sides.clip(0).prod(axis=2)
    (area_a, area_b) = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (boxes_a, boxes_b))
    return intersection / (area_a[:, None] + area_b - intersection + 1e-12)


def _group_duplicate_boxes(
    boxes: NDArray[np.float32], strength: NDArray[np.float32]
) -> list[NDArray[np.intp]]:
    order = np.argsort(-strength)[: np.count_nonzero(strength > 1)]
    duplicate_mask = (compute_box_iou(boxes[order], boxes[order]) >= _DUPLICATE_IOU) | np.eye(
        len(order), dtype=bool
    )
    groups = []
    unassigned_mask = np.ones(len(order), bool)
    for index in range(len(order)):
        if unassigned_mask[index]:
            groups.append(order[duplicate_mask[index] & unassigned_mask])
            unassigned_mask &= ~duplicate_mask[index]
    return groups[:_MAX_BOX_COUNT]


def _sample_background(color: NDArray[np.uint8], box: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Sample a ring around `box`; use a corner pixel if the ring is outside the image."""
    ring = (box[:2] + box[2:]) / 2 + _UNIT_SQUARE * (
        _BACKGROUND_RING_RATIO * (box[2:] - box[:2]) + _BACKGROUND_RING_MARGIN
    )
    inside_mask = ((ring > 0) & (ring < 1)).all(axis=1)
    columns, rows = (ring[inside_mask] * color.shape[1::-1]).astype(int).T
    return color[rows, columns] if len(rows) else color[0, :1]


class BoxLifter:
    """Measures and caches the boxes of one view. `get_frame` returns it, posed in the map frame."""

    def __init__(self, get_frame: Callable[[], Frame], proposals: Proposals) -> None:
        self.get_frame = get_frame
        self.proposals = proposals
        self._segment_cache: dict[int, PointSegment | None] = {}
        self.exposure_gain = 1.0  # set when the first box is measured

    def extract_segments(self, strength: NDArray[np.float32]) -> list[PointSegment]:
        """Return a segment for each distinct box whose `strength` exceeds 1."""
        groups = _group_duplicate_boxes(self.proposals.boxes, strength)
        if uncached_groups := [
            proposal_indices
            for proposal_indices in groups
            if proposal_indices[0] not in self._segment_cache
        ]:
            frame = self.get_frame()
            stride = math.ceil(max(frame.depth.shape) / _MAX_IMAGE_SIZE_PX)
            self.exposure_gain = compute_exposure_gain(frame.color)
            downsampled = frame.subsample_pixels(stride)
            surfaces = SurfaceSegmentation(downsampled)
            for proposal_indices in uncached_groups:
                box = self.proposals.boxes[proposal_indices[0]]
                self._segment_cache[proposal_indices[0]] = _measure_segment(
                    proposal_indices, box, frame, downsampled, stride, surfaces
                )
        return [
            replace(segment, proposal_indices=group)
            for group in groups
            if (segment := self._segment_cache[group[0]]) is not None
        ]


def _measure_segment(
    proposal_indices: NDArray[np.intp],
    box: NDArray[np.float32],
    frame: Frame,
    downsampled: DepthFrame,
    stride: int,
    surfaces: SurfaceSegmentation,
) -> PointSegment | None:
    if (foreground := surfaces.extract_foreground(box)) is None:
        return None
    sample_slice = np.s_[:: len(foreground[0]) // _MAX_POINT_COUNT + 1]
    rows = foreground[0][sample_slice]
    columns = foreground[1][sample_slice]
    weights = foreground[2][sample_slice].copy()
    if (distance_m := float(downsampled.depth[rows, columns].mean())) > _MAX_RANGE_M:
        return None
    points = downsampled.points[rows, columns]
    trim_count = len(rows) // _OUTLIER_DIVISOR
    box_min, box_max = np.sort(points, axis=0)[[trim_count, -1 - trim_count]].astype(np.float64)
    outline = points[:, :2].clip(box_min[:2], box_max[:2]).astype(np.float32)
    short_side_m, long_side_m = sorted(cv2.minAreaRect(outline)[1])
    pixels = frame.color[rows * stride, columns * stride]
    background_pixels = _sample_background(frame.color, box)
    return PointSegment(
        proposal_indices,
        box,
        box_min,
        box_max,
        (short_side_m, long_side_m),
        distance_m,
        points,
        pixels,
        weights,
        background_pixels,
    )


def restrict_to_floor(segment: PointSegment, frame: Frame) -> PointSegment:
    """Replace `segment` with the floor points in its box, for a flat object such as a rug."""
    left, top, right, bottom = (segment.box * np.tile(frame.depth.shape[::-1], 2)).astype(int)
    stride = max(right - left, bottom - top) // _FLOOR_SAMPLES_PER_SIDE + 1
    window = np.s_[top:bottom:stride, left:right:stride]
    points = frame.odom_from_camera.transform_points(
        frame.intrinsics.compute_rays()[window] * frame.depth[window][..., None]
    )
    v, u = (np.linspace(-1, 1, sample_count) for sample_count in points.shape[:2])
    weights = np.exp(-2 * (v[:, None] ** 2 + u**2))
    floor_mask = (np.abs(points[..., 2]) < _MAX_FLOOR_HEIGHT_M) & (weights > _MIN_FLOOR_WEIGHT)
    if floor_mask.sum() < _MIN_FLOOR_POINT_COUNT:
        return segment
    box_min, box_max = np.percentile(points[floor_mask], [5, 95], axis=0)
    return replace(
        segment,
        box_min=box_min,
        box_max=box_max,
        points=points[floor_mask],
        pixels=frame.color[window][floor_mask],
        weights=weights[floor_mask],
    )
