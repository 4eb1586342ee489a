"""The job of driving to a pose."""

import math

from eqa_nav.answering.evidence import JobResult, render_job_result
from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import Answer, AnswerStatus, DetectionTargets, Job, JobType, format_goal_pose
from eqa_nav.jobs.mission import Mission
from eqa_nav.mapping.scene import Scene, ViewProvider
from eqa_nav.navigation.goal_approach import approach_goal
from eqa_nav.navigation.script import Script, Situation, look_around
from eqa_nav.robot import Robot


class GoToPoseMission(Mission):
    """The job that rviz's 2D Goal Pose starts. `goal_pose` is in map."""

    job_type = JobType.GO
    detection_targets = DetectionTargets(detect=False)

    def __init__(self, robot: Robot, goal_pose: Pose2D) -> None:
        self.text = format_goal_pose(goal_pose)
        if not math.isfinite(goal_pose.x + goal_pose.y + goal_pose.yaw):
            raise ParameterError(f"The goal pose {self.text!r} is not finite.")
        self._robot = robot
        self._goal = goal_pose
        self._arrived = False

    def run_script(self, state: Situation) -> Script:
        """Scan in place once, then drive to the goal."""
        yield from look_around(state)
        self._arrived = yield from approach_goal(
            state, self._robot, self._goal, "going to the goal"
        )
        return "I am there" if self._arrived else "I found no way there"

    def build_result(self, job: Job, scene: Scene | None, views: ViewProvider) -> JobResult:
        """Report whether the robot arrived."""
        outcome = "arrived" if self._arrived else "blocked"
        status = AnswerStatus.SUCCEEDED if self._arrived else AnswerStatus.UNSUCCESSFUL
        answer = Answer(job.job_id, self.text, outcome, 1.0, f"{job.note}.", status)
        return render_job_result(answer, scene)
