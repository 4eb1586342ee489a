"""Creates a simulator from `SimParameters`."""

from collections.abc import Sequence

from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from eqa_nav.settings import SimParameters
from sim_bridge.noise_model import NoisySimulator
from sim_bridge.scenes import open_scene
from sim_bridge.simulator import Simulator


def parse_start_pose(start: str | Sequence[float] | None) -> Pose2D | None:
    """Parse `start`: "x,y,yaw" or three numbers (m, m, rad). Return None for None or ""."""
    if start is None or start == "":
        return None
    try:
        components = (
            start.strip("[]() ").replace(",", " ").split() if isinstance(start, str) else start
        )
        x, y, yaw = map(float, components)
    except (TypeError, ValueError):
        raise ParameterError(f"start must be three numbers, x, y and yaw, not {start!r}.") from None
    return Pose2D(x, y, yaw)


def start_simulator(parameters: SimParameters, robot: Robot, split: str | None = None) -> Simulator:
    """Open `parameters.scene`, add noise if enabled, and put the robot at its start pose."""
    start = parse_start_pose(parameters.start)
    simulator = open_scene(parameters.scene, robot, split)
    if parameters.noise:
        simulator = NoisySimulator(simulator, robot)
    simulator.reset_robot(start)
    return simulator
