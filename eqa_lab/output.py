"""Writes and prints answers."""

import contextlib
import json
from pathlib import Path

from PIL import Image

from eqa_nav.answering.evidence import JobResult
from eqa_nav.errors import StorageError


def create_output_directory(directory: Path) -> Path:
    """Create and return the output `directory`. Call this first, to fail before any work."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot create the output directory {directory}: {error.strerror}."
        ) from None
    return directory


def create_numbered_file(directory: Path, stem: str, suffix: str) -> Path:
    """Create the first unused `directory`/`stem`-N`suffix`, so that no file is overwritten."""
    number = 0
    while True:
        number += 1
        path = directory.resolve() / f"{stem}-{number}{suffix}"
        with contextlib.suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path


def save_evidence(result: JobResult, directory: Path) -> Path:
    """Save the evidence image of `result` as a new file in `directory`, and return its path."""
    path = create_numbered_file(directory, "evidence", ".png")
    Image.fromarray(result.evidence).save(path)
    return path


def report_answer(
    result: JobResult,
    directory: Path,
    as_json: bool,
    path_m: float,
    collisions: int,
    **extra_fields: object,
) -> None:
    """Save the evidence image in `directory`, and print the answer and the driving statistics."""
    answer = result.answer
    evidence_path = save_evidence(result, directory)
    if as_json:
        row = {
            "question": answer.question,
            "answer": answer.answer or None,
            "confidence": round(answer.confidence, 3),
            "explanation": answer.explanation,
            "evidence": str(evidence_path),
            "path_m": round(path_m, 2),
            "collisions": collisions,
        }
        print(json.dumps(row | extra_fields), flush=True)
        return
    details = {
        "drove": f"{path_m:.1f} m, with {collisions} collisions",
        "evidence": evidence_path,
        **extra_fields,
    }
    print(
        f"{answer.question}\n  answer: {answer.answer or 'unknown'} (confidence "
        f"{answer.confidence:.2f})"
    )
    print(f"  {answer.explanation}")
    for name, value in details.items():
        if value != []:
            print(f"  {name}: {', '.join(value) if isinstance(value, list) else value}", flush=True)
