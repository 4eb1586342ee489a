"""Sensor and actuator noise for any simulator."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.robot import Robot
from sim_bridge.simulator import GroundTruth, Simulator

_TURN_BIAS = 0.04  # Maximum relative odometry error in rotation.
_DISTANCE_BIAS = 0.02  # Maximum relative odometry error in distance.
_YAW_DRIFT_RAD_PER_M = 0.015  # Maximum systematic yaw error.
_JITTER_FRACTION = 0.03  # Standard deviation, relative to each step's motion.
_SLIPS_PER_M = 0.2
_SLIP_DISTANCE_M = 0.03  # Extra distance that a slipping wheel reports.
_TRACK_WIDTH_M = 0.3  # Distance between the wheels.
_COMMAND_LATENCY_S = 0.1  # Delay before a command takes effect.
_DEPTH_RANGE_M = (0.2, 8.0)  # Depth outside this range is missing.
_HOLE_FRACTION = 0.05  # Fraction of pixels without depth, in patches.
_TEXTURE_SIZE_PX = 1024  # Side of the precomputed noise texture.


def _compute_depth_sigma(depth_m: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return a stereo camera's depth deviation at `depth_m`: 1 cm at 2 m, and 4 cm at 4 m."""
    return 0.001 + 0.0025 * depth_m**2


class NoisySimulator:
    """A `Simulator` with depth noise and holes, odometry drift, wheel slip and command latency."""

    def __init__(self, simulator: Simulator, robot: Robot) -> None:
        self._simulator = simulator
        self._robot = robot
        rng = np.random.default_rng(0)
        pixel_noise, hole_noise = (
            cv2.GaussianBlur(
                rng.standard_normal((_TEXTURE_SIZE_PX, _TEXTURE_SIZE_PX), np.float32),
                (0, 0),
                sigma_px,
            )
            for sigma_px in (1.5, 5)
        )
        self._noise_texture = np.where(
            hole_noise > np.quantile(hole_noise, 1 - _HOLE_FRACTION),
            np.nan,
            pixel_noise / pixel_noise.std(),
        ).astype(np.float32)
        self._reset_noise_state()

    @property
    def truth(self) -> GroundTruth:
        """The ground truth, for evaluators only."""
        return self._simulator.truth

    @property
    def time(self) -> float:
        """Seconds since the last reset."""
        return self._simulator.time

    @property
    def velocity(self) -> Velocity:
        """The velocity that the wheel encoders report."""
        true_velocity = self._simulator.velocity
        return Velocity(
            true_velocity.linear * self._distance_scale, true_velocity.angular * self._turn_scale
        )

    def reset_robot(self, start: Pose2D | None = None) -> None:
        """Reset the simulator. The start pose seeds the noise, so a run is reproducible."""
        self._simulator.reset_robot(start)
        self._reset_noise_state()

    def _reset_noise_state(self) -> None:
        pose = self.truth.pose
        self._rng = rng = np.random.default_rng(
            [abs(round(1000 * value)) for value in (pose.x, pose.y, pose.yaw)]
        )
        biases = (
            rng.uniform(0.5, 1, 3)
            * rng.choice([-1, 1], 3)
            * (_TURN_BIAS, _DISTANCE_BIAS, _YAW_DRIFT_RAD_PER_M)
        )
        self._turn_scale, self._distance_scale, self._yaw_drift_rad_per_m = (
            biases + np.array([1, 1, 0])
        ).tolist()
        self.odometry = Pose2D()
        self._previous_command = Velocity()
        self._texture_offset_px = (0, 0)

    def step(self, command: Velocity, seconds: float) -> None:
        """Drive at `command` for `seconds`, and integrate the odometry with errors."""
        previous_odometry = self._simulator.odometry
        latency_s = min(_COMMAND_LATENCY_S, seconds)
        rng = self._rng
        self._simulator.step(self._previous_command, latency_s)
        self._simulator.step(command, seconds - latency_s)
        self._previous_command = command
        motion = previous_odometry.inverse() @ self._simulator.odometry
        slip_m = _SLIP_DISTANCE_M * (rng.random() < _SLIPS_PER_M * abs(motion.x))
        distance_scale, turn_scale = (1 + rng.normal(0, _JITTER_FRACTION, 2)) * (
            self._distance_scale,
            self._turn_scale,
        )
        yaw_rad = (
            turn_scale * motion.yaw
            + self._yaw_drift_rad_per_m * motion.x
            + rng.choice([-1, 1]) * slip_m / _TRACK_WIDTH_M
        )
        self.odometry @= Pose2D(
            float(distance_scale * motion.x + slip_m / 2), motion.y, float(yaw_rad)
        )
        self._texture_offset_px = tuple(rng.integers(_TEXTURE_SIZE_PX, size=2))

    def observe(self) -> Frame:
        """Render an RGB-D frame with noisy depth."""
        frame = self._simulator.observe()
        return replace(
            frame,
            depth=self._add_depth_noise(frame.depth, 1),
            odom_from_camera=self._compute_odom_from_camera(),
        )

    def observe_depth(self, stride: int) -> DepthFrame:
        """Render the depth of `observe().strided(stride)`."""
        frame = self._simulator.observe_depth(stride)
        return replace(
            frame,
            depth=self._add_depth_noise(frame.depth, stride),
            odom_from_camera=self._compute_odom_from_camera(),
        )

    def _compute_odom_from_camera(self) -> Transform:
        return Transform.from_pose(self.odometry) @ self._robot.base_from_camera

    def _add_depth_noise(self, depth_m: NDArray[np.float32], stride: int) -> NDArray[np.float32]:
        rows, columns = (
            (offset_px + stride * np.arange(size)) % _TEXTURE_SIZE_PX
            for offset_px, size in zip(self._texture_offset_px, depth_m.shape, strict=True)
        )
        noisy_depth_m = np.round(
            depth_m + _compute_depth_sigma(depth_m) * self._noise_texture[rows][:, columns], 3
        )
        return np.where(
            (depth_m > _DEPTH_RANGE_M[0]) & (depth_m < _DEPTH_RANGE_M[1]),
            noisy_depth_m,
            np.float32(np.nan),
        )
