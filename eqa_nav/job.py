"""The job that owns the base, and its result."""

from dataclasses import dataclass, field
from enum import StrEnum

from eqa_nav.geometry import Pose2D

# In characters. Longer text is truncated to one more than this, so that its parser rejects it.
MAX_JOB_TEXT_LENGTH = 20_000


class JobType(StrEnum):
    """The type of a job."""

    ASK = "ask"
    ROUTE = "route"
    TASK = "task"
    GO = "go"  # drive to a pose


class JobPhase(StrEnum):
    """The state of a job in the supervisor's state machine."""

    IDLE = "idle"
    READING = "reading"
    SEARCHING = "searching"
    ANSWERING = "answering"


class AnswerStatus(StrEnum):
    """How a job ended."""

    ANSWERED = "answered"
    LOWER_BOUND = "lower_bound"  # a count from an incomplete search
    TARGET_NOT_FOUND = "target_not_found"
    UNKNOWN = "unknown"  # any other question without an answer
    SUCCEEDED = "succeeded"  # the robot arrived, or completed the task
    UNSUCCESSFUL = "unsuccessful"  # the mission ran to its end, but did not reach its goal
    REJECTED = "rejected"  # invalid input; the base did not move
    ABORTED = "aborted"  # canceled, or ended by a runtime fault

    @property
    def is_completed(self) -> bool:
        """Whether the job ran to its end, even if it found nothing."""
        return self not in (AnswerStatus.REJECTED, AnswerStatus.ABORTED)


def format_goal_pose(goal_pose: Pose2D) -> str:
    """Return a go-to-pose job's display text: x and y in meters, and yaw in radians."""
    return f"{goal_pose.x:.2f} {goal_pose.y:.2f} {goal_pose.yaw:.2f}"


@dataclass(frozen=True)
class JobRequest:
    """A job as a user submits it. The fields are those of `Job`."""

    job_type: JobType
    text: str
    argument: str = ""
    goal_pose: Pose2D = field(default_factory=Pose2D)


@dataclass(frozen=True)
class Job:
    """The current job. Each message with `leased` set renews the lease to move the base."""

    stamp: float
    job_id: str  # "" when idle
    phase: JobPhase
    text: str
    leased: bool
    note: str  # why the search ended, or why the lease is withheld
    job_type: JobType = JobType.ASK
    argument: str = ""  # the route directory, for a route job
    goal_pose: Pose2D = field(default_factory=Pose2D)  # in map, for a go-to-pose job
    graph_started: bool = True  # every node that a job needs has sent a heartbeat


@dataclass(frozen=True)
class DetectionTargets:
    """The objects that a job requests the scene memory to detect."""

    target_names: tuple[str, ...] = ()  # the names to score objects against
    presupposed: bool = True  # the user's text implies that the targets exist
    detect: bool = True  # false for a job that only drives


@dataclass(frozen=True)
class JobAcknowledgement:
    """The result of parsing a job."""

    job_id: str
    detection_targets: DetectionTargets
    rejection_reason: str = ""  # why the job is rejected, or ""


@dataclass(frozen=True)
class Answer:
    """The robot's response to a job."""

    job_id: str
    question: str
    answer: str  # a short phrase in lower case; "" when unknown
    confidence: float
    explanation: str
    status: AnswerStatus = AnswerStatus.ANSWERED
