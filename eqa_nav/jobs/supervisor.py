"""The state machine that grants the base to one job at a time."""

import uuid
from collections.abc import Callable
from dataclasses import replace

from eqa_nav.answering.evidence import JobResult, create_failure_result
from eqa_nav.errors import RobotBusyError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import AnswerStatus, Job, JobAcknowledgement, JobPhase, JobRequest, JobType
from eqa_nav.motion import Goal, Intent
from eqa_nav.safety.guard import GuardStatus
from eqa_nav.settings import SupervisorParameters

_MAX_ODOMETRY_STEP_M = 1.0  # A larger step between two readings is an odometry jump.
_PHASE_TIMEOUT_S = 600.0  # For reading or answering, which may download a model.
_IDLE_JOB = Job(0.0, "", JobPhase.IDLE, "", False, "")


class Supervisor:
    """Advances a job through reading, searching and answering, within its budget.

    The supervisor node and `JobPipeline` both feed it the other stages' outputs, and then call
    `update_job`. However a job ends, `result_callback` gets exactly one result for it. Every `now`
    argument is steady time, in seconds.
    """

    def __init__(
        self, parameters: SupervisorParameters, result_callback: Callable[[JobResult], object]
    ) -> None:
        self._parameters = parameters
        self._result_callback = result_callback
        self._job = _IDLE_JOB
        self._goal: Goal | None = None
        self._stop_reason = ""  # why the guard is stopping the base
        self._phase_start_time = 0.0
        self._last_unblocked_time = 0.0
        self._previous_pose: Pose2D | None = None
        self.path_length_m = 0.0  # driven in this job, by odometry

    @property
    def activity(self) -> str:
        """Why the base is stopped, or else what the mission is doing."""
        return self._stop_reason or (self._goal.reason if self._goal else "")

    def start_job(self, request: JobRequest, now: float) -> Job:
        """Start a job in the reading phase. Raise RobotBusyError if one is running."""
        if self._job.job_id:
            raise RobotBusyError(
                f"The robot is busy with {self._job.text!r}. Cancel that, or wait."
            )
        self._job = replace(_IDLE_JOB, job_id=uuid.uuid4().hex, **vars(request))
        self._goal = None
        self._previous_pose = None
        self.path_length_m = 0.0
        self._enter_phase(JobPhase.READING, now)
        return self._job

    def handle_acknowledgement(self, acknowledgement: JobAcknowledgement, now: float) -> None:
        """Start the search once the job has been parsed, or end a rejected job."""
        if not self._is_current(acknowledgement.job_id, JobPhase.READING):
            return
        if acknowledgement.rejection_reason:
            self.abort_job(acknowledgement.rejection_reason, AnswerStatus.REJECTED)
        else:
            self._enter_phase(JobPhase.SEARCHING, now)

    def handle_goal(self, goal: Goal, now: float) -> None:
        """Record the mission's state, and end the search if it requests the answer."""
        if self._is_current(goal.job_id):
            self._goal = goal
            if goal.intent is Intent.ANSWER:
                self._end_search(goal.reason, now)

    def handle_guard_status(self, status: GuardStatus) -> None:
        """Record why the guard stops the base, and abort a job that it has terminated."""
        self._stop_reason = status.reason
        if self._is_current(status.terminated_job_id):
            self.abort_job(f"Stopped. {status.reason}")

    def handle_pose(self, pose: Pose2D, now: float) -> None:
        """Accumulate the path length from `pose`, in odom.

        An odometry jump corrupts the map, so it ends the search.
        """
        step_m = pose.distance_to(self._previous_pose or pose)
        self._previous_pose = pose
        if step_m > _MAX_ODOMETRY_STEP_M:
            self._end_search(f"odometry jumped by {step_m:.0f} m", now)
        else:
            self.path_length_m += step_m

    def handle_result(self, result: JobResult) -> None:
        """End the job that `result` belongs to, and release the base."""
        if self._is_current(result.answer.job_id):
            self._job = _IDLE_JOB
            self._result_callback(result)

    def abort_job(self, reason: str, status: AnswerStatus = AnswerStatus.ABORTED) -> None:
        """End the running job, if any. The mission's warning is appended to `reason`."""
        explanation = f"{reason} {self._goal.warning if self._goal else ''}".strip()
        self.handle_result(create_failure_result(self._job, explanation, status))

    def update_job(self, now: float, fault: str = "") -> Job:
        """Enforce the budgets and timeouts, and return the current job with its lease.

        A `fault` in the graph withholds the lease. The job is aborted if a fault or a stop by the
        guard outlasts `max_pause`.
        """
        max_pause_s = self._parameters.max_pause
        elapsed_s = now - self._phase_start_time
        blocking_reason = fault or self._stop_reason
        if not blocking_reason:
            self._last_unblocked_time = now
        if now - self._last_unblocked_time > max_pause_s:
            self.abort_job(f"Gave up after {max_pause_s:.0f} s: {blocking_reason}")
        elif self._job.phase is JobPhase.SEARCHING:
            self._enforce_budgets(elapsed_s, now)
        elif elapsed_s > _PHASE_TIMEOUT_S:
            self.abort_job(f"Gave up: {self._job.phase} took over {_PHASE_TIMEOUT_S:.0f} s.")
        leased = self._job.phase is JobPhase.SEARCHING and not fault
        return replace(self._job, stamp=now, leased=leased, note=fault or self._job.note)

    def _enforce_budgets(self, elapsed_s: float, now: float) -> None:
        parameters = self._parameters
        factor = parameters.task_budget_factor if self._job.job_type is JobType.TASK else 1.0
        if elapsed_s > (time_budget_s := factor * parameters.max_job_time):
            self._end_search(f"the {time_budget_s:.0f} s budget ran out", now)
        elif self.path_length_m > (distance_budget_m := factor * parameters.max_job_distance):
            self._end_search(f"the {distance_budget_m:.0f} m budget ran out", now)

    def _is_current(self, job_id: str, phase: JobPhase | None = None) -> bool:
        return bool(job_id) and job_id == self._job.job_id and phase in (None, self._job.phase)

    def _end_search(self, reason: str, now: float) -> None:
        if self._job.phase is JobPhase.SEARCHING:
            self._enter_phase(JobPhase.ANSWERING, now, reason)

    def _enter_phase(self, phase: JobPhase, now: float, note: str = "") -> None:
        self._job = replace(self._job, phase=phase, note=note)
        self._phase_start_time = now
        self._last_unblocked_time = now
