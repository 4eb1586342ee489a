"""The costmap shared by the planner, the controller and the guard."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import map_coordinates

from eqa_nav.geometry import Pose2D

UNKNOWN = -1
FREE = 0
INSCRIBED = 99
LETHAL = 100
INFLATION_DISTANCE_M = 0.35  # Distance beyond the footprint at which the cost reaches 0.
OBSTACLE_TOLERANCE_M = 0.04  # Maximum distance of a surface from its cell's center.
_MAX_DISTANCE_M = 100  # Upper bound of a distance field.
_MAX_INFLATED_COST = 98  # Cost just outside the inscribed radius.

GridWindow = tuple[slice, slice]


def compute_bounding_window(mask: NDArray[np.bool_], padding_cells: int) -> GridWindow:
    """Return the bounding window of `mask`, padded by `padding_cells` and clipped to the grid."""
    column, row, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (
        slice(max(row - padding_cells, 0), min(row + height + padding_cells, mask.shape[0])),
        slice(max(column - padding_cells, 0), min(column + width + padding_cells, mask.shape[1])),
    )


def compute_distance_field(mask: NDArray[np.bool_], resolution_m: float) -> NDArray[np.float32]:
    """Return each cell's distance in meters to the nearest true cell of `mask`.

    `resolution_m` is the cell size.
    """
    distance_cells = cv2.distanceTransform(
        (~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    )
    return np.minimum(
        distance_cells * np.float32(resolution_m), np.float32(_MAX_DISTANCE_M), dtype=np.float32
    )


def resample_grid(
    grid: NDArray,
    target_origin: Pose2D,
    source_origin: ArrayLike,
    resolution_m: float,
    shape: tuple[int, ...],
    fill_value: int,
) -> NDArray:
    """Resample `grid` to `shape` by nearest neighbor, with `fill_value` outside it.

    `source_origin` is the (x, y) center of the first input cell, and `target_origin` is the pose of
    the first output cell's center, in the same frame. `resolution_m` is the cell size of both.
    """
    cos, sin = math.cos(target_origin.yaw), math.sin(target_origin.yaw)
    column, row = np.subtract((target_origin.x, target_origin.y), source_origin) / resolution_m
    matrix = np.array([[cos, -sin, column], [sin, cos, row]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grid, matrix, shape[::-1], flags=flags, borderValue=[fill_value])


@dataclass(frozen=True, eq=False)
class Costmap:
    """A grid with `OccupancyGrid` values. Cell [row, column] starts at origin + (column, row)."""

    cost: NDArray[np.int8]  # -1 unknown, 0 free, 1 to 98 near an obstacle, 99 inscribed, 100 lethal
    origin: tuple[float, float]
    resolution: float
    stamp: float

    @classmethod
    def from_obstacles(
        cls,
        floor: NDArray[np.bool_],
        lethal: NDArray[np.bool_],
        robot_radius_m: float,
        origin: tuple[float, float],
        resolution_m: float,
        stamp: float,
    ) -> Costmap:
        """Inflate the `lethal` cells by `robot_radius_m` over the measured `floor`."""
        footprint_distance_m = compute_distance_field(lethal, resolution_m) - robot_radius_m
        cost = (
            _MAX_INFLATED_COST * np.clip(1 - footprint_distance_m / INFLATION_DISTANCE_M, 0, 1) ** 2
        ).astype(np.int8)
        cost[footprint_distance_m <= 0] = INSCRIBED
        cost[~floor] = UNKNOWN
        cost[lethal] = LETHAL
        return cls(cost, origin, resolution_m, stamp)

    @cached_property
    def clearance(self) -> NDArray[np.float32]:
        """The radius of measured floor around each cell, in meters."""
        obstacle_distance_m = compute_distance_field(
            self.cost == LETHAL, self.resolution
        ) - np.float32(OBSTACLE_TOLERANCE_M)
        return np.minimum(
            obstacle_distance_m, compute_distance_field(self.cost == UNKNOWN, self.resolution)
        )

    def interpolate_clearance(self, xy: NDArray[np.float64]) -> NDArray[np.float32]:
        """Interpolate `clearance` at the (..., 2) positions `xy`. It is 0 outside the grid."""
        columns, rows = ((xy.reshape(-1, 2) - self.origin) / self.resolution - 0.5).T
        return map_coordinates(self.clearance, [rows, columns], order=1).reshape(xy.shape[:-1])

    def position_to_cell(self, x: float, y: float) -> tuple[int, int]:
        """Return the row and column of the position (`x`, `y`), clamped to the grid."""
        row = math.floor((y - self.origin[1]) / self.resolution)
        column = math.floor((x - self.origin[0]) / self.resolution)
        row_count, column_count = self.cost.shape
        return min(max(row, 0), row_count - 1), min(max(column, 0), column_count - 1)

    def positions_to_cells(
        self, xy: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows and columns of the (N, 2) positions `xy`, clamped to the grid."""
        columns, rows = np.floor((xy - self.origin) / self.resolution).astype(np.intp).T
        return rows.clip(0, self.cost.shape[0] - 1), columns.clip(0, self.cost.shape[1] - 1)

    def cells_to_positions(self, cells: ArrayLike) -> NDArray[np.float64]:
        """Return the x and y of the centers of `cells`, which are (..., 2) rows and columns."""
        return (np.asarray(cells)[..., ::-1] + 0.5) * self.resolution + self.origin


def resample_costs(
    target: Costmap, source: Costmap, target_from_source: Pose2D
) -> NDArray[np.int8]:
    """Return the costs of `source` on the grid of `target`, and UNKNOWN outside `source`."""
    target_origin = target_from_source.inverse() @ Pose2D(*target.cells_to_positions([0, 0]))
    source_origin = source.cells_to_positions([0, 0])
    return resample_grid(
        source.cost.view(np.uint8),
        target_origin,
        source_origin,
        source.resolution,
        target.cost.shape,
        UNKNOWN % 256,
    ).view(np.int8)
