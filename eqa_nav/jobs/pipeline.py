"""All stages connected in one process, without ROS.

As in the ROS graph, each stage reads the other stages' outputs from before the current timestamp.
"""

from collections.abc import Callable

from eqa_nav.answering.evidence import JobResult, ensure_evidence
from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.errors import EqaNavError
from eqa_nav.geometry import Velocity
from eqa_nav.job import Job, JobAcknowledgement, JobPhase, JobRequest
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.mission_runner import MissionRunner
from eqa_nav.jobs.supervisor import Supervisor
from eqa_nav.mapping.local_mapper import LocalMapper, LocalMapUpdate
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import Goal, Odometry
from eqa_nav.navigation.controller import GoalController
from eqa_nav.robot import Robot
from eqa_nav.safety.guard import GuardInputs, SafetyGuard
from eqa_nav.settings import GuardParameters, MemoryParameters, Settings, SupervisorParameters


class JobPipeline:
    """The robot's software stack, stepped by the caller."""

    def __init__(self, settings: Settings, memory: SceneMemory) -> None:
        robot = settings[Robot]
        self._local_mapper = LocalMapper(robot, settings[MemoryParameters].thorough)
        self._mission_runner = MissionRunner()
        self.controller = GoalController(robot)
        self.memory = memory
        self._supervisor = Supervisor(settings[SupervisorParameters], self._handle_result)
        self._guard = SafetyGuard(robot, settings[GuardParameters])
        self._mission: Mission | None = None
        self._percept: LocalMapUpdate | None = None
        self._job: Job | None = None
        self.scene: Scene | None = None
        self.goal: Goal | None = None
        self.result: JobResult | None = None

    def start_job(self, mission: Mission, now: float) -> None:
        """Start a job at time `now`, in seconds. `result` is None until the job ends."""
        job = self._supervisor.start_job(JobRequest(mission.job_type, mission.text), now)
        acknowledgement = JobAcknowledgement(job.job_id, mission.detection_targets)
        self._supervisor.handle_acknowledgement(acknowledgement, now)
        self._mission = mission
        self.result = None
        self.memory.set_detection_targets(job.job_id, mission.detection_targets)
        self.scene = self.memory.build_scene()

    def cancel_job(self, reason: str) -> None:
        """Abort the running job, with `reason` as its explanation."""
        self._supervisor.abort_job(reason)

    def process_readings(
        self, odometry: Odometry, depth: DepthFrame, load_full_frame: Callable[[], Frame]
    ) -> Velocity:
        """Process the sensor readings of one timestamp, and return the velocity command.

        `load_full_frame` returns the full-resolution RGB-D frame of `depth` on demand.
        """
        now = odometry.stamp
        previous_percept = self._percept
        mission = self._mission
        local_costmap = previous_percept.local_costmap if previous_percept else None
        health = previous_percept.health if previous_percept else None
        command = self.controller.compute_command(self.goal, odometry, self.scene, local_costmap)
        status = self._guard.check_command(
            GuardInputs(self._job, command, odometry, local_costmap, health), now
        )
        self.goal = self._mission_runner.compute_goal(self._job, mission, self.scene, command)
        self._supervisor.handle_pose(odometry.pose, now)
        self._supervisor.handle_goal(self.goal, now)
        self._percept = self._local_mapper.process_frame(depth, odometry.pose, load_full_frame)
        if (keyframe := self._percept.keyframe) is not None:
            self.memory.add_keyframe(keyframe)
            self.scene = self.memory.build_scene()
            if mission is not None:
                mission.add_keyframe(keyframe)
        self._supervisor.handle_guard_status(status)
        self._update_job(now)
        return status.velocity

    def _update_job(self, now: float) -> None:
        job = self._supervisor.update_job(now)
        if job.phase is JobPhase.ANSWERING and self._mission is not None:
            try:
                result = self._mission.build_result(job, self.scene, self.memory.get_view)
            except EqaNavError as error:
                self.cancel_job(str(error))  # Release the base for the next job.
                raise
            self._supervisor.handle_result(result)
        else:
            self._job = job

    def _handle_result(self, result: JobResult) -> None:
        self.result = ensure_evidence(result, self.scene)
        self._mission = None
        self._job = None
