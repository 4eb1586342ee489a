"""Drives to a goal: a global path, sampled arcs, and recovery when stuck."""

import math

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D, Transform, Velocity, wrap_angle
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import Goal, Intent, Odometry, Outcome, VelocityCommand
from eqa_nav.navigation.arc_sampling import (
    compute_arc_velocity,
    compute_turn_velocity,
    select_waypoint,
)
from eqa_nav.navigation.path_planner import overlay_local_costmap, plan_path
from eqa_nav.robot import Robot

_GOAL_TOLERANCE_M = 0.12
_GOAL_TOLERANCE_RAD = 0.06
_REPLAN_INTERVAL_S = 1.5
_PROGRESS_TIMEOUT_S = 4.0  # In addition to the duration of a half rotation.
_MIN_PROGRESS_M = 0.1  # Translation that resets the progress timeout.
_RECOVERY_ROTATION_RAD = 0.7  # To each side.
_MAX_RECOVERY_COUNT = 1
_RECOVERY_TOLERANCE_RAD = 0.2


class GoalController:
    """Converts the current goal into a requested velocity, once per odometry reading.

    Without progress, it rotates left and right, which clears stale obstacles and measures more
    floor, and replans. If that fails, it reports the goal as blocked. It never reverses.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._goal_key = ("", -1)
        self._reset_state(Odometry(0.0, Pose2D(), Velocity()))

    def _reset_state(self, odometry: Odometry) -> None:
        self.path: NDArray[np.float64] | None = None  # (N, 2), in map
        self._last_plan_time = -math.inf
        self._last_progress = odometry
        self._recovery_yaws: list[float] = []
        self._recovery_count = 0
        self._is_at_goal = self._is_blocked = False

    def compute_command(
        self,
        goal: Goal | None,
        odometry: Odometry,
        scene: Scene | None,
        local_costmap: Costmap | None,
    ) -> VelocityCommand:
        """Return the velocity command for `odometry`. It is idle while any other input is None."""
        goal_key = (goal.job_id, goal.serial) if goal else ("", -1)
        if goal_key != self._goal_key:
            self._goal_key = goal_key
            self._reset_state(odometry)
        outcome = Outcome.IDLE
        velocity = Velocity()
        if goal and scene and local_costmap and goal.intent in (Intent.TURN, Intent.GO):
            outcome, velocity = self._track_goal(goal, odometry, scene, local_costmap)
        return VelocityCommand(odometry.stamp, *goal_key, outcome, velocity, odometry.pose)

    def _track_goal(
        self, goal: Goal, odometry: Odometry, scene: Scene, local_costmap: Costmap
    ) -> tuple[Outcome, Velocity]:
        pose = scene.map_from_odom @ odometry.pose
        end_pose = goal.pose if self.path is None else Pose2D(*self.path[-1])
        self._is_at_goal |= (
            goal.intent is Intent.TURN or pose.distance_to(end_pose) < _GOAL_TOLERANCE_M
        )
        if self._is_at_goal:
            if abs(pose.turn_to(goal.pose)) < _GOAL_TOLERANCE_RAD:
                return Outcome.ARRIVED, Velocity()
            return Outcome.MOVING, compute_turn_velocity(pose.turn_to(goal.pose), self._robot)
        if self._is_blocked:
            return Outcome.BLOCKED, Velocity()
        if self._recovery_yaws:
            return Outcome.MOVING, self._step_recovery(odometry)
        velocity = self._follow_path(goal, odometry, scene, local_costmap)
        if odometry.pose.distance_to(self._last_progress.pose) > _MIN_PROGRESS_M:
            self._last_progress = odometry
        stalled_s = odometry.stamp - self._last_progress.stamp - math.pi / self._robot.max_turn_rate
        if velocity is None or stalled_s > _PROGRESS_TIMEOUT_S:
            self._recovery_count += 1
            self._is_blocked = self._recovery_count > _MAX_RECOVERY_COUNT
            self._recovery_yaws = [
                odometry.pose.yaw + _RECOVERY_ROTATION_RAD,
                odometry.pose.yaw - _RECOVERY_ROTATION_RAD,
            ]
        return Outcome.MOVING, velocity or Velocity()

    def _step_recovery(self, odometry: Odometry) -> Velocity:
        angle_rad = wrap_angle(self._recovery_yaws[0] - odometry.pose.yaw)
        if abs(angle_rad) < _RECOVERY_TOLERANCE_RAD:
            self._recovery_yaws.pop(0)
        self._last_progress = odometry
        self._last_plan_time = -math.inf
        return compute_turn_velocity(angle_rad, self._robot)

    def _follow_path(
        self, goal: Goal, odometry: Odometry, scene: Scene, local_costmap: Costmap
    ) -> Velocity | None:
        should_replan = odometry.stamp - self._last_plan_time > _REPLAN_INTERVAL_S - 1e-6
        if should_replan:
            pose = scene.map_from_odom @ odometry.pose
            costmap = overlay_local_costmap(scene.costmap, local_costmap, scene.map_from_odom, pose)
            self.path = plan_path(costmap, pose, goal.pose, self._robot.radius)
            self._last_plan_time = odometry.stamp
        if self.path is None:
            return None
        odom_from_map = Transform.from_pose(scene.map_from_odom.inverse())
        path = odom_from_map.transform_points(np.pad(self.path, ((0, 0), (0, 1))))[:, :2]
        target = select_waypoint(path, odometry.pose, local_costmap, self._robot)
        velocity = compute_arc_velocity(target, odometry.pose, local_costmap, self._robot)
        # Replan first: only the failure of a new path starts a recovery.
        if velocity is None and not should_replan:
            self._last_plan_time = -math.inf
            return Velocity()
        return velocity
