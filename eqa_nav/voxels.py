"""Groups points by voxel."""

import numpy as np
from numpy.typing import NDArray


def compute_voxel_keys(points: NDArray[np.floating], voxel_size_m: float) -> NDArray[np.int64]:
    """Return the integer key of each point's voxel, whose side is `voxel_size_m`.

    `points` is (N, 3 or more), with x, y and z first.
    """
    return np.floor(points[:, :3] / voxel_size_m).astype(np.int64) @ np.array([1 << 40, 1 << 20, 1])


def select_voxel_representatives(
    points: NDArray[np.floating], voxel_size_m: float
) -> NDArray[np.intp]:
    """Return the index of the first row of `points` (N, 3 or more) in each occupied voxel."""
    return np.unique(compute_voxel_keys(points, voxel_size_m), return_index=True)[1]
