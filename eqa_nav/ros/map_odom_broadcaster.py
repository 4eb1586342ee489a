"""Publishes the `map` to `odom` transform, unless an external SLAM node does."""

import time
from collections import deque

from tf2_msgs.msg import TFMessage

from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.ros.conversions import stamped_transform_to_message, transform_from_message
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.topics import make_reliable_qos, make_sensor_qos

_SLAM_DISCOVERY_TIME_S = 1.5  # Time to discover an external SLAM node before publishing.
_STAMP_OFFSET_S = 0.2  # Future-dating of stamps, so that lookups at the current time succeed.
_PUBLISH_PERIOD_S = 0.1


class MapOdomBroadcaster:
    """Stops publishing permanently once another node publishes the same transform."""

    def __init__(self, node: StageNode) -> None:
        self._node = node
        self._start_time = time.monotonic()
        self._published_stamps: deque[object] = deque(maxlen=200)
        self._slam_pose: Pose2D | None = None
        self.map_from_odom = Pose2D()
        self._publisher = node.create_publisher(TFMessage, "/tf", make_reliable_qos(10))
        node.create_subscription(TFMessage, "/tf", self._handle_transforms, make_sensor_qos(100))
        node.create_subscription(
            TFMessage, "/tf_static", self._handle_transforms, make_reliable_qos(100, latched=True)
        )
        node.create_steady_timer(_PUBLISH_PERIOD_S, self._publish_transform)

    def get_slam_pose(self) -> Pose2D | None:
        """Return the external SLAM's latest `map_from_odom`, or None if there is no SLAM."""
        return self._slam_pose

    def _handle_transforms(self, message: TFMessage) -> None:
        topic_config = self._node.topic_config
        for stamped_transform in message.transforms:
            frames = (
                stamped_transform.header.frame_id.lstrip("/"),
                stamped_transform.child_frame_id.lstrip("/"),
            )
            if (
                frames == (topic_config.map_frame, topic_config.odom_frame)
                and stamped_transform.header.stamp not in self._published_stamps
            ):
                if self._slam_pose is None:
                    self._node.get_logger().info(
                        f"Using your SLAM's {topic_config.map_frame} frame."
                    )
                self._slam_pose = transform_from_message(
                    stamped_transform.transform
                ).project_to_floor()

    def _publish_transform(self) -> None:
        node = self._node
        topic_config = self._node.topic_config
        if (
            self._slam_pose is None
            and time.monotonic() - self._start_time > _SLAM_DISCOVERY_TIME_S
            and topic_config.map_frame != topic_config.odom_frame
        ):
            stamped_transform = stamped_transform_to_message(
                node.get_ros_time() + _STAMP_OFFSET_S,
                topic_config.map_frame,
                topic_config.odom_frame,
                Transform.from_pose(self.map_from_odom),
            )
            if stamped_transform.header.stamp not in self._published_stamps:
                self._published_stamps.append(stamped_transform.header.stamp)
            self._publisher.publish(TFMessage(transforms=[stamped_transform]))
