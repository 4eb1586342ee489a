#!/usr/bin/env python3
"""Computes the path and the requested velocity from a goal and the costmaps."""

import numpy as np
from nav_msgs.msg import Path

from eqa_nav.mapping.dijkstra import warm_up_dijkstra
from eqa_nav.motion import Odometry
from eqa_nav.navigation.controller import GoalController
from eqa_nav.robot import Robot
from eqa_nav.ros import topics
from eqa_nav.ros.conversions import make_header, path_to_message
from eqa_nav.ros.node import StageNode, run_node

_MIN_CONTROL_PERIOD_S = 0.04  # Odometry at a higher rate is decimated.
_ODOMETRY_TIMEOUT_S = 0.5  # A fault is reported after this long without odometry.


class CostmapControllerNode(StageNode):
    """Runs on each odometry message, so its rate does not depend on the camera's."""

    def __init__(self) -> None:
        warm_up_dijkstra()
        super().__init__("costmap_controller")
        self._controller = GoalController(self.declare_group(Robot))
        self._goal = self.subscribe_latest(topics.GOAL)
        self._scene = self.subscribe_latest(topics.SCENE)
        self._local_costmap = self.subscribe_latest(topics.LOCAL_COSTMAP)
        self._publish_command = self.create_typed_publisher(topics.VELOCITY_COMMAND)
        self._path_publisher = self.create_publisher(Path, "path", topics.LATCHED_QOS)
        self._last_control_stamp = 0.0
        self._last_odometry_time = -1e9
        self.create_typed_subscription(self.get_odometry_topic(), self._handle_odometry)

    def get_fault(self) -> str:
        """Return a fault if odometry has timed out."""
        return (
            f"No odometry on {self.topic_config.odom_topic}."
            if self.get_steady_time() - self._last_odometry_time > _ODOMETRY_TIMEOUT_S
            else ""
        )

    def _handle_odometry(self, odometry: Odometry) -> None:
        now = odometry.stamp
        self._last_odometry_time = self.get_steady_time()
        if 0 < now - self._last_control_stamp < _MIN_CONTROL_PERIOD_S:
            return
        self._last_control_stamp = now
        previous_path = self._controller.path
        goal = self._goal.get_before(now)
        scene = self._scene.get_before(now)
        local_costmap = self._local_costmap.get_before(now)
        self._publish_command(
            self._controller.compute_command(goal, odometry, scene, local_costmap)
        )
        if (path := self._controller.path) is not previous_path:
            points = np.empty((0, 2)) if path is None else path[::-3][::-1]
            self._path_publisher.publish(
                path_to_message(points, make_header(now, self.topic_config.map_frame))
            )


if __name__ == "__main__":
    run_node(CostmapControllerNode)
