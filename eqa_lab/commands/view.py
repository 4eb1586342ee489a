"""`eqa-nav view`: serves the live view of a graph, which may be started later."""

from argparse import Namespace
from pathlib import Path

from eqa_lab.launcher import require_ros, use_loopback_network
from eqa_nav.sensors.bag import BagReader
from eqa_nav.settings import BagParameters, Settings


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Connect on loopback for `sim` and `bag`, and on the user's ROS network for a robot."""
    require_ros()
    if arguments.graph in ("sim", "bag"):
        use_loopback_network()
    if bag_path := settings[BagParameters].bag:
        settings = settings.with_overrides(
            **vars(BagReader(Path(bag_path).expanduser(), settings).topic_config)
        )
    from eqa_lab.view.graph import serve_graph_view

    serve_graph_view(settings, arguments.port)
