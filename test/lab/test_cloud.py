import numpy as np
import pytest

from eqa_nav.camera import Frame, Intrinsics
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.perception.cloud import build_colored_cloud


@pytest.mark.parametrize(
    ("voxel_size_m", "invalid_fraction"), [(0.005, 0.0), (0.25, 0.1), (0.5, 0.5), (0.03, 1.0)]
)
def test_colored_cloud_averages_pixels_per_voxel(voxel_size_m, invalid_fraction):
    rng = np.random.default_rng(0)
    intrinsics = Intrinsics(41, 30, 40.0, 35.0, 17.3, 16.1)
    depth = rng.uniform(1, 1.6, (30, 41)).astype("f4")
    color = rng.integers(0, 256, (30, 41, 3), "u1")
    invalid_mask = rng.random(depth.shape) < invalid_fraction
    depth[invalid_mask] = rng.choice([np.nan, np.inf, 0, -1, 11], invalid_mask.sum())
    pose = Transform.from_pose(Pose2D(1, 2, 0.7))
    cloud = build_colored_cloud(Frame(depth, intrinsics, pose, 0.0, color), voxel_size_m)

    points = intrinsics.compute_rays()[~invalid_mask] * depth[~invalid_mask, None]
    cells = np.floor(points * np.float32(1 / voxel_size_m))
    _, first_indices, voxel_indices = np.unique(
        cells, axis=0, return_index=True, return_inverse=True
    )
    assert len(cloud) == len(first_indices)
    for point, voxel_index in zip(cloud, first_indices.argsort(), strict=True):
        voxel_mask = voxel_indices.ravel() == voxel_index
        assert point["xyz"] == pytest.approx(
            pose.transform_points(points[voxel_mask].mean(axis=0)), abs=1e-4
        )
        assert point["bgra"] == pytest.approx(
            [*color[~invalid_mask][voxel_mask].mean(0)[::-1], 255], abs=0.51
        )
