"""Teaching and following a route through the live graph."""

import json
import signal
import subprocess

import numpy as np
from eqa_nav.msg import SimStatistics
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image
from std_msgs.msg import String

from eqa_lab.launcher import GraphProcesses
from eqa_nav.ros import topics
from eqa_nav.ros.conversions import image_from_message, pose_from_message
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.routes.route import open_route
from eqa_nav.settings import Settings

SIMULATION_PARAMETERS = {
    "scene": "home:2001",
    "start": "11.4,-1.5,0",
    "image_width": 256,
    "image_height": 192,
}
GOAL_DISTANCE_M = 1.8


def test_route_is_taught_by_driving_and_followed_to_start(client, detector, tmp_path):
    route_directory = tmp_path / "route"
    capture_options = {"stdout": subprocess.PIPE, "text": True}
    answers = client.record_topic(String, "answer")
    statistics = client.record_topic(SimStatistics, "sim/tally")
    odometry = client.record_topic(Odometry, "odom", topics.make_sensor_qos())
    costmaps = client.record_topic(Image, "route_costmap")

    def start_command(name, *arguments):
        arguments = [
            "eqa-nav",
            name,
            route_directory,
            "--loopback",
            "--json",
            "--out",
            tmp_path,
            *arguments,
        ]
        return subprocess.Popen(arguments, **capture_options)

    def wait_for_exit(process):
        client.wait_until(lambda: process.poll() is not None, 900)
        return process.returncode, process.stdout.read()

    def has_recorded_past(x_m):
        lines = (route_directory / "frames.jsonl").read_text().split("\n")[:-1]
        return lines and json.loads(lines[-1])["base"][0] > x_m

    with GraphProcesses(build_sim_graph(Settings(SIMULATION_PARAMETERS | {"detector_threads": 1}))):
        client.wait_until(lambda: client.jobs and not client.jobs[-1].note, 900)
        teach_process = start_command("teach")
        try:
            client.wait_until((route_directory / "frames.jsonl").exists, 600)
            goal = PoseStamped()
            goal.header.frame_id = "map"
            goal.pose.position.x = GOAL_DISTANCE_M
            client.create_connected_publisher(PoseStamped, "goal_pose").publish(goal)
            assert client.wait_until(lambda: answers, 900)[0].data == "arrived"
            client.wait_until(lambda: has_recorded_past(GOAL_DISTANCE_M - 0.6))
        finally:
            teach_process.send_signal(signal.SIGINT)
        exit_status, output = wait_for_exit(teach_process)
        assert (
            exit_status == 0
            and json.loads(output)["frames"] == open_route(route_directory).frame_count > 5
        )

        assert wait_for_exit(start_command("follow", "--to", "frame:9999")) == (2, "")
        exit_status, output = wait_for_exit(start_command("follow", "--to", "start"))
        assert exit_status == 0 and json.loads(output)["outcome"] == "arrived"
        pose = pose_from_message(odometry[-1].pose.pose)
        assert np.hypot(pose.x, pose.y) < 0.3 and statistics[-1].collisions == 0
        first_costmap = image_from_message(costmaps[0])
        last_costmap = image_from_message(costmaps[-1])
        assert first_costmap.shape == (16, 16) and first_costmap.min() > last_costmap.min()
