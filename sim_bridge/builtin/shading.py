"""The kernel that converts ray hits to colors.

Light scales sRGB values directly and stays near 1, so a paint keeps its color name.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sim_bridge.builtin.lighting import LIGHT_CELL_SIZE_M, LIGHT_PROBE_OFFSET_M, LightGrid
from sim_bridge.builtin.materials import PackedMaterials

_SKY_RGB = (200, 220, 240)
_TONE_SHOULDER = 220.0  # Brighter values are compressed to preserve hue and detail.
_SHOULDER_SLOPE = 0.4  # Slope of the tone curve above the shoulder.
_MIN_INCIDENCE_COSINE = 0.05  # Limits texture blur at grazing angles.
_MAX_FOOTPRINT_TEXELS = 1.2  # A pixel that covers more texels uses the next mipmap level.


@njit(cache=True, fastmath=True, error_model="numpy")
def shade_rays(
    rays: NDArray,
    distances: NDArray,
    triangles: NDArray,
    barycentrics: NDArray,
    flat_normals: NDArray,
    focal_length_px: float,
    materials: PackedMaterials,
    light: LightGrid,
) -> NDArray[np.uint8]:
    """Return the (N, 3) colors of the (N, 6) `rays`, from the hits of Open3D's `cast_rays`."""
    normals, colors, uv, texel_density, texture, emissive, texels = materials
    grid, origin = light
    image = np.empty((len(rays), 3), np.uint8)
    for i in range(len(rays)):
        triangle = triangles[i]
        if triangle >= len(normals):
            image[i, 0], image[i, 1], image[i, 2] = _SKY_RGB
            continue
        b = barycentrics[i, 0]
        c = barycentrics[i, 1]
        dx = rays[i, 3]
        dy = rays[i, 4]
        dz = rays[i, 5]
        inverse_norm = 1 / math.sqrt(dx * dx + dy * dy + dz * dz)
        flat_x = flat_normals[i, 0]
        flat_y = flat_normals[i, 1]
        flat_z = flat_normals[i, 2]
        incidence_cosine = (flat_x * dx + flat_y * dy + flat_z * dz) * inverse_norm
        if incidence_cosine > 0:
            flat_x = -flat_x
            flat_y = -flat_y
            flat_z = -flat_z

        red = _interpolate_barycentric(colors, triangle, 0, b, c)
        green = _interpolate_barycentric(colors, triangle, 1, b, c)
        blue = _interpolate_barycentric(colors, triangle, 2, b, c)
        tint = (255.0, 255.0, 255.0)
        if texture[triangle, 1]:
            footprint = (
                texel_density[triangle]
                * distances[i]
                / (focal_length_px * max(abs(incidence_cosine), _MIN_INCIDENCE_COSINE) ** 0.5)
            )
            u, v = (
                _interpolate_barycentric(uv, triangle, 0, b, c),
                _interpolate_barycentric(uv, triangle, 1, b, c),
            )
            tint = _sample_texture(
                texels, texture[triangle, 0], texture[triangle, 1], u, v, footprint
            )

        gain = 1.0
        specular = 0.0
        if not emissive[triangle]:
            nx = _interpolate_barycentric(normals, triangle, 0, b, c)
            ny = _interpolate_barycentric(normals, triangle, 1, b, c)
            nz = _interpolate_barycentric(normals, triangle, 2, b, c)
            squared_norm = nx * nx + ny * ny + nz * nz
            if squared_norm < 1e-6:
                nx = flat_x
                ny = flat_y
                nz = flat_z
            else:
                scale = math.copysign(
                    1 / math.sqrt(squared_norm), nx * flat_x + ny * flat_y + nz * flat_z
                )
                nx = nx * scale
                ny = ny * scale
                nz = nz * scale
            view_cosine = abs(nx * dx + ny * dy + nz * dz) * inverse_norm
            gain = (
                0.78
                + 0.24 * view_cosine
                + 0.07 * nx
                + 0.035 * ny
                + (0.19 if nz > 0 else -0.02) * nz
            )
            gain *= _sample_light_grid(
                grid,
                (rays[i, 0] + distances[i] * dx + LIGHT_PROBE_OFFSET_M * flat_x - origin[0])
                / LIGHT_CELL_SIZE_M,
                (rays[i, 1] + distances[i] * dy + LIGHT_PROBE_OFFSET_M * flat_y - origin[1])
                / LIGHT_CELL_SIZE_M,
                (rays[i, 2] + distances[i] * dz + LIGHT_PROBE_OFFSET_M * flat_z - origin[2])
                / LIGHT_CELL_SIZE_M,
            )
            specular = 14 * view_cosine**8 + 8 * max(nz, 0.0)
        red = red * tint[0] * gain + specular
        green = green * tint[1] * gain + specular
        blue = blue * tint[2] * gain + specular
        peak = max(red, green, blue)
        exposure = 1.0
        if peak > _TONE_SHOULDER:
            exposure = min(_TONE_SHOULDER + _SHOULDER_SLOPE * (peak - _TONE_SHOULDER), 255.0) / peak
        image[i, 0], image[i, 1], image[i, 2] = red * exposure, green * exposure, blue * exposure
    return image


@njit(inline="always")
def _interpolate_barycentric(
    values: NDArray, triangle: int, channel: int, b: float, c: float
) -> float:
    """Interpolate a triangle's corner values at barycentric weights (1 - b - c, b, c)."""
    first = values[triangle, 0, channel]
    return (
        first
        + b * (values[triangle, 1, channel] - first)
        + c * (values[triangle, 2, channel] - first)
    )


@njit(inline="always")
def _sample_texture(
    texels: NDArray, start: int, size_px: int, u: float, v: float, footprint: float
) -> tuple[float, float, float]:
    """Sample a texture bilinearly, at the mipmap level whose texels are about a pixel wide.

    `footprint` is the width of a pixel in texels of the finest level.
    """
    while footprint > _MAX_FOOTPRINT_TEXELS and size_px > 1:
        start = start + size_px * size_px
        size_px = size_px >> 1
        footprint = footprint / 2
    x, y = u * size_px - 0.5, v * size_px - 0.5
    column, row = math.floor(x), math.floor(y)
    red = green = blue = 0.0
    for j in range(2):
        for i in range(2):
            texel = start + ((row + j) & (size_px - 1)) * size_px + ((column + i) & (size_px - 1))
            weight = abs((1 - i - x + column) * (1 - j - y + row))
            red += weight * texels[texel, 0]
            green += weight * texels[texel, 1]
            blue += weight * texels[texel, 2]
    return red, green, blue


@njit(inline="always")
def _sample_light_grid(grid: NDArray, x: float, y: float, z: float) -> float:
    """Sample `grid` trilinearly at cell coordinates, clamped as moved objects may lie outside."""
    x = min(max(x, 0.0), grid.shape[0] - 1.001)
    y = min(max(y, 0.0), grid.shape[1] - 1.001)
    z = min(max(z, 0.0), grid.shape[2] - 1.001)
    i = np.uint32(x)
    j = np.uint32(y)
    k = np.uint32(z)
    x, y, z = x - i, y - j, z - k
    total = 0.0
    for di in range(2):
        for dj in range(2):
            low = grid[i + di, j + dj, k]
            high = grid[i + di, j + dj, k + 1]
            total += (x if di else 1 - x) * (y if dj else 1 - y) * (low + z * (high - low))
    return total
