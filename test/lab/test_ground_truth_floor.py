"""Snapping and geodesic distances on a ground-truth floor."""

import numpy as np
import pytest

from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_nav.geometry import Pose2D
from sim_bridge.simulator import FloorPlan


@pytest.fixture
def floor():
    """A 4 m square with a wall at x = 2 m that has a gap above y = 3 m."""
    reachable = np.ones((40, 40), bool)
    reachable[:30, 17:23] = False
    return GroundTruthFloor(FloorPlan(reachable.astype(np.float32), reachable, (0.0, 0.0), 0.1))


def test_snap_pose_returns_nearest_reachable_position(floor):
    positions = floor.list_positions(0)
    for x, y in np.random.default_rng(0).uniform(-1, 5, (100, 2)).tolist():
        pose = Pose2D(x, y, 1.0)
        snapped = floor.snap_pose(pose)
        assert floor.snap_pose(snapped) == snapped and snapped.yaw == pose.yaw
        assert pose.distance_to(snapped) <= np.hypot(*(positions - (x, y)).T).min() + 1e-9


def test_distance_queries_agree_on_detour_around_wall(floor):
    start, goal = (0.55, 0.55), (3.55, 0.55)
    grid_m = floor.compute_distance_field(Pose2D(*goal))[floor.find_nearest_cell(Pose2D(*start))]
    assert floor.compute_grid_distances(goal, np.array([start])) == [grid_m]
    assert 6 < floor.compute_geodesic_distance(start, goal) <= grid_m < 6.8
