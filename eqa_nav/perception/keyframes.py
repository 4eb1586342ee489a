"""Selects keyframes by camera motion."""

from collections.abc import Callable
from dataclasses import dataclass

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.motion import REST_TOLERANCE

_KEYFRAME_DISTANCE_M = 0.5
_KEYFRAME_ROTATION_RAD = 0.45  # Reduced for a narrow field of view.
_DENSE_SCALE = 0.4  # Multiplies both intervals in dense mode.
_MIN_REST_SEPARATION = 0.05  # Meters or radians between two keyframes at rest.


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A frame for the memory, in the form that is sent between nodes."""

    frame: Frame
    odom_from_base: Pose2D
    at_rest: bool  # the camera was stationary

    def to_lazy_keyframe(self) -> "LazyKeyframe":
        """Convert to the form that the memory accepts."""
        return LazyKeyframe(
            self.frame.subsample_for_mapping(),
            lambda: self.frame,
            self.odom_from_base,
            self.at_rest,
        )


@dataclass(frozen=True, eq=False)
class LazyKeyframe:
    """A keyframe whose image is rendered or decoded only if the detector runs, which is rare."""

    depth: DepthFrame  # coarse
    get_full_frame: Callable[[], Frame]
    odom_from_base: Pose2D
    at_rest: bool

    def to_keyframe(self) -> Keyframe:
        """Load the full frame, and convert to the form that can be published."""
        return Keyframe(self.get_full_frame(), self.odom_from_base, self.at_rest)


def _exceeds_motion(a: Pose2D, b: Pose2D, distance_m: float, rotation_rad: float) -> bool:
    return a.distance_to(b) > distance_m or abs(a.turn_to(b)) > rotation_rad


class KeyframeSelector:
    """Selects a frame after each motion interval, and whenever the camera comes to rest."""

    def __init__(self, dense: bool) -> None:
        self._scale = _DENSE_SCALE if dense else 1.0
        self._previous_pose: Pose2D | None = None
        self._keyframe_pose: Pose2D | None = None
        self._rest_pose: Pose2D | None = None
        self.at_rest = False

    def select_frame(self, viewpoint: Pose2D, fov_rad: float) -> bool:
        """Return whether the frame at `viewpoint` is a keyframe, and update `at_rest` for it.

        Call it once per frame. `fov_rad` is the horizontal field of view.
        """
        self.at_rest = not _exceeds_motion(
            self._previous_pose or viewpoint, viewpoint, REST_TOLERANCE, REST_TOLERANCE
        )
        self._previous_pose = viewpoint
        if self.at_rest and (
            self._rest_pose is None
            or _exceeds_motion(
                self._rest_pose, viewpoint, _MIN_REST_SEPARATION, _MIN_REST_SEPARATION
            )
        ):
            self._rest_pose = self._keyframe_pose = viewpoint
            return True
        rotation_rad = self._scale * min(_KEYFRAME_ROTATION_RAD, fov_rad / 3)
        if self._keyframe_pose is None or _exceeds_motion(
            self._keyframe_pose, viewpoint, self._scale * _KEYFRAME_DISTANCE_M, rotation_rad
        ):
            self._keyframe_pose = viewpoint
            return True
        return False
