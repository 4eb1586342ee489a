"""Reads a questions file: JSON Lines with `question` and, optionally, `start` and `answers`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D
from eqa_nav.storage.jsonl import normalize_keys, read_jsonl
from sim_bridge.simulator_factory import parse_start_pose

MAX_QUESTION_FILE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class QuestionRow:
    """One row of a questions file."""

    question: str
    start: Pose2D | None = None
    answers: tuple[str, ...] = ()  # All accepted answers, in lower case.
    source_location: str = ""  # Prefix for error messages: "FILE, line N: ".


def _parse_row(entry: dict[str, Any], source_location: str) -> QuestionRow:
    fields = normalize_keys(entry)
    if not isinstance(fields.get("question"), str):
        raise InputFileError('each line needs a "question" key with a string value.')
    answers = [] if fields.get("answers") in (None, "") else fields["answers"]
    accepted_answers = tuple(
        str(answer).strip().lower()
        for answer in (answers if isinstance(answers, list) else [answers])
    )
    start = parse_start_pose(fields.get("start"))
    return QuestionRow(fields["question"].strip(), start, accepted_answers, source_location)


def read_questions(path: Path) -> list[QuestionRow]:
    """Return the rows of `path`, skipping empty lines. Errors name the invalid line."""
    rows = read_jsonl(path, _parse_row, MAX_QUESTION_FILE_BYTES)
    if not rows:
        raise InputFileError(f"{path} contains no questions.")
    return rows
