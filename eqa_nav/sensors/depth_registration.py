"""Reprojects a depth image into another camera."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Intrinsics
from eqa_nav.geometry import Transform

_MIN_DEPTH_M = 0.05  # Closer points are discarded.
_SPLAT_RADIUS_PX = 0.55  # Per source pixel; over 0.5 so that adjacent splats leave no holes.
_POSE_TOLERANCE = 1e-3  # Per matrix element, for two camera poses to count as equal.


@njit(cache=True, nogil=True)
def _splat_points(
    points: NDArray[np.float32],
    pinhole: tuple[float, float, float, float],
    radius_px: float,
    depth: NDArray[np.float32],
) -> None:
    fx, fy, cx, cy = pinhole
    for x, y, z in points:
        if z > _MIN_DEPTH_M:
            u, v = fx * x / z + cx, fy * y / z + cy
            for row in range(
                max(math.ceil(v - radius_px), 0), min(math.floor(v + radius_px) + 1, depth.shape[0])
            ):
                for column in range(
                    max(math.ceil(u - radius_px), 0),
                    min(math.floor(u + radius_px) + 1, depth.shape[1]),
                ):
                    if not depth[row, column] <= z:
                        depth[row, column] = z


def register_depth(
    frame: DepthFrame, intrinsics: Intrinsics, odom_from_camera: Transform
) -> NDArray[np.float32]:
    """Return the depth of `frame` in the camera with `intrinsics` at `odom_from_camera`.

    Each pixel gets the nearest surface, in meters, or NaN.
    """
    if intrinsics == frame.intrinsics and np.allclose(
        odom_from_camera.matrix, frame.odom_from_camera.matrix, 0, _POSE_TOLERANCE
    ):
        return frame.depth
    target_from_source = odom_from_camera.compute_inverse() @ frame.odom_from_camera
    points = target_from_source.transform_points(
        frame.intrinsics.compute_rays() * frame.depth[..., None]
    ).reshape(-1, 3)
    depth = np.full((intrinsics.height, intrinsics.width), np.nan, np.float32)
    _splat_points(
        points,
        (intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy),
        _SPLAT_RADIUS_PX * max(intrinsics.fx / frame.intrinsics.fx, 1),
        depth,
    )
    return depth
