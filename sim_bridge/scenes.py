"""Opens a scene from its spec. Importing this module loads no renderer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from eqa_nav.robot import Robot
from sim_bridge.availability import require_ai2thor, resolve_habitat_python
from sim_bridge.json_file import read_json
from sim_bridge.scene_names import (
    GeneratedHome,
    HabitatScene,
    JsonFile,
    MeshFile,
    ThorScene,
    parse_scene_spec,
)
from sim_bridge.simulator import Simulator

if TYPE_CHECKING:
    from sim_bridge.builtin.scene import Scene


def check_scene(spec: str) -> None:
    """Validate `spec` and check that its simulator is installed, without loading the scene."""
    match source := parse_scene_spec(spec):
        case HabitatScene():
            resolve_habitat_python(source.python)
        case ThorScene():
            require_ai2thor()


def open_scene(spec: str, robot: Robot, split: str | None = None) -> Simulator:
    """Return the simulator for `spec`, with the robot at the scene's default start pose.

    `split` selects the furniture of a generated home or a ProcTHOR house. If it is None, a home
    uses the split of its seed and a house uses the test split.
    """
    match source := parse_scene_spec(spec):
        case HabitatScene():
            from sim_bridge.habitat.backend import HabitatSimulator

            return HabitatSimulator(source, robot)
        case ThorScene():
            require_ai2thor()
            from sim_bridge.thor.backend import ThorSimulator
            from sim_bridge.thor.unity import start_unity

            return ThorSimulator(start_unity(source, robot), robot)
        case JsonFile(path):
            from sim_bridge.household.ithor import is_ithor_metadata
            from sim_bridge.household.ithor_room import open_ithor_scene

            if is_ithor_metadata(data := read_json(path)):
                return open_ithor_scene(data, robot)
    from sim_bridge.builtin.world import BuiltinSimulator

    return BuiltinSimulator(build_scene(source, split), robot)


def build_scene(source: GeneratedHome | MeshFile | JsonFile, split: str | None = None) -> Scene:
    """Return the triangles and labels of a scene for the built-in simulator."""
    match source:
        case GeneratedHome(seed):
            from sim_bridge.homes.assembly import build_home

            return build_home(seed, split)
        case MeshFile():
            from sim_bridge.scans.loading import load_mesh

            return load_mesh(source)
        case JsonFile(path):
            from sim_bridge.procthor.assembly import build_house
            from sim_bridge.procthor.house import parse_house

            return build_house(parse_house(read_json(path), str(path)), split)
