"""Writes rendered frames to a rosbag2 recording, without ROS."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.settings import TopicConfig

_FRAME_PERIOD_NS = 100_000_000
_TYPESTORE = get_typestore(Stores.ROS2_JAZZY)


def _create_message(message_type: str, *fields: Any) -> Any:
    return _TYPESTORE.types[message_type.replace("/", "/msg/")](*fields)


def _frame_to_messages(stamp_ns: int, base_pose: Pose2D, frame: Frame) -> dict[str, Any]:
    def create_header(frame_id: str) -> Any:
        return _create_message(
            "std_msgs/Header",
            _create_message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)),
            frame_id,
        )

    def create_transform(parent: str, child: str, pose: Transform) -> Any:
        translation = _create_message("geometry_msgs/Vector3", *pose.translation)
        rotation = _create_message("geometry_msgs/Quaternion", *pose.rotation.as_quat())
        transform = _create_message("geometry_msgs/Transform", translation, rotation)
        return _create_message(
            "geometry_msgs/TransformStamped", create_header(parent), child, transform
        )

    def create_image(pixels: np.ndarray, encoding: str) -> Any:
        data = np.frombuffer(pixels.tobytes(), np.uint8)
        return _create_message(
            "sensor_msgs/Image", *image_fields, encoding, 0, len(data) // intrinsics.height, data
        )

    intrinsics = frame.intrinsics
    topic_config = TopicConfig()
    odom_from_base = Transform.from_pose(base_pose)
    image_fields = create_header("camera"), intrinsics.height, intrinsics.width
    projection = np.array(
        [[intrinsics.fx, 0, intrinsics.cx, 0], [0, intrinsics.fy, intrinsics.cy, 0], [0, 0, 1, 0]]
    )
    calibration_fields = (
        "plumb_bob",
        np.zeros(5),
        projection[:, :3].ravel(),
        np.eye(3).ravel(),
        projection.ravel(),
    )
    full_frame_roi = _create_message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    camera_info = _create_message(
        "sensor_msgs/CameraInfo", *image_fields, *calibration_fields, 0, 0, full_frame_roi
    )
    transforms = [
        create_transform(topic_config.odom_frame, topic_config.base_frame, odom_from_base),
        create_transform(
            topic_config.base_frame,
            "camera",
            odom_from_base.compute_inverse() @ frame.odom_from_camera,
        ),
    ]
    return {
        "tf": _create_message("tf2_msgs/TFMessage", transforms),
        topic_config.color_info: camera_info,
        topic_config.depth_info: camera_info,
        topic_config.color_topic: create_image(frame.color, "rgb8"),
        topic_config.depth_topic: create_image(frame.depth, "32FC1"),
    }


def write_bag(path: Path, views: Iterable[tuple[Pose2D, Frame]]) -> None:
    """Write `views`, pairs of a base pose in the odom frame and a camera frame, at 10 Hz."""
    with Writer(path, version=9) as writer:
        connections: dict[str, Any] = {}
        for frame_number, (base_pose, frame) in enumerate(views, 1):
            for topic, message in _frame_to_messages(
                frame_number * _FRAME_PERIOD_NS, base_pose, frame
            ).items():
                message_type = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        f"/{topic}", message_type, typestore=_TYPESTORE
                    )
                data = _TYPESTORE.serialize_cdr(message, message_type)
                writer.write(connections[topic], frame_number * _FRAME_PERIOD_NS, data)
