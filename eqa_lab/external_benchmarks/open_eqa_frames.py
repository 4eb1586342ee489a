"""An OpenEQA episode history, as its extract-frames.py scripts write it for HM3D and ScanNet."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Frame, Intrinsics
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Transform
from eqa_nav.sensors.depth_registration import register_depth
from sim_bridge.habitat.axes import camera_from_habitat
from sim_bridge.scans.storeys import detect_floor_heights

_MAX_WIDTH_PX = 640  # Wider images are downscaled.
_CAMERA_HEIGHT_RANGE_M = (0.2, 2.4)  # Frames outside this range are from another storey.
_FLOOR_FRAME_COUNT = 12  # Approximate number of frames used to estimate the floor height.
_MIN_NORMAL_COSINE = 0.95  # Between a horizontal surface's normal and z.
_MIN_FLOOR_DROP_M = 0.5  # Floor points are at least this far below the camera.
_HABITAT_CAMERA_HEIGHT_M = 1.0  # Assumed for HM3D if no floor is detected.
_SCANNET_CAMERA_HEIGHT_M = 1.4  # Assumed for ScanNet if no floor is detected.


class LazyFrame(NamedTuple):
    """A depth frame, and a function that loads the full RGB-D frame on demand."""

    depth: DepthFrame
    load_full_frame: "partial[Frame]"


def validate_history(directory: Path) -> list[Path]:
    """Return the color image paths. Raise InputFileError if `directory` lacks a required file."""
    if not (image_paths := sorted(directory.glob("*-rgb.png"))):
        raise InputFileError(
            f"{directory} has no *-rgb.png frames. Set --scene to the frames directory."
        )
    intrinsics_paths = [directory / f"intrinsic_{sensor}.txt" for sensor in ("color", "depth")]
    for path in (
        *intrinsics_paths,
        *_get_depth_and_pose_paths(image_paths[0]),
        *_get_depth_and_pose_paths(image_paths[-1]),
    ):
        if not path.is_file():
            raise InputFileError(
                f"{path} is missing. The robot needs depth, poses and intrinsics: run OpenEQA's "
                "extract-frames.py without --rgb-only."
            )
    return image_paths


def _get_depth_and_pose_paths(image_path: Path) -> tuple[Path, Path]:
    frame_number = image_path.name.removesuffix("-rgb.png")
    return image_path.with_name(f"{frame_number}-depth.png"), image_path.with_name(
        f"{frame_number}.txt"
    )


def _read_matrix(path: Path) -> NDArray[np.float64]:
    try:
        return np.loadtxt(path, encoding="utf-8-sig").reshape(4, 4)
    except (OSError, ValueError) as error:
        raise InputFileError(f"{path} is not a 4x4 matrix: {error}") from None


def _read_image(path: Path, flags: int) -> NDArray:
    if not path.is_file() or (image := cv2.imread(str(path), flags)) is None:
        raise InputFileError(f"{path} is not a readable image.")
    return image


class EpisodeHistory:
    """The frames in one directory, with the floor at z = 0."""

    def __init__(self, directory: Path, from_habitat: bool) -> None:
        self._directory = directory
        self._from_habitat = from_habitat
        poses = {
            image_path: _read_matrix(_get_depth_and_pose_paths(image_path)[1])
            for image_path in validate_history(directory)
        }
        # ScanNet writes infinities where tracking was lost.
        self._poses = {
            image_path: camera_from_habitat(Transform(pose)) if from_habitat else Transform(pose)
            for image_path, pose in poses.items()
            if np.isfinite(pose).all()
        }
        if not self._poses:
            raise InputFileError(f"No frame in {directory} has a pose.")
        first_image_path = next(iter(self._poses))
        self._depth_intrinsics = self._read_intrinsics(
            "depth", _get_depth_and_pose_paths(first_image_path)[0]
        )
        self._color_intrinsics = self._read_intrinsics("color", first_image_path)
        floor_height_m = self._estimate_floor_height()
        for pose in self._poses.values():
            pose.matrix[2, 3] -= floor_height_m

    def __iter__(self) -> Iterator[LazyFrame]:
        for index, (image_path, pose) in enumerate(self._poses.items()):
            if _CAMERA_HEIGHT_RANGE_M[0] < pose.translation[2] < _CAMERA_HEIGHT_RANGE_M[1]:
                depth = self._read_depth_frame(image_path, index / 10)
                yield LazyFrame(
                    depth.subsample_for_mapping(), partial(self._read_full_frame, image_path, depth)
                )

    def _read_intrinsics(self, sensor: str, image_path: Path) -> Intrinsics:
        path = self._directory / f"intrinsic_{sensor}.txt"
        (fx, _, cx, _), (_, fy, cy, _) = _read_matrix(path)[:2].tolist()
        if not (np.isfinite([fx, fy, cx, cy]).all() and min(fx, fy) > 0):
            raise InputFileError(f"{path} has invalid intrinsics: {fx=}, {fy=}, {cx=}, {cy=}.")
        if self._from_habitat:  # The stored fy is wrong: Habitat's pixels are square.
            fy, cx, cy = fx, cx - 0.5, cy - 0.5
        height, width = _read_image(image_path, cv2.IMREAD_GRAYSCALE).shape
        scale = min(_MAX_WIDTH_PX / width, 1.0)
        full_intrinsics = Intrinsics(width, height, fx, fy, cx, cy)
        return full_intrinsics.resize_image(round(width * scale), round(height * scale))

    def _read_depth_frame(self, image_path: Path, stamp: float) -> DepthFrame:
        intrinsics = self._depth_intrinsics
        raw_depth = _read_image(_get_depth_and_pose_paths(image_path)[0], cv2.IMREAD_ANYDEPTH)
        size = intrinsics.width, intrinsics.height
        depth_m = cv2.resize(raw_depth, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(
            np.float32
        )
        depth_m *= 10 / 65535 if self._from_habitat else 0.001
        depth_m[depth_m == 0] = np.nan
        return DepthFrame(depth_m, intrinsics, self._poses[image_path], stamp)

    def _read_full_frame(self, image_path: Path, depth: DepthFrame) -> Frame:
        intrinsics = self._color_intrinsics
        pose = depth.odom_from_camera
        size = intrinsics.width, intrinsics.height
        color = cv2.resize(
            _read_image(image_path, cv2.IMREAD_COLOR), size, interpolation=cv2.INTER_AREA
        )
        rgb = np.ascontiguousarray(color[..., ::-1], np.uint8)
        return Frame(register_depth(depth, intrinsics, pose), intrinsics, pose, depth.stamp, rgb)

    def _estimate_floor_height(self) -> float:
        """Return the height in meters of the horizontal surface below the median camera height."""
        image_paths = list(self._poses)
        heights_m = []
        camera_height_m = float(np.median([pose.translation[2] for pose in self._poses.values()]))
        for image_path in image_paths[:: max(len(image_paths) // _FLOOR_FRAME_COUNT, 1)]:
            points = self._read_depth_frame(image_path, 0.0).subsample_for_mapping().points
            normals = np.cross(
                points[2:, :-2] - points[:-2, :-2], points[:-2, 2:] - points[:-2, :-2]
            )
            horizontal_mask = np.abs(normals[..., 2]) > _MIN_NORMAL_COSINE * np.linalg.norm(
                normals, axis=2
            )
            z = points[:-2, :-2, 2][horizontal_mask]
            heights_m.append(
                z[
                    (z < camera_height_m - _MIN_FLOOR_DROP_M)
                    & (z > camera_height_m - _CAMERA_HEIGHT_RANGE_M[1])
                ]
            )
        floor_heights_m = detect_floor_heights(np.concatenate(heights_m).astype(float), 1.0)
        if not floor_heights_m:
            return camera_height_m - (
                _HABITAT_CAMERA_HEIGHT_M if self._from_habitat else _SCANNET_CAMERA_HEIGHT_M
            )
        return floor_heights_m[0]
