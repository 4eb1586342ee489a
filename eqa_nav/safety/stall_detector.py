"""Detects a base that does not follow its velocity commands."""

import math

from eqa_nav.geometry import Velocity

# Static friction may hold the base at commands below these two.
_MIN_SPEED_M_S = 0.04
_MIN_TURN_RATE_RAD_S = 0.25
_RESPONSE_TIMEOUT_S = 0.9  # How long a base may take to respond.
_STALL_DURATION_S = 0.3  # How long the base must be stationary.
_MIN_VELOCITY_FRACTION = 0.2  # Below this fraction of the command, the base is stationary.


class StallDetector:
    """Compares odometry with the commands, after a grace period of commanded motion."""

    def __init__(self) -> None:
        self._command = Velocity()
        self._command_start_time = math.inf
        self._stationary_start_time = math.inf

    @property
    def is_driving(self) -> bool:
        """Whether the last command had a positive linear velocity."""
        return self._command.linear > 0

    def record_command(self, command: Velocity, now: float) -> None:
        """Record `command`. A switch between driving and turning restarts the grace period."""
        is_forward = command.linear >= _MIN_SPEED_M_S
        is_turning = abs(command.angular) >= _MIN_TURN_RATE_RAD_S
        is_same_motion = is_forward == (self._command.linear >= _MIN_SPEED_M_S)
        is_same_motion &= is_forward or command.angular * self._command.angular > 0
        self._command = command
        self._command_start_time = (
            min(self._command_start_time, now)
            if is_same_motion and (is_forward or is_turning)
            else math.inf
        )

    def detect_stall(self, measured_velocity: Velocity, now: float) -> bool:
        """Update the detector with `measured_velocity`, and return whether the base has stalled."""
        if self._command.linear >= _MIN_SPEED_M_S:
            is_stationary = measured_velocity.linear < _MIN_VELOCITY_FRACTION * self._command.linear
        else:
            is_stationary = abs(measured_velocity.angular) < _MIN_VELOCITY_FRACTION * abs(
                self._command.angular
            )
        if not is_stationary and self._command_start_time < now:
            self._command_start_time = -math.inf  # The base has responded: end the grace period.
        is_response_due = now - self._command_start_time > _RESPONSE_TIMEOUT_S - _STALL_DURATION_S
        self._stationary_start_time = (
            min(self._stationary_start_time, now) if is_stationary and is_response_due else math.inf
        )
        return now - self._stationary_start_time >= _STALL_DURATION_S
