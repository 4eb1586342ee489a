"""Diagnostic checks of a live graph. They only subscribe, and never publish."""

import os
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from eqa_nav.diagnostics.checks import CheckResult, SensorDiagnostics, make_check_result
from eqa_nav.robot import Robot
from eqa_nav.ros.client_node import open_client_node
from eqa_nav.ros.conversions import get_camera_message_types
from eqa_nav.ros.tf_listener import subscribe_transforms
from eqa_nav.ros.topics import make_sensor_qos
from eqa_nav.settings import GuardParameters, LaunchParameters, Settings, TopicConfig


def run_live_checks(settings: Settings, duration_s: float) -> list[CheckResult]:
    """Collect messages for `duration_s`, and return the check results."""
    # A regular discovery client learns only about the topics that it uses.
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        os.environ["ROS_SUPER_CLIENT"] = "TRUE"
    topic_config = settings[TopicConfig]
    with open_client_node("doctor", topic_config, settings[LaunchParameters].use_sim_time) as node:
        diagnostics = SensorDiagnostics(
            topic_config, settings[Robot], settings[GuardParameters], subscribe_transforms(node)
        )

        def handle_message(topic: str, message: Any) -> None:
            diagnostics.add_message(topic, node.get_clock().now().nanoseconds / 1e9, message)

        message_classes = get_camera_message_types(topic_config) | {
            topic_config.odom_topic: Odometry
        }
        for topic, message_class in message_classes.items():
            node.create_subscription(
                message_class, topic, partial(handle_message, topic), make_sensor_qos(1)
            )
        deadline = time.monotonic() + duration_s
        while time.monotonic() < deadline:
            node.executor.spin_once(timeout_sec=0.1)
        return [
            *_check_publishers(node, message_classes),
            *diagnostics.run_checks(driving=True),
            _check_velocity_subscribers(node, topic_config),
        ]


def _check_publishers(node: Node, message_classes: dict[str, Any]) -> Iterator[CheckResult]:
    available_topics = node.get_topic_names_and_types()
    for topic, message_class in message_classes.items():
        resolved_topic = node.resolve_topic_name(topic)
        published_types = {
            info.topic_type for info in node.get_publishers_info_by_topic(resolved_topic)
        }
        if not any(
            type_name.endswith(f"/{message_class.__name__}") for type_name in published_types
        ):
            alternative_topics = [
                candidate
                for candidate, type_names in available_topics
                if any(type_name.endswith(f"/{message_class.__name__}") for type_name in type_names)
                and node.count_publishers(candidate)
            ]
            remedy = (
                f"These do: {', '.join(alternative_topics)}."
                if alternative_topics
                else "Check the driver, ROS_DOMAIN_ID and the network."
            )
            yield CheckResult(
                "publisher",
                False,
                f"Nobody publishes {message_class.__name__} on {resolved_topic}. {remedy}",
            )
    static_publishers = node.get_publishers_info_by_topic(node.resolve_topic_name("/tf_static"))
    unlatched_nodes = [
        info.node_name
        for info in static_publishers
        if info.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL
        or info.qos_profile.reliability != ReliabilityPolicy.RELIABLE
    ]
    observation = (
        f"{', '.join(unlatched_nodes)} does not latch /tf_static."
        if unlatched_nodes
        else "Sensors are read best-effort, which matches any driver."
    )
    yield make_check_result(
        "qos", not unlatched_nodes, observation, "Publish it reliable and transient-local."
    )


def _check_velocity_subscribers(node: Node, topic_config: TopicConfig) -> CheckResult:
    resolved_topic = node.resolve_topic_name(topic_config.cmd_vel_topic)
    expected_type = "TwistStamped" if topic_config.stamped_cmd_vel else "Twist"
    subscribers = [
        info
        for info in node.get_subscriptions_info_by_topic(resolved_topic)
        if info.node_name != "base_guard"
    ]
    matching_subscribers = [
        info for info in subscribers if info.topic_type.endswith(f"/{expected_type}")
    ]
    compatible_nodes = [
        info.node_name
        for info in matching_subscribers
        if info.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL
    ]
    if compatible_nodes:
        return CheckResult(
            "velocity",
            True,
            f"{', '.join(compatible_nodes)} listens for {expected_type} on {resolved_topic}.",
        )
    if matching_subscribers:
        return CheckResult(
            "velocity",
            False,
            f"The base subscribes to {resolved_topic} transient-local. Make it volatile.",
        )
    if subscribers:
        remedy = f"Set stamped_cmd_vel to {str(not topic_config.stamped_cmd_vel).lower()}."
        return CheckResult(
            "velocity",
            False,
            f"The base wants {subscribers[0].topic_type} on {resolved_topic}. {remedy}",
        )
    return CheckResult(
        "velocity",
        False,
        f"Nobody listens on {resolved_topic}. Start the base, or set cmd_vel_topic.",
    )
