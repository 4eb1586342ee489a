"""ICP on synthetic walls."""

import numpy as np
import pytest

from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.icp import refine_transform, run_icp
from eqa_nav.mapping.surfaces import transform_surfaces

WEAK_PRIOR = np.eye(3)


def create_walls(*yaws_rad):
    """Return one wall of 4 m per yaw, 2 m from the origin and facing it."""
    wall = np.array(
        [(2, y, z, -1, 0, 2) for y in np.arange(-2, 2, 0.05) for z in (0.5, 1.0)], np.float32
    )
    return np.vstack([transform_surfaces(wall, Pose2D(yaw=yaw)) for yaw in yaws_rad])


@pytest.mark.parametrize("seed", range(10))
def test_refine_transform_recovers_pose_in_any_source_frame(seed):
    rng = np.random.default_rng(seed)
    room = create_walls(*np.arange(4) * np.pi / 2)
    expected = Pose2D(*rng.uniform(-20, 20, 2), rng.uniform(-np.pi, np.pi))
    base = expected.inverse()
    initial = Pose2D(*rng.uniform(-0.1, 0.1, 2), rng.uniform(-0.04, 0.04)) @ expected
    actual = refine_transform(initial, transform_surfaces(room, base), base, room, WEAK_PRIOR, 400)
    assert (actual @ base).distance_to(Pose2D()) < 0.005
    assert abs(actual.turn_to(expected)) < 0.002


def test_run_icp_leaves_corridor_direction_unconstrained():
    corridor = create_walls(0, np.pi)
    base = Pose2D(0.08, 0.12)
    result = run_icp(transform_surfaces(corridor, base), corridor, base, WEAK_PRIOR)
    assert (result.base.x, result.base.y) == pytest.approx((0, base.y), abs=0.002)
    assert result.information[1, 1] == pytest.approx(0, abs=1e-3)


def test_run_icp_does_not_match_opposite_face_of_wall():
    wall = create_walls(0)
    opposite_face = transform_surfaces(wall, Pose2D(4.05, 0, np.pi))
    result = run_icp(opposite_face, wall, Pose2D(), WEAK_PRIOR)
    assert result.base == Pose2D()
    assert not result.information.any()


def test_refine_transform_returns_initial_transform_without_points():
    wall = create_walls(0)
    initial = Pose2D(1, 2, 3)
    assert refine_transform(initial, wall[:0], Pose2D(), wall, WEAK_PRIOR, 400) == initial
    assert refine_transform(initial, wall, Pose2D(), wall[:0], WEAK_PRIOR, 400) == initial
