"""A partial plan: the steps so far and the state that they are predicted to produce."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from eqa_nav.tasks.interaction import Interaction, ObjectState, TaskAction
from eqa_nav.tasks.object_types import SURFACE_TYPES, get_display_name, is_subtype
from eqa_nav.tasks.state_search import find_shortest_plan
from eqa_nav.tasks.transition_model import (
    WorldState,
    apply_action,
    get_held_object,
    iter_receptacles,
    list_closed_containers,
    list_contents,
)

_SINGLE_CAPACITY_TYPES = ("CoffeeMachine", "Toaster", "StoveBurner")
_DOOR_COST_M = 2.0  # Driving distance equivalent to opening and closing one door.
_SURFACE_RANK_COST_M = 2  # Multiplies the square root of a surface's index in SURFACE_TYPES.
_MAX_OBJECT_FAILURES = 3  # An object is no longer used after this many failed steps.


class InfeasiblePlanError(Exception):
    """The current alternative is infeasible. The message gives the reason."""


class ObjectNotFoundError(InfeasiblePlanError):
    """No object of a required type is known, and no search for one remains."""


class ObjectSearchRequired(Exception):
    """The plan needs one more object of `object_types`, which a search may find."""

    def __init__(self, object_types: Sequence[str]) -> None:
        self.object_types = tuple(object_types)


@dataclass
class FailureHistory:
    """Receptacle capacities and failure counts, learned from failed steps."""

    capacities: dict[str, int] = field(default_factory=dict)  # object count at which each is full
    failure_counts: Counter[str] = field(default_factory=Counter)  # failed steps, by object id


class PartialPlan:
    """Accumulates the steps that achieve a sequence of subgoals."""

    def __init__(
        self,
        object_states: Iterable[ObjectState],
        failure_history: FailureHistory,
        is_findable: Callable[[str], bool],
    ) -> None:
        self.state: WorldState = {object_state.id: object_state for object_state in object_states}
        self.steps: list[Interaction] = []
        self.is_findable = is_findable
        self._failure_history = failure_history
        self._robot_position: tuple[float, ...] = (0.0, 0.0)

    def list_objects(self, *names: str) -> list[ObjectState]:
        """Return the objects of the types or classes in `names`, lowest access cost first."""
        matches = [
            object_state
            for object_state in self.state.values()
            if any(is_subtype(object_state.object_type, name) for name in names)
        ]
        basin_parent_types = {
            object_state.object_type.removesuffix("Basin")
            for object_state in matches
            if object_state.object_type.endswith("Basin")
        }
        return sorted(
            (
                object_state
                for object_state in matches
                if object_state.object_type not in basin_parent_types
            ),
            key=self._compute_access_cost,
        )

    def list_usable_objects(self, *names: str) -> list[ObjectState]:
        """Return the objects below the failure limit. Raise an exception if there are none."""
        matches = self.list_objects(*names)
        if usable_objects := [
            object_state
            for object_state in matches
            if self._failure_history.failure_counts[object_state.id] < _MAX_OBJECT_FAILURES
        ]:
            return usable_objects
        self.request_search(*names)
        if not matches:
            raise ObjectNotFoundError(format_not_found(names[0]))
        raise InfeasiblePlanError(f"I could not use the {get_display_name(names[0])}")

    def request_search(self, *names: str) -> None:
        """Raise ObjectSearchRequired if a search may find another object of any of `names`."""
        if findable_names := [name for name in names if self.is_findable(name)]:
            raise ObjectSearchRequired(findable_names)

    def try_alternatives(self, alternatives: Iterable[Callable[[], None]]) -> None:
        """Apply the first feasible alternative, rolling back the infeasible ones."""
        checkpoint = (self.state, self._robot_position)
        step_count = len(self.steps)
        failures = []
        for alternative in alternatives:
            try:
                return alternative()
            except InfeasiblePlanError as error:
                failures.append(error)
                self.state, self._robot_position = checkpoint
                del self.steps[step_count:]
        raise failures[0]

    def achieve_subgoal(self, is_goal: Callable[[WorldState], bool], *focus_ids: str) -> None:
        """Append the steps that satisfy `is_goal`, then switch off whatever they switched on."""
        surface_id = self._select_surface(focus_ids[0])
        moves = find_shortest_plan(self.state, is_goal, focus_ids, surface_id)
        if moves is None and not surface_id:
            self.request_search(*SURFACE_TYPES[:2])
            raise InfeasiblePlanError("there is nowhere to put things down")
        if moves is None:
            raise InfeasiblePlanError(
                "I found no way to use the "
                f"{get_display_name(self.state[focus_ids[0]].object_type)}"
            )
        for action, object_id in moves:
            self.append_step(action, object_id)
        for action, object_id in moves:
            if action is TaskAction.TOGGLE_ON and self.state[object_id].on:
                self.append_step(TaskAction.TOGGLE_OFF, object_id)

    def append_step(self, action: TaskAction, object_id: str) -> None:
        """Append one step and update the predicted state."""
        object_state = self.state[object_id]
        self.steps.append(Interaction(action, object_state.object_type, object_id))
        self.state = apply_action(self.state, action, object_state)
        self._robot_position = object_state.position

    def pick_up_object(self, object_id: str) -> None:
        """Pick up an object, and close the containers that were opened for it."""
        doors = list_closed_containers(self.state, self.state[object_id])
        self.achieve_subgoal(lambda state: state[object_id].held, object_id)
        for door in reversed(doors):
            self.append_step(TaskAction.CLOSE, door.id)

    def place_object(
        self,
        object_id: str,
        target_id: str,
        should_keep: Callable[[ObjectState], bool] = lambda _: False,
    ) -> None:
        """Move an object into a receptacle, first freeing capacity if necessary.

        Contents for which `should_keep` returns True are not removed.
        """
        if not self.is_inside(object_id, target_id):
            self.free_capacity(target_id, should_keep)
            self._carry_object(object_id, target_id)

    def _carry_object(self, object_id: str, target_id: str) -> None:
        self.pick_up_object(object_id)
        step_count = len(self.steps)
        self.achieve_subgoal(
            lambda state: state[object_id].parent == target_id, target_id, object_id
        )
        for step in self.steps[step_count:][::-1]:
            if step.action is TaskAction.OPEN and step.object_type != "Box":
                self.append_step(TaskAction.CLOSE, step.object_id)

    def free_capacity(self, target_id: str, should_keep: Callable[[ObjectState], bool]) -> None:
        """Remove objects from a receptacle that is known to be full."""
        object_type = self.state[target_id].object_type
        capacity = self._failure_history.capacities.get(
            target_id, 1 if object_type in _SINGLE_CAPACITY_TYPES else math.inf
        )
        while len(occupants := list_contents(self.state, target_id)) >= capacity:
            removable = [
                occupant
                for occupant in occupants
                if not should_keep(occupant)
                and self._failure_history.failure_counts[occupant.id] < _MAX_OBJECT_FAILURES
            ]
            if not removable:
                raise InfeasiblePlanError(
                    f"there is no room in the {get_display_name(object_type)}"
                )
            self.place_on_surface(
                max(removable, key=lambda object_state: object_state.radius_m).id,
                excluded_id=target_id,
            )

    def place_on_surface(self, object_id: str, excluded_id: str = "") -> None:
        """Place an object on the nearest counter or table other than `excluded_id`."""
        if not (surface_id := self._select_surface(object_id, excluded_id)):
            self.request_search(*SURFACE_TYPES[:2])
            raise InfeasiblePlanError("there is nowhere to put things down")
        self._carry_object(object_id, surface_id)

    def release_held_object(self) -> None:
        """Place the held object, if any, on a surface."""
        if held := get_held_object(self.state):
            self.place_on_surface(held.id)

    def is_inside(self, object_id: str, target_id: str) -> bool:
        """Return whether an object is in or on `target_id`, at any depth."""
        return any(
            receptacle.id == target_id
            for receptacle in iter_receptacles(self.state, self.state[object_id])
        )

    def _select_surface(self, object_id: str, excluded_id: str = "") -> str:
        object_state = self.state[object_id]
        position = self._robot_position if object_state.held else object_state.position
        surfaces = [
            (
                math.dist(position[:2], surface.position[:2])
                + _SURFACE_RANK_COST_M * SURFACE_TYPES.index(surface.object_type) ** 0.5,
                surface.id,
            )
            for surface in self.state.values()
            if surface.object_type in SURFACE_TYPES and surface.id != excluded_id
            if surface.id not in self._failure_history.capacities
            and self._failure_history.failure_counts[surface.id] < _MAX_OBJECT_FAILURES
        ]
        return min(surfaces, default=(0, ""))[1]

    def _compute_access_cost(self, object_state: ObjectState) -> float:
        distance_m = math.dist(self._robot_position[:2], object_state.position[:2])
        return (
            -1.0
            if object_state.held
            else distance_m + _DOOR_COST_M * len(list_closed_containers(self.state, object_state))
        )


def format_not_found(name: str) -> str:
    """Return the message that no object of type or class `name` was found."""
    return f"I can find no {get_display_name(name)}"
