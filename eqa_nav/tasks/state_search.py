"""Breadth-first search over the states of the few objects that a subgoal involves."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from eqa_nav.tasks.interaction import ObjectState, TaskAction
from eqa_nav.tasks.transition_model import (
    WorldState,
    apply_action,
    get_held_object,
    is_action_applicable,
    iter_receptacles,
)

ObjectAction = tuple[TaskAction, str]  # an action and an object's id
_REVERSIBLE_ACTIONS = [
    action for action in TaskAction if action not in (TaskAction.SLICE, TaskAction.POUR)
]
_MAX_STATES = 4000  # The search fails after visiting this many states.


def find_shortest_plan(
    state: WorldState,
    is_goal: Callable[[WorldState], bool],
    focus_ids: Sequence[str],
    surface_id: str,
) -> list[ObjectAction] | None:
    """Return the shortest sequence of moves that satisfies `is_goal`, or None.

    Moves act on the objects in `focus_ids`, open their containers, and place the held object on
    `surface_id` ("" if there is no surface).
    """
    held = get_held_object(state)
    relevant_objects = [
        state[object_id]
        for object_id in (*focus_ids, surface_id, held.id if held else "")
        if object_id in state
    ]
    receptacles = {
        receptacle.id: receptacle
        for object_state in relevant_objects
        for receptacle in iter_receptacles(state, object_state)
    }
    start: WorldState = {
        object_state.id: object_state for object_state in relevant_objects
    } | receptacles
    queue = deque([(start, list[ObjectAction]())])
    visited = {tuple(start.values())}
    while queue and len(visited) < _MAX_STATES:
        current_state, moves = queue.popleft()
        if is_goal(current_state):
            return moves
        for action, object_state in _iter_candidate_moves(
            current_state, focus_ids, surface_id, list(receptacles)
        ):
            if is_action_applicable(current_state, action, object_state):
                next_state = apply_action(current_state, action, object_state)
                if (state_key := tuple(next_state.values())) not in visited:
                    visited.add(state_key)
                    queue.append((next_state, [*moves, (action, object_state.id)]))
    return None


def _iter_candidate_moves(
    state: WorldState, focus_ids: Sequence[str], surface_id: str, receptacle_ids: Sequence[str]
) -> Iterator[tuple[TaskAction, ObjectState]]:
    for object_ids, actions in (
        ([surface_id], [TaskAction.PLACE]),
        (receptacle_ids, [TaskAction.TOGGLE_OFF, TaskAction.OPEN]),
        (focus_ids, _REVERSIBLE_ACTIONS),
    ):
        yield from (
            (action, state[object_id])
            for object_id in object_ids
            if object_id in state
            for action in actions
        )
