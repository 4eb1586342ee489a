"""Selects the viewpoint with the highest information gain per driving cost.

A frontier is observed from a distance, because the camera sees no floor nearby. Furniture that was
observed only from beyond the target's detection range also counts as unexplored.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from eqa_nav.geometry import Pose2D, wrap_angle
from eqa_nav.mapping.costmap import LETHAL, UNKNOWN
from eqa_nav.mapping.dijkstra import DijkstraResult
from eqa_nav.mapping.scene import Scene
from eqa_nav.navigation.visibility import (
    BEARING_COUNT,
    compute_gain_by_bearing,
    mark_observed_cells,
)
from eqa_nav.robot import Robot

_EXPLORATION_RANGE_M = 4.5  # Range within which a view explores a cell.
_FLOOR_RANGE_M = 2.2  # Range within which a view determines whether there is floor.
_UNKNOWN_OPACITY = 0.02  # Per cell, since unknown space may contain a wall.
_FURNITURE_GAIN_WEIGHT = 1.5  # Unexplored area has weight 1.
_EDGE_GAIN_WEIGHT = 2.5
_MIN_GAIN_M2 = 0.6
_GAIN_EXPONENT = 0.6  # Below 1, so that nearby areas are completed instead of revisited.
_STOP_COST_M = 1.5  # Fixed cost of a stop, as a driving distance.
_SPACING_CELLS = 6  # Between candidate positions.
_VIEWPOINT_MARGIN_M = 0.06  # Clearance beyond the footprint at a viewpoint.
_SUFFICIENT_CLEARANCE_M = 0.5  # Larger clearances rank equally.
_EXPLORATION_MARGIN_M = 0.5  # These three extend the ranges that count as already observed.
_FLOOR_MARGIN_M = 0.3
_DETECTION_MARGIN_M = 0.3
_MAX_OPEN_FLOOR_COST = 60  # Costmap value below which floor can border a frontier.
_MIN_EXPLORATION_RANGE_M = 0.3  # Closer cells yield no gain.
_MIN_FURNITURE_RANGE_M = 0.5
_BLIND_RADIUS_MARGIN_M = 0.1
_USABLE_FOV_FRACTION = 0.85
_FULL_WINDOW_WEIGHT = 0.9  # Weights of the two angular smoothing windows.
_NARROW_WINDOW_WEIGHT = 0.1
_MIN_DRIVE_COST_M = 0.3  # On a shorter path, the robot arrives with its current heading.
_TURN_COST_WEIGHT = 0.5  # Cost of rotation time, relative to driving time.
_PANORAMIC_GAIN_WEIGHT = 0.3  # Weight of the gain summed over all headings.
_MIN_GAIN_SCALE = 0.3  # Lower bound on the relevance that scales the minimum gain.
_SWITCH_UTILITY_RATIO = 1.5  # Hysteresis: the utility ratio needed to replace the current goal.


@dataclass(frozen=True)
class ScoredViewpoint:
    """A candidate camera pose and its utility."""

    pose: Pose2D
    utility: float


def sample_reachable_cells(
    scene: Scene, cost_field: DijkstraResult, robot: Robot, spacing_cells: int
) -> NDArray[np.intp]:
    """Return (N, 2) reachable cells: the one with the most clearance in each lattice block.

    The lattice is fixed to the map, and its blocks have side `spacing_cells`.
    """
    costmap = scene.costmap
    has_clearance = np.isfinite(cost_field.cost) & (
        (costmap.clearance > robot.radius + _VIEWPOINT_MARGIN_M) | (cost_field.cost == 0)
    )
    cells = np.argwhere(has_clearance)
    cells = cells[
        np.argsort(
            -np.minimum(costmap.clearance[has_clearance], _SUFFICIENT_CLEARANCE_M), kind="stable"
        )
    ]
    blocks = (
        cells + np.rint(np.array(costmap.origin[::-1]) / costmap.resolution).astype(int)
    ) // spacing_cells
    return cells[np.unique(blocks @ [1 << 20, 1], return_index=True)[1]]


class FrontierMap:
    """The unobserved parts of one scene."""

    def __init__(
        self,
        scene: Scene,
        robot: Robot,
        visited_poses: Sequence[Pose2D],
        detection_range_m: float,
        first_view_id: int = 0,
    ) -> None:
        """Count as observed only `visited_poses` and the views from id `first_view_id` on.

        Furniture counts as observed within `detection_range_m`.
        """
        self._scene = scene
        self._robot = robot
        self._detection_range_m = detection_range_m
        costmap = scene.costmap
        resolution_m = scene.costmap.resolution
        unknown = costmap.cost == UNKNOWN
        lethal = costmap.cost == LETHAL
        opaque = cv2.dilate(scene.opaque.view(np.uint8), np.ones((3, 3))).view(bool)
        view_distances, stop_distances = np.full((2, *unknown.shape), np.inf, np.float32)
        for distances, poses, max_range_m in (
            (
                view_distances,
                [*scene.viewpoints[first_view_id:], *visited_poses],
                _EXPLORATION_RANGE_M + _EXPLORATION_MARGIN_M,
            ),
            (stop_distances, visited_poses, _FLOOR_RANGE_M + _FLOOR_MARGIN_M),
        ):
            for pose in poses:
                camera_cell = costmap.position_to_cell(pose.x, pose.y)
                mark_observed_cells(
                    distances,
                    opaque,
                    camera_cell,
                    pose.yaw,
                    scene.mount.horizontal_fov,
                    round(max_range_m / resolution_m),
                )
        self._unexplored_gain = np.float32(resolution_m**2) * (unknown & np.isinf(view_distances))
        self._furniture_gain = np.float32(_FURNITURE_GAIN_WEIGHT * resolution_m**2) * (
            lethal & (view_distances * resolution_m > detection_range_m + _DETECTION_MARGIN_M)
        )
        # The edge of the measured floor, where the unknown space is wide enough to drive into.
        wide_unknown = cv2.morphologyEx(
            (unknown & ~opaque).view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7))
        )
        beside_floor = cv2.dilate(
            (~unknown & (costmap.cost < _MAX_OPEN_FLOOR_COST)).view(np.uint8), np.ones((7, 7))
        )
        self._edge_gain = np.float32(_EDGE_GAIN_WEIGHT * resolution_m**2) * (
            np.logical_and(wide_unknown, beside_floor) & np.isinf(stop_distances)
        )
        self._opacity = np.maximum(opaque, np.float32(_UNKNOWN_OPACITY) * unknown)
        self._floor_opacity = lethal.astype(np.float32)

    def compute_gains(
        self, cells: NDArray[np.intp], relevance: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Return the relevant area in m^2 visible from each of the (N, 2) `cells` per heading."""
        resolution_m = self._scene.costmap.resolution
        bearing_gains = sum(
            compute_gain_by_bearing(
                cell_gains * relevance,
                opacity,
                cells,
                round(min_range_m / resolution_m),
                round(max_range_m / resolution_m),
            )
            for cell_gains, opacity, min_range_m, max_range_m in (
                (
                    self._unexplored_gain,
                    self._opacity,
                    _MIN_EXPLORATION_RANGE_M,
                    _EXPLORATION_RANGE_M,
                ),
                (
                    self._furniture_gain,
                    self._opacity,
                    _MIN_FURNITURE_RANGE_M,
                    self._detection_range_m,
                ),
                (
                    self._edge_gain,
                    self._floor_opacity,
                    self._scene.mount.blind_radius + _BLIND_RADIUS_MARGIN_M,
                    _FLOOR_RANGE_M,
                ),
            )
        )
        window_size = max(
            int(_USABLE_FOV_FRACTION * self._scene.mount.horizontal_fov / math.tau * BEARING_COUNT)
            | 1,
            3,
        )
        smoothed = uniform_filter1d(bearing_gains, window_size, axis=1, mode="wrap")
        # A second, narrower window centers the view on the gain.
        return window_size * (
            _FULL_WINDOW_WEIGHT * smoothed
            + _NARROW_WINDOW_WEIGHT
            * uniform_filter1d(smoothed, window_size // 2 + 1, axis=1, mode="wrap")
        )

    def select_best_viewpoint(
        self,
        pose: Pose2D,
        cost_field: DijkstraResult,
        relevance: NDArray[np.float32],
        current_goal: Pose2D | None,
    ) -> ScoredViewpoint | None:
        """Return the next viewpoint, or None. `current_goal` is kept unless clearly worse."""
        costmap = self._scene.costmap
        robot = self._robot
        cells = sample_reachable_cells(self._scene, cost_field, robot, _SPACING_CELLS)
        robot_cell = costmap.position_to_cell(pose.x, pose.y)
        goal_cell = (
            robot_cell
            if current_goal is None
            else costmap.position_to_cell(current_goal.x, current_goal.y)
        )
        cells = np.vstack([cells, robot_cell, goal_cell])
        gains = self.compute_gains(cells, relevance)
        positions = costmap.cells_to_positions(cells)
        headings = np.arange(BEARING_COUNT) * math.tau / BEARING_COUNT
        path_costs = cost_field.cost[tuple(cells.T)]
        arrival_yaws = np.where(
            path_costs > _MIN_DRIVE_COST_M,
            np.arctan2(positions[:, 1] - pose.y, positions[:, 0] - pose.x),
            pose.yaw,
        )
        rotation_rad = np.arccos(np.cos(arrival_yaws - pose.yaw))[:, None] + np.arccos(
            np.cos(headings - arrival_yaws[:, None])
        )
        cost = (
            _STOP_COST_M
            + path_costs[:, None]
            + _TURN_COST_WEIGHT * rotation_rad * robot.max_speed / robot.max_turn_rate
        )
        # A position with gain in all directions is worth more than its best single view.
        panoramic_gains = (
            gains.mean(axis=1, keepdims=True) * math.tau / self._scene.mount.horizontal_fov
        )
        utility = (gains + _PANORAMIC_GAIN_WEIGHT * panoramic_gains) ** _GAIN_EXPONENT / cost
        utility *= (
            gains
            > _MIN_GAIN_M2 * np.minimum(relevance[tuple(cells.T)], 1).clip(_MIN_GAIN_SCALE)[:, None]
        )
        position_index, heading_index = np.unravel_index(utility.argmax(), utility.shape)
        if utility[position_index, heading_index] <= 0:
            return None
        if current_goal is not None:
            current_utility = float(
                utility[-1, round(current_goal.yaw / math.tau * BEARING_COUNT) % BEARING_COUNT]
            )
            if _SWITCH_UTILITY_RATIO * current_utility > utility[position_index, heading_index]:
                return ScoredViewpoint(current_goal, current_utility)
        x, y = positions[position_index].tolist()
        selected_pose = Pose2D(x, y, wrap_angle(float(headings[heading_index])))
        return ScoredViewpoint(selected_pose, float(utility[position_index, heading_index]))
