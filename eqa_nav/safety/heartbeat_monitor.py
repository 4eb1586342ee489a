"""Detects missing, unresponsive and restarted nodes from their heartbeats."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Heartbeat:
    """A node's periodic liveness message."""

    node: str
    instance: str  # unique to each process start
    fault: str  # what the node is waiting for, or ""


class HeartbeatMonitor:
    """Monitors the heartbeats of the nodes that a job needs. `now` is steady time, in seconds."""

    def __init__(self, node_names: Iterable[str], timeout_s: float) -> None:
        self._node_names = tuple(node_names)
        self._timeout_s = timeout_s
        self._latest_heartbeats: dict[str, tuple[Heartbeat, float]] = {}

    @property
    def have_all_started(self) -> bool:
        """Whether every node has sent at least one heartbeat."""
        return self._latest_heartbeats.keys() == set(self._node_names)

    def record_heartbeat(self, heartbeat: Heartbeat, now: float) -> bool:
        """Record `heartbeat`, and return whether its node has restarted."""
        if heartbeat.node not in self._node_names:
            return False
        previous = self._latest_heartbeats.get(heartbeat.node)
        self._latest_heartbeats[heartbeat.node] = heartbeat, now
        return previous is not None and previous[0].instance != heartbeat.instance

    def get_fault(self, now: float) -> str:
        """Describe a missing or timed-out node, or else the nodes' own faults. "" means none."""
        for node_name in self._node_names:
            if node_name not in self._latest_heartbeats:
                return f"{node_name} has not started."
        for node_name in self._node_names:
            if now - self._latest_heartbeats[node_name][1] > self._timeout_s:
                return f"{node_name} is silent."
        return " ".join(
            filter(
                None,
                (self._latest_heartbeats[node_name][0].fault for node_name in self._node_names),
            )
        )
