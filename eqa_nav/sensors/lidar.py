"""Projects the returns of a `LaserScan` onto the floor plane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D
from eqa_nav.sensors.timestamps import stamp_to_seconds
from eqa_nav.sensors.transform_buffer import TransformBuffer, TransformLookupError

_MAX_SCAN_AGE_S = 1.0  # Relative to the requested timestamp.


def compute_lidar_hits(
    scans: list[Any],
    transform_buffer: TransformBuffer,
    odom_frame: str,
    base: Pose2D,
    radius_m: float,
    stamp: float,
) -> NDArray[np.float64] | None:
    """Return (N, 2) hits in `odom_frame` from the latest usable scan, or None if there is none.

    `stamp` is in seconds. Hits within `radius_m` of `base` are on the robot and are removed.
    """
    for scan in reversed(scans):
        if abs(stamp_to_seconds(scan.header.stamp) - stamp) > _MAX_SCAN_AGE_S:
            continue
        try:
            odom_from_lidar = transform_buffer.lookup_transform(
                odom_frame, scan.header.frame_id, stamp_to_seconds(scan.header.stamp)
            )
        except TransformLookupError:
            continue
        ranges = np.asarray(scan.ranges, float)
        valid_indices = np.flatnonzero((ranges > scan.range_min) & (ranges < scan.range_max))
        angles = scan.angle_min + valid_indices * scan.angle_increment
        points = ranges[valid_indices, None] * np.column_stack(
            [np.cos(angles), np.sin(angles), 0 * angles]
        )
        hits = odom_from_lidar.transform_points(points)[:, :2].astype(np.float64)
        return hits[np.hypot(hits[:, 0] - base.x, hits[:, 1] - base.y) > radius_m]
    return None
