"""Section 8: one cloud for a whole scene, and the subset that is visible from a camera.

The depth buffer is interpolated between rays, whereas the paper takes the nearest ray. This is
exact on planes, so the paper's tolerance also keeps a floor that is viewed at a shallow angle.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.perception.cloud import MAX_CLOUD_RANGE_M
from eqa_nav.voxels import compute_voxel_keys, select_voxel_representatives

SURFACE_TOLERANCE_M = 0.0025  # Maximum distance from a visible point to the rendered surface.
# Voxel side lengths of the dense cloud, its sparse subset, and the regions that index it.
_DENSE_VOXEL_M = 0.015
_SPARSE_VOXEL_M = 0.06
_REGION_VOXEL_M = 0.24


def find_surface_points(
    xyz: NDArray[np.float32], view: DepthFrame, tolerance_m: float
) -> NDArray[np.intp]:
    """Return the indices of (N, 3) `xyz` in the frustum and within `tolerance_m` of the mesh.

    `xyz` is in the frame that `view` is posed in.
    """
    intrinsics = view.intrinsics
    camera_points = view.camera_from_odom.transform_points(xyz)
    depth_m = np.maximum(camera_points[:, 2], 1e-6)
    u, v = (
        camera_points[:, 0] / depth_m * intrinsics.fx + intrinsics.cx,
        camera_points[:, 1] / depth_m * intrinsics.fy + intrinsics.cy,
    )
    in_image = (u >= 0) & (u <= intrinsics.width - 1) & (v >= 0) & (v <= intrinsics.height - 1)
    frustum_indices = np.flatnonzero(in_image & (depth_m > 1e-6) & (depth_m < MAX_CLOUD_RANGE_M))
    depth_ratio = (
        map_coordinates(1 / view.depth, [v[frustum_indices], u[frustum_indices]], order=1)
        * depth_m[frustum_indices]
    )
    return frustum_indices[
        np.linalg.norm(camera_points[frustum_indices], axis=1) * np.abs(1 / depth_ratio - 1)
        <= tolerance_m
    ]


@dataclass(frozen=True, eq=False)
class GlobalCloud:
    """Dense points sorted by region, and a sparse subset that selects the regions to test."""

    xyz: NDArray[np.float32]  # (N, 3), in the scene's frame
    rgb: NDArray[np.uint8]
    instances: NDArray[np.int32]
    region_keys: NDArray[np.int64]  # (N,), ascending
    sparse_indices: NDArray[np.intp]

    @classmethod
    def from_views(cls, views: Iterable[tuple[Frame, NDArray[np.int32]]]) -> "GlobalCloud":
        """Fuse `views`: pairs of a frame, posed in the scene frame, and its instance image."""
        parts = []
        for frame, instances in views:
            valid = frame.depth < MAX_CLOUD_RANGE_M
            columns = frame.points[valid], frame.color[valid], instances[valid]
            retained = select_voxel_representatives(columns[0], _DENSE_VOXEL_M)
            parts.append([column[retained] for column in columns])
        xyz, rgb, instances = map(np.concatenate, zip(*parts, strict=True))
        retained = select_voxel_representatives(xyz, _DENSE_VOXEL_M)
        retained = retained[
            np.argsort(compute_voxel_keys(xyz[retained], _REGION_VOXEL_M), kind="stable")
        ]
        xyz = xyz[retained]
        return cls(
            xyz,
            rgb[retained],
            instances[retained],
            compute_voxel_keys(xyz, _REGION_VOXEL_M),
            select_voxel_representatives(xyz, _SPARSE_VOXEL_M),
        )

    def find_visible_points(self, view: DepthFrame) -> NDArray[np.intp]:
        """Return the indices of the points that are visible in `view`.

        Only the regions with a visible sparse point are tested densely.
        """
        visible_sparse = self.sparse_indices[
            find_surface_points(self.xyz[self.sparse_indices], view, _SPARSE_VOXEL_M)
        ]
        visible_regions = np.unique(self.region_keys[visible_sparse])
        spans = zip(
            *(np.searchsorted(self.region_keys, visible_regions + offset) for offset in (0, 1)),
            strict=True,
        )
        dense_indices = np.concatenate(
            [np.empty(0, np.intp), *(np.arange(start, end) for start, end in spans)]
        )
        return dense_indices[
            find_surface_points(self.xyz[dense_indices], view, SURFACE_TOLERANCE_M)
        ]
