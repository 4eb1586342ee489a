"""Execution backends that drive: one with ground-truth objects, one with only a camera."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from eqa_nav.geometry import Pose2D
from eqa_nav.motion import Intent
from eqa_nav.navigation.script import Situation, Step
from eqa_nav.robot import Robot
from eqa_nav.tasks.belief import ObjectBelief
from eqa_nav.tasks.executor import StepGenerator
from eqa_nav.tasks.interaction import (
    Effect,
    Interaction,
    InteractionStatus,
    ObjectState,
    TaskAction,
    transform_position,
)
from eqa_nav.tasks.object_approach import ObjectApproach
from eqa_nav.tasks.object_search import ObjectSearch

ObjectFetcher = Callable[[], Future[tuple[ObjectState, ...]]]  # ground truth, in the base frame
_SETTLING_TIME_S = 0.3  # Time for the base to stop before the manipulator moves.
# Limits on the driving attempts for a confirmed and for a hypothesized object.
_MAX_CONFIRMED_ATTEMPTS = 8
_MAX_HYPOTHESIS_ATTEMPTS = 4


class _DrivingBackend:
    missing_types: tuple[str, ...] = ()

    def __init__(self, robot: Robot, state: Situation) -> None:
        self._state = state
        self._object_approach = ObjectApproach(robot, state)
        self._failed_poses: dict[str, list[Pose2D]] = defaultdict(list)

    def wait_for_result[T](self, future: Future[T], reason: str) -> StepGenerator[T]:
        """Keep the base stationary until `future` completes, and return its result."""
        return self._object_approach.wait_for_result(future, reason)

    def announce_step(self, reason: str) -> StepGenerator[None]:
        """Stop the base and publish the step before the manipulator moves."""
        step = Step(Intent.WAIT, self._state.pose, reason)
        end_time_s = self._state.time + _SETTLING_TIME_S
        while self._state.time < end_time_s:
            yield step

    def record_effect(self, action: TaskAction, object_id: str, effect: Effect) -> None:
        """Record the base poses from which the object was out of reach."""
        if effect.status is InteractionStatus.OUT_OF_REACH:
            self._failed_poses[object_id].append(self._state.pose)


class GroundTruthBackend(_DrivingBackend):
    """Reads objects and their state from a simulator, but navigates to them."""

    is_complete = True

    def __init__(self, robot: Robot, state: Situation, fetch_objects: ObjectFetcher) -> None:
        super().__init__(robot, state)
        self._fetch_objects = fetch_objects

    def list_objects(self) -> StepGenerator[tuple[ObjectState, ...]]:
        """Return the simulator's objects."""
        return self.wait_for_result(self._fetch_objects(), "planning")

    def find_object(
        self, object_types: Sequence[str], receptacle_types: Sequence[str]
    ) -> StepGenerator[None]:
        """Do nothing, since every object is already known."""
        yield from ()

    def approach_object(
        self, action: TaskAction, object_state: ObjectState, attempt_index: int
    ) -> StepGenerator[Interaction | None]:
        """Drive within the manipulator's range and return the request, or None on failure."""
        target = transform_position(object_state, self._state.pose)
        if not (
            object_state.held
            or (
                yield from self._object_approach.approach_object(
                    target, self._failed_poses[object_state.id]
                )
            )
        ):
            return None
        return transform_position(
            Interaction(action, object_state.object_type, object_state.id, target.position),
            self._state.pose.inverse(),
        )


class PerceptionBackend(_DrivingBackend):
    """Estimates objects from camera detections and interaction results only."""

    is_complete = False

    def __init__(self, robot: Robot, state: Situation) -> None:
        super().__init__(robot, state)
        self._belief = ObjectBelief()
        self._scene = state.scene
        self._object_search = ObjectSearch(state, self._object_approach, self._belief)

    def list_objects(self) -> StepGenerator[tuple[ObjectState, ...]]:
        """Return the believed objects in the base frame."""
        yield from ()
        previous_scene = self._scene
        self._scene = self._state.scene
        if previous_scene.epoch != self._scene.epoch:
            self._belief.transform_objects(
                self._scene.map_from_odom @ previous_scene.map_from_odom.inverse()
            )
        return tuple(
            transform_position(object_state, self._state.pose.inverse())
            for object_state in self._belief.state.values()
        )

    def find_object(
        self, object_types: Sequence[str], receptacle_types: Sequence[str]
    ) -> StepGenerator[None]:
        """Add one object of `object_types` to the belief, or add them to `missing_types`."""
        if not (yield from self._object_search.find_object(object_types, receptacle_types)):
            self.missing_types = (*self.missing_types, *object_types)

    def approach_object(
        self, action: TaskAction, object_state: ObjectState, attempt_index: int
    ) -> StepGenerator[Interaction | None]:
        """Drive within the manipulator's range. An unreachable hypothesis is refuted."""
        target = self._belief.state[object_state.id]
        is_confirmed = self._belief.is_confirmed(object_state.id)
        if object_state.held or (
            yield from self._object_approach.approach_object(
                target,
                self._failed_poses[object_state.id],
                _MAX_CONFIRMED_ATTEMPTS if is_confirmed else _MAX_HYPOTHESIS_ATTEMPTS,
            )
        ):
            return transform_position(
                self._belief.make_interaction(action, object_state.id), self._state.pose.inverse()
            )
        if not is_confirmed:
            self._belief.refute_object(target)
        return None

    def record_effect(self, action: TaskAction, object_id: str, effect: Effect) -> None:
        """Update the belief with `effect`, whose position is in the base frame."""
        super().record_effect(action, object_id, effect)
        if object_id in self._belief.state:
            self._belief.record_effect(
                action, object_id, transform_position(effect, self._state.pose)
            )
