#!/usr/bin/env python3
"""Asks the launch file's `question` once, and prints the answer."""

from eqa_nav.job import JobRequest, JobType
from eqa_nav.ros.job_client import JobClient
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.settings import LaunchParameters

_POLL_PERIOD_S = 0.1


class AskerNode(StageNode):
    """A separate node, so that a restarted supervisor does not receive the job again."""

    def __init__(self) -> None:
        super().__init__("asker")
        self._status = ""
        request = JobRequest(JobType.ASK, self.declare_group(LaunchParameters).question)
        self._report = JobClient(self).submit_job(request, self._handle_feedback)
        self._has_printed = False
        self.create_steady_timer(_POLL_PERIOD_S, self._print_result)

    def _handle_feedback(self, status: str, path_m: float) -> None:
        if status and status != self._status:
            self._status = status
            self.get_logger().info(f"{path_m:.1f} m: {status}")

    def _print_result(self) -> None:
        if self._report.done() and not self._has_printed:
            self._has_printed = True
            answer = self._report.result().result.answer  # A rejected question ends the node.
            print(f"Answer: {answer.answer or 'unknown'}. {answer.explanation}", flush=True)


if __name__ == "__main__":
    run_node(AskerNode)
