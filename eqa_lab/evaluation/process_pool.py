"""Runs independent tasks on single-threaded local processes, which never outlive the run."""

import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from unittest.mock import patch

from eqa_nav.errors import JobAbortedError
from eqa_nav.ros.graph import SINGLE_THREAD_ENVIRONMENT

_WORKER_ENVIRONMENT = SINGLE_THREAD_ENVIRONMENT | {"MKL_NUM_THREADS": "1"}
_MAX_POOL_FAILURES = 3  # Limit on worker deaths with no result between them.


def execute_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], worker_count: int
) -> Iterator[tuple[int, Result]]:
    """Yield (index, result) pairs in completion order. `function` and `items` must be picklable.

    If a worker dies, the unfinished items are retried on a new pool.
    """
    pending_items = dict(enumerate(items))
    failure_count = 0
    while pending_items:
        try:
            for index, result in _run_pool(function, pending_items, worker_count):
                del pending_items[index]
                failure_count = 0
                yield index, result
        except BrokenProcessPool:
            failure_count += 1
            if failure_count == _MAX_POOL_FAILURES:
                raise JobAbortedError(
                    f"A worker died {failure_count} times in a row, possibly by running out of "
                    f"memory. Use fewer --workers than {worker_count}; completed results are saved."
                ) from None


def _run_pool[Item, Result](
    function: Callable[[Item], Result], item_by_index: Mapping[int, Item], worker_count: int
) -> Iterator[tuple[int, Result]]:
    with TemporaryDirectory(prefix="eqa_nav-") as directory, _open_pool(worker_count) as pool:
        # `submit` starts the workers. They inherit SIG_IGN, so only this process handles Ctrl-C.
        with patch.dict(os.environ, _WORKER_ENVIRONMENT), _ignore_sigint():
            index_by_future = {
                pool.submit(_save_result, function, item, Path(directory, str(index))): index
                for index, item in item_by_index.items()
            }
        for future in as_completed(index_by_future):
            result_path = future.result()
            result = pickle.loads(result_path.read_bytes())
            result_path.unlink()
            yield index_by_future[future], result


@contextmanager
def _open_pool(worker_count: int) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool. On an exception, kill its workers instead of waiting for their tasks."""
    other_children = set(multiprocessing.active_children())
    with ProcessPoolExecutor(
        worker_count, multiprocessing.get_context("spawn"), initializer=_start_parent_watchdog
    ) as pool:
        try:
            yield pool
        except BaseException:
            # `ProcessPoolExecutor.kill_workers` requires Python 3.14.
            for worker in set(multiprocessing.active_children()) - other_children:
                worker.kill()
            raise


@contextmanager
def _ignore_sigint() -> Iterator[None]:
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _start_parent_watchdog() -> None:
    """Make this worker exit if its parent is killed."""

    def exit_after_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    Thread(target=exit_after_parent, daemon=True).start()


def _save_result[Item](function: Callable[[Item], object], item: Item, result_path: Path) -> Path:
    """Pickle `function(item)` to `result_path`, and return that path.

    The pool deadlocks if a worker is killed partway through writing a large result to its pipe.
    """
    result_path.write_bytes(pickle.dumps(function(item)))
    return result_path
