"""Reads an evaluation directory."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eqa_nav.errors import InputFileError

Record = dict[str, Any]
RUN_METADATA_FILE = "run.json"
RUN_FORMAT_VERSION = 1
_NON_METRIC_KEYS = ("index",)


@dataclass(frozen=True)
class RunResults:
    """The completed episodes of a run, and their provenance."""

    directory: Path
    metadata: dict[str, Any]  # The result of `get_provenance`, and the format version.
    records: dict[int, Record]  # By episode index.

    @property
    def name(self) -> str:
        """The name of the run's directory."""
        return self.directory.resolve().name

    @property
    def metric_keys(self) -> list[str]:
        """The record keys whose values are all numbers, Booleans or None."""
        numeric: dict[str, bool] = {}
        for record in self.records.values():
            for key, value in record.items():
                if value is not None:
                    numeric[key] = numeric.get(key, True) and isinstance(value, int | float)
        return [
            key for key, is_numeric in numeric.items() if is_numeric and key not in _NON_METRIC_KEYS
        ]


def get_episode_title(record: Record) -> str:
    """Return the question, title or task of `record`."""
    return str(next((record[key] for key in ("question", "title", "task") if key in record), ""))


def is_successful_episode(record: Record) -> bool:
    """Return whether the episode was answered correctly or completed successfully."""
    return bool(record.get("correct", record.get("success")))


def read_json_object(path: Path) -> dict[str, Any]:
    """Read the JSON object in `path`, a file of a run."""
    try:
        content = json.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputFileError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputFileError(
            f"{path} is corrupt: it is not a JSON object. Delete it, and run the evaluation "
            "again to resume."
        )
    return content


def read_results(directory: Path) -> RunResults:
    """Read the metadata and episode records in `directory`."""
    if not (directory / RUN_METADATA_FILE).is_file():
        run_directories = sorted(
            str(path.parent) for path in directory.glob(f"*/{RUN_METADATA_FILE}")
        )
        hint = (
            f"It contains {', '.join(run_directories)}."
            if run_directories
            else "Pass one written by eval."
        )
        raise InputFileError(f"{directory} is not an evaluation directory. {hint}")
    metadata = read_json_object(directory / RUN_METADATA_FILE)
    if metadata.get("format") != RUN_FORMAT_VERSION:
        raise InputFileError(
            f"{directory} has format version {metadata.get('format')}, expected "
            f"{RUN_FORMAT_VERSION}."
        )
    paths = {int(path.stem): path for path in directory.glob("*.json") if path.stem.isdecimal()}
    return RunResults(
        directory, metadata, {index: read_json_object(paths[index]) for index in sorted(paths)}
    )
