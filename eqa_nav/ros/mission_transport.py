"""Connects the three parts of a mission to topics: its creation, its script and its result."""

from collections import deque
from collections.abc import Callable

from eqa_nav.answering.evidence import create_failure_result
from eqa_nav.errors import EqaNavError
from eqa_nav.job import AnswerStatus, DetectionTargets, Job, JobAcknowledgement, JobPhase, JobType
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.mission_runner import MissionRunner
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import VelocityCommand
from eqa_nav.perception.keyframes import Keyframe
from eqa_nav.ros import topics
from eqa_nav.ros.node import LatestValue, StageNode
from eqa_nav.ros.view_client import create_view_client

type MissionGetter = Callable[[Job], Mission | None]  # None while the job has no mission

_MAX_BUFFERED_KEYFRAMES = 32


class MissionLoader:
    """Creates the mission of each new job of `job_type`, and acknowledges or rejects the job.

    `create_mission` may be slow, so it runs on the node's worker thread.
    """

    def __init__(
        self, node: StageNode, job_type: JobType, create_mission: Callable[[Job], Mission]
    ) -> None:
        self._node = node
        self._job_type = job_type
        self._create_mission = create_mission
        self._job_id = ""
        self._loaded: tuple[str, Mission] | None = None
        self._publish_acknowledgement = node.create_typed_publisher(topics.JOB_ACKNOWLEDGEMENT)
        node.create_typed_subscription(topics.JOB, self._handle_job)

    def get_mission(self, job: Job) -> Mission | None:
        """Return the mission of `job`, if it has been created."""
        loaded = self._loaded
        return loaded[1] if loaded and loaded[0] == job.job_id else None

    def _handle_job(self, job: Job) -> None:
        if job.job_id != self._job_id:
            self._job_id = job.job_id
            self._loaded = None
            if job.job_type is self._job_type and job.phase is JobPhase.READING:
                self._node.submit_work(self._load_mission, job)

    def _load_mission(self, job: Job) -> None:
        try:
            mission = self._create_mission(job)
        except EqaNavError as error:
            acknowledgement = JobAcknowledgement(job.job_id, DetectionTargets(), str(error))
        else:
            self._loaded = job.job_id, mission
            acknowledgement = JobAcknowledgement(job.job_id, mission.detection_targets)
        if job.job_id == self._job_id:
            self._publish_acknowledgement(acknowledgement)


class GoalPublisher:
    """Publishes a goal for every velocity command, while the job is of one of `job_types`.

    An idle graph's job has the type ASK, so exactly one node gives goals at any time.
    """

    def __init__(
        self,
        node: StageNode,
        job_types: tuple[JobType, ...],
        get_mission: MissionGetter,
        scene: LatestValue[Scene],
    ) -> None:
        self._node = node
        self._job_types = job_types
        self._get_mission = get_mission
        self._scene = scene
        self._runner = MissionRunner()
        self._keyframes = deque[Keyframe](maxlen=_MAX_BUFFERED_KEYFRAMES)
        self._job = node.subscribe_latest(topics.JOB, self._handle_job)
        self._publish_goal = node.create_typed_publisher(topics.GOAL)
        node.create_typed_subscription(topics.VELOCITY_COMMAND, self._handle_command)

    def subscribe_keyframes(self) -> None:
        """Pass each keyframe of a job to its mission."""
        self._node.create_typed_subscription(topics.KEYFRAMES, self._handle_keyframe)

    def _is_responsible(self, job: Job | None) -> bool:
        return (job.job_type if job else JobType.ASK) in self._job_types

    def _handle_job(self) -> None:
        if not self._is_responsible(self._job.latest):
            self._keyframes.clear()

    def _handle_keyframe(self, keyframe: Keyframe) -> None:
        if self._is_responsible(self._job.latest):
            self._keyframes.append(keyframe)

    def _handle_command(self, command: VelocityCommand) -> None:
        job = self._job.get_before(command.stamp)
        if not self._is_responsible(job):
            return
        mission = self._get_mission(job) if job else None
        while mission and self._keyframes and self._keyframes[0].frame.stamp < command.stamp - 1e-6:
            mission.add_keyframe(self._keyframes.popleft().to_lazy_keyframe())
        scene = self._scene.get_before(command.stamp)
        self._publish_goal(self._runner.compute_goal(job, mission, scene, command))


class ResultPublisher:
    """Publishes a mission's result once its search has ended, from the node's worker thread."""

    def __init__(
        self, node: StageNode, get_mission: MissionGetter, scene: LatestValue[Scene]
    ) -> None:
        self._node = node
        self._get_mission = get_mission
        self._scene = scene
        self._answered_job_id = ""
        self._fetch_view = create_view_client(node)
        self._publish_result = node.create_typed_publisher(topics.MISSION_RESULT)
        node.create_typed_subscription(topics.JOB, self._handle_job)

    def _handle_job(self, job: Job) -> None:
        is_due = job.phase is JobPhase.ANSWERING and job.job_id != self._answered_job_id
        if is_due and (mission := self._get_mission(job)):
            self._answered_job_id = job.job_id
            self._node.submit_work(self._build_result, mission, job)

    def _build_result(self, mission: Mission, job: Job) -> None:
        try:
            result = mission.build_result(job, self._scene.latest, self._fetch_view)
        except EqaNavError as error:
            result = create_failure_result(job, str(error), AnswerStatus.ABORTED)
        self._publish_result(result)


def serve_missions(
    node: StageNode, job_type: JobType, create_mission: Callable[[Job], Mission]
) -> MissionGetter:
    """Run all three parts of each job of `job_type` in `node`."""
    get_mission = MissionLoader(node, job_type, create_mission).get_mission
    scene = node.subscribe_latest(topics.SCENE)
    GoalPublisher(node, (job_type,), get_mission, scene).subscribe_keyframes()
    ResultPublisher(node, get_mission, scene)
    return get_mission
