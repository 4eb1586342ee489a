"""Opens a scene for household tasks."""

from eqa_nav.errors import ParameterError
from eqa_nav.robot import Robot
from eqa_nav.settings import SimParameters
from sim_bridge.interactive import InteractiveSimulator
from sim_bridge.noise_model import NoisySimulator
from sim_bridge.scene_names import GeneratedHome, parse_scene_spec
from sim_bridge.scenes import open_scene
from sim_bridge.simulator import Simulator
from sim_bridge.simulator_factory import parse_start_pose


def start_household_simulator(
    parameters: SimParameters, robot: Robot
) -> tuple[Simulator, InteractiveSimulator]:
    """Return the simulator of the base and camera (noisy if enabled), and of the manipulator."""
    spec = parameters.scene
    start = parse_start_pose(parameters.start)
    if isinstance(source := parse_scene_spec(spec), GeneratedHome):
        from sim_bridge.household.home import build_interactive_home
        from sim_bridge.household.simulator import HouseholdSimulator

        manipulator: Simulator = HouseholdSimulator(build_interactive_home(source.seed), robot)
    else:
        manipulator = open_scene(spec, robot)
    if not isinstance(manipulator, InteractiveSimulator):
        raise ParameterError(
            f"scene={spec!r} has no interactive objects. "
            "Use home:SEED, an iTHOR JSON file or thor:NAME."
        )
    base = NoisySimulator(manipulator, robot) if parameters.noise else manipulator
    base.reset_robot(start)
    return base, manipulator
