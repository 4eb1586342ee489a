"""Runs Gazebo Harmonic, and exposes its robot to ROS as a camera driver and a base.

A test tool outside CI; docs/robot.md describes how to run it. It prints a line for each collision.
"""

import argparse
import string
import subprocess
import sys
import tempfile
from pathlib import Path

# gz.transport must be loaded before rclpy.
# isort: off
from gz.transport import Node as GazeboNode
from gz.msgs.contacts_pb2 import Contacts
from gz.msgs.image_pb2 import Image
from gz.msgs.odometry_pb2 import Odometry
from gz.msgs.twist_pb2 import Twist

# isort: on
import numpy as np

from eqa_nav.camera import Frame
from eqa_nav.geometry import Velocity
from eqa_nav.robot import Robot
from eqa_nav.ros.conversions import pose_from_message
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.simulated_driver import SimulatedDriver
from eqa_nav.settings import SimParameters

ROBOT = Robot(image_width=400, image_height=300)  # Matches the camera in house.sdf.


def get_stamp_s(message):
    return message.header.stamp.sec + message.header.stamp.nsec / 1e9


class GazeboRelay(StageNode):
    def __init__(self):
        super().__init__("gazebo_relay")
        self.gazebo = GazeboNode()
        self.images = {}
        self.velocity_publisher = self.gazebo.advertise("/cmd_vel", Twist)
        self.driver = SimulatedDriver(self, ROBOT, SimParameters(), self._publish_velocity)
        self.gazebo.subscribe(Odometry, "/odom", self._handle_odometry)
        self.gazebo.subscribe(
            Image, "/camera/image", lambda image: self._handle_image("color", image)
        )
        self.gazebo.subscribe(
            Image, "/camera/depth_image", lambda image: self._handle_image("depth", image)
        )
        self.gazebo.subscribe(
            Contacts,
            "/contacts",
            lambda contacts: print("collision", get_stamp_s(contacts), flush=True),
        )

    def _publish_velocity(self, velocity):
        self.velocity_publisher.publish(
            Twist(linear={"x": velocity.linear}, angular={"z": velocity.angular})
        )

    def _handle_odometry(self, odometry):
        velocity = Velocity(odometry.twist.linear.x, odometry.twist.angular.z)
        self.driver.publish_clock(get_stamp_s(odometry))
        self.driver.publish_motion(
            get_stamp_s(odometry), pose_from_message(odometry.pose), velocity
        )

    def _handle_image(self, sensor, image):
        self.images[sensor] = image
        if len(self.images) == 2 and get_stamp_s(self.images["color"]) == get_stamp_s(
            self.images["depth"]
        ):
            color = np.frombuffer(self.images["color"].data, np.uint8).reshape(
                image.height, image.width, 3
            )
            depth = np.frombuffer(self.images["depth"].data, np.float32).reshape(
                image.height, image.width
            )
            self.driver.publish_frame(
                get_stamp_s(image),
                Frame(depth, ROBOT.intrinsics, ROBOT.base_from_camera, 0.0, color),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("house", type=Path, help="a .glb file")
    parser.add_argument("start", nargs=3, type=float, help="x, y and yaw")
    parser.add_argument("--gz", default="gz", help="the command that starts Gazebo")
    arguments = parser.parse_args()
    x, y, yaw = arguments.start
    template = string.Template(Path(__file__).with_name("house.sdf").read_text())
    with tempfile.NamedTemporaryFile("w", suffix=".sdf") as world_file:
        world_file.write(
            template.substitute(house=arguments.house.resolve(), start=f"{x} {y} 0.002 0 0 {yaw}")
        )
        world_file.flush()
        server = subprocess.Popen(
            [*arguments.gz.split(), "sim", "-s", "-r", "--headless-rendering", world_file.name]
        )
        sys.argv = [sys.argv[0], "--ros-args", "-p", "use_sim_time:=true"]
        try:
            run_node(GazeboRelay)
        finally:
            server.kill()  # It crashes on a graceful shutdown.


if __name__ == "__main__":
    main()
