"""A client of the live ROS graph, and a simulated base and camera with fault injection."""

import time
from collections import deque
from dataclasses import replace

from eqa_nav.action import Ask
from rclpy.action import ActionClient

from eqa_nav import msg
from eqa_nav.geometry import Velocity
from eqa_nav.robot import Robot
from eqa_nav.ros import topics
from eqa_nav.ros.client_node import open_client_node
from eqa_nav.ros.shared_memory import disable_shared_memory
from eqa_nav.ros.simulated_driver import SimulatedDriver
from eqa_nav.settings import SimParameters, TopicConfig

_DEFAULT_TIMEOUT_S = 120
_CRUISE_SPEED_M_S = 0.2  # Minimum commanded and measured speed before a fault is injected.
_SETTLE_TIME_S = 1.5  # After a fault, the base must be at rest within this time.


class GraphClient:
    def __enter__(self):
        self._context = open_client_node("user", TopicConfig())
        with disable_shared_memory():  # as docs/robot.md requires of a base driver
            self.node = self._context.__enter__()
        self.ask_client = ActionClient(self.node, Ask, "ask")
        self.jobs = self.record_topic(msg.Job, "job")
        self.statuses = self.record_topic(msg.GuardStatus, "guard_status")
        return self

    def __exit__(self, *_):
        self.ask_client.destroy()
        self._context.__exit__(None, None, None)

    def record_topic(self, message_type, topic, qos=None):
        messages = deque(maxlen=2000)
        self.node.create_subscription(
            message_type,
            topic,
            lambda message: messages.append(message),
            qos or topics.make_reliable_qos(10),
        )
        return messages

    def create_connected_publisher(self, message_type, topic):
        publisher = self.node.create_publisher(message_type, topic, 10)
        self.wait_until(publisher.get_subscription_count)
        return publisher

    def wait_until(self, condition, timeout_s=_DEFAULT_TIMEOUT_S):
        deadline = time.monotonic() + timeout_s
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out; last job: {list(self.jobs)[-1:]}"
            self.node.executor.spin_once(timeout_sec=0.02)
        return value

    def spin_for_duration(self, duration_s):
        deadline = time.monotonic() + duration_s
        self.wait_until(lambda: time.monotonic() > deadline, duration_s + 1)

    def wait_until_ready(self):
        self.jobs.clear()
        self.wait_until(
            lambda: self.jobs and not self.jobs[-1].note and self.ask_client.server_is_ready()
        )

    def send_question(self, question):
        future = self.ask_client.send_goal_async(Ask.Goal(question=question))
        self.wait_until(future.done)
        return future.result()

    def wait_for_result(self, goal_handle, timeout_s=_DEFAULT_TIMEOUT_S):
        future = goal_handle.get_result_async()
        self.wait_until(future.done, timeout_s)
        return future.result().result


class FakeHardware:
    """Runs a simulator in real time in the client's node. The base has no command timeout."""

    def __init__(self, client, simulator, settings):
        client.node.topic_config = settings[TopicConfig]
        client.node.simulated = False
        self.client = client
        self.simulator = simulator
        self.command = Velocity()
        self.commands = []
        self.driver = SimulatedDriver(
            client.node, settings[Robot], settings[SimParameters], self._handle_command
        )
        self.frame_period_s = 0.1
        self.frame_delay_s = 0.0
        self.camera_enabled = self.odometry_enabled = self.wheels_enabled = True
        self.depth_filter = lambda depth: depth
        self._last_step_time = time.time()
        self._next_frame_time = 0.0
        self._pending_frames = deque()
        client.node.create_timer(0.04, self._handle_timer)

    def _handle_command(self, command):
        self.command = command
        self.commands.append((time.monotonic(), command))

    def _handle_timer(self):
        now = time.time()
        simulator = self.simulator
        simulator.step(self.command, now - self._last_step_time)
        self._last_step_time = now
        if not self.wheels_enabled:
            simulator.velocity = Velocity()
        if self.odometry_enabled:
            self.driver.publish_motion(now, simulator.odometry, simulator.velocity)
        if self.camera_enabled and now >= self._next_frame_time:
            frame = simulator.observe()
            self._next_frame_time = now + self.frame_period_s - 0.02
            self._pending_frames.append((now, replace(frame, depth=self.depth_filter(frame.depth))))
        while self._pending_frames and self._pending_frames[0][0] + self.frame_delay_s <= now:
            self.driver.publish_frame(*self._pending_frames.popleft())

    def wait_until_cruising(self):
        """Wait until both the commanded and the measured speed exceed `_CRUISE_SPEED_M_S`."""
        self.client.wait_until(
            lambda: (
                self.simulator.velocity.linear > _CRUISE_SPEED_M_S
                and self.command.linear > _CRUISE_SPEED_M_S
            )
        )

    def measure_stopping_time(self, inject_fault):
        """Call `inject_fault` while cruising. Return the seconds until the command stays zero."""
        self.wait_until_cruising()
        fault_time = time.monotonic()
        inject_fault()
        self.client.spin_for_duration(_SETTLE_TIME_S)
        assert self.command == Velocity() == self.simulator.velocity
        last_motion_index = max(
            i for i, (_, command) in enumerate(self.commands) if command != Velocity()
        )
        return self.commands[last_motion_index + 1][0] - fault_time
