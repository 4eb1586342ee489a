"""Policies are generators that yield one step at a time, so they read as sequential code."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass

from eqa_nav.geometry import Pose2D
from eqa_nav.language.question import Question
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import Intent, Outcome, has_moved
from eqa_nav.robot import Robot

_VIEW_TIMEOUT_S = 7.9  # Maximum wait for the detector.
_SETTLE_TIME_S = 0.9  # Time at rest before an existing view is accepted.
_SAME_VIEW_DISTANCE_M = 0.3  # A view within this distance and angle is from the current pose.
_SAME_VIEW_YAW_RAD = 0.1
_INTERMEDIATE_YAW_TOLERANCE_RAD = 0.7  # For the goals of a full rotation.
_FINAL_YAW_TOLERANCE_RAD = 0.25


@dataclass
class Situation:
    """The state that a policy can read. It is updated before every step."""

    time: float
    pose: Pose2D  # the base in map
    scene: Scene
    outcome: Outcome  # of the step last yielded


@dataclass(frozen=True)
class Step:
    """The action that a policy requests."""

    intent: Intent
    pose: Pose2D
    reason: str


Script = Generator[Step, None, str]  # returns the termination reason
Policy = Callable[[Robot, Question, Situation], Script]


def await_view(now: Situation, reason: str) -> Generator[Step, None, None]:
    """Stay stationary until the detector has processed a view from the current pose."""
    deadline = now.time + _VIEW_TIMEOUT_S
    step = Step(Intent.WAIT, now.pose, reason)
    rest_start_time = now.time
    pose = now.pose
    yield step
    while now.time < deadline:
        if has_moved(now.pose, pose):
            rest_start_time = now.time
            pose = now.pose
        if now.scene.stamp > rest_start_time or (
            now.time > rest_start_time + _SETTLE_TIME_S and _has_view(now)
        ):
            return
        yield step


def _has_view(state: Situation) -> bool:
    """Return whether the latest view is from the current pose, so that no other will follow."""
    viewpoints = state.scene.viewpoints
    return (
        bool(viewpoints)
        and viewpoints[-1].distance_to(state.pose) < _SAME_VIEW_DISTANCE_M
        and abs(viewpoints[-1].turn_to(state.pose)) < _SAME_VIEW_YAW_RAD
    )


def look_around(now: Situation) -> Generator[Step, None, None]:
    """Rotate in place by one full turn."""
    start = now.pose
    for third in (1, 2, 3):
        step = Step(Intent.TURN, start @ Pose2D(yaw=third * math.tau / 3), "looking around")
        yield step
        while abs(now.pose.turn_to(step.pose)) > (
            _INTERMEDIATE_YAW_TOLERANCE_RAD if third < 3 else _FINAL_YAW_TOLERANCE_RAD
        ):
            yield step
    yield from await_view(now, "looking around")


def go_and_look(now: Situation, pose: Pose2D, reason: str) -> Generator[Step, None, None]:
    """Drive to `pose` (in map) and wait for a view from it, unless the path is blocked."""
    step = Step(Intent.GO, pose, reason)
    yield step
    while now.outcome not in (Outcome.ARRIVED, Outcome.BLOCKED):
        yield step
    if now.outcome is Outcome.ARRIVED:
        yield from await_view(now, reason)
