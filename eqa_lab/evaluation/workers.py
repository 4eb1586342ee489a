"""Runs independent tasks in this process, on local worker processes or on a Dask cluster."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from eqa_lab.evaluation.process_pool import execute_in_processes
from eqa_lab.evaluation.provenance import compute_code_digest
from eqa_nav.errors import DependencyError, JobAbortedError, ParameterError

_SCHEDULER_TIMEOUT_S = 15  # Connection timeout for `--scheduler`.


@dataclass(frozen=True)
class WorkerConfig:
    """Where tasks run, and which shard of them this command runs."""

    count: int = 1  # Number of local processes; 1 runs tasks in this process.
    scheduler: str | None = None  # Address of a cluster to use instead.
    shard: tuple[int, int] = (0, 1)  # Zero-based shard index, and shard count.

    def __post_init__(self) -> None:
        if self.count < 1:
            raise ParameterError(f"--workers must be at least 1, got {self.count}.")

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> "WorkerConfig":
        """Read `--workers`, `--scheduler` and `--shard`."""
        return cls(arguments.workers, arguments.scheduler, arguments.shard)

    def select_shard[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        """Return the `items` that belong to this shard."""
        return items[self.shard[0] :: self.shard[1]]


@contextmanager
def _open_cluster_client(address: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(address, timeout=_SCHEDULER_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DependencyError(
            f"Cannot connect to the Dask scheduler at {address}: {error}"
        ) from None
    with client:
        if any(thread_count > 1 for thread_count in client.nthreads().values()):
            raise ParameterError(
                f"The cluster at {address} has multithreaded workers, but episodes cannot share "
                "a process. Start the workers with --nthreads 1."
            )
        yield client


def _call_with_digest_check[Item, Result](
    expected_digest: str, function: Callable[[Item], Result], item: Item
) -> Result:
    if compute_code_digest() != expected_digest:
        raise DependencyError(
            f"A worker has another version of eqa_nav (code digest {compute_code_digest()}, "
            "expected "
            f"{expected_digest}). Install this version on it, and restart it."
        )
    return function(item)


def iterate_completed[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    workers: WorkerConfig,
    label: str,
) -> Iterator[tuple[int, Result]]:
    """Yield (index, result) pairs in completion order. The item of a dead worker is retried."""
    with tqdm(desc=label, total=len(items), mininterval=2, disable=not items) as progress:
        for indexed_result in _execute_items(function, items, workers):
            progress.update()
            yield indexed_result


def _execute_items[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], workers: WorkerConfig
) -> Iterator[tuple[int, Result]]:
    worker_count = min(workers.count, len(items))
    if items and workers.scheduler:
        return _execute_on_cluster(function, items, workers.scheduler)
    if worker_count > 1:
        return execute_in_processes(function, items, worker_count)
    return enumerate(map(function, items))


def _execute_on_cluster[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], address: str
) -> Iterator[tuple[int, Result]]:
    from distributed import KilledWorker, as_completed

    task = partial(_call_with_digest_check, compute_code_digest(), function)
    with _open_cluster_client(address) as client:
        # Bind each item first, because Dask would traverse it as a task graph.
        index_by_future = {
            client.submit(partial(task, item), key=f"item-{uuid4().hex}", priority=-index): index
            for index, item in enumerate(items)
        }
        for future in as_completed(index_by_future, loop=client.loop):
            try:
                yield index_by_future.pop(future), future.result()
            except KilledWorker:
                raise JobAbortedError(
                    "One task killed every worker that ran it, possibly by running out of memory. "
                    "Start fewer workers on each machine; completed results are saved."
                ) from None


def map_in_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    workers: WorkerConfig | int,
    label: str,
) -> list[Result]:
    """Return `function` of each item, in order, with a progress bar. The caller does sharding."""
    workers = WorkerConfig(workers) if isinstance(workers, int) else workers
    results = dict(iterate_completed(function, items, workers, label))
    return [results[index] for index in range(len(items))]
