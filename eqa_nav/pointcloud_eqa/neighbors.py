"""Exact farthest point sampling and neighbor search on NumPy arrays.

Points are sorted along a Z-order curve and split into blocks, so that a bounding box test skips
most blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial import cKDTree

_BLOCK_SIZE = 64  # points
_MORTON_BITS = 5  # per axis of the Z-order curve
_ZERO = np.float32(0)


@dataclass(frozen=True, eq=False)
class NeighborGroups:
    """The neighbors of each centroid, without padding."""

    members: NDArray[np.int64]  # (pairs,), point indices, concatenated in centroid order
    sizes: NDArray[np.int64]  # (centroids,), at least 1: a centroid is its own neighbor


@njit(cache=True, nogil=True)
def _compute_morton_codes(points: NDArray[np.float32]) -> NDArray[np.uint16]:
    low = points[0].copy()
    high = points[0].copy()
    for i in range(len(points)):
        for axis in range(3):
            low[axis] = min(low[axis], points[i, axis])
            high[axis] = max(high[axis], points[i, axis])
    scale = ((1 << _MORTON_BITS) - 0.5) / max((high - low).max(), 1e-9)
    dilated_bits = np.zeros(1 << _MORTON_BITS, np.uint16)
    for cell in range(1 << _MORTON_BITS):
        for bit in range(_MORTON_BITS):
            dilated_bits[cell] |= (cell >> bit & 1) << 3 * bit
    codes = np.zeros(len(points), np.uint16)
    for i in range(len(points)):
        for axis in range(3):
            codes[i] |= dilated_bits[int((points[i, axis] - low[axis]) * scale)] << axis
    return codes


@njit(cache=True, nogil=True)
def _build_blocks(points: NDArray[np.float32], order: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
    """Return (blocks, 3, _BLOCK_SIZE) coordinates, padded with the last point, and their boxes."""
    block_count = -(-len(points) // _BLOCK_SIZE)
    blocks = np.empty((block_count, 3, _BLOCK_SIZE), np.float32)
    boxes = np.empty((6, block_count), np.float32)
    for block in range(block_count):
        for axis in range(3):
            low = np.float32(np.inf)
            high = np.float32(-np.inf)
            for i in range(_BLOCK_SIZE):
                value = blocks[block, axis, i] = points[
                    order[min(block * _BLOCK_SIZE + i, len(order) - 1)], axis
                ]
                low = min(low, value)
                high = max(high, value)
            boxes[axis, block], boxes[3 + axis, block] = low, high
    return blocks, boxes


@njit(cache=True, nogil=True, inline="always")
def _compute_box_distances(
    boxes: NDArray, x: float, y: float, z: float, box_distances_m2: NDArray
) -> None:
    """Fill `box_distances_m2` with the squared distance to each of (6, blocks) `boxes`."""
    for block in range(len(box_distances_m2)):
        dx = max(boxes[0, block] - x, x - boxes[3, block], _ZERO)
        dy = max(boxes[1, block] - y, y - boxes[4, block], _ZERO)
        dz = max(boxes[2, block] - z, z - boxes[5, block], _ZERO)
        box_distances_m2[block] = dx * dx + dy * dy + dz * dz


@njit(cache=True, nogil=True, inline="always")
def _compute_point_distances(
    blocks: NDArray, block: int, x: float, y: float, z: float, distances_m2: NDArray
) -> None:
    """Fill `distances_m2` with the squared distance to each point of `block`."""
    for i in range(len(distances_m2)):
        dx = blocks[block, 0, i] - x
        dy = blocks[block, 1, i] - y
        dz = blocks[block, 2, i] - z
        distances_m2[i] = dx * dx + dy * dy + dz * dz


@njit(cache=True, nogil=True)
def _sample_farthest_points(
    points: NDArray, order: NDArray, blocks: NDArray, boxes: NDArray, centroid_count: int
) -> NDArray[np.int64]:
    # Squared distances are compared by their integer bit patterns, which vectorizes.
    box_distances_m2 = np.empty(len(blocks), np.float32)
    distances_m2 = np.empty(_BLOCK_SIZE, np.float32)
    box_distance_bits = box_distances_m2.view(np.int32)
    distance_bits = distances_m2.view(np.int32)
    max_bits = np.int32(2**31 - 1)
    nearest_bits = np.full((len(blocks), _BLOCK_SIZE), max_bits, np.int32)
    block_max_bits = np.full(len(blocks), max_bits, np.int32)
    centroid_indices = np.zeros(centroid_count, np.int64)
    for iteration in range(1, centroid_count):
        last_index = centroid_indices[iteration - 1]
        x, y, z = points[last_index, 0], points[last_index, 1], points[last_index, 2]
        _compute_box_distances(boxes, x, y, z, box_distances_m2)
        farthest_bits = np.int32(-1)
        farthest_block = 0
        for block in range(len(blocks)):
            if box_distance_bits[block] < block_max_bits[block]:
                _compute_point_distances(blocks, block, x, y, z, distances_m2)
                block_max = np.int32(0)
                for i in range(len(distance_bits)):
                    nearest_bits[block, i] = point_min = min(
                        nearest_bits[block, i], distance_bits[i]
                    )
                    block_max = max(block_max, point_min)
                block_max_bits[block] = block_max
            if block_max_bits[block] > farthest_bits:
                farthest_bits = block_max_bits[block]
                farthest_block = block
        offset = 0
        while nearest_bits[farthest_block, offset] != farthest_bits:
            offset += 1
        centroid_indices[iteration] = order[farthest_block * _BLOCK_SIZE + offset]
    return centroid_indices


@njit(cache=True, nogil=True, inline="always")
def _select_smallest_keys(keys: NDArray, key_count: int, keep_count: int, scratch: NDArray) -> None:
    """Move the `keep_count` smallest of `key_count` distinct `keys` to the front.

    This is quickselect with a branchless partition.
    """
    start = 0
    end = key_count
    while start < keep_count < end:
        first_key = keys[start]
        middle_key = keys[start + (end - start) // 2]
        pivot = max(first_key, middle_key)
        below = start
        above = 0
        for i in range(start, end):
            keys[below] = scratch[above] = key = keys[i]
            below = below + (key < pivot)
            above = above + (key >= pivot)
        for i in range(above):
            keys[below + i] = scratch[i]
        start, end = (below, end) if below <= keep_count else (start, below)


@njit(cache=True, nogil=True)
def _find_nearest_neighbors(
    centers: NDArray,
    order: NDArray,
    blocks: NDArray,
    boxes: NDArray,
    radii_m2: NDArray,
    max_neighbors: int,
) -> tuple[NDArray, NDArray, NDArray]:
    box_distances_m2 = np.empty(len(blocks), np.float32)
    distances_m2 = np.empty(_BLOCK_SIZE, np.float32)
    distance_bits = distances_m2.view(np.int32)
    radius_bits = radii_m2.view(np.int32)
    max_radius_m2 = radii_m2.max()
    keys = np.empty(len(order) + 1, np.int64)
    scratch = np.empty(len(order) + 1, np.int64)
    members = np.empty((len(radii_m2), len(centers) * max_neighbors + 1), np.int64)
    sizes = np.empty((len(radii_m2), len(centers)), np.int64)
    totals = np.zeros(len(radii_m2), np.int64)
    for center_index in range(len(centers)):
        x = centers[center_index, 0]
        y = centers[center_index, 1]
        z = centers[center_index, 2]
        candidate_count = 0
        _compute_box_distances(boxes, x, y, z, box_distances_m2)
        for block in range(len(blocks)):
            if box_distances_m2[block] <= max_radius_m2:
                _compute_point_distances(blocks, block, x, y, z, distances_m2)
                for i in range(min(_BLOCK_SIZE, len(order) - block * _BLOCK_SIZE)):
                    keys[candidate_count] = (
                        np.int64(distance_bits[i]) << 32 | order[block * _BLOCK_SIZE + i]
                    )
                    candidate_count += distances_m2[i] <= max_radius_m2
        _select_smallest_keys(keys, candidate_count, max_neighbors, scratch)
        for scale in range(len(radii_m2)):
            total = totals[scale]
            for i in range(min(candidate_count, max_neighbors)):
                members[scale, total] = keys[i] & 0xFFFFFFFF
                total += keys[i] >> 32 <= radius_bits[scale]
            sizes[scale, center_index] = total - totals[scale]
            totals[scale] = total
    return members, sizes, totals


def sample_and_group_points(
    points: NDArray[np.float32], centroid_count: int, radii_m: Sequence[float], max_neighbors: int
) -> tuple[NDArray[np.int64], list[NeighborGroups]]:
    """Sample up to `centroid_count` centroids, starting at point 0, and group their neighbors.

    For each of `radii_m`, a group is the `max_neighbors` nearest points within that radius.
    `points` is (N, 3), in meters, finite, with N > 0.
    """
    points = np.array(points, np.float32, order="C")
    order = np.argsort(_compute_morton_codes(points), kind="stable")
    blocks, boxes = _build_blocks(points, order)
    centroid_indices = _sample_farthest_points(
        points, order, blocks, boxes, min(centroid_count, len(points))
    )
    radii_m2 = np.square(radii_m).astype(np.float32)
    members, sizes, totals = _find_nearest_neighbors(
        points[centroid_indices], order, blocks, boxes, radii_m2, max_neighbors
    )
    return centroid_indices, [
        NeighborGroups(scale_members[:total], scale_sizes)
        for scale_members, scale_sizes, total in zip(members, sizes, totals, strict=True)
    ]


def compute_interpolation_weights(
    reference_points: NDArray[np.float32], query_points: NDArray[np.float32]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return the three nearest reference indices of each query, and inverse-distance weights.

    `reference_points` is (M, 3) and `query_points` is (N, 3). Both results are (N, 3).
    """
    distances, nearest = cKDTree(reference_points).query(query_points, 3)
    # With fewer than three reference points, the missing ones have infinite distance.
    weights = 1 / (distances + 1e-8)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.minimum(nearest, len(reference_points) - 1), weights.astype(np.float32)
