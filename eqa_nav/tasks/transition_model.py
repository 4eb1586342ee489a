"""The planner's model of each action's preconditions and effects. Simulators do not use it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from eqa_nav.tasks.interaction import ObjectState, TaskAction
from eqa_nav.tasks.object_types import (
    DRAIN_TYPES,
    KNIFE_TYPES,
    get_sliced_type,
    get_traits,
    is_valid_step,
)

WorldState = Mapping[str, ObjectState]  # by id


def get_min_slice_count(object_type: str) -> int:
    """Return the guaranteed number of slices from one object of `object_type`."""
    return {"Apple": 3, "Egg": 1}.get(object_type, 6)


def iter_receptacles(state: WorldState, object_state: ObjectState) -> Iterator[ObjectState]:
    """Yield the receptacles that contain `object_state`, innermost first."""
    for _ in state:
        if object_state.parent not in state:
            return
        object_state = state[object_state.parent]
        yield object_state


def list_contents(state: WorldState, receptacle_id: str) -> list[ObjectState]:
    """Return the objects directly in or on a receptacle."""
    return [object_state for object_state in state.values() if object_state.parent == receptacle_id]


def get_held_object(state: WorldState) -> ObjectState | None:
    """Return the object that the robot holds, or None."""
    return next((object_state for object_state in state.values() if object_state.held), None)


def is_closed_container(object_state: ObjectState) -> bool:
    """Return whether the object is a closed container. A toilet is a surface in either state."""
    return (
        {"open", "hold"} <= get_traits(object_state.object_type)
        and not object_state.open
        and object_state.object_type != "Toilet"
    )


def list_closed_containers(state: WorldState, object_state: ObjectState) -> list[ObjectState]:
    """Return the closed containers that enclose `object_state`, outermost first."""
    return [
        receptacle
        for receptacle in iter_receptacles(state, object_state)
        if is_closed_container(receptacle)
    ][::-1]


def is_effect_satisfied(action: TaskAction, object_state: ObjectState) -> bool:
    """Return whether `object_state` is already in the state that `action` produces."""
    return {
        TaskAction.PICKUP: object_state.held,
        TaskAction.OPEN: object_state.open,
        TaskAction.CLOSE: not object_state.open,
        TaskAction.TOGGLE_ON: object_state.on,
        TaskAction.TOGGLE_OFF: not object_state.on,
    }.get(action, False)


def is_action_applicable(state: WorldState, action: TaskAction, object_state: ObjectState) -> bool:
    """Return whether the preconditions of `action` hold, ignoring range and capacity."""
    if (
        not is_valid_step(action, object_state.object_type)
        or is_effect_satisfied(action, object_state)
        or list_closed_containers(state, object_state)
    ):
        return False
    held = get_held_object(state)
    match action:
        case TaskAction.PICKUP:
            return held is None
        case TaskAction.PLACE:
            return (
                bool(held)
                and not is_closed_container(object_state)
                and held not in (object_state, *iter_receptacles(state, object_state))
            )
        case TaskAction.OPEN:
            return not (object_state.object_type == "Microwave" and object_state.on)
        case TaskAction.TOGGLE_ON:
            return not (object_state.object_type == "Microwave" and object_state.open)
        case TaskAction.SLICE:
            return held is not None and held.object_type in KNIFE_TYPES
        case TaskAction.POUR:
            return held is not None and held is not object_state and bool(held.liquid)
    return True


def apply_action(
    state: WorldState, action: TaskAction, object_state: ObjectState
) -> dict[str, ObjectState]:
    """Return the state that results from applying `action` to `object_state`."""
    held = get_held_object(state)
    changed = [object_state]
    match action:
        case TaskAction.PICKUP:
            changed = [replace(object_state, held=True, parent="")]
        case TaskAction.PLACE if held:
            changed = [
                replace(held, held=False, parent=object_state.id, position=object_state.position)
            ]
        case TaskAction.OPEN | TaskAction.CLOSE:
            changed = [replace(object_state, open=action is TaskAction.OPEN)]
        case TaskAction.TOGGLE_ON | TaskAction.TOGGLE_OFF:
            changed = [replace(object_state, on=action is TaskAction.TOGGLE_ON)]
        case TaskAction.POUR if held:
            changed = [replace(held, liquid="")]
            changed += (
                []
                if object_state.object_type in DRAIN_TYPES
                else [replace(object_state, liquid=held.liquid)]
            )
        case TaskAction.SLICE:
            slice_indices = range(get_min_slice_count(object_state.object_type))
            changed = [
                replace(
                    object_state,
                    id=f"{object_state.id}/{index}",
                    object_type=get_sliced_type(object_state.object_type),
                )
                for index in slice_indices
            ]
            state = {
                object_id: other for object_id, other in state.items() if other is not object_state
            }
    next_state = {**state, **{updated.id: updated for updated in changed}}
    running = {
        other.controls or other.id: other.object_type for other in next_state.values() if other.on
    }
    for other in list(next_state.values()) if running else ():
        for receptacle in iter_receptacles(next_state, other):
            if receptacle.id in running:
                is_in_liquid = bool(next_state[other.parent].liquid)
                next_state[other.id] = _apply_appliance(other, running[receptacle.id], is_in_liquid)
    return next_state


def _apply_appliance(
    object_state: ObjectState, appliance_type: str, is_in_liquid: bool
) -> ObjectState:
    fillable = "fill" in get_traits(object_state.object_type)
    match appliance_type:
        case "Faucet":
            return replace(
                object_state, dirty=False, liquid=object_state.liquid or "water" * fillable
            )
        case "CoffeeMachine":
            return replace(object_state, liquid=object_state.liquid or "coffee" * fillable)
        case "Microwave" | "Toaster" | "StoveKnob" | "StoveBurner":
            is_cookable = (
                "cook" in get_traits(object_state.object_type) or object_state.object_type == "Egg"
            )
            return replace(
                object_state,
                cooked=is_cookable,
                boiled=object_state.boiled or (is_cookable and is_in_liquid),
            )
    return object_state
