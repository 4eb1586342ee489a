"""The graph description shared by `ros2 launch` and `eqa-nav launch`.

Launch files run under ROS's own Python, so this module and its imports may use only the standard
library and the packages that package.xml declares. It does not import ROS.
"""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from eqa_nav.errors import ParameterError
from eqa_nav.settings import (
    BagParameters,
    LaunchParameters,
    Settings,
    SimParameters,
    TopicConfig,
    get_config_directory,
)

PASSIVE_NODES = (
    "point_cloud_perception",
    "scene_memory",
    "question_encoder",
    "answerer",
    "supervisor",
)
DRIVING_NODES = (
    "navigation_policy",
    "route_planner",
    "task_planner",
    "plan_executor",
    "costmap_controller",
    "base_guard",
)
# The stages' arrays are small, and idle thread pools would busy-wait on shared cores.
SINGLE_THREAD_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Each of these could enable traffic beyond loopback, or disable the loopback profile.
_DISCOVERY_VARIABLES = (
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_STATIC_PEERS",
    "ROS_LOCALHOST_ONLY",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "SKIP_DEFAULT_XML",
)
# Timeouts for graphs that do not run in real time.
_OFFLINE_NODE_TIMEOUT_S = 120.0
_BAG_MAX_PAUSE_S = 3600.0
_BAG_MAX_JOB_TIME_S = 86400.0


@dataclass(frozen=True)
class GraphDescription:
    """The nodes to start, and their shared configuration."""

    nodes: tuple[str, ...]  # each is nodes/NAME_node.py
    parameters: Mapping[str, object]
    environment: Mapping[str, str]
    namespace: str
    remappings: tuple[tuple[str, str], ...]
    rviz_arguments: tuple[str, ...]  # empty for no rviz


def get_loopback_environment() -> dict[str, str]:
    """Return this process's environment, modified to restrict ROS to loopback."""
    profile_path = str(get_config_directory() / "loopback.xml")
    return {
        name: value for name, value in os.environ.items() if name not in _DISCOVERY_VARIABLES
    } | {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        **dict.fromkeys(PROFILE_VARIABLES, profile_path),
    }


def get_robot_node_names(topic_config: TopicConfig) -> tuple[str, ...]:
    """Return the names of the nodes that run on a robot."""
    return (*PASSIVE_NODES, *DRIVING_NODES, *(["create3_base"] if topic_config.create3 else []))


def resolve_namespace(topic_config: TopicConfig) -> tuple[str, tuple[tuple[str, str], ...]]:
    """Return the absolute namespace and its topic remappings."""
    namespace = topic_config.namespace.strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise ParameterError(
            f"namespace={topic_config.namespace!r} is invalid: use letters, digits and _."
        )
    remap_tf = namespace and topic_config.namespaced_tf
    return f"/{namespace}", (("/tf", "tf"), ("/tf_static", "tf_static")) if remap_tf else ()


def format_remapping_arguments(
    namespace: str, remappings: tuple[tuple[str, str], ...]
) -> list[str]:
    """Format `namespace` and `remappings` as arguments of `--ros-args`."""
    return [
        argument
        for source, target in (("__ns", namespace), *remappings)
        for argument in ("-r", f"{source}:={target}")
    ]


def _build_graph(
    settings: Settings, nodes: tuple[str, ...], environment: Mapping[str, str], **defaults: object
) -> GraphDescription:
    launch_parameters = settings[LaunchParameters]
    topic_config = settings[TopicConfig]
    return GraphDescription(
        (*nodes, *(["asker"] if launch_parameters.question else [])),
        {"use_sim_time": False} | defaults | settings.values,
        SINGLE_THREAD_ENVIRONMENT | dict(environment),
        *resolve_namespace(topic_config),
        ("-d", str(get_config_directory() / "eqa_nav.rviz")) if launch_parameters.rviz else (),
    )


def build_sim_graph(settings: Settings) -> GraphDescription:
    """Describe the robot's nodes with the simulator, on loopback."""
    lockstep = not settings[SimParameters].realtime
    settings = settings.with_overrides(
        use_sim_time=lockstep, create3=False, robot_name="simulation"
    )
    # Simulated time pauses while a node is busy, so a late heartbeat is harmless.
    timeouts = {"node_timeout": _OFFLINE_NODE_TIMEOUT_S} if lockstep else {}
    return _build_graph(
        settings,
        ("sim_bridge", *get_robot_node_names(settings[TopicConfig])),
        get_loopback_environment(),
        **timeouts,
    )


def build_robot_graph(settings: Settings) -> GraphDescription:
    """Describe the robot's nodes on the user's ROS network, and print a security warning."""
    graph = _build_graph(settings, get_robot_node_names(settings[TopicConfig]), os.environ)
    print(
        "This graph is not held to loopback. It joins ROS domain "
        f"{os.environ.get('ROS_DOMAIN_ID') or 0} "
        "as your environment sets it up, where anyone can see the camera and send the robot jobs. "
        "docs/robot.md says how to narrow that.",
        file=sys.stderr,
    )
    return graph


def build_bag_graph(settings: Settings) -> GraphDescription:
    """Describe a recording's graph, on loopback. It has no node that publishes velocity."""
    if not (bag_path := settings[BagParameters].bag):
        raise ParameterError("The parameter bag is empty. Set it with bag:=PATH.")
    settings = settings.with_overrides(bag=str(Path(bag_path).expanduser()))
    timeouts = {
        "node_timeout": _OFFLINE_NODE_TIMEOUT_S,
        "max_pause": _BAG_MAX_PAUSE_S,
        "max_job_time": _BAG_MAX_JOB_TIME_S,
    }
    return _build_graph(
        settings,
        ("bag_player", *PASSIVE_NODES),
        get_loopback_environment(),
        thorough=True,
        **timeouts,
    )
