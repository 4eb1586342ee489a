"""`eqa-nav bench`: runs each benchmark in a new process, with thread and instruction limits."""

import importlib
import json
import multiprocessing
import os
import signal
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest.mock import patch

from eqa_lab.arguments.tools import SPEED_BENCHMARKS, SYSTEM_BENCHMARKS
from eqa_lab.benchmarks.harness import run_benchmark
from eqa_nav.errors import ParameterError
from eqa_nav.ros.graph import SINGLE_THREAD_ENVIRONMENT
from eqa_nav.settings import Settings

_MAX_DURATION_S = 3600  # Upper bound of --seconds.
_THREAD_COUNT_VARIABLES = (
    *SINGLE_THREAD_ENVIRONMENT,
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
)
_AVX2_ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_CPU_NAME": "haswell",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def _collect_rows(
    name: str, settings: Settings, thread_count: int, duration_s: float
) -> list[dict[str, Any]]:
    if name in SYSTEM_BENCHMARKS:
        return list(
            importlib.import_module(f"eqa_lab.benchmarks.{name}").measure_performance(
                settings, duration_s
            )
        )
    if hasattr(os, "sched_setaffinity"):  # Some thread pools ignore environment variables.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-thread_count:])
    module = importlib.import_module(f"eqa_lab.benchmarks.{name}")
    row = run_benchmark(
        module.create_benchmark(settings.with_overrides(detector_threads=thread_count)), duration_s
    )
    return [{"name": name, **row, "threads": thread_count}]


def _format_duration(duration_s: float) -> str:
    return f"{duration_s:.2f} s" if duration_s >= 1 else f"{1000 * duration_s:.3g} ms"


def _format_row(row: dict[str, Any]) -> str:
    lines = [f"{row['name']}: {row['work']}"]
    for side, name in (("ours", "ours"), ("baseline", row["baseline"])):
        if (wall_s := row[f"{side}_s"]) is not None:
            cpu_text = (
                f" ({_format_duration(row[f'{side}_cpu_s'])} of CPU)"
                if f"{side}_cpu_s" in row
                else ""
            )
            lines.append(f"{name}: {_format_duration(wall_s)}{cpu_text}")
    if row["speedup"] is None:
        lines.append(f"{row['baseline']}: skipped. {row['skipped']}")
    else:
        lines.append(f"speed-up: {row['speedup']:.2f}, for a target of {row['target']:g}")
    if "agree" in row:
        lines.append(f"outputs {'agree' if row['agree'] else 'DIFFER'}: {row['difference']:.2g}")
    for name, variant in row.get("variants", {}).items():
        lines.append(f"{name}: {variant['gain']:.2f} times faster again")
    lines += [f"{name}: {value:.4g}" for name, value in row.get("also", {}).items()]
    return "\n  ".join(lines)


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Run the named benchmarks. Exit with status 1 if an output differs from its baseline's."""
    names = [name.lower() for name in arguments.names] or SPEED_BENCHMARKS
    thread_count = arguments.threads
    if unknown_names := [
        name for name in names if name not in SPEED_BENCHMARKS + SYSTEM_BENCHMARKS
    ]:
        raise ParameterError(
            f"Unknown benchmark {unknown_names[0]!r}. Choose from "
            f"{', '.join(SPEED_BENCHMARKS + SYSTEM_BENCHMARKS)}."
        )
    core_count = os.cpu_count() or 1
    if not 1 <= thread_count <= core_count:
        raise ParameterError(
            f"--threads must be from 1 to {core_count} on this machine, got {thread_count}."
        )
    if not 0 <= arguments.seconds <= _MAX_DURATION_S:
        raise ParameterError(
            f"--seconds must be from 0 to {_MAX_DURATION_S}, got {arguments.seconds:g}."
        )
    environment = dict.fromkeys(_THREAD_COUNT_VARIABLES, str(thread_count)) | (
        _AVX2_ENVIRONMENT if arguments.avx2 else {}
    )
    mismatched_names = []
    for name in names:
        with (
            patch.dict(os.environ, environment),
            ProcessPoolExecutor(
                1,
                multiprocessing.get_context("spawn"),
                signal.signal,
                (signal.SIGINT, signal.SIG_DFL),
            ) as executor,
        ):
            rows = executor.submit(
                _collect_rows, name, settings, thread_count, arguments.seconds
            ).result()
        for row in rows:
            print(json.dumps(row) if arguments.json else _format_row(row), flush=True)
            mismatched_names += [] if row.get("agree", True) else [row["name"]]
    if mismatched_names:
        raise SystemExit(
            f"eqa-nav: our output differs from the baseline's in {', '.join(mismatched_names)}."
        )
