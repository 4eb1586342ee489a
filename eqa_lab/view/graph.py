"""The page for a running graph."""

from eqa_lab.view.page import Snapshot, open_page
from eqa_nav.robot import Robot
from eqa_nav.ros.client_node import open_client_node
from eqa_nav.ros.graph_monitor import GraphMonitor
from eqa_nav.settings import Settings, TopicConfig


def serve_graph_view(settings: Settings, port: int) -> None:
    """Join the graph that this process's environment reaches, and serve until interrupted."""
    with open_client_node("_live_view", settings[TopicConfig]) as node:
        graph = GraphMonitor(node, settings[TopicConfig])
        with open_page(port, graph, settings[Robot]) as page:
            while True:
                node.executor.spin_once(timeout_sec=0.1)
                if page.due:
                    graph.decode_latest_frame()
                    page.draw(
                        Snapshot(
                            job=graph.job,
                            status=graph.status,
                            stopped=graph.stopped,
                            outcome=graph.outcome,
                            pose=graph.pose,
                            frame=graph.frame,
                            scene=graph.scene,
                            path=graph.path,
                            route_costmap=graph.route_costmap,
                            plan=graph.plan,
                        )
                    )
