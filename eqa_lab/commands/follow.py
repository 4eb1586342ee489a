"""`eqa-nav follow`: drives to a goal on a taught route, in a simulator or a running graph."""

import json
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from eqa_lab.episode_runner import Episode
from eqa_lab.launcher import join_graph
from eqa_lab.output import create_output_directory, save_evidence
from eqa_lab.progress import ProgressPrinter
from eqa_lab.view.command_integration import open_episode_runner
from eqa_nav.answering.evidence import JobResult
from eqa_nav.errors import ParameterError
from eqa_nav.job import AnswerStatus, JobRequest, JobType
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.jobs.route import RouteMission
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.robot import Robot
from eqa_nav.routes.planner_factory import PROPAGATION_MAP_PREFIX, RoutePlannerFactory
from eqa_nav.routes.route import open_route
from eqa_nav.settings import Settings, SimParameters, TopicConfig


def _follow_in_scene(
    arguments: Namespace,
    settings: Settings,
    run_episode: Callable[..., Episode],
    exit_stack: ExitStack,
) -> None:
    from sim_bridge.scenes import check_scene
    from sim_bridge.simulator_factory import start_simulator

    route = open_route(arguments.route)
    planner_factory = RoutePlannerFactory(settings)
    robot = settings[Robot]
    check_scene(settings[SimParameters].scene)
    destination, propagation_map = planner_factory.resolve_destination(route, arguments.to)
    mission = RouteMission(
        destination.name, planner_factory.create_planner(route, destination, propagation_map), robot
    )
    simulator = start_simulator(settings[SimParameters], robot)
    memory = exit_stack.enter_context(closing(SceneMemory(settings, planner_factory.detector)))
    episode = run_episode(
        simulator, JobPipeline(settings, memory), robot, mission, ProgressPrinter()
    )
    pose = simulator.truth.pose
    rounded_pose = np.round([pose.x, pose.y, pose.yaw], 2).tolist()
    _report_result(
        arguments, episode.reply, episode.path_m, collisions=episode.collisions, pose=rounded_pose
    )


def _follow_in_graph(arguments: Namespace, settings: Settings) -> None:
    join_graph(arguments.loopback)
    from eqa_nav.ros.client_node import open_client_node
    from eqa_nav.ros.job_client import JobClient

    goal_spec = arguments.to.strip()
    # The graph has a different working directory, so paths are made absolute.
    if goal_spec.lower().startswith(PROPAGATION_MAP_PREFIX):
        map_path = Path(goal_spec[len(PROPAGATION_MAP_PREFIX) :]).expanduser().absolute()
        goal_spec = f"{PROPAGATION_MAP_PREFIX}{map_path}"
    request = JobRequest(JobType.ROUTE, goal_spec, str(arguments.route.expanduser().absolute()))
    with open_client_node("route_client", settings[TopicConfig]) as node:
        report = JobClient(node).run_job(request, ProgressPrinter())
    _report_result(arguments, report.result, report.path_m)


def _report_result(
    arguments: Namespace, result: JobResult, path_m: float, **extra_fields: object
) -> None:
    answer = result.answer
    row: dict[str, Any] = {
        "outcome": answer.answer or "stopped",
        "explanation": answer.explanation,
        "path_m": round(path_m, 2),
        **extra_fields,
        "success": answer.status is AnswerStatus.SUCCEEDED,
        "evidence": str(save_evidence(result, arguments.out)) if result.evidence.size else None,
    }
    text = "{outcome}: {explanation}\n  drove: {path_m:.1f} m\n  evidence: {evidence}".format(**row)
    print(json.dumps(row) if arguments.json else text, flush=True)


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Follow the route, and print the outcome."""
    create_output_directory(arguments.out)
    if arguments.scene is not None:
        with ExitStack() as exit_stack, open_episode_runner(arguments, settings) as run_episode:
            _follow_in_scene(arguments, settings, run_episode, exit_stack)
    elif arguments.view:
        raise ParameterError("--view requires --scene. Use `eqa-nav view` for a running graph.")
    else:
        _follow_in_graph(arguments, settings)
