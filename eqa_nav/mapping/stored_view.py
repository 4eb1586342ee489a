"""A compressed keyframe that the detector has processed."""

from __future__ import annotations

import time
import uuid
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Frame, Intrinsics, depth_to_millimeters
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.perception.box_lifting import BoxLifter
from eqa_nav.perception.detector import Detector, Proposals

_SPARSE_SIZE_PX = 64  # Approximate longer side of a sparse depth frame.
_MAX_DARK_INTENSITY = 30  # Of 255. A pixel is unlit if no nearby pixel is brighter.
_MIN_LIT_FRACTION = 0.2  # The detector skips images with fewer lit pixels.
_EMPTY_PROPOSALS = Proposals(np.zeros((0, 4), "f4"), np.zeros((0, 0), "f2"), np.zeros(0, "f4"))
_JPEG_QUALITY = 95


def downsample_depth(frame: DepthFrame) -> DepthFrame:
    """Subsample `frame` to just enough pixels to identify the visible surfaces."""
    return frame.subsample_pixels(max(frame.depth.shape) // _SPARSE_SIZE_PX or 1)


def _compute_lit_mask(color: NDArray[np.uint8], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return a mask of the lit pixels of `color`, resized to `shape` (rows, columns).

    Dilation keeps a black object in a lit room from counting as unlit.
    """
    intensity = cv2.resize(color, shape[::-1], interpolation=cv2.INTER_AREA).max(axis=2)
    return cv2.dilate(intensity, np.ones((9, 9), np.uint8)) > _MAX_DARK_INTENSITY


@dataclass(frozen=True, eq=False)
class StoredView:
    """About 0.3 MB. A view that was too dark for the detector has no proposals."""

    color_jpeg: NDArray[np.uint8]
    depth_png: NDArray[np.uint8]  # millimeters; 0 where missing
    intrinsics: Intrinsics
    map_from_camera: Transform
    proposals: Proposals
    capture_time: float = field(default_factory=time.time)  # wall clock, so valid across runs
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def from_frame(cls, frame: Frame, detector: Detector) -> StoredView:
        """Compress `frame`, whose pose is in the map frame, and run `detector` on it."""
        is_lit = (
            _compute_lit_mask(frame.color, downsample_depth(frame).depth.shape).mean()
            > _MIN_LIT_FRACTION
        )
        jpeg_options = [
            cv2.IMWRITE_JPEG_QUALITY,
            _JPEG_QUALITY,
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
            0x111111,
        ]
        return cls(
            cv2.imencode(".jpg", frame.color[..., ::-1], jpeg_options)[1].ravel(),
            cv2.imencode(".png", depth_to_millimeters(frame.depth))[1].ravel(),
            frame.intrinsics,
            frame.odom_from_camera,
            detector.propose(frame.color) if is_lit else _EMPTY_PROPOSALS,
        )

    def decode_frame(self) -> Frame:
        """Decode the images. The pose is in the map frame."""
        color = np.asarray(cv2.imdecode(self.color_jpeg, cv2.IMREAD_COLOR), np.uint8)[..., ::-1]
        depth = np.asarray(cv2.imdecode(self.depth_png, cv2.IMREAD_UNCHANGED), np.float32)
        depth /= 1000
        depth[depth == 0] = np.nan
        return Frame(depth, self.intrinsics, self.map_from_camera, 0.0, np.ascontiguousarray(color))

    def transform_pose(self, new_from_old: Pose2D) -> StoredView:
        """Return a copy whose pose is transformed by `new_from_old`."""
        return replace(
            self, map_from_camera=Transform.from_pose(new_from_old) @ self.map_from_camera
        )

    @cached_property
    def viewpoint(self) -> Pose2D:
        """The camera's position and heading on the floor plane."""
        return self.map_from_camera.project_to_floor(axis=2)

    @cached_property
    def box_lifter(self) -> BoxLifter:
        """The lifter that measures this view's boxes in 3D."""
        return BoxLifter(self.decode_frame, self.proposals)

    @cached_property
    def _downsampled_data(self) -> tuple[DepthFrame, DepthFrame, NDArray[np.bool_]]:
        frame = self.decode_frame()
        sparse_frame = downsample_depth(frame)
        lit_mask = _compute_lit_mask(frame.color, sparse_frame.depth.shape) & bool(
            len(self.proposals.boxes)
        )
        return frame.subsample_for_mapping(), sparse_frame, lit_mask

    @property
    def coarse_frame(self) -> DepthFrame:
        """The depth frame at mapping resolution."""
        return self._downsampled_data[0]

    def select_surfaces(self, lit: bool) -> DepthFrame:
        """Return a sparse depth frame of the lit pixels, or of the others if `lit` is false."""
        _, sparse_frame, lit_mask = self._downsampled_data
        return replace(
            sparse_frame, depth=np.where(lit_mask == lit, sparse_frame.depth, np.float32(np.nan))
        )
