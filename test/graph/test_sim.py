"""The simulated graph, through its public interfaces."""

import json
import os
import signal
import subprocess
from pathlib import Path

import imageio_ffmpeg
import psutil
import pytest
import yaml
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from PIL import Image
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from support.box_scenes import SMALL_IMAGE_SETTINGS

from eqa_lab.launcher import GraphProcesses
from eqa_nav.errors import StorageError
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.ros import conversions, topics
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.settings import Settings, get_config_directory
from sim_bridge.homes import describe_home

SCENE = "home:2001"
QUESTION = "What color is the sofa in the living room?"
SOFA_COLOR = next(
    scene_object.color for scene_object in describe_home(2001)[0] if scene_object.category == "sofa"
)
EXPECTED_NODES = {
    "sim_bridge",
    "point_cloud_perception",
    "scene_memory",
    "question_encoder",
    "navigation_policy",
    "answerer",
    "costmap_controller",
    "supervisor",
    "base_guard",
    "route_planner",
    "task_planner",
    "plan_executor",
}
DISPLAY_MESSAGE_TYPES = {
    "Map": "nav_msgs/msg/OccupancyGrid",
    "PointCloud2": "sensor_msgs/msg/PointCloud2",
    "Path": "nav_msgs/msg/Path",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "Image": "sensor_msgs/msg/Image",
}


def test_graph_matches_in_process_pipeline(tmp_path, detector):
    def run_command(*arguments):
        command = ["eqa-nav", *arguments, QUESTION, "--scene", SCENE, "--json", "--out", tmp_path]
        completed = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
        assert "Traceback" not in completed.stderr
        return json.loads(completed.stdout)

    graph_result = run_command("demo")
    pipeline_result = run_command("ask")
    assert set(graph_result["nodes"]) == EXPECTED_NODES
    assert graph_result["answer"] == pipeline_result["answer"] == SOFA_COLOR
    assert graph_result["path_m"] == pytest.approx(pipeline_result["path_m"], abs=0.1)
    assert graph_result["collisions"] == pipeline_result["collisions"] == 0
    assert Image.open(graph_result["evidence"]).width == 512
    assert imageio_ffmpeg.count_frames_and_secs(graph_result["video"])[0] > 60


def test_sim_graph_matches_rviz_config_and_stays_on_loopback(client, detector):
    config = yaml.safe_load((get_config_directory() / "eqa_nav.rviz").read_text())
    displays = [
        display for display in config["Visualization Manager"]["Displays"] if "Topic" in display
    ]
    assert {display["Class"].rpartition("/")[2] for display in displays} == set(
        DISPLAY_MESSAGE_TYPES
    )
    with GraphProcesses(build_sim_graph(Settings({"scene": SCENE, "policy": "spin"}))) as processes:
        answers = client.record_topic(String, "answer")
        clouds = client.record_topic(PointCloud2, "points")
        client.wait_until_ready()
        for display in displays:
            expected_topic = display["Topic"]
            (publisher,) = client.node.get_publishers_info_by_topic(f"/{expected_topic['Value']}")
            qos = publisher.qos_profile
            assert (
                publisher.topic_type == DISPLAY_MESSAGE_TYPES[display["Class"].rpartition("/")[2]]
            )
            assert (
                qos.reliability == ReliabilityPolicy.RELIABLE
                or expected_topic["Reliability Policy"] == "Best Effort"
            )
            assert (qos.durability == DurabilityPolicy.TRANSIENT_LOCAL) == (
                expected_topic["Durability Policy"] == "Transient Local"
            )
            assert display.get("Color Scheme", "costmap") == "costmap"
        assert [
            info.node_name for info in client.node.get_publishers_info_by_topic("/cmd_vel")
        ] == ["base_guard"]
        sockets = [
            connection
            for process in processes.running.values()
            for connection in psutil.Process(process.pid).net_connections("inet")
        ]
        assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}
        memory_maps = {
            name: Path(f"/proc/{process.pid}/maps").read_text()
            for name, process in processes.running.items()
        }
        assert "torch" not in memory_maps["base_guard"]
        assert "/dev/shm/fastrtps" not in memory_maps["base_guard"]
        assert "/dev/shm/fastrtps" in memory_maps["point_cloud_perception"]

        rejected_result = client.wait_for_result(client.send_question("???"))
        assert rejected_result.refused
        assert "no words" in rejected_result.explanation
        client.create_connected_publisher(String, "question").publish(
            String(data="what colour is the elephant")
        )
        client.wait_until(lambda: len(answers) == 2, 300)
        assert answers[1].data.startswith("Not found")
        assert clouds[-1].width > 1000
        assert clouds[-1].header.frame_id == "odom"
        latched = client.record_topic(String, "answer", topics.LATCHED_QOS)
        assert client.wait_until(lambda: latched)[0] == answers[1]


def test_launch_ends_every_process_on_sigint_without_traceback(client, detector):
    command = ["eqa-nav", "launch", "sim", f"scene:={SCENE}", f"question:={QUESTION}"]
    launcher = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    client.wait_until(lambda: client.jobs and client.jobs[-1].leased)
    children = psutil.Process(launcher.pid).children(recursive=True)
    os.killpg(launcher.pid, signal.SIGINT)
    assert "Traceback" not in launcher.communicate(timeout=60)[1]
    assert len(children) == len(EXPECTED_NODES) + 1
    assert not any(child.is_running() for child in children)


def test_sim_bridge_exits_if_another_node_publishes_odometry(client, detector):
    client.node.create_publisher(Odometry, "odom", 1)
    completed = subprocess.run(
        ["eqa-nav", "launch", "sim"], capture_output=True, text=True, timeout=120
    )
    assert completed.returncode == 2
    assert "ROS_DOMAIN_ID" in completed.stderr


def test_goal_pose_is_reached_and_memory_is_saved_and_locked(client, detector, tmp_path):
    values = SMALL_IMAGE_SETTINGS | {"scene": SCENE, "memory": str(tmp_path / "home")}
    with GraphProcesses(build_sim_graph(Settings(values))):
        answers = client.record_topic(String, "answer")
        odometry = client.record_topic(Odometry, "odom", topics.make_sensor_qos())
        client.wait_until_ready()
        goal = PoseStamped(
            header=conversions.make_header(0, "map"),
            pose=conversions.pose_to_message(Pose2D(0.6, 0, 1.0)),
        )
        client.create_connected_publisher(PoseStamped, "goal_pose").publish(goal)
        assert client.wait_until(lambda: answers, 300)[0].data == "arrived"
        assert (
            conversions.odometry_from_message(odometry[-1]).pose.distance_to(Pose2D(0.6, 0)) < 0.3
        )
        client.wait_until(lambda: list((tmp_path / "home").glob("save-*.npz")))
        with pytest.raises(StorageError, match="Another process"):
            SceneMemory(Settings(values), detector)
