"""Joins the graph from outside, as any user's program can."""

from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from eqa_nav.ros.graph import format_remapping_arguments, resolve_namespace
from eqa_nav.settings import TopicConfig

CONNECTION_TIMEOUT_S = 60.0  # For the first frame, or for the supervisor to appear.
CONNECTION_HINT = "Check ROS_DOMAIN_ID and --robot; for `eqa-nav launch sim`, add --loopback."


@contextmanager
def open_client_node(
    name: str, topic_config: TopicConfig, use_sim_time: bool = False
) -> Iterator[Node]:
    """Yield a node in the graph's namespace. Spin it through its `executor`."""
    rclpy.init(
        args=["--ros-args", *format_remapping_arguments(*resolve_namespace(topic_config))],
        signal_handler_options=SignalHandlerOptions.NO,
    )
    node = Node(name, parameter_overrides=[Parameter("use_sim_time", value=use_sim_time)])
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        yield node
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
