"""Starts and stops the graph's processes where `ros2 launch` is not installed."""

import ctypes
import importlib.util
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

import eqa_nav
from eqa_nav.errors import DependencyError
from eqa_nav.ros.graph import GraphDescription, format_remapping_arguments, get_loopback_environment

_PRIVATE_DOMAIN_ID_RANGE = (30, 100)  # Inclusive bounds of a random ROS_DOMAIN_ID.
_SHUTDOWN_TIMEOUT_S = 8.0  # Time between SIGTERM and SIGKILL.
_PR_SET_PDEATHSIG = 1


def is_ros_available() -> bool:
    """Return whether rclpy and this package's generated messages can be imported."""
    return all(importlib.util.find_spec(name) for name in ("rclpy", "eqa_nav.msg"))


def require_ros() -> None:
    """Raise DependencyError unless ROS 2 is available."""
    if not is_ros_available():
        raise DependencyError(
            "ROS 2 is not set up here. Start this command with ./run, from a clone."
        )


def _find_node_directory() -> Path:
    install_directories = (
        Path(prefix, "lib", "eqa_nav")
        for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    )
    checkout_directory = Path(eqa_nav.__file__).resolve().parents[1] / "nodes"
    return next(
        (
            directory
            for directory in (checkout_directory, *install_directories)
            if directory.is_dir()
        ),
        checkout_directory,
    )


def _set_parent_death_signal() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


class GraphProcesses:
    """The processes of a ROS graph.

    All are terminated when the `with` block exits or this process is killed.
    """

    def __init__(self, graph: GraphDescription) -> None:
        require_ros()
        if graph.rviz_arguments and not shutil.which("rviz2"):
            raise DependencyError(
                "rviz2 is not installed. Source a ROS 2 Jazzy desktop install first."
            )
        self._graph = graph
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="eqa_nav-")
        self._parameters_path = Path(self._temporary_directory.name, "parameters.yaml")
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        # JSON is YAML with every string quoted, so ROS cannot parse a question as another type.
        parameters = {"/**": {"ros__parameters": dict(self._graph.parameters)}}
        self._parameters_path.write_text(json.dumps(parameters, ensure_ascii=False), "utf-8")
        for name in self._graph.nodes:
            self.start_node(name)
        if self._graph.rviz_arguments:
            self._spawn_process("rviz2", ["rviz2", *self._graph.rviz_arguments])
        return self

    def start_node(self, name: str) -> None:
        """Start the node `name`."""
        self._spawn_process(name, [sys.executable, str(_find_node_directory() / f"{name}_node.py")])

    def _spawn_process(self, name: str, command: list[str]) -> None:
        remappings = format_remapping_arguments(self._graph.namespace, self._graph.remappings)
        # In its own session, a node does not receive the terminal's SIGINT; `__exit__` stops it.
        self.running[name] = subprocess.Popen(
            [*command, "--ros-args", "--params-file", str(self._parameters_path), *remappings],
            env=self._graph.environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=_set_parent_death_signal,
        )

    def check_nodes(self) -> None:
        """Exit if a node has failed. A node with status 2 has already printed its error."""
        for name, process in self.running.items():
            if status := process.poll():
                sys.exit(2 if status == 2 else f"{name} ended with status {status}.")

    def __exit__(self, *_: object) -> None:
        previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_S
        for process in self.running.values():
            process.terminate()
        for process in self.running.values():
            try:
                process.wait(max(deadline - time.monotonic(), 0.1))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._temporary_directory.cleanup()
        signal.signal(signal.SIGINT, previous_handler)


def use_loopback_network() -> None:
    """Restrict ROS discovery to the loopback interface. Call this before ROS is initialized."""
    environment = get_loopback_environment()
    os.environ.clear()
    os.environ.update(environment)


def use_private_domain() -> None:
    """Restrict ROS to the loopback interface and a random, probably unused, ROS_DOMAIN_ID."""
    use_loopback_network()
    os.environ["ROS_DOMAIN_ID"] = str(random.randint(*_PRIVATE_DOMAIN_ID_RANGE))


def join_graph(loopback: bool) -> None:
    """Select the user's ROS network or, with `loopback`, that of `eqa-nav launch sim`."""
    require_ros()
    if loopback:
        use_loopback_network()
