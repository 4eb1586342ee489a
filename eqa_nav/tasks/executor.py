"""Executes a planner's steps within limits, and reports any appliance that is left on."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Protocol

from eqa_nav.navigation.script import Step
from eqa_nav.settings import TaskParameters
from eqa_nav.tasks.assisted_execution import ExecutionAssistant
from eqa_nav.tasks.interaction import (
    Effect,
    Interaction,
    InteractionStatus,
    ObjectState,
    TaskAction,
)
from eqa_nav.tasks.object_types import KNIFE_TYPES, get_display_name, is_subtype
from eqa_nav.tasks.planner_interface import (
    COMMANDER,
    DRIVER,
    Attempt,
    Decision,
    DecisionType,
    RefusalReason,
    TaskProgress,
    Utterance,
)
from eqa_nav.tasks.prompts import describe_step, is_affirmative
from eqa_nav.tasks.transition_model import WorldState

type StepGenerator[T] = Generator[Step, None, T]  # yields base commands until it returns
_HAZARDOUS_APPLIANCES = (
    "Candle CoffeeMachine Faucet Microwave ShowerHead StoveBurner StoveKnob Toaster"
)
_MAX_QUESTIONS = 3  # Limit on clarification questions in one task.


class ExecutionBackend(Protocol):
    """Navigation and object knowledge for the executor. Positions are in the base frame."""

    is_complete: bool  # whether `list_objects` returns every object in the scene
    missing_types: tuple[str, ...]  # types of which it can find no more

    def wait_for_result[T](self, future: Future[T], reason: str) -> StepGenerator[T]:
        """Keep the base stationary until `future` completes, and return its result."""

    def announce_step(self, reason: str) -> StepGenerator[None]:
        """Stop the base, and publish the step and the `warning` before the manipulator moves."""

    def list_objects(self) -> StepGenerator[tuple[ObjectState, ...]]:
        """Return the known objects."""

    def find_object(
        self, object_types: Sequence[str], receptacle_types: Sequence[str]
    ) -> StepGenerator[None]:
        """Make one more object of `object_types` known, or add them to `missing_types`."""

    def approach_object(
        self, action: TaskAction, object_state: ObjectState, attempt_index: int
    ) -> StepGenerator[Interaction | None]:
        """Move within range and return the request to send, or None if that fails.

        Each `attempt_index` uses a different base position.
        """

    def record_effect(self, action: TaskAction, object_id: str, effect: Effect) -> None:
        """Record the result of an interaction."""


@dataclass(frozen=True)
class ExecutorCallbacks:
    """The executor's connections to the planner, the manipulator and the user."""

    request_decision: Callable[[TaskProgress], Future[Decision]]
    request_interaction: Callable[[Interaction], Future[Effect]]
    ask_user: Callable[[str], Future[str]]  # returns "" if the user does not answer


def make_completed_future[T](value: T) -> Future[T]:
    """Return a future whose result is `value`."""
    future: Future[T] = Future()
    future.set_result(value)
    return future


class TaskAbortedError(Exception):
    """The task must stop immediately. The message gives the reason."""


class TaskExecutor:
    """Executes one task and then switches off the appliances that it switched on."""

    def __init__(
        self,
        dialog: Sequence[Utterance],
        callbacks: ExecutorCallbacks,
        parameters: TaskParameters,
        confirm: bool,
    ) -> None:
        self.attempts: list[Attempt] = []  # the plan's steps
        # Every interaction, including assistance and switching off.
        self.sent_interactions: list[Attempt] = []
        # DONE, REFUSE or ASK if the planner ended the task.
        self.final_decision_type: DecisionType | None = None
        self.refusal_reason = RefusalReason.UNSPECIFIED  # that of the final decision
        self.dialog = list(dialog)
        self._callbacks = callbacks
        self._parameters = parameters
        self._confirm = confirm
        self._sequence_number = 0
        self._current_step = ""
        self._state: WorldState = {}
        self._out_of_reach_counts: Counter[str] = Counter()
        # Types of the appliances that may be on, by object id.
        self._active_appliances: dict[str, str] = {}
        self._unknown_outcome_steps: set[tuple[TaskAction, str]] = set()

    @property
    def plan_lines(self) -> list[str]:
        """The completed interactions and the current one, for display."""
        lines = [
            f"{attempt.effect.status}: {attempt.step.action} {attempt.step.object_type}"
            for attempt in self.sent_interactions
        ]
        return lines + [f"now: {self._current_step}"] * bool(self._current_step)

    @property
    def warning(self) -> str:
        """A message naming the appliances that the robot may have left on, or ""."""
        names = " and the ".join(map(get_display_name, self._active_appliances.values()))
        return f"The {names} may still be on." if names else ""

    def run_task(self, backend: ExecutionBackend, switch_off: bool = True) -> StepGenerator[str]:
        """Execute the task and return the termination reason.

        `switch_off=False` leaves appliances on, since the paper's protocol scores that state.
        """
        try:
            termination_reason = yield from self._follow_planner(backend)
        except TaskAbortedError as error:
            termination_reason = str(error)
        if switch_off:
            yield from self._switch_off_appliances(backend)
        return f"{termination_reason} {self.warning}".strip()

    def _follow_planner(self, backend: ExecutionBackend) -> StepGenerator[str]:
        failure_count = question_count = 0
        while True:
            object_states = yield from self._fetch_objects(backend)
            self._sequence_number += 1
            progress_fields = (
                tuple(self.dialog),
                object_states,
                backend.missing_types,
                backend.is_complete,
                tuple(self.attempts),
            )
            decision_future = self._callbacks.request_decision(
                TaskProgress("", self._sequence_number, *progress_fields)
            )
            decision = yield from backend.wait_for_result(decision_future, "planning")
            if decision.decision_type is DecisionType.FIND:
                yield from backend.find_object(decision.object_types, decision.receptacle_types)
            elif decision.decision_type is DecisionType.ACT:
                if len(self.attempts) >= self._parameters.max_steps:
                    return f"I stopped at the limit of {self._parameters.max_steps} steps."
                effect = yield from self._execute_step(backend, decision.step)
                self.attempts.append(Attempt(decision.step, effect))
                failure_count += effect.status is not InteractionStatus.DONE
                if failure_count >= self._parameters.max_failures:
                    return f"I gave up after {failure_count} failed steps. {effect.message}"
            else:
                question_count = question_count + 1
                answer = ""
                if decision.decision_type is DecisionType.ASK and question_count <= _MAX_QUESTIONS:
                    answer = yield from self._ask_user(backend, decision.message)
                if not answer:
                    self.final_decision_type = decision.decision_type
                    self.refusal_reason = decision.refusal_reason
                    return decision.message
                self.dialog += [Utterance(DRIVER, decision.message), Utterance(COMMANDER, answer)]

    def _ask_user(self, backend: ExecutionBackend, question: str) -> StepGenerator[str]:
        return (
            yield from backend.wait_for_result(self._callbacks.ask_user(question), question)
        ).strip()

    def _fetch_objects(self, backend: ExecutionBackend) -> StepGenerator[tuple[ObjectState, ...]]:
        object_states = yield from backend.list_objects()
        self._state = {object_state.id: object_state for object_state in object_states}
        return object_states

    def _execute_step(self, backend: ExecutionBackend, step: Interaction) -> StepGenerator[Effect]:
        target = self._resolve_target(step)
        if (
            target is None
            and not backend.is_complete
            and step.object_type not in backend.missing_types
        ):
            yield from backend.find_object([step.object_type], ())
            yield from self._fetch_objects(backend)
            target = self._resolve_target(step)
        if target is None:
            return Effect(
                InteractionStatus.NOT_FOUND, f"I can find no {get_display_name(step.object_type)}."
            )
        if self._parameters.execution == "direct":
            return (yield from self._execute_interaction(backend, step.action, target.id))
        assisted_steps = ExecutionAssistant(lambda: self._state).execute_step(
            step.action, target.id
        )
        try:
            move = next(assisted_steps)
            while True:
                effect = yield from self._execute_interaction(backend, *move)
                yield from self._fetch_objects(backend)
                if effect.status is not InteractionStatus.DONE and move[1] not in self._state:
                    return effect
                move = assisted_steps.send(effect)
        except StopIteration as stop:
            return stop.value

    def _resolve_target(self, step: Interaction) -> ObjectState | None:
        """Return the object with the step's id, or else the nearest of its type (section 5.1)."""
        if step.object_id in self._state:
            return self._state[step.object_id]
        candidates = [
            object_state
            for object_state in self._state.values()
            if is_subtype(object_state.object_type, step.object_type)
        ]
        return min(
            candidates,
            key=lambda candidate: (candidate.held, math.hypot(*candidate.position[:2])),
            default=None,
        )

    def _execute_interaction(
        self, backend: ExecutionBackend, action: TaskAction, object_id: str
    ) -> StepGenerator[Effect]:
        object_state = self._state[object_id]
        description = describe_step(action, object_state.object_type)
        if (action, object_id) in self._unknown_outcome_steps:
            return Effect(InteractionStatus.UNKNOWN, f"I will not try to {description} again.")
        self._current_step = f"{action} {object_state.object_type}"
        request = yield from backend.approach_object(
            action, object_state, self._out_of_reach_counts[object_id]
        )
        effect = Effect(
            InteractionStatus.OUT_OF_REACH,
            f"I cannot get to the {get_display_name(object_state.object_type)}.",
        )
        if request is not None:
            needs_permission = self._confirm and self._is_hazard(action, object_state)
            if needs_permission and not is_affirmative(
                (yield from self._ask_user(backend, f"May I {description}?"))
            ):
                self._current_step = ""
                raise TaskAbortedError(f"I stopped, having no permission to {description}.")
            newly_on = action is TaskAction.TOGGLE_ON and object_id not in self._active_appliances
            if newly_on:  # The appliance may be on from now on, whatever the result.
                self._active_appliances[object_id] = object_state.object_type
            yield from backend.announce_step(description)
            effect = yield from backend.wait_for_result(
                self._callbacks.request_interaction(request), description
            )
            self.sent_interactions.append(Attempt(replace(request, object_id=object_id), effect))
            succeeded = effect.status in (InteractionStatus.DONE, InteractionStatus.ALREADY)
            unchanged = effect.status not in (InteractionStatus.DONE, InteractionStatus.UNKNOWN)
            if (action is TaskAction.TOGGLE_OFF and succeeded) or (newly_on and unchanged):
                self._active_appliances.pop(object_id, None)
        self._current_step = ""
        if effect.status is InteractionStatus.UNKNOWN:
            self._unknown_outcome_steps.add((action, object_id))
            raise TaskAbortedError(
                f"I stopped, not knowing whether I managed to {description}. {effect.message}"
            )
        self._out_of_reach_counts[object_id] += effect.status is InteractionStatus.OUT_OF_REACH
        backend.record_effect(action, object_id, effect)
        return effect

    def _is_hazard(self, action: TaskAction, object_state: ObjectState) -> bool:
        running = {other.controls or other.id for other in self._state.values() if other.on}
        return (
            action in (TaskAction.SLICE, TaskAction.POUR)
            or (action is TaskAction.PICKUP and object_state.object_type in KNIFE_TYPES)
            or (
                action is TaskAction.TOGGLE_ON
                and object_state.object_type in _HAZARDOUS_APPLIANCES.split()
            )
            or (
                action is TaskAction.PLACE
                and bool({object_state.id, object_state.parent} & running)
            )
        )

    def _switch_off_appliances(self, backend: ExecutionBackend) -> StepGenerator[None]:
        for object_id in [*self._active_appliances] * 2:
            if object_id in self._active_appliances:
                yield from self._fetch_objects(backend)
                try:
                    if object_id in self._state:
                        yield from self._execute_interaction(
                            backend, TaskAction.TOGGLE_OFF, object_id
                        )
                except TaskAbortedError:
                    continue
