"""Monitors a running graph from an external node, and forwards user requests to it."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np
from nav_msgs.msg import Path
from numpy.typing import NDArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Empty, String

from eqa_nav.answering.evidence import JobResult
from eqa_nav.camera import Frame
from eqa_nav.errors import EqaNavError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import Job, JobRequest, JobType
from eqa_nav.mapping.scene import Scene
from eqa_nav.ros import topics
from eqa_nav.ros.codec import decode_message, get_message_type
from eqa_nav.ros.conversions import get_camera_message_types, image_from_message
from eqa_nav.ros.job_client import JobClient, JobReport
from eqa_nav.ros.tf_listener import subscribe_transforms
from eqa_nav.sensors.synchronizer import FrameSynchronizer
from eqa_nav.settings import TopicConfig

_SUPERVISOR_TIMEOUT_S = 5.0  # Without a job message for this long, the graph is down.
_NO_GRAPH_MESSAGE = "No graph is heard. Start one with eqa-nav launch, in this ROS domain."


class GraphMonitor:
    """Mirrors the graph's state in its attributes while the node spins.

    Requests may be submitted from any thread.
    """

    def __init__(self, node: Node, topic_config: TopicConfig) -> None:
        self.job = ""
        self.stopped = False
        self.outcome: JobResult | str = ""
        self.pose: Pose2D | None = None
        self.frame: Frame | None = None
        self.scene: Scene | None = None
        self.path: NDArray[np.float64] | None = None
        self.route_costmap: NDArray[np.float32] | None = None
        self.plan: tuple[str, ...] = ()
        self._job_id = ""
        self._last_job_time = -_SUPERVISOR_TIMEOUT_S
        self._status_reasons = dict.fromkeys(("job", "guard", "goal"), "")  # highest priority first
        self._pending_requests: SimpleQueue[JobRequest] = SimpleQueue()
        self._request_condition = node.create_guard_condition(self._send_requests)
        self._job_client = JobClient(node)
        self._estop_publisher = node.create_publisher(Bool, "estop", topics.make_reliable_qos(10))
        self._cancel_publisher = node.create_publisher(Empty, "cancel", topics.make_reliable_qos())
        self._synchronizer = FrameSynchronizer(topic_config, subscribe_transforms(node))
        for name, message_class in get_camera_message_types(topic_config).items():
            node.create_subscription(
                message_class,
                name,
                partial(self._synchronizer.add_message, name),
                topics.make_sensor_qos(),
            )

        def subscribe_typed(topic: topics.Topic[Any], callback: Callable[[Any], object]) -> None:
            message_class = get_message_type(topic.value_type)
            name = topic.name
            qos = topic.qos
            node.create_subscription(
                message_class,
                name,
                lambda message: callback(decode_message(topic.value_type, message)),
                qos,
            )

        def subscribe_attribute(
            attribute_name: str, message_class: type, topic: str, convert: Callable[[Any], object]
        ) -> None:
            node.create_subscription(
                message_class,
                topic,
                lambda message: setattr(self, attribute_name, convert(message)),
                topics.LATCHED_QOS,
            )

        subscribe_typed(topics.JOB, self._handle_job)
        subscribe_typed(topics.GOAL, lambda goal: self._status_reasons.update(goal=goal.reason))
        subscribe_typed(
            topics.GUARD_STATUS, lambda status: self._status_reasons.update(guard=status.reason)
        )
        subscribe_typed(topics.SCENE, partial(setattr, self, "scene"))
        subscribe_typed(topics.JOB_RESULT, self._handle_result)
        subscribe_attribute("stopped", Bool, "estop_state", lambda message: message.data)
        subscribe_attribute("path", Path, "path", _get_path_positions)
        subscribe_attribute("route_costmap", Image, "route_costmap", image_from_message)
        subscribe_attribute(
            "plan", String, "task_plan", lambda message: tuple(message.data.splitlines())
        )

    @property
    def status(self) -> str:
        """The robot's current activity, or the reason that it is blocked."""
        if time.monotonic() - self._last_job_time > _SUPERVISOR_TIMEOUT_S:
            return _NO_GRAPH_MESSAGE
        if not self._job_id:
            return self._status_reasons["job"]
        return next(filter(None, self._status_reasons.values()), "Working")

    def decode_latest_frame(self) -> None:
        """Decode the latest frame into `frame` and `pose`. Decoding every frame is too costly."""
        with suppress(EqaNavError):  # The graph reports a bad stream itself.
            for capture in list(self._synchronizer.pop_captures())[-1:]:
                self.frame = capture.register_frame()
                self.pose = capture.base

    def _handle_job(self, job: Job) -> None:
        if job.job_id not in ("", self._job_id):
            self._status_reasons.update(guard="", goal="")
            if job.job_type is not JobType.ROUTE:
                self.route_costmap = None
            if job.job_type is not JobType.TASK:
                self.plan = ()
        self._status_reasons["job"] = job.note
        self._last_job_time = time.monotonic()
        self.job = job.text
        self._job_id = job.job_id

    def _handle_result(self, result: JobResult) -> None:
        self.outcome = result if result.evidence.size else result.answer.explanation

    def start_job(self, job_type: JobType, text: str) -> None:
        """Submit a job of `job_type`, with `text` as its question or dialogue."""
        self._pending_requests.put(JobRequest(job_type, text))
        self._request_condition.trigger()

    def _send_requests(self) -> None:
        while not self._pending_requests.empty():
            request = self._pending_requests.get()
            if self.stopped:
                self.outcome = "Release the stop first."
            elif not self._job_client.is_connected(request):
                self.outcome = _NO_GRAPH_MESSAGE
            else:
                self.outcome = ""
                self._job_client.submit_job(request).add_done_callback(self._handle_report)

    def _handle_report(self, report: Future[JobReport]) -> None:
        if error := report.exception():
            self.outcome = str(error)

    def cancel_job(self) -> None:
        """Cancel the running job, whichever client started it."""
        self._cancel_publisher.publish(Empty())

    def set_emergency_stop(self, engaged: bool) -> None:
        """Engage or release the guard's latched stop. `stopped` changes once the guard confirms."""
        self._estop_publisher.publish(Bool(data=engaged))


def _get_path_positions(path: Path) -> NDArray[np.float64]:
    return np.reshape(
        [
            (stamped_pose.pose.position.x, stamped_pose.pose.position.y)
            for stamped_pose in path.poses
        ],
        (-1, 2),
    )
