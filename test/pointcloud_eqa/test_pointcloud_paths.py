"""The expert's paths, and the clouds along them."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eqa_lab.eqa.visibility import list_reachable_positions
from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.pointcloud_eqa.expert import ShortestPathExpert
from eqa_lab.pointcloud_eqa.global_cloud import (
    SURFACE_TOLERANCE_M,
    GlobalCloud,
    find_surface_points,
)
from eqa_lab.pointcloud_eqa.theta_star import has_grid_line_of_sight, run_lazy_theta_star
from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.mapping.dijkstra import run_dijkstra
from eqa_nav.pointcloud_eqa.actions import ActionSizes, DiscreteAction
from eqa_nav.pointcloud_eqa.clouds import create_cloud_from_depth
from eqa_nav.robot import Robot
from sim_bridge.builtin.scene import Scene, box
from sim_bridge.builtin.world import BuiltinSimulator

ROBOT = Robot(image_width=160, image_height=120)


@pytest.fixture(scope="module")
def simulator():
    """A floor with a wall at x = 3, and a tall screen that partly occludes it from the origin."""
    parts = [
        box((-3, -3, -0.1), (3, 3, 0)),
        box((3, -3, 0), (3.1, 3, 2.5), (0, 0, 1), instance=1),
        box((1, -0.4, 0), (1.1, 2, 2.5), (1, 0, 0), instance=2),
    ]
    return BuiltinSimulator(Scene(parts), ROBOT)


def render_frame(simulator, pose):
    simulator.reset_robot(pose)
    frame = simulator.observe()
    scene_from_camera = Transform.from_pose(pose) @ frame.odom_from_camera
    return Frame(frame.depth, frame.intrinsics, scene_from_camera, 0.0, frame.color)


@given(st.integers(0, 10**6))
def test_line_of_sight_is_blocked_by_any_touched_cell(seed):
    rng = np.random.default_rng(seed)
    free = rng.random((7, 9)) > 0.12
    (start, end) = rng.integers((7, 9), size=(2, 2))
    line = np.linspace(start, end, 2 * 840 + 1)  # 840 is a multiple of every length
    touched = (np.abs(line[:, None] - np.argwhere(~free)).max(axis=2) <= 0.5 + 1e-9).any()
    assert has_grid_line_of_sight(free, start @ (9, 1), end @ (9, 1)) != touched


@given(st.integers(0, 10**6))
def test_theta_star_finds_a_free_path_bounded_by_the_grid_cost(seed):
    free = np.random.default_rng(seed).random((12, 15)) > 0.8 * (seed % 3) / 6
    free[0, 0] = free[11, 14] = True
    corners = run_lazy_theta_star(free, (0, 0), (11, 14))
    grid_cost = run_dijkstra(np.where(free, 1, np.inf).astype(np.float32), np.array([0])).cost[
        11, 14
    ]
    assert (corners is None) == math.isinf(grid_cost)
    if corners is not None:
        assert corners[[0, -1]].tolist() == [[0, 0], [11, 14]]
        assert all(
            has_grid_line_of_sight(free, *pair) for pair in itertools.pairwise(corners @ (15, 1))
        )
        assert len(corners) == 2 or not free.all()
        # Grid paths may cut a corner diagonally, which a line of sight may not.
        assert np.linalg.norm(np.diff(corners, axis=0), axis=1).sum() <= 1.25 * grid_cost


@given(st.integers(0, 10**6), st.sampled_from([ActionSizes(), ActionSizes(0.25, 30.0)]))
def test_expert_actions_reach_the_goal_without_collision(simulator, seed, action_sizes):
    expert = ShortestPathExpert(simulator, ROBOT.radius, action_sizes)
    floor = GroundTruthFloor(simulator.floor_plan)
    rng = np.random.default_rng(seed)
    start, goal = (
        Pose2D(*xy, rng.uniform(-3, 3))
        for xy in rng.choice(list_reachable_positions(expert.clearance_plan, 0.1), 2)
    )
    poses, actions = expert.find_path(start, goal)
    assert poses[0] == start and actions.index(DiscreteAction.STOP) == len(poses) - 1
    for pose, action, next_pose in zip(poses, actions, poses[1:], strict=False):
        assert floor.apply_action(pose, action, action_sizes) == next_pose
    assert poses[-1].distance_to(goal) <= 0.7 * action_sizes.forward_step
    assert math.degrees(abs(poses[-1].turn_to(goal))) <= action_sizes.turn_step / 2 + 1e-6
    shortest_m = floor.compute_distance_field(goal)[floor.find_nearest_cell(start)]
    assert (
        actions.count(DiscreteAction.FORWARD) * action_sizes.forward_step
        <= 1.1 * shortest_m + action_sizes.forward_step
    )


def test_floor_step_into_a_wall_collides(simulator):
    floor = GroundTruthFloor(simulator.floor_plan)
    assert floor.apply_action(Pose2D(0.75, 1), DiscreteAction.FORWARD, ActionSizes()) is None
    assert floor.apply_action(Pose2D(0.75, 1), DiscreteAction.FORWARD, ActionSizes(1.0)) is None
    assert floor.apply_action(
        Pose2D(0.75, 1), DiscreteAction.LEFT, ActionSizes()
    ).yaw == math.radians(9)


def test_cloud_from_depth_is_in_the_base_frame(simulator):
    pose = Pose2D(2, -1.5, 0.0)
    cloud, _ = create_cloud_from_depth(render_frame(simulator, pose), pose, 2048)
    wall_mask = cloud.xyz[:, 2] > 0.01
    assert 1900 < len(cloud.xyz) <= 2048 and np.allclose(cloud.xyz[wall_mask, 0], 1, atol=1e-4)
    assert (cloud.rgb[wall_mask].argmax(axis=1) == 2).all()


def test_global_cloud_excludes_occluded_points_and_matches_exhaustive_search(simulator):
    poses = [Pose2D(x, y, 0) for x in (-1, 1.5) for y in (-1.5, 0, 1.5)]
    global_cloud = GlobalCloud.from_views(
        (render_frame(simulator, pose), simulator.render_instances(pose)) for pose in poses
    )
    view = render_frame(simulator, Pose2D(-1, 0, 0))
    visible = global_cloud.find_visible_points(view)
    exhaustive = find_surface_points(global_cloud.xyz, view, SURFACE_TOLERANCE_M)
    assert set(visible) <= set(exhaustive) and len(visible) > 0.99 * len(exhaustive)
    occluded = (global_cloud.instances == 1) & (global_cloud.xyz[:, 1] > -0.7)
    assert occluded.sum() > 1000 and not occluded[visible].any()
    assert min(np.bincount(global_cloud.instances[visible])) > 1000  # floor, wall and screen
    test_points = np.array([[0.5, 0.5, 1.0], [0.99, 0.5, 1.0], [1.0, 0.5, 1.0]], np.float32)
    assert find_surface_points(test_points, view, SURFACE_TOLERANCE_M).tolist() == [2]
