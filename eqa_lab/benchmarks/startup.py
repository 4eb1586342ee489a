"""Benchmark: the startup time of `eqa-nav --help`."""

import statistics
import subprocess
import sys
import timeit
from collections.abc import Iterator
from typing import Any

from eqa_lab.benchmarks.harness import build_result_row
from eqa_nav.settings import Settings

_MAX_STARTUP_S = 0.3
_RUN_COUNT = 9


def measure_performance(settings: Settings, duration_s: float) -> Iterator[dict[str, Any]]:
    """Start a new interpreter for each run. `duration_s` is unused."""
    command = [sys.executable, "-c", "from eqa_lab.cli import main; main(['--help'])"]
    times_s = timeit.repeat(lambda: subprocess.check_output(command), number=1, repeat=_RUN_COUNT)
    yield build_result_row(
        "startup", "eqa-nav --help", statistics.median(times_s), "the limit", _MAX_STARTUP_S
    )
