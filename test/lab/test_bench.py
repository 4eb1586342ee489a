import json
import math
from dataclasses import replace

from eqa_lab.benchmarks.harness import SpeedBenchmark, run_benchmark
from eqa_lab.cli import main
from eqa_nav.settings import CloudParameters

SUM_BENCHMARK = SpeedBenchmark(
    "A sum", lambda: 3.0, "Another sum", lambda: 3.5, lambda a, b: abs(a - b), 0.1, 2.0
)


def test_run_benchmark_detects_output_mismatch():
    assert not run_benchmark(SUM_BENCHMARK, 0)["agree"]
    assert run_benchmark(replace(SUM_BENCHMARK, tolerance=0.5), 0)["agree"]


def test_run_benchmark_reports_missing_baseline():
    row = run_benchmark(replace(SUM_BENCHMARK, baseline=None, install_hint="pip install sums"), 0)
    assert (row["baseline"], row["baseline_s"], row["speedup"]) == ("Another sum", None, None)
    assert "pip install sums" in row["skipped"]


def test_cloud_benchmark_agrees_with_open3d(capsys):
    assert main(["bench", "Cloud", "--seconds", "0", "--json"]) == 0
    row = json.loads(capsys.readouterr().out)
    assert (row["name"], row["baseline"], row["agree"]) == ("cloud", "Open3D", True)
    # The two voxel grids have different origins, so 0 means that one side was compared with itself.
    assert 0 < row["difference"] <= CloudParameters().cloud_voxel * math.sqrt(3)
