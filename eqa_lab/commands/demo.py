"""`eqa-nav demo`: answers one question with the full graph, and saves evidence and a video."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from eqa_lab.episode_runner import Episode
from eqa_lab.launcher import GraphProcesses, is_ros_available, use_private_domain
from eqa_lab.output import create_numbered_file, create_output_directory, report_answer
from eqa_lab.progress import ProgressPrinter
from eqa_lab.session import Session
from eqa_lab.video import VideoWriter
from eqa_lab.view.command_integration import open_episode_runner, open_graph_view
from eqa_nav.answering.evidence import JobResult
from eqa_nav.geometry import Pose2D
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.language.parser import parse_question
from eqa_nav.mapping.scene import Scene
from eqa_nav.robot import Robot
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.settings import Settings, TopicConfig
from sim_bridge.simulator import Simulator

_ANSWER_DISPLAY_S = 3.0  # Duration for which the video shows the answer.

_FrameCallback = Callable[[NDArray[np.uint8], Scene | None, Pose2D], None]
# Job result, scene, path length in meters, collision count and node names.
_DemoResult = tuple[JobResult, Scene | None, float, int, list[str]]


def _run_with_ros(
    arguments: Namespace,
    settings: Settings,
    progress: ProgressPrinter,
    record_frame: _FrameCallback,
    exit_stack: ExitStack,
) -> _DemoResult:
    from eqa_nav.ros.live_question import run_live_question

    print("Starting the ROS 2 graph.", file=sys.stderr)
    use_private_domain()
    processes = exit_stack.enter_context(GraphProcesses(build_sim_graph(settings)))
    exit_stack.enter_context(open_graph_view(arguments, settings))
    graph_run = run_live_question(
        settings[TopicConfig], arguments.text, progress, record_frame, processes.check_nodes
    )
    return (
        graph_run.result,
        graph_run.scene,
        graph_run.path_m,
        graph_run.collisions,
        graph_run.nodes,
    )


def _run_in_process(
    arguments: Namespace,
    settings: Settings,
    progress: ProgressPrinter,
    record_frame: _FrameCallback,
    exit_stack: ExitStack,
) -> _DemoResult:
    print("ROS 2 is not available here, so the demo runs in one process.", file=sys.stderr)
    session = exit_stack.enter_context(Session(settings))
    runner = exit_stack.enter_context(open_episode_runner(arguments, settings))

    def run_recorded_episode(
        simulator: Simulator, pipeline: JobPipeline, robot: Robot, mission: Mission
    ) -> Episode:
        def handle_step(status: str, path_m: float) -> None:
            progress(status, path_m)
            record_frame(simulator.observe().color, pipeline.scene, simulator.odometry)

        return runner(simulator, pipeline, robot, mission, handle_step)

    episode = session.ask(arguments.text, run=run_recorded_episode)
    return episode.reply, session.memory.build_scene(), episode.path_m, episode.collisions, []


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Run on ROS if it is available. Validate the input first, so an error is printed once."""
    question = arguments.text
    progress = ProgressPrinter()
    parse_question(question)
    with Session(settings):
        video_path = create_numbered_file(create_output_directory(arguments.out), "video", ".mp4")
    with ExitStack() as exit_stack:
        with VideoWriter(video_path, question) as video:

            def record_frame(color: NDArray[np.uint8], scene: Scene | None, pose: Pose2D) -> None:
                if progress.status:
                    video.add_frame(color, scene, pose, progress.status)

            run_demo = _run_with_ros if is_ros_available() else _run_in_process
            result, scene, path_m, collisions, node_names = run_demo(
                arguments, settings, progress, record_frame, exit_stack
            )
            video.add_frame(
                result.evidence, scene, None, result.answer.explanation, _ANSWER_DISPLAY_S
            )
        report_answer(
            result,
            arguments.out,
            arguments.json,
            path_m,
            collisions,
            video=str(video_path),
            nodes=node_names,
        )
