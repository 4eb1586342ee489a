"""Converts a frame to a colored, voxel-filtered point cloud."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from eqa_nav.camera import Frame

# The layout of a PointCloud2 with x, y, z and rgb: PCL packs the color as bytes B, G, R, A.
POINT_DTYPE = np.dtype([("xyz", "<f4", 3), ("bgra", "u1", 4)])
MAX_CLOUD_RANGE_M = 10.0
_NO_VOXEL = -1


@njit(cache=True, nogil=True)
def _compute_row_keys(
    depth: NDArray[np.float32],
    ray_x: NDArray[np.float32],
    ray_y: np.float32,
    scale: np.float32,
    keys: NDArray[np.int64],
) -> None:
    """Write each pixel's voxel key to `keys`. As a separate function, this loop is vectorized."""
    for u in range(len(depth)):
        is_valid = (depth[u] > 0) & (depth[u] < np.float32(MAX_CLOUD_RANGE_M))
        z = depth[u] if is_valid else np.float32(0)
        column = np.int64(np.int32(np.floor(ray_x[u] * z * scale))) + (1 << 19)
        row = np.int64(np.int32(np.floor(ray_y * z * scale))) + (1 << 19)
        keys[u] = (column << 40) + (row << 20) + np.int32(z * scale) if is_valid else _NO_VOXEL


@njit(cache=True, nogil=True)
def _compute_voxel_sums(
    depth: NDArray[np.float32],
    color: NDArray[np.uint8],
    rays: NDArray[np.float32],
    voxel_size_m: float,
) -> NDArray[np.float32]:
    """Return the sums of x, y, z, r, g, b and a count for each voxel, in one pass over the image.

    A run of pixels in one voxel is summed before it is stored. It is usually in the voxel of the
    pixel above, which saves a hash table lookup.
    """
    hash_bits = math.ceil(math.log2(1.25 * depth.size + 1))
    width = depth.shape[1]
    slots = np.zeros(1 << hash_bits, np.int32)  # an open-addressed table of row + 1
    keys = np.empty(depth.size, np.int64)
    sums = np.empty((depth.size, 7), np.float32)
    row_keys = np.full(width + 1, _NO_VOXEL - 1, np.int64)
    previous_rows = np.zeros(width, np.int32)
    ray_x = rays[0, :, 0].copy()
    voxel_count = 0
    one = np.uint64(1)
    for v in range(depth.shape[0]):
        depths = depth[v]
        colors = color[v]
        ray_y = rays[v, 0, 1]
        _compute_row_keys(depths, ray_x, ray_y, np.float32(1 / voxel_size_m), row_keys)
        u = np.uint64(0)  # Unsigned indices skip the check for negative indexing.
        while u < np.uint64(width):
            key = row_keys[u]
            if key == _NO_VOXEL:
                u += one
                continue
            row = previous_rows[u]
            if not voxel_count or keys[row] != key:
                slot = (key * 0x2545F4914F6CDD1D >> 64 - hash_bits) & (1 << hash_bits) - 1
                while slots[slot] and keys[slots[slot] - 1] != key:
                    slot = (slot + 1) & (1 << hash_bits) - 1
                if not slots[slot]:
                    keys[voxel_count] = key
                    for channel in range(7):
                        sums[voxel_count, channel] = 0
                    voxel_count += 1
                    slots[slot] = voxel_count
                row = slots[slot] - 1
            x = z = np.float32(0)
            red = green = blue = count = 0
            while row_keys[u] == key:
                x = x + ray_x[u] * depths[u]
                z = z + depths[u]
                red = red + colors[u, 0]
                green = green + colors[u, 1]
                blue = blue + colors[u, 2]
                previous_rows[u] = row
                count = count + 1
                u += one
            sums[row, 0] += x
            sums[row, 1] += ray_y * z
            sums[row, 2] += z
            sums[row, 3] += np.float32(red)
            sums[row, 4] += np.float32(green)
            sums[row, 5] += np.float32(blue)
            sums[row, 6] += np.float32(count)
    return sums[:voxel_count]


@njit(cache=True, nogil=True)
def _write_voxel_means(
    sums: NDArray[np.float32],
    pose: NDArray[np.float64],
    xyz: NDArray[np.float32],
    bgra: NDArray[np.uint8],
) -> None:
    """Write each voxel's mean to `xyz` and `bgra`, transformed by the 4x4 matrix `pose`."""
    for row in range(len(sums)):
        inverse_count = 1 / np.float64(sums[row, 6])
        x, y, z = (
            sums[row, 0] * inverse_count,
            sums[row, 1] * inverse_count,
            sums[row, 2] * inverse_count,
        )
        for axis in range(3):
            xyz[row, axis] = (
                pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
            )
            bgra[row, axis] = sums[row, 5 - axis] * inverse_count + 0.5
        bgra[row, 3] = 255


def build_colored_cloud(frame: Frame, voxel_size_m: float) -> NDArray[np.void]:
    """Return the mean point in `odom` of each occupied voxel of side `voxel_size_m`."""
    sums = _compute_voxel_sums(
        frame.depth, frame.color, frame.intrinsics.compute_rays(), voxel_size_m
    )
    cloud = np.empty(len(sums), POINT_DTYPE)
    _write_voxel_means(sums, frame.odom_from_camera.matrix, cloud["xyz"], cloud["bgra"])
    return cloud
