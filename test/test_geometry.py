import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from eqa_nav.camera import Intrinsics
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.mapping.costmap import LETHAL, Costmap
from eqa_nav.mapping.dijkstra import run_dijkstra
from eqa_nav.navigation.path_planner import PLANNING_MARGIN_M, overlay_local_costmap, plan_path
from eqa_nav.safety.collision_check import sample_arc_points

poses = st.builds(Pose2D, st.floats(-50, 50), st.floats(-50, 50), st.floats(-math.pi, math.pi))
seeds = st.integers(0, 2**32 - 1)


@given(poses, poses)
def test_pose2d_composition_and_inverse_match_matrices(first, second):
    expected = Transform.from_pose(first).compute_inverse() @ Transform.from_pose(second)
    assert np.allclose(
        Transform.from_pose(first.inverse() @ second).matrix, expected.matrix, atol=1e-9
    )


@given(poses, st.floats(0, 1), st.floats(-2, 2))
def test_arc_endpoint_matches_numerical_integration(pose, linear, angular):
    integrated_pose = pose
    for _ in range(500):
        integrated_pose @= Pose2D(linear / 500, 0, angular / 500)
    end = pose.advanced(Velocity(linear, angular), 1.0)
    assert end.distance_to(integrated_pose) < 0.003
    sampled = sample_arc_points(pose, np.array([linear]), np.array([angular]), 1.0)[0, -1]
    assert sampled == pytest.approx([end.x, end.y])


@given(st.integers(8, 90), st.integers(8, 90), st.integers(1, 7))
def test_strided_intrinsics_preserve_rays(width, height, stride):
    intrinsics = Intrinsics(width, height, 50.0, 60.0, 0.4 * width, 0.55 * height)
    assert np.allclose(
        intrinsics.subsample_pixels(stride).compute_rays(),
        intrinsics.compute_rays()[::stride, ::stride],
        atol=1e-6,
    )


@given(seeds)
def test_dijkstra_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    grid_size = 9
    cell_costs = rng.uniform(0.05, 0.6, (grid_size, grid_size))
    cells = np.argwhere(np.ones((grid_size, grid_size)))
    lengths = np.linalg.norm(cells[:, None] - cells, axis=2)
    corner_costs = cell_costs[cells[:, None, 0], cells[:, 1]]
    edge_costs = np.maximum(
        cell_costs.ravel(), np.minimum(corner_costs, corner_costs.T) * (lengths > 1)
    )
    sources = rng.choice(grid_size * grid_size, 2, replace=False)
    graph = coo_array(edge_costs * lengths * (lengths < 1.5))
    expected = dijkstra(graph, indices=sources, min_only=True)
    assert np.allclose(
        run_dijkstra(cell_costs.astype("f4"), sources).cost.ravel(), expected, atol=1e-4
    )


def test_dijkstra_does_not_cross_diagonal_wall():
    cell_costs = np.where(np.eye(6), np.inf, 1).astype("f4")
    assert np.isinf(run_dijkstra(cell_costs, np.array([5])).cost[5, 0])


def create_cluttered_costmap(seed):
    rng = np.random.default_rng(seed)
    lethal = rng.random((80, 80)) < 0.002
    floor = rng.random((80, 80)) > 0.001
    lethal[:16, :16] = lethal[-16:, -16:] = False
    floor[:16, :16] = floor[-16:, -16:] = True
    return Costmap.from_obstacles(floor, lethal, 0.18, (-1.0, 2.0), 0.05, 0.0)


@given(seeds)
def test_planner_path_is_connected_and_avoids_obstacles_and_unknown_cells(seed):
    costmap = create_cluttered_costmap(seed)
    start = Pose2D(-0.8, 2.2)
    goal = Pose2D(2.8, 5.8)
    path = plan_path(costmap, start, goal, 0.18)
    assert path is not None
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.075
    assert (
        np.linalg.norm(path[[0, -1]] - [(start.x, start.y), (goal.x, goal.y)], axis=1).max() < 0.05
    )
    blocked_positions = costmap.cells_to_positions(
        np.argwhere((costmap.cost == LETHAL) | (costmap.cost < 0))
    )
    assert (
        np.linalg.norm(path[:, None] - blocked_positions, axis=2).min()
        >= 0.18 + PLANNING_MARGIN_M - 1e-6
    )


def test_planner_finds_no_path_across_unknown_cells():
    floor = np.ones((40, 80), bool)
    floor[:, 40] = False
    costmap = Costmap.from_obstacles(floor, ~np.ones_like(floor), 0.18, (0.0, 0.0), 0.05, 0.0)
    assert plan_path(costmap, Pose2D(0.5, 1), Pose2D(3.5, 1), 0.18) is None


@given(st.floats(-0.5, 0.5), st.floats(-math.pi, math.pi))
def test_costmap_overlay_transforms_local_obstacle_by_map_from_odom(shift_m, yaw):
    floor = np.ones((120, 120), bool)
    lethal = np.zeros((120, 120), bool)
    global_costmap = Costmap.from_obstacles(floor, lethal, 0.18, (-3.0, -3.0), 0.05, 0.0)
    lethal[69:71, 79:81] = True  # around (1, 0.5)
    local_costmap = Costmap.from_obstacles(floor, lethal, 0.18, (-3.0, -3.0), 0.05, 0.0)
    map_from_odom = Pose2D(shift_m, 0.2, yaw)
    merged = overlay_local_costmap(global_costmap, local_costmap, map_from_odom, map_from_odom)
    obstacle_center = merged.cells_to_positions(np.argwhere(merged.cost == LETHAL)).mean(axis=0)
    assert Pose2D(*obstacle_center).distance_to(map_from_odom @ Pose2D(1, 0.5)) < 0.04
