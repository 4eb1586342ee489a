"""Conversions between standard ROS messages and the project's types."""

import array
import math
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from nav_msgs import msg as nav
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header

from eqa_nav.camera import Intrinsics
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.motion import Odometry
from eqa_nav.sensors.images import get_pixel_array
from eqa_nav.sensors.timestamps import stamp_to_seconds
from eqa_nav.settings import TopicConfig

_ENCODINGS = {
    "rgb8": ("u1", 3),
    "mono8": ("u1", 1),
    "8UC1": ("b1", 1),
    "32FC1": ("f4", 1),
    "16UC1": ("u2", 1),
}


def time_to_message(stamp: float) -> Time:
    """Convert `stamp`, in seconds, to a Time message."""
    whole_seconds = math.floor(stamp)
    return Time(sec=whole_seconds, nanosec=min(round((stamp - whole_seconds) * 1e9), 999_999_999))


def make_header(stamp: float, frame_id: str) -> Header:
    """Build a header. `stamp` is in seconds."""
    return Header(stamp=time_to_message(stamp), frame_id=frame_id)


def pose_to_message(pose: Pose2D) -> geometry.Pose:
    """Convert a planar pose to a Pose message."""
    orientation = geometry.Quaternion(z=math.sin(pose.yaw / 2), w=math.cos(pose.yaw / 2))
    return geometry.Pose(
        position=geometry.Point(x=float(pose.x), y=float(pose.y)), orientation=orientation
    )


def pose_from_message(message: geometry.Pose) -> Pose2D:
    """Project a Pose message onto the floor plane."""
    quaternion = message.orientation
    yaw = math.atan2(
        2 * (quaternion.w * quaternion.z + quaternion.x * quaternion.y),
        quaternion.w**2 + quaternion.x**2 - quaternion.y**2 - quaternion.z**2,
    )
    return Pose2D(message.position.x, message.position.y, yaw)


def velocity_to_message(velocity: Velocity) -> geometry.Twist:
    """Convert a velocity to a Twist message."""
    linear = geometry.Vector3(x=float(velocity.linear))
    angular = geometry.Vector3(z=float(velocity.angular))
    return geometry.Twist(linear=linear, angular=angular)


def velocity_from_message(message: geometry.Twist | geometry.TwistStamped) -> Velocity:
    """Extract the forward and yaw velocities of a Twist or TwistStamped message."""
    twist = getattr(message, "twist", message)
    return Velocity(twist.linear.x, twist.angular.z)


def transform_to_message(transform: Transform) -> geometry.Transform:
    """Convert a transform to a Transform message."""
    x, y, z = transform.translation.tolist()
    qx, qy, qz, qw = transform.rotation.as_quat().tolist()
    return geometry.Transform(
        translation=geometry.Vector3(x=x, y=y, z=z),
        rotation=geometry.Quaternion(x=qx, y=qy, z=qz, w=qw),
    )


def transform_from_message(message: geometry.Transform) -> Transform:
    """Convert a Transform message to a transform."""
    translation = message.translation
    quaternion = message.rotation
    return Transform.from_parts(
        [translation.x, translation.y, translation.z],
        Rotation.from_quat([quaternion.x, quaternion.y, quaternion.z, quaternion.w]),
    )


def stamped_transform_to_message(
    stamp: float, parent_frame_id: str, child_frame_id: str, parent_from_child: Transform
) -> geometry.TransformStamped:
    """Build one `/tf` entry. `stamp` is in seconds."""
    return geometry.TransformStamped(
        header=make_header(stamp, parent_frame_id),
        child_frame_id=child_frame_id,
        transform=transform_to_message(parent_from_child),
    )


def odometry_to_message(odometry: Odometry, frame_id: str, child_frame_id: str) -> nav.Odometry:
    """Convert odometry to an Odometry message."""
    message = nav.Odometry(
        header=make_header(odometry.stamp, frame_id), child_frame_id=child_frame_id
    )
    message.pose.pose = pose_to_message(odometry.pose)
    message.twist.twist = velocity_to_message(odometry.velocity)
    return message


def odometry_from_message(message: nav.Odometry) -> Odometry:
    """Convert an Odometry message to odometry."""
    return Odometry(
        stamp_to_seconds(message.header.stamp),
        pose_from_message(message.pose.pose),
        velocity_from_message(message.twist.twist),
    )


def get_image_message_type(topic: str) -> type:
    """Return the message class of the image `topic`, by image_transport's naming convention."""
    return CompressedImage if topic.endswith(("/compressed", "/compressedDepth")) else Image


def get_camera_message_types(topic_config: TopicConfig) -> dict[str, type]:
    """Return the message class of each camera topic."""
    image_topics = topic_config.color_topic, topic_config.depth_topic
    return {
        topic: get_image_message_type(topic) if topic in image_topics else CameraInfo
        for topic in topic_config.camera_topics
    }


def image_to_message(image: NDArray[Any], message_header: Header | None = None) -> Image:
    """Convert `image`, (H, W) or (H, W, 3), to an Image message."""
    layout = image.dtype.str[1:], image.shape[2] if image.ndim == 3 else 1
    return Image(
        header=message_header or Header(),
        height=image.shape[0],
        width=image.shape[1],
        encoding=next(
            name for name, encoding_layout in _ENCODINGS.items() if encoding_layout == layout
        ),
        step=image.shape[1] * image.itemsize * layout[1],
        data=array.array("B", image.tobytes()),  # An ndarray would be validated byte by byte.
    )


def image_from_message(message: Image) -> NDArray[Any]:
    """Convert an Image message to an (H, W) or (H, W, 3) array."""
    image = get_pixel_array(message, *_ENCODINGS[message.encoding])
    return image if image.shape[2] == 3 else image[..., 0]


def intrinsics_to_message(intrinsics: Intrinsics, message_header: Header) -> CameraInfo:
    """Build the CameraInfo message of an undistorted camera."""
    projection = np.array(
        [[intrinsics.fx, 0, intrinsics.cx, 0], [0, intrinsics.fy, intrinsics.cy, 0], [0, 0, 1, 0]]
    )
    return CameraInfo(
        header=message_header,
        width=intrinsics.width,
        height=intrinsics.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=projection[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=projection.ravel(),
    )


def costmap_to_message(costmap: Costmap, frame_id: str = "") -> nav.OccupancyGrid:
    """Convert a costmap to an OccupancyGrid message."""
    row_count, column_count = costmap.cost.shape
    origin = pose_to_message(Pose2D(*costmap.origin))
    return nav.OccupancyGrid(
        header=make_header(costmap.stamp, frame_id),
        info=nav.MapMetaData(
            resolution=costmap.resolution, width=column_count, height=row_count, origin=origin
        ),
        data=array.array("b", costmap.cost.tobytes()),
    )


def costmap_from_message(message: nav.OccupancyGrid) -> Costmap:
    """Convert an OccupancyGrid message to a costmap, rounding its float32 resolution."""
    info = message.info
    cost = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    origin = info.origin.position.x, info.origin.position.y
    return Costmap(cost, origin, round(info.resolution, 6), stamp_to_seconds(message.header.stamp))


def cloud_to_message(cloud: NDArray[np.void], message_header: Header) -> PointCloud2:
    """Convert `cloud`, a structured array of x, y, z and packed color, to a PointCloud2 message."""
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return PointCloud2(
        header=message_header,
        height=1,
        width=len(cloud),
        fields=fields,
        point_step=cloud.itemsize,
        row_step=cloud.nbytes,
        data=array.array("B", cloud.tobytes()),
        is_dense=True,
    )


def path_to_message(points: NDArray[np.float64], message_header: Header) -> nav.Path:
    """Convert `points` (N, 2), in meters, to a Path message."""
    poses = [
        geometry.PoseStamped(header=message_header, pose=pose_to_message(Pose2D(x, y)))
        for x, y in points
    ]
    return nav.Path(header=message_header, poses=poses)
