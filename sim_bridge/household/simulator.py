"""The built-in simulator with a manipulator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from shapely import Point, Polygon

from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from eqa_nav.tasks.interaction import (
    Effect,
    Interaction,
    InteractionStatus,
    ObjectState,
    transform_position,
)
from eqa_nav.tasks.object_types import get_display_name, is_subtype
from sim_bridge.builtin.scene import MeshPart, Scene
from sim_bridge.builtin.world import BuiltinSimulator
from sim_bridge.household.appearance import build_object_parts
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.layered_renderer import LayeredRenderer
from sim_bridge.household.simulated_object import SimulatedObject
from sim_bridge.interactive import AIM_TOLERANCE_M, MAX_INTERACTION_RANGE_M
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom

_STANDOFF_M = 0.7  # Distance from an object that gives a good view of it.
_CANDIDATE_STRIDE = 4  # Floor cells between candidate positions.
_FRONT_WEIGHT = 0.2  # Preference for positions in front of the object, relative to distance error.
_CANDIDATES_PER_ATTEMPT = 10  # Each further attempt skips this many of the best positions.
_MAX_CANDIDATES = 400  # Positions checked in one attempt.
_ROOM_TOLERANCE_M = 0.2  # The robot may be this far outside the object's room, as in a doorway.


@dataclass(frozen=True, eq=False)
class Household:
    """A scene whose objects have state."""

    state: HouseholdState
    static_parts: Sequence[MeshPart]  # geometry that belongs to no object
    rooms: tuple[GroundTruthRoom, ...]
    split: str = "test"  # of the furniture
    # By object ID; replaces the generated parts while the object is closed.
    custom_parts: dict[str, list[MeshPart]] = field(default_factory=dict)


class HouseholdSimulator(BuiltinSimulator):
    """Implements `InteractiveSimulator`. `reset_robot` does not reset the objects."""

    def __init__(self, household: Household, robot: Robot) -> None:
        self.household_state = household.state
        self._household = household
        self._outlines = [Polygon(room.outline) for room in household.rooms]
        self._parts_cache: dict[str, tuple[object, list[MeshPart]]] = {}
        for instance, sim_object in enumerate(self.household_state, 1):
            sim_object.instance = instance
        fixtures = [
            sim_object
            for sim_object in self.household_state
            if "move" not in sim_object.affordances
        ]
        static_parts = [
            part
            for sim_object in fixtures
            if "open" not in sim_object.affordances
            for part in self._get_object_parts(sim_object)
        ]
        openable_parts = [
            part
            for sim_object in fixtures
            if "open" in sim_object.affordances
            for part in self._get_object_parts(sim_object)
        ]
        labels = tuple(
            GroundTruthObject(
                sim_object.instance,
                get_display_name(sim_object.object_type),
                None,
                self._find_room_index(sim_object),
                (*sim_object.low,),
                (*sim_object.high,),
            )
            for sim_object in self.household_state
            if sim_object.object_type != "Floor"
        )
        full_scene = Scene(
            [*household.static_parts, *static_parts, *openable_parts], labels, household.rooms
        )
        self._layered_renderer = LayeredRenderer(
            full_scene,
            [*household.static_parts, *static_parts],
            self._get_dynamic_parts,
            robot.intrinsics,
        )
        super().__init__(full_scene, robot, self._layered_renderer)

    def execute_interaction(self, step: Interaction) -> Effect:
        """Apply `step` (base frame) if its object is visible and within range."""
        sim_object = self._resolve_target(transform_position(step, self.pose))
        display_name = get_display_name(step.object_type)
        if sim_object is None:
            return Effect(InteractionStatus.NOT_FOUND, f"I see no {display_name} there.")
        if not self._is_in_range(sim_object, self.pose.x, self.pose.y):
            return Effect(InteractionStatus.OUT_OF_REACH, f"The {display_name} is out of reach.")
        gripper_pose = self.pose @ Pose2D(_STANDOFF_M)
        effect = self.household_state.apply_action(
            step.action, sim_object, (gripper_pose.x, gripper_pose.y)
        )
        if effect.status is InteractionStatus.DONE:
            self._layered_renderer.invalidate_dynamic_layer()
        return transform_position(effect, self.pose.inverse())

    def get_object_states(self) -> tuple[ObjectState, ...]:
        """Return the ground-truth state of every object, including hidden ones."""
        if held_object := self.household_state.held_object:
            self.household_state.move_object(
                held_object, (self.pose.x, self.pose.y, held_object.center[2])
            )
        base_from_world = self.pose.inverse()
        return tuple(
            transform_position(sim_object.get_object_state(), base_from_world)
            for sim_object in self.household_state
        )

    def teleport_to_object(self, object_id: str, attempt: int = 0) -> bool:
        """Teleport the robot in front of an object. Each `attempt` selects a different pose."""
        sim_object = self.household_state.objects[object_id]
        floor_plan = self.floor_plan
        if self._is_carried(sim_object) or sim_object.object_type == "Floor":
            return True
        cells = (
            np.argwhere(floor_plan.reachable[::_CANDIDATE_STRIDE, ::_CANDIDATE_STRIDE])
            * _CANDIDATE_STRIDE
        )
        positions = (cells[:, ::-1] + 0.5) * floor_plan.resolution_m + floor_plan.origin
        object_state = sim_object.get_object_state()
        distances_m = np.linalg.norm(positions - object_state.position[:2], axis=1)
        order = np.argsort(
            np.abs(distances_m - object_state.radius_m - _STANDOFF_M)
            - _FRONT_WEIGHT * (positions @ sim_object.forward_direction)
        )
        for x, y in positions[order[attempt * _CANDIDATES_PER_ATTEMPT :]][
            :_MAX_CANDIDATES
        ].tolist():
            if self._is_in_range(sim_object, x, y):
                self._set_pose(
                    Pose2D(
                        x, y, math.atan2(object_state.position[1] - y, object_state.position[0] - x)
                    )
                )
                return True
        return False

    def restore_state(
        self, objects: dict[str, SimulatedObject], pose: Pose2D | None = None
    ) -> None:
        """Restore the snapshot `objects`, with the robot at `pose` (None: the default start)."""
        self.household_state.objects = objects
        self._layered_renderer.invalidate_dynamic_layer()
        self.reset_robot(pose)

    def _is_carried(self, sim_object: SimulatedObject) -> bool:
        return any(
            other.held
            for other in (sim_object, *self.household_state.get_enclosing_receptacles(sim_object))
        )

    def _resolve_target(self, step: Interaction) -> SimulatedObject | None:
        visible_objects = [
            sim_object
            for sim_object in self.household_state
            if not self.household_state.is_hidden(sim_object)
        ]
        if step.object_id:
            return next(
                (sim_object for sim_object in visible_objects if sim_object.id == step.object_id),
                None,
            )
        point, tolerance_m = (
            (step.position, AIM_TOLERANCE_M)
            if step.position
            else ((self.pose.x, self.pose.y), MAX_INTERACTION_RANGE_M)
        )
        candidates = [
            sim_object
            for sim_object in visible_objects
            if is_subtype(sim_object.object_type, step.object_type)
            and not sim_object.held
            and sim_object.compute_distance(point) <= tolerance_m
        ]
        return min(
            candidates,
            key=lambda sim_object: (sim_object.compute_distance(point), sim_object.id),
            default=None,
        )

    def _find_room_index(self, sim_object: SimulatedObject) -> int:
        center = Point(sim_object.center[:2])
        return int(np.argmin([outline.distance(center) for outline in self._outlines]))

    def _is_in_range(self, sim_object: SimulatedObject, x: float, y: float) -> bool:
        """Return whether (`x`, `y`) is within range of `sim_object` and in the same room."""
        return self._is_carried(sim_object) or (
            sim_object.compute_distance((x, y)) <= MAX_INTERACTION_RANGE_M
            and self._outlines[self._find_room_index(sim_object)].distance(Point(x, y))
            < _ROOM_TOLERANCE_M
        )

    def _get_object_parts(self, sim_object: SimulatedObject) -> list[MeshPart]:
        if sim_object.id in self._household.custom_parts and not (
            sim_object.open and sim_object.object_type != "Toilet"
        ):
            return [
                replace(part, instance=sim_object.instance)
                for part in self._household.custom_parts[sim_object.id]
            ]
        state = (
            *sim_object.center,
            sim_object.open,
            sim_object.dirty,
            sim_object.cooked,
            sim_object.liquid,
        )
        if self._parts_cache.get(sim_object.id, (None,))[0] != state:
            self._parts_cache[sim_object.id] = (
                state,
                build_object_parts(sim_object, self._household.split),
            )
        return self._parts_cache[sim_object.id][1]

    def _get_dynamic_parts(self) -> list[MeshPart]:
        return [
            part
            for sim_object in self.household_state
            if sim_object.affordances & {"move", "open"}
            and not (self._is_carried(sim_object) or self.household_state.is_hidden(sim_object))
            for part in self._get_object_parts(sim_object)
        ]
