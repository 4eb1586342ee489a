"""A recording played into the graph: ros2 launch eqa_nav bag.launch.py bag:=PATH question:=TEXT"""

from eqa_nav.ros.graph import build_bag_graph
from eqa_nav.ros.launch_description import build_launch_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """Describe the graph."""
    return build_launch_description(build_bag_graph, robot="default")
