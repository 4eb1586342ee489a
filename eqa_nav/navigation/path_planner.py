"""Plans paths over measured floor, with extra clearance from obstacles where possible."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import UNKNOWN, Costmap, resample_costs
from eqa_nav.mapping.dijkstra import DijkstraResult, run_dijkstra

PLANNING_MARGIN_M = 0.03  # Required clearance beyond the footprint.
_PREFERRED_MARGIN_M = 0.22  # Additional clearance below which a cell's cost rises.
_ESCAPE_RADIUS_M = 0.4  # Near the start, a path may leave a position with too little clearance.
_LOCAL_ONLY_RADIUS_M = 1.0  # Around the robot, only the local costmap is used.
GOAL_TOLERANCE_M = 0.3  # Maximum distance from a path's end to an unreachable goal.


def compute_cost_field(
    costmap: Costmap, start: Pose2D, radius_m: float, goal: Pose2D | None = None
) -> DijkstraResult:
    """Compute the minimum path cost from `start` to every cell, stopping at `goal` if given.

    `radius_m` is the robot's radius. A path's cost is at least its length in meters.
    """
    margin_m = costmap.clearance - np.float32(radius_m + PLANNING_MARGIN_M)
    cell_costs = costmap.resolution * (
        1 + 2 * np.clip(1 - margin_m / _PREFERRED_MARGIN_M, 0, 2) ** 2
    )
    passable = margin_m >= 0
    row, column = costmap.position_to_cell(start.x, start.y)
    escape_cells = round(_ESCAPE_RADIUS_M / costmap.resolution)
    escape_window = np.s_[
        max(row - escape_cells, 0) : row + escape_cells + 1,
        max(column - escape_cells, 0) : column + escape_cells + 1,
    ]
    passable[escape_window] |= (margin_m[escape_window] >= margin_m[row, column]) & (
        costmap.clearance[escape_window] > 0
    )
    cell_costs[~passable] = np.inf
    goal_index = (
        -1
        if goal is None
        else np.ravel_multi_index(costmap.position_to_cell(goal.x, goal.y), margin_m.shape)
    )
    return run_dijkstra(
        cell_costs, np.array([row * margin_m.shape[1] + column]), goal_index=int(goal_index)
    )


def plan_path(
    costmap: Costmap, start: Pose2D, goal: Pose2D, radius_m: float
) -> NDArray[np.float64] | None:
    """Return the (N, 2) positions of a path for a robot of `radius_m`, or None.

    If `goal` is unreachable, the path may end within `GOAL_TOLERANCE_M` of it.
    """
    cost_field = compute_cost_field(costmap, start, radius_m, goal)
    cell = costmap.position_to_cell(goal.x, goal.y)
    if not np.isfinite(cost_field.cost[cell]):
        cells = np.argwhere(np.isfinite(cost_field.cost))
        distances_m = np.linalg.norm(costmap.cells_to_positions(cells) - (goal.x, goal.y), axis=1)
        if distances_m.min() > GOAL_TOLERANCE_M:
            return None
        cell = tuple(cells[distances_m.argmin()])
    return costmap.cells_to_positions(cost_field.get_path_to(cell))


def overlay_local_costmap(
    global_costmap: Costmap, local_costmap: Costmap, map_from_odom: Pose2D, robot_pose: Pose2D
) -> Costmap:
    """Overlay `local_costmap` (in odom) on `global_costmap`. `robot_pose` is in the map frame."""
    local_costs = resample_costs(global_costmap, local_costmap, map_from_odom)
    local_mask = (local_costs != UNKNOWN).view(np.uint8)
    cv2.circle(
        local_mask,
        global_costmap.position_to_cell(robot_pose.x, robot_pose.y)[::-1],
        round(_LOCAL_ONLY_RADIUS_M / global_costmap.resolution),
        [1],
        -1,
    )
    return replace(global_costmap, cost=np.where(local_mask, local_costs, global_costmap.cost))
