"""Flattens a scanned floor and fills its holes, so that a base at z = 0 can drive on it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from sim_bridge.builtin.floor_plan import FLOOR_RESOLUTION_M, MAX_STEP_HEIGHT_M, FloorGrid
from sim_bridge.builtin.scene import MeshPart, Scene, compute_area_vectors
from sim_bridge.scans.color_labels import sample_surface_colors
from sim_bridge.scans.floor_detection import sample_surface_points

# The largest hole that is filled (m^2), and the widest gap in the floor's edge that is closed (m).
_SCANNED_HOLE_LIMITS = (10.0, 2.0)
_MODELED_HOLE_LIMITS = (1.0, 0.2)
_SCAN_TRIANGLE_AREA_M2 = 0.05  # Most of a scanned floor consists of smaller triangles.
_CELL_SIZE_M = 0.1  # Cell size of the floor height map.
_SMOOTHING_SIGMA_M = 0.25  # Gaussian smoothing of the floor height map.
_FLOOR_TOLERANCE_M = 0.04  # Points this near the smoothed height map are floor.
_FLAT_TOLERANCE_M = 0.002  # Points this near z = 0 are already flat.
_MIN_FLAT_FRACTION = 0.6  # A floor with a larger fraction of flat points is left unchanged.
_FIT_ITERATIONS = 12  # Each one follows the floor further from its median height.
_OBSTACLE_BAND_TOP_M = 0.4  # Geometry from STEP_HEIGHT up to here occupies a floor cell.
_STAIR_SEARCH_DEPTH_M = 1.5  # Depth below the floor that is searched for stair treads.
_STAIRWELL_FRACTION = 0.5  # A hole with geometry below this fraction of it is a stairwell.
_COLOR_SAMPLES_PER_TRIANGLE = 20
_MAX_COLOR_SAMPLES = 20_000  # Per part.
_COLOR_NEIGHBOR_COUNT = 12  # A patch vertex takes the median color of this many floor samples.


def flatten_floor(parts: list[MeshPart], floor_points: NDArray[np.floating]) -> list[MeshPart]:
    """Lower each vertex by the height of the floor below it.

    `floor_points` (N, 3) are floor candidates, with the floor already near z = 0. A real base
    follows a gently uneven floor, and so observes it as level. Steps are preserved.
    """
    deviations_m = np.abs(floor_points[np.abs(floor_points[:, 2]) < 2 * _FLOOR_TOLERANCE_M, 2])
    if not len(deviations_m) or (deviations_m < _FLAT_TOLERANCE_M).mean() > _MIN_FLAT_FRACTION:
        return parts
    origin = floor_points[:, :2].min(axis=0)
    cells = np.rint((floor_points[:, :2] - origin) / _CELL_SIZE_M).astype(int)
    cell_indices = tuple(cells.T)
    height_map = np.zeros(cells.max(axis=0) + 1)
    for _ in range(_FIT_ITERATIONS):
        inlier_mask = np.abs(floor_points[:, 2] - height_map[cell_indices]) < _FLOOR_TOLERANCE_M
        sums = np.zeros((2, *height_map.shape))
        np.add.at(sums[0], cell_indices, floor_points[:, 2] * inlier_mask)
        np.add.at(sums[1], cell_indices, inlier_mask)
        height_sums, weight_sums = ndimage.gaussian_filter(
            sums, _SMOOTHING_SIGMA_M / _CELL_SIZE_M, axes=(1, 2)
        )
        nearest_indices = ndimage.distance_transform_edt(sums[1] == 0, None, False, True)
        height_map = (height_sums / np.maximum(weight_sums, 1e-12))[tuple(nearest_indices)]

    def lower_part(part: MeshPart) -> MeshPart:
        corners = part.corners.reshape(-1, 3).copy()
        grid_coordinates = ((corners[:, :2] - origin) / _CELL_SIZE_M).T
        corners[:, 2] -= ndimage.map_coordinates(
            height_map, grid_coordinates, order=1, mode="nearest"
        )
        corners[np.abs(corners[:, 2]) < _FLOOR_TOLERANCE_M, 2] = 0.0
        return replace(part, corners=corners.reshape(-1, 3, 3))

    return [lower_part(part) for part in parts]


def is_scanned(corners: NDArray[np.float32]) -> bool:
    """Return whether the floor of the triangles `corners` (T, 3, 3) is as fine as a scan's."""
    floor_triangles = corners[np.abs(corners[..., 2]).max(axis=1) < MAX_STEP_HEIGHT_M]
    areas_m2 = np.abs(compute_area_vectors(floor_triangles)[:, 2])
    return bool(2 * areas_m2[areas_m2 < _SCAN_TRIANGLE_AREA_M2].sum() > areas_m2.sum())


def create_floor_patches(parts: list[MeshPart]) -> list[MeshPart]:
    """Return parts that fill the floor's holes in the surrounding color. Stairwells stay open."""
    corners = Scene(parts).corners
    grid = FloorGrid.from_triangles(corners)
    floor_mask = grid.rasterize_slab(corners, -MAX_STEP_HEIGHT_M, MAX_STEP_HEIGHT_M)
    obstacle_mask = grid.rasterize_slab(corners, MAX_STEP_HEIGHT_M, _OBSTACLE_BAND_TOP_M)
    if not floor_mask.any():
        return []
    max_hole_area_m2, max_gap_m = (
        _SCANNED_HOLE_LIMITS if is_scanned(corners) else _MODELED_HOLE_LIMITS
    )
    closed_mask = _apply_binary_closing(
        floor_mask | obstacle_mask, round(max_gap_m / 2 / FLOOR_RESOLUTION_M)
    )
    hole_labels, hole_count = ndimage.label(
        ndimage.binary_fill_holes(closed_mask) & ~floor_mask & ~obstacle_mask
    )
    if not hole_count:
        return []
    should_fill = np.bincount(hole_labels.ravel()) * FLOOR_RESOLUTION_M**2 <= max_hole_area_m2
    touches_floor = (
        np.bincount(hole_labels[ndimage.binary_dilation(floor_mask)], minlength=hole_count + 1) > 0
    )
    should_fill &= touches_floor
    # Treads lie below a stairwell. Exclude the floor, whose own slab has an underside.
    below_floor_mask = grid.rasterize_slab(
        corners, -_STAIR_SEARCH_DEPTH_M, -2 * _FLOOR_TOLERANCE_M
    ) & ~ndimage.binary_dilation(floor_mask)
    should_fill &= np.bincount(
        hole_labels[below_floor_mask], minlength=hole_count + 1
    ) < _STAIRWELL_FRACTION * np.bincount(hole_labels.ravel())
    should_fill[0] = False
    if not should_fill.any():
        return []
    # Overlap by one cell, just below the floor, to leave no gap at a hole's irregular edge.
    patch_mask = ndimage.binary_dilation(should_fill[hole_labels], np.ones((3, 3), bool))
    rows, columns = np.nonzero(np.diff(np.pad(patch_mask, ((0, 0), (1, 1))).astype(np.int8)))
    start_columns = columns[::2]
    end_columns = columns[1::2]
    run_rows = rows[::2]
    x = (
        np.stack(
            [start_columns, end_columns, end_columns, start_columns, end_columns, start_columns],
            axis=1,
        )
        * FLOOR_RESOLUTION_M
        + grid.origin_x
    )
    y = (run_rows[:, None] + np.array([0, 0, 1, 0, 1, 1])) * FLOOR_RESOLUTION_M + grid.origin_y
    triangles = np.stack([x, y, np.full_like(x, -0.001)], axis=2).reshape(-1, 3, 3)
    return [MeshPart(triangles, _sample_floor_colors(parts, triangles))]


def _apply_binary_closing(mask: NDArray[np.bool_], radius_cells: int) -> NDArray[np.bool_]:
    """Return the morphological closing of `mask` by a disk of `radius_cells`."""
    padding = radius_cells + 2
    dilated = ndimage.distance_transform_edt(~np.pad(mask, padding)) <= radius_cells
    return (
        ndimage.distance_transform_edt(dilated)[padding:-padding, padding:-padding] > radius_cells
    )


def _sample_floor_colors(
    parts: list[MeshPart], positions: NDArray[np.float64]
) -> NDArray[np.float64]:
    points = []
    colors = []
    for part in parts:
        floor_indices = np.flatnonzero(
            np.abs(part.corners[..., 2]).max(axis=1) <= MAX_STEP_HEIGHT_M
        )
        if len(floor_indices):
            triangle_indices, weights, _ = sample_surface_points(
                part.corners[floor_indices],
                min(_COLOR_SAMPLES_PER_TRIANGLE * len(floor_indices), _MAX_COLOR_SAMPLES),
            )
            points.append(
                np.einsum("nk,nkd->nd", weights, part.corners[floor_indices[triangle_indices]])
            )
            colors.append(sample_surface_colors(part, floor_indices[triangle_indices], weights))
    if not points:
        return np.full(3, 0.6)
    _, nearest_indices = KDTree(np.concatenate(points)).query(positions, k=_COLOR_NEIGHBOR_COUNT)
    return np.median(np.concatenate(colors)[nearest_indices], axis=2)
