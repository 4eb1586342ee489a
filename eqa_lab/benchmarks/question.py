"""Benchmark: one question in one process, against the simulated duration of the episode."""

import time
from collections.abc import Iterator
from typing import Any

from eqa_lab.arguments.questions import DEMO_QUESTION
from eqa_lab.benchmarks.harness import build_result_row
from eqa_lab.session import Session
from eqa_nav.perception.detector import prepare_model
from eqa_nav.settings import DetectorParameters, LaunchParameters, Settings, SimParameters

_TARGET_SPEEDUP = 2.0  # Relative to real time.


def measure_performance(settings: Settings, duration_s: float) -> Iterator[dict[str, Any]]:
    """Ask the `question` parameter, or the demo question. Times include loading and rendering."""
    prepare_model(settings[DetectorParameters].detector_model)
    wall_start_s = time.perf_counter()
    cpu_start_s = time.process_time()
    with Session(settings) as session:
        session.ask(settings[LaunchParameters].question or DEMO_QUESTION)
    wall_s = time.perf_counter() - wall_start_s
    cpu_s = time.process_time() - cpu_start_s
    description = f"A question in {settings[SimParameters].scene}"
    simulated_s = session.simulator.time
    yield build_result_row(
        "question", description, wall_s, "real time", simulated_s, _TARGET_SPEEDUP
    ) | {"ours_cpu_s": cpu_s}
