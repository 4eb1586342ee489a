"""Estimates the center of the object that a given 3D point lies on."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from eqa_nav.camera import DepthFrame

_VOXEL_SIZE_M = 0.14
_MAX_OBJECT_LENGTH_M = 2.5  # m
_MIN_HEIGHT_M = 0.04  # Lower points are floor.
_WALL_HEIGHT_M = 1.6  # Columns occupied above this height are walls.
_MAX_HEIGHT_M = 2.1  # Higher points are ceiling.
_OCCLUSION_OFFSET_M = 0.1  # Typical offset of the true center behind the visible part's center.


def estimate_object_center(
    views: Sequence[DepthFrame], point: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the center of the connected component that contains `point` (x, y, z).

    `point` is visible in `views[0]`. If the component across all `views` is too large, only the
    first view is used. A point on a wall, floor or ceiling is returned unchanged.
    """
    for selected_views in (views, views[:1]):
        center = _find_component_center(
            np.vstack([view.points.reshape(-1, 3) for view in selected_views]), point
        )
        if center is not None:
            view_direction = center - (views[0].viewpoint.x, views[0].viewpoint.y)
            return np.r_[
                center
                + _OCCLUSION_OFFSET_M
                * view_direction
                / max(np.hypot(*view_direction), _OCCLUSION_OFFSET_M),
                point[2],
            ]
    return point


def _find_component_center(
    points: NDArray[np.floating], point: NDArray[np.float64]
) -> NDArray | None:
    in_range = (np.abs(points[:, :2] - point[:2]) < _MAX_OBJECT_LENGTH_M).all(axis=1)
    points = points[in_range & (points[:, 2] > _MIN_HEIGHT_M) & (points[:, 2] < _MAX_HEIGHT_M)]
    if not _MIN_HEIGHT_M < point[2] < _WALL_HEIGHT_M:
        return None
    grid_origin = np.r_[point[:2] - _MAX_OBJECT_LENGTH_M, 0]
    voxels = ((np.vstack([point, points]) - grid_origin) / _VOXEL_SIZE_M).astype(int)
    occupied = np.zeros(voxels.max(axis=0) + 1, bool)
    occupied[*voxels.T] = True
    walls = occupied[..., int(_WALL_HEIGHT_M / _VOXEL_SIZE_M) :].any(axis=2)
    occupied[ndimage.binary_dilation(walls, np.ones((3, 3)))] = False
    labels = ndimage.label(occupied, np.ones((3, 3, 3)))[0][*voxels.T]
    component_points = points[labels[1:] == labels[0], :2].astype(np.float32)
    if not labels[0] or not len(component_points):
        return None
    center, side_lengths_m, _ = cv2.minAreaRect(component_points)
    return np.array(center) if max(side_lengths_m) < _MAX_OBJECT_LENGTH_M else None
