import os
from pathlib import Path

import pytest

from eqa_nav.ros.graph import SINGLE_THREAD_ENVIRONMENT, get_loopback_environment

# Before anything imports rclpy: every test stays on loopback.
_environment = (
    get_loopback_environment()
    | SINGLE_THREAD_ENVIRONMENT
    | {"ROS_PYTHON_CHECK_FIELDS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
)
os.environ.clear()
os.environ.update(_environment)

from hypothesis import settings  # noqa: E402

from eqa_nav.perception.detector import OwlDetector  # noqa: E402
from eqa_nav.settings import DetectorParameters  # noqa: E402

MAX_WORKER_COUNT = 4  # A worker holds up to 4 GB of models and scenes.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """Run the whole suite on all cores, and named files in this process."""
    is_whole_suite = config.args_source is pytest.Config.ArgsSource.TESTPATHS
    return min(os.cpu_count(), MAX_WORKER_COUNT) if is_whole_suite else 0


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each file on one worker, for its fixtures, and run only one ROS graph at a time."""
    for item in items:
        is_graph_test = item.path.parent.name == "graph"
        item.add_marker(pytest.mark.xdist_group("graph" if is_graph_test else item.path.stem))


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def shared():
    directory = Path(__file__).resolve().parents[2] / "shared"
    if not directory.is_dir():
        pytest.skip("the outside test data is not at ../shared")
    return directory


@pytest.fixture(scope="session")
def detector():
    return OwlDetector(DetectorParameters())
