"""Runs a task in a simulator, teleporting the robot to each object."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from copy import deepcopy

from eqa_nav.settings import TaskParameters
from eqa_nav.tasks.executor import (
    ExecutorCallbacks,
    StepGenerator,
    TaskExecutor,
    make_completed_future,
)
from eqa_nav.tasks.interaction import (
    Effect,
    Interaction,
    InteractionStatus,
    ObjectState,
    TaskAction,
)
from eqa_nav.tasks.planner_interface import HouseholdPlanner
from eqa_nav.tasks.search_planner import SearchPlanner
from eqa_nav.tasks.task import HouseholdTask
from sim_bridge.household.simulator import HouseholdSimulator
from sim_bridge.interactive import InteractiveSimulator


class TeleportBackend:
    """The backend of the paper's protocol: every object is known, and the robot teleports."""

    is_complete = True
    missing_types = tuple[str, ...]()

    def __init__(self, simulator: InteractiveSimulator) -> None:
        self._simulator = simulator

    def wait_for_result[T](self, future: Future[T], reason: str) -> StepGenerator[T]:
        """Return the result of `future`, which is always complete."""
        yield from ()
        return future.result()

    def announce_step(self, reason: str) -> StepGenerator[None]:
        """Do nothing, since there is no observer."""
        yield from ()

    def list_objects(self) -> StepGenerator[tuple[ObjectState, ...]]:
        """Return the simulator's objects."""
        yield from ()
        return self._simulator.get_object_states()

    def find_object(
        self, object_types: Sequence[str], receptacle_types: Sequence[str]
    ) -> StepGenerator[None]:
        """Do nothing, since every object is already known."""
        yield from ()

    def approach_object(
        self, action: TaskAction, object_state: ObjectState, attempt_index: int
    ) -> StepGenerator[Interaction | None]:
        """Teleport to the object and return the request, or None if that fails."""
        yield from ()
        has_arrived = self._simulator.teleport_to_object(object_state.id, attempt_index)
        return (
            Interaction(action, object_state.object_type, object_state.id) if has_arrived else None
        )

    def record_effect(self, action: TaskAction, object_id: str, effect: Effect) -> None:
        """Do nothing, since the next `list_objects` call reflects the effect."""


def make_local_callbacks(
    planner: HouseholdPlanner,
    manipulator: InteractiveSimulator,
    ask: Callable[[str], str] = lambda question: "",
) -> ExecutorCallbacks:
    """Connect an executor to a planner, a manipulator and a user in this process."""
    return ExecutorCallbacks(
        lambda progress: make_completed_future(planner.decide_next_step(progress)),
        lambda step: make_completed_future(manipulator.execute_interaction(step)),
        lambda question: make_completed_future(ask(question)),
    )


def run_with_teleport(
    executor: TaskExecutor, simulator: InteractiveSimulator, switch_off: bool = True
) -> str:
    """Run a task to completion and return the termination reason."""
    try:
        next(executor.run_task(TeleportBackend(simulator), switch_off))
    except StopIteration as stop:
        return stop.value
    raise AssertionError("TeleportBackend must not yield a step.")


def compute_expert_steps(
    simulator: HouseholdSimulator,
    task: HouseholdTask,
    observe_state: Callable[[], object] = lambda: None,
) -> list[Interaction]:
    """Execute `task`, restore the simulator, and return the steps that succeeded.

    `observe_state` is called initially and after each successful step.
    """
    saved_objects = deepcopy(simulator.household_state.objects)
    planner = SearchPlanner(task)
    callbacks = make_local_callbacks(planner, simulator)
    completed_steps = list[Interaction]()

    def record_interaction(step: Interaction) -> Future[Effect]:
        if (effect := simulator.execute_interaction(step)).status is InteractionStatus.DONE:
            completed_steps.append(step)
            observe_state()
        return make_completed_future(effect)

    observe_state()
    callbacks = ExecutorCallbacks(
        callbacks.request_decision, record_interaction, callbacks.ask_user
    )
    run_with_teleport(TaskExecutor((), callbacks, TaskParameters(), False), simulator)
    simulator.restore_state(saved_objects)
    return completed_steps
