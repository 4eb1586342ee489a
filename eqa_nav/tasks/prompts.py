"""Formats steps as prompts for the user, and parses the user's replies."""

import re
import unicodedata

from eqa_nav.errors import InputError
from eqa_nav.job import MAX_JOB_TEXT_LENGTH
from eqa_nav.tasks.interaction import Effect, InteractionStatus, TaskAction
from eqa_nav.tasks.object_types import get_display_name
from eqa_nav.tasks.planner_interface import COMMANDER, DRIVER, Utterance

_VERBS = {
    TaskAction.PICKUP: "pick up",
    TaskAction.PLACE: "put it down in or on",
    TaskAction.OPEN: "open",
    TaskAction.CLOSE: "close",
    TaskAction.TOGGLE_ON: "switch on",
    TaskAction.TOGGLE_OFF: "switch off",
    TaskAction.SLICE: "slice",
    TaskAction.POUR: "pour it into",
}
_SPEAKERS = {"commander": COMMANDER, "user": COMMANDER} | dict.fromkeys(
    ("driver", "follower", "robot"), DRIVER
)
_AFFIRMATIVE_PATTERN = re.compile(
    r"((yes|y|yeah|yep|ok|okay|sure|done|go ahead|please)\b\W*)+", re.IGNORECASE
)


def describe_step(action: TaskAction, object_type: str) -> str:
    """Return a step in natural language: "switch on the toaster"."""
    return f"{_VERBS[action]} the {get_display_name(object_type)}"


def is_affirmative(answer: str) -> bool:
    """Return whether `answer` is an unqualified yes. "Yes, but wait" is not."""
    return _AFFIRMATIVE_PATTERN.fullmatch(answer.strip()) is not None


def format_help_request(action: TaskAction, object_type: str) -> str:
    """Return the prompt that asks the user to perform an interaction for the robot."""
    return (
        f"Please {describe_step(action, object_type)}, then answer done, already, missing, "
        "full or no."
    )


def parse_reported_effect(answer: str) -> Effect:
    """Parse the reply to `format_help_request`. An empty `answer` gives the status UNKNOWN."""
    if is_affirmative(answer):
        return Effect(InteractionStatus.DONE)
    statuses = {
        "already": InteractionStatus.ALREADY,
        "missing": InteractionStatus.NOT_FOUND,
        "full": InteractionStatus.FULL,
    }
    status = (statuses | {"no": InteractionStatus.FAILED}).get(
        answer.strip(" .!\n").lower(), InteractionStatus.UNKNOWN
    )
    return Effect(status, f"The answer was {answer!r}." if answer else "Nobody answered.")


def normalize_speaker(name: str) -> str:
    """Return COMMANDER or DRIVER. An unknown `name` maps to COMMANDER.

    Case, character width and everything but letters are ignored, as in "Driver:" or "<robot_1>".
    """
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", name)))
    return _SPEAKERS.get(letters.lower(), COMMANDER)


def parse_dialog(text: str) -> tuple[Utterance, ...]:
    """Parse one utterance per line. A line may begin with "Commander:" or "Driver:"."""
    if len(text) > MAX_JOB_TEXT_LENGTH:
        raise InputError(f"The conversation is longer than {MAX_JOB_TEXT_LENGTH:,} characters.")
    dialog = []
    for line in filter(str.strip, text.splitlines()):
        name, colon, remainder = line.partition(":")
        has_speaker = colon and name.strip().lower() in _SPEAKERS
        dialog.append(
            Utterance(
                normalize_speaker(name if has_speaker else ""),
                (remainder if has_speaker else line).strip(),
            )
        )
    if not dialog:
        raise InputError("The conversation is empty. Say what to do, such as: make coffee.")
    return tuple(dialog)
