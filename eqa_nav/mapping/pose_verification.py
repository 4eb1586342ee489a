"""Checks whether depth frames are consistent with the map at their poses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame
from eqa_nav.mapping.obstacle_grid import GRID_RESOLUTION_M, ObstacleGrid
from eqa_nav.mapping.stored_view import downsample_depth
from eqa_nav.mapping.surfaces import MAX_SURFACE_RANGE_M
from eqa_nav.mapping.voxel_integration import FLOOR, LAYER_COUNT, LAYER_HEIGHT_M

_HEIGHT_RANGE_M = (0.2, 2.0)
_TOLERANCE_CELLS = 3
_MIN_PENETRATION_M = 0.45  # Distance by which a ray must pass a surface to conflict with it.
_RAY_START_CELLS = 4  # Cells next to the camera are not tested.
_GRID_MARGIN_M = 0.2  # The camera must be this far inside the grid.
# Size of the tested window, since range is measured along the optical axis.
_WINDOW_RANGE_RATIO = 1.5
_MAX_CONFLICT_RATIO = 0.1  # Conflicting points per agreeing point.
_CONFLICT_PENALTY = 2  # Relative to the score of an agreeing point.


@dataclass(frozen=True)
class MapAgreement:
    """The consistency of depth points with the map."""

    agreeing_count: int  # Points on a mapped surface.
    conflicting_count: int  # Points above open floor or behind a wall.
    total_count: int

    @property
    def score(self) -> float:
        """The fraction of the points that agree, less a penalty for those that conflict."""
        return (self.agreeing_count - _CONFLICT_PENALTY * self.conflicting_count) / max(
            self.total_count, 1
        )

    @property
    def has_few_conflicts(self) -> bool:
        """Whether the conflicting points are few relative to the agreeing ones."""
        return self.conflicting_count < _MAX_CONFLICT_RATIO * self.agreeing_count


@njit(cache=True, nogil=True)
def _count_consistent_points(
    layers: NDArray[np.uint32], ground: NDArray[np.uint8], camera_position: NDArray, points: NDArray
) -> tuple[int, int]:
    """Count the agreeing and the conflicting `points`, of shape (N, 3).

    In `points` and `camera_position`, x and y are in cells and z is in layers.
    """
    agreeing_count = conflicting_count = 0
    row_count, column_count = layers.shape
    for x, y, z in points:
        row, column = int(y), int(x)
        if not (
            _TOLERANCE_CELLS <= row < row_count - _TOLERANCE_CELLS
            and _TOLERANCE_CELLS <= column < column_count - _TOLERANCE_CELLS
        ):
            continue
        nearby_layers = 0
        is_open_floor = True
        for neighbor_row in range(row - _TOLERANCE_CELLS, row + _TOLERANCE_CELLS + 1):
            for neighbor_column in range(column - _TOLERANCE_CELLS, column + _TOLERANCE_CELLS + 1):
                nearby_layers |= layers[neighbor_row, neighbor_column]
                is_open_floor &= ground[neighbor_row, neighbor_column] == FLOOR
        ray_length = math.hypot(x - camera_position[0], y - camera_position[1])
        penetrates_surface = False
        for step in range(
            _RAY_START_CELLS, int(ray_length - _MIN_PENETRATION_M / GRID_RESOLUTION_M)
        ):
            ray_point = camera_position + (np.array([x, y, z]) - camera_position) * (
                step / ray_length
            )
            layer = min(max(int(ray_point[2]) - 1, 0), LAYER_COUNT - 3)
            # Three occupied layers in a row exclude rays that only graze a surface.
            penetrates_surface |= layers[int(ray_point[1]), int(ray_point[0])] >> layer & 7 == 7
        if penetrates_surface or (is_open_floor and not nearby_layers):
            conflicting_count += 1
        elif nearby_layers >> max(int(z) - 1, 0) & 7:
            agreeing_count += 1
    return agreeing_count, conflicting_count


def measure_map_agreement(grid: ObstacleGrid, frames: Sequence[DepthFrame]) -> MapAgreement:
    """Compare the points of one or more `frames`, posed in the map frame, with `grid`."""
    return MapAgreement(*np.sum([_count_frame_points(grid, frame) for frame in frames], 0).tolist())


def _count_frame_points(grid: ObstacleGrid, frame: DepthFrame) -> NDArray[np.int64]:
    """Return the agreeing, conflicting and total point counts of `frame`."""
    frame = downsample_depth(frame).subsample_pixels(2)
    height_m = frame.points[..., 2]
    points = frame.points[
        (frame.depth < MAX_SURFACE_RANGE_M)
        & (height_m > _HEIGHT_RANGE_M[0])
        & (height_m < _HEIGHT_RANGE_M[1])
    ]
    if not grid.contains_pose(frame.viewpoint, margin_m=_GRID_MARGIN_M):
        return np.array([0, 0, len(points)])
    layers, ground, origin = grid.copy_cells(
        grid.get_window_around(frame.viewpoint, _WINDOW_RANGE_RATIO * MAX_SURFACE_RANGE_M)
    )
    offset = np.array([*origin, 0])
    scale = np.array([GRID_RESOLUTION_M, GRID_RESOLUTION_M, LAYER_HEIGHT_M])
    camera_position = (frame.odom_from_camera.translation - offset) / scale
    return np.array(
        [
            *_count_consistent_points(layers, ground, camera_position, (points - offset) / scale),
            len(points),
        ]
    )
