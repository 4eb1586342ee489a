"""Reads a dialogues file: JSON Lines, optionally gzipped, with `dialog` in every row."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eqa_nav.errors import InputFileError
from eqa_nav.job import MAX_JOB_TEXT_LENGTH
from eqa_nav.storage.jsonl import normalize_keys, read_jsonl
from eqa_nav.tasks.interaction import PlanStep, TaskAction
from eqa_nav.tasks.object_types import OBJECT_TYPES, TYPES_BY_ALIAS
from eqa_nav.tasks.planner_interface import Conversation, Utterance
from eqa_nav.tasks.prompts import normalize_speaker
from eqa_nav.tasks.task import HouseholdTask, TaskName

MAX_DIALOGUE_FILE_BYTES = 64 * 2**20
MAX_ROW_STEPS = 2000
_ACTIONS = {action.lower(): action for action in TaskAction}
_TASKS = {name.lower(): name for name in TaskName}
_TYPES = {name.lower(): name for name in [*TYPES_BY_ALIAS.values(), *OBJECT_TYPES]}


@dataclass(frozen=True)
class DialogueRow:
    """One conversation and its optional labels."""

    conversation: Conversation
    source_location: str = ""  # prefix of error messages about this row
    task_name: TaskName | None = None
    task: HouseholdTask | None = None  # set if the parameters are labeled too
    future: tuple[PlanStep, ...] | None = None
    steps: tuple[PlanStep, ...] | None = None  # history and future, concatenated
    game_id: str = ""
    images: tuple[Path | None, ...] = ()  # one for each step of the history and the future


def _parse_steps(value: Any, field_name: str) -> tuple[PlanStep, ...] | None:
    if value is None:
        return None
    if not isinstance(value, list) or len(value) > MAX_ROW_STEPS:
        raise InputFileError(f'"{field_name}" must be a list of at most {MAX_ROW_STEPS} steps.')
    steps = []
    for step in value:
        if not (
            isinstance(step, list) and len(step) == 2 and all(type(part) is str for part in step)
        ):
            raise InputFileError(f'each step of "{field_name}" must be [action, object type].')
        action, object_type = ("".join(word.split()) for word in step)
        if action.lower() not in _ACTIONS:
            raise InputFileError(f"{step[0]!r} is not an action. Use {', '.join(TaskAction)}.")
        steps.append((_ACTIONS[action.lower()], _TYPES.get(object_type.lower(), object_type)))
    return tuple(steps)


def parse_dialogue_row(entry: dict[str, Any], source_location: str) -> DialogueRow:
    """Validate and convert one decoded JSON row."""
    fields = normalize_keys(entry)
    turns = fields.get("dialog")
    turns = (
        [["", turn] if isinstance(turn, str) else turn for turn in turns]
        if isinstance(turns, list)
        else []
    )
    valid_turns = [
        turn
        for turn in turns
        if isinstance(turn, list) and [type(part) for part in turn] == [str, str]
    ]
    if not turns or len(valid_turns) < len(turns):
        raise InputFileError('each line needs a "dialog": a list of [speaker, text] pairs.')
    if sum(len(text) for _, text in turns) > MAX_JOB_TEXT_LENGTH:
        raise InputFileError(f"the conversation is longer than {MAX_JOB_TEXT_LENGTH:,} characters.")
    dialog = tuple(Utterance(normalize_speaker(speaker), text) for speaker, text in turns)
    history, future, steps = (
        _parse_steps(fields.get(field_name), field_name)
        for field_name in ("history", "future", "steps")
    )
    label = fields.get("task_name")
    params = fields.get("task_params")
    name = _TASKS.get(" ".join(str(label).lower().split()))
    if label is not None and name is None:
        raise InputFileError(f"{label!r} is not a task. Use one of: {', '.join(TaskName)}.")
    if not isinstance(params, list | None):
        raise InputFileError('"task_params" must be a list, or null.')
    values = tuple(
        _TYPES.get(str(param).strip().lower(), str(param).strip()) for param in params or ()
    )
    task = HouseholdTask(name, values) if name and params is not None else None
    game = str(fields.get("game", fields.get("game_id", source_location)))
    return DialogueRow(
        Conversation(dialog, history), source_location, name, task, future, steps, game
    )


def read_dialogues(path: Path) -> list[DialogueRow]:
    """Return all rows, skipping empty lines. An InputFileError names the invalid line."""
    rows = read_jsonl(path, parse_dialogue_row, MAX_DIALOGUE_FILE_BYTES)
    if not rows:
        raise InputFileError(f"{path} contains no dialogues.")
    return rows
