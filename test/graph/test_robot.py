"""Bag playback in the graph, `eqa-nav doctor`, and compatibility with ROS's message readers."""

import json
import subprocess

import numpy as np
import pytest
from support.bag_factory import VALID_BAG_STYLES, compute_obstacle_agreement, make_bag
from support.box_scenes import SMALL_IMAGE_SETTINGS, create_room_simulator
from support.graph_client import FakeHardware
from test_bags import build_costmap

from eqa_lab.launcher import GraphProcesses
from eqa_nav.geometry import Pose2D
from eqa_nav.perception.cloud import build_colored_cloud
from eqa_nav.robot import Robot
from eqa_nav.ros import conversions, topics
from eqa_nav.ros.graph import build_bag_graph
from eqa_nav.settings import Settings

_FAST_STYLES = ("compressed", "jittered", "namespaced")


@pytest.mark.parametrize(
    "style",
    [
        style if style in _FAST_STYLES else pytest.param(style, marks=pytest.mark.slow)
        for style in VALID_BAG_STYLES
    ],
)
def test_bag_graph_builds_reference_map_and_publishes_no_velocity(
    client, shared, tmp_path, detector, style
):
    settings = Settings({"bag": str(make_bag(shared, tmp_path, style)), "detector_patches": 16})
    costmaps = client.record_topic(conversions.nav.OccupancyGrid, "costmap", topics.LATCHED_QOS)
    with GraphProcesses(build_bag_graph(settings)):
        client.wait_until_ready()
        assert client.wait_for_result(
            client.send_question("What color is the chair?"), 300
        ).evidence.width
        assert not any(
            "Twist" in type_name
            for _, type_names in client.node.get_topic_names_and_types()
            for type_name in type_names
        )
    reference = build_costmap(make_bag(shared, tmp_path, storage="sqlite3"))
    matching_fraction = compute_obstacle_agreement(
        conversions.costmap_from_message(costmaps[-1]), reference
    )
    print(f"\nlive map: {style}: {matching_fraction:.3f}")
    assert matching_fraction > 0.97


def run_doctor(client, *arguments):
    process = subprocess.Popen(
        ["eqa-nav", "doctor", "--json", "--seconds", "3", *arguments], stdout=subprocess.PIPE
    )
    client.wait_until(lambda: process.poll() is not None)
    checks = [json.loads(line) for line in process.stdout]
    failed = {check["check"]: check["detail"] for check in checks if not check["ok"]}
    assert process.returncode == (2 if failed else 0)
    return failed


def test_doctor_reports_each_fault_and_remedy(client):
    settings = Settings(SMALL_IMAGE_SETTINGS)
    hardware = FakeHardware(client, create_room_simulator(robot=settings[Robot]), settings)
    assert run_doctor(client) == {}
    failed = run_doctor(client, "--set", "stamped_cmd_vel=true", "--set", "base_height=0.08")
    assert "stamped_cmd_vel to false" in failed["velocity"]
    assert "base_height to 0.000" in failed["floor"].replace("-0.000", "0.000")
    hardware.frame_delay_s = 0.9
    failed = run_doctor(client, "--set", "depth_topic=oakd/stereo/image_raw")
    assert "chrony" in failed["clock"]
    assert "/camera/depth/image_raw" in failed["publisher"]
    assert "RGBD" in failed["topic"]
    assert hardware.commands == []


def test_cloud_message_is_readable_by_sensor_msgs_py():
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    cloud = build_colored_cloud(create_room_simulator().observe(), 0.05)
    points = point_cloud2.read_points(
        conversions.cloud_to_message(cloud, conversions.make_header(1.0, "odom"))
    )
    assert np.array_equal(np.column_stack([points[axis] for axis in "xyz"]), cloud["xyz"])
    assert np.array_equal(points["rgb"].copy().view(np.uint32) >> 16 & 255, cloud["bgra"][:, 2])


def test_rotation_conversions_match_tf_transformations():
    tf = pytest.importorskip("tf_transformations")
    for angle_rad in np.linspace(-3, 3, 13):
        quaternion = conversions.pose_to_message(Pose2D(yaw=angle_rad)).orientation
        assert tf.euler_from_quaternion(
            [quaternion.x, quaternion.y, quaternion.z, quaternion.w]
        ) == pytest.approx((0, 0, angle_rad))
        transform = Robot(camera_tilt=abs(angle_rad) / 3).base_from_camera
        quaternion = conversions.transform_to_message(transform).rotation
        assert np.allclose(
            tf.quaternion_matrix([quaternion.x, quaternion.y, quaternion.z, quaternion.w])[:3, :3],
            transform.matrix[:3, :3],
        )
