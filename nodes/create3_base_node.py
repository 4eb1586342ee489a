#!/usr/bin/env python3
"""Undocks a TurtleBot 4's base when a job starts, and forwards its bump and cliff hazards."""

import importlib.util
from typing import Any

from rclpy.action import ActionClient
from std_msgs.msg import Bool, String

from eqa_nav.errors import DependencyError
from eqa_nav.job import Job, JobPhase
from eqa_nav.ros import topics
from eqa_nav.ros.node import StageNode, run_node

# HazardDetection types, except for the backup limit and object proximity.
_HAZARD_NAMES = {1: "bump", 2: "cliff", 3: "stall", 4: "wheel drop"}
_SUPERVISOR_TIMEOUT_S = 0.4  # Undocking is canceled after this long without a job message.
_WATCHDOG_PERIOD_S = 0.05


class Create3BaseNode(StageNode):
    """Undocking bypasses the guard, so it is canceled whenever driving would be stopped."""

    def __init__(self) -> None:
        if not importlib.util.find_spec("irobot_create_msgs"):
            raise DependencyError(
                "create3=true requires irobot_create_msgs: "
                "sudo apt install ros-jazzy-irobot-create-msgs"
            )
        from irobot_create_msgs.action import Undock
        from irobot_create_msgs.msg import DockStatus, HazardDetectionVector

        super().__init__("create3_base")
        self._undock_client = ActionClient(self, Undock, "undock")
        self._undock_goal = Undock.Goal()
        self._is_docked = False
        self._is_undocking = False
        self._is_estop_engaged = True  # until the guard publishes its state
        self._job_id = ""
        self._goal_handle: Any = None
        self._job = self.subscribe_latest(topics.JOB)
        self._hazard_publisher = self.create_publisher(
            String, "hazard", topics.make_reliable_qos(10)
        )
        self.create_subscription(
            HazardDetectionVector,
            "hazard_detection",
            self._handle_hazards,
            topics.make_sensor_qos(10),
        )
        self.create_subscription(
            DockStatus, "dock_status", self._handle_dock_status, topics.make_sensor_qos(1)
        )
        self.create_subscription(Bool, "estop_state", self._handle_estop, topics.LATCHED_QOS)
        self.create_steady_timer(_WATCHDOG_PERIOD_S, self._update_undocking)

    def get_fault(self) -> str:
        """Return a fault, which withholds the lease, until the base has undocked."""
        return "The robot is on its dock." if self._is_docked or self._is_undocking else ""

    def stop_work(self) -> None:
        """Cancel undocking, so that the base does not keep reversing."""
        if self._goal_handle is not None:
            self._goal_handle.cancel_goal_async()
            self._goal_handle = None

    def _handle_hazards(self, message: Any) -> None:
        for detection in message.detections:
            if detection.type in _HAZARD_NAMES:
                self._hazard_publisher.publish(String(data=_HAZARD_NAMES[detection.type]))

    def _handle_dock_status(self, message: Any) -> None:
        self._is_docked = message.is_docked

    def _handle_estop(self, message: Bool) -> None:
        self._is_estop_engaged = message.data

    def _update_undocking(self) -> None:
        job: Job | None = self._job.latest
        is_supervisor_alive = self._job.age_s < _SUPERVISOR_TIMEOUT_S
        if (
            job is None
            or job.phase is not JobPhase.SEARCHING
            or self._is_estop_engaged
            or not is_supervisor_alive
        ):
            self.stop_work()
        elif (
            self._is_docked and job.job_id != self._job_id and self._undock_client.server_is_ready()
        ):
            self._job_id = job.job_id
            self._is_undocking = True
            self._undock_client.send_goal_async(self._undock_goal).add_done_callback(
                self._handle_goal_response
            )

    def _handle_goal_response(self, future: Any) -> None:
        self._is_undocking = future.result().accepted
        if self._is_undocking:
            self._goal_handle = future.result()
            self._goal_handle.get_result_async().add_done_callback(self._handle_undock_result)

    def _handle_undock_result(self, _: Any) -> None:
        self._goal_handle = None
        self._is_undocking = False


if __name__ == "__main__":
    run_node(Create3BaseNode)
