"""Fits the floor plane in a depth frame with RANSAC, to validate the camera's transform."""

import math

import numpy as np

from eqa_nav.camera import DepthFrame

_HYPOTHESIS_COUNT = 300  # RANSAC plane hypotheses.
_INLIER_DISTANCE_M = 0.02  # Maximum distance of an inlier from its plane.
_MIN_NORMAL_Z = math.cos(0.35)  # Limits the slope to 0.35 rad.
_SUBSAMPLED_SIDE_PX = 80  # Approximate longer side of the image after subsampling.
_MAX_DEPTH_M = 4  # Farther points are ignored.
_MIN_POINT_COUNT = 100  # Minimum number of points below the camera.
_MAX_BELOW_FRACTION = 0.02  # A plane with more of the points below it is not the floor.
_MIN_INLIER_FRACTION = 0.06  # Of the subsampled pixels.


def fit_floor_plane(frame: DepthFrame) -> tuple[float, float] | None:
    """Fit the lowest large horizontal plane in `frame`.

    Return the camera's height above it (m) and its slope (rad), or None if there is no such plane.
    A table top is indistinguishable from the floor if no floor is visible.
    """
    subsampled = frame.subsample_pixels(max(frame.depth.shape) // _SUBSAMPLED_SIDE_PX or 1)
    camera_position = frame.odom_from_camera.translation
    rng = np.random.default_rng(0)
    points = subsampled.points[subsampled.depth < _MAX_DEPTH_M].astype(float)
    points = points[points[:, 2] < camera_position[2]]
    if len(points) < _MIN_POINT_COUNT:
        return None
    a, b, c = points[rng.integers(len(points), size=(3, _HYPOTHESIS_COUNT))]
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:]) / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
    signed_distances_m = points @ normals.T - (a * normals).sum(axis=1)
    inlier_counts = (np.abs(signed_distances_m) < _INLIER_DISTANCE_M).sum(axis=0)
    below_fractions = (signed_distances_m < -5 * _INLIER_DISTANCE_M).mean(axis=0)
    inlier_counts *= (normals[:, 2] > _MIN_NORMAL_Z) & (below_fractions < _MAX_BELOW_FRACTION)
    if inlier_counts.max() < _MIN_INLIER_FRACTION * subsampled.depth.size:
        return None
    inliers = points[np.abs(signed_distances_m[:, inlier_counts.argmax()]) < _INLIER_DISTANCE_M]
    normal = np.linalg.svd(inliers - inliers.mean(axis=0), full_matrices=False)[2][2]
    return float(abs((camera_position - inliers.mean(axis=0)) @ normal)), math.acos(
        min(abs(normal[2]), 1)
    )
