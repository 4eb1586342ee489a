"""Benchmark: step time and resident memory at the default input size and at ten times that."""

import ctypes
import gc
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from eqa_lab.benchmarks import workloads
from eqa_lab.benchmarks.harness import build_result_row
from eqa_lab.evaluation.model_cache import CachedDetector
from eqa_nav.perception.detector import Detector, OwlDetector, Proposals
from eqa_nav.settings import DetectorParameters, Settings

_TARGET_SPEEDUP = 0.5  # Ten times the input may at most double the step time.
_WORKLOADS = {  # Row name: (description, factory).
    "scaling_home": (
        "A search step, in ten times the area with ten times the objects",
        workloads.create_home_workload,
    ),
    "scaling_route": ("A planning step, on ten times the route", workloads.create_route_workload),
    "scaling_bag": ("A frame, of ten times the recording", workloads.create_bag_workload),
}


class _TimedDetector:
    """Accumulates the detector's CPU time, which is independent of size and would dominate."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.cpu_time_s = 0.0

    def propose(self, color: NDArray[np.uint8]) -> Proposals:
        """Return proposals for `color`, an upright (H, W, 3) RGB image."""
        start_s = time.process_time()
        proposals = self._detector.propose(color)
        self.cpu_time_s += time.process_time() - start_s
        return proposals

    def embed(self, names: Sequence[str]) -> NDArray[np.float32]:
        """Return one embedding row for each of `names`."""
        return self._detector.embed(names)


def _measure_resident_bytes() -> int:
    gc.collect()
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
    return psutil.Process().memory_info().rss


def _measure_workload(
    load_workload: workloads.Workload, detector: _TimedDetector
) -> tuple[float, float, float]:
    """Return the CPU seconds per step, the CPU seconds of startup, and the megabytes retained."""

    def get_cpu_time() -> float:
        return time.process_time() - detector.cpu_time_s

    initial_bytes = _measure_resident_bytes()
    run_steps = load_workload()
    start_s = get_cpu_time()
    timestamps_s = list[float]()
    step_count = run_steps(lambda: timestamps_s.append(get_cpu_time()))
    return (
        (timestamps_s[-1] - timestamps_s[0]) / step_count,
        timestamps_s[0] - start_s,
        (_measure_resident_bytes() - initial_bytes) / 1e6,
    )


def measure_performance(settings: Settings, duration_s: float) -> Iterator[dict[str, Any]]:
    """Each workload first runs once, unmeasured, to load the models and compiled code."""
    parameters = settings.with_overrides(detector_threads=1)[DetectorParameters]
    for name, (description, create_workload) in _WORKLOADS.items():
        with TemporaryDirectory() as small_directory, TemporaryDirectory() as large_directory:
            cached_detector = CachedDetector(
                OwlDetector(parameters), parameters, Path(small_directory, "detections")
            )
            detector = _TimedDetector(cached_detector)
            small_workload = create_workload(settings, detector, 1, Path(small_directory))
            _measure_workload(small_workload, detector)
            small_s, small_start_s, small_mb = _measure_workload(small_workload, detector)
            large_s, large_start_s, large_mb = _measure_workload(
                create_workload(settings, detector, 10, Path(large_directory)), detector
            )
        row = build_result_row(
            name, description, large_s, "the usual size", small_s, _TARGET_SPEEDUP
        )
        start_times = {"usual_start_s": small_start_s, "ten_times_start_s": large_start_s}
        yield row | {"also": {"usual_mb": small_mb, "ten_times_mb": large_mb, **start_times}}
