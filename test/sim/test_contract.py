"""The contract that every simulator backend must satisfy.

Habitat and AI2-THOR run where they are installed. Their fakes always run, and test the backend code
and its frame conversions, but not the simulators themselves.
"""

import importlib.util
import math
from pathlib import Path

import numpy as np
import pytest
from fakes import rooms
from fakes.thor import RenderingController

from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.robot import Robot
from sim_bridge.availability import has_habitat
from sim_bridge.scenes import open_scene
from sim_bridge.thor.backend import ThorSimulator
from sim_bridge.thor.unity import UnityClient

ROBOT = Robot(image_width=128, image_height=96, camera_forward=0.05)
SHARED_DATA_DIRECTORY = Path(__file__).parents[3] / "shared/data"
SCENE_FILES = {"house.glb": "house/small_house.glb", "procthor": "procthor/house_0.json.gz"}
SINGLE_ROOM_SCENES = ["room.glb", "room.obj", "room.ply", "habitat", "habitat fake", "thor fake"]


@pytest.fixture(scope="module", params=["home", *SCENE_FILES, *SINGLE_ROOM_SCENES, "thor"])
def scene_id(request):
    return request.param


@pytest.fixture(scope="module")
def simulator_factory(scene_id, tmp_path_factory):
    scene_directory = tmp_path_factory.mktemp("scene")
    match scene_id:
        case "home":
            scene_name = "home:2000"
        case "habitat":
            if not has_habitat():
                pytest.skip("habitat-sim is not installed")
            scene_name = f"habitat:{rooms.write_room(scene_directory / 'room.glb', up_axis='z')}"
        case "habitat fake":
            path = rooms.write_room(scene_directory / "room.glb", up_axis="z", floor_height_m=1.5)
            scene_name = f"habitat:{path}@python={rooms.write_python_wrapper(scene_directory)}"
        case "thor":
            if not (importlib.util.find_spec("ai2thor") and (Path.home() / ".ai2thor").exists()):
                pytest.skip("AI2-THOR and its Unity build are not installed")
            scene_name = "thor:FloorPlan201"
        case "thor fake":
            return lambda: ThorSimulator(
                UnityClient(RenderingController(128, 96), "FloorPlan1"), ROBOT
            )
        case _ if scene_id in SCENE_FILES:
            if not (SHARED_DATA_DIRECTORY / SCENE_FILES[scene_id]).exists():
                pytest.skip(f"{SHARED_DATA_DIRECTORY} is absent")
            scene_name = str(SHARED_DATA_DIRECTORY / SCENE_FILES[scene_id])
        case _:
            scene_name = str(
                rooms.write_room(
                    scene_directory / scene_id, up_axis="z" if scene_id == "room.ply" else "y"
                )
            )
    return lambda: open_scene(scene_name, ROBOT)


@pytest.fixture(scope="module")
def cached_simulator(simulator_factory):
    return simulator_factory()


@pytest.fixture
def sim(cached_simulator):
    cached_simulator.reset_robot()
    return cached_simulator


def drive_steps(sim, command, step_count):
    for _ in range(step_count):
        sim.step(command, 0.1)


def test_observe_returns_camera_shape_and_pose(sim):
    drive_steps(sim, Velocity(0.1, 0.5), 5)
    frame = sim.observe()
    assert (frame.color.shape, frame.color.dtype) == ((96, 128, 3), np.uint8)
    assert (frame.depth.shape, frame.depth.dtype) == ((96, 128), np.float32)
    assert frame.intrinsics == ROBOT.intrinsics
    assert frame.stamp == pytest.approx(0.5)
    expected = Transform.from_pose(sim.odometry) @ ROBOT.base_from_camera
    np.testing.assert_allclose(frame.odom_from_camera.matrix, expected.matrix)
    instances = sim.truth.render_instances(sim.truth.pose, 2)
    assert (instances.shape, instances.dtype) == ((48, 64), np.int32)
    assert set(instances.flat) <= {0, *(true_object.instance for true_object in sim.truth.objects)}


def test_observe_reprojects_floor_to_zero_height(sim):
    drive_steps(sim, Velocity(0.0, 0.7), 13)
    assert np.nanpercentile(sim.observe().points[..., 2], 5) == pytest.approx(0, abs=0.015)


def test_observe_reprojects_objects_into_their_boxes(sim):
    for _ in range(4):
        drive_steps(sim, Velocity(0.0, 0.8), 19)
        world_from_odom = Transform.from_pose(sim.truth.pose @ sim.odometry.inverse())
        points = world_from_odom.transform_points(sim.observe().points)
        instances = sim.truth.render_instances(sim.truth.pose)
        for true_object in sim.truth.objects:
            object_points = points[instances == true_object.instance]
            assert (object_points > np.subtract(true_object.low, 0.01)).all()
            assert (object_points < np.add(true_object.high, 0.01)).all()


def test_observe_reprojects_walls_to_true_planes_at_any_yaw(sim, scene_id):
    if scene_id not in SINGLE_ROOM_SCENES:
        pytest.skip("the wall positions of this scene are unknown")
    for yaw in np.linspace(-3, 3, 9):
        sim.reset_robot(start := Pose2D(-0.7, 0.4, yaw))
        points = Transform.from_pose(start).transform_points(sim.observe().points).reshape(-1, 3)
        distances_m = [
            np.abs(points[..., None] - np.transpose(box)).min(axis=(1, 2)) for box in rooms.BOXES
        ]
        assert np.minimum(*distances_m).max() < 0.01


def test_observe_depth_is_consistent_between_headings(sim):
    """Fails if the field of view is wrong, or if depth is measured along each ray."""
    first = sim.observe()
    sim.move(Pose2D(yaw=0.6))
    second = sim.observe()
    intrinsics = ROBOT.intrinsics
    x, y, z = second.camera_from_odom.transform_points(first.points[np.isfinite(first.depth)]).T
    u, v = (
        np.rint(intrinsics.fx * x / z + intrinsics.cx),
        np.rint(intrinsics.fy * y / z + intrinsics.cy),
    )
    overlap_mask = (z > 0) & (u >= 0) & (u < intrinsics.width) & (v >= 0) & (v < intrinsics.height)
    assert overlap_mask.mean() > 0.3
    ratio = second.depth[v[overlap_mask].astype(int), u[overlap_mask].astype(int)] / z[overlap_mask]
    assert np.nanmedian(np.abs(ratio - 1)) < 0.008


def test_move_is_exact_until_collision(sim):
    start = sim.truth.pose
    sim.move(Pose2D(0.25))
    sim.move(Pose2D(yaw=math.radians(9)))
    assert (sim.odometry.x, sim.odometry.y) == pytest.approx((0.25, 0), abs=1e-3)
    assert start.turn_to(sim.truth.pose) == pytest.approx(math.radians(9), abs=1e-3)
    assert sim.truth.collision_count == 0
    for _ in range(100):
        sim.move(Pose2D(0.25))
    assert sim.truth.collision_count > 0
    assert (start @ sim.odometry).distance_to(sim.truth.pose) < 1e-6


def test_step_stops_base_at_wall(sim, scene_id):
    if scene_id not in SINGLE_ROOM_SCENES:
        pytest.skip("the wall positions of this scene are unknown")
    sim.reset_robot(Pose2D(-2.0, 0.0, math.pi))
    drive_steps(sim, Velocity(0.25, 0.0), 60)
    assert sim.truth.collision_count > 0
    assert -3 + ROBOT.radius - 0.05 < sim.truth.pose.x < -3 + ROBOT.radius + 0.12


@pytest.mark.parametrize("stride", [1, 3, 4])
def test_observe_depth_matches_strided_full_frame(sim, stride):
    drive_steps(sim, Velocity(0.1, 0.3), 7)
    strided_frame = sim.observe_depth(stride)
    expected_frame = sim.observe().subsample_pixels(stride)
    np.testing.assert_array_equal(strided_frame.depth, expected_frame.depth)
    assert strided_frame.intrinsics == expected_frame.intrinsics


def test_odometry_matches_true_motion(sim):
    start = sim.truth.pose
    assert (sim.odometry, sim.velocity, sim.time) == (Pose2D(), Velocity(), 0)
    drive_steps(sim, Velocity(0.2, 0.4), 15)
    assert sim.odometry.x > 0.2 and sim.odometry.y > 0 and sim.odometry.yaw > 0.5
    assert (start @ sim.odometry).distance_to(sim.truth.pose) < 1e-9
    assert abs((start @ sim.odometry).turn_to(sim.truth.pose)) < 1e-9
    acceleration_loss_m = 0.2**2 / (2 * ROBOT.max_acceleration)
    assert sim.truth.path_length_m == pytest.approx(0.3 - acceleration_loss_m, abs=0.002)
    assert sim.truth.collision_count == 0


def test_step_limits_speed_and_acceleration(sim):
    sim.step(Velocity(9.0, -9.0), 0.1)
    assert sim.velocity.linear == pytest.approx(0.1 * ROBOT.max_acceleration)
    assert sim.velocity.angular == pytest.approx(-0.1 * ROBOT.max_turn_acceleration)
    sim.step(Velocity(9.0, -9.0), 1.0)
    assert sim.velocity == Velocity(ROBOT.max_speed, -ROBOT.max_turn_rate)
    sim.step(Velocity(), 0.1)
    assert sim.velocity.linear == pytest.approx(ROBOT.max_speed - 0.1 * ROBOT.max_acceleration)


def test_simulator_is_deterministic_and_frames_share_no_buffers(sim, simulator_factory):
    second_sim = simulator_factory()
    mutated_frame = sim.observe()
    mutated_frame.color[:] = 0
    mutated_frame.depth[:] = 0
    assert second_sim.truth.pose == sim.truth.pose
    np.testing.assert_array_equal(second_sim.observe().color, sim.observe().color)
    np.testing.assert_array_equal(second_sim.observe().depth, sim.observe().depth)


@pytest.mark.parametrize(
    "start", [Pose2D(math.nan, 0), Pose2D(0, 0, math.inf), Pose2D(1e4, 0), Pose2D(0, -1e308)]
)
def test_reset_rejects_invalid_start(sim, start):
    with pytest.raises(ParameterError, match="start"):
        sim.reset_robot(start)
