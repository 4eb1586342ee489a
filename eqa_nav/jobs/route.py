"""The route-following job: rotate once, localize, then send local goals to the controller."""

import math
from collections.abc import Callable, Generator
from concurrent.futures import Executor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from eqa_nav.answering.evidence import JobResult, render_job_result
from eqa_nav.camera import Frame
from eqa_nav.errors import EqaNavError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import Answer, AnswerStatus, DetectionTargets, Job, JobType
from eqa_nav.jobs.mission import Mission
from eqa_nav.mapping.scene import Scene, ViewProvider
from eqa_nav.motion import Intent, Outcome, has_moved
from eqa_nav.navigation.path_planner import PLANNING_MARGIN_M
from eqa_nav.navigation.script import Script, Situation, Step, await_view, look_around
from eqa_nav.perception.keyframes import LazyKeyframe
from eqa_nav.robot import Robot
from eqa_nav.routes.patches import PatchCosts
from eqa_nav.routes.planner_interface import RouteGuidance, RouteOutcome, RoutePlanner, RouteResult

type _StepGenerator[Result] = Generator[Step, None, Result]

_LOOKAHEAD_M = 2.0  # Maximum distance of a local goal along the path.
_GOAL_UPDATE_DISTANCE_M = 0.3  # A local goal is resent after it moves this far.
_ARRIVAL_TOLERANCE_M = 0.25  # From the end of the path.
_MIN_PROGRESS_M = 0.2  # Required within the progress timeout.
_PROGRESS_WINDOW_M = 7.5  # The progress timeout is the time needed to drive this far.
_MAX_BUFFERED_VIEWS = 64  # From the initial rotation, or while the planner is running.
_NOMINAL_SPEED_M_S = 0.25  # Upper bound on the speed assumed for the progress timeout.
_DETOUR_THRESHOLD_M = 1.0  # An increase in the remaining distance that indicates a detour.
_MAX_ARRIVAL_REMAINING_M = 1.0  # Arrival requires a shorter remaining distance.
_SCAN_ANGLES_RAD = (0.7, -0.7)  # Rotations that reveal more floor on each side.
_SCAN_TOLERANCE_RAD = 0.2  # Heading tolerance of those rotations.
_HEADING_LOOKAHEAD_M = 0.5  # A local goal faces the point this much further along the path.
_MIN_HEADING_SEGMENTS = 4  # Path segments over which that heading is measured.
_STOP_TIMEOUT_S = 3.0  # Maximum wait for the base to stop.
_STATIONARY_DURATION_S = 0.3  # The base has stopped after this long without motion.
_GOAL_UPDATE_ANGLE_RAD = 0.8  # A local goal is resent after it rotates this far.
_FINAL_GOAL_UPDATE_FRACTION = 0.2  # Scales both update thresholds at the end of the path.


class RouteMission(Mission):
    """Drives to the planner's destination. The outcome is arrived, lost or blocked."""

    job_type = JobType.ROUTE
    detection_targets = DetectionTargets(detect=False)

    def __init__(
        self,
        destination_name: str,
        planner: RoutePlanner,
        robot: Robot,
        costmap_callback: Callable[[PatchCosts], object] = lambda costs: None,
        executor: Executor | None = None,
    ) -> None:
        """`costmap_callback` gets each costmap. With an `executor`, planning is asynchronous."""
        self.text = f"Go to {destination_name}"
        self._destination_name = destination_name
        self._planner = planner
        self._robot = robot
        self._costmap_callback = costmap_callback
        self._executor = executor
        self._pending_views: list[tuple[Frame, Pose2D]] = []
        self._mapped_views: list[tuple[Frame, Pose2D]] = []
        self._current_step = Step(Intent.WAIT, Pose2D(), "")
        self._latest_color: NDArray[np.uint8] | None = None
        self._result: RouteResult | None = None
        self.route_costmap: PatchCosts | None = None  # The latest predicted costmap.

    def add_keyframe(self, keyframe: LazyKeyframe) -> None:
        """Buffer `keyframe` until it has been integrated into the map."""
        self._pending_views.append((keyframe.get_full_frame(), keyframe.odom_from_base))
        self._latest_color = self._pending_views[-1][0].color
        del self._pending_views[:-_MAX_BUFFERED_VIEWS]

    def run_script(self, state: Situation) -> Script:
        """Follow the route. Restart when the map epoch changes, which invalidates all poses."""
        while self._result is None:
            epoch = state.scene.epoch
            attempt = self._follow_route(state)
            self._mapped_views.clear()
            try:
                while state.scene.epoch == epoch:
                    self._transform_mapped_views(state.scene)
                    self._current_step = next(attempt)
                    yield self._current_step
            except StopIteration as stop:
                self._result = stop.value
            except EqaNavError as error:  # For example, a corrupt taught image.
                return str(error).rstrip(".")
        yield from _wait_until_stationary(state)
        return self._result.explanation

    def build_result(self, job: Job, scene: Scene | None, views: ViewProvider) -> JobResult:
        """Return the outcome with the latest image, or a failure if the job was interrupted."""
        if self._result is None:
            answer = Answer(
                job.job_id, self.text, "", 0.0, f"Stopped: {job.note}.", AnswerStatus.ABORTED
            )
        else:
            outcome = self._result.outcome
            explanation = self._result.explanation
            has_arrived = outcome is RouteOutcome.ARRIVED
            status = AnswerStatus.SUCCEEDED if has_arrived else AnswerStatus.UNSUCCESSFUL
            answer = Answer(job.job_id, self.text, outcome.value, 1.0, explanation, status)
        return render_job_result(answer, scene, self._latest_color)

    def _transform_mapped_views(self, scene: Scene) -> None:
        while self._pending_views and self._pending_views[0][0].stamp <= scene.stamp + 1e-6:
            frame, base = self._pending_views.pop(0)
            self._mapped_views.append(
                (frame.transform_pose(scene.map_from_odom), scene.map_from_odom @ base)
            )
        del self._mapped_views[:-_MAX_BUFFERED_VIEWS]

    def _run_in_background[Result](self, function: Callable[[], Result]) -> _StepGenerator[Result]:
        """Yield the current step until `function` returns, and return its result."""
        if self._executor is None:
            return function()
        future = self._executor.submit(function)
        while not future.done():
            yield self._current_step
        return future.result()

    def _follow_route(self, state: Situation) -> _StepGenerator[RouteResult]:
        yield from look_around(state)
        yield Step(Intent.WAIT, state.pose, "finding the route")
        if not self._mapped_views:
            return RouteResult(RouteOutcome.LOST, "The camera gave no view to find the route by.")
        localize_start = partial(
            self._planner.localize_start, [view for view, _ in self._mapped_views], state.pose
        )
        if result := (yield from self._run_in_background(localize_start)):
            return result
        return (yield from self._drive_to_destination(state))

    def _drive_to_destination(self, state: Situation) -> _StepGenerator[RouteResult]:
        progress_timeout_s = _PROGRESS_WINDOW_M / min(self._robot.max_speed, _NOMINAL_SPEED_M_S)
        min_remaining_m = math.inf
        last_progress_time = state.time
        drive_step: Step | None = None
        while state.time - last_progress_time < progress_timeout_s:
            if self._mapped_views:
                view, base = self._mapped_views[-1]
                self._mapped_views = []
                compute_guidance = partial(
                    self._planner.compute_guidance, view, base, state.scene.costmap
                )
                guidance = yield from self._run_in_background(compute_guidance)
                if isinstance(guidance, RouteResult):
                    return guidance
                self.route_costmap = guidance.costs
                self._costmap_callback(guidance.costs)
                # A sudden increase is a detour, so measure progress from the new distance.
                if (
                    not min_remaining_m - _MIN_PROGRESS_M
                    < guidance.remaining_m
                    < min_remaining_m + _DETOUR_THRESHOLD_M
                ):
                    last_progress_time = (
                        state.time if guidance.remaining_m < min_remaining_m else last_progress_time
                    )
                    min_remaining_m = guidance.remaining_m
                goal = self._select_local_goal(guidance, state)
                is_final_goal = goal.distance_to(Pose2D(*guidance.path[-1])) == 0
                if drive_step is None or _has_goal_changed(goal, drive_step.pose, is_final_goal):
                    drive_step = Step(Intent.GO, goal, f"going to {self._destination_name}")
            assert drive_step is not None and isinstance(guidance, RouteGuidance)
            yield drive_step
            if state.outcome not in (Outcome.ARRIVED, Outcome.BLOCKED):
                continue
            distance_to_end_m = state.pose.distance_to(Pose2D(*guidance.path[-1]))
            reached_final_goal = is_final_goal and state.outcome is Outcome.ARRIVED
            is_near_end = guidance.remaining_m < _MAX_ARRIVAL_REMAINING_M and (
                distance_to_end_m < _ARRIVAL_TOLERANCE_M or reached_final_goal
            )
            if guidance.final_heading_rad is not None and is_near_end:
                return RouteResult(RouteOutcome.ARRIVED, f"Arrived at {self._destination_name}.")
            yield from self._acquire_view(state)
            drive_step = Step(
                Intent.GO, self._select_local_goal(guidance, state), drive_step.reason
            )
            is_final_goal = False
        return RouteResult(
            RouteOutcome.BLOCKED,
            f"The robot has got no nearer to {self._destination_name} "
            f"for {progress_timeout_s:.0f} s.",
        )

    def _acquire_view(self, state: Situation) -> _StepGenerator[None]:
        """Wait for a new view. If none arrives, rotate to each side to observe more floor."""
        reason = f"looking for the way to {self._destination_name}"
        start = state.pose
        if not self._mapped_views:
            yield from await_view(state, reason)
        for angle_rad in () if self._mapped_views else _SCAN_ANGLES_RAD:
            step = Step(Intent.TURN, start @ Pose2D(yaw=angle_rad), reason)
            while abs(state.pose.turn_to(step.pose)) > _SCAN_TOLERANCE_RAD:
                yield step

    def _select_local_goal(self, guidance: RouteGuidance, state: Situation) -> Pose2D:
        """Return the furthest pose on the path over measured floor, facing along the path."""
        path = guidance.path
        costmap = state.scene.costmap
        path = path[np.linalg.norm(path - (state.pose.x, state.pose.y), axis=1).argmin() :]
        arc_length_m = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
        clearance = costmap.interpolate_clearance(path)
        # The controller can plan around a narrow passage, but not across unmeasured floor.
        is_candidate = (arc_length_m <= _LOOKAHEAD_M) & np.logical_and.accumulate(
            clearance > self._robot.radius / 2
        )
        has_clearance = clearance >= self._robot.radius + PLANNING_MARGIN_M
        has_clearance[-1] = True
        goal_index = int(np.flatnonzero(is_candidate & has_clearance).max(initial=0))
        x, y = path[goal_index].tolist()
        if goal_index == len(path) - 1 and guidance.final_heading_rad is not None:
            return Pose2D(x, y, guidance.final_heading_rad)
        lookahead_index = min(
            int(np.searchsorted(arc_length_m, arc_length_m[goal_index] + _HEADING_LOOKAHEAD_M)),
            len(path) - 1,
        )
        dx, dy = (
            path[lookahead_index]
            - path[max(min(goal_index, lookahead_index - _MIN_HEADING_SEGMENTS), 0)]
        )
        return Pose2D(x, y, math.atan2(dy, dx) if dx or dy else state.pose.yaw)


def _wait_until_stationary(state: Situation) -> _StepGenerator[None]:
    """Wait for the base to stop, so that it is stationary when the result is reported."""
    step = Step(Intent.WAIT, state.pose, "stopping")
    deadline = state.time + _STOP_TIMEOUT_S
    last_motion_time = state.time
    pose = state.pose
    while state.time < min(last_motion_time + _STATIONARY_DURATION_S, deadline):
        yield step
        if has_moved(state.pose, pose):
            last_motion_time = state.time
            pose = state.pose


def _has_goal_changed(goal: Pose2D, previous_goal: Pose2D, is_final_goal: bool) -> bool:
    return max(
        goal.distance_to(previous_goal) / _GOAL_UPDATE_DISTANCE_M,
        abs(goal.turn_to(previous_goal)) / _GOAL_UPDATE_ANGLE_RAD,
    ) > (_FINAL_GOAL_UPDATE_FRACTION if is_final_goal else 1)
