"""The planner, controller, guard and supervisor together, against the simulator's collisions."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support.box_scenes import (
    SMALL_IMAGE_SETTINGS,
    create_box_walls,
    create_room_simulator,
    create_waypoint_policy,
    iterate_pipeline,
    run_to_completion,
)

from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.jobs.policy_factory import resolve_policy
from eqa_nav.perception.depth_monitor import DepthMonitor
from eqa_nav.robot import Robot
from sim_bridge.builtin.scene import Scene, box
from sim_bridge.builtin.world import BuiltinSimulator
from sim_bridge.simulator import SIMULATION_PERIOD_S

CROSS_ROOM_POLICY = create_waypoint_policy(Pose2D(2.0, 0), Pose2D(4.0, 0))


class MutableSceneSimulator:
    """A simulator whose scene can be replaced while the robot keeps its state."""

    def __init__(self, simulator):
        self.simulator = simulator

    def __getattr__(self, name):
        return getattr(self.simulator, name)

    def replace_scene(self, other):
        for name in ("pose", "odometry", "velocity", "time", "collision_count"):
            setattr(other, name, getattr(self.simulator, name))
        self.simulator = other


def test_controller_avoids_low_obstacle_outside_field_of_view():
    simulator = create_room_simulator(box((1.3, -0.15, 0), (1.5, 0.15, 0.07)))
    commands = [
        command
        for _, command in iterate_pipeline(simulator, create_waypoint_policy(Pose2D(3.0, 0, 1.0)))
    ]
    assert simulator.collision_count == 0
    assert simulator.pose.distance_to(Pose2D(3, 0)) < 0.2
    assert abs(simulator.pose.yaw - 1) < 0.1
    assert all(0 <= command.linear <= 0.25 and abs(command.angular) <= 0.8 for command in commands)


def test_controller_rotates_before_driving_to_rear_goal():
    simulator = create_room_simulator()
    for _, command in iterate_pipeline(simulator, create_waypoint_policy(Pose2D(-1.4, 0, math.pi))):
        assert command.linear == 0 or (command.linear > 0 and abs(simulator.pose.yaw) > 2)
    assert simulator.pose.x < -1.2


def test_controller_stops_before_descending_stairs():
    steps = [
        box((1.5 + 0.28 * index, -2, -3), (1.78 + 0.28 * index, 2, -0.18 * (index + 1)))
        for index in range(12)
    ]
    simulator = create_room_simulator(
        box((-2, -2, -3), (1.5, 2, 0)), *steps, *create_box_walls(min_z=-3), has_floor=False
    )
    pipeline = run_to_completion(
        iterate_pipeline(simulator, create_waypoint_policy(Pose2D(3.0, 0)))
    )
    assert "blocked" in pipeline.result.answer.explanation
    assert simulator.collision_count == 0
    assert simulator.pose.x < 1.5 - 0.18


def test_controller_avoids_floor_without_depth():
    def remove_floor_depth(frame):
        x, z = frame.points[..., 0], frame.points[..., 2]
        return replace(
            frame,
            depth=np.where((x > 1.4) & (x < 2.2) & (z < 0.02), np.float32("nan"), frame.depth),
        )

    simulator = create_room_simulator()
    pipeline = run_to_completion(
        iterate_pipeline(
            simulator, create_waypoint_policy(Pose2D(3.5, 0)), frame_filter=remove_floor_depth
        )
    )
    assert "blocked" in pipeline.result.answer.explanation
    assert simulator.pose.x < 1.4 - 0.18


def test_controller_stops_for_person_and_resumes():
    simulator = MutableSceneSimulator(create_room_simulator())
    entry_time = None
    min_clearance_m = math.inf
    for _ in iterate_pipeline(simulator, create_waypoint_policy(Pose2D(4.0, 0))):
        if entry_time is None and simulator.pose.x > 1.5:
            entry_time = simulator.time
            person_x = simulator.pose.x + 0.45
            simulator.replace_scene(
                create_room_simulator(box((person_x, -0.25, 0), (person_x + 0.3, 0.25, 1.75)))
            )
        elif entry_time and simulator.time < entry_time + 1.5:
            min_clearance_m = min(min_clearance_m, person_x - simulator.pose.x - 0.18)
        elif entry_time and person_x:
            simulator.replace_scene(create_room_simulator())
            person_x = 0
    assert min_clearance_m > 0.05
    assert simulator.collision_count == 0
    assert simulator.pose.x > 3.8


def test_search_does_not_drive_with_excessive_blind_radius():
    level_camera = {"camera_tilt": 0.0, "camera_fov": 1.0}
    simulator = create_room_simulator(robot=Robot(**SMALL_IMAGE_SETTINGS, **level_camera))
    pipeline = run_to_completion(
        iterate_pipeline(simulator, resolve_policy("frontier"), **level_camera)
    )
    assert "tilt it down" in pipeline.result.answer.explanation
    assert simulator.path_length_m == 0


def test_search_ends_at_distance_and_time_budgets():
    simulator = create_room_simulator()
    assert (
        "1 m budget"
        in run_to_completion(
            iterate_pipeline(simulator, CROSS_ROOM_POLICY, max_job_distance=1)
        ).result.answer.explanation
    )
    assert simulator.path_length_m < 1.3
    assert (
        "5 s budget"
        in run_to_completion(
            iterate_pipeline(create_room_simulator(), CROSS_ROOM_POLICY, max_job_time=5)
        ).result.answer.explanation
    )


def test_search_ends_on_odometry_jump():
    simulator = create_room_simulator()

    def inject_odometry_jump(odometry):
        return (
            replace(odometry, pose=Pose2D(10_000) @ odometry.pose)
            if simulator.pose.x > 1
            else odometry
        )

    assert (
        "odometry jumped"
        in run_to_completion(
            iterate_pipeline(simulator, CROSS_ROOM_POLICY, odometry_filter=inject_odometry_jump)
        ).result.answer.explanation
    )
    assert simulator.pose.x < 1.2


def create_depth_fault(simulator, corrupt_depth):
    """Return a filter that applies `corrupt_depth` from x = 1 m on, and its record.

    The record holds the last valid frame, then the time at which the fault began.
    """
    fault_record = []

    def filter_frame(frame):
        if simulator.pose.x < 1 and len(fault_record) < 2:
            fault_record[:] = [frame]
            return frame
        fault_record[1:] = fault_record[1:] or [simulator.time]
        return replace(frame, depth=corrupt_depth(frame.depth, fault_record[0].depth))

    return filter_frame, fault_record


@pytest.mark.parametrize(
    ("corrupt_depth", "reason"),
    [
        (lambda depth, last_valid_depth: last_valid_depth, "frozen"),
        (
            lambda depth, last_valid_depth: np.where(
                np.arange(160) < 120, np.float32("nan"), depth
            ),
            "invalid",
        ),
    ],
)
def test_guard_stops_base_within_half_second_of_depth_fault(corrupt_depth, reason):
    simulator = create_room_simulator()
    filter_frame, fault_record = create_depth_fault(simulator, corrupt_depth)
    for pipeline, command in iterate_pipeline(  # noqa: B007
        simulator, CROSS_ROOM_POLICY, frame_filter=filter_frame
    ):
        assert (
            command == Velocity() or len(fault_record) < 2 or simulator.time < fault_record[1] + 0.5
        )
    assert reason in pipeline.result.answer.explanation


@pytest.mark.parametrize("wheels_spin", [False, True])
def test_guard_detects_stall_at_invisible_obstacle(wheels_spin):
    simulator = create_room_simulator(box((2.6, -2, 0), (2.7, 2, 2.5)))
    glass = BuiltinSimulator(
        Scene([box((-2, -2, -0.1), (1.5, 2, 0))]), Robot(**SMALL_IMAGE_SETTINGS)
    )
    simulator.floor_plan = glass.floor_plan
    slip_m = [0.0]
    rng = np.random.default_rng(0)

    def filter_odometry(odometry):
        if not (wheels_spin and simulator.collision_count):
            return odometry
        slip_m[0] += 0.05
        return replace(odometry, pose=Pose2D(slip_m[0]) @ odometry.pose, velocity=Velocity(0.25))

    def filter_frame(frame):
        noise = rng.normal(0, 0.002, frame.depth.shape).astype("f4")
        pose = Transform.from_pose(Pose2D(slip_m[0]))
        return replace(
            frame, depth=frame.depth + noise, odom_from_camera=pose @ frame.odom_from_camera
        )

    steps = [
        (pipeline, simulator.pose.x)
        for pipeline, _ in iterate_pipeline(
            simulator, create_waypoint_policy(Pose2D(2.2, 0)), filter_frame, filter_odometry
        )
    ]
    assert "stalled" in steps[-1][0].result.answer.explanation
    assert simulator.collision_count > 0
    assert (
        sum(x == steps[-1][1] for _, x in steps) - 2
    ) * SIMULATION_PERIOD_S <= 0.5  # since it last moved


def test_search_passes_doorway_and_terminates():
    simulator = create_room_simulator(
        box((1.5, -2, 0), (1.6, 0.6, 2.5)), box((1.5, 1.5, 0), (1.6, 2, 2.5))
    )
    pipeline = run_to_completion(iterate_pipeline(simulator, resolve_policy("frontier")))
    assert pipeline.result.answer.answer == ""
    assert pipeline.result.answer.explanation.startswith("Not found")
    assert simulator.collision_count == 0
    costmap = pipeline.scene.costmap
    assert costmap.cost[costmap.position_to_cell(2.4, -1.2)] == 0
    assert (
        pipeline.scene.regions[costmap.position_to_cell(0, 0)]
        != pipeline.scene.regions[costmap.position_to_cell(3.5, 0)]
    )


def test_depth_monitor_ignores_brief_slip_of_one_wheel():
    corridor = Scene([box((-2, -0.6, -0.1), (30, 0.6, 0)), *create_box_walls(-2, -0.6, 30, 0.6)])
    simulator = BuiltinSimulator(corridor, Robot(**SMALL_IMAGE_SETTINGS))
    monitor = DepthMonitor()
    simulator.reset_robot(Pose2D())
    monitor.detect_slip(simulator.observe_depth(1))
    simulator.step(Velocity(0.25), 0.5)
    frame = simulator.observe_depth(1)
    assert not monitor.detect_slip(
        replace(
            frame,
            odom_from_camera=Transform.from_pose(Pose2D(0.015, 0, 0.1)) @ frame.odom_from_camera,
        )
    )
