"""Infers from the graph's regular outputs when it has finished processing a timestamp."""

from collections.abc import Callable
from typing import Any

from eqa_nav.ros import topics
from eqa_nav.ros.node import LatestValue, StageNode


class LockstepMonitor:
    """Monitors the last output of each processing chain that the sensor messages trigger."""

    def __init__(self, node: StageNode, output_callback: Callable[[], None]) -> None:
        self._health = node.subscribe_latest(topics.CAMERA_HEALTH, output_callback)
        self._costmap = node.subscribe_latest(topics.COSTMAP, output_callback)
        self._job = node.subscribe_latest(topics.JOB, output_callback)
        self._guard_status = node.subscribe_latest(topics.GUARD_STATUS, output_callback)

    @property
    def is_idle(self) -> bool:
        """Whether no job holds the lease."""
        return self._job.latest is None or not self._job.latest.leased

    def has_missed_stamp(self, stamp: float) -> bool:
        """Return whether a sensor consumer has not responded to `stamp`, as after a late start."""
        return not all(
            _has_reached_stamp(latest_value, stamp)
            for latest_value in (self._health, self._job, self._guard_status)
        )

    def has_processed_stamp(self, stamp: float) -> bool:
        """Return whether all stages, including the scene memory, have processed `stamp`."""
        health = self._health.latest
        return (
            health is not None
            and not self.has_missed_stamp(stamp)
            and _has_reached_stamp(self._costmap, health.keyframe_stamp)
        )


def _has_reached_stamp(latest_value: LatestValue[Any], stamp: float) -> bool:
    return latest_value.latest is not None and latest_value.latest.stamp > stamp - 1e-6
