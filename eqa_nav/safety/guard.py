"""The last safety check before the base. It validates every upstream input."""

import math
from dataclasses import dataclass

import numpy as np

from eqa_nav.camera import CameraHealth
from eqa_nav.geometry import Pose2D, Velocity
from eqa_nav.job import Job
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.motion import Odometry, VelocityCommand
from eqa_nav.robot import Robot
from eqa_nav.safety.collision_check import has_arc_clearance, sample_arc_points
from eqa_nav.safety.stall_detector import StallDetector
from eqa_nav.settings import GuardParameters

_CLEARANCE_MARGIN_M = 0.01  # Required clearance beyond the footprint.
_REACTION_TIME_S = 0.35  # How long a command may run before the next one takes effect.
_FULL_SPEED_FRAME_AGE_S = 0.3  # The base slows once the latest frame is older.
_ZERO_COMMAND_DURATION_S = 1.0  # Zero commands are repeated after a job, in case one is lost.
_STALL_MAX_ODOMETRY_AGE_S = 0.15  # Older odometry is not used for stall detection.


@dataclass(frozen=True)
class GuardStatus:
    """The guard's output and its reason."""

    stamp: float
    sending: bool  # false when idle, so that other publishers can command the base
    velocity: Velocity
    reason: str  # why the base is stopped during a job, or ""
    terminated_job_id: str = ""  # ID of a job that may never move the base again


@dataclass(frozen=True)
class GuardInputs:
    """The latest value of each input, and the seconds since it arrived."""

    job: Job | None
    command: VelocityCommand | None
    odometry: Odometry | None
    costmap: Costmap | None
    health: CameraHealth | None
    job_age_s: float = 0.0
    command_age_s: float = 0.0
    odometry_age_s: float = 0.0
    depth_age_s: float = 0.0
    alarm: str = ""  # the emergency stop, or a bump or cliff that the base reports
    overridden: bool = False  # another publisher is commanding the base


class SafetyGuard:
    """Forwards a requested velocity only if it is leased, recent, limited and collision-free.

    A stale input stops the base until the input recovers. An alarm, a stall or a manual override
    terminates the job, so the robot does not resume when the stop is released.
    """

    def __init__(self, robot: Robot, parameters: GuardParameters) -> None:
        self._robot = robot
        self._parameters = parameters
        self._stall_detector = StallDetector()
        self._last_lease_time = -math.inf
        self._terminated_job_id = ""
        self._termination_reason = ""

    def check_command(self, inputs: GuardInputs, now: float) -> GuardStatus:
        """Compute the base's command. `now` is in seconds, on the clock of the message stamps."""
        job = inputs.job
        velocity = Velocity()
        if (
            job is not None
            and job.job_id not in ("", self._terminated_job_id)
            and (termination_reason := self._get_termination_reason(inputs, now))
        ):
            self._terminated_job_id = job.job_id
            self._termination_reason = termination_reason
        if job is None or not job.job_id:
            reason = ""
        elif job.job_id == self._terminated_job_id:
            reason = self._termination_reason
        elif inputs.job_age_s > self._parameters.input_timeout:
            reason = "The supervisor is silent." if job.leased else ""
        elif not job.leased:
            reason = ""
        else:
            self._last_lease_time = now
            result = self._validate_command(inputs, job, now)
            reason, velocity = (result, velocity) if isinstance(result, str) else ("", result)
        self._stall_detector.record_command(velocity, now)
        if inputs.overridden:
            self._last_lease_time = -math.inf
        return GuardStatus(
            now,
            abs(now - self._last_lease_time) < _ZERO_COMMAND_DURATION_S,
            velocity,
            reason,
            self._terminated_job_id,
        )

    def _get_termination_reason(self, inputs: GuardInputs, now: float) -> str:
        if inputs.overridden:
            return "Someone else is driving the base."
        if inputs.alarm:
            return inputs.alarm
        if (
            inputs.odometry
            and inputs.odometry_age_s < _STALL_MAX_ODOMETRY_AGE_S
            and self._stall_detector.detect_stall(inputs.odometry.velocity, now)
        ):
            return "The base has stalled: it does not move as commanded."
        if inputs.health and inputs.health.slipping and self._stall_detector.is_driving:
            return "The base has stalled: its wheels turn, but the view does not change."
        return ""

    def _validate_command(self, inputs: GuardInputs, job: Job, now: float) -> Velocity | str:
        """Return the permitted velocity, or the reason to stop."""
        parameters = self._parameters
        command = inputs.command
        odometry = inputs.odometry
        if odometry is None or inputs.odometry_age_s > parameters.input_timeout:
            return "Odometry is silent."
        if not (inputs.costmap and inputs.health) or inputs.depth_age_s > parameters.depth_timeout:
            return "No depth is arriving."
        if inputs.health.fault:
            return inputs.health.fault
        if (frame_age_s := abs(now - inputs.costmap.stamp)) >= parameters.max_frame_age:
            return (
                f"The newest depth is stamped {frame_age_s:.1f} s from now: it lags, or the "
                "clocks differ."
            )
        if command is None or inputs.command_age_s > parameters.input_timeout:
            return "The controller is silent."
        if command.job_id != job.job_id:
            return Velocity()
        if not math.isfinite(command.velocity.linear + command.velocity.angular):
            return "The requested velocity is not finite."
        requested_velocity = self._limit_velocity(
            command.velocity,
            min(
                1.0,
                (parameters.max_frame_age - frame_age_s)
                / (parameters.max_frame_age - _FULL_SPEED_FRAME_AGE_S),
            ),
        )
        if requested_velocity.linear > 0 and not self._has_stopping_clearance(
            inputs.costmap, odometry.pose, requested_velocity
        ):
            return "An obstacle or unmeasured floor is in the way."
        return requested_velocity

    def _limit_velocity(self, requested_velocity: Velocity, max_speed_fraction: float) -> Velocity:
        """Scale to `max_speed_fraction` of the speed limits, preserving the curvature.

        Reverse motion is removed, because the camera faces forward.
        """
        linear_m_s = max(requested_velocity.linear, 0.0)
        speed_fraction = max(
            linear_m_s / self._robot.max_speed,
            abs(requested_velocity.angular) / self._robot.max_turn_rate,
        )
        scale = min(1.0, max_speed_fraction / speed_fraction) if speed_fraction else 1.0
        return Velocity(linear_m_s * scale, requested_velocity.angular * scale)

    def _has_stopping_clearance(
        self, costmap: Costmap, pose: Pose2D, requested_velocity: Velocity
    ) -> bool:
        horizon_s = _REACTION_TIME_S + requested_velocity.linear / self._robot.max_acceleration / 2
        arc = sample_arc_points(
            pose,
            np.array([requested_velocity.linear]),
            np.array([requested_velocity.angular]),
            horizon_s,
        )
        return bool(
            has_arc_clearance(
                costmap.interpolate_clearance(arc), self._robot.radius + _CLEARANCE_MARGIN_M
            )[0]
        )
