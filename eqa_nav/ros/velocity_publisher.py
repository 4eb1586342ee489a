"""Publishes base velocity, and detects a missing subscriber or a manual override."""

from collections import deque

from geometry_msgs.msg import Twist, TwistStamped

from eqa_nav.geometry import Velocity
from eqa_nav.ros.conversions import make_header, velocity_from_message, velocity_to_message
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.topics import make_reliable_qos, make_sensor_qos

_OVERRIDE_DURATION_S = 1.0  # An override lasts this long after another publisher's last command.


class VelocityPublisher:
    """Publishes `Twist` or `TwistStamped`, according to `stamped_cmd_vel`."""

    def __init__(self, node: StageNode) -> None:
        self._node = node
        topic_config = node.topic_config
        self._message_class = TwistStamped if topic_config.stamped_cmd_vel else Twist
        self._publisher = node.create_publisher(
            self._message_class, topic_config.cmd_vel_topic, make_reliable_qos()
        )
        self._published_velocities = deque([Velocity()], maxlen=200)
        self._last_override_time = -1e9
        for topic in filter(None, {topic_config.cmd_vel_topic, topic_config.teleop_topic}):
            node.create_subscription(
                self._message_class, topic, self._handle_velocity, make_sensor_qos(10)
            )

    @property
    def is_overridden(self) -> bool:
        """Whether another publisher has recently commanded motion."""
        return self._node.get_steady_time() - self._last_override_time < _OVERRIDE_DURATION_S

    def get_fault(self) -> str:
        """Return a fault if this node is the topic's only subscriber, or else ""."""
        if self._publisher.get_subscription_count() > 1:
            return ""
        return (
            f"No base listens for {self._message_class.__name__} on {self._publisher.topic_name}. "
            "Check cmd_vel_topic and stamped_cmd_vel."
        )

    def publish_velocity(self, velocity: Velocity) -> None:
        """Publish `velocity` to the base."""
        self._published_velocities.append(velocity)
        twist = velocity_to_message(velocity)
        if self._message_class is TwistStamped:
            twist = TwistStamped(
                header=make_header(self._node.get_ros_time(), self._node.topic_config.base_frame),
                twist=twist,
            )
        self._publisher.publish(twist)

    def _handle_velocity(self, message: Twist | TwistStamped) -> None:
        """Detect an override. Messages have no sender ID, so ours are identified by value."""
        velocity = velocity_from_message(message)
        if velocity != Velocity() and velocity not in self._published_velocities:
            self._last_override_time = self._node.get_steady_time()
