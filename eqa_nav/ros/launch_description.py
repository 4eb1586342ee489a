"""Converts a graph description to `launch_ros` nodes."""

import atexit
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from eqa_nav.errors import EqaNavError
from eqa_nav.ros.graph import GraphDescription
from eqa_nav.settings import DECLARED_PARAMETERS, Settings
from launch import LaunchDescription


def _handle_process_exit(event: Any, context: Any) -> Shutdown | None:
    if not event.returncode or context.is_shutdown:
        return None
    # Launch cannot propagate a node's exit status, and would exit with 0.
    atexit.register(os._exit, 2 if event.returncode == 2 else 1)
    return Shutdown(reason=f"{event.process_name} failed")


def _build_nodes(graph: GraphDescription) -> list[Node]:
    interpreter_path = Path((get_package_share_path("eqa_nav") / "interpreter").read_text())
    # `./run` unpacks the shared libraries that the system lacks into the environment.
    library_paths = (interpreter_path.parents[1] / "lib", graph.environment.get("LD_LIBRARY_PATH"))
    library_path = os.pathsep.join(str(path) for path in library_paths if path)
    shared_arguments = {
        "parameters": [dict(graph.parameters)],
        "env": {**graph.environment, "LD_LIBRARY_PATH": library_path},
        "output": "screen",
        "namespace": graph.namespace,
        "remappings": list(graph.remappings),
    }
    # Block SIGINT until the node installs its handler, or Ctrl-C during imports prints a traceback.
    python = str(interpreter_path if interpreter_path.exists() else sys.executable)
    prefix = shlex.join(["env", "--block-signal=INT", python])
    nodes = [
        Node(
            package="eqa_nav",
            executable=f"{name}_node.py",
            exec_name=name,
            prefix=prefix,
            on_exit=_handle_process_exit,
            **shared_arguments,
        )
        for name in graph.nodes
    ]
    if graph.rviz_arguments:
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=graph.rviz_arguments,
                **shared_arguments,
            )
        )
    return nodes


def build_launch_description(
    build_graph: Callable[[Settings], GraphDescription], robot: str
) -> LaunchDescription:
    """Declare every parameter as a launch argument. `robot` names the default preset."""

    def start_nodes(context: Any) -> list[Node]:
        configurations = context.launch_configurations
        try:
            overrides = {
                name: configurations[name]
                for name in DECLARED_PARAMETERS
                if configurations[name] != ""
            }
            return _build_nodes(
                build_graph(Settings.from_preset(configurations["robot"], overrides))
            )
        except EqaNavError as error:
            print(error, file=sys.stderr)
            sys.exit(2)

    arguments = [
        DeclareLaunchArgument(
            name,
            default_value="",
            description=f"{declaration.metadata['description']} ({declaration.default!r})",
        )
        for name, declaration in DECLARED_PARAMETERS.items()
    ]
    preset_argument = DeclareLaunchArgument(
        "robot", default_value=robot, description="A preset, or a YAML file of parameters"
    )
    return LaunchDescription([preset_argument, *arguments, OpaqueFunction(function=start_nodes)])
