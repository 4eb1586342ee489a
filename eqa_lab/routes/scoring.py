"""Runs and scores one episode of `eval routes`."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from PIL import Image

from eqa_lab.episode_runner import run_episode
from eqa_lab.evaluation.runner import Record
from eqa_lab.reports.episode_map import save_episode_map
from eqa_lab.routes.demonstrator import PAPER_FOLLOWER_ROBOT
from eqa_lab.routes.discrete_rollout import run_discrete_rollout
from eqa_lab.routes.protocol import (
    MAX_ROUTE_STEPS,
    OracleLocalizer,
    compute_route_metrics,
    load_route_home,
    poses_to_positions,
)
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.jobs.route import RouteMission
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.routes.place_recognition import RetrievalLocalizer
from eqa_nav.routes.planner_factory import RoutePlannerFactory
from eqa_nav.routes.route import compute_polyline_length
from eqa_nav.settings import RouteParameters, Settings, SimParameters
from sim_bridge.noise_model import NoisySimulator
from sim_bridge.simulator import SIMULATION_PERIOD_S, Simulator

_load_cached_home = lru_cache(1)(load_route_home)


@dataclass(frozen=True)
class RouteMethod:
    """The configuration under evaluation."""

    setting_values: tuple[tuple[str, object], ...]  # (name, value) pairs.
    localizer: str
    # Send the robot to the route's other end, but score against the true goal.
    wrong_goal: bool

    @property
    def settings(self) -> Settings:
        """The protocol's robot and budget, with any other parameters that were set."""
        budget = {"max_job_time": MAX_ROUTE_STEPS * SIMULATION_PERIOD_S, "memory": ""}
        return Settings(
            {"detector_threads": 1}
            | dict(self.setting_values)
            | asdict(PAPER_FOLLOWER_ROBOT)
            | budget
        )


@lru_cache(1)
def _get_planner_factory(method: RouteMethod) -> RoutePlannerFactory:
    return RoutePlannerFactory(method.settings)


def score_route_task(
    method: RouteMethod, task: tuple[int, str, str], evidence_path: Path
) -> Record:
    """Run and score `task`, which is (home seed, split, task name)."""
    seed, split, task_name = task
    home = _load_cached_home(seed, split)
    factory = _get_planner_factory(method)
    settings = method.settings
    trial = home.trials[task_name]
    parameters = settings[RouteParameters]
    route = home.load_route(trial)
    truth = home.follower.truth
    other_end = "end" if trial.destination_text == "start" else "start"
    destination, _ = factory.resolve_destination(
        route, other_end if method.wrong_goal else trial.destination_text
    )
    localizer = (
        OracleLocalizer(trial.taught_poses[: trial.frame_count], lambda: truth.pose)
        if method.localizer == "oracle"
        else RetrievalLocalizer(route, factory.encoder)
    )
    has_noise = settings[SimParameters].noise
    simulator: Simulator = (
        NoisySimulator(home.follower, PAPER_FOLLOWER_ROBOT) if has_noise else home.follower
    )
    simulator.reset_robot(trial.start)
    if parameters.route_planner == parameters.route_controller == "learned":
        predictor = factory.create_predictor(route)
        propagation_map = factory.build_propagation_map(route, destination, predictor)
        rollout = run_discrete_rollout(
            simulator, localizer, propagation_map, predictor, factory.create_controller()
        )
        poses = rollout.poses
        collision_count = rollout.collision_count
        outcome = "arrived" if rollout.stopped else ""
    else:
        planner = factory.create_planner(route, destination, localizer=localizer)
        pipeline = JobPipeline(settings, SceneMemory(settings, factory.detector))
        mission = RouteMission(destination.name, planner, PAPER_FOLLOWER_ROBOT)
        episode = run_episode(simulator, pipeline, PAPER_FOLLOWER_ROBOT, mission)
        poses = episode.poses
        collision_count = episode.collisions
        outcome = episode.reply.answer.answer
    Image.fromarray(simulator.observe().color).save(evidence_path)
    save_episode_map(
        evidence_path, truth, poses, [trial.goal.tolist()], trial.taught_poses[: trial.frame_count]
    )
    path = poses_to_positions(poses)
    start_distance_m, final_distance_m = (
        home.floor.compute_geodesic_distance(xy, trial.goal) for xy in (path[0], path[-1])
    )
    record: Record = {
        "task": task_name,
        "scene": f"home:{home.seed}",
        "to": trial.destination_text,
        "outcome": outcome or "out of steps",
        **compute_route_metrics(
            start_distance_m,
            final_distance_m,
            compute_polyline_length(path),
            trial.scales_success_radius,
        ),
        "d_0": start_distance_m,
        "d_T": final_distance_m,
        "path_m": compute_polyline_length(path),
        "steps": len(poses),
        "collisions": collision_count,
    }
    if not record["success"]:
        record["cause"] = "stopped elsewhere" if outcome == "arrived" else record["outcome"]
    return record
