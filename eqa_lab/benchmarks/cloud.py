"""Benchmark: one RGB-D frame to a voxel-filtered `PointCloud2`, against Open3D."""

from collections.abc import Callable

import numpy as np
import open3d as o3d
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from eqa_lab.benchmarks.frames import render_start_frame
from eqa_lab.benchmarks.harness import SpeedBenchmark
from eqa_lab.launcher import is_ros_available
from eqa_nav.camera import Frame
from eqa_nav.perception.cloud import MAX_CLOUD_RANGE_M, POINT_DTYPE, build_colored_cloud
from eqa_nav.settings import CloudParameters, Settings

_TARGET_SPEEDUP = 3.0


def _compute_open3d_cloud(frame: Frame, voxel_size_m: float) -> NDArray[np.void]:
    intrinsics = frame.intrinsics
    geometry = o3d.geometry
    color = geometry.Image(frame.color.data)
    depth = geometry.Image(frame.depth.data)
    image = geometry.RGBDImage.create_from_color_and_depth(
        color, depth, 1.0, MAX_CLOUD_RANGE_M, False
    )
    camera = o3d.camera.PinholeCameraIntrinsic(
        intrinsics.width,
        intrinsics.height,
        intrinsics.fx,
        intrinsics.fy,
        intrinsics.cx,
        intrinsics.cy,
    )
    downsampled = geometry.PointCloud.create_from_rgbd_image(image, camera).voxel_down_sample(
        voxel_size_m
    )
    downsampled.transform(frame.odom_from_camera.matrix)
    cloud = np.full(len(downsampled.points), 255, POINT_DTYPE)
    cloud["xyz"] = downsampled.points
    cloud["bgra"][:, :3] = np.asarray(downsampled.colors)[:, ::-1] * 255 + 0.5
    return cloud


def _create_serializer() -> Callable[[NDArray[np.void]], bytes]:
    """Return a function from a cloud to its message's data. Without ROS, no message is built."""
    if not is_ros_available():
        return np.ndarray.tobytes
    from eqa_nav.ros.conversions import cloud_to_message, make_header

    return lambda cloud: cloud_to_message(cloud, make_header(0.0, "odom")).data


def _compute_hausdorff_distance(first: bytes, second: bytes) -> float:
    """Return the Hausdorff distance, in meters, between two serialized clouds."""
    first_points, second_points = (
        np.frombuffer(data, POINT_DTYPE)["xyz"] for data in (first, second)
    )
    return max(
        cKDTree(first_points).query(second_points)[0].max(),
        cKDTree(second_points).query(first_points)[0].max(),
    )


def create_benchmark(settings: Settings) -> SpeedBenchmark[bytes]:
    """Open3D's grid starts at the cloud's corner, so the tolerance is one voxel diagonal."""
    frame = render_start_frame(settings)
    voxel_size_m = settings[CloudParameters].cloud_voxel
    serialize_cloud = _create_serializer()
    return SpeedBenchmark(
        description=f"640x480 RGB-D to a PointCloud2 of {100 * voxel_size_m:g} cm voxels",
        implementation=lambda: serialize_cloud(build_colored_cloud(frame, voxel_size_m)),
        baseline_name="Open3D",
        baseline=lambda: serialize_cloud(_compute_open3d_cloud(frame, voxel_size_m)),
        compute_difference=_compute_hausdorff_distance,
        tolerance=voxel_size_m * 3**0.5,
        target_speedup=_TARGET_SPEEDUP,
    )
