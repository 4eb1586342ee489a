"""The Python names and signatures that the manual shows."""

import re
from pathlib import Path

import pytest

from eqa_nav.geometry import Pose2D, Velocity

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
HOMES_EXAMPLES = re.findall(r"```python\n(.*?)```", (DOCS_DIRECTORY / "homes.md").read_text(), re.S)


@pytest.mark.parametrize("example", HOMES_EXAMPLES, ids=range(len(HOMES_EXAMPLES)))
def test_homes_example_creates_simulator_with_documented_methods(example):
    namespace = {}
    exec(example, namespace)
    simulator = namespace["sim"]
    start = simulator.truth.pose
    simulator.step(Velocity(0.2, 0.0), seconds=0.5)
    assert simulator.observe().color.shape == (384, 512, 3)
    assert simulator.truth.pose.distance_to(start) > 0
    before_move = simulator.truth.pose
    simulator.move(Pose2D(yaw=0.5))
    assert before_move.turn_to(simulator.truth.pose) == pytest.approx(0.5)
