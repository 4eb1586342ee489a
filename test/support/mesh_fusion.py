"""Fuses an RGB-D recording into a mesh, as a user with a depth camera would."""

import json
from pathlib import Path

import numpy as np
import open3d as o3d
from scipy.spatial.transform import Rotation

from eqa_nav.geometry import Transform


def fuse_recording(
    recording_directory: Path, output_path: Path, voxel_size_m: float = 0.025, frame_stride: int = 1
) -> None:
    """Write the surface of a TSDF to `output_path`, with vertex colors and no cleanup."""
    grid = o3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight", "color"), (o3d.core.float32,) * 3, (1, 1, 3), voxel_size_m, 8, 10_000
    )
    intrinsics = json.loads((recording_directory / "camera.json").read_text())
    camera_matrix = o3d.core.Tensor(
        [
            [intrinsics["fx"], 0, intrinsics["cx"]],
            [0, intrinsics["fy"], intrinsics["cy"]],
            [0, 0, 1],
        ]
    )
    for index, pose in list(enumerate(np.loadtxt(recording_directory / "poses.txt")))[
        ::frame_stride
    ]:
        color = o3d.t.io.read_image(str(recording_directory / f"color/{index:04d}.jpg"))
        depth = o3d.t.io.read_image(str(recording_directory / f"depth/{index:04d}.png"))
        world_from_camera = Transform.from_parts(pose[:3], Rotation.from_quat(pose[3:]))
        integration_arguments = (
            camera_matrix,
            o3d.core.Tensor(world_from_camera.compute_inverse().matrix),
            1000.0,
            4.0,
            3.0,
        )
        grid.integrate(
            grid.compute_unique_block_coordinates(depth, *integration_arguments),
            depth,
            color,
            *integration_arguments,
        )
    o3d.io.write_triangle_mesh(str(output_path), grid.extract_triangle_mesh(0.5).to_legacy())
