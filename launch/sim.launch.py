"""The robot in a simulated home: ros2 launch eqa_nav sim.launch.py scene:=home:3 rviz:=true"""

from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.ros.launch_description import build_launch_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """Describe the graph."""
    return build_launch_description(build_sim_graph, robot="default")
