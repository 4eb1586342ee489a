"""Section 4.3's expert: the best view, a Lazy Theta* path to it, and greedy actions along it."""

import math
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from eqa_lab.eqa.visibility import BestView, find_best_view
from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.pointcloud_eqa.theta_star import run_lazy_theta_star
from eqa_nav.geometry import Pose2D, wrap_angle
from eqa_nav.pointcloud_eqa.actions import ActionSizes, DiscreteAction
from sim_bridge.simulator import GroundTruth, GroundTruthObject

_CLEARANCE_MARGIN_M = 0.07  # Added to the robot radius, for the tracking error of discrete turns.
_MIN_CONNECTED_FRACTION = 0.9  # Of the floor with that margin, in its largest region.
_SEARCH_CELL_SIZE_M = 0.04  # Resolution of the coarse search grid.
_LOOKAHEAD_STEPS = 6  # Distance to the steering target, in forward steps.
_HEADING_TOLERANCE_TURNS = 0.8  # In turn steps. Above 0.5, so that the heading does not oscillate.
_CORNER_TOLERANCE_STEPS = 0.7  # A corner within this many forward steps is reached.
_MAX_AVOIDANCE_TURNS = 5  # Extra turn steps that are tried each way if a step collides.
_EXTRA_STEP_BUDGET = 4  # Forward steps allowed for a segment beyond twice its length.

ExpertPath = tuple[
    tuple[Pose2D, ...], tuple[DiscreteAction, ...]
]  # (pose before each action, actions)


class ShortestPathExpert:
    """Finds shortest paths in one scene."""

    def __init__(self, truth: GroundTruth, radius_m: float, action_sizes: ActionSizes) -> None:
        self._truth = truth
        self._floor = GroundTruthFloor(truth.floor_plan)
        self._action_sizes = action_sizes
        plan = truth.floor_plan
        regions, region_count = ndimage.label(
            plan.reachable & (plan.clearance_m >= radius_m + _CLEARANCE_MARGIN_M)
        )
        # The margin is dropped if it disconnects the floor at narrow doors.
        areas = np.bincount(regions.ravel())[1:]
        is_connected = region_count and areas.max() > _MIN_CONNECTED_FRACTION * areas.sum()
        self.clearance_plan = (
            replace(plan, reachable=regions == 1 + areas.argmax()) if is_connected else plan
        )
        self._search_floors = [
            GroundTruthFloor(self.clearance_plan.downsample_grid(_SEARCH_CELL_SIZE_M)),
            self._floor,
        ]

    def find_best_view(self, target: GroundTruthObject) -> BestView | None:
        """Return the best view of `target` among the poses where a path can end, or None."""
        restricted_truth = SimpleNamespace(
            floor_plan=self.clearance_plan, render_instances=self._truth.render_instances
        )
        return find_best_view(cast(GroundTruth, restricted_truth), target)

    def find_path(self, start: Pose2D, goal: Pose2D) -> ExpertPath | None:
        """Return a collision-free path from `start` to `goal` that ends with STOP, or None."""
        for floor in self._search_floors:
            corners = run_lazy_theta_star(
                floor.reachable, floor.find_nearest_cell(start), floor.find_nearest_cell(goal)
            )
            if corners is not None:
                polyline = np.array([*floor.grid.cells_to_positions(corners), (goal.x, goal.y)])
                if path := self._follow_polyline(start, polyline, goal.yaw):
                    return path
        return None

    def _follow_polyline(
        self, start: Pose2D, polyline: NDArray[np.float64], final_heading_rad: float
    ) -> ExpertPath | None:
        step_m = self._action_sizes.forward_step
        turn_rad = math.radians(self._action_sizes.turn_step)
        poses = [start]
        actions = list[DiscreteAction]()

        def append_turns(turn_count: int) -> None:
            for _ in range(abs(turn_count)):
                actions.append(DiscreteAction.LEFT if turn_count > 0 else DiscreteAction.RIGHT)
                poses.append(self._action_sizes.apply_action(poses[-1], actions[-1]))

        for (ax, ay), (bx, by) in pairwise(polyline.tolist()):
            length_m = math.hypot(bx - ax, by - ay) + 1e-9
            end = Pose2D(bx, by)
            step_budget = round(2 * length_m / step_m) + _EXTRA_STEP_BUDGET
            while (remaining_m := poses[-1].distance_to(end)) > _CORNER_TOLERANCE_STEPS * step_m:
                if (step_budget := step_budget - 1) < 0:
                    return None
                pose = poses[-1]
                fraction_from_end = min(
                    max(remaining_m - _LOOKAHEAD_STEPS * step_m, 0.0) / length_m, 1.0
                )
                x, y = bx + (ax - bx) * fraction_from_end, by + (ay - by) * fraction_from_end
                heading_error_turns = (
                    wrap_angle(math.atan2(y - pose.y, x - pose.x) - pose.yaw) / turn_rad
                )
                # Near a corner, it is sufficient to pass within half a step of it.
                tolerance_turns = max(
                    _HEADING_TOLERANCE_TURNS,
                    math.asin(min(0.5 * step_m / remaining_m, 1.0)) / turn_rad,
                )
                preferred_turns = round(heading_error_turns) * (
                    abs(heading_error_turns) > tolerance_turns
                )
                candidate_turns = sorted(
                    range(
                        preferred_turns - _MAX_AVOIDANCE_TURNS,
                        preferred_turns + _MAX_AVOIDANCE_TURNS + 1,
                    ),
                    key=lambda candidate: abs(candidate - preferred_turns),
                )
                for turn_count in candidate_turns:
                    turned_pose = pose @ Pose2D(yaw=turn_count * turn_rad)
                    if self._floor.apply_action(
                        turned_pose, DiscreteAction.FORWARD, self._action_sizes
                    ):
                        break
                else:
                    return None
                append_turns(turn_count)
                actions.append(DiscreteAction.FORWARD)
                poses.append(self._action_sizes.apply_action(poses[-1], DiscreteAction.FORWARD))
        append_turns(round(wrap_angle(final_heading_rad - poses[-1].yaw) / turn_rad))
        return tuple(poses), (*actions, DiscreteAction.STOP)
