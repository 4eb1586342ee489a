import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest
from support.toy_episodes import (
    run_episode_or_die,
    run_episode_or_hang,
    run_episode_or_raise,
    run_toy_episode,
    run_toy_evaluation,
)

from eqa_lab.cli import main
from eqa_lab.evaluation.workers import WorkerConfig, iterate_completed
from eqa_nav.errors import InputError, JobAbortedError


def wait_until(condition, timeout_s=300):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@contextmanager
def start_cluster(directory):
    """Start a scheduler and two workers with the Dask CLI. Yield the address and the workers."""
    python_path = os.pathsep.join(
        [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    )
    common_options = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    common_options += ["--scheduler-file", str(scheduler_file := directory / "scheduler.json")]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *argv, *common_options],
            env=os.environ | {"PYTHONPATH": python_path},
        )
        for argv in commands
    ]
    try:
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        yield json.loads(scheduler_file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cluster_matches_serial_run_after_worker_is_killed(tmp_path):
    evaluate_task = partial(run_episode_or_hang, marker_path := tmp_path / "hanging")
    with start_cluster(tmp_path) as (address, workers), ThreadPoolExecutor(1) as executor:
        future = executor.submit(
            run_toy_evaluation, tmp_path / "cluster", evaluate_task, scheduler=address
        )
        wait_until(lambda: marker_path.exists() or future.done())
        (hung_worker,) = (
            worker for worker in workers if worker.pid == int(marker_path.read_text())
        )
        hung_worker.send_signal(signal.SIGKILL)
        directory, summary = future.result(300)
    assert summary == run_toy_evaluation(tmp_path / "serial")[1]
    assert len(list(directory.glob("*.jpg"))) == 12


@pytest.mark.slow
def test_cluster_eqa_evaluation_matches_serial_run_after_worker_is_killed(tmp_path):
    def start_evaluation(output_name, *options):
        argv = ["eval", "eqa", "--split", "validation", "--episodes", "3", "--json"]
        command = ["eqa-nav", *argv, "--out", tmp_path / output_name, *options]
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    with start_cluster(tmp_path) as (address, workers):
        cluster_process = start_evaluation("cluster", "--scheduler", address)
        wait_until(lambda: psutil.Process(workers[0].pid).cpu_times().user > 7, 900)
        assert cluster_process.poll() is None
        workers[0].kill()
        cluster_summary = json.loads(cluster_process.communicate()[0])
    serial_summary = json.loads(start_evaluation("serial", "--workers", "1").communicate()[0])
    assert {key for key in cluster_summary if cluster_summary[key] != serial_summary[key]} == {
        "folder",
        "report",
    }


def test_local_workers_are_single_threaded_open_no_port_and_exit_after_run():
    names = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
    initial_environment = dict(os.environ)
    initial_children = set(multiprocessing.active_children())
    results = {}
    for index, result in iterate_completed(os.getenv, names, WorkerConfig(2), "Variables"):
        results[index] = result
        workers = set(multiprocessing.active_children()) - initial_children
        assert len(workers) == 2
        assert not any(psutil.Process(worker.pid).net_connections() for worker in workers)
    assert results == {0: "1", 1: "1", 2: "1"}
    assert not any(worker.is_alive() for worker in workers)
    assert dict(os.environ) == initial_environment


def test_local_workers_match_serial_run_after_worker_is_killed(tmp_path):
    evaluate_task = partial(run_episode_or_hang, marker_path := tmp_path / "hanging")

    def kill_hung_worker():
        wait_until(marker_path.exists)
        os.kill(int(marker_path.read_text()), signal.SIGKILL)

    with ThreadPoolExecutor(1) as executor:
        executor.submit(kill_hung_worker)
        _, summary = run_toy_evaluation(tmp_path / "local", evaluate_task, workers=2)
    assert summary == run_toy_evaluation(tmp_path / "serial")[1]


def test_local_workers_report_repeated_death_and_keep_records(tmp_path):
    with pytest.raises(JobAbortedError, match="fewer --workers"):
        run_toy_evaluation(tmp_path, run_episode_or_die, workers=2)
    assert len(list(tmp_path.glob("*/0*.json"))) >= 10


def test_local_workers_propagate_task_error(tmp_path):
    with pytest.raises(InputError, match="Episode 2"):
        run_toy_evaluation(tmp_path, run_episode_or_raise, workers=2)


_INTERRUPTED_RUN_SCRIPT = """
import signal, time
from eqa_lab.evaluation.workers import WorkerConfig, iterate_completed

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    for index, _ in iterate_completed(time.sleep, [600, 0, 600, 600], WorkerConfig(2), "Sleeps"):
        print(index, flush=True)
except KeyboardInterrupt:
    raise SystemExit(130)
"""


@pytest.mark.parametrize(
    ("send_signal", "signal_number", "expected_status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -signal.SIGKILL)],
)
def test_local_workers_exit_with_their_parent(send_signal, signal_number, expected_status):
    process = subprocess.Popen(
        [sys.executable, "-c", _INTERRUPTED_RUN_SCRIPT],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    assert process.stdout.readline() == "1\n"  # It arrives while item 0 is still running.
    send_signal(process.pid, signal_number)
    # The workers inherit both pipes, so this returns only once all of them have exited.
    _, errors = process.communicate(timeout=120)
    assert process.returncode == expected_status
    if signal_number == signal.SIGINT:
        assert all(line.startswith("Sleeps") for line in errors.splitlines() if line)


def test_shards_combine_to_full_run(tmp_path):
    for shard in range(3):
        directory, _ = run_toy_evaluation(tmp_path / "shards", shard=(shard, 3))
        assert len(list(directory.glob("0*.json"))) == 4 * (shard + 1)
    assert not (directory / "summary.json").exists()
    assert (
        run_toy_evaluation(tmp_path / "shards", None)[1]
        == run_toy_evaluation(tmp_path / "serial")[1]
    )


def test_run_episodes_skips_completed_episodes_on_resume(tmp_path):
    with pytest.raises(InputError, match="Episode 2"):
        run_toy_evaluation(tmp_path, run_episode_or_raise)
    executed_tasks = []
    run_toy_evaluation(
        tmp_path,
        lambda task, evidence_path: (
            executed_tasks.append(task) or run_toy_episode(task, evidence_path)
        ),
        5,
    )
    assert executed_tasks == [2, 3, 4]


@pytest.mark.parametrize(
    ("argv", "expected_message"),
    [
        (["eval", "eqa", "--shard", "8/8"], "from 0 to N - 1"),
        (["eval", "eqa", "--shard", "half"], "as in 0/8"),
        (["bench", "clout"], "cloud"),
        (["bench", "--threads", "0"], "from 1 to"),
        (["view", "--port", "99999"], "1024"),
        (["compare", "nowhere", "else"], "not an evaluation directory"),
    ],
)
def test_cli_rejects_invalid_options(capsys, argv, expected_message):
    assert main(argv) == 2
    assert expected_message in capsys.readouterr().err
