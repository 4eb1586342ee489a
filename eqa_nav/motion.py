"""The messages exchanged by the policy, the controller and the base."""

from dataclasses import dataclass
from enum import StrEnum

from eqa_nav.geometry import Pose2D, Velocity

REST_TOLERANCE = 0.002  # Meters and radians of motion within which the base is stationary.


def has_moved(pose: Pose2D, previous_pose: Pose2D) -> bool:
    """Return whether `pose` differs from `previous_pose` by more than `REST_TOLERANCE`."""
    return max(pose.distance_to(previous_pose), abs(pose.turn_to(previous_pose))) > REST_TOLERANCE


@dataclass(frozen=True)
class Odometry:
    """The base's estimate of its pose and velocity."""

    stamp: float
    pose: Pose2D  # in odom
    velocity: Velocity


class Intent(StrEnum):
    """The action that the policy requests."""

    WAIT = "wait"
    TURN = "turn"  # rotate in place to the goal's heading
    GO = "go"
    ANSWER = "answer"


@dataclass(frozen=True)
class Goal:
    """The target pose. It is republished at every step; `serial` changes when the goal does."""

    stamp: float
    job_id: str
    serial: int
    intent: Intent
    pose: Pose2D  # in map
    reason: str
    warning: str = ""  # shown to the user if the job is aborted now


class Outcome(StrEnum):
    """The controller's status for a goal."""

    IDLE = "idle"
    MOVING = "moving"
    ARRIVED = "arrived"
    BLOCKED = "blocked"


@dataclass(frozen=True)
class VelocityCommand:
    """The requested velocity, and the status of the goal that it serves."""

    stamp: float
    job_id: str
    serial: int
    outcome: Outcome
    velocity: Velocity
    pose: Pose2D  # base pose in odom when the command was computed
