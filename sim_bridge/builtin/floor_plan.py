"""Computes where a cylindrical robot fits among a scene's triangles."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from eqa_nav.errors import InputFileError
from eqa_nav.robot import Robot
from sim_bridge.simulator import FloorPlan

FLOOR_RESOLUTION_M = 0.02
MAX_STEP_HEIGHT_M = 0.03  # The base drives over anything within this distance of z = 0.


@dataclass(frozen=True)
class FloorGrid:
    """A 2D grid that covers a scene."""

    origin_x: float
    origin_y: float
    shape: tuple[int, int]

    @classmethod
    def from_triangles(cls, corners: NDArray[np.float32]) -> "FloorGrid":
        """Return the grid that covers the (T, 3, 3) triangles `corners`, with a margin."""
        x, y = corners[..., 0], corners[..., 1]
        # The half-cell offset centers walls at round coordinates in their cells.
        origin_x, origin_y = (
            float(x.min()) - 2.5 * FLOOR_RESOLUTION_M,
            float(y.min()) - 2.5 * FLOOR_RESOLUTION_M,
        )
        shape = (
            int((y.max() - origin_y) / FLOOR_RESOLUTION_M) + 3,
            int((x.max() - origin_x) / FLOOR_RESOLUTION_M) + 3,
        )
        return cls(origin_x, origin_y, shape)

    def rasterize_slab(
        self, corners: NDArray[np.float32], min_z: float, max_z: float
    ) -> NDArray[np.bool_]:
        """Return the cells where a triangle of `corners` lies between `min_z` and `max_z` (m)."""
        mask = np.zeros(self.shape, np.bool_)
        _mark_slab_cells(corners, min_z, max_z, self.origin_x, self.origin_y, mask)
        return mask


def compute_floor_plan(corners: NDArray[np.float32], robot: Robot) -> FloorPlan:
    """Find where the robot is fully on the floor and clear of the (T, 3, 3) `corners`."""
    grid = FloorGrid.from_triangles(corners)
    floor_mask = grid.rasterize_slab(corners, -MAX_STEP_HEIGHT_M, MAX_STEP_HEIGHT_M)
    obstacle_mask = grid.rasterize_slab(corners, MAX_STEP_HEIGHT_M, robot.height)
    free_mask = (floor_mask & ~obstacle_mask).astype(np.uint8)
    distance_cells = cv2.distanceTransform(free_mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    clearance_m = (distance_cells * FLOOR_RESOLUTION_M).astype(np.float32)
    origin = grid.origin_x, grid.origin_y
    return select_largest_floor_region(
        clearance_m, clearance_m > robot.radius, origin, FLOOR_RESOLUTION_M, robot
    )


def select_largest_floor_region(
    clearance_m: NDArray[np.float32],
    has_clearance: NDArray[np.bool_],
    origin: tuple[float, float],
    resolution_m: float,
    robot: Robot,
) -> FloorPlan:
    """Return the floor plan of the largest connected region of the mask `has_clearance`."""
    regions, region_count = ndimage.label(has_clearance)
    if not region_count:
        raise InputFileError(
            f"The scene has no floor on which a robot of radius {robot.radius} m fits. "
            "Check that it is in meters and that its up axis is correct."
        )
    reachable = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
    clearance_m.flags.writeable = reachable.flags.writeable = False
    return FloorPlan(clearance_m, reachable, origin, resolution_m)


@njit(cache=True)
def _clip_polygon(
    polygon: NDArray, vertex_count: int, axis: int, low: float, high: float, clipped: NDArray
) -> int:
    """Clip a convex `polygon` to [`low`, `high`] on `axis`, and write the result to `clipped`.

    Return the number of vertices written.
    """
    clipped_count = 0
    for i in range(vertex_count):
        j = i + 1 if i + 1 < vertex_count else 0
        start = polygon[i, axis]
        end = polygon[j, axis]
        if low <= start <= high:
            for k in range(3):
                clipped[clipped_count, k] = polygon[i, k]
            clipped_count += 1
        for limit in (low, high) if start < end else (high, low):
            if min(start, end) < limit < max(start, end):
                fraction = (limit - start) / (end - start)
                for k in range(3):
                    clipped[clipped_count, k] = polygon[i, k] + fraction * (
                        polygon[j, k] - polygon[i, k]
                    )
                clipped_count += 1
    return clipped_count


@njit(cache=True)
def _mark_slab_cells(
    corners: NDArray, min_z: float, max_z: float, origin_x: float, origin_y: float, grid: NDArray
) -> None:
    """Set the cells of `grid` where a triangle lies between `min_z` and `max_z` (m)."""
    triangle = np.empty((3, 3))
    slab = np.empty((9, 3))
    strip = np.empty((27, 3))
    for index in range(len(corners)):
        for i in range(3):
            triangle[i, 0] = (corners[index, i, 0] - origin_x) / FLOOR_RESOLUTION_M
            triangle[i, 1] = (corners[index, i, 1] - origin_y) / FLOOR_RESOLUTION_M
            triangle[i, 2] = corners[index, i, 2]
        vertex_count = _clip_polygon(triangle, 3, 2, min_z, max_z, slab)
        if not vertex_count:
            continue
        min_y = math.inf
        max_y = 0.0
        for i in range(vertex_count):
            min_y = min(min_y, slab[i, 1])
            max_y = max(max_y, slab[i, 1])
        for row in range(int(min_y), int(max_y) + 1):
            min_x = float(grid.shape[1])
            max_x = 0.0
            for i in range(_clip_polygon(slab, vertex_count, 1, float(row), row + 1.0, strip)):
                min_x = min(min_x, strip[i, 0])
                max_x = max(max_x, strip[i, 0])
            for column in range(int(min_x), int(max_x) + 1):
                grid[row, column] = True
