"""Collision checks for constant-velocity arcs."""

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D


def sample_arc_points(
    pose: Pose2D,
    linear_m_s: NDArray[np.float64],
    angular_rad_s: NDArray[np.float64],
    duration_s: float,
) -> NDArray[np.float64]:
    """Return (N, 9, 2) positions along N arcs that start at `pose` and last `duration_s`.

    `linear_m_s` and `angular_rad_s` are (N,).
    """
    times_s = np.linspace(0, duration_s, 9)
    half_turn_rad = angular_rad_s[:, None] * times_s / 2
    chord_m = linear_m_s[:, None] * times_s * np.sinc(half_turn_rad / np.pi)
    return np.stack(
        [
            pose.x + chord_m * np.cos(pose.yaw + half_turn_rad),
            pose.y + chord_m * np.sin(pose.yaw + half_turn_rad),
        ],
        axis=-1,
    )


def has_arc_clearance(
    clearance_m: NDArray[np.float32], required_clearance_m: float
) -> NDArray[np.bool_]:
    """Return whether each row of `clearance_m` (N, samples) keeps `required_clearance_m`.

    An arc that starts with less clearance passes only if its clearance never drops further.
    """
    return (
        clearance_m[:, 1:].min(axis=1) >= np.minimum(required_clearance_m, clearance_m[:, 0]) - 1e-5
    )
