"""Runs the paper's navigators and answerers on a real base, through the controller and guard.

The robot stops after each action. That produces a keyframe at rest, which is then encoded.
"""

import random
from collections import deque
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from eqa_nav.answering.evidence import JobResult, render_job_result
from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import Answer, AnswerStatus, Job
from eqa_nav.language.question import Question
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import Intent, Outcome
from eqa_nav.navigation.script import Script, Situation, Step, await_view, look_around
from eqa_nav.pointcloud_eqa.actions import DiscreteAction, choose_baseline_action
from eqa_nav.pointcloud_eqa.features import RECENT_VIEW_COUNT, Features
from eqa_nav.pointcloud_eqa.model_names import LEARNED_NAVIGATORS
from eqa_nav.pointcloud_eqa.model_selection import ModelSelection

# In m and rad. A robot that stops farther than this from its last stop produces a keyframe.
_POSE_TOLERANCE = 0.07
_STOPPED_TOLERANCE = 1e-3  # In m and rad. Maximum motion between two ticks of a stopped robot.
# The goal is this far beyond a step, since the controller's tolerance is 0.12 m.
_GOAL_OVERSHOOT_M = 0.15
_STEP_TIMEOUT_MARGIN_S = 2.0  # Added to the travel time before a step counts as blocked.
_MIN_SPEED_M_S = 0.1  # Speed that is assumed for the travel time.


class RecentViews(deque[Features]):
    """The most recently encoded views, oldest first."""

    def __init__(self) -> None:
        super().__init__(maxlen=RECENT_VIEW_COUNT)

    def get_current_view(self, state: Situation) -> Features | None:
        """Return the latest view if it was taken at `state.pose`, else None."""
        if not self:
            return None
        view_pose = state.scene.map_from_odom @ self[-1].odom_from_base
        is_current = (
            max(view_pose.distance_to(state.pose), abs(view_pose.turn_to(state.pose)))
            < _POSE_TOLERANCE
        )
        return self[-1] if is_current else None


class DiscreteActionPolicy:
    """Executes a navigator's actions one at a time."""

    def __init__(self, model_selection: ModelSelection) -> None:
        if model_selection.navigator == "ShortestPath":
            raise ParameterError(
                "policy=ShortestPath reads the ground-truth map, "
                "so only `eqa-nav eval eqa` runs it."
            )
        self._model_selection = model_selection
        self._navigator = None
        if model_selection.navigator in LEARNED_NAVIGATORS:
            from eqa_nav.pointcloud_eqa.inference import TrainedNavigator

            self._navigator = TrainedNavigator(
                model_selection.checkpoints, model_selection.navigator
            )

    def encode_question(self, question: Question) -> NDArray[np.float32]:
        """Encode `question` for `run_episode`."""
        text = self._model_selection.format_question(question)
        return (
            self._navigator.encode_question(text)
            if self._navigator
            else np.empty((1, 0), np.float32)
        )

    def run_episode(
        self, question_encoding: NDArray[np.float32], views: RecentViews, state: Situation
    ) -> Script:
        """Scan in place, as every job must before driving, then act until STOP or the limit."""
        model_selection = self._model_selection
        rng = random.Random(0)
        heading_rad = state.pose.yaw
        action: DiscreteAction | None = None
        if self._navigator:
            self._navigator.start_episode(question_encoding)
        yield from look_around(state)
        yield from _turn_to_heading(state, heading_rad, "looking around")
        for action_number in range(1, model_selection.max_actions + 1):
            if self._navigator:
                view = yield from _wait_for_features(state, views, self._navigator.encoders)
                action = self._navigator.choose_action(view, action)
            else:
                action = choose_baseline_action(model_selection.navigator, rng)
            if action is DiscreteAction.STOP:
                break
            # The heading is the sum of the commanded turns, so errors do not accumulate.
            end_pose = model_selection.action_sizes.apply_action(
                Pose2D(state.pose.x, state.pose.y, heading_rad), action
            )
            heading_rad = end_pose.yaw
            reason = f"action {action_number}: {action.name.lower()}"
            if action is DiscreteAction.FORWARD:
                yield from _drive_forward(state, end_pose, reason)
            else:
                yield from _turn_to_heading(state, heading_rad, reason)
        yield from _wait_for_features(state, views, model_selection.encoders)
        yield from await_view(state, "looking")
        termination_reason = (
            "chose to stop"
            if action is DiscreteAction.STOP
            else f"took {model_selection.max_actions} actions"
        )
        return f"{model_selection.navigator} {termination_reason}"


def _wait_for_features(
    state: Situation, views: RecentViews, encoders: tuple[str, ...]
) -> Generator[Step, None, NDArray[np.float32]]:
    step = Step(Intent.WAIT, state.pose, "waiting for features")
    while encoders and views.get_current_view(state) is None:
        yield step
    return views[-1].to_vector(encoders) if encoders else np.empty(0, np.float32)


def _wait_until_stopped(state: Situation, reason: str) -> Generator[Step, None, None]:
    step = Step(Intent.WAIT, state.pose, reason)
    previous_pose = None
    while (
        previous_pose is None
        or max(previous_pose.distance_to(state.pose), abs(previous_pose.turn_to(state.pose)))
        > _STOPPED_TOLERANCE
    ):
        previous_pose = state.pose
        yield step


def _turn_to_heading(
    state: Situation, heading_rad: float, reason: str
) -> Generator[Step, None, None]:
    step = Step(Intent.TURN, Pose2D(state.pose.x, state.pose.y, heading_rad), reason)
    yield step
    while state.outcome is Outcome.MOVING:
        yield step
    yield from _wait_until_stopped(state, reason)


def _drive_forward(state: Situation, end_pose: Pose2D, reason: str) -> Generator[Step, None, None]:
    """Drive until coasting completes the step. A blocked step is abandoned, as in training."""
    start = state.pose
    length_m = state.pose.distance_to(end_pose)
    step = Step(Intent.GO, end_pose @ Pose2D(_GOAL_OVERSHOOT_M), reason)
    deadline = state.time + _STEP_TIMEOUT_MARGIN_S + length_m / _MIN_SPEED_M_S
    yield step
    while state.outcome is Outcome.MOVING and state.time < deadline:
        if start.distance_to(state.pose) > length_m - _POSE_TOLERANCE:
            break
        yield step
    yield from _wait_until_stopped(state, reason)
    # Restore the heading if the controller steered around an obstacle.
    if abs(state.pose.turn_to(end_pose)) > _POSE_TOLERANCE:
        yield from _turn_to_heading(state, end_pose.yaw, reason)


class ViewAnswerer:
    """Answers with a learned answerer from the most recent views."""

    def __init__(self, model_selection: ModelSelection) -> None:
        from eqa_nav.pointcloud_eqa.inference import TrainedAnswerer

        self._model_selection = model_selection
        self._model = TrainedAnswerer(model_selection.checkpoints, model_selection.answerer)

    def answer_question(
        self, job: Job, question: Question, scene: Scene | None, views: RecentViews
    ) -> JobResult:
        """Answer `question`, with the last of `views` as evidence."""
        name = self._model_selection.answerer
        recent_views = list(views)
        if self._model.view_count and not recent_views:
            explanation = f"{name} has no view to answer from, since the camera never came to rest."
            answer = Answer(job.job_id, question.text, "", 0.0, explanation, AnswerStatus.UNKNOWN)
            return render_job_result(answer, scene)
        answer_text, probability = self._model.predict_answer(
            self._model_selection.format_question(question), recent_views
        )
        answer = Answer(
            job.job_id,
            question.text,
            answer_text,
            probability,
            f"{name} says {answer_text}; {job.note}.",
        )
        return render_job_result(answer, scene, recent_views[-1].color if recent_views else None)
