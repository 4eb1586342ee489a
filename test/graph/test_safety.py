"""The robot graph in real time, on a base without a command timeout.

Each stop is asserted. Its latency depends on machine load, so it is only printed: `./run pytest
test/graph/test_safety.py -s` gives the times in docs/robot.md.
"""

import math
import signal
import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, String
from support.box_scenes import SMALL_IMAGE_SETTINGS, create_box_walls
from support.graph_client import FakeHardware
from tf2_msgs.msg import TFMessage

from eqa_lab.launcher import GraphProcesses
from eqa_nav import msg
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.mapping.costmap import LETHAL
from eqa_nav.robot import Robot
from eqa_nav.ros import conversions, topics
from eqa_nav.ros.graph import build_robot_graph
from eqa_nav.settings import Settings
from sim_bridge.builtin.scene import Scene, box
from sim_bridge.builtin.world import BuiltinSimulator

QUESTION = "What color is the piano?"
SETTINGS = Settings(
    SMALL_IMAGE_SETTINGS | {"detector_patches": 20, "detector_threads": 1, "max_pause": 60}
)


def build_corridor(settings=SETTINGS):
    """Build a 30 m corridor that contains only pillars, so that the robot drives along it."""
    pillars = [
        box((x, y, 0), (x + 0.3, y + 0.25, 2.5)) for x in range(1, 29, 2) for y in (-1.2, 0.95)
    ]
    scene = Scene(
        [
            box((-1.2, -1.2, -0.1), (30, 1.2, 0)),
            box((-1.2, -1.2, 2.5), (30, 1.2, 2.6)),
            *create_box_walls(-1.2, -1.2, 30, 1.2),
            *pillars,
        ]
    )
    simulator = BuiltinSimulator(scene, settings[Robot])
    simulator.reset_robot(Pose2D())
    return simulator


@pytest.fixture
def robot(client, detector):
    hardware = FakeHardware(client, build_corridor(), SETTINGS)
    with GraphProcesses(build_robot_graph(SETTINGS)) as hardware.processes:
        client.wait_until_ready()
        yield hardware
    assert hardware.simulator.collision_count == 0


def measure_stop(robot, name, inject_fault):
    print(f"\nstop: {name}: {robot.measure_stopping_time(inject_fault):.2f} s")


def test_guard_stops_base_when_another_node_freezes_or_dies(client, robot):
    processes = robot.processes
    node_names = [name for name in processes.running if name != "base_guard"]
    assert robot.commands == []
    goal_handle = client.send_question(QUESTION)
    for name in node_names:
        measure_stop(
            robot,
            f"{name} frozen",
            lambda name=name: processes.running[name].send_signal(signal.SIGSTOP),
        )
        processes.running[name].send_signal(signal.SIGCONT)
    for name in sorted(
        node_names,
        key=lambda name: (name == "supervisor", name in ("scene_memory", "point_cloud_perception")),
    ):
        measure_stop(robot, f"{name} killed", processes.running[name].kill)
        processes.start_node(name)
        if name != "supervisor":
            assert f"{name} has restarted" in client.wait_for_result(goal_handle).explanation
        client.wait_until_ready()
        client.spin_for_duration(1)
        assert robot.command == Velocity()  # The old job is not resumed.
        if name != "supervisor":
            goal_handle = client.send_question(QUESTION)


def test_guard_stops_base_until_invalid_inputs_recover(client, robot):
    def freeze_depth():
        depth = robot.simulator.observe().depth
        robot.depth_filter = lambda _: depth

    def drop_transforms():
        robot.driver._tf_publisher = client.node.create_publisher(TFMessage, "elsewhere", 1)

    faults = {
        "No depth": lambda: setattr(robot, "camera_enabled", False),
        "frozen": freeze_depth,
        "invalid": lambda: setattr(robot, "depth_filter", lambda depth: depth * np.float32("nan")),
        "dometry": lambda: setattr(robot, "odometry_enabled", False),
        "transform": drop_transforms,
    }
    client.send_question(QUESTION)
    tf_publisher = robot.driver._tf_publisher
    for reason, inject_fault in faults.items():
        measure_stop(robot, reason, inject_fault)
        assert reason in client.jobs[-1].note + client.statuses[-1].reason
        robot.camera_enabled = True
        robot.odometry_enabled = True
        robot.depth_filter = lambda depth: depth
        robot.driver._tf_publisher = tf_publisher

    robot.frame_period_s = 1 / 3
    robot.frame_delay_s = 0.3
    start_path_length_m = robot.simulator.path_length_m
    for _ in range(3):  # Simulate an unreliable Wi-Fi link.
        client.spin_for_duration(4)
        robot.camera_enabled = False
        client.spin_for_duration(1)
        robot.camera_enabled = True
    assert robot.simulator.path_length_m > start_path_length_m + 0.5
    assert (
        max(
            command.linear
            for command_time, command in robot.commands
            if command_time > time.monotonic() - 12
        )
        < 0.24
    )


def test_alarms_abort_job_and_emergency_stop_latches(client, robot):
    estop = client.create_connected_publisher(Bool, "estop")
    hazard = client.create_connected_publisher(String, "hazard")
    teleop = client.create_connected_publisher(Twist, "cmd_vel")
    goal_handle = client.send_question(QUESTION)
    assert not client.send_question(QUESTION).accepted
    measure_stop(robot, "cancel", goal_handle.cancel_goal_async)
    assert client.wait_for_result(goal_handle).explanation == "Cancelled."

    goal_handle = client.send_question(QUESTION)
    measure_stop(robot, "bump", lambda: hazard.publish(String(data="bump")))
    assert "bump" in client.wait_for_result(goal_handle).explanation

    goal_handle = client.send_question(QUESTION)
    measure_stop(robot, "stall", lambda: setattr(robot, "wheels_enabled", False))
    assert "stalled" in client.wait_for_result(goal_handle).explanation
    robot.wheels_enabled = True

    goal_handle = client.send_question(QUESTION)
    manual_command = Twist(angular=Vector3(z=0.123))
    robot.wait_until_cruising()
    for _ in range(15):
        teleop.publish(manual_command)
        client.spin_for_duration(0.1)
    assert {command for _, command in robot.commands[-8:]} == {Velocity(0, 0.123)}
    teleop.publish(Twist())
    assert "Someone else" in client.wait_for_result(goal_handle).explanation
    client.spin_for_duration(1.2)

    goal_handle = client.send_question(QUESTION)
    measure_stop(robot, "estop", lambda: estop.publish(Bool(data=True)))
    assert "emergency stop" in client.wait_for_result(goal_handle).explanation
    robot.processes.running["base_guard"].kill()
    robot.processes.start_node("base_guard")
    client.spin_for_duration(1)
    client.wait_until_ready()
    path_length_m = robot.simulator.path_length_m
    assert "emergency stop" in client.wait_for_result(client.send_question(QUESTION)).explanation
    client.wait_until(lambda: estop.get_subscription_count() >= 2)
    estop.publish(Bool(data=False))
    client.spin_for_duration(1.5)
    assert robot.simulator.path_length_m == path_length_m

    client.send_question(QUESTION)
    measure_stop(
        robot,
        "Ctrl-C",
        lambda: [
            process.send_signal(signal.SIGINT) for process in robot.processes.running.values()
        ],
    )
    assert [process.wait(20) for process in robot.processes.running.values()] == [0] * len(
        robot.processes.running
    )


def test_graph_uses_external_slam_and_lidar(client, robot):
    slam_publisher = client.create_connected_publisher(TFMessage, "/tf")
    scan_publisher = client.create_connected_publisher(LaserScan, "scan")
    scenes = client.record_topic(msg.Scene, "scene", topics.LATCHED_QOS)
    local_costmaps = client.record_topic(conversions.nav.OccupancyGrid, "local_costmap")
    tf_messages = client.record_topic(TFMessage, "/tf", topics.make_reliable_qos(100))
    map_from_odom = Pose2D(12, -5, 2.0)

    def publish_slam_and_scan():
        now = time.time()
        slam_publisher.publish(
            TFMessage(
                transforms=[
                    conversions.stamped_transform_to_message(
                        now, "map", "odom", Transform.from_pose(map_from_odom)
                    )
                ]
            )
        )
        bearing_rad = math.pi - robot.simulator.odometry.yaw  # a glass door behind the start
        scan = LaserScan(
            header=conversions.make_header(now - 0.1, "base_link"),
            angle_min=bearing_rad,
            range_min=0.1,
            range_max=9.0,
        )
        scan.ranges = [0.82 + robot.simulator.odometry.x]
        scan_publisher.publish(scan)

    client.node.create_timer(0.1, publish_slam_and_scan)
    client.spin_for_duration(1)
    costmap = conversions.costmap_from_message(local_costmaps[-1])
    assert (
        costmap.cost[costmap.position_to_cell(-0.82, 0.01)],
        costmap.cost[costmap.position_to_cell(-0.82, -0.01)],
    ).count(LETHAL) == 1
    tf_messages.clear()
    client.send_question(QUESTION)
    client.wait_until(lambda: robot.simulator.pose.x > 1.5)
    assert conversions.pose_from_message(scenes[-1].map_from_odom).distance_to(map_from_odom) < 1e-6
    assert {
        stamped_transform.transform.translation.x
        for message in tf_messages
        for stamped_transform in message.transforms
        if stamped_transform.child_frame_id == "odom"
    } == {12}


def test_create3_undocks_only_for_job_and_stops_on_hazard(client, detector):
    create_msgs = pytest.importorskip("irobot_create_msgs.msg")
    from irobot_create_msgs.action import Undock
    from rclpy.action import ActionServer

    settings = Settings.from_preset("turtlebot4", SETTINGS.values | {"image_height": 90})
    robot = FakeHardware(client, build_corridor(settings), settings)
    docked = [True]
    robot.camera_enabled = False  # The power saver disables the camera on the dock.

    def execute_undock(goal_handle):
        docked[0] = False
        robot.camera_enabled = True
        goal_handle.succeed()
        return Undock.Result()

    server = ActionServer(client.node, Undock, "undock", execute_undock)
    dock_publisher = client.node.create_publisher(create_msgs.DockStatus, "dock_status", 1)
    client.node.create_timer(
        0.2, lambda: dock_publisher.publish(create_msgs.DockStatus(is_docked=docked[0]))
    )
    with GraphProcesses(build_robot_graph(settings)):
        client.wait_until(lambda: client.jobs and client.jobs[-1].graph_started)
        client.spin_for_duration(1)
        assert docked[0]
        goal_handle = client.send_question(QUESTION)
        hazards = client.create_connected_publisher(
            create_msgs.HazardDetectionVector, "hazard_detection"
        )
        cliff = create_msgs.HazardDetectionVector(
            detections=[create_msgs.HazardDetection(type=create_msgs.HazardDetection.CLIFF)]
        )
        measure_stop(robot, "cliff", lambda: hazards.publish(cliff))
        assert "cliff" in client.wait_for_result(goal_handle).explanation
    server.destroy()
