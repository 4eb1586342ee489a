#!/usr/bin/env python3
"""Computes the point cloud, local costmap, keyframes and view features from camera topics."""

from collections import deque
from functools import partial
from typing import Any

from sensor_msgs.msg import LaserScan, PointCloud2

from eqa_nav.errors import EqaNavError
from eqa_nav.jobs.policy_factory import resolve_model_selection
from eqa_nav.mapping.local_mapper import LocalMapper
from eqa_nav.perception.cloud import build_colored_cloud
from eqa_nav.robot import Robot
from eqa_nav.ros import topics
from eqa_nav.ros.conversions import cloud_to_message, get_camera_message_types, make_header
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.pointcloud_eqa import FeaturePublisher
from eqa_nav.ros.tf_listener import subscribe_transforms
from eqa_nav.sensors.lidar import compute_lidar_hits
from eqa_nav.sensors.synchronizer import FrameSynchronizer, SynchronizedCapture
from eqa_nav.settings import CloudParameters, MemoryParameters

_FRAME_TIMEOUT_S = 0.45  # A fault is reported after this long without a frame.


class PointCloudPerceptionNode(StageNode):
    """Runs obstacle detection on as many frames as it can process in time."""

    def __init__(self) -> None:
        super().__init__("point_cloud_perception")
        topic_config = self.open_bag().topic_config if self.bag_path else self.topic_config
        self._robot = self.declare_group(Robot)
        self._local_mapper = LocalMapper(self._robot, self.declare_group(MemoryParameters).thorough)
        self._voxel_size_m = self.declare_group(CloudParameters).cloud_voxel
        model_selection = resolve_model_selection(self.declare_settings())
        self._feature_publisher = (
            FeaturePublisher(self, model_selection) if model_selection.encoders else None
        )
        self._transform_buffer = subscribe_transforms(
            self, self._process_captures, lossless=bool(self.bag_path)
        )
        self._synchronizer = FrameSynchronizer(topic_config, self._transform_buffer)
        self._scans = deque[LaserScan](maxlen=4)
        if topic_config.scan_topic:
            self.create_subscription(
                LaserScan,
                topic_config.scan_topic,
                lambda scan: self._scans.append(scan),
                topics.make_sensor_qos(),
            )
        self._last_frame_time = -1e9
        self._last_error = ""
        # Late live frames are dropped. Bag frames are queued, so the map is independent of load.
        qos = topics.make_reliable_qos(100) if self.bag_path else topics.make_sensor_qos()
        for topic, message_class in get_camera_message_types(topic_config).items():
            self.create_subscription(
                message_class, topic, partial(self._handle_camera_message, topic), qos
            )
        self._cloud_publisher = self.create_publisher(
            PointCloud2, "points", topics.make_reliable_qos()
        )
        self._publish_keyframe = self.create_typed_publisher(topics.KEYFRAMES)
        self._publish_costmap = self.create_typed_publisher(topics.LOCAL_COSTMAP)
        self._publish_health = self.create_typed_publisher(topics.CAMERA_HEALTH)

    def get_fault(self) -> str:
        """Return a fault that names the missing or unusable topic, or ""."""
        if self.get_steady_time() - self._last_frame_time < _FRAME_TIMEOUT_S or self.bag_path:
            return ""
        return (
            self._last_error
            or self._synchronizer.fault
            or f"No depth on {self.topic_config.depth_topic}."
        )

    def stop_work(self) -> None:
        """Stop the feature encoder."""
        if self._feature_publisher:
            self._feature_publisher.stop_worker()

    def _handle_camera_message(self, topic: str, message: Any) -> None:
        self._synchronizer.add_message(topic, message)
        self._process_captures()

    def _process_captures(self) -> None:
        try:
            for capture in list(self._synchronizer.pop_captures())[0 if self.bag_path else -1 :]:
                self._process_capture(capture)
        except EqaNavError as error:
            self._last_error = str(error)

    def _process_capture(self, capture: SynchronizedCapture) -> None:
        depth = capture.depth.subsample_for_mapping()
        lidar_points = compute_lidar_hits(
            list(self._scans),
            self._transform_buffer,
            self.topic_config.odom_frame,
            capture.base,
            self._robot.radius,
            depth.stamp,
        )
        percept = self._local_mapper.process_frame(
            depth, capture.base, capture.register_frame, lidar_points
        )
        self._publish_costmap(percept.local_costmap)
        if percept.keyframe is not None:
            self._publish_keyframe(keyframe := percept.keyframe.to_keyframe())
            if self._feature_publisher:
                self._feature_publisher.add_keyframe(keyframe)
        self._publish_health(percept.health)
        self._last_frame_time = self.get_steady_time()
        self._last_error = ""
        if self._cloud_publisher.get_subscription_count():
            cloud = build_colored_cloud(capture.register_frame(), self._voxel_size_m)
            self._cloud_publisher.publish(
                cloud_to_message(cloud, make_header(depth.stamp, self.topic_config.odom_frame))
            )


if __name__ == "__main__":
    run_node(PointCloudPerceptionNode)
