"""The pinhole camera model and its frames. Optical axes are x right, y down and z forward."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eqa_nav.errors import SensorDataError
from eqa_nav.geometry import Pose2D, Transform

MAX_IMAGE_SIDE_PX = 4096
_MAPPING_IMAGE_SIDE_PX = 160  # Maximum side of the subsampled image used for obstacles and maps.
_MAX_UINT16_DEPTH_M = 65  # Larger depths overflow 16-bit millimeters.
_MIN_DEPRESSION_RAD = 0.01  # Keeps the blind radius finite if the camera sees no floor.


def depth_to_millimeters(depth_m: NDArray[np.floating]) -> NDArray[np.uint16]:
    """Convert `depth_m` to 16-bit millimeters. Missing and out-of-range values become 0."""
    return (
        np.where(depth_m < _MAX_UINT16_DEPTH_M, depth_m * 1000 + 0.5, 0).clip(0).astype(np.uint16)
    )


def check_image_size(width: int, height: int) -> None:
    """Raise SensorDataError if `width` or `height`, in pixels, is out of range."""
    if not (0 < width <= MAX_IMAGE_SIDE_PX and 0 < height <= MAX_IMAGE_SIDE_PX):
        raise SensorDataError(
            f"Invalid image size {width}x{height}: width and height must be 1 to "
            f"{MAX_IMAGE_SIDE_PX} pixels."
        )


@dataclass(frozen=True)
class Intrinsics:
    """An undistorted pinhole camera. Pixel centers have integer coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        check_image_size(self.width, self.height)

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov_rad: float) -> Intrinsics:
        """Build a centered camera with square pixels. `width` and `height` are in pixels."""
        focal_length_px = width / 2 / math.tan(horizontal_fov_rad / 2)
        return cls(
            width, height, focal_length_px, focal_length_px, (width - 1) / 2, (height - 1) / 2
        )

    @property
    def horizontal_fov(self) -> float:
        """The angle between the left and right image edges, in radians."""
        return math.atan((self.cx + 0.5) / self.fx) + math.atan(
            (self.width - 0.5 - self.cx) / self.fx
        )

    @property
    def mapping_stride(self) -> int:
        """The pixel stride for obstacle detection and mapping, which need little resolution."""
        return math.ceil(max(self.width, self.height) / _MAPPING_IMAGE_SIDE_PX)

    def subsample_pixels(self, stride: int) -> Intrinsics:
        """Return the intrinsics of `image[::stride, ::stride]`."""
        width, height = math.ceil(self.width / stride), math.ceil(self.height / stride)
        return Intrinsics(
            width, height, *(value / stride for value in (self.fx, self.fy, self.cx, self.cy))
        )

    def resize_image(self, width: int, height: int) -> Intrinsics:
        """Return the intrinsics of the image resized to `width` x `height` pixels."""
        if (width, height) == (self.width, self.height):
            return self
        scale_x = width / self.width
        scale_y = height / self.height
        cx, cy = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return Intrinsics(width, height, self.fx * scale_x, self.fy * scale_y, cx, cy)

    @lru_cache(maxsize=16)  # noqa: B019  The keys are a few small values.
    def compute_rays(self) -> NDArray[np.float32]:
        """Return each pixel's direction with z = 1, as a read-only (H, W, 3) array."""
        rays = np.ones((self.height, self.width, 3), np.float32)
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = ((np.arange(self.height) - self.cy) / self.fy)[:, None]
        rays.flags.writeable = False
        return rays


@dataclass(frozen=True)
class Mount:
    """The camera's geometry relative to the floor, in meters and radians."""

    height: float
    tilt: float  # pitch below horizontal
    horizontal_fov: float
    vertical_fov: float
    blind_radius: float  # from the turning center to the nearest visible floor


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """A posed depth image, which is the only input of obstacle detection."""

    depth: NDArray[np.float32]  # (H, W), meters along the optical axis; NaN where missing
    intrinsics: Intrinsics
    odom_from_camera: Transform  # the floor is z = 0
    stamp: float

    @cached_property
    def points(self) -> NDArray[np.floating]:
        """Every pixel's position in `odom`, (H, W, 3); NaN where depth is missing."""
        return self.odom_from_camera.transform_points(
            self.intrinsics.compute_rays() * self.depth[..., None]
        )

    @cached_property
    def camera_from_odom(self) -> Transform:
        """The inverse of `odom_from_camera`."""
        return self.odom_from_camera.compute_inverse()

    @property
    def viewpoint(self) -> Pose2D:
        """The camera's position and viewing direction, projected onto the floor."""
        return self.odom_from_camera.project_to_floor(axis=2)

    def compute_mount(self, odom_from_base: Pose2D, min_blind_radius_m: float) -> Mount:
        """Compute the camera's mounting from an upright image taken at `odom_from_base`.

        The blind radius is at least `min_blind_radius_m`.
        """
        intrinsics = self.intrinsics
        height_m = float(self.odom_from_camera.translation[2])
        tilt_rad = -math.asin(np.clip(self.odom_from_camera.matrix[2, 2], -1, 1))
        upper_fov_rad = math.atan((intrinsics.cy + 0.5) / intrinsics.fy)
        lower_fov_rad = math.atan((intrinsics.height - 0.5 - intrinsics.cy) / intrinsics.fy)
        forward_offset_m = (odom_from_base.inverse() @ self.viewpoint).x
        blind_radius_m = forward_offset_m + height_m / math.tan(
            max(tilt_rad + lower_fov_rad, _MIN_DEPRESSION_RAD)
        )
        return Mount(
            height_m,
            tilt_rad,
            intrinsics.horizontal_fov,
            upper_fov_rad + lower_fov_rad,
            max(blind_radius_m, min_blind_radius_m),
        )

    def transform_pose(self, new_from_old: Pose2D) -> Self:
        """Return a copy whose pose is left-multiplied by `new_from_old`."""
        pose = Transform.from_pose(new_from_old) @ self.odom_from_camera
        return replace(self, odom_from_camera=pose)

    def subsample_for_mapping(self) -> DepthFrame:
        """Subsample to the resolution used for obstacle detection and mapping."""
        return self.subsample_pixels(self.intrinsics.mapping_stride)

    def subsample_pixels(self, stride: int) -> DepthFrame:
        """Keep every `stride`-th row and column."""
        depth = np.ascontiguousarray(self.depth[::stride, ::stride])
        return DepthFrame(
            depth, self.intrinsics.subsample_pixels(stride), self.odom_from_camera, self.stamp
        )


@dataclass(frozen=True, eq=False)
class Frame(DepthFrame):
    """One registered RGB-D view."""

    color: NDArray[np.uint8]  # (H, W, 3), RGB


@dataclass(frozen=True)
class CameraHealth:
    """The validation result of one frame."""

    stamp: float
    fault: str  # why the frame is unusable, or ""
    slipping: bool  # odometry reports motion, but the image does not change
    keyframe_stamp: float  # stamp of the latest keyframe
