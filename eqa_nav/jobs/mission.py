"""The interface of a job's behavior, shared by the ROS graph and the in-process pipeline."""

from typing import Protocol

from eqa_nav.answering.evidence import JobResult
from eqa_nav.job import DetectionTargets, Job, JobType
from eqa_nav.mapping.scene import Scene, ViewProvider
from eqa_nav.navigation.script import Script, Situation
from eqa_nav.perception.keyframes import LazyKeyframe


class Mission(Protocol):
    """One job from start to end. Inherit from this to get the defaults."""

    job_type: JobType
    text: str
    detection_targets: DetectionTargets

    def run_script(self, state: Situation) -> Script:
        """Yield a step for every odometry reading, and return the termination reason."""

    def build_result(self, job: Job, scene: Scene | None, views: ViewProvider) -> JobResult:
        """Build the job's result.

        `job.note` is the return value of `run_script`, or names the exhausted budget.
        """

    def add_keyframe(self, keyframe: LazyKeyframe) -> None:
        """Process `keyframe`, which is posed in odom.

        In a simulator, its full frame can be loaded only during this call.
        """
        return

    @property
    def warning(self) -> str:
        """The message to show the user if the job is aborted now, or ""."""
        return ""
