"""Runs an evaluation into a directory: one record per episode, for resuming, and a summary."""

import hashlib
import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from eqa_lab.evaluation.provenance import compute_code_digest, get_provenance
from eqa_lab.evaluation.results import (
    RUN_FORMAT_VERSION,
    RUN_METADATA_FILE,
    Record,
    read_json_object,
)
from eqa_lab.evaluation.workers import WorkerConfig, iterate_completed
from eqa_lab.output import create_output_directory
from eqa_nav.errors import ParameterError
from eqa_nav.storage.atomic_write import write_atomically
from sim_bridge.splits import FIRST_SEED_BY_SPLIT

__all__ = ["EvaluationRun", "Record", "get_first_seed", "run_episodes"]


@dataclass(frozen=True)
class EvaluationRun:
    """A completed evaluation. For a shard, it holds only that shard's records."""

    directory: Path
    records: list[Record]
    task_indices: Sequence[int]  # Task index of each record.


def get_first_seed(arguments: Namespace) -> int:
    """Validate `--episodes` and `--first-home`, and return the seed of the first home."""
    default_seed = FIRST_SEED_BY_SPLIT[arguments.split]
    first_seed = default_seed if arguments.first_home is None else arguments.first_home
    if arguments.episodes < 1 or first_seed < 0:
        raise ParameterError(
            f"--episodes must be at least 1 and --first-home at least 0, got {arguments.episodes} "
            f"and {first_seed}."
        )
    return first_seed


def write_run_file(path: Path, content: bytes) -> None:
    write_atomically(path, content, "Completed episodes are saved.")


def _run_task[Task](
    evaluate_task: Callable[[Task, Path], Record], named_task: tuple[str, Task]
) -> dict[str, bytes]:
    """Run one episode and return its files, the record last, so workers need no shared disk."""
    stem, task = named_task
    with TemporaryDirectory(prefix="eqa_nav-") as directory:
        record = evaluate_task(task, Path(directory, f"{stem}.jpg"))
        files = {path.name: path.read_bytes() for path in Path(directory).iterdir()}
    return files | {f"{stem}.json": json.dumps(record).encode()}


def run_episodes[Task](
    arguments: Namespace,
    name: str,
    key: object,
    tasks: Sequence[Task],
    evaluate_task: Callable[[Task, Path], Record],
) -> EvaluationRun:
    """Call `evaluate_task(task, evidence_path)` for each task that has no record yet.

    `key` is a JSON value of all other inputs that determine the results, excluding the episode
    count. Other files that `evaluate_task` writes in the directory of `evidence_path` are saved
    too.
    """
    workers = WorkerConfig.from_arguments(arguments)
    if not (indices := workers.select_shard(range(len(tasks)))):
        raise ParameterError(
            f"No episodes to run: shard {workers.shard[0]}/{workers.shard[1]} of {len(tasks)} "
            "episodes is empty."
        )
    # The directory name hashes all inputs, so a run never resumes from a different run's records.
    serialized_key = json.dumps([key, compute_code_digest()], sort_keys=True, default=str)
    directory = create_output_directory(
        arguments.out / f"{name}-{hashlib.sha256(serialized_key.encode()).hexdigest()[:10]}"
    )
    if not (directory / RUN_METADATA_FILE).exists():
        metadata = {"format": RUN_FORMAT_VERSION, **get_provenance(key), "options": key}
        write_run_file(
            directory / RUN_METADATA_FILE, json.dumps(metadata, indent=1, default=str).encode()
        )
    paths = {index: directory / f"{index:04d}.json" for index in indices}
    pending_tasks = [
        (path.stem, tasks[index]) for index, path in paths.items() if not path.exists()
    ]
    for _, files in iterate_completed(
        partial(_run_task, evaluate_task), pending_tasks, workers, "Episodes"
    ):
        for file_name, content in files.items():
            write_run_file(directory / file_name, content)
    return EvaluationRun(directory, [read_json_object(path) for path in paths.values()], indices)
