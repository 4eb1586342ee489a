"""The base class of all backends: a differential-drive base with a camera, on a floor plan."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D, Transform, Velocity, wrap_angle
from eqa_nav.robot import Robot
from sim_bridge.simulator import (
    FloorPlan,
    GroundTruth,
    GroundTruthObject,
    GroundTruthRoom,
    is_position_reachable,
)

_SUBSTEP_S = 0.05  # Short enough that the fastest, smallest robot cannot cross a wall.


class DifferentialDriveSimulator(ABC):
    """Implements `Simulator` and `GroundTruth`. Subclasses provide the rendering."""

    def __init__(
        self,
        robot: Robot,
        floor_plan: FloorPlan,
        objects: tuple[GroundTruthObject, ...],
        rooms: tuple[GroundTruthRoom, ...],
    ) -> None:
        self.objects = objects
        self.rooms = rooms
        self.floor_plan = floor_plan
        self._robot = robot
        self._intrinsics = robot.intrinsics
        self._base_from_camera = robot.base_from_camera
        self.reset_robot()

    @property
    def truth(self) -> GroundTruth:
        """The ground truth, for evaluators only."""
        return self

    def reset_robot(self, start: Pose2D | None = None) -> None:
        """Put the robot at rest at `start` (world frame), or at the default start pose if None."""
        start = start or self._default_start_pose
        if not all(map(math.isfinite, (start.x, start.y, start.yaw))):
            raise ParameterError(
                f"The start pose [{start.x}, {start.y}, {start.yaw}] must be finite."
            )
        if not is_position_reachable(self.floor_plan, start.x, start.y):
            default_start = self._default_start_pose
            raise ParameterError(
                f"The robot cannot start at ({start.x:g}, {start.y:g}): that is in or against a "
                f"wall or furniture, or off the main floor. "
                f"Try ({default_start.x:.2f}, {default_start.y:.2f})."
            )
        self._start_pose = self.pose = Pose2D(start.x, start.y, wrap_angle(start.yaw))
        self.odometry = Pose2D()
        self.velocity = Velocity()
        self.time = 0.0
        self.path_length_m = 0.0
        self.collision_count = 0

    def step(self, command: Velocity, seconds: float) -> None:
        """Drive at `command` for `seconds`. A step that would collide applies only its rotation."""
        if not all(map(math.isfinite, (command.linear, command.angular, seconds))) or seconds < 0:
            raise ValueError(f"Cannot drive with command={command} for seconds={seconds}.")
        substep_count = max(1, math.ceil(seconds / _SUBSTEP_S))
        substep_s = seconds / substep_count
        odometry = self.odometry
        path = []
        distance_m = 0.0
        for _ in range(substep_count):
            previous_velocity = self.velocity
            next_velocity = self._compute_next_velocity(command, substep_s)
            mean_velocity = Velocity(
                (previous_velocity.linear + next_velocity.linear) / 2,
                (previous_velocity.angular + next_velocity.angular) / 2,
            )
            self.velocity = next_velocity
            odometry = odometry.advanced(mean_velocity, substep_s)
            path.append(self._start_pose @ odometry)
            distance_m += abs(mean_velocity.linear) * substep_s
        pose = path[-1]
        if not self._is_path_free(path):
            self.odometry = Pose2D(self.odometry.x, self.odometry.y, odometry.yaw)
            self.pose = Pose2D(self.pose.x, self.pose.y, pose.yaw)
            self.velocity = Velocity(0.0, self.velocity.angular)
            self.collision_count += 1
        else:
            self.odometry = odometry
            self.pose = pose
            self.path_length_m += distance_m
        self.time += seconds

    def move(self, offset: Pose2D) -> None:
        """Apply the discrete action `offset` (base frame) instantly, bypassing the guard."""
        sample_count = max(
            1, math.ceil(math.hypot(offset.x, offset.y) / self.floor_plan.resolution_m)
        )
        fractions = (np.arange(1, sample_count + 1) / sample_count).tolist()
        path = [
            self.pose @ Pose2D(fraction * offset.x, fraction * offset.y, fraction * offset.yaw)
            for fraction in fractions
        ]
        end_pose, collided = self._resolve_discrete_motion(path)
        self.path_length_m += self.pose.distance_to(end_pose)
        self.collision_count += collided
        self._set_pose(end_pose)

    def observe(self) -> Frame:
        """Render an RGB-D frame."""
        color, depth = self._render_rgbd()
        return Frame(
            depth, self._intrinsics, self._compute_camera_transform(self.odometry), self.time, color
        )

    def observe_depth(self, stride: int) -> DepthFrame:
        """Render the depth of `observe().strided(stride)` at a fraction of the cost."""
        depth = self._render_depth(stride)
        intrinsics = self._intrinsics.subsample_pixels(stride)
        return DepthFrame(
            depth, intrinsics, self._compute_camera_transform(self.odometry), self.time
        )

    @abstractmethod
    def render_instances(self, pose: Pose2D, stride: int = 1) -> NDArray[np.int32]:
        """Render the instance ID image with the base at `pose` (world frame)."""

    @abstractmethod
    def _render_rgbd(self) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Render color and depth from the ground-truth pose."""

    @abstractmethod
    def _render_depth(self, stride: int) -> NDArray[np.float32]:
        """Render the depth of every `stride`-th row and column."""

    def _is_path_free(self, path: Sequence[Pose2D]) -> bool:
        """Return whether the base can follow `path` (world frame) from its current pose."""
        return all(is_position_reachable(self.floor_plan, pose.x, pose.y) for pose in path)

    def _resolve_discrete_motion(self, path: Sequence[Pose2D]) -> tuple[Pose2D, bool]:
        """Return the end pose of a discrete action along `path`, and whether it collides."""
        if self._is_path_free(path):
            return path[-1], False
        return Pose2D(self.pose.x, self.pose.y, path[-1].yaw), True

    def _set_pose(self, pose: Pose2D) -> None:
        """Put the base at rest at `pose` (world frame), and update the odometry to match."""
        self.pose = pose
        self.odometry = self._start_pose.inverse() @ pose
        self.velocity = Velocity()

    def _compute_camera_transform(self, pose: Pose2D) -> Transform:
        return Transform.from_pose(pose) @ self._base_from_camera

    def _compute_next_velocity(self, command: Velocity, duration_s: float) -> Velocity:
        robot = self._robot
        current_velocity = self.velocity
        linear_error = _clamp_magnitude(command.linear, robot.max_speed) - current_velocity.linear
        angular_error = (
            _clamp_magnitude(command.angular, robot.max_turn_rate) - current_velocity.angular
        )
        return Velocity(
            current_velocity.linear
            + _clamp_magnitude(linear_error, robot.max_acceleration * duration_s),
            current_velocity.angular
            + _clamp_magnitude(angular_error, robot.max_turn_acceleration * duration_s),
        )

    @cached_property
    def _default_start_pose(self) -> Pose2D:
        """The pose with the most clearance, facing the centroid of the reachable floor.

        It is outside the living room if possible.
        """
        floor_plan = self.floor_plan
        other_room_mask = np.zeros(floor_plan.reachable.shape, np.uint8)
        for room in self.rooms:
            if room.room_type != "living room":
                outline_cells = (
                    np.array(room.outline) - floor_plan.origin
                ) / floor_plan.resolution_m
                cv2.fillPoly(other_room_mask, [outline_cells.astype(np.int32)], (1,))
        preferred_mask = floor_plan.reachable & (other_room_mask > 0)
        score = floor_plan.clearance_m * (
            preferred_mask if preferred_mask.any() else floor_plan.reachable
        )
        row, column = np.unravel_index(score.argmax(), score.shape)
        rows, columns = np.nonzero(floor_plan.reachable)
        return Pose2D(
            floor_plan.origin[0] + (int(column) + 0.5) * floor_plan.resolution_m,
            floor_plan.origin[1] + (int(row) + 0.5) * floor_plan.resolution_m,
            math.atan2(rows.mean() - row, columns.mean() - column),
        )


def _clamp_magnitude(value: float, bound: float) -> float:
    return max(-bound, min(value, bound))
