"""Camera calibration, undistortion, and rotation of images to an upright pinhole model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from eqa_nav.camera import Intrinsics
from eqa_nav.errors import SensorDataError
from eqa_nav.geometry import Transform


@dataclass(frozen=True)
class CameraCalibration:
    """The calibration in a `CameraInfo` message."""

    intrinsics: Intrinsics
    distortion: tuple[float, ...]  # Empty if there is no distortion.
    fisheye: bool

    @classmethod
    def from_info(cls, info: Any, topic: str, rectified: bool) -> CameraCalibration:
        """Use K for a raw image and P for a `rectified` one, or the other if that is invalid."""
        camera_matrix = (info.k[0], info.k[4], info.k[2], info.k[5])
        projection = (info.p[0], info.p[5], info.p[2], info.p[6])
        for values in (projection, camera_matrix) if rectified else (camera_matrix, projection):
            if np.isfinite(values).all() and min(values[:2]) > 0:
                is_distorted = values is camera_matrix and not rectified and np.any(info.d)
                if is_distorted and (
                    len(info.d) not in (4, 5, 8, 12, 14) or not np.isfinite(info.d).all()
                ):
                    raise SensorDataError(
                        f"The distortion on {topic} is not valid. Calibrate the camera."
                    )
                return cls(
                    Intrinsics(info.width, info.height, *map(float, values)),
                    tuple(map(float, info.d)) if is_distorted else (),
                    info.distortion_model == "equidistant",
                )
        raise SensorDataError(
            f"{topic} has no valid intrinsics: neither K nor P is usable. Calibrate the camera."
        )

    def undistort_image(self, image: NDArray[Any]) -> tuple[NDArray[Any], Intrinsics]:
        """Undistort `image`, which may differ in scale from the calibration."""
        intrinsics = self.intrinsics.resize_image(image.shape[1], image.shape[0])
        if self.distortion:
            is_depth = image.ndim == 2
            image = cv2.remap(
                image,
                *_compute_undistortion_maps(intrinsics, self.distortion, self.fisheye),
                cv2.INTER_NEAREST if is_depth else cv2.INTER_LINEAR,
                borderValue=[math.nan if is_depth else 0],
            )
        return image, intrinsics


@lru_cache(maxsize=4)
def _compute_undistortion_maps(
    intrinsics: Intrinsics, distortion: tuple[float, ...], fisheye: bool
) -> tuple[Any, Any]:
    matrix = np.array(
        [[intrinsics.fx, 0, intrinsics.cx], [0, intrinsics.fy, intrinsics.cy], [0, 0, 1]]
    )
    model: Any = cv2.fisheye if fisheye else cv2
    return model.initUndistortRectifyMap(
        matrix,
        np.array(distortion[: 4 if fisheye else None]),
        np.eye(3),
        matrix,
        (intrinsics.width, intrinsics.height),
        cv2.CV_32FC1,
    )


def rotate_upright(
    image: NDArray[Any], intrinsics: Intrinsics, odom_from_camera: Transform
) -> tuple[NDArray[Any], Intrinsics, Transform]:
    """Rotate `image` by quarter turns so that its y axis points down in the odom frame."""
    right_axis_z, down_axis_z = odom_from_camera.matrix[2, :2]
    return rotate_image(
        image,
        intrinsics,
        odom_from_camera,
        round(math.atan2(right_axis_z, -down_axis_z) / (math.pi / 2)) % 4,
    )


def rotate_image(
    image: NDArray[Any], intrinsics: Intrinsics, parent_from_camera: Transform, quarter_turns: int
) -> tuple[NDArray[Any], Intrinsics, Transform]:
    """Rotate `image` counterclockwise by `quarter_turns`, with its intrinsics and camera pose."""
    if not quarter_turns:
        return image, intrinsics, parent_from_camera
    for _ in range(quarter_turns):
        intrinsics = Intrinsics(
            intrinsics.height,
            intrinsics.width,
            intrinsics.fy,
            intrinsics.fx,
            intrinsics.cy,
            intrinsics.width - 1 - intrinsics.cx,
        )
    rotation = Transform.from_parts(
        [0, 0, 0], Rotation.from_euler("z", quarter_turns * math.pi / 2)
    )
    return np.rot90(image, quarter_turns), intrinsics, parent_from_camera @ rotation
