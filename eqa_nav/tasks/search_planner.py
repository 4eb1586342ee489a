"""The default planner: parses the goal, searches for a plan, and replans after failures."""

from collections.abc import Sequence

from eqa_nav.errors import EqaNavError
from eqa_nav.tasks.goal_parser import AmbiguousGoalError, parse_location_hints, parse_task
from eqa_nav.tasks.interaction import Interaction, InteractionStatus, ObjectState, TaskAction
from eqa_nav.tasks.object_types import SURFACE_TYPES, get_display_name
from eqa_nav.tasks.partial_plan import (
    FailureHistory,
    InfeasiblePlanError,
    ObjectNotFoundError,
    ObjectSearchRequired,
    PartialPlan,
)
from eqa_nav.tasks.planner_interface import (
    Attempt,
    Decision,
    DecisionType,
    RefusalReason,
    TaskProgress,
)
from eqa_nav.tasks.subgoals import plan_task
from eqa_nav.tasks.task import HouseholdTask, TaskName
from eqa_nav.tasks.transition_model import WorldState, is_action_applicable, list_contents

_OPEN_ENDED_TASKS = (TaskName.CLEAN, TaskName.PUT_ON, TaskName.PUT_IN_ONE)


class SearchPlanner:
    """Follows one plan until a step fails or the next step's preconditions do not hold."""

    def __init__(self, task: HouseholdTask | None = None) -> None:
        """An oracle supplies `task`. If it is None, the task is parsed from the conversation."""
        self._task = task
        self._failure_history = FailureHistory()
        self._processed_attempt_count = 0
        self._plan: list[Interaction] = []

    def decide_next_step(self, progress: TaskProgress) -> Decision:
        """Return the next decision. No step is issued until the entire task can be planned."""
        state = {object_state.id: object_state for object_state in progress.object_states}
        for attempt in progress.attempts[self._processed_attempt_count :]:
            self._record_attempt(attempt, state)
        self._processed_attempt_count = len(progress.attempts)
        if door := _find_empty_opened_container(progress.attempts, state):
            return Decision(
                DecisionType.ACT, step=Interaction(TaskAction.CLOSE, door.object_type, door.id)
            )
        try:
            self._task = self._task or parse_task(progress.dialog)
            if not self._plan or not _is_step_applicable(self._plan[0], state):
                self._plan = self._compute_plan(self._task, progress)
        except AmbiguousGoalError as error:
            return Decision(DecisionType.ASK, str(error))
        except EqaNavError as error:
            return Decision(DecisionType.REFUSE, str(error))
        except InfeasiblePlanError as error:
            reason = (
                RefusalReason.OBJECT_NOT_FOUND
                if isinstance(error, ObjectNotFoundError)
                else RefusalReason.INFEASIBLE
            )
            return Decision(
                DecisionType.REFUSE, f"I cannot do that: {error}.", refusal_reason=reason
            )
        except ObjectSearchRequired as error:
            hints = parse_location_hints(progress.dialog)
            receptacle_types = tuple(
                receptacle_type
                for object_type in error.object_types
                for receptacle_type in hints.get(object_type, ())
            )
            return Decision(
                DecisionType.FIND,
                object_types=error.object_types,
                receptacle_types=receptacle_types,
            )
        if not self._plan:
            return _make_final_decision(self._task, progress)
        return Decision(DecisionType.ACT, step=self._plan.pop(0))

    def _compute_plan(self, task: HouseholdTask, progress: TaskProgress) -> list[Interaction]:
        partial_plan = PartialPlan(
            progress.object_states,
            self._failure_history,
            lambda object_type: (
                not progress.is_complete and object_type not in progress.missing_types
            ),
        )
        try:
            plan_task(partial_plan, task)
        except ObjectSearchRequired:
            # An "all" task is open-ended, so known objects are handled before searching for more.
            if not (task.name in _OPEN_ENDED_TASKS and partial_plan.steps):
                raise
            partial_plan.release_held_object()
        return partial_plan.steps

    def _record_attempt(self, attempt: Attempt, state: WorldState) -> None:
        status = attempt.effect.status
        object_id = attempt.step.object_id
        if status is not InteractionStatus.DONE or attempt.step.action is TaskAction.SLICE:
            self._plan = []
        if status is InteractionStatus.FULL and object_id in state:
            content_count = len(list_contents(state, object_id))
            estimated_capacity = (
                content_count
                if state[object_id].object_type in SURFACE_TYPES
                else (content_count + 1) // 2
            )
            self._failure_history.capacities[object_id] = min(
                estimated_capacity, self._failure_history.capacities.get(object_id, content_count)
            )
        elif status not in (InteractionStatus.DONE, InteractionStatus.ALREADY):
            self._failure_history.failure_counts[object_id] += 1


def _make_final_decision(task: HouseholdTask, progress: TaskProgress) -> Decision:
    """End the task. With partial observation, "all" covers only the objects that were found."""
    if progress.is_complete or task.name not in _OPEN_ENDED_TASKS:
        return Decision(DecisionType.DONE, f"Done: {task}.")
    completed_actions = [
        attempt.step.action
        for attempt in progress.attempts
        if attempt.effect.status is InteractionStatus.DONE
    ]
    if TaskAction.PICKUP not in completed_actions:
        return Decision(
            DecisionType.REFUSE,
            f"I can find no {get_display_name(task.params[0])} that needs it.",
            refusal_reason=RefusalReason.OBJECT_NOT_FOUND,
        )
    return Decision(DecisionType.DONE, f"Done, for all that I could find: {task}.")


def _is_step_applicable(step: Interaction, state: WorldState) -> bool:
    return step.object_id in state and is_action_applicable(
        state, step.action, state[step.object_id]
    )


def _find_empty_opened_container(
    attempts: Sequence[Attempt], state: WorldState
) -> ObjectState | None:
    """Return the container that was just opened for an object that was not in it, or None."""
    for not_found_count, attempt in enumerate(reversed(attempts)):
        if attempt.effect.status is not InteractionStatus.NOT_FOUND:
            door = state.get(attempt.step.object_id)
            was_opened = (
                not_found_count and attempt.step.action is TaskAction.OPEN and door and door.open
            )
            return door if was_opened and door and not list_contents(state, door.id) else None
    return None
