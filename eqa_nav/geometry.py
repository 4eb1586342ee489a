"""Poses, velocities and rigid transforms. Units are SI and axes follow REP 103."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation


def wrap_angle(angle_rad: float) -> float:
    """Wrap `angle_rad` to [-pi, pi]."""
    return math.remainder(angle_rad, math.tau)


@dataclass(frozen=True)
class Velocity:
    """The velocity of a differential-drive base."""

    linear: float = 0.0  # m/s, forward
    angular: float = 0.0  # rad/s, counter-clockwise


@dataclass(frozen=True)
class Pose2D:
    """A position (m) and heading (rad) in the floor plane."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def __matmul__(self, other: Pose2D) -> Pose2D:
        """Compose: `a_from_b @ b_from_c` is `a_from_c`."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose2D(
            self.x + cos * other.x - sin * other.y,
            self.y + sin * other.x + cos * other.y,
            wrap_angle(self.yaw + other.yaw),
        )

    def inverse(self) -> Pose2D:
        """Return `b_from_a`, where this pose is `a_from_b`."""
        return Pose2D(yaw=-self.yaw) @ Pose2D(-self.x, -self.y)

    def distance_to(self, other: Pose2D) -> float:
        """Return the Euclidean distance to `other`, in meters."""
        return math.hypot(other.x - self.x, other.y - self.y)

    def turn_to(self, other: Pose2D) -> float:
        """Return the shortest rotation to the heading of `other`, in radians counter-clockwise."""
        return wrap_angle(other.yaw - self.yaw)

    def advanced(self, velocity: Velocity, seconds: float) -> Pose2D:
        """Return the pose after moving at a constant `velocity` for `seconds`."""
        half_turn_rad = velocity.angular * seconds / 2
        chord_m = (
            velocity.linear
            * seconds
            * (math.sin(half_turn_rad) / half_turn_rad if half_turn_rad else 1.0)
        )
        return self @ Pose2D(
            chord_m * math.cos(half_turn_rad), chord_m * math.sin(half_turn_rad), 2 * half_turn_rad
        )


@dataclass(frozen=True, eq=False)
class Transform:
    """A rigid transform, named `target_from_source` wherever it is stored."""

    matrix: NDArray[np.float64]  # (4, 4)

    @classmethod
    def from_parts(cls, translation: ArrayLike, rotation: Rotation) -> Transform:
        """Build the transform that applies `rotation`, then `translation` (3,), in meters."""
        matrix = np.eye(4)
        matrix[:3, :3] = rotation.as_matrix()
        matrix[:3, 3] = translation
        return cls(matrix)

    @classmethod
    def from_pose(cls, pose: Pose2D, height_m: float = 0.0) -> Transform:
        """Build the 3D transform of the planar `pose` at z = `height_m`."""
        cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
        rows = [[cos, -sin, 0, pose.x], [sin, cos, 0, pose.y], [0, 0, 1, height_m], [0, 0, 0, 1]]
        return cls(np.array(rows, dtype=np.float64))

    @property
    def translation(self) -> NDArray[np.float64]:
        """The source frame's origin in the target frame, (3,)."""
        return self.matrix[:3, 3]

    @property
    def rotation(self) -> Rotation:
        """The rotation component."""
        return Rotation.from_matrix(self.matrix[:3, :3])

    def __matmul__(self, other: Transform) -> Transform:
        """Compose: `a_from_b @ b_from_c` is `a_from_c`."""
        return Transform(self.matrix @ other.matrix)

    def compute_inverse(self) -> Transform:
        """Return `b_from_a`, where this transform is `a_from_b`."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.matrix[:3, :3].T
        matrix[:3, 3] = -matrix[:3, :3] @ self.translation
        return Transform(matrix)

    def transform_points(self, points: NDArray[np.floating]) -> NDArray[np.floating]:
        """Map `points` (..., 3) from the source frame to the target frame, keeping the dtype."""
        matrix = self.matrix.astype(points.dtype)
        return points @ matrix[:3, :3].T + matrix[:3, 3]

    def project_to_floor(self, axis: int = 0) -> Pose2D:
        """Project onto the floor plane.

        The heading is along `axis`: 0 for a base frame, 2 for an optical frame.
        """
        x, y = self.matrix[:2, 3]
        return Pose2D(float(x), float(y), math.atan2(self.matrix[1, axis], self.matrix[0, axis]))
