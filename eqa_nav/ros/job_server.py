"""The interfaces that start a job: three actions, the `question` topic and rviz's `goal_pose`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future
from sensor_msgs.msg import Image
from std_msgs.msg import Empty, String

from eqa_nav.action import Ask, DoTask, FollowRoute
from eqa_nav.answering.evidence import JobResult
from eqa_nav.errors import EqaNavError
from eqa_nav.job import AnswerStatus, JobRequest, JobType, format_goal_pose
from eqa_nav.ros.conversions import image_to_message, pose_from_message
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.topics import JOB_RESULT, LATCHED_QOS, make_reliable_qos

_RESULT_TIMEOUT_S = 30  # How long an action server keeps a result.


@dataclass(frozen=True)
class JobAction:
    """The ROS action of one job type."""

    name: str
    action_type: Any
    goal_fields: Mapping[str, str]  # from each field of the goal to that of `JobRequest`
    has_outcome: bool  # the result has `success` and `outcome` instead of `answer`

    def request_to_goal(self, request: JobRequest) -> Any:
        """Convert `request` to the action's goal."""
        values = {name: getattr(request, source) for name, source in self.goal_fields.items()}
        return self.action_type.Goal(**values)

    def request_from_goal(self, job_type: JobType, goal: Any) -> JobRequest:
        """Convert the action's `goal` to a request."""
        values = {target: getattr(goal, name) for name, target in self.goal_fields.items()}
        return JobRequest(job_type, **values)


JOB_ACTIONS = {
    JobType.ASK: JobAction("ask", Ask, {"question": "text"}, False),
    JobType.ROUTE: JobAction(
        "follow_route", FollowRoute, {"to": "text", "route": "argument"}, True
    ),
    JobType.TASK: JobAction("do_task", DoTask, {"dialogue": "text"}, True),
}


class JobServer:
    """Passes job requests to `start_job`, and returns results to the requesting client.

    `start_job` raises an EqaNavError to reject a request, such as when the robot is busy.
    """

    def __init__(
        self,
        node: StageNode,
        start_job: Callable[[JobRequest], None],
        cancel_job: Callable[[], None],
    ) -> None:
        self._node = node
        self._start_job = start_job
        self._goal_handle: Any = None
        self._publish_job_result = node.create_typed_publisher(JOB_RESULT)
        self._answer_publisher = node.create_publisher(String, "answer", LATCHED_QOS)
        self._evidence_publisher = node.create_publisher(Image, "evidence", LATCHED_QOS)
        node.create_subscription(
            String,
            "question",
            lambda message: self._start_job_from_topic(JobRequest(JobType.ASK, message.data)),
            make_reliable_qos(10),
        )
        node.create_subscription(
            PoseStamped, "goal_pose", self._handle_goal_pose, make_reliable_qos()
        )
        node.create_subscription(Empty, "cancel", lambda _: cancel_job(), make_reliable_qos())
        self._action_servers = [
            ActionServer(
                node,
                action.action_type,
                action.name,
                self._execute_goal,
                goal_callback=partial(self._handle_goal_request, job_type),
                handle_accepted_callback=partial(self._handle_accepted_goal, action.action_type),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                result_timeout=_RESULT_TIMEOUT_S,
            )
            for job_type, action in JOB_ACTIONS.items()
        ]

    @property
    def is_cancel_requested(self) -> bool:
        """Whether the action client has requested cancellation."""
        return self._goal_handle is not None and self._goal_handle.is_cancel_requested

    def publish_feedback(self, status: str, path_m: float) -> None:
        """Publish action feedback. `path_m` is the distance driven so far."""
        if self._goal_handle is not None:
            self._goal_handle.publish_feedback(
                self._goal_handle.action.Feedback(status=status, path_m=path_m)
            )

    def publish_result(self, result: JobResult, path_m: float) -> None:
        """Publish `result` on the topics, and return it to the action's client, if any."""
        answer = result.answer
        values = vars(answer) | {
            "outcome": answer.answer,
            "success": answer.status is AnswerStatus.SUCCEEDED,
            "refused": answer.status is AnswerStatus.REJECTED,
        }
        if result.evidence.size:
            values["evidence"] = image_to_message(result.evidence)
            self._evidence_publisher.publish(values["evidence"])
        self._publish_job_result(result)
        self._answer_publisher.publish(String(data=answer.answer or answer.explanation))
        goal_handle = self._goal_handle
        self._goal_handle = None
        if goal_handle is not None:
            message = goal_handle.action.Result(path_m=path_m)
            for name in values.keys() & message.get_fields_and_field_types().keys():
                setattr(message, name, values[name])
            goal_handle.pending.set_result((message, answer.status.is_completed))

    def _try_start_job(self, request: JobRequest) -> str:
        """Start a job. Return the rejection reason, or "" on success."""
        try:
            self._start_job(request)
        except EqaNavError as error:
            self._node.get_logger().warning(str(error))
            return str(error)
        return ""

    def _start_job_from_topic(self, request: JobRequest) -> None:
        if rejection_reason := self._try_start_job(request):
            self._answer_publisher.publish(String(data=rejection_reason))

    def _handle_goal_pose(self, message: PoseStamped) -> None:
        map_frame = self._node.topic_config.map_frame
        pose = pose_from_message(message.pose)
        if message.header.frame_id.lstrip("/") == map_frame:
            self._start_job_from_topic(JobRequest(JobType.GO, format_goal_pose(pose), "", pose))
        else:
            self._answer_publisher.publish(
                String(data=f"A goal pose must be in the {map_frame} frame.")
            )

    def _handle_goal_request(self, job_type: JobType, goal: Any) -> GoalResponse:
        request = JOB_ACTIONS[job_type].request_from_goal(job_type, goal)
        return GoalResponse.REJECT if self._try_start_job(request) else GoalResponse.ACCEPT

    def _handle_accepted_goal(self, action: Any, goal_handle: Any) -> None:
        self._goal_handle = goal_handle
        goal_handle.action = action
        goal_handle.pending = Future(executor=self._node.executor)
        goal_handle.execute()

    async def _execute_goal(self, goal_handle: Any) -> Any:
        result, completed = await goal_handle.pending
        if goal_handle.is_cancel_requested:
            goal_handle.canceled()
        else:
            (goal_handle.succeed if completed else goal_handle.abort)()
        return result
