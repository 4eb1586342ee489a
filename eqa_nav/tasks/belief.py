"""The belief over objects, built from camera detections and interaction results.

The detector gives labels and positions but no state. Dishes are therefore assumed dirty, doors
closed and switches off until a step shows otherwise. An object is a hypothesis until a step
confirms it.
"""

import math
from collections import Counter
from dataclasses import replace

from eqa_nav.geometry import Pose2D
from eqa_nav.tasks.interaction import (
    Effect,
    Interaction,
    InteractionStatus,
    ObjectState,
    TaskAction,
    transform_position,
)
from eqa_nav.tasks.object_types import get_traits
from eqa_nav.tasks.transition_model import apply_action, get_held_object, iter_receptacles

Position3D = tuple[float, ...]

_FAUCET_OFFSET_M = 0.2  # Assumed height of a faucet above its basin.
_MIN_FAUCET_HEIGHT_M = 0.9  # Lower limit of the assumed faucet height.
_MAX_RELOCATED_RADIUS_M = 0.25  # A fixed receptacle up to this size moves to a placed object.
_OBSTRUCTION_RADIUS_M = 0.2  # Assumed radius of an object that fills a receptacle.


def _estimate_faucet_position(basin_position: Position3D) -> Position3D:
    """Return the assumed position of a basin's faucet."""
    return (*basin_position[:2], max(basin_position[2] + _FAUCET_OFFSET_M, _MIN_FAUCET_HEIGHT_M))


class ObjectBelief:
    """Object states in the map frame, keyed by ids that this class assigns."""

    def __init__(self) -> None:
        self.state: dict[str, ObjectState] = {}
        self.refutation_counts: Counter[str] = Counter()  # refuted hypotheses, by type
        self._refuted: list[tuple[str, Position3D, bool]] = []  # type, position, behind a door
        # The manipulator's id of each confirmed object.
        self._manipulator_ids: dict[str, str] = {}
        self._object_count = 0

    def add_object(
        self, object_type: str, position: Position3D, radius_m: float = 0.0, parent: str = ""
    ) -> ObjectState:
        """Add a hypothesis at `position` (map frame), with a faucet if it is a basin.

        `radius_m` is half the shorter side of its footprint. `parent` is its receptacle's id, or
        "".
        """
        self._object_count += 1
        object_id = f"{object_type} {self._object_count}"
        dirty = {"soil", "move"} <= get_traits(object_type)
        self.state[object_id] = ObjectState(
            object_id, object_type, position, radius_m, parent, dirty=dirty
        )
        if object_type.endswith("Basin"):
            faucet = self.add_object("Faucet", _estimate_faucet_position(position), radius_m)
            self.state[faucet.id] = replace(faucet, controls=object_id)
        return self.state[object_id]

    def find_nearby_object(
        self, object_type: str, position: Position3D, max_distance_m: float
    ) -> ObjectState | None:
        """Return an unheld `object_type` within `max_distance_m` of `position`, or None."""
        nearby_objects = (
            object_state
            for object_state in self.state.values()
            if math.dist(object_state.position, position) < max_distance_m
        )
        return next(
            (
                object_state
                for object_state in nearby_objects
                if object_state.object_type == object_type and not object_state.held
            ),
            None,
        )

    def is_refuted(
        self, object_type: str, position: Position3D, max_distance_m: float, inside: bool = False
    ) -> bool:
        """Return whether a step found no `object_type` within `max_distance_m` of `position`.

        `inside` selects the refutations behind a door instead of those in the open.
        """
        return any(
            (refuted_type, refuted_inside) == (object_type, inside)
            and math.dist(refuted_position, position) < max_distance_m
            for refuted_type, refuted_position, refuted_inside in self._refuted
        )

    def is_confirmed(self, object_id: str) -> bool:
        """Return whether an interaction has confirmed the object."""
        return object_id in self._manipulator_ids

    def make_interaction(self, action: TaskAction, object_id: str) -> Interaction:
        """Return the manipulator request for `action`, with its position in the map frame."""
        object_state = self.state[object_id]
        return Interaction(
            action,
            object_state.object_type,
            self._manipulator_ids.get(object_id, ""),
            object_state.position,
        )

    def transform_objects(self, new_from_old: Pose2D) -> None:
        """Apply `new_from_old`, a change of the map frame, and clear the refutations."""
        self.state = {
            object_id: transform_position(object_state, new_from_old)
            for object_id, object_state in self.state.items()
        }
        self._refuted.clear()

    def record_effect(self, action: TaskAction, object_id: str, effect: Effect) -> None:
        """Update the belief with `effect`, whose position is in the map frame."""
        object_state = self.state[object_id]
        held = get_held_object(self.state)
        if effect.status is InteractionStatus.NOT_FOUND:
            self.refute_object(object_state)
            return
        if effect.object_id:
            object_state = self._merge_duplicate(object_state, effect.object_id)
        if effect.status in (InteractionStatus.DONE, InteractionStatus.ALREADY):
            self._manipulator_ids.setdefault(object_id, "")
            self.state = apply_action(self.state, action, object_state)
        affected_id = (
            held.id
            if held and action is TaskAction.PLACE and effect.status is InteractionStatus.DONE
            else object_id
        )
        if effect.position:
            self._relocate_object(affected_id, effect.position)
        if (
            affected_id != object_id
            and "move" not in get_traits(object_state.object_type)
            and not object_state.radius_m > _MAX_RELOCATED_RADIUS_M
        ):
            self._relocate_object(object_id, effect.position or object_state.position)
        for faucet in list(self.state.values()) if effect.position else ():
            # An unconfirmed faucet follows its basin's corrected position.
            if faucet.controls == object_id and not self.is_confirmed(faucet.id):
                self._relocate_object(faucet.id, _estimate_faucet_position(effect.position))
        if effect.in_the_way:
            self.add_object(
                effect.in_the_way,
                effect.position or object_state.position,
                _OBSTRUCTION_RADIUS_M,
                object_id,
            )

    def _merge_duplicate(self, object_state: ObjectState, manipulator_id: str) -> ObjectState:
        """Merge a hypothesis with the known object that has the same `manipulator_id`, if any."""
        duplicate_id = next(
            (
                other_id
                for other_id, other_manipulator_id in self._manipulator_ids.items()
                if other_manipulator_id == manipulator_id and other_id != object_state.id
            ),
            "",
        )
        self._manipulator_ids[object_state.id] = manipulator_id
        if duplicate_id in self.state and "move" in get_traits(object_state.object_type):
            self._refuted.append(
                (object_state.object_type, object_state.position, bool(object_state.parent))
            )
            self.refutation_counts[object_state.object_type] += 1
            self.state[object_state.id] = replace(self.state.pop(duplicate_id), id=object_state.id)
            del self._manipulator_ids[duplicate_id]
        return self.state[object_state.id]

    def _relocate_object(self, object_id: str, position: Position3D) -> None:
        for other in list(self.state.values()):
            inside = any(
                receptacle.id == object_id for receptacle in iter_receptacles(self.state, other)
            )
            is_movable = object_id in self.state and "move" in get_traits(
                self.state[object_id].object_type
            )
            if (
                other.id == object_id
                or other.id.startswith(f"{object_id}/")
                or (inside and (is_movable or other.id not in self._manipulator_ids))
            ):
                self.state[other.id] = replace(other, position=position)

    def refute_object(self, object_state: ObjectState) -> None:
        """Remove a hypothesis and the unconfirmed hypotheses that depend on it."""
        parent = self.state.get(object_state.parent)
        self._refuted.append(
            (
                object_state.object_type,
                object_state.position,
                bool(parent and "open" in get_traits(parent.object_type)),
            )
        )
        self.refutation_counts[object_state.object_type] += 1
        for other in list(self.state.values()):
            is_dependent = (
                object_state.id in (other.controls, other.parent)
                or other.id == object_state.controls
            )
            if other is object_state or (is_dependent and other.id not in self._manipulator_ids):
                del self.state[other.id]
                self._refuted += [(other.object_type, other.position, False)] * (
                    other.id == object_state.controls
                )
