#!/usr/bin/env python3
"""Validates the requested velocity and publishes `cmd_vel`. No other node publishes velocity."""

import time
from dataclasses import replace

from std_msgs.msg import Bool, String

from eqa_nav.geometry import Velocity
from eqa_nav.robot import Robot
from eqa_nav.ros import topics
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.shared_memory import disable_shared_memory
from eqa_nav.ros.velocity_publisher import VelocityPublisher
from eqa_nav.safety.estop import EmergencyStop
from eqa_nav.safety.guard import GuardInputs, GuardStatus, SafetyGuard
from eqa_nav.settings import GuardParameters

_HAZARD_DURATION_S = 0.5  # How long a hazard message keeps the alarm active.
_ESTOP_MESSAGE = "The emergency stop is set. Publish false on estop to release it."
_WATCHDOG_PERIOD_S = 0.04
_SHUTDOWN_STOP_COUNT = 3  # Zero commands published on shutdown.
_SHUTDOWN_STOP_PERIOD_S = 0.03


class BaseGuardNode(StageNode):
    """Moves the base only in response to a command. Its watchdog timer can only stop it."""

    def __init__(self) -> None:
        with disable_shared_memory():
            super().__init__("base_guard")
        parameters = self.declare_group(GuardParameters)
        self._guard = SafetyGuard(self.declare_group(Robot), parameters)
        self._velocity_publisher = VelocityPublisher(self)
        self._odometry = self.subscribe_latest(self.get_odometry_topic())
        self._job = self.subscribe_latest(topics.JOB)
        self._costmap = self.subscribe_latest(topics.LOCAL_COSTMAP)
        self._health = self.subscribe_latest(topics.CAMERA_HEALTH)
        self._command = self.subscribe_latest(
            topics.VELOCITY_COMMAND, lambda: self._apply_status(self._compute_status())
        )
        self._publish_status = self.create_typed_publisher(topics.GUARD_STATUS)
        self._is_sending = False
        self._estop = EmergencyStop(parameters.robot_name + self.get_namespace())
        self._estop_state_publisher = self.create_publisher(Bool, "estop_state", topics.LATCHED_QOS)
        self._estop_state_publisher.publish(Bool(data=self._estop.engaged))
        for qos in (
            topics.make_reliable_qos(10),
            topics.make_sensor_qos(10),
        ):  # Match any publisher's QoS.
            self.create_subscription(Bool, "estop", self._handle_estop, qos)
        self._hazard = ""
        self._hazard_time = -1e9
        self.create_subscription(
            String, "hazard", self._handle_hazard, topics.make_reliable_qos(10)
        )
        self.create_steady_timer(_WATCHDOG_PERIOD_S, self._run_watchdog)

    def get_fault(self) -> str:
        """Return a fault if the base does not subscribe to the velocity topic."""
        return self._velocity_publisher.get_fault()

    def stop_work(self) -> None:
        """Stop the base."""
        for _ in range(_SHUTDOWN_STOP_COUNT * self._is_sending):
            self._velocity_publisher.publish_velocity(Velocity())
            time.sleep(_SHUTDOWN_STOP_PERIOD_S)

    def _handle_estop(self, message: Bool) -> None:
        self._estop.set_engaged(message.data)
        self._run_watchdog()
        self._estop_state_publisher.publish(message)

    def _handle_hazard(self, message: String) -> None:
        self._hazard = f"The base reports a {message.data}."
        self._hazard_time = self.get_steady_time()
        self._run_watchdog()

    def _run_watchdog(self) -> None:
        status = self._compute_status()
        if status.velocity == Velocity() and (status.sending or status.reason or self._is_sending):
            self._apply_status(status)

    def _compute_status(self) -> GuardStatus:
        command = self._command.latest
        stamp = command.stamp if command else 0.0
        hazard = (
            self._hazard if self.get_steady_time() - self._hazard_time < _HAZARD_DURATION_S else ""
        )
        inputs = GuardInputs(
            self._job.get_before(stamp),
            command,
            self._odometry.latest,
            self._costmap.get_before(stamp),
            self._health.get_before(stamp),
            self._job.age_s,
            self._command.age_s,
            self._odometry.age_s,
            self._costmap.age_s,
            _ESTOP_MESSAGE if self._estop.engaged else hazard,
            self._velocity_publisher.is_overridden,
        )
        return replace(self._guard.check_command(inputs, self.get_ros_time()), stamp=stamp)

    def _apply_status(self, status: GuardStatus) -> None:
        if status.sending or self._is_sending:  # The last command is always zero.
            self._velocity_publisher.publish_velocity(status.velocity)
        self._is_sending = status.sending
        self._publish_status(status)
        self.log_fault_once(status.reason)


if __name__ == "__main__":
    run_node(BaseGuardNode)
