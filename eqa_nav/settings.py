"""All parameter declarations, and their values from presets and `name:=value` arguments.

Launch files import this module under ROS's own Python, so it may depend only on packages that
rosdep provides.
"""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.parameters import Parameters, define_parameter
from eqa_nav.robot import Robot


@dataclass(frozen=True)
class PaperParameters(Parameters):
    """The point-cloud paper's models."""

    answerer: str = define_parameter(
        "memory", "memory, or one of the paper's, such as attention+PC+Q"
    )
    paper_weights: str = define_parameter(
        "", "Directory of trained models; empty for the bundled ones"
    )
    forward_step: float = define_parameter(
        0.1, "Length of the paper's forward action, m", 0.08, 1.0
    )
    turn_step: float = define_parameter(
        9.0, "Angle of the paper's turn actions, degrees", 5.0, 90.0
    )
    max_actions: int = define_parameter(100, "Action limit of the paper's navigators", 1, 10000)


@dataclass(frozen=True)
class RouteParameters(Parameters):
    """Taught routes."""

    route_planner: str = define_parameter(
        "depth",
        "depth, or learned; a route without depth always gets learned",
        choices=("depth", "learned"),
    )
    route_controller: str = define_parameter(
        "arcs", "arcs, or learned to steer by the waypoint network", choices=("arcs", "learned")
    )
    route_encoder: str = define_parameter(
        "facebook/dinov2-small", "DINOv2-small: a Hugging Face name or a directory"
    )
    route_weights: str = define_parameter(
        "", "Directory of the route networks' weights; empty for the bundled ones"
    )


TASK_PLANNER_NAMES = ("search", "bart", "et", "et_hierarchical", "et_mask")
ORACLE_PLANNER_NAMES = ("oracle", "coref_oracle")
EXECUTION_MODES = ("direct", "assisted")


@dataclass(frozen=True)
class TaskParameters(Parameters):
    """Household tasks."""

    task_planner: str = define_parameter(
        "search",
        "The planner that selects the steps; oracles are available only in evaluations",
        choices=TASK_PLANNER_NAMES + ORACLE_PLANNER_NAMES,
    )
    task_weights: str = define_parameter(
        "", "A trained planner's weights file; empty for the bundled one"
    )
    execution: str = define_parameter(
        "direct", "assisted inserts each step's prerequisite steps", choices=EXECUTION_MODES
    )
    objects: str = define_parameter(
        "camera", "known takes every object from the simulator", choices=("camera", "known")
    )
    household: bool = define_parameter(
        False, "Add interactive objects and a manipulator to a simulated home"
    )
    confirm: str = define_parameter(
        "auto",
        "Confirm steps that use heat, water or a knife; auto confirms except in simulated time",
        choices=("auto", "always", "never"),
    )
    max_steps: int = define_parameter(100, "A task ends after this many plan steps", 1, 10000)
    max_failures: int = define_parameter(30, "A task ends after this many failed steps", 1, 10000)
    interact_timeout: float = define_parameter(
        120.0, "Timeout after which a step's outcome is unknown, s", 0.1, 3600.0
    )
    person_timeout: float = define_parameter(
        300.0, "Timeout for a person's response, s", 0.1, 86400.0
    )


@dataclass(frozen=True)
class TopicConfig(Parameters):
    """The driver's topics and frames."""

    color_topic: str = define_parameter(
        "camera/color/image_raw", "Color image topic; may end in /compressed"
    )
    color_info_topic: str = define_parameter(
        "", "Its CameraInfo topic; empty for the sibling camera_info"
    )
    depth_topic: str = define_parameter(
        "camera/depth/image_raw", "Depth image topic; may end in /compressedDepth"
    )
    depth_info_topic: str = define_parameter(
        "", "Its CameraInfo topic; empty for the sibling camera_info"
    )
    odom_topic: str = define_parameter("odom", "The base's nav_msgs/Odometry")
    cmd_vel_topic: str = define_parameter("cmd_vel", "The base's velocity command topic")
    stamped_cmd_vel: bool = define_parameter(False, "Send TwistStamped instead of Twist")
    teleop_topic: str = define_parameter("", "A second velocity topic, for manual override")
    scan_topic: str = define_parameter("scan", "A lidar's LaserScan, used if it is published")
    namespace: str = define_parameter("", "The ROS namespace of the nodes and of relative topics")
    namespaced_tf: bool = define_parameter(True, "In a namespace, /tf and /tf_static are in it too")
    create3: bool = define_parameter(
        False, "The base is a Create 3: undock first, and stop on its hazards"
    )
    map_frame: str = define_parameter("map", "The frame of the scene memory")
    odom_frame: str = define_parameter("odom", "The frame of odometry")
    base_frame: str = define_parameter("base_link", "The frame at the turning center")
    base_height: float = define_parameter(0.0, "Height of base_frame above the floor, m", -1.0, 2.0)

    @property
    def camera_topics(self) -> tuple[str, ...]:
        """The image topics and their CameraInfo topics, without duplicates."""
        return tuple(
            dict.fromkeys([self.color_info, self.depth_info, self.color_topic, self.depth_topic])
        )

    @property
    def color_info(self) -> str:
        """The color camera's CameraInfo topic."""
        return self.color_info_topic or get_camera_info_topic(self.color_topic)

    @property
    def depth_info(self) -> str:
        """The depth camera's CameraInfo topic."""
        return self.depth_info_topic or get_camera_info_topic(self.depth_topic)


def get_camera_info_topic(image_topic: str) -> str:
    """Return the CameraInfo topic of `image_topic`, by image_transport's convention."""
    base_topic = image_topic.removesuffix("/compressedDepth").removesuffix("/compressed")
    return "".join(base_topic.rpartition("/")[:2]) + "camera_info"


@dataclass(frozen=True)
class CloudParameters(Parameters):
    """The published point cloud."""

    cloud_voxel: float = define_parameter(
        0.03, "Voxel size for downsampling the cloud, m", 0.005, 0.5
    )


@dataclass(frozen=True)
class PolicyParameters(Parameters):
    """The search policy."""

    policy: str = define_parameter(
        "frontier",
        "frontier, a baseline (unguided, spin), one of the paper's, or your own MODULE:NAME",
    )


@dataclass(frozen=True)
class AnswerParameters(Parameters):
    """The vision-language model, for questions that the object memory cannot answer."""

    vlm_model: str = define_parameter(
        "HuggingFaceTB/SmolVLM-256M-Instruct",
        "A Hugging Face name, a directory, or the server's model name",
    )
    vlm_server: str = define_parameter(
        "", "Base URL of your own OpenAI-compatible server, which receives the images"
    )


@dataclass(frozen=True)
class DetectorParameters(Parameters):
    """The detector model and its compute budget."""

    detector_model: str = define_parameter(
        "google/owlvit-base-patch32",
        "An OWL-ViT on Hugging Face or in a directory, or your MODULE:NAME",
    )
    detector_patches: int = define_parameter(
        192, "Approximate number of patches per image", 16, 3600
    )
    detector_head: bool = define_parameter(
        True, "Correct the default model's scores with the bundled classifier head"
    )
    detector_threads: int = define_parameter(0, "Threads for inference; 0 uses every core", 0, 256)


@dataclass(frozen=True)
class SupervisorParameters(Parameters):
    """Job budgets and timeouts."""

    max_job_time: float = define_parameter(600.0, "Time budget of a search, s", 1.0, 86400.0)
    max_job_distance: float = define_parameter(80.0, "Distance budget of a search, m", 0.0, 10000.0)
    task_budget_factor: float = define_parameter(
        5.0, "Multiplier of both budgets for a household task", 1.0, 100.0
    )
    max_pause: float = define_parameter(
        20.0, "A job fails after being blocked for this long, s", 0.5, 3600.0
    )
    node_timeout: float = define_parameter(
        0.35, "Heartbeat timeout that stops the base, s", 0.1, 600.0
    )


@dataclass(frozen=True)
class GuardParameters(Parameters):
    """Timeouts of the guard's inputs."""

    robot_name: str = define_parameter("robot", "Identifies this robot's latched emergency stop")
    input_timeout: float = define_parameter(
        0.35, "Timeout for odometry, lease and command, s", 0.05, 0.45
    )
    depth_timeout: float = define_parameter(0.42, "Timeout for depth images, s", 0.05, 0.45)
    max_frame_age: float = define_parameter(
        1.0, "Age of the latest frame at which speed is zero, s", 0.4, 3.0
    )


@dataclass(frozen=True)
class SimParameters(Parameters):
    """The simulation."""

    scene: str = define_parameter(
        "home:0", "home:SEED, a mesh, a ProcTHOR or iTHOR JSON file, habitat:PATH or thor:NAME"
    )
    start: str = define_parameter("", "x,y,yaw in the scene; empty for the scene's own start")
    realtime: bool = define_parameter(
        False, "Run in real time instead of in lockstep with the graph"
    )
    noise: bool = define_parameter(
        False, "Add depth noise and holes, drift, wheel slip and latency"
    )
    frame_rate: float = define_parameter(5.0, "Frame rate in real-time mode, Hz", 0.5, 30.0)
    frame_delay: float = define_parameter(0.0, "Image latency in real-time mode, s", 0.0, 10.0)
    command_timeout: float = define_parameter(
        0.0, "The base stops this long after a command; 0 for never, s", 0.0, 10.0
    )
    color_encoding: str = define_parameter("rgb8", "rgb8 or bgr8", choices=("rgb8", "bgr8"))
    depth_encoding: str = define_parameter("32FC1", "32FC1 or 16UC1", choices=("32FC1", "16UC1"))
    camera_quarter_turns: int = define_parameter(0, "Camera roll, in quarter turns", 0, 3)


@dataclass(frozen=True)
class BagParameters(Parameters):
    """A recording that replaces the robot."""

    bag: str = define_parameter("", "The directory or file of a rosbag2 recording")


@dataclass(frozen=True)
class MemoryParameters(Parameters):
    """Persistence and keyframe processing of the scene memory."""

    memory: str = define_parameter(
        "", "Directory that persists the scene memory between runs; empty for none"
    )
    correct_drift: bool = define_parameter(
        True, "Register keyframes to each other, unless a SLAM is running"
    )
    thorough: bool = define_parameter(
        False, "The frames are a recording: detect densely, and answer only about what it shows"
    )


@dataclass(frozen=True)
class LaunchParameters(Parameters):
    """Options of the launch files."""

    question: str = define_parameter("", "A question to ask once the graph is ready")
    use_sim_time: bool = define_parameter(False, "Follow /clock, as with Gazebo")
    rviz: bool = define_parameter(False, "Open rviz")


PARAMETER_GROUPS: tuple[type[Parameters], ...] = (
    LaunchParameters,
    SimParameters,
    BagParameters,
    Robot,
    TopicConfig,
    CloudParameters,
    DetectorParameters,
    MemoryParameters,
    PolicyParameters,
    AnswerParameters,
    RouteParameters,
    TaskParameters,
    PaperParameters,
    SupervisorParameters,
    GuardParameters,
)
DECLARED_PARAMETERS = {
    declaration.name: declaration for group in PARAMETER_GROUPS for declaration in fields(group)
}
_BOOLEAN_VALUES = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def get_config_directory() -> Path:
    """Return `config/`, which is inside the installed package and next to it in a checkout."""
    package_directory = Path(__file__).resolve().parent
    return (
        package_directory / "config"
        if (package_directory / "config").is_dir()
        else package_directory.parent / "config"
    )


def _parse_value(name: str, value: object) -> Any:
    if name not in DECLARED_PARAMETERS:
        close_matches = difflib.get_close_matches(name, DECLARED_PARAMETERS, n=1)
        hint = (
            f"Did you mean {close_matches[0]}?"
            if close_matches
            else "docs/parameters.md lists them."
        )
        raise ParameterError(f"Unknown parameter {name!r}. {hint}")
    value_type: Any = type(DECLARED_PARAMETERS[name].default)
    try:
        value = "" if value is None else value  # YAML parses an empty value as None.
        return (
            _BOOLEAN_VALUES[str(value).strip().lower()] if value_type is bool else value_type(value)
        )
    except (KeyError, TypeError, ValueError):
        expected = {bool: "true or false", int: "an integer"}.get(value_type, "a number")
        raise ParameterError(f"{name} must be {expected}, not {value!r}.") from None


class Settings:
    """Validated values for any subset of the declared parameters."""

    def __init__(self, values: Mapping[str, object] | None = None) -> None:
        self.values = {name: _parse_value(name, value) for name, value in (values or {}).items()}
        for group in PARAMETER_GROUPS:
            self[group]

    @classmethod
    def from_preset(cls, robot: str, overrides: Mapping[str, object]) -> "Settings":
        """Load `robot`, a preset name or a YAML path, then apply `overrides`."""
        presets = {path.stem: path for path in sorted(get_config_directory().glob("*.yaml"))}
        try:
            text = presets.get(robot.lower(), Path(robot).expanduser()).read_text("utf-8-sig")
            return cls({**(yaml.safe_load(text) or {}), **overrides})
        except OSError:
            raise ParameterError(
                f"robot={robot!r} is neither a readable file nor a preset: {', '.join(presets)}."
            ) from None
        except (yaml.YAMLError, UnicodeError, TypeError):
            raise InputFileError(
                f"The preset {robot} must be UTF-8 YAML with one `name: value` per line."
            ) from None

    def __getitem__[Group: Parameters](self, group: type[Group]) -> Group:
        return group(
            **{
                declaration.name: self.values[declaration.name]
                for declaration in fields(group)
                if declaration.name in self.values
            }
        )

    def with_overrides(self, **values: object) -> "Settings":
        """Return a copy with `values` overridden."""
        return Settings({**self.values, **values})
