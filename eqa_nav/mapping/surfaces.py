"""Points on vertical surfaces, with their normals: the input of ICP and of relocalization."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.voxels import compute_voxel_keys

MAX_SURFACE_RANGE_M = 4.5  # Along the optical axis. More distant points are not registered.
SURFACE_VOXEL_SIZE_M = 0.1  # A voxel keeps its first point unless a much closer view replaces it.
_MAX_NORMAL_Z = 0.35  # Largest vertical component of a vertical surface's unit normal.
_CURVATURE_TOLERANCE_RATIO = 0.015  # Planarity tolerance: the term linear in depth.
_CURVATURE_TOLERANCE_PER_M = 0.002  # Planarity tolerance: the term quadratic in depth.
_MIN_HEIGHT_M = 0.1  # Surfaces are used between these heights.
_MAX_HEIGHT_M = 2.2


def extract_vertical_surfaces(frame: DepthFrame) -> NDArray[np.float32]:
    """Return (N, 6) rows: a position, the x and y of a horizontal unit normal, and the depth."""
    points = cv2.GaussianBlur(frame.points, (3, 3), 1.0)  # A box filter would smear NaN along rows.
    center = points[2:-2, 2:-2]
    left = points[2:-2, :-4]
    right = points[2:-2, 4:]
    up = points[:-4, 2:-2]
    down = points[4:, 2:-2]
    normals = np.cross(down - up, right - left)
    depth = frame.depth[2:-2, 2:-2]
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
    curvature = np.maximum(
        *(np.linalg.norm(a + b - 2 * center, axis=2) for a, b in ((left, right), (up, down)))
    )
    valid_mask = (
        (np.abs(normals[..., 2]) < _MAX_NORMAL_Z)
        & (curvature < _CURVATURE_TOLERANCE_RATIO * depth + _CURVATURE_TOLERANCE_PER_M * depth**2)
        & (depth < MAX_SURFACE_RANGE_M)
    )
    valid_mask &= (center[..., 2] > _MIN_HEIGHT_M) & (center[..., 2] < _MAX_HEIGHT_M)
    horizontal_normals = normals[valid_mask, :2] / np.linalg.norm(
        normals[valid_mask, :2], axis=1, keepdims=True
    )
    return np.column_stack([center[valid_mask], horizontal_normals, depth[valid_mask]])


def transform_surfaces(surfaces: NDArray[np.float32], new_from_old: Pose2D) -> NDArray[np.float32]:
    """Transform the (N, 6) `surfaces` by `new_from_old`."""
    transform = Transform.from_pose(new_from_old)
    normals = surfaces[:, 3:5] @ transform.matrix[:2, :2].T
    return np.column_stack(
        [transform.transform_points(surfaces[:, :3]), normals, surfaces[:, 5]]
    ).astype(np.float32)


def bin_normals(surfaces: NDArray[np.float32], bin_count: int) -> NDArray[np.intp]:
    """Return the index of each surface's normal among `bin_count` evenly spaced directions."""
    angles_rad = np.arctan2(surfaces[:, 4], surfaces[:, 3])
    return np.rint(angles_rad * bin_count / math.tau).astype(np.intp) % bin_count


def subsample_surfaces(surfaces: NDArray[np.float32], max_count: int) -> NDArray[np.float32]:
    """Return at most `max_count` of `surfaces`, at a constant stride."""
    return surfaces[:: len(surfaces) // max_count + 1]


def crop_surfaces(
    surfaces: NDArray[np.float32], center: Pose2D, half_width_m: float
) -> NDArray[np.float32]:
    """Return the `surfaces` within `half_width_m` of `center` along both x and y."""
    return surfaces[np.abs(surfaces[:, :2] - (center.x, center.y)).max(axis=1) < half_width_m]


class SurfaceMap:
    """The vertical surfaces of a map. Its size grows with the mapped area, not with time."""

    def __init__(self, points: NDArray[np.float32] | None = None) -> None:
        self.points = np.empty((0, 6), np.float32)
        self._keys = np.empty(0, np.int64)
        if points is not None:
            self._merge_surfaces(points)

    def add_frame(self, frame: DepthFrame) -> None:
        """Add the surfaces of a coarse `frame` whose pose is in the map frame."""
        self._merge_surfaces(extract_vertical_surfaces(frame))

    def apply_transform(self, new_from_old: Pose2D) -> None:
        """Transform the surfaces by `new_from_old`."""
        transformed = SurfaceMap(transform_surfaces(self.points, new_from_old))
        self.points = transformed.points
        self._keys = transformed._keys

    def _merge_surfaces(self, surfaces: NDArray[np.float32]) -> None:
        keys = 4 * compute_voxel_keys(surfaces, SURFACE_VOXEL_SIZE_M) + bin_normals(surfaces, 4)
        keys, first_indices = np.unique(keys, return_index=True)
        surfaces = surfaces[first_indices]
        insertion_indices = np.asarray(np.searchsorted(self._keys, keys))
        exists_mask = insertion_indices < np.searchsorted(self._keys, keys, "right")
        closer_indices = np.flatnonzero(exists_mask)[
            2 * surfaces[exists_mask, 5] < self.points[insertion_indices[exists_mask], 5]
        ]
        self.points[insertion_indices[closer_indices]] = surfaces[closer_indices]
        self._keys = np.insert(self._keys, insertion_indices[~exists_mask], keys[~exists_mask])
        self.points = np.insert(
            self.points, insertion_indices[~exists_mask], surfaces[~exists_mask], axis=0
        )
