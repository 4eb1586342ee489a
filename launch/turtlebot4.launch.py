"""A TurtleBot 4. See docs/robot.md."""

from eqa_nav.ros.graph import build_robot_graph
from eqa_nav.ros.launch_description import build_launch_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """Describe the graph."""
    return build_launch_description(build_robot_graph, robot="turtlebot4")
