"""The `Simulator` for `thor:NAME`, which also implements `Interactive`.

Unity's agent serves as the base and the manipulator. Its camera cannot be mounted like a robot's,
so images come from a third-party camera that follows the agent.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from eqa_nav.tasks.interaction import (
    Effect,
    Interaction,
    InteractionStatus,
    ObjectState,
    TaskAction,
    transform_position,
)
from sim_bridge.builtin.floor_plan import select_largest_floor_region
from sim_bridge.differential_drive import DifferentialDriveSimulator
from sim_bridge.interactive import AIM_TOLERANCE_M, MAX_INTERACTION_RANGE_M
from sim_bridge.procthor.house import parse_house
from sim_bridge.simulator import FloorPlan, is_position_reachable
from sim_bridge.thor import manipulation
from sim_bridge.thor.metadata import (
    JsonObject,
    compute_box_corners,
    create_true_object,
    extract_object_states,
    extract_rooms,
    get_thor_objects,
)
from sim_bridge.thor.unity import GRID_SIZE_M, UnityClient
from sim_bridge.unity_axes import point_from_unity, pose_from_unity, pose_to_unity

_AGENT_RADIUS_M = 0.2
_AGENT_ORIGIN_HEIGHT_M = 0.901  # Height of the standing agent's position above the floor.
_MAX_DEPTH_M = 19.5  # Unity returns its far plane, 20 m, where nothing is hit.
_MIN_POSITION_SPACING_M = 0.4  # Between the candidate positions near an object.
_MIN_HORIZON_DEG = -30  # Range of the agent's camera pitch in AI2-THOR.
_MAX_HORIZON_DEG = 60
_MAX_SEARCH_STEPS = 200_000  # Limit on the search for reachable positions.


class ThorSimulator(DifferentialDriveSimulator):
    """A scene in AI2-THOR."""

    def __init__(self, unity: UnityClient, robot: Robot) -> None:
        self._unity = unity
        self._robot = robot
        self._is_scene_modified = False
        self._cached_event: tuple[Pose2D, Any] | None = None
        try:
            house = None if isinstance(unity.scene, str) else parse_house(unity.scene, "The house")
            self._agent_height_m = (
                _AGENT_ORIGIN_HEIGHT_M if house else unity.metadata["agent"]["position"]["y"]
            )
            self._floor_height_m = self._agent_height_m - _AGENT_ORIGIN_HEIGHT_M
            if house and house.start:
                self._teleport_agent(house.start, force=True)
            self._spawn_pose = self._get_agent_pose()
            plan = self._build_floor_plan()
            self._add_camera()
            rooms = extract_rooms(unity.metadata, house)
            thor_objects = get_thor_objects(unity.metadata)
            self._instance_ids = {
                object_id: instance_id
                for instance_id, object_id in enumerate(sorted(thor_objects), 1)
            }
            objects = (
                create_true_object(
                    thor_objects[object_id], instance_id, rooms, self._floor_height_m
                )
                for object_id, instance_id in self._instance_ids.items()
            )
            super().__init__(robot, plan, tuple(objects), rooms)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Stop Unity."""
        self._unity.close()

    def reset_robot(self, start: Pose2D | None = None) -> None:
        """Restore the objects, and put the robot at `start` (default: AI2-THOR's spawn pose)."""
        default_start = (
            self._spawn_pose
            if is_position_reachable(self.floor_plan, self._spawn_pose.x, self._spawn_pose.y)
            else None
        )
        super().reset_robot(start or default_start)
        if self._is_scene_modified:
            self._unity.reload_scene()
            self._add_camera()
        self._is_scene_modified = False
        self._teleport_agent(self.pose, force=True)

    def render_instances(self, pose: Pose2D, stride: int = 1) -> NDArray[np.int32]:
        """Render the instance id of every `stride`-th pixel, with the base at world `pose`."""
        packed_image, colors_by_id = self._render_segmentation(pose, stride)
        instance_ids_by_color = {
            color: self._instance_ids.get(object_id, 0) for object_id, color in colors_by_id.items()
        }
        visible_colors, inverse_indices = np.unique(packed_image, return_inverse=True)
        return np.array(
            [instance_ids_by_color.get(color, 0) for color in visible_colors], np.int32
        )[inverse_indices].reshape(packed_image.shape)

    def get_object_states(self) -> tuple[ObjectState, ...]:
        """Return the ground-truth state of every object, occluded or not, in the base frame."""
        base_from_world = self.pose.inverse()
        return tuple(
            transform_position(object_state, base_from_world)
            for object_state in extract_object_states(self._unity.metadata, self._floor_height_m)
        )

    def execute_interaction(self, step: Interaction) -> Effect:
        """Apply `step` to the object with its id, or else to the nearest object of its type.

        Distance is measured from the position of `step`, in the base frame, or else from the robot.
        """
        aim_point = transform_position(step, self.pose).position
        visible_ids = self._find_visible_object_ids()
        candidates = [
            (
                self._compute_box_distance(thor_object, aim_point or (self.pose.x, self.pose.y)),
                object_id,
                thor_object,
            )
            for object_id, thor_object in get_thor_objects(self._unity.metadata).items()
            if (
                object_id == step.object_id
                if step.object_id
                else thor_object["objectType"] == step.object_type
            )
            and (thor_object["visible"] or object_id in visible_ids)
        ]
        if not candidates or (
            aim_point and not step.object_id and min(candidates)[0] > AIM_TOLERANCE_M
        ):
            return Effect(InteractionStatus.NOT_FOUND, f"No {step.object_type} shows there.")
        _, object_id, target = min(candidates)
        position = next(
            object_state.position
            for object_state in self.get_object_states()
            if object_state.id == object_id
        )
        effect: Effect | None = Effect(
            InteractionStatus.OUT_OF_REACH, f"The {step.object_type} is too far."
        )
        if (
            self._compute_box_distance(target, (self.pose.x, self.pose.y))
            <= MAX_INTERACTION_RANGE_M
        ):
            effect = manipulation.check_preconditions(self._unity.metadata, step.action, target)
        return replace(
            effect or self.perform_action(step.action, object_id),
            object_id=object_id,
            position=position,
        )

    def perform_action(self, action: TaskAction, object_id: str) -> Effect:
        """Apply `action` to `object_id`, regardless of visibility and distance."""
        self._is_scene_modified = True
        self._cached_event = None
        return manipulation.perform_thor_action(self._unity, action, object_id)

    def teleport_to_object(self, object_id: str, attempt: int = 0) -> bool:
        """Teleport the robot to face `object_id`, and return whether that succeeded.

        Each value of `attempt` selects a different position.
        """
        if (thor_object := get_thor_objects(self._unity.metadata).get(object_id)) is None:
            return False
        min_corner, max_corner = np.array(
            compute_box_corners(thor_object["axisAlignedBoundingBox"], self._floor_height_m)
        )[:, :2]
        distances_m = np.linalg.norm(
            self._reachable_positions - self._reachable_positions.clip(min_corner, max_corner),
            axis=1,
        )
        positions = self._reachable_positions[distances_m < MAX_INTERACTION_RANGE_M][
            np.abs(
                distances_m[distances_m < MAX_INTERACTION_RANGE_M] - MAX_INTERACTION_RANGE_M / 2
            ).argsort()
        ]
        while len(positions):
            (x, y) = positions[0].tolist()
            (dx, dy) = (min_corner + max_corner) / 2 - positions[0]
            positions = positions[
                np.linalg.norm(positions - positions[0], axis=1) > _MIN_POSITION_SPACING_M
            ]
            pose = Pose2D(x, y, math.atan2(dy, dx))
            if (attempt := attempt - 1) < 0 and self._teleport_agent(pose, force=False):
                self._set_pose(pose)
                return True
        return False

    def _render_rgbd(self) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        return self._render_event(self.pose).third_party_camera_frames[0][
            ..., :3
        ].copy(), self._render_depth(1)

    def _render_depth(self, stride: int) -> NDArray[np.float32]:
        depth = self._render_event(self.pose).third_party_depth_frames[0][::stride, ::stride]
        return np.where((depth > 0) & (depth < _MAX_DEPTH_M), depth, np.nan).astype(np.float32)

    def _is_path_free(self, path: Sequence[Pose2D]) -> bool:
        """Also move Unity's agent, which collides with objects opened since the floor plan."""
        end = path[-1]
        self._cached_event = None
        if end.distance_to(self.pose) > 0:
            if super()._is_path_free(path) and self._teleport_agent(end, force=False):
                return True
            self._teleport_agent(Pose2D(self.pose.x, self.pose.y, end.yaw), force=True)
            return False
        return end == self.pose or self._teleport_agent(end, force=True)

    def _resolve_discrete_motion(self, path: Sequence[Pose2D]) -> tuple[Pose2D, bool]:
        collided = not self._is_path_free(path)
        return self._get_agent_pose(), collided

    def _get_agent_pose(self) -> Pose2D:
        agent = self._unity.metadata["agent"]
        return pose_from_unity(agent["position"], agent["rotation"])

    def _teleport_agent(self, pose: Pose2D, force: bool) -> bool:
        position, rotation = pose_to_unity(pose, self._agent_height_m)
        horizon_deg = min(
            max(round(math.degrees(self._robot.camera_tilt)), _MIN_HORIZON_DEG), _MAX_HORIZON_DEG
        )
        self._cached_event = None
        event = (self._unity.send_checked_action if force else self._unity.send_action)(
            "TeleportFull",
            position=position,
            rotation=rotation,
            horizon=horizon_deg,
            standing=True,
            forceAction=force,
        )
        return bool(event.metadata["lastActionSuccess"])

    def _build_floor_plan(self) -> FloorPlan:
        event = self._unity.send_checked_action(
            "GetReachablePositions", maxStepCount=_MAX_SEARCH_STEPS
        )
        xy = np.array([point_from_unity(entry)[:2] for entry in event.metadata["actionReturn"]])
        min_center = xy.min(axis=0) - GRID_SIZE_M
        columns, rows = np.rint((xy - min_center) / GRID_SIZE_M).astype(int).T
        reachable_mask = np.zeros((rows.max() + 2, columns.max() + 2), bool)
        reachable_mask[rows, columns] = True
        clearance_m = reachable_mask * (
            (ndimage.distance_transform_edt(reachable_mask) - 1) * GRID_SIZE_M + _AGENT_RADIUS_M
        )
        min_x, min_y = (min_center - GRID_SIZE_M / 2).tolist()
        free_mask = clearance_m >= self._robot.radius
        return select_largest_floor_region(
            clearance_m.astype(np.float32), free_mask, (min_x, min_y), GRID_SIZE_M, self._robot
        )

    @cached_property
    def _reachable_positions(self) -> NDArray[np.float64]:
        plan = self.floor_plan
        return (np.argwhere(plan.reachable)[:, ::-1] + 0.5) * plan.resolution_m + plan.origin

    def _compute_camera_pose(self, pose: Pose2D) -> dict[str, dict[str, float]]:
        robot = self._robot
        position, rotation = pose_to_unity(
            pose @ Pose2D(robot.camera_forward), self._floor_height_m + robot.camera_height
        )
        return {
            "position": position,
            "rotation": {**rotation, "x": math.degrees(robot.camera_tilt)},
        }

    def _add_camera(self) -> None:
        intrinsics = self._robot.intrinsics
        vertical_fov_deg = math.degrees(2 * math.atan(intrinsics.height / 2 / intrinsics.fy))
        self._unity.send_checked_action(
            "AddThirdPartyCamera",
            fieldOfView=vertical_fov_deg,
            **self._compute_camera_pose(self._spawn_pose),
        )

    def _render_event(self, pose: Pose2D) -> Any:
        if self._cached_event is None or self._cached_event[0] != pose:
            camera_pose = self._compute_camera_pose(pose)
            event = self._unity.send_checked_action(
                "UpdateThirdPartyCamera", thirdPartyCameraId=0, **camera_pose
            )
            self._cached_event = pose, event
        return self._cached_event[1]

    def _render_segmentation(
        self, pose: Pose2D, stride: int
    ) -> tuple[NDArray[np.int64], dict[str, int]]:
        """Return the segmentation image and each object's color, with RGB packed into an int."""
        event = self._render_event(pose)
        channel_weights = np.array([1 << 16, 1 << 8, 1])
        image = event.third_party_instance_segmentation_frames[0][::stride, ::stride]
        colors_by_id = {
            entry["name"]: int(entry["color"] @ channel_weights)
            for entry in event.metadata["colors"]
        }
        return image @ channel_weights, {
            object_id: color for object_id, color in colors_by_id.items() if "|" in object_id
        }

    def _find_visible_object_ids(self) -> set[str]:
        packed_image, colors_by_id = self._render_segmentation(self.pose, 1)
        visible_colors = set(np.unique(packed_image).tolist())
        return {object_id for object_id, color in colors_by_id.items() if color in visible_colors}

    def _compute_box_distance(self, thor_object: JsonObject, point: Sequence[float]) -> float:
        """Return the distance in meters from `point`, (x, y) or (x, y, z), to the object's box."""
        min_corner, max_corner = np.array(
            compute_box_corners(thor_object["axisAlignedBoundingBox"], self._floor_height_m)
        )[:, : len(point)]
        return float(np.linalg.norm(np.clip(point, min_corner, max_corner) - point))
