"""Assisted execution (section 5.2 of the paper): the extra steps around one plan step.

"In a receptacle" is interpreted as inside a closed one, so that a pan stays on its burner.
"""

import math
from collections.abc import Callable, Generator

from eqa_nav.tasks.interaction import Effect, InteractionStatus, ObjectState, TaskAction
from eqa_nav.tasks.object_types import SURFACE_TYPES, get_traits, is_valid_step
from eqa_nav.tasks.transition_model import (
    WorldState,
    get_held_object,
    is_closed_container,
    is_effect_satisfied,
    list_closed_containers,
    list_contents,
)

AssistedStepGenerator = Generator[
    tuple[TaskAction, str], Effect, Effect
]  # yields an action and an object's id
_MAX_POSITION_RETRIES = 3  # Retries from other base positions after OUT_OF_REACH.
_MAX_SURFACE_ATTEMPTS = 4  # Surfaces tried when placing the held object.


class ExecutionAssistant:
    """Expands a plan step into a generator that yields interactions and receives their effects."""

    def __init__(self, get_state: Callable[[], WorldState]) -> None:
        self._get_state = get_state

    def execute_step(self, action: TaskAction, object_id: str) -> AssistedStepGenerator:
        """Execute one plan step and return the effect of that step itself."""
        object_state = self._get_state()[object_id]
        if not is_valid_step(action, object_state.object_type):
            return (yield action, object_id)
        if is_effect_satisfied(action, object_state):
            return Effect(InteractionStatus.DONE, "That was so already.", object_id)
        match action:
            case TaskAction.PICKUP if not get_held_object(self._get_state()):
                return (
                    yield from self._act_with_doors_open(
                        action, object_id, list_closed_containers(self._get_state(), object_state)
                    )
                )
            case TaskAction.PLACE if get_held_object(self._get_state()):
                return (yield from self._place_held_object(object_state))
            case TaskAction.OPEN | TaskAction.CLOSE if object_state.on:
                yield from self._attempt_action(TaskAction.TOGGLE_OFF, object_id)
            case TaskAction.TOGGLE_ON | TaskAction.TOGGLE_OFF if (
                object_state.open and "hold" in get_traits(object_state.object_type)
            ):
                yield from self._attempt_action(TaskAction.CLOSE, object_id)
            case TaskAction.SLICE if list_closed_containers(self._get_state(), object_state):
                yield from self._move_to_counter(object_state)
        return (yield from self._attempt_action(action, object_id))

    def _attempt_action(self, action: TaskAction, object_id: str) -> AssistedStepGenerator:
        effect = yield action, object_id
        for _ in range(_MAX_POSITION_RETRIES):
            if effect.status is InteractionStatus.OUT_OF_REACH:
                effect = yield action, object_id
        return effect

    def _act_with_doors_open(
        self, action: TaskAction, object_id: str, doors: list[ObjectState]
    ) -> AssistedStepGenerator:
        for door in doors:
            yield from self.execute_step(TaskAction.OPEN, door.id)
        effect = yield from self._attempt_action(action, object_id)
        if action is TaskAction.PLACE:
            for other in list_contents(self._get_state(), object_id):
                if effect.status is InteractionStatus.FULL and "move" in get_traits(
                    other.object_type
                ):
                    yield from self._move_to_counter(other, object_id)
                    effect = yield from self._attempt_action(action, object_id)
        for door in reversed(doors):
            yield from self._attempt_action(TaskAction.CLOSE, door.id)
        return effect

    def _place_held_object(self, target: ObjectState) -> AssistedStepGenerator:
        if "move" in get_traits(target.object_type) and list_closed_containers(
            self._get_state(), target
        ):
            yield from self._move_to_counter(target)
        doors = [target] if is_closed_container(target) else []
        return (yield from self._act_with_doors_open(TaskAction.PLACE, target.id, doors))

    def _move_to_counter(
        self, object_state: ObjectState, excluded_id: str = ""
    ) -> Generator[tuple[TaskAction, str], Effect, None]:
        """Move an object to a counter, then pick up the previously held object again."""
        held = get_held_object(self._get_state())
        if held:
            yield from self._place_on_surface(excluded_id)
        if (
            yield from self.execute_step(TaskAction.PICKUP, object_state.id)
        ).status is InteractionStatus.DONE:
            yield from self._place_on_surface(excluded_id)
        if held:
            yield from self.execute_step(TaskAction.PICKUP, held.id)

    def _place_on_surface(
        self, excluded_id: str
    ) -> Generator[tuple[TaskAction, str], Effect, None]:
        surfaces = [
            surface
            for surface in self._get_state().values()
            if surface.object_type in SURFACE_TYPES and surface.id != excluded_id
        ]
        surfaces.sort(
            key=lambda surface: (
                surface.object_type != "CounterTop",
                math.hypot(*surface.position[:2]),
            )
        )
        for surface in surfaces[:_MAX_SURFACE_ATTEMPTS]:
            if (
                yield from self._attempt_action(TaskAction.PLACE, surface.id)
            ).status is InteractionStatus.DONE:
                return
