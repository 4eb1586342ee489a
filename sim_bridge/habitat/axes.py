"""Conversions between Habitat's frame (y up, agents and cameras facing -z) and the world frame."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from eqa_nav.geometry import Pose2D, Transform

_WORLD_FROM_HABITAT = Transform.from_parts(np.zeros(3), Rotation.from_euler("x", math.pi / 2))
_OPTICAL_FROM_SENSOR = Transform.from_parts(np.zeros(3), Rotation.from_euler("x", math.pi))


def point_from_habitat(position: Sequence[float]) -> tuple[float, float, float]:
    """Convert `position` (x, y, z) from Habitat's frame to the z-up world frame."""
    x, y, z = map(float, position)
    return x, -z, y


def point_to_habitat(x: float, y: float, z: float) -> list[float]:
    """Convert (`x`, `y`, `z`) from the z-up world frame to Habitat's frame."""
    return [x, z, -y]


def camera_from_habitat(habitat_from_sensor: Transform) -> Transform:
    """Convert `habitat_from_sensor` to `world_from_camera`, for the optical frame."""
    return _WORLD_FROM_HABITAT @ habitat_from_sensor @ _OPTICAL_FROM_SENSOR.compute_inverse()


def camera_to_habitat(world_from_camera: Transform) -> Transform:
    """Convert `world_from_camera`, for the optical frame, to `habitat_from_sensor`."""
    return _WORLD_FROM_HABITAT.compute_inverse() @ world_from_camera @ _OPTICAL_FROM_SENSOR


def pose_from_habitat(position: Sequence[float], xyzw: Sequence[float]) -> Pose2D:
    """Convert an agent's `position` and quaternion `xyzw`, in Habitat's frame, to a world pose."""
    habitat_from_agent = Transform.from_parts(position, Rotation.from_quat(xyzw))
    return camera_from_habitat(habitat_from_agent).project_to_floor(axis=2)


def pose_to_habitat(pose: Pose2D, height_m: float) -> tuple[list[float], list[float]]:
    """Return the Habitat position and xyzw quaternion of an agent at `pose`, at z = `height_m`."""
    rotation = Rotation.from_euler("y", pose.yaw - math.pi / 2)
    return point_to_habitat(pose.x, pose.y, height_m), rotation.as_quat().tolist()
