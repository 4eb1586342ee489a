"""The base class of the nodes: parameters, typed topics, heartbeat, start-up and shutdown."""

import math
import signal
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rclpy
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from eqa_nav.errors import EqaNavError
from eqa_nav.motion import Odometry
from eqa_nav.parameters import Parameters
from eqa_nav.ros.codec import decode_message, encode_message, get_message_type
from eqa_nav.ros.topics import HEARTBEAT, Topic, make_sensor_qos
from eqa_nav.safety.heartbeat_monitor import Heartbeat
from eqa_nav.settings import PARAMETER_GROUPS, BagParameters, Settings, TopicConfig

if TYPE_CHECKING:
    from eqa_nav.sensors.bag import BagReader

_HEARTBEAT_PERIOD_S = 0.1
_MAX_CLOCK_LAG_S = 1  # How far a simulation's message stamp may be ahead of /clock.
_DIGIT_REMOVAL_TABLE = str.maketrans("", "", "0123456789")


class LatestValue[Value]:
    """The latest value received on a topic, and its age."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._arrival_time = -1e9
        self._values: deque[Any] = deque(maxlen=2)

    def store_value(self, value: Any) -> None:
        """Store `value`, replacing the previous one if it has the same stamp."""
        if self._values and getattr(self._values[-1], "stamp", 0) == getattr(value, "stamp", 0):
            self._values.pop()
        self._values.append(value)
        self._arrival_time = self._clock()

    @property
    def latest(self) -> Value | None:
        """The last value received, or None."""
        return self._values[-1] if self._values else None

    @property
    def age_s(self) -> float:
        """Seconds since the last value arrived."""
        return self._clock() - self._arrival_time

    def get_before(self, stamp: float) -> Value | None:
        """Return the latest value whose stamp differs from `stamp`, or None.

        Messages with the same stamp race each other, so ignoring them makes a run deterministic.
        """
        return next(
            (value for value in reversed(self._values) if abs(value.stamp - stamp) > 1e-6), None
        )


class StageNode(Node):
    """A node of the graph."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.simulated: bool = self.get_parameter("use_sim_time").value
        self.topic_config = self.declare_group(TopicConfig)
        self.bag_path = self.declare_group(BagParameters).bag
        self._stage_name = name
        self._instance_id = uuid.uuid4().hex
        self._latest_stamp = 0.0
        self._last_warning = ""
        self._work_executor = ThreadPoolExecutor(1)
        self._work_futures: deque[Future[object]] = deque()
        self._publish_heartbeat = self.create_typed_publisher(HEARTBEAT)
        self.create_steady_timer(_HEARTBEAT_PERIOD_S, self._send_heartbeat)

    def _send_heartbeat(self) -> None:
        while self._work_futures and self._work_futures[0].done():
            self._work_futures.popleft().result()  # Re-raise its exception, which ends the node.
        self._publish_heartbeat(Heartbeat(self._stage_name, self._instance_id, self.get_fault()))

    def submit_work(self, function: Callable[..., object], *arguments: object) -> None:
        """Call `function` on the node's one worker thread. An exception there ends the node."""
        self._work_futures.append(self._work_executor.submit(function, *arguments))

    def get_fault(self) -> str:
        """Return what prevents this node from working, or ""."""
        return ""

    def stop_work(self) -> None:
        """Clean up before shutdown, while messages can still be published."""

    def declare_group[Group: Parameters](self, group: type[Group]) -> Group:
        """Declare a group's fields as read-only ROS parameters, and return their values."""
        values = {}
        for declaration in fields(group):
            metadata = declaration.metadata
            descriptor = ParameterDescriptor(description=metadata["description"], read_only=True)
            bounds = {"from_value": metadata["low"], "to_value": metadata["high"]}
            if type(declaration.default) is float:
                descriptor.floating_point_range = [FloatingPointRange(**bounds)]
            elif type(declaration.default) is int:
                descriptor.integer_range = [IntegerRange(**bounds)]
            if not self.has_parameter(declaration.name):
                self.declare_parameter(declaration.name, declaration.default, descriptor)
            values[declaration.name] = self.get_parameter(declaration.name).value
        return group(**values)

    def declare_settings(self) -> Settings:
        """Declare every parameter, for a stage that takes several groups."""
        return Settings(
            {
                name: value
                for group in PARAMETER_GROUPS
                for name, value in vars(self.declare_group(group)).items()
            }
        )

    def open_bag(self) -> "BagReader":
        """Open the recording, and adopt its topics and frames as `topic_config`."""
        from eqa_nav.sensors.bag import BagReader

        overrides = {
            name: value
            for name, value in vars(self.topic_config).items()
            if value != getattr(TopicConfig(), name)
        }
        bag = BagReader(Path(self.bag_path), Settings(overrides))
        self.topic_config = bag.topic_config
        return bag

    def get_ros_time(self) -> float:
        """Return ROS time in seconds.

        In simulation a message can arrive before the `/clock` update of the same timestamp; its
        stamp is then used.
        """
        clock_time = self.get_clock().now().nanoseconds / 1e9
        is_clock_behind = self.simulated and 0 < self._latest_stamp - clock_time < _MAX_CLOCK_LAG_S
        return self._latest_stamp if is_clock_behind else clock_time

    def get_steady_time(self) -> float:
        """Return the time for timeouts, in seconds: simulated time, or else monotonic time."""
        return self.get_ros_time() if self.simulated else time.monotonic()

    def create_steady_timer(self, period_s: float, callback: Callable[[], object]) -> None:
        """Call `callback` every `period_s` on the steady clock."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def create_typed_publisher[Value](self, topic: Topic[Value]) -> Callable[[Value], None]:
        """Return a function that publishes a value on `topic`, with its frame in the header."""
        publisher = self.create_publisher(get_message_type(topic.value_type), topic.name, topic.qos)

        def publish_value(value: Value) -> None:
            message = encode_message(value)
            if topic.frame_parameter:
                message.header.frame_id = getattr(self.topic_config, topic.frame_parameter)
            publisher.publish(message)

        return publish_value

    def create_typed_subscription[Value](
        self, topic: Topic[Value], callback: Callable[[Value], object]
    ) -> None:
        """Call `callback` with each decoded value of `topic`."""

        def handle_message(message: Any) -> None:
            value = decode_message(topic.value_type, message)
            if isinstance(value, Odometry) and not math.isfinite(sum(astuple(value.pose))):
                return  # Drop non-finite odometry, so that it times out.
            self._latest_stamp = max(self.get_ros_time(), getattr(value, "stamp", 0.0))
            callback(value)

        self.create_subscription(
            get_message_type(topic.value_type), topic.name, handle_message, topic.qos
        )

    def subscribe_latest[Value](
        self, topic: Topic[Value], callback: Callable[[], None] = lambda: None
    ) -> LatestValue[Value]:
        """Store the latest value of `topic`, and call `callback` after each arrival."""
        latest_value: LatestValue[Value] = LatestValue(self.get_steady_time)

        def handle_value(value: Value) -> None:
            latest_value.store_value(value)
            callback()

        self.create_typed_subscription(topic, handle_value)
        return latest_value

    def get_odometry_topic(self) -> Topic[Odometry]:
        """Return the typed topic of the base's odometry."""
        return Topic(self.topic_config.odom_topic, Odometry, make_sensor_qos(1))

    def log_fault_once(self, fault: str) -> None:
        """Log `fault` unless it repeats the previous one, ignoring digits. "" resets the state."""
        if fault and fault.translate(_DIGIT_REMOVAL_TABLE) != self._last_warning:
            self.get_logger().warning(fault)
        self._last_warning = fault.translate(_DIGIT_REMOVAL_TABLE)


def run_node(create_node: Callable[[], StageNode]) -> None:
    """Spin a node until SIGINT, SIGTERM or SIGHUP.

    This function handles the signals instead of rclpy, so that the node can publish its final
    messages.
    """
    received_signals: list[int] = []
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda received, _: received_signals.append(received))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = create_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not received_signals:
                executor.spin_once(timeout_sec=0.1)
        finally:
            node.stop_work()
            executor.shutdown()
            node.destroy_node()
    except EqaNavError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    finally:
        # ros2 launch forwards the terminal's SIGINT again, which would interrupt the shutdown.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        rclpy.shutdown()
