"""Corrects odometry by registering each keyframe to the vertical surfaces of earlier ones.

ICP is the measurement of a Kalman filter that also estimates the odometry biases. A direction that
the view does not constrain keeps the debiased odometry estimate.
"""

import math

import numpy as np

from eqa_nav.camera import DepthFrame
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.icp import MIN_MATCH_COUNT, run_icp
from eqa_nav.mapping.surfaces import (
    MAX_SURFACE_RANGE_M,
    SurfaceMap,
    crop_surfaces,
    extract_vertical_surfaces,
    subsample_surfaces,
    transform_surfaces,
)

_MAX_SAMPLE_COUNT = 500  # Points registered per keyframe.
_BIAS_SIGMAS = (0.05, 0.02, 0.02)  # Yaw scale (rad/rad), yaw drift (rad/m), distance scale (m/m).
_REFERENCE_RANGE_RATIO = 1.4  # Map points within this multiple of the range are matched.
_TRANSLATION_SIGMA_M = 0.002  # Process noise per keyframe, and its growth with motion.
_TRANSLATION_SIGMA_RATIO = 0.02
_YAW_SIGMA_RAD = 0.002
_YAW_SIGMA_RATIO = 0.02
_YAW_SIGMA_RAD_PER_M = 0.06
_BIAS_PROCESS_SIGMA = 2e-4


class DriftCorrector:
    """Estimates `map_from_odom`. `initial_base` is the first keyframe's base pose in odom."""

    def __init__(self, initial_base: Pose2D, map_from_odom: Pose2D) -> None:
        self.map_from_odom = map_from_odom
        self._previous_base = initial_base
        self._biases = np.zeros(3)
        # The state is the pose, followed by the biases.
        self._covariance = np.diag([1e-6, 1e-6, 1e-6, *np.square(_BIAS_SIGMAS)])

    def register_frame(self, frame: DepthFrame, base: Pose2D, surface_map: SurfaceMap) -> Pose2D:
        """Register a coarse `frame` to `surface_map`, and return `map_from_odom`.

        The poses of `frame` and `base` are in odom.
        """
        pose = self._predict_pose(base)
        surfaces = extract_vertical_surfaces(frame)
        nearby_points = crop_surfaces(
            surface_map.points, pose, _REFERENCE_RANGE_RATIO * MAX_SURFACE_RANGE_M
        )
        if min(len(surfaces), len(nearby_points)) >= MIN_MATCH_COUNT:
            sample = transform_surfaces(
                subsample_surfaces(surfaces, _MAX_SAMPLE_COUNT), pose @ base.inverse()
            )
            prior_information = np.linalg.inv(self._covariance[:3, :3])
            result = run_icp(sample, nearby_points, pose, prior_information)
            pose = result.base
            self._biases += self._covariance[3:, :3] @ prior_information @ result.pose_delta
            self._covariance = np.linalg.inv(
                np.linalg.inv(self._covariance) + np.pad(result.information, (0, 3))
            )
        self.map_from_odom = pose @ base.inverse()
        return self.map_from_odom

    def _predict_pose(self, base: Pose2D) -> Pose2D:
        """Predict the map pose of `base` (in odom) from debiased odometry, with its covariance."""
        previous_base = self._previous_base
        self._previous_base = base
        start = self.map_from_odom @ previous_base
        step = previous_base.inverse() @ base
        yaw_scale_bias, yaw_drift_bias, distance_scale_bias = self._biases.tolist()
        pose = start @ Pose2D(
            step.x * (1 + distance_scale_bias),
            step.y * (1 + distance_scale_bias),
            step.yaw * (1 + yaw_scale_bias) + yaw_drift_bias * step.x,
        )
        dx = pose.x - start.x
        dy = pose.y - start.y
        distance_m = math.hypot(step.x, step.y)
        jacobian = np.eye(6)
        jacobian[:3, 2:] = [[-dy, 0, 0, dx], [dx, 0, 0, dy], [1, step.yaw, step.x, 0]]
        translation_sigma_m = _TRANSLATION_SIGMA_M + _TRANSLATION_SIGMA_RATIO * distance_m
        yaw_sigma_rad = (
            _YAW_SIGMA_RAD + _YAW_SIGMA_RATIO * abs(step.yaw) + _YAW_SIGMA_RAD_PER_M * distance_m
        )
        noise = np.square(
            [
                translation_sigma_m,
                translation_sigma_m,
                yaw_sigma_rad,
                _BIAS_PROCESS_SIGMA,
                _BIAS_PROCESS_SIGMA,
                _BIAS_PROCESS_SIGMA,
            ]
        )
        self._covariance = jacobian @ self._covariance @ jacobian.T + np.diag(noise)
        return pose
