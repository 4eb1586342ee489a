"""Checks that depth frames are valid, and consistent with the motion that odometry reports."""

import cv2
import numpy as np

from eqa_nav.camera import DepthFrame
from eqa_nav.geometry import Transform
from eqa_nav.sensors.depth_registration import register_depth

_MIN_VALID_FRACTION = 0.35  # Of the depth pixels.
_MAX_STATIC_MOTION = 0.01  # Meters or radians. After more motion, an unchanged image is frozen.
_SLIP_CHECK_DISTANCE_M = 0.06  # Odometry distance between two slip checks.
_INVALID_DEPTH_M = 100.0  # Substituted for NaN.
_MIN_CONFLICT_FRACTION = 0.1  # Fraction of pixels that refutes a motion hypothesis.
_DEPTH_TOLERANCE_M = 0.02  # Depth tolerance at zero range.
_DEPTH_TOLERANCE_PER_M = 0.006  # Its growth with the square of the range.


class DepthMonitor:
    """Compares each frame with earlier ones."""

    def __init__(self) -> None:
        self._first_identical_frame: DepthFrame | None = None
        self._is_frozen = False
        self._reference: DepthFrame | None = None

    def detect_fault(self, frame: DepthFrame) -> str:
        """Return why `frame` is unusable, or "". A frozen image stays a fault until it changes."""
        reference = self._first_identical_frame
        if reference is None or not np.array_equal(reference.depth, frame.depth, equal_nan=True):
            self._first_identical_frame = frame
            self._is_frozen = False
        else:
            motion = np.abs(reference.odom_from_camera.matrix - frame.odom_from_camera.matrix).max()
            self._is_frozen |= bool(motion > _MAX_STATIC_MOTION)
        if np.isfinite(frame.depth).mean() < _MIN_VALID_FRACTION:
            return "Most of the depth image is invalid."
        return "The depth image is frozen." if self._is_frozen else ""

    def detect_slip(self, frame: DepthFrame) -> bool:
        """Return whether zero motion explains `frame` much better than odometry does."""
        reference = self._reference
        if (
            reference is not None
            and reference.viewpoint.distance_to(frame.viewpoint) < _SLIP_CHECK_DISTANCE_M
        ):
            return False
        self._reference = frame
        if reference is None or reference.intrinsics != frame.intrinsics:
            return False
        # A pixel's tolerance spans its neighbors' depths, since floor depth has a steep gradient.
        measured = np.nan_to_num(frame.depth, nan=_INVALID_DEPTH_M)
        kernel = np.ones((3, 3), np.uint8)
        tolerance_m = _DEPTH_TOLERANCE_M + _DEPTH_TOLERANCE_PER_M * frame.depth**2
        min_depth = cv2.erode(measured, kernel) - tolerance_m
        max_depth = cv2.dilate(measured, kernel) + tolerance_m
        static_conflict_fraction = (
            (reference.depth < min_depth) | (reference.depth > max_depth)
        ).mean()
        if static_conflict_fraction > _MIN_CONFLICT_FRACTION / 5:
            return False
        # A brief slip of one wheel rotates the odometry and is harmless, so the translation alone
        # must conflict. So must the full motion: at a flat wall, a rotation can offset a
        # translation.
        translated_pose = Transform.from_parts(
            frame.odom_from_camera.translation, reference.odom_from_camera.rotation
        )
        predicted_depths = (
            register_depth(reference, frame.intrinsics, pose)
            for pose in (translated_pose, frame.odom_from_camera)
        )
        return all(
            ((predicted < min_depth) | (predicted > max_depth)).mean() > _MIN_CONFLICT_FRACTION
            for predicted in predicted_depths
        )
