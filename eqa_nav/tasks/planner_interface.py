"""The messages between the executor and a task planner."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from eqa_nav.tasks.interaction import Effect, Interaction, ObjectState, PlanStep, TaskAction

COMMANDER = "Commander"
DRIVER = "Driver"  # TEACh's names for the person and the robot


@dataclass(frozen=True)
class Utterance:
    """One turn of a conversation."""

    speaker: str
    text: str


@dataclass(frozen=True)
class Conversation:
    """The dialog that specifies a task."""

    dialog: tuple[Utterance, ...]
    history: tuple[PlanStep, ...] | None = None  # completed steps of a task in progress


@dataclass(frozen=True)
class Attempt:
    """A plan step and its result."""

    step: Interaction
    effect: Effect


@dataclass(frozen=True)
class TaskProgress:
    """A planner's entire input. Positions are in the base frame."""

    job_id: str
    sequence_number: int
    dialog: tuple[Utterance, ...]
    object_states: tuple[ObjectState, ...]
    missing_types: tuple[str, ...]  # types of which no more can be found
    is_complete: bool  # whether `object_states` lists every object in the scene
    attempts: tuple[Attempt, ...]


class DecisionType(StrEnum):
    """The operation that a planner requests next."""

    ACT = "act"
    FIND = "find"  # find one more of `object_types`, probably at `receptacle_types`
    ASK = "ask"
    DONE = "done"
    REFUSE = "refuse"


class RefusalReason(StrEnum):
    """The cause of a REFUSE decision."""

    UNSPECIFIED = "unspecified"  # any other cause, and every other decision type
    OBJECT_NOT_FOUND = "object_not_found"  # a required object is absent, and the search has ended
    INFEASIBLE = "infeasible"  # no plan reaches the goal with the known objects


NO_STEP = Interaction(TaskAction.PICKUP, "")


@dataclass(frozen=True)
class Decision:
    """A planner's response to the `TaskProgress` with the same `job_id` and `sequence_number`."""

    decision_type: DecisionType
    message: str = ""
    step: Interaction = NO_STEP
    object_types: tuple[str, ...] = ()
    receptacle_types: tuple[str, ...] = ()
    job_id: str = ""
    sequence_number: int = 0
    refusal_reason: RefusalReason = RefusalReason.UNSPECIFIED


class HouseholdPlanner(Protocol):
    """Plans one task."""

    def decide_next_step(self, progress: TaskProgress) -> Decision:
        """Return the next decision."""
