"""Benchmark: latency of the real-time graph on pre-rendered 640x480 frames, under detector load.

Frames are rendered at all headings of one position, and the base executes only the angular part of
each command. The policy therefore issues only rotation goals.
"""

import bisect
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from eqa_lab.arguments.questions import DEMO_QUESTION
from eqa_lab.benchmarks.frames import render_full_rotation
from eqa_lab.benchmarks.harness import build_result_row
from eqa_lab.launcher import GraphProcesses, require_ros, use_private_domain
from eqa_nav.errors import JobAbortedError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import JobRequest, JobType
from eqa_nav.language.question import Question
from eqa_nav.motion import Intent
from eqa_nav.navigation.script import Script, Situation, Step
from eqa_nav.robot import Robot
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.settings import Settings, TopicConfig

_MIN_DURATION_S = 2.0
_DRAIN_S = 0.5  # Extra time for the last frames to reach cmd_vel.
_GOAL_ROTATION_RAD = 2.5  # Yaw of each goal relative to the current pose.
_MIN_REMAINING_ROTATION_RAD = 1  # Below this, the next goal is issued.
_VIEW_COUNT = 90
_MAX_LATENCY_S = 0.1
_WARM_UP_S = 4.0
_TIMEOUT_S = 300.0


def rotate_continuously(robot: Robot, question: Question, state: Situation) -> Script:
    """A policy that rotates in place and never terminates."""
    while True:
        step = Step(Intent.TURN, state.pose @ Pose2D(yaw=_GOAL_ROTATION_RAD), "turning")
        while abs(state.pose.turn_to(step.pose)) > _MIN_REMAINING_ROTATION_RAD:
            yield step


def _compute_latency(
    sent_time: float, costmap_time: float, commands: list[tuple[float, float]]
) -> float:
    """Return the seconds from `sent_time` to the first command begun after `costmap_time`.

    `commands` holds sorted (start time, publication time) pairs. The result is inf if no command
    follows.
    """
    command_index = bisect.bisect(commands, (costmap_time,))
    return commands[command_index][1] - sent_time if command_index < len(commands) else math.inf


def measure_performance(settings: Settings, duration_s: float) -> Iterator[dict[str, Any]]:
    """Measure for `duration_s`, after a warm-up period of rotation."""
    require_ros()
    use_private_domain()
    from eqa_nav.ros.client_node import open_client_node
    from eqa_nav.ros.job_client import JobClient
    from eqa_nav.ros.replay_base import ReplayBase

    duration_s = max(duration_s, _MIN_DURATION_S)
    settings = Settings({"frame_rate": 15.0} | settings.values).with_overrides(
        image_width=640,
        image_height=480,
        realtime=True,
        thorough=True,  # The detector processes every keyframe, so it is never idle.
        max_pause=_TIMEOUT_S,
        policy=f"{__name__}:{rotate_continuously.__name__}",
    )
    views = list(render_full_rotation(settings, _VIEW_COUNT))
    graph = build_sim_graph(settings)
    graph = replace(graph, nodes=tuple(name for name in graph.nodes if name != "sim_bridge"))
    with (
        GraphProcesses(graph) as processes,
        open_client_node("_bench", settings[TopicConfig]) as node,
    ):
        base = ReplayBase(settings, views)
        node.executor.add_node(base)
        report = JobClient(node).submit_job(JobRequest(JobType.ASK, DEMO_QUESTION))
        deadline = time.time() + _TIMEOUT_S

        def spin_until(condition: Callable[[], object]) -> None:
            while not condition():
                node.executor.spin_once(timeout_sec=0.05)
                processes.check_nodes()
                if report.done() or time.time() > deadline:
                    reason = (
                        report.result().result.answer.explanation
                        if report.done()
                        else "It did not start."
                    )
                    raise JobAbortedError(
                        f"The robot stopped rotating during the benchmark. {reason}"
                    )

        node_processes = [psutil.Process(process.pid) for process in processes.running.values()]
        spin_until(lambda: time.time() > base.motion_start_time + _WARM_UP_S)
        start_time = time.time()
        initial_cpu_s = [sum(process.cpu_times()[:2]) for process in node_processes]
        deadline = start_time + duration_s + _TIMEOUT_S
        spin_until(lambda: time.time() > start_time + duration_s + _DRAIN_S)
        core_usage = (
            np.array([sum(process.cpu_times()[:2]) for process in node_processes]) - initial_cpu_s
        ) / (time.time() - start_time)
        memory_bytes = sum(process.memory_full_info().pss for process in node_processes)
        base.destroy_node()
    frame_stamps = [
        stamp for stamp in base.frame_stamps if start_time <= stamp < start_time + duration_s
    ]
    costmap_times = [
        base.costmap_arrival_times.get(round(stamp, 4), math.inf) for stamp in frame_stamps
    ]
    latencies_s = [
        _compute_latency(*pair, base.command_times)
        for pair in zip(frame_stamps, costmap_times, strict=True)
    ]
    # A dropped frame has infinite latency, which is clipped to `duration_s`.
    p95_latency_s = float(np.percentile(np.minimum(latencies_s, duration_s), 95, method="higher"))
    description = "A 640x480 frame to cmd_vel, 95th percentile"
    yield build_result_row(
        "obstacle_path", description, p95_latency_s, "the limit", _MAX_LATENCY_S
    ) | {
        "also": {
            "frames_sent_per_s": len(frame_stamps) / duration_s,
            "frames_mapped_per_s": np.isfinite(costmap_times).sum() / duration_s,
            "share_within_limit": float(np.mean(np.less_equal(latencies_s, _MAX_LATENCY_S))),
            "median_s": float(np.median(np.minimum(latencies_s, duration_s))),
            "graph_memory_gb": memory_bytes / 1e9,
            "graph_cores": float(core_usage.sum()),
            "detector_cores": float(core_usage[graph.nodes.index("scene_memory")]),
        }
    }
