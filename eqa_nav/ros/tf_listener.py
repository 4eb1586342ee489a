"""Subscribes a transform buffer to `/tf` and `/tf_static`."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from eqa_nav.ros.topics import make_reliable_qos, make_sensor_qos
from eqa_nav.sensors.transform_buffer import TransformBuffer


def subscribe_transforms(
    node: Node, change_callback: Callable[[], None] = lambda: None, lossless: bool = False
) -> TransformBuffer:
    """Return a transform buffer that is updated while `node` spins.

    `lossless` selects a reliable subscription with a deep queue, for bag playback.
    """
    transform_buffer = TransformBuffer()

    def handle_message(is_static: bool, message: TFMessage) -> None:
        transform_buffer.add_message(message, is_static)
        change_callback()

    qos = make_reliable_qos(1000) if lossless else make_sensor_qos(100)
    node.create_subscription(TFMessage, "/tf", partial(handle_message, False), qos)
    node.create_subscription(
        TFMessage, "/tf_static", partial(handle_message, True), make_reliable_qos(100, latched=True)
    )
    return transform_buffer
