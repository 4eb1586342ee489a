"""Exposes a simulator through the topics of a camera driver and a base."""

from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from eqa_nav.camera import Frame, depth_to_millimeters
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.motion import Odometry
from eqa_nav.robot import Robot
from eqa_nav.ros import conversions
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.topics import LATCHED_QOS, make_reliable_qos
from eqa_nav.sensors.rectification import rotate_image
from eqa_nav.settings import SimParameters

_OPTICAL_FRAME = "camera_optical_frame"


class SimulatedDriver:
    """Publishes sensor data on the configured topics, and forwards velocity commands."""

    def __init__(
        self,
        node: StageNode,
        robot: Robot,
        sim_parameters: SimParameters,
        command_callback: Callable[[Velocity], None],
    ) -> None:
        topic_config = node.topic_config
        self._topic_config = topic_config
        self._sim_parameters = sim_parameters
        _, _, base_from_camera = rotate_image(
            np.empty((0, 0)),
            robot.intrinsics,
            robot.base_from_camera,
            sim_parameters.camera_quarter_turns,
        )
        self._clock_publisher = (
            node.create_publisher(Clock, "/clock", make_reliable_qos()) if node.simulated else None
        )
        self._tf_publisher = node.create_publisher(TFMessage, "/tf", make_reliable_qos(10))
        self._odometry_publisher = node.create_publisher(
            OdometryMessage, topic_config.odom_topic, make_reliable_qos()
        )
        self._color_publisher = node.create_publisher(
            Image, topic_config.color_topic, make_reliable_qos()
        )
        self._depth_publisher = node.create_publisher(
            Image, topic_config.depth_topic, make_reliable_qos()
        )
        self._info_publishers = [
            node.create_publisher(CameraInfo, topic, make_reliable_qos())
            for topic in {topic_config.color_info, topic_config.depth_info}
        ]
        camera_transform = conversions.stamped_transform_to_message(
            0.0, topic_config.base_frame, _OPTICAL_FRAME, base_from_camera
        )
        node.create_publisher(TFMessage, "/tf_static", LATCHED_QOS).publish(
            TFMessage(transforms=[camera_transform])
        )
        node.create_subscription(
            TwistStamped if topic_config.stamped_cmd_vel else Twist,
            topic_config.cmd_vel_topic,
            lambda message: command_callback(conversions.velocity_from_message(message)),
            make_reliable_qos(),
        )

    def publish_clock(self, stamp: float) -> None:
        """Publish `stamp`, in seconds, on `/clock` if the node uses simulated time."""
        if self._clock_publisher is not None:
            self._clock_publisher.publish(Clock(clock=conversions.time_to_message(stamp)))

    def publish_motion(self, stamp: float, pose: Pose2D, velocity: Velocity) -> None:
        """Publish odometry and its transform. `pose` is in odom, and `stamp` is in seconds."""
        frame_ids = self._topic_config.odom_frame, self._topic_config.base_frame
        self._tf_publisher.publish(
            TFMessage(
                transforms=[
                    conversions.stamped_transform_to_message(
                        stamp, *frame_ids, Transform.from_pose(pose)
                    )
                ]
            )
        )
        self._odometry_publisher.publish(
            conversions.odometry_to_message(Odometry(stamp, pose, velocity), *frame_ids)
        )

    def publish_frame(self, stamp: float, frame: Frame) -> None:
        """Publish the calibration, color and depth of `frame`. `stamp` is in seconds."""
        message_header = conversions.make_header(stamp, _OPTICAL_FRAME)
        sim_parameters = self._sim_parameters
        color, intrinsics, _ = rotate_image(
            frame.color,
            frame.intrinsics,
            frame.odom_from_camera,
            sim_parameters.camera_quarter_turns,
        )
        depth: np.ndarray = np.rot90(frame.depth, sim_parameters.camera_quarter_turns)
        if sim_parameters.depth_encoding == "16UC1":
            depth = depth_to_millimeters(depth)
        image = conversions.image_to_message(
            color if sim_parameters.color_encoding == "rgb8" else color[..., ::-1], message_header
        )
        image.encoding = sim_parameters.color_encoding
        for publisher in self._info_publishers:
            publisher.publish(conversions.intrinsics_to_message(intrinsics, message_header))
        self._color_publisher.publish(image)
        self._depth_publisher.publish(conversions.image_to_message(depth, message_header))
