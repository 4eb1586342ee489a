"""Integrates one depth frame into a grid of voxel columns.

Each cell has one bit per height layer, so a table top blocks the floor visible beneath it, and a
voxel is cleared only by a frame that measures free space through all of it.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

LAYER_HEIGHT_M = 0.08
LAYER_COUNT = 28  # Up to 2.24 m, which excludes ceilings.
MAX_MARKING_RANGE_M = 6.0  # Ranges are measured along the optical axis.
MAX_FLOOR_RANGE_M = 4.5
MAX_CLEARING_RANGE_M = 3.0
NO_FLOOR = 0
FLOOR = 1
DROP = 2
_MISSING = 0
_ON_FLOOR = 1
_ABOVE = 2
_BELOW = 3
_VOXEL_RADIUS_M = 0.055
_FLOOR_TOLERANCE_M = 0.025  # Height tolerance of a floor pixel at zero range.
_FLOOR_TOLERANCE_RATIO = 0.012  # Its growth with range.
_DROP_TOLERANCE_FACTOR = 1.5  # Multiple of that tolerance for pixels below the floor.
_MIN_PIXEL_COUNT = 3  # Of the four pixels around a projected cell.
_MIN_FLOOR_DEPTH_RATIO = 0.96  # Measured over expected depth of a floor cell.
_FLOOR_DEPTH_TOLERANCE_M = 0.02
_NEIGHBOR_DEPTH_RATIO = 0.08  # Relative depth difference of neighbors on one surface.
_MIN_COLUMN_DEPTH_M = -1.0  # A column whose base is behind the camera may still be visible.
_MIN_FLOOR_RANGE_M = 0.1
_MIN_CLEARING_RANGE_M = 0.15


def compute_layer_mask(min_height_m: float, max_height_m: float) -> np.uint32:
    """Return the bit mask of the layers that overlap `min_height_m` to `max_height_m`."""
    start_layer = int(min_height_m / LAYER_HEIGHT_M)
    stop_layer = min(math.ceil(max_height_m / LAYER_HEIGHT_M), LAYER_COUNT)
    return np.uint32((1 << stop_layer) - (1 << start_layer))


@njit(cache=True, nogil=True)
def _classify_pixels(depth: NDArray[np.float32], points: NDArray[np.float32]) -> NDArray[np.uint8]:
    pixel_classes = np.zeros(depth.shape, np.uint8)
    for v, u in np.ndindex(depth.shape):
        if depth[v, u] > 0:
            # The errors from depth noise and from pitch miscalibration both grow with range.
            tolerance_m = _FLOOR_TOLERANCE_M + _FLOOR_TOLERANCE_RATIO * depth[v, u]
            height_m = points[v, u, 2]
            if height_m > tolerance_m:
                pixel_classes[v, u] = _ABOVE
            else:
                pixel_classes[v, u] = (
                    _BELOW if height_m < -_DROP_TOLERANCE_FACTOR * tolerance_m else _ON_FLOOR
                )
    return pixel_classes


@njit(cache=True, nogil=True, inline="always")
def _classify_ground(
    depth: NDArray[np.float32], pixel_classes: NDArray[np.uint8], u: float, v: float, z: float
) -> int:
    """Classify the floor point at pixel (`u`, `v`) and depth `z` by the four nearest pixels."""
    floor_count = below_count = 0
    max_depth_m = 0.0
    for row in range(int(v), int(v) + 2):
        for column in range(int(u), int(u) + 2):
            pixel_class = pixel_classes[row, column]
            if pixel_class == _ABOVE:
                return NO_FLOOR
            below_count += pixel_class == _BELOW
            if pixel_class == _ON_FLOOR:
                floor_count += 1
                max_depth_m = max(max_depth_m, depth[row, column])
    if below_count >= _MIN_PIXEL_COUNT and z < MAX_CLEARING_RANGE_M:
        return DROP
    return (
        FLOOR
        if floor_count >= _MIN_PIXEL_COUNT
        and not below_count
        and max_depth_m > _MIN_FLOOR_DEPTH_RATIO * z - _FLOOR_DEPTH_TOLERANCE_M
        else NO_FLOOR
    )


@njit(cache=True, nogil=True, inline="always")
def _is_voxel_free(
    depth: NDArray[np.float32],
    pixel_classes: NDArray[np.uint8],
    u: float,
    v: float,
    z: float,
    focal_px: float,
) -> bool:
    """Return whether the voxel at (`u`, `v`), depth `z`, is fully in view, unoccluded and empty."""
    radius_px = focal_px * _VOXEL_RADIUS_M / z
    top, bottom = math.floor(v - radius_px), math.ceil(v + radius_px)
    left, right = math.floor(u - radius_px), math.ceil(u + radius_px)
    if top < 0 or left < 0 or bottom >= depth.shape[0] or right >= depth.shape[1]:
        return False
    missing_count = 0
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            if (
                pixel_classes[row, column] == _ABOVE
                and depth[row, column] < z + 2 * _VOXEL_RADIUS_M
            ):
                return False
            missing_count += pixel_classes[row, column] == _MISSING
    return 4 * missing_count < (bottom - top + 1) * (right - left + 1)


@njit(cache=True, nogil=True, inline="always")
def _has_neighbor(depth: NDArray[np.float32], v: int, u: int) -> bool:
    """Return whether pixel (`u`, `v`) has a neighbor at a similar depth, unlike speckle noise."""
    for row, column in ((v, u - 1), (v, u + 1), (v - 1, u), (v + 1, u)):
        is_inside = 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]
        if (
            is_inside
            and abs(depth[row, column] - depth[v, u]) < _NEIGHBOR_DEPTH_RATIO * depth[v, u]
        ):
            return True
    return False


@njit(cache=True, nogil=True)
def integrate_depth(
    layers: NDArray[np.uint32],
    ground: NDArray[np.uint8],
    origin: tuple[float, float],
    resolution_m: float,
    depth: NDArray[np.float32],
    points: NDArray[np.float32],
    camera_from_grid: NDArray[np.float64],
    pinhole: tuple[float, float, float, float],
) -> None:
    """Update `layers` and `ground` in place: measure floor, clear free voxels, then mark surfaces.

    Floor is found by projecting cells into the image, which leaves no gaps between distant rows.
    `origin` is the (x, y) corner of the first cell, `points` is (H, W, 3) in the grid's frame,
    `camera_from_grid` is 4x4, and `pinhole` is (fx, fy, cx, cy).
    """
    pixel_classes = _classify_pixels(depth, points)
    fx, fy, cx, cy = pinhole
    matrix = camera_from_grid
    for row, column in np.ndindex(layers.shape):
        cell_x = origin[0] + (column + 0.5) * resolution_m
        cell_y = origin[1] + (row + 0.5) * resolution_m
        z = matrix[2, 0] * cell_x + matrix[2, 1] * cell_y + matrix[2, 3]
        if not _MIN_COLUMN_DEPTH_M < z < MAX_FLOOR_RANGE_M:
            continue
        x = matrix[0, 0] * cell_x + matrix[0, 1] * cell_y + matrix[0, 3]
        y = matrix[1, 0] * cell_x + matrix[1, 1] * cell_y + matrix[1, 3]
        if z > _MIN_FLOOR_RANGE_M:
            u, v = fx * x / z + cx, fy * y / z + cy
            if 0 <= u < depth.shape[1] - 1 and 0 <= v < depth.shape[0] - 1:
                ground_state = _classify_ground(depth, pixel_classes, u, v, z)
                if ground_state == DROP or (
                    ground_state and (z < MAX_CLEARING_RANGE_M or not ground[row, column])
                ):
                    ground[row, column] = ground_state
        if layers[row, column]:
            for layer in range(LAYER_COUNT):
                height_m = (layer + 0.5) * LAYER_HEIGHT_M
                voxel_depth_m = z + matrix[2, 2] * height_m
                if (
                    layers[row, column] >> layer & 1
                    and _MIN_CLEARING_RANGE_M < voxel_depth_m < MAX_CLEARING_RANGE_M
                ):
                    u = fx * (x + matrix[0, 2] * height_m) / voxel_depth_m + cx
                    v = fy * (y + matrix[1, 2] * height_m) / voxel_depth_m + cy
                    if _is_voxel_free(depth, pixel_classes, u, v, voxel_depth_m, max(fx, fy)):
                        layers[row, column] ^= np.uint32(1 << layer)
    for i, j in np.ndindex(depth.shape):
        if (
            pixel_classes[i, j] == _ABOVE
            and depth[i, j] < MAX_MARKING_RANGE_M
            and _has_neighbor(depth, i, j)
        ):
            row = math.floor((points[i, j, 1] - origin[1]) / resolution_m)
            column = math.floor((points[i, j, 0] - origin[0]) / resolution_m)
            layer = int(points[i, j, 2] / LAYER_HEIGHT_M)
            if layer < LAYER_COUNT and 0 <= row < layers.shape[0] and 0 <= column < layers.shape[1]:
                layers[row, column] |= np.uint32(1 << layer)
