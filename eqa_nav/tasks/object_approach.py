"""Drives within manipulator range of an object, exploring if no path is known yet."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import count

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D
from eqa_nav.motion import Intent, Outcome
from eqa_nav.navigation.frontiers import FrontierMap, sample_reachable_cells
from eqa_nav.navigation.path_planner import compute_cost_field
from eqa_nav.navigation.script import Situation, Step, go_and_look, look_around
from eqa_nav.navigation.visibility import compute_visible_fraction
from eqa_nav.robot import Robot
from eqa_nav.tasks.executor import StepGenerator
from eqa_nav.tasks.interaction import ObjectState
from eqa_nav.tasks.object_types import get_display_name

# Standoff distances are measured from the side of an object.
_PREFERRED_STANDOFF_M = 0.75
_MAX_STANDOFF_M = 1.25  # The manipulator's range is 1.5 m.
_MIN_WALL_LENGTH_M = 1.2  # The manipulator cannot reach across a longer occluder.
_DETECTION_RANGE_M = 2.2  # Small objects are detectable within this distance.
_SHARED_APPROACH_DISTANCE_M = 0.45  # Objects this close share one approach pose.
_MAX_ATTEMPTS = 30  # Default limit on the drives toward one object.
_MIN_STANDOFF_M = 0.2  # Closer base positions are rejected.
_STATIONARY_TOLERANCE_M = 0.05  # A smaller displacement keeps the last approach valid.
_POSITION_TOLERANCE_M = 0.1  # Within this distance of the goal, the base only rotates.
_HEADING_TOLERANCE_RAD = 0.5  # A smaller heading error needs no rotation.
_FAILED_POSE_RADIUS_M = 0.5  # Positions this close to a failed pose are rejected.
_PATH_COST_WEIGHT = 0.2  # Weight of the path cost relative to the standoff error.
_CURRENT_CELL_BONUS_M = 0.5  # Preference for not driving at all.
# The disk around the target that never counts as a wall.
_TARGET_RADIUS_SCALE = 1.3
_MIN_TARGET_RADIUS_M = 0.08
_TARGET_MARGIN_M = 0.07
# Exploration relevance decays exponentially with the distance from the target.
_MAX_RELEVANCE = 4
_MIN_RELEVANCE = 0.05
_RELEVANCE_DECAY_M = 1.5


class ObjectApproach:
    """Navigation for one task job. Positions are in the map frame."""

    def __init__(self, robot: Robot, state: Situation) -> None:
        self._robot = robot
        self._state = state
        self._has_scanned = False
        self._viewpoints: list[Pose2D] = []
        # The base pose and the object position of the last successful approach.
        self._last_approach: tuple[Pose2D, tuple[float, ...]] | None = None

    def wait_for_result[T](self, future: Future[T], reason: str) -> StepGenerator[T]:
        """Keep the base stationary until `future` completes, and return its result."""
        step = Step(Intent.WAIT, self._state.pose, reason)
        while not future.done():
            yield step
        return future.result()

    def run_initial_scan(self) -> StepGenerator[None]:
        """Rotate in place once before the first drive."""
        if not self._has_scanned:
            self._has_scanned = True
            yield from look_around(self._state)

    def explore_frontier(self, relevance: NDArray[np.float32], reason: str) -> StepGenerator[bool]:
        """Drive to the best frontier viewpoint. Return False if none remains.

        `relevance` holds one weight for each costmap cell.
        """
        state = self._state
        cost_field = compute_cost_field(state.scene.costmap, state.pose, self._robot.radius)
        frontiers = FrontierMap(state.scene, self._robot, self._viewpoints, _DETECTION_RANGE_M)
        if (
            viewpoint := frontiers.select_best_viewpoint(state.pose, cost_field, relevance, None)
        ) is None:
            return False
        self._viewpoints.append(viewpoint.pose)
        yield from go_and_look(state, viewpoint.pose, reason)
        return True

    def approach_object(
        self,
        object_state: ObjectState,
        failed_poses: Sequence[Pose2D],
        max_attempts: int = _MAX_ATTEMPTS,
    ) -> StepGenerator[bool]:
        """Stop in front of an object, facing it and avoiding `failed_poses`. Return success."""
        yield from self.run_initial_scan()
        if self._last_approach and not failed_poses:
            pose, position = self._last_approach
            if (
                pose.distance_to(self._state.pose) < _STATIONARY_TOLERANCE_M
                and math.dist(position[:2], object_state.position[:2]) < _SHARED_APPROACH_DISTANCE_M
            ):
                return True
        if arrived := (yield from self._drive_to_object(object_state, failed_poses, max_attempts)):
            self._last_approach = self._state.pose, object_state.position
        return arrived

    def _drive_to_object(
        self, object_state: ObjectState, failed_poses: Sequence[Pose2D], max_attempts: int
    ) -> StepGenerator[bool]:
        state = self._state
        reason = f"going to the {get_display_name(object_state.object_type)}"
        failed_poses = list(failed_poses)
        for attempt_count in count(1):
            pose = self._select_approach_pose(object_state, failed_poses)
            if pose is not None:
                is_at_position = pose.distance_to(state.pose) < _POSITION_TOLERANCE_M
                if is_at_position and abs(state.pose.turn_to(pose)) < _HEADING_TOLERANCE_RAD:
                    return True
                step = Step(Intent.TURN if is_at_position else Intent.GO, pose, reason)
                yield step
                while state.outcome not in (Outcome.ARRIVED, Outcome.BLOCKED):
                    yield step
                if state.outcome is Outcome.ARRIVED:
                    return True
                failed_poses.append(pose)
            if attempt_count >= max_attempts or not (
                pose
                or (yield from self.explore_frontier(self._compute_relevance(object_state), reason))
            ):
                break
        return False

    def _select_approach_pose(
        self, object_state: ObjectState, failed_poses: Sequence[Pose2D]
    ) -> Pose2D | None:
        state = self._state
        costmap = self._state.scene.costmap
        center = np.array(object_state.position[:2])
        cost_field = compute_cost_field(costmap, state.pose, self._robot.radius)
        cells = sample_reachable_cells(state.scene, cost_field, self._robot, spacing_cells=2)
        cells = np.vstack([cells, costmap.position_to_cell(state.pose.x, state.pose.y)])
        positions = costmap.cells_to_positions(cells)
        distances_m = np.linalg.norm(positions - center, axis=1) - object_state.radius_m
        valid_mask = (distances_m < _MAX_STANDOFF_M) & (distances_m > _MIN_STANDOFF_M)
        for pose in failed_poses:
            valid_mask &= (
                np.linalg.norm(positions - (pose.x, pose.y), axis=1) > _FAILED_POSE_RADIUS_M
            )
        if not valid_mask.any():
            return None
        cells = cells[valid_mask]
        positions = positions[valid_mask]
        distances_m = distances_m[valid_mask]
        target_cell = costmap.position_to_cell(*center)
        visible_mask = (
            compute_visible_fraction(
                self._compute_wall_mask(target_cell, object_state.radius_m),
                cells,
                np.array([target_cell]),
            )
            > 0
        )
        path_costs = cost_field.cost[tuple(cells.T)]
        best_index = np.where(
            visible_mask,
            np.abs(distances_m - _PREFERRED_STANDOFF_M)
            + _PATH_COST_WEIGHT * path_costs
            - _CURRENT_CELL_BONUS_M * (path_costs == 0),
            np.inf,
        ).argmin()
        x, y = positions[best_index].tolist()
        return (
            Pose2D(x, y, math.atan2(center[1] - y, center[0] - x))
            if visible_mask[best_index]
            else None
        )

    def _compute_wall_mask(
        self, target_cell: tuple[int, int], radius_m: float
    ) -> NDArray[np.bool_]:
        scene = self._state.scene
        resolution_m = scene.costmap.resolution
        dilated = cv2.dilate(scene.opaque.view(np.uint8), np.ones((2, 2)))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(dilated)
        is_wall = (
            np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) * resolution_m
            > _MIN_WALL_LENGTH_M
        )
        walls = (is_wall[labels.astype(np.intp)] & (labels > 0)).view(np.uint8)
        cv2.circle(
            walls,
            target_cell[::-1],
            round(
                (max(_TARGET_RADIUS_SCALE * radius_m, _MIN_TARGET_RADIUS_M) + _TARGET_MARGIN_M)
                / resolution_m
            ),
            [0],
            -1,
        )
        return walls.view(bool)

    def _compute_relevance(self, object_state: ObjectState) -> NDArray[np.float32]:
        costmap = self._state.scene.costmap
        positions = costmap.cells_to_positions(np.moveaxis(np.indices(costmap.cost.shape), 0, -1))
        distances_m = np.linalg.norm(positions - object_state.position[:2], axis=2)
        return (
            (_MAX_RELEVANCE * np.exp((distances_m.min() - distances_m) / _RELEVANCE_DECAY_M))
            .clip(_MIN_RELEVANCE)
            .astype(np.float32)
        )
