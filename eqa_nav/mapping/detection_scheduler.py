"""Selects the keyframes to run the detector on, which dominates the robot's compute time."""

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame
from eqa_nav.mapping.stored_view import downsample_depth
from eqa_nav.voxels import compute_voxel_keys

_VOXEL_SIZE_M = 0.3
_NOVEL_DISTANCE_RATIO = 0.55  # A voxel is novel again below this fraction of its earlier distance.
_MIN_DISTANCE_M = 1.4  # A closer view adds no information.
_REFERENCE_FOV_RAD = 1.57  # A narrower field of view lowers the area thresholds.
_MAX_RANGE_M = 5.5
_HEIGHT_RANGE_M = (0.1, 1.8)  # Excludes the floor and the ceiling, which contain no objects.
_MIN_NOVEL_FRACTION = 0.5  # Detection needs this fraction of novel voxels and the next area.
_MIN_NOVEL_AREA_M2 = 2.5
_SUFFICIENT_NOVEL_AREA_M2 = 7  # Triggers detection at any fraction.
_MIN_RETAINED_NOVEL_FRACTION = 0.1  # A stored view with fewer novel voxels is redundant.


class DetectionScheduler:
    """Tracks the minimum distance from which the detector has observed each surface voxel."""

    def __init__(self) -> None:
        self._min_distance_by_voxel: dict[int, float] = {}

    def is_novel(self, frame: DepthFrame) -> bool:
        """Return whether `frame` shows enough novel surface, scaled by its field of view."""
        novel_count, visible_count = self._count_voxels(frame)
        novel_area_m2 = (
            novel_count
            * _VOXEL_SIZE_M**2
            / min(frame.intrinsics.horizontal_fov / _REFERENCE_FOV_RAD, 1) ** 1.5
        )
        return (
            novel_count > _MIN_NOVEL_FRACTION * visible_count and novel_area_m2 > _MIN_NOVEL_AREA_M2
        ) or novel_area_m2 > _SUFFICIENT_NOVEL_AREA_M2

    def adds_coverage(self, frame: DepthFrame) -> bool:
        """Return whether an already processed `frame` shows enough novel surface to be retained."""
        novel_count, visible_count = self._count_voxels(frame)
        return novel_count > _MIN_RETAINED_NOVEL_FRACTION * visible_count

    def _count_voxels(self, frame: DepthFrame) -> tuple[int, int]:
        keys, distances_m = _compute_voxel_distances(frame)
        previous_distances_m = np.array(
            [self._min_distance_by_voxel.get(key, np.inf) for key in keys.tolist()]
        )
        return int(
            np.count_nonzero(distances_m < _NOVEL_DISTANCE_RATIO * previous_distances_m)
        ), len(keys)

    def record_frame(self, frame: DepthFrame) -> None:
        """Record that the detector has processed `frame`."""
        for key, distance_m in zip(
            *(array.tolist() for array in _compute_voxel_distances(frame)), strict=True
        ):
            self._min_distance_by_voxel[key] = min(
                distance_m, self._min_distance_by_voxel.get(key, distance_m)
            )


def _compute_voxel_distances(frame: DepthFrame) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    frame = downsample_depth(frame)
    height_m = frame.points[..., 2]
    valid_mask = (
        (frame.depth < _MAX_RANGE_M)
        & (height_m > _HEIGHT_RANGE_M[0])
        & (height_m < _HEIGHT_RANGE_M[1])
    )
    keys, first_indices = np.unique(
        compute_voxel_keys(frame.points[valid_mask], _VOXEL_SIZE_M), return_index=True
    )
    return keys, np.maximum(frame.depth[valid_mask][first_indices], _MIN_DISTANCE_M)
