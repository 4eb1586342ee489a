"""Follows a path by sampling arcs and scoring them on the local costmap."""

import math

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D, Velocity, wrap_angle
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.robot import Robot
from eqa_nav.safety.collision_check import has_arc_clearance, sample_arc_points

_FOOTPRINT_MARGIN_M = 0.02  # Larger than the guard's margin, and smaller than the planner's.
_HORIZON_S = 1.2
_LOOKAHEAD_CELLS = 14  # Along the path.
_MAX_DRIVE_BEARING_RAD = 0.75  # At a larger bearing, the robot first rotates in place.
_SPEED_FRACTIONS, _TURN_RATE_FRACTIONS = (
    grid.ravel() for grid in np.meshgrid([0.25, 0.6, 1.0], np.linspace(-1, 1, 21))
)
_TURN_GAIN_PER_S = 2.2  # Proportional gain of in-place rotation.
_SHORTCUT_TOLERANCE_M = 0.05  # Clearance that a shortcut may lose relative to the path.
_ALIGNED_BEARING_RAD = 0.08  # Within this bearing, the robot faces the waypoint.
_PREFERRED_MARGIN_M = 0.15  # Arcs with a smaller mean margin are penalized.
_HEADING_COST_WEIGHT = 0.4
_HEADING_COST_DISTANCE_M = 0.4  # The heading cost fades out within this distance.
_CLEARANCE_COST_WEIGHT = 0.8


def compute_turn_velocity(angle_rad: float, robot: Robot) -> Velocity:
    """Return the velocity that rotates in place by `angle_rad`, decelerating to stop there."""
    turn_rate = min(
        robot.max_turn_rate,
        _TURN_GAIN_PER_S * abs(angle_rad),
        math.sqrt(robot.max_turn_acceleration * abs(angle_rad)),
    )
    return Velocity(0.0, math.copysign(turn_rate, angle_rad))


def select_waypoint(
    path: NDArray[np.floating], pose: Pose2D, costmap: Costmap, robot: Robot
) -> NDArray[np.float64]:
    """Return the farthest lookahead point of the (N, 2) `path` with a clear straight line to it.

    `path` and `pose` are in the frame of `costmap`.
    """
    position = np.array([pose.x, pose.y])
    nearest_index = int(np.linalg.norm(path - position, axis=1).argmin())
    lookahead_points = path[
        min(nearest_index + 2, len(path) - 1) : nearest_index + _LOOKAHEAD_CELLS
    ]
    lines = position + (lookahead_points - position)[:, None] * np.linspace(0, 1, 12)[:, None]
    clearance = costmap.interpolate_clearance(lines)
    # A shortcut may have only slightly less clearance than the path.
    min_clearance_m = max(
        float(clearance[:, -1].min()) - _SHORTCUT_TOLERANCE_M, robot.radius + _FOOTPRINT_MARGIN_M
    )
    return lookahead_points[
        np.flatnonzero(has_arc_clearance(clearance, min_clearance_m)).max(initial=0)
    ]


def compute_arc_velocity(
    target: NDArray[np.float64], pose: Pose2D, costmap: Costmap, robot: Robot
) -> Velocity | None:
    """Return the best velocity toward the (x, y) `target`, in the frame of `costmap`.

    Return None if the robot faces `target` and every arc is blocked.
    """
    bearing_rad = wrap_angle(math.atan2(target[1] - pose.y, target[0] - pose.x) - pose.yaw)
    if abs(bearing_rad) > _MAX_DRIVE_BEARING_RAD:
        return compute_turn_velocity(bearing_rad, robot)
    linear = _SPEED_FRACTIONS * robot.max_speed
    angular = _TURN_RATE_FRACTIONS * robot.max_turn_rate
    arcs = sample_arc_points(pose, linear, angular, _HORIZON_S)
    clearance = costmap.interpolate_clearance(arcs)
    remaining = target - arcs[:, -1]
    distance_m = np.linalg.norm(remaining, axis=1)
    feasible_mask = has_arc_clearance(clearance, robot.radius + _FOOTPRINT_MARGIN_M)
    feasible_mask &= distance_m < math.hypot(target[0] - pose.x, target[1] - pose.y)
    if not feasible_mask.any():
        return (
            compute_turn_velocity(bearing_rad, robot)
            if abs(bearing_rad) > _ALIGNED_BEARING_RAD
            else None
        )
    heading_error = 1 - np.cos(
        np.arctan2(remaining[:, 1], remaining[:, 0]) - pose.yaw - angular * _HORIZON_S
    )
    clearance_deficit_m = np.clip(
        robot.radius + _PREFERRED_MARGIN_M - clearance[:, 1:].mean(axis=1), 0, None
    )
    cost = (
        distance_m
        + _HEADING_COST_WEIGHT * np.minimum(distance_m, _HEADING_COST_DISTANCE_M) * heading_error
        + _CLEARANCE_COST_WEIGHT * clearance_deficit_m
    )
    best_index = np.where(feasible_mask, cost, np.inf).argmin()
    return Velocity(float(linear[best_index]), float(angular[best_index]))
