#!/usr/bin/env python3
"""Runs the simulator behind the topics of a camera driver and a base."""

import time
from collections import deque
from typing import Any

from eqa_nav.action import Interact
from eqa_nav.msg import SimStatistics
from eqa_nav.srv import GetItems
from rclpy.action import ActionServer

from eqa_nav.camera import Frame
from eqa_nav.errors import GraphError
from eqa_nav.geometry import Velocity
from eqa_nav.robot import Robot
from eqa_nav.ros import topics
from eqa_nav.ros.codec import decode_message, encode_message
from eqa_nav.ros.lockstep import LockstepMonitor
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.simulated_driver import SimulatedDriver
from eqa_nav.settings import SimParameters, TaskParameters
from eqa_nav.tasks.interaction import Effect, Interaction, InteractionStatus
from sim_bridge.household_factory import start_household_simulator
from sim_bridge.interactive import InteractiveSimulator
from sim_bridge.simulator import SIMULATION_PERIOD_S
from sim_bridge.simulator_factory import start_simulator

_REALTIME_PERIOD_S = 0.05
_MALFORMED_STEP_EFFECT = Effect(
    InteractionStatus.FAILED, "A step needs one of the eight actions, and x, y and z or none."
)
_REPUBLISH_TIMEOUT_S = 2.0  # Sensor messages with no response are republished after this long.
_LOCKSTEP_POLL_PERIOD_S = 0.05
_CONFLICT_CHECK_PERIOD_S = 0.5
_MAX_REALTIME_STEP_S = 0.5  # Limit on one simulation step after a late timer.


class SimBridgeNode(StageNode):
    """Advances time in lockstep with the graph, or in real time if `realtime` is set."""

    def __init__(self) -> None:
        super().__init__("sim_bridge")
        robot = self.declare_group(Robot)
        parameters = self.declare_group(SimParameters)
        task_parameters = self.declare_group(TaskParameters)
        if task_parameters.household:
            self._simulator, manipulator = start_household_simulator(parameters, robot)
            self._serve_manipulator(manipulator, lists_objects=task_parameters.objects == "known")
        else:
            self._simulator = start_simulator(parameters, robot)
        self._command = Velocity()
        self._last_publish_time = time.monotonic()
        self._stamp = SIMULATION_PERIOD_S
        self._driver = SimulatedDriver(self, robot, parameters, self._handle_command)
        self._statistics_publisher = self.create_publisher(
            SimStatistics, "sim/tally", topics.LATCHED_QOS
        )
        self._sim_parameters = parameters
        self._next_frame_time = 0.0
        self._last_command_time = 0.0
        self._delayed_frames: deque[tuple[float, Frame]] = deque()
        if parameters.realtime:
            self.create_steady_timer(_REALTIME_PERIOD_S, self._advance_realtime)
        else:
            self._lockstep = LockstepMonitor(self, self._advance_lockstep)
            self.create_steady_timer(_LOCKSTEP_POLL_PERIOD_S, self._advance_lockstep)
        self.create_steady_timer(_CONFLICT_CHECK_PERIOD_S, self._check_odometry_conflict)

    def _serve_manipulator(self, manipulator: InteractiveSimulator, lists_objects: bool) -> None:
        def execute_interaction(goal_handle: Any) -> Any:
            try:
                step = decode_message(Interaction, goal_handle.request.step)
                effect = (
                    manipulator.execute_interaction(step)
                    if len(step.position) in (0, 3)
                    else _MALFORMED_STEP_EFFECT
                )
            except ValueError:
                effect = _MALFORMED_STEP_EFFECT
            goal_handle.succeed()
            return Interact.Result(effect=encode_message(effect))

        def list_objects(_: Any, response: Any) -> Any:
            response.items = [
                encode_message(object_state) for object_state in manipulator.get_object_states()
            ]
            return response

        self._interact_server = ActionServer(self, Interact, "interact", execute_interaction)
        if lists_objects:
            self.create_service(GetItems, "sim/get_items", list_objects)

    def _handle_command(self, command: Velocity) -> None:
        self._command = command
        self._last_command_time = self._simulator.time

    def _check_odometry_conflict(self) -> None:
        if self.count_publishers(self.topic_config.odom_topic) > 1:
            raise GraphError(
                f"Another robot or simulation publishes {self.topic_config.odom_topic} on "
                "this machine. "
                "Give this one a ROS_DOMAIN_ID of its own."
            )

    def _advance_realtime(self) -> None:
        now = time.monotonic()
        self._step_simulator(min(now - self._last_publish_time, _MAX_REALTIME_STEP_S))
        self._last_publish_time = now
        stamp = self.get_ros_time()
        self._driver.publish_motion(stamp, self._simulator.odometry, self._simulator.velocity)
        if now >= self._next_frame_time:
            self._next_frame_time = (
                now + 1 / self._sim_parameters.frame_rate - _REALTIME_PERIOD_S / 2
            )
            self._delayed_frames.append((stamp, self._simulator.observe()))
        while (
            self._delayed_frames
            and self._delayed_frames[0][0] + self._sim_parameters.frame_delay <= stamp
        ):
            self._driver.publish_frame(*self._delayed_frames.popleft())

    def _advance_lockstep(self) -> None:
        elapsed_s = time.monotonic() - self._last_publish_time
        if self._lockstep.has_processed_stamp(self._stamp):
            # Without a job, run no faster than real time.
            if self._lockstep.is_idle and elapsed_s < SIMULATION_PERIOD_S:
                return
            self._step_simulator(SIMULATION_PERIOD_S)
            self._stamp += SIMULATION_PERIOD_S
        elif elapsed_s < _REPUBLISH_TIMEOUT_S or not self._lockstep.has_missed_stamp(self._stamp):
            return
        self._last_publish_time = time.monotonic()
        self._driver.publish_clock(self._stamp)
        self._driver.publish_motion(self._stamp, self._simulator.odometry, self._simulator.velocity)
        self._driver.publish_frame(self._stamp, self._simulator.observe())

    def _step_simulator(self, duration_s: float) -> None:
        if (
            0
            < self._sim_parameters.command_timeout
            < self._simulator.time - self._last_command_time
        ):
            self._command = Velocity()
        self._simulator.step(self._command, duration_s)
        truth = self._simulator.truth
        self._statistics_publisher.publish(
            SimStatistics(path_m=float(truth.path_length_m), collisions=truth.collision_count)
        )


if __name__ == "__main__":
    run_node(SimBridgeNode)
