"""Converts message timestamps, and detects a reset of their clock."""

from typing import Any

_TIME_RESET_THRESHOLD_S = 1  # A smaller backward jump is a message that arrived out of order.


def stamp_to_seconds(stamp: Any) -> float:
    """Convert `stamp`, a `builtin_interfaces/Time`, to seconds."""
    return stamp.sec + stamp.nanosec / 1e9


def is_time_reset(stamp_s: float, latest_stamp_s: float) -> bool:
    """Return whether `stamp_s` is so far before `latest_stamp_s` that the clock has restarted.

    This happens when a bag loops or a simulator restarts.
    """
    return stamp_s < latest_stamp_s - _TIME_RESET_THRESHOLD_S
