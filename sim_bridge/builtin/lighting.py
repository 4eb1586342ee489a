"""Soft shadows, precomputed once per scene on a coarse grid."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from sim_bridge.builtin.scene import compute_area_vectors

LIGHT_CELL_SIZE_M = 0.1
LIGHT_PROBE_OFFSET_M = 0.2  # A surface samples the light at this distance along its normal.
_GRID_MARGIN_M = 0.4
_GRID_HEIGHT_M = 3.2
_MAX_OCCLUDER_HEIGHT_M = 1.3  # Surfaces below this height cast shadows downward.
_OCCLUSION_WEIGHT = 0.22  # Maximum attenuation near surfaces.
_SHADOW_WEIGHT = 0.27  # Maximum attenuation under horizontal surfaces.


class LightGrid(NamedTuple):
    """The fraction of the ambient light that reaches each point."""

    grid: NDArray[np.float32]  # (X, Y, Z), from 0 to 1
    origin: NDArray[np.float32]  # (3,), the position of grid[0, 0, 0]


def bake_light(corners: NDArray[np.float32]) -> LightGrid:
    """Attenuate the light near and under the (T, 3, 3) triangles `corners`."""
    x, y = corners[..., 0], corners[..., 1]
    origin = np.array([x.min(), y.min(), 0.0], np.float32) - np.float32(_GRID_MARGIN_M)
    extent = np.array([x.max(), y.max(), _GRID_HEIGHT_M]) + _GRID_MARGIN_M - origin
    surface_area, horizontal_area = areas = np.zeros(
        (2, *np.ceil(extent / LIGHT_CELL_SIZE_M).astype(int)), np.float32
    )
    _splat_triangle_areas(corners, origin, surface_area)
    normals = compute_area_vectors(corners)
    _splat_triangle_areas(
        corners[normals[:, 2] ** 2 > (normals**2).sum(axis=1) / 2], origin, horizontal_area
    )
    np.minimum(areas, 1.0, out=areas)
    occlusion = ndimage.gaussian_filter(surface_area, 0.9, truncate=2.5)
    top_index = round((_MAX_OCCLUDER_HEIGHT_M + _GRID_MARGIN_M) / LIGHT_CELL_SIZE_M)
    shadow = np.zeros_like(surface_area)
    shadow[..., :top_index] = np.maximum.accumulate(horizontal_area[..., top_index:0:-1], axis=2)[
        ..., ::-1
    ]
    shadow = ndimage.gaussian_filter(shadow, (1.2, 1.2, 0), truncate=2.5)
    return LightGrid(
        (1 - _OCCLUSION_WEIGHT * occlusion - _SHADOW_WEIGHT * shadow).astype(np.float32), origin
    )


@njit(cache=True, fastmath=True)
def _splat_triangle_areas(corners: NDArray, origin: NDArray, grid: NDArray) -> None:
    """Add each triangle's area, in units of cell faces, to the adjacent cells of `grid`."""
    vertex = np.empty(3)
    edge_b = np.empty(3)
    edge_c = np.empty(3)
    point = np.empty(3)
    for index in range(len(corners)):
        bb = cc = bc = 0.0
        for k in range(3):
            vertex[k] = (corners[index, 0, k] - origin[k]) / LIGHT_CELL_SIZE_M
            edge_b[k] = (corners[index, 1, k] - corners[index, 0, k]) / LIGHT_CELL_SIZE_M
            edge_c[k] = (corners[index, 2, k] - corners[index, 0, k]) / LIGHT_CELL_SIZE_M
            bb = bb + edge_b[k] ** 2
            cc = cc + edge_c[k] ** 2
            bc = bc + edge_b[k] * edge_c[k]
        area = math.sqrt(max(bb * cc - bc**2, 0.0)) / 2
        sample_count = 1 + int(12 * area + math.sqrt(max(bb, cc)))
        for sample in range(sample_count):
            # A golden-ratio lattice covers the triangle evenly.
            radial_fraction = math.sqrt((sample + 0.5) / sample_count)
            lateral_fraction = (0.5 + sample * 0.618034) % 1
            for k in range(3):
                point[k] = vertex[k] + radial_fraction * (
                    lateral_fraction * edge_b[k] + (1 - lateral_fraction) * edge_c[k]
                )
            if not 0 <= point[2] < grid.shape[2] - 1:
                continue
            x, y, z = int(point[0]), int(point[1]), int(point[2])
            for i in range(2):
                for j in range(2):
                    weight = (
                        abs((1 - i - point[0] + x) * (1 - j - point[1] + y)) * area / sample_count
                    )
                    grid[x + i, y + j, z] += weight * (1 - point[2] + z)
                    grid[x + i, y + j, z + 1] += weight * (point[2] - z)
