"""A question, once it has been read."""

from dataclasses import dataclass
from enum import StrEnum

from eqa_nav.language.object_priors import BUILDING

MAX_QUESTION_LENGTH = 1000


class QuestionType(StrEnum):
    """What is asked."""

    COLOR = "color"
    LOCATION = "location"  # the room that it is in
    SUPPORT = "support"  # what it is on or in
    NEIGHBOR = "neighbor"  # what is on, in or beside it
    EXISTS = "exists"
    COUNT = "count"
    COMPARE = "compare"
    STATE = "state"  # open, on and the like, which change
    ATTRIBUTE = "attribute"  # anything else about one thing
    ROOM = "room"  # the room that the robot is in
    OPEN = "open"


@dataclass(frozen=True)
class Question:
    """What to look for, and what to say about it."""

    text: str
    kind: QuestionType
    target: str = ""  # the thing to look for, under its usual name where it has one
    room: str = ""  # the kind of room that it is said to be in
    color: str = ""  # that it is said to have
    relation: str = (
        ""  # such as "on" or "taller": to the first of `others`, or to what is asked for
    )
    others: tuple[str, ...] = ()
    claim: str = ""  # for yes or no: the answer that makes it yes
    options: tuple[str, ...] = ()  # the answers to choose from

    @property
    def things(self) -> tuple[str, ...]:
        """Every name to look for, the target's first."""
        return (self.target, *self.others) if self.target not in ("", *BUILDING) else ()

    @property
    def parts(self) -> tuple["Question", ...]:
        """A question about each thing that must be found in its own right."""
        if self.kind is not QuestionType.COMPARE:
            return (self,) if self.things else ()
        kinds = {"same color": QuestionType.COLOR, "same room": QuestionType.LOCATION}
        kind = (
            QuestionType.COUNT
            if self.needs_survey
            else kinds.get(self.relation, QuestionType.ATTRIBUTE)
        )
        return tuple(Question(self.text, kind, name) for name in self.things)

    @property
    def subject(self) -> str:
        """The target with its description: "red cushion on the sofa in the bedroom"."""
        beside = f"{self.relation} the {self.others[0]}" if self.others else ""
        inside = f"in the {self.room}" if self.room else ""
        return " ".join(filter(None, (self.color, self.target, beside, inside)))

    @property
    def tallying(self) -> bool:
        """Whether there may be no such thing."""
        return self.needs_survey or self.kind is QuestionType.EXISTS

    @property
    def needs_survey(self) -> bool:
        """Whether every such thing has to be found, and not just one."""
        return self.kind is QuestionType.COUNT or self.relation in ("more", "fewer")


@dataclass(frozen=True)
class ParsedQuestion:
    """A job's question."""

    job_id: str
    question: Question
