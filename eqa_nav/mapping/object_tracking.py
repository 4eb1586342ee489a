"""Fuses detections into object tracks, and drops objects that a later view shows to be absent."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame
from eqa_nav.mapping.scene import SceneObject
from eqa_nav.perception.box_lifting import IMAGE_EDGE_FRACTION
from eqa_nav.perception.detections import ObjectDetection, compute_view_quality

_BOX_PADDING_M = 0.06  # Gives flat and tiny objects a nonzero volume.
_MAX_HISTORY_COUNT = 8  # Detections, and misses, retained per track.
_BOX_DETECTION_COUNT = 4  # The best detections, which determine the bounding box.
_MISS_WEIGHT = 0.5
_MAX_RANGE_M = 9.0
_MAX_REMOVAL_RANGE_M = 4.0  # Range within which a view can show that an object is absent.
_PRIOR_WEIGHT = 0.04  # Keeps a single poor detection from reaching a high confidence.
_CLIPPED_TOP_WEIGHT_RATIO = 0.25  # As the next, if the image clips the top of the best detection.
_TOP_WEIGHT_RATIO = 0.5  # Fraction of the best weight that a detection needs to set the height.
_LABEL_WEIGHT_OFFSET = 0.25  # Added to a detection's confidence when labels are fused.
_QUALITY_WEIGHT_OFFSET = 0.1  # Added to a detection's quality when detections are ranked.
_MIN_CONTAINMENT = 0.3  # Association needs this containment and the next similarity.
_MIN_LABEL_SIMILARITY = 0.6
_SUFFICIENT_IOU = 0.45  # Associates a detection regardless of its label.
_MIN_DEPTH_M = 0.3  # Closer points count as outside the view.
_MAX_PART_GAP_RATIO = 0.15  # Gap between merged parts, as a fraction of the maximum object size.
_DEPTH_TOLERANCE_M = 0.06  # Depth tolerance at zero range.
_DEPTH_TOLERANCE_RATIO = 0.03  # Its growth with range.
_MIN_ABSENT_FRACTION = 0.4  # Fraction of points in free space above which a track is dropped.
_OCCLUSION_TOLERANCE_M = 0.1  # An occluder is at least this far in front of the object.
_MIN_UNOCCLUDED_FRACTION = 0.8  # Needed for a view to count as a miss.


class ObjectTrack:
    """The detections of one object, at most one per view, and the views that missed it."""

    def __init__(self, first_detection: ObjectDetection) -> None:
        self.detections: list[ObjectDetection] = []
        self.latest_detections: list[ObjectDetection] = []
        self.view_ids: set[int] = set()
        self._miss_qualities: list[float] = []
        # The cache key and result of `build_scene_objects`, valid until the next detection.
        self.cached_object: tuple[bytes, SceneObject] | None = None
        self.add_detection(first_detection)

    def add_detection(self, detection: ObjectDetection) -> None:
        """Add `detection`, and retain the detections with the highest weights."""
        self.detections = sorted([*self.detections, detection], key=_compute_weight, reverse=True)[
            :_MAX_HISTORY_COUNT
        ]
        self.latest_detections = [detection, *self.latest_detections[:2]]
        self.view_ids.add(detection.view_id)
        self.cached_object = None
        best_detections = self.detections[:_BOX_DETECTION_COUNT]
        weights = np.array([_compute_weight(detection) for detection in best_detections]) + 1e-9
        self.box_min = (
            weights @ [detection.box_min for detection in best_detections] / weights.sum()
        )
        self.box_max = (
            weights @ [detection.box_max for detection in best_detections] / weights.sum()
        )
        # A thin top, such as a plant's, appears in few views, and a tall one in no close view.
        min_weight = (
            _CLIPPED_TOP_WEIGHT_RATIO
            if best_detections[0].box[1] < IMAGE_EDGE_FRACTION
            else _TOP_WEIGHT_RATIO
        ) * _compute_weight(best_detections[0]) - 1e-9
        self.box_max[2] = max(
            detection.box_max[2]
            for detection in best_detections
            if _compute_weight(detection) > min_weight
        )
        weights = (
            np.array(
                [_compute_weight(detection) * detection.quality for detection in self.detections]
            )
            + 1e-9
        )
        self.color_probabilities: NDArray[np.float64] = (
            weights
            @ [detection.color_probabilities for detection in self.detections]
            / weights.sum()
        )
        self._fuse_labels()

    def merge_track(self, other: "ObjectTrack") -> None:
        """Merge `other`, a track of the same object, into this one."""
        latest = sorted(
            [*self.latest_detections, *other.latest_detections],
            key=lambda detection: -detection.view_id,
        )[:3]
        for detection in other.detections:
            self.add_detection(detection)
        self.latest_detections = latest
        self.view_ids = self.view_ids | other.view_ids

    def record_miss(self, quality: float) -> None:
        """Record a view of this `quality` (0 to 1) in which the detector missed the object."""
        self._miss_qualities = sorted([*self._miss_qualities, quality], reverse=True)[
            :_MAX_HISTORY_COUNT
        ]
        self._fuse_labels()

    def _fuse_labels(self) -> None:
        # A confident detection outweighs an uncertain one, which often has a poor viewing angle.
        weights = (
            np.array(
                [
                    detection.quality**2
                    * (_LABEL_WEIGHT_OFFSET + detection.label_probabilities.max())
                    for detection in self.detections
                ]
            )
            + 1e-9
        )
        negative_weight = (
            _MISS_WEIGHT * sum(quality**2 for quality in self._miss_qualities[:3]) + _PRIOR_WEIGHT
        )
        self.label_probabilities: NDArray[np.float64] = (
            weights
            @ [detection.label_probabilities for detection in self.detections]
            / (weights.sum() + negative_weight)
        )


def _compute_weight(detection: ObjectDetection) -> float:
    return float(detection.label_probabilities.max()) * (_QUALITY_WEIGHT_OFFSET + detection.quality)


def fuse_detections(
    tracks: list[ObjectTrack], detections: Sequence[ObjectDetection], frame: DepthFrame
) -> None:
    """Add one view: each detection joins an overlapping, similar track or starts a new one."""
    if not tracks:
        tracks.extend(map(ObjectTrack, detections))
        return
    box_mins = np.array([candidate.box_min for candidate in tracks]) - _BOX_PADDING_M
    box_maxes = np.array([candidate.box_max for candidate in tracks]) + _BOX_PADDING_M
    volumes = (box_maxes - box_mins).prod(axis=1)
    label_vectors = np.sqrt([candidate.label_probabilities for candidate in tracks])
    label_vectors /= np.linalg.norm(label_vectors, axis=1, keepdims=True) + 1e-9
    assigned_mask, matched_mask = np.zeros((2, len(tracks)), bool)
    for detection in sorted(detections, key=_compute_weight, reverse=True):
        detection_min = detection.box_min - _BOX_PADDING_M
        detection_max = detection.box_max + _BOX_PADDING_M
        intersection = (
            (np.minimum(box_maxes, detection_max) - np.maximum(box_mins, detection_min))
            .clip(0)
            .prod(axis=1)
        )
        volume = (detection_max - detection_min).prod()
        containment = intersection / np.minimum(volumes, volume)
        iou = intersection / (volumes + volume - intersection)
        similarity = label_vectors @ np.sqrt(
            detection.label_probabilities / (detection.label_probabilities.sum() + 1e-9)
        )
        match_mask = ((containment > _MIN_CONTAINMENT) & (similarity > _MIN_LABEL_SIMILARITY)) | (
            iou > _SUFFICIENT_IOU
        )
        affinity = (match_mask & ~assigned_mask) * (iou + similarity * containment)
        if affinity.any():
            tracks[affinity.argmax()].add_detection(detection)
            assigned_mask[affinity.argmax()] = True
        elif not match_mask.any():
            tracks.append(ObjectTrack(detection))
        matched_mask |= match_mask
    eroded_depth = cv2.erode(np.nan_to_num(frame.depth), np.ones((5, 5), np.uint8))
    camera_centers = frame.camera_from_odom.transform_points((box_mins + box_maxes) / 2)
    in_view = (camera_centers[:, 2] > _MIN_DEPTH_M) & (
        np.linalg.norm(camera_centers, axis=1) < _MAX_RANGE_M
    )
    dropped_indices = set()
    for index in np.flatnonzero(~matched_mask & in_view):
        if _is_absent(tracks[index], frame, eroded_depth):
            dropped_indices.add(index)
        elif quality := _compute_expected_quality(tracks[index], frame):
            tracks[index].record_miss(quality)
    tracks[:] = [track for index, track in enumerate(tracks) if index not in dropped_indices]
    _merge_partial_tracks(tracks, {detection.view_id for detection in detections})


def _merge_partial_tracks(tracks: list[ObjectTrack], view_ids: set[int]) -> None:
    """Merge tracks that are parts of one object.

    They must have the same label, be adjacent, have a plausible combined size and share no view.
    """
    label_indices = {track: track.label_probabilities.argmax() for track in tracks}
    for track in [candidate for candidate in tracks if candidate.view_ids & view_ids]:
        for other in [
            candidate
            for candidate in tracks
            if label_indices[candidate] == label_indices[track]
            and not candidate.view_ids & track.view_ids
        ]:
            merged_size_m = (
                np.maximum(track.box_max, other.box_max) - np.minimum(track.box_min, other.box_min)
            ).max()
            if merged_size_m >= (max_size_m := track.detections[0].max_size_m):
                continue
            pairs = itertools.product(track.detections, other.detections)
            gap_m = min(
                np.maximum(a.box_min - b.box_max, b.box_min - a.box_max).max() for a, b in pairs
            )
            is_partial = any(
                len(candidate.view_ids) == 1
                or all(detection.is_clipped for detection in candidate.detections)
                for candidate in (track, other)
            )
            if track in tracks and gap_m < (
                _MAX_PART_GAP_RATIO * max_size_m if is_partial else -_BOX_PADDING_M
            ):
                track.merge_track(other)
                tracks.remove(other)


def _is_absent(track: ObjectTrack, frame: DepthFrame, eroded_depth: NDArray) -> bool:
    """Return whether `frame` measures free space at the position of `track`.

    `eroded_depth` is the frame's depth after a minimum filter.
    """
    intrinsics = frame.intrinsics
    (x, y, z) = frame.camera_from_odom.transform_points(track.detections[0].points).T
    z = np.maximum(z, 0.01)
    u, v = np.rint(
        [intrinsics.fx * x / z + intrinsics.cx, intrinsics.fy * y / z + intrinsics.cy]
    ).astype(int)
    valid_mask = (
        (u >= 0)
        & (u < intrinsics.width)
        & (v >= 0)
        & (v < intrinsics.height)
        & (z > _MIN_DEPTH_M)
        & (z < _MAX_REMOVAL_RANGE_M)
    )
    depth_residuals_m = eroded_depth[v[valid_mask], u[valid_mask]] - z[valid_mask]
    tolerance_m = _DEPTH_TOLERANCE_M + _DEPTH_TOLERANCE_RATIO * z[valid_mask]
    free_space_count = (depth_residuals_m > tolerance_m).sum()
    surface_count = (np.abs(depth_residuals_m) <= tolerance_m).sum()
    return bool(free_space_count > max(_MIN_ABSENT_FRACTION * len(z), 2 * surface_count))


def _compute_expected_quality(track: ObjectTrack, frame: DepthFrame) -> float:
    """Return the view quality of `track` in `frame`; 0 if it is out of view or occluded."""
    intrinsics = frame.intrinsics
    half_extent = (track.box_max - track.box_min) / 2
    x, y, z = frame.camera_from_odom.transform_points(track.box_min + half_extent)
    if z < _MIN_DEPTH_M:
        return 0.0
    half_width_px = intrinsics.fx * half_extent[:2].max() / z
    half_height_px = intrinsics.fy * max(half_extent[2], half_extent[:2].min() / 2) / z
    u, v = intrinsics.fx * x / z + intrinsics.cx, intrinsics.fy * y / z + intrinsics.cy
    if not (
        half_width_px < u < intrinsics.width - half_width_px
        and half_height_px < v < intrinsics.height - half_height_px
    ):
        return 0.0
    patch = frame.depth[
        int(v - half_height_px) : int(v + half_height_px) + 1 : 3,
        int(u - half_width_px) : int(u + half_width_px) + 1 : 3,
    ]
    if (
        patch > z - np.linalg.norm(half_extent[:2]) - _OCCLUSION_TOLERANCE_M
    ).mean() < _MIN_UNOCCLUDED_FRACTION:
        return 0.0
    return compute_view_quality(
        float(np.sqrt(4 * half_width_px * half_height_px / (intrinsics.width * intrinsics.height))),
        0,
    )
