"""The robot's dimensions, motion limits and camera mounting."""

from dataclasses import dataclass

from scipy.spatial.transform import Rotation

from eqa_nav.camera import Intrinsics
from eqa_nav.geometry import Transform
from eqa_nav.parameters import Parameters, define_parameter

MAX_BLIND_RADIUS_M = 1.0  # A robot whose nearest visible floor is farther does not drive.
BODY_FROM_OPTICAL = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])


@dataclass(frozen=True)
class Robot(Parameters):
    """A circular differential-drive base with one RGB-D camera.

    Only simulators read the camera fields. A real robot takes them from CameraInfo and `/tf`.
    """

    radius: float = define_parameter(
        0.18, "Radius of the footprint's bounding circle, m", 0.05, 0.6
    )
    height: float = define_parameter(1.1, "Height of the robot's highest part, m", 0.1, 2.0)
    max_speed: float = define_parameter(0.25, "Maximum forward speed, m/s", 0.01, 1.0)
    max_turn_rate: float = define_parameter(0.8, "Maximum angular speed, rad/s", 0.05, 2.0)
    max_acceleration: float = define_parameter(
        0.6, "Maximum linear acceleration and deceleration, m/s^2", 0.05, 5.0
    )
    max_turn_acceleration: float = define_parameter(
        2.5, "Maximum angular acceleration and deceleration, rad/s^2", 0.1, 20.0
    )
    blind_radius: float = define_parameter(
        0.0, "Distance to the nearest floor with valid depth, m; 0 computes it", 0.0, 10.0
    )
    camera_forward: float = define_parameter(
        0.0, "Camera offset ahead of the turning center, m", -0.6, 0.6
    )
    camera_height: float = define_parameter(1.05, "Camera height above the floor, m", 0.05, 2.0)
    camera_tilt: float = define_parameter(0.314, "Camera pitch below horizontal, rad", -0.5, 1.3)
    camera_fov: float = define_parameter(1.571, "Horizontal field of view, rad", 0.3, 2.4)
    image_width: int = define_parameter(512, "Image width, pixels", 32, 4096)
    image_height: int = define_parameter(384, "Image height, pixels", 32, 4096)

    @property
    def intrinsics(self) -> Intrinsics:
        """The nominal camera intrinsics."""
        return Intrinsics.from_fov(self.image_width, self.image_height, self.camera_fov)

    @property
    def base_from_camera(self) -> Transform:
        """The nominal pose of the optical frame in the base frame."""
        rotation = Rotation.from_euler("y", self.camera_tilt) * BODY_FROM_OPTICAL
        return Transform.from_parts([self.camera_forward, 0.0, self.camera_height], rotation)
