"""`eqa-nav launch`: runs the nodes of the named launch file until Ctrl-C."""

import time
from argparse import Namespace
from pathlib import Path

from eqa_lab.launcher import GraphProcesses
from eqa_nav.language.parser import parse_question
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.robot import Robot
from eqa_nav.ros.graph import build_bag_graph, build_robot_graph, build_sim_graph
from eqa_nav.sensors.bag import BagReader
from eqa_nav.settings import (
    BagParameters,
    DetectorParameters,
    LaunchParameters,
    Settings,
    SimParameters,
)
from sim_bridge.simulator_factory import start_simulator

_POLL_PERIOD_S = 0.2  # Interval between checks for failed nodes.


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Start the graph, and monitor it until it is interrupted or a node fails."""
    processes = GraphProcesses(
        {"sim": build_sim_graph, "bag": build_bag_graph}.get(arguments.graph, build_robot_graph)(
            settings
        )
    )
    # Validate the input before any node starts, so that an error is printed only once.
    if question := settings[LaunchParameters].question:
        parse_question(question)
    if arguments.graph == "sim":
        start_simulator(settings[SimParameters], settings[Robot])
    elif arguments.graph == "bag":
        BagReader(Path(settings[BagParameters].bag).expanduser(), settings)
    create_detector(settings[DetectorParameters])
    with processes:
        while True:
            processes.check_nodes()
            time.sleep(_POLL_PERIOD_S)
