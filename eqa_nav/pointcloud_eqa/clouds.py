"""The point cloud that the paper's encoder takes."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.perception.cloud import MAX_CLOUD_RANGE_M

MAX_POINTS = 2**14
# Its inverse powers generate a low-discrepancy sequence in the unit square.
_PLASTIC_NUMBER = 1.324717957244746


@dataclass(frozen=True, eq=False)
class PointCloud:
    """Points in the base frame, ordered so that every prefix covers the whole view."""

    xyz: NDArray[np.float32]  # (N, 3), meters
    rgb: NDArray[np.uint8]  # (N, 3)


@cache
def _sample_pixel_indices(height: int, width: int, sample_count: int) -> NDArray[np.intp]:
    """Return flat pixel indices whose relative positions are independent of the resolution."""
    unit_coordinates = (
        0.5 + np.arange(sample_count)[:, None] / [_PLASTIC_NUMBER, _PLASTIC_NUMBER**2]
    ) % 1
    rows, columns = (unit_coordinates * (height, width)).astype(np.intp).T
    flat_indices = rows * width + columns
    return flat_indices[np.sort(np.unique(flat_indices, return_index=True)[1])]


def create_cloud_from_depth(
    frame: Frame, odom_from_base: Pose2D, sample_count: int
) -> tuple[PointCloud, NDArray[np.intp]]:
    """Back-project `sample_count` pixels of `frame` into the base frame at `odom_from_base`.

    Pixels without valid depth are dropped. Also return the flat pixel index of each point.
    """
    pixel_indices = _sample_pixel_indices(*frame.depth.shape, sample_count)
    depth_m = frame.depth.ravel()[pixel_indices]
    valid = (depth_m > 0) & (depth_m < MAX_CLOUD_RANGE_M)
    pixel_indices = pixel_indices[valid]
    points = frame.intrinsics.compute_rays().reshape(-1, 3)[pixel_indices] * depth_m[valid, None]
    base_from_camera = Transform.from_pose(odom_from_base.inverse()) @ frame.odom_from_camera
    xyz = base_from_camera.transform_points(points).astype(np.float32)
    return PointCloud(xyz, frame.color.reshape(-1, 3)[pixel_indices]), pixel_indices
