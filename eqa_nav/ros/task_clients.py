"""The task executor's ROS clients: planner, manipulator or person, and simulator objects."""

import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rclpy.action import ActionClient
from std_msgs.msg import String

from eqa_nav.action import Interact
from eqa_nav.ros import topics
from eqa_nav.ros.codec import decode_message, encode_message
from eqa_nav.ros.node import StageNode
from eqa_nav.settings import TaskParameters
from eqa_nav.srv import GetItems
from eqa_nav.tasks.executor import ExecutorCallbacks
from eqa_nav.tasks.interaction import Effect, Interaction, InteractionStatus, ObjectState
from eqa_nav.tasks.planner_interface import Decision, DecisionType, TaskProgress
from eqa_nav.tasks.prompts import format_help_request, parse_reported_effect

TASK_PROGRESS_TOPIC = topics.Topic("task_progress", TaskProgress, topics.LATCHED_QOS)
DECISION_TOPIC = topics.Topic("plan_step", Decision, topics.LATCHED_QOS)
_PLANNING_TIMEOUT_S = 600.0  # Long enough to download a model.
_OBJECT_SERVICE_TIMEOUT_S = 10.0  # For discovery of the simulator's object service.
_DEADLINE_CHECK_PERIOD_S = 0.1


def _resolve_future(future: Future[Any], value: object) -> None:
    if not future.done():
        future.set_result(value)


class TaskClients:
    """Sends the executor's requests. Each has a timeout, and none is retried."""

    def __init__(self, node: StageNode, parameters: TaskParameters) -> None:
        self._parameters = parameters
        self._logger = node.get_logger()
        self._interact_client = ActionClient(node, Interact, "interact")
        self._objects_client = node.create_client(GetItems, "sim/get_items")
        self._publish_progress = node.create_typed_publisher(TASK_PROGRESS_TOPIC)
        self._prompt_publisher = node.create_publisher(String, "task_prompt", topics.LATCHED_QOS)
        self._pending_decision: tuple[tuple[str, int], Future[Decision]] = ("", 0), Future()
        self._pending_answer: Future[str] | None = None
        self._deadlines: list[tuple[float, Future[Any], object]] = []
        node.create_typed_subscription(DECISION_TOPIC, self._handle_decision)
        node.create_subscription(String, "task_answer", self._handle_answer, 10)
        node.create_steady_timer(_DEADLINE_CHECK_PERIOD_S, self._expire_requests)

    def create_job_callbacks(self, job_id: str) -> ExecutorCallbacks:
        """Return the executor's request callbacks for the job `job_id`."""
        return ExecutorCallbacks(
            lambda progress: self._request_decision(replace(progress, job_id=job_id)),
            self._request_interaction,
            self._ask_person,
        )

    def has_manipulator(self) -> bool:
        """Return whether an `interact` action server is available."""
        return bool(self._interact_client.server_is_ready())

    def has_object_service(self) -> bool:
        """Return whether a simulator serves its object list, waiting for discovery."""
        return bool(self._objects_client.wait_for_service(_OBJECT_SERVICE_TIMEOUT_S))

    def fetch_objects(self) -> Future[tuple[ObjectState, ...]]:
        """Fetch the simulator's objects. The result is empty on timeout."""
        future = self._create_timed_future(self._parameters.interact_timeout, ())
        self._objects_client.call_async(GetItems.Request()).add_done_callback(
            lambda completed: _resolve_future(
                future,
                tuple(decode_message(ObjectState, message) for message in completed.result().items),
            )
        )
        return future

    def cancel_requests(self) -> None:
        """Expire all pending requests immediately, because their job has ended."""
        self._deadlines = [
            (0.0, future, timeout_result) for _, future, timeout_result in self._deadlines
        ]
        self._expire_requests()

    def _create_timed_future(self, timeout_s: float, timeout_result: object) -> Future[Any]:
        future: Future[Any] = Future()
        self._deadlines.append((time.monotonic() + timeout_s, future, timeout_result))
        return future

    def _expire_requests(self) -> None:
        for deadline, future, timeout_result in self._deadlines:
            if time.monotonic() > deadline:
                _resolve_future(future, timeout_result)
        self._deadlines = [entry for entry in self._deadlines if not entry[1].done()]

    def _request_decision(self, progress: TaskProgress) -> Future[Decision]:
        future = self._create_timed_future(
            _PLANNING_TIMEOUT_S, Decision(DecisionType.REFUSE, "task_planner does not answer.")
        )
        self._pending_decision = (progress.job_id, progress.sequence_number), future
        self._publish_progress(progress)
        return future

    def _handle_decision(self, decision: Decision) -> None:
        if (decision.job_id, decision.sequence_number) == self._pending_decision[0]:
            _resolve_future(self._pending_decision[1], decision)

    def _ask_person(self, question: str) -> Future[str]:
        future = self._create_timed_future(self._parameters.person_timeout, "")
        self._pending_answer = future
        self._logger.info(f"{question} Answer on the topic task_answer.")
        self._prompt_publisher.publish(String(data=question))
        future.add_done_callback(lambda _: self._prompt_publisher.publish(String()))
        return future

    def _handle_answer(self, message: Any) -> None:
        if self._pending_answer is not None and message.data.strip():
            _resolve_future(self._pending_answer, message.data)

    def _request_interaction(self, step: Interaction) -> Future[Effect]:
        if not self.has_manipulator():
            future: Future[Effect] = Future()
            answer_future = self._ask_person(format_help_request(step.action, step.object_type))
            answer_future.add_done_callback(
                lambda completed: future.set_result(parse_reported_effect(completed.result()))
            )
            return future
        timeout_effect = Effect(InteractionStatus.UNKNOWN, "The hand did not report back.")
        future = self._create_timed_future(self._parameters.interact_timeout, timeout_effect)
        goal_future = self._interact_client.send_goal_async(
            Interact.Goal(step=encode_message(step))
        )
        goal_future.add_done_callback(
            lambda completed: self._handle_goal_response(completed.result(), future, timeout_effect)
        )
        return future

    def _handle_goal_response(
        self, goal_handle: Any, future: Future[Effect], timeout_effect: Effect
    ) -> None:
        if not goal_handle.accepted:
            _resolve_future(future, Effect(InteractionStatus.FAILED, "The hand rejected the step."))
            return
        goal_handle.get_result_async().add_done_callback(
            lambda completed: _resolve_future(
                future, _effect_from_result(completed.result().result)
            )
        )
        future.add_done_callback(
            lambda completed: (
                completed.result() is timeout_effect and goal_handle.cancel_goal_async()
            )
        )


def _effect_from_result(result: Any) -> Effect:
    with suppress(ValueError):
        effect = decode_message(Effect, result.effect)
        return effect if len(effect.position) == 3 else replace(effect, position=())
    return Effect(InteractionStatus.UNKNOWN, "The hand ended the step without saying how it went.")
