"""Types and functions shared by the external benchmarks."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eqa_lab.evaluation.ground_truth_floor import MAX_SNAP_DISTANCE_M
from eqa_lab.evaluation.runner import Record
from eqa_nav.errors import InputFileError
from eqa_nav.settings import Settings

START_OFF_FLOOR_CAUSE = "start off the floor"
WHEELED_BASE_DEPARTURE = (
    "The robot drives a guarded wheeled base on the starting storey and cannot take stairs. A "
    f"start is moved up to {MAX_SNAP_DISTANCE_M} m onto that floor; one further off counts as "
    "wrong."
)


@dataclass(frozen=True)
class ExternalBenchmark:
    """A benchmark's questions, prepared for a run."""

    question_count: int  # questions in its file
    cases: Sequence[Any]  # the first --episodes of them
    run_key: object  # JSON for everything else that determines the results
    score_case: Callable[[Any, Path], Record]
    write_results: Callable[
        [Path, Mapping[int, Record]], Path
    ]  # writes its native output to a directory
    departures: Sequence[str]


def find_data_file(data_path: Path | None, default_directory: str, *file_names: str) -> Path:
    """Return `data_path` if it is a file, or else the first of `file_names` that it contains.

    If `data_path` is None, search `default_directory`.
    """
    search_path = (data_path or Path(default_directory)).expanduser()
    for path in (search_path, *(search_path / file_name for file_name in file_names)):
        if path.is_file():
            return path
    raise InputFileError(
        f"There is no {file_names[0]} at {search_path}. Set --data to it or to its directory."
    )


def hash_files(paths: Iterable[Path]) -> str:
    """Return a short hash of the contents of `paths`."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def apply_protocol(settings: Settings, protocol: Mapping[str, float]) -> tuple[Settings, list[str]]:
    """Use `protocol` as defaults for `settings`, and list the user's overrides as departures."""
    user_values = settings.values
    departures = [
        f"{name} is set to {user_values[name]}, where the benchmark has {value:.4g}."
        for name, value in protocol.items()
        if user_values.get(name, value) != value
    ]
    if user_values.get("noise"):
        departures.append("Sensor noise and drift are added.")
    return Settings({**protocol, **user_values, "memory": ""}), departures


def list_renderer_departures(scans_location: str) -> list[str]:
    """List the protocol departures of the simulator that `scans_location` selects."""
    if scans_location.lower().startswith("habitat:"):
        return ["Habitat's navmesh is made anew for a wheeled base; the scan's own is not used."]
    return ["The built-in simulator draws the scans. Use --scene habitat:FOLDER for Habitat."]


def find_most_common_answers(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the most common answer for each key in the (key, answer) `pairs`."""
    answer_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for key, answer in pairs:
        answer_counts[key][answer] += 1
    return {key: answers.most_common(1)[0][0] for key, answers in answer_counts.items()}
