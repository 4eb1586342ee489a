#!/usr/bin/env python3
"""Computes goals and the 16x16 cost image from a taught route and keyframes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from sensor_msgs.msg import Image

from eqa_nav.errors import ParameterError
from eqa_nav.job import Job, JobType
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.route import RouteMission
from eqa_nav.robot import Robot
from eqa_nav.ros.conversions import image_to_message, make_header
from eqa_nav.ros.mission_transport import serve_missions
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.topics import LATCHED_QOS
from eqa_nav.routes.costmap_image import render_costmap_image
from eqa_nav.routes.patches import PatchCosts
from eqa_nav.routes.planner_factory import RoutePlannerFactory
from eqa_nav.routes.route import open_route
from eqa_nav.settings import DetectorParameters, RouteParameters, Settings


class RoutePlannerNode(StageNode):
    """Runs the jobs of the `FollowRoute` action."""

    def __init__(self) -> None:
        super().__init__("route_planner")
        self._robot = self.declare_group(Robot)
        parameters = asdict(self.declare_group(RouteParameters)) | asdict(
            self.declare_group(DetectorParameters)
        )
        self._planner_factory = RoutePlannerFactory(Settings(asdict(self._robot) | parameters))
        # A simulation waits for the planner. A real robot does not, so planning runs on a thread.
        self._worker = None if self.simulated else ThreadPoolExecutor(1)
        self._costmap_publisher = self.create_publisher(Image, "route_costmap", LATCHED_QOS)
        self._image_publisher = self.create_publisher(Image, "route_costmap_picture", LATCHED_QOS)
        serve_missions(self, JobType.ROUTE, self._create_mission)

    def _create_mission(self, job: Job) -> Mission:
        if not job.argument:
            raise ParameterError("The goal's `route` is empty. Set it to the route's directory.")
        route = open_route(Path(job.argument))
        destination, propagation_map = self._planner_factory.resolve_destination(route, job.text)
        planner = self._planner_factory.create_planner(route, destination, propagation_map)
        return RouteMission(
            destination.name, planner, self._robot, self._publish_costs, self._worker
        )

    def _publish_costs(self, costs: PatchCosts) -> None:
        message_header = make_header(self.get_ros_time(), self.topic_config.base_frame)
        self._costmap_publisher.publish(image_to_message(costs, message_header))
        self._image_publisher.publish(image_to_message(render_costmap_image(costs), message_header))


if __name__ == "__main__":
    run_node(RoutePlannerNode)
