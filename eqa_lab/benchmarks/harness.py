"""The definition of a benchmark, and the code that times it.

A benchmark is a module in this package with a function `create_benchmark(settings) ->
SpeedBenchmark`, which loads its models and generates its input. `eqa-nav bench` has already limited
every library's thread count, and `detector_threads` holds that count.
"""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

_MIN_ROUNDS = 3


@dataclass(frozen=True)
class SpeedBenchmark[Output]:
    """Two implementations of one computation, with the same input and precision."""

    description: str  # For example, "One frame, 30 classes, fp32".
    implementation: Callable[[], Output]
    baseline_name: str
    baseline: Callable[[], Output] | None  # None if it is not installed.
    compute_difference: Callable[[Output, Output], float]  # Between our output and the baseline's.
    tolerance: float  # Maximum difference at which the outputs agree.
    target_speedup: float  # Baseline time divided by our time.
    install_hint: str = ""  # How to install a missing baseline.
    # Faster implementations at another precision, such as {"bf16": ...}, if the CPU supports them.
    variants: Mapping[str, Callable[[], Output]] = field(default_factory=dict)


def _time_interleaved(
    implementations: Mapping[str, Callable[[], object]], duration_s: float
) -> tuple[dict[str, float], dict[str, float], int]:
    """Return each implementation's median wall and CPU time in seconds, and the round count.

    Calls are interleaved for `duration_s`, so background load affects all implementations equally.
    """
    wall_times_s: dict[str, list[float]] = {name: [] for name in implementations}
    cpu_times_s: dict[str, list[float]] = {name: [] for name in implementations}
    round_count = 0
    deadline = time.perf_counter() + duration_s
    while round_count < _MIN_ROUNDS or time.perf_counter() < deadline:
        for name, implementation in list(implementations.items())[:: -1 if round_count % 2 else 1]:
            wall_start_s = time.perf_counter()
            cpu_start_s = time.process_time()
            implementation()
            cpu_times_s[name].append(time.process_time() - cpu_start_s)
            wall_times_s[name].append(time.perf_counter() - wall_start_s)
        round_count += 1
    wall_s, cpu_s = (
        {name: statistics.median(samples) for name, samples in times.items()}
        for times in (wall_times_s, cpu_times_s)
    )
    return wall_s, cpu_s, round_count


def run_benchmark(benchmark: SpeedBenchmark[Any], duration_s: float) -> dict[str, Any]:
    """Warm up each implementation, compare the outputs, and time them for about `duration_s`."""
    baseline_entry = {"baseline": benchmark.baseline} if benchmark.baseline else {}
    implementations = {"ours": benchmark.implementation, **baseline_entry, **benchmark.variants}
    outputs = {name: implementation() for name, implementation in implementations.items()}
    wall_s, cpu_s, round_count = _time_interleaved(implementations, duration_s)
    row: dict[str, Any] = {
        "work": benchmark.description,
        "ours_s": wall_s["ours"],
        "ours_cpu_s": cpu_s["ours"],
        "baseline": benchmark.baseline_name,
        "baseline_s": wall_s.get("baseline"),
        "baseline_cpu_s": cpu_s.get("baseline"),
        "speedup": None,
        "target": benchmark.target_speedup,
        "rounds": round_count,
        "variants": {
            name: {
                "seconds": wall_s[name],
                "gain": wall_s["ours"] / wall_s[name],
                "difference": float(benchmark.compute_difference(outputs[name], outputs["ours"])),
            }
            for name in benchmark.variants
        },
    }
    if not baseline_entry:
        return row | {"skipped": f"The baseline is not installed. {benchmark.install_hint}".strip()}
    difference = float(benchmark.compute_difference(outputs["ours"], outputs["baseline"]))
    return row | {
        "speedup": wall_s["baseline"] / wall_s["ours"],
        "cpu_speedup": cpu_s["baseline"] / cpu_s["ours"],
        "difference": difference,
        "agree": difference <= benchmark.tolerance,
    }


def build_result_row(
    name: str,
    description: str,
    actual_s: float,
    baseline_name: str,
    baseline_s: float,
    target_speedup: float = 1.0,
) -> dict[str, Any]:
    """Return the result row of a system benchmark, whose baseline is a limit or a smaller input.

    Such a module defines `measure_performance(settings, duration_s)`, which yields rows, instead of
    `create_benchmark`.
    """
    return {
        "name": name,
        "work": description,
        "ours_s": actual_s,
        "baseline": baseline_name,
        "baseline_s": baseline_s,
        "speedup": baseline_s / actual_s,
        "target": target_speedup,
    }
