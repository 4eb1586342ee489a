"""Records a route from a live camera."""

import time
from collections.abc import Callable
from functools import partial

from eqa_nav.errors import GraphError
from eqa_nav.ros.client_node import CONNECTION_HINT, CONNECTION_TIMEOUT_S, open_client_node
from eqa_nav.ros.conversions import get_camera_message_types
from eqa_nav.ros.tf_listener import subscribe_transforms
from eqa_nav.ros.topics import make_sensor_qos
from eqa_nav.routes.recorder import RouteRecorder
from eqa_nav.sensors.synchronizer import FrameSynchronizer
from eqa_nav.settings import Settings, TopicConfig


def record_live_route(
    recorder: RouteRecorder, settings: Settings, frame_callback: Callable[[], object]
) -> None:
    """Pass camera frames to `recorder` until interrupted. Only the robot's drivers are needed."""
    topic_config = settings[TopicConfig]
    with open_client_node("route_recorder", topic_config) as node:
        synchronizer = FrameSynchronizer(topic_config, subscribe_transforms(node))
        for topic, message_class in get_camera_message_types(topic_config).items():
            node.create_subscription(
                message_class, topic, partial(synchronizer.add_message, topic), make_sensor_qos(10)
            )
        start_time = time.monotonic()
        has_received_frame = False
        while has_received_frame or time.monotonic() - start_time < CONNECTION_TIMEOUT_S:
            node.executor.spin_once(timeout_sec=0.1)
            for capture in synchronizer.pop_captures():
                recorder.add_reading(capture.base, capture.register_frame)
                has_received_frame = True
                frame_callback()
        raise GraphError(
            f"No frame arrived within {CONNECTION_TIMEOUT_S:.0f} s. {synchronizer.fault} "
            f"{CONNECTION_HINT}"
        )
