"""Drives to a position on the map, measuring the floor along the route."""

import math
from collections.abc import Generator

import numpy as np

from eqa_nav.geometry import Pose2D
from eqa_nav.navigation.frontiers import sample_reachable_cells
from eqa_nav.navigation.path_planner import GOAL_TOLERANCE_M, compute_cost_field
from eqa_nav.navigation.script import Situation, Step, go_and_look
from eqa_nav.robot import Robot

_MIN_PROGRESS_M = 0.1  # Improvement needed for another attempt.


def approach_goal(
    state: Situation, robot: Robot, goal: Pose2D, reason: str
) -> Generator[Step, None, bool]:
    """Drive to the reachable position nearest to `goal` (in map) until progress stops.

    Return whether the robot arrived.
    """
    remaining_m = math.inf
    while True:
        cost_field = compute_cost_field(state.scene.costmap, state.pose, robot.radius)
        positions = state.scene.costmap.cells_to_positions(
            sample_reachable_cells(state.scene, cost_field, robot, spacing_cells=1)
        )
        distances_m = np.linalg.norm(positions - (goal.x, goal.y), axis=1)
        if distances_m.min() > remaining_m - _MIN_PROGRESS_M:
            return False
        remaining_m = distances_m.min()
        (x, y) = positions[distances_m.argmin()].tolist()
        yaw = goal.yaw if remaining_m < GOAL_TOLERANCE_M else math.atan2(goal.y - y, goal.x - x)
        yield from go_and_look(state, Pose2D(x, y, yaw), reason)
        if state.pose.distance_to(goal) < GOAL_TOLERANCE_M:
            return True
