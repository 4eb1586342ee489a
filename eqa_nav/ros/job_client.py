"""The client of the graph's job actions, for any node outside the graph."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node

from eqa_nav.answering.evidence import NO_EVIDENCE, JobResult
from eqa_nav.errors import GraphError, InputError, RobotBusyError
from eqa_nav.job import Answer, AnswerStatus, JobRequest
from eqa_nav.ros.client_node import CONNECTION_HINT, CONNECTION_TIMEOUT_S
from eqa_nav.ros.codec import get_message_type
from eqa_nav.ros.conversions import image_from_message
from eqa_nav.ros.job_server import JOB_ACTIONS
from eqa_nav.ros.topics import JOB

type StatusCallback = Callable[[str, float], object]  # takes the status and the path length, m

_CANCEL_TIMEOUT_S = 5.0  # For the response to a cancel request.
_SPIN_TIMEOUT_S = 0.1


@dataclass(frozen=True, eq=False)
class JobReport:
    """The result of a job that ran in the graph."""

    result: JobResult
    path_m: float  # by odometry


class JobClient:
    """Submits jobs. Its methods and futures work only while `node` is spun."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._action_clients = {
            job_type: ActionClient(node, action.action_type, action.name)
            for job_type, action in JOB_ACTIONS.items()
        }
        self._queued: list[tuple[JobRequest, StatusCallback, Future[JobReport]]] = []
        self._goal_response: Any = None  # the future of the latest goal handle
        node.create_subscription(
            get_message_type(JOB.value_type), JOB.name, self._send_queued_requests, JOB.qos
        )

    def is_connected(self, request: JobRequest) -> bool:
        """Return whether a supervisor serves the action for `request`."""
        return self._action_clients[request.job_type].server_is_ready()

    def submit_job(
        self, request: JobRequest, status_callback: StatusCallback = lambda *_: None
    ) -> Future[JobReport]:
        """Send `request` as soon as every node has started.

        The future raises RobotBusyError if another job runs, and InputError if it is rejected.
        """
        report: Future[JobReport] = Future()
        self._queued.append((request, status_callback, report))
        return report

    def run_job(
        self,
        request: JobRequest,
        status_callback: StatusCallback,
        check_graph: Callable[[], object] = lambda: None,
    ) -> JobReport:
        """Submit `request`, and spin until it ends. KeyboardInterrupt cancels the job.

        `check_graph` is called after every spin, and may raise.
        """
        report = self.submit_job(request, status_callback)
        last_contact_time = time.monotonic()
        try:
            while not report.done():
                if self._node.count_publishers(JOB.name):
                    last_contact_time = time.monotonic()
                elif time.monotonic() - last_contact_time > CONNECTION_TIMEOUT_S:
                    raise GraphError(
                        f"No supervisor was found for {CONNECTION_TIMEOUT_S:.0f} s. "
                        f"{CONNECTION_HINT}"
                    )
                self._node.executor.spin_once(timeout_sec=_SPIN_TIMEOUT_S)
                check_graph()
        except KeyboardInterrupt:
            self._cancel_job()
            raise
        return report.result()

    def _cancel_job(self) -> None:
        """Cancel this client's own job, which the supervisor may not have accepted yet."""
        self._queued.clear()
        deadline = time.monotonic() + _CANCEL_TIMEOUT_S
        response = None
        while self._goal_response is not None and time.monotonic() < deadline:
            if response is None and self._goal_response.done():
                if not self._goal_response.result().accepted:
                    return
                response = self._goal_response.result().cancel_goal_async()
            if response is not None and response.done():
                return
            self._node.executor.spin_once(timeout_sec=_SPIN_TIMEOUT_S)

    def _send_queued_requests(self, job_message: Any) -> None:
        while self._queued and job_message.graph_started and self.is_connected(self._queued[0][0]):
            request, status_callback, report = self._queued.pop(0)
            self._goal_response = self._action_clients[request.job_type].send_goal_async(
                JOB_ACTIONS[request.job_type].request_to_goal(request),
                partial(_handle_feedback, status_callback),
            )
            self._goal_response.add_done_callback(partial(_handle_goal_response, request, report))


def _handle_feedback(status_callback: StatusCallback, message: Any) -> None:
    status_callback(message.feedback.status, message.feedback.path_m)


def _handle_goal_response(request: JobRequest, report: Future[JobReport], response: Any) -> None:
    if response.result().accepted:
        result_future = response.result().get_result_async()
        result_future.add_done_callback(partial(_handle_result, request, report))
    else:
        report.set_exception(RobotBusyError("The robot is busy. Cancel its job, or wait."))


def _handle_result(request: JobRequest, report: Future[JobReport], response: Any) -> None:
    message = response.result().result
    if message.refused:
        report.set_exception(InputError(message.explanation))
        return
    if JOB_ACTIONS[request.job_type].has_outcome:
        text, confidence = message.outcome, 1.0
        status = AnswerStatus.SUCCEEDED if message.success else AnswerStatus.UNSUCCESSFUL
    else:
        text, confidence = message.answer, message.confidence
        status = AnswerStatus.ANSWERED if text else AnswerStatus.UNKNOWN
    if response.result().status != GoalStatus.STATUS_SUCCEEDED:
        status = AnswerStatus.ABORTED
    answer = Answer("", request.text, text, confidence, message.explanation, status)
    evidence = image_from_message(message.evidence) if message.evidence.width else NO_EVIDENCE
    report.set_result(JobReport(JobResult(answer, evidence), message.path_m))
