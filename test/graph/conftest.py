import itertools
import os

import pytest

from eqa_lab.launcher import is_ros_available

# Real-time tests need the cores to themselves, so they run only when named. `.ci/run` does that.
collect_ignore = ["test_safety.py"]
_domain_counter = itertools.count(os.getpid())


@pytest.fixture(autouse=True)
def ros_domain(monkeypatch):
    """Give each test a ROS domain of its own."""
    monkeypatch.setenv("ROS_DOMAIN_ID", str(30 + next(_domain_counter) % 70))


def pytest_pycollect_makemodule(module_path):
    if not is_ros_available() and not os.environ.get("CI"):
        pytest.skip("ROS 2 is not set up; use ./run pytest")


@pytest.fixture
def client(ros_domain):
    from support.graph_client import GraphClient

    with GraphClient() as graph_client:
        yield graph_client
