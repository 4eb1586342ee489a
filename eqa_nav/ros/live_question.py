"""Asks a simulated graph one question, and collects what the demo shows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from numpy.typing import NDArray

from eqa_nav.answering.evidence import JobResult, ensure_evidence
from eqa_nav.geometry import Pose2D
from eqa_nav.job import JobRequest, JobType
from eqa_nav.mapping.scene import Scene
from eqa_nav.msg import SimStatistics
from eqa_nav.ros import conversions, topics
from eqa_nav.ros.client_node import open_client_node
from eqa_nav.ros.codec import decode_message, get_message_type
from eqa_nav.ros.job_client import JobClient
from eqa_nav.sensors.images import decode_color
from eqa_nav.settings import TopicConfig


@dataclass(frozen=True, eq=False)
class LiveRunResult:
    """The result and statistics of a question answered by a live graph."""

    result: JobResult
    scene: Scene | None
    path_m: float
    collisions: int
    nodes: list[str]


def run_live_question(
    topic_config: TopicConfig,
    question: str,
    status_callback: Callable[[str, float], object],
    frame_callback: Callable[[NDArray[np.uint8], Scene | None, Pose2D], object],
    check_graph: Callable[[], object],
) -> LiveRunResult:
    """Send `question` and wait for the result.

    `check_graph` is called after every spin, and should raise if the graph has died.
    """
    latest: dict[str, Any] = {"scene": None, "pose": Pose2D(), "statistics": SimStatistics()}
    subscriptions = (
        (
            get_message_type(Scene),
            topics.SCENE.name,
            topics.LATCHED_QOS,
            lambda message: latest.update(scene=decode_message(Scene, message)),
        ),
        (
            Odometry,
            topic_config.odom_topic,
            topics.make_sensor_qos(1),
            lambda message: latest.update(pose=conversions.odometry_from_message(message).pose),
        ),
        (
            SimStatistics,
            "sim/tally",
            topics.LATCHED_QOS,
            lambda message: latest.update(statistics=message),
        ),
        (
            conversions.get_image_message_type(topic_config.color_topic),
            topic_config.color_topic,
            topics.make_sensor_qos(1),
            lambda message: frame_callback(decode_color(message), latest["scene"], latest["pose"]),
        ),
    )
    with open_client_node("_demo_client", topic_config) as node:
        for message_class, name, qos, callback in subscriptions:
            node.create_subscription(message_class, name, callback, qos)
        request = JobRequest(JobType.ASK, question)
        report = JobClient(node).run_job(request, status_callback, check_graph)
        node_names = sorted(name for name in node.get_node_names() if not name.startswith("_"))
    scene = latest["scene"]
    statistics = latest["statistics"]
    result = ensure_evidence(report.result, scene)
    return LiveRunResult(result, scene, statistics.path_m, statistics.collisions, node_names)
