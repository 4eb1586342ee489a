"""Rendering and collisions of the built-in simulator, in scenes of a few boxes."""

import math

import numpy as np
import pytest

from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.robot import Robot
from sim_bridge.builtin.scene import Scene, box, create_textured_quad
from sim_bridge.builtin.world import BuiltinSimulator

ROBOT = Robot(image_width=128, image_height=96)
FLOOR = box((-2, -2, -0.1), (4, 2, 0))
WALL = box((2, -2, 0), (2.01, 2, 2.5), instance=1)


def create_simulator(*parts, robot=ROBOT):
    sim = BuiltinSimulator(Scene([FLOOR, *parts]), robot)
    sim.reset_robot(Pose2D())
    return sim


@pytest.mark.parametrize("yaw", [0.0, 0.37, -0.81])
def test_wall_reprojects_to_plane(yaw):
    sim = create_simulator(WALL)
    sim.reset_robot(Pose2D(0.3, 0.1, yaw))
    points = Transform.from_pose(sim.pose).transform_points(sim.observe().points)
    wall_points = points[sim.render_instances(sim.pose) == 1]
    assert len(wall_points) > 1000
    np.testing.assert_allclose(wall_points[:, 0], 2.0, atol=1e-4)


def test_depth_is_nan_where_nothing_is_hit():
    depth = create_simulator().observe().depth
    assert np.isnan(depth[0]).all() and np.isfinite(depth[-1]).all()


@pytest.mark.parametrize(
    ("bottom_m", "top_m", "expected_edge_m"),
    [(0.0, 2.5, 2), (0.72, 0.75, 2), (0.0, 0.05, 2), (0.0, 0.015, 4), (1.15, 2.0, 4)],
    ids=["wall", "table top", "low step", "rug", "overhead"],
)
def test_base_stops_at_obstacles_and_floor_edge(bottom_m, top_m, expected_edge_m):
    sim = create_simulator(box((2, -1, bottom_m), (3, 1, top_m)))
    for _ in range(200):
        sim.step(Velocity(0.25), 0.1)
    assert sim.pose.x == pytest.approx(expected_edge_m - ROBOT.radius, abs=0.025)
    assert sim.collision_count > 0


def test_blocked_step_only_rotates_and_counts_one_collision():
    sim = create_simulator(WALL)
    sim.reset_robot(Pose2D(1.78, 0))
    sim.step(Velocity(0.25, 0.3), 1.0)
    assert (sim.pose.x, sim.pose.y, sim.path_length_m, sim.collision_count) == (1.78, 0, 0, 1)
    assert sim.velocity.linear == 0 and sim.odometry.yaw > 0.2
    sim.step(Velocity(-0.25), 1.0)
    assert sim.pose.x < 1.7 and sim.collision_count == 1


def test_long_step_does_not_tunnel_through_thin_wall():
    sim = create_simulator(WALL, robot=Robot(radius=0.05, max_speed=1.0, max_acceleration=5.0))
    sim.step(Velocity(1.0), 3.0)
    assert sim.pose.x < 2 and sim.collision_count == 1


@pytest.mark.parametrize("x", [1.9, 2.0, 2.7])
def test_reset_rejects_start_touching_or_inside_furniture(x):
    with pytest.raises(ParameterError, match="wall or furniture"):
        create_simulator(box((2, -1, 0), (3.5, 1, 2))).reset_robot(Pose2D(x, 0))


def test_step_rejects_nan_command():
    with pytest.raises(ValueError, match="Cannot drive"):
        create_simulator().step(Velocity(math.nan), 0.1)


@pytest.mark.parametrize(
    ("albedo", "min_intensity", "max_intensity"), [(0.96, 205, 255), (0.5, 100, 155), (0.1, 0, 50)]
)
def test_lighting_separates_white_gray_and_black(albedo, min_intensity, max_intensity):
    sim = create_simulator(box((1, -0.4, 0), (1.6, 0.4, 0.8), (albedo,) * 3, 1))
    assert (
        min_intensity
        < np.median(sim.observe().color[sim.render_instances(sim.pose) == 1])
        < max_intensity
    )


def test_fine_texture_does_not_alias():
    checkerboard = np.zeros((64, 64, 3), np.uint8)
    checkerboard[::2, ::2] = checkerboard[1::2, 1::2] = 255
    sim = create_simulator(
        create_textured_quad((2, 2, 0), (0, -4, 0), (0, 0, 2.5), checkerboard, (20, 20))
    )
    assert sim.observe().color[5:30, 50:78].std() < 8
