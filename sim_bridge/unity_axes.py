"""Conversions between Unity's frame and the world frame.

Unity's frame is left-handed with y up, and its yaw is clockwise from +z in degrees.
"""

import math
from collections.abc import Mapping

from eqa_nav.geometry import Pose2D, wrap_angle

Vector = Mapping[str, float]  # with the keys x, y and z


def point_from_unity(vector: Vector) -> tuple[float, float, float]:
    """Convert `vector` from Unity's frame to the z-up world frame."""
    return float(vector["z"]), -float(vector["x"]), float(vector["y"])


def pose_from_unity(position: Vector, rotation: Vector) -> Pose2D:
    """Convert Unity's `position` and `rotation` (Euler angles in degrees) to a world pose."""
    x, y, _ = point_from_unity(position)
    return Pose2D(x, y, wrap_angle(-math.radians(rotation["y"])))


def pose_to_unity(pose: Pose2D, height_m: float) -> tuple[dict[str, float], dict[str, float]]:
    """Return Unity's position and rotation for the world `pose`, at z = `height_m`."""
    rotation = {"x": 0.0, "y": -math.degrees(pose.yaw) % 360, "z": 0.0}
    return {"x": -pose.y, "y": height_m, "z": pose.x}, rotation
