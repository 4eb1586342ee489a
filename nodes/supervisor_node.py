#!/usr/bin/env python3
"""Accepts users' jobs, and publishes the current job and its lease."""

import time
from dataclasses import replace

from eqa_nav.answering.evidence import JobResult
from eqa_nav.errors import InputError
from eqa_nav.job import MAX_JOB_TEXT_LENGTH, JobRequest, JobType
from eqa_nav.jobs.supervisor import Supervisor
from eqa_nav.motion import Goal
from eqa_nav.ros import topics
from eqa_nav.ros.graph import PASSIVE_NODES, get_robot_node_names
from eqa_nav.ros.job_server import JobServer
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.safety.heartbeat_monitor import Heartbeat, HeartbeatMonitor
from eqa_nav.settings import SupervisorParameters

_STARTUP_GRACE_PERIOD_S = 20.0  # Missing nodes and topics are not logged during start-up.
_LEASE_RENEWAL_FRACTION = 0.7  # Of node_timeout, so that the job is sent before the lease expires.
_WATCHDOG_PERIOD_S = 0.05


class SupervisorNode(StageNode):
    """Renews the lease on every goal from the policy, as long as all nodes are alive."""

    def __init__(self) -> None:
        super().__init__("supervisor")
        parameters = self.declare_group(SupervisorParameters)
        self._supervisor = supervisor = Supervisor(parameters, self._finish_job)
        self._node_timeout_s = parameters.node_timeout
        node_names = (
            (*PASSIVE_NODES, "bag_player")
            if self.bag_path
            else get_robot_node_names(self.topic_config)
        )
        self._heartbeat_monitor = HeartbeatMonitor(node_names, self._node_timeout_s)
        self._job_server = JobServer(self, self._start_job, self._cancel_job)
        self._publish_job = self.create_typed_publisher(topics.JOB)
        self._last_goal_time = -1e9
        self._start_time = time.monotonic()
        subscribe = self.create_typed_subscription
        subscribe(topics.GUARD_STATUS, supervisor.handle_guard_status)
        subscribe(topics.HEARTBEAT, self._handle_heartbeat)
        subscribe(
            topics.JOB_ACKNOWLEDGEMENT,
            lambda value: supervisor.handle_acknowledgement(value, self.get_steady_time()),
        )
        subscribe(topics.MISSION_RESULT, supervisor.handle_result)
        subscribe(
            topics.VELOCITY_COMMAND,
            lambda command: supervisor.handle_pose(command.pose, self.get_steady_time()),
        )
        subscribe(topics.GOAL, self._handle_goal)
        self.create_steady_timer(_WATCHDOG_PERIOD_S, self._run_watchdog)

    def _start_job(self, request: JobRequest) -> None:
        if self.bag_path and request.job_type is not JobType.ASK:
            raise InputError("A recording can only be asked questions.")
        request = replace(request, text=request.text[: MAX_JOB_TEXT_LENGTH + 1])
        self._supervisor.start_job(request, self.get_steady_time())

    def _cancel_job(self) -> None:
        self._supervisor.abort_job("Cancelled.")

    def _finish_job(self, result: JobResult) -> None:
        self._renew_lease()  # Withdraw the lease before anything else.
        self._job_server.publish_result(result, self._supervisor.path_length_m)

    def _handle_heartbeat(self, heartbeat: Heartbeat) -> None:
        if self._heartbeat_monitor.record_heartbeat(heartbeat, time.monotonic()):
            self._supervisor.abort_job(f"Gave up: {heartbeat.node} has restarted.")

    def _handle_goal(self, goal: Goal) -> None:
        self._last_goal_time = time.monotonic()
        self._supervisor.handle_goal(goal, self.get_steady_time())
        self._renew_lease()

    def _run_watchdog(self) -> None:
        if self._job_server.is_cancel_requested:
            self._cancel_job()
        if time.monotonic() - self._last_goal_time > _LEASE_RENEWAL_FRACTION * self._node_timeout_s:
            self._renew_lease("No node gives goals.")

    def _renew_lease(self, goal_fault: str = "") -> None:
        supervisor = self._supervisor
        fault = self._heartbeat_monitor.get_fault(time.monotonic()) or goal_fault
        job = supervisor.update_job(self.get_steady_time(), fault)
        graph_started = self._heartbeat_monitor.have_all_started
        self._publish_job(replace(job, stamp=self.get_ros_time(), graph_started=graph_started))
        if job.job_id:
            status = job.note or supervisor.activity
            self._job_server.publish_feedback(status, supervisor.path_length_m)
        if job.job_id or time.monotonic() - self._start_time > _STARTUP_GRACE_PERIOD_S:
            self.log_fault_once(fault)


if __name__ == "__main__":
    run_node(SupervisorNode)
