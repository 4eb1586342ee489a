"""Route following through the real controller and guard, with a lower camera than the teacher's."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest
from support.box_scenes import NullDetector, create_room_simulator
from support.route_scenes import (
    CLOSED_DOOR_PART,
    ROUTE_END,
    ROUTE_START,
    SMALL_FOLLOWER_ROBOT,
    compute_route_poses,
    create_route_simulator,
)

from eqa_lab.cli import main
from eqa_lab.episode_runner import run_episode
from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.routes.protocol import OracleLocalizer, compute_route_metrics
from eqa_nav.geometry import Pose2D, Velocity
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.jobs.route import RouteMission
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.routes.planner_factory import RoutePlannerFactory
from eqa_nav.routes.route import Route
from eqa_nav.settings import Settings
from sim_bridge.builtin.scene import box
from sim_bridge.noise_model import NoisySimulator

SETTINGS = Settings(asdict(SMALL_FOLLOWER_ROBOT))


def follow_route(
    route: Route, destination_text, simulator, start, executor=None, step_callback=lambda *_: None
):
    simulator.reset_robot(start)
    factory = RoutePlannerFactory(SETTINGS)
    costmaps = []
    destination, _ = factory.resolve_destination(route, destination_text)
    oracle = OracleLocalizer(compute_route_poses(), lambda: simulator.truth.pose)
    planner = factory.create_planner(route, destination, localizer=oracle)
    mission = RouteMission(
        destination.name, planner, SMALL_FOLLOWER_ROBOT, costmaps.append, executor
    )
    pipeline = JobPipeline(SETTINGS, SceneMemory(SETTINGS, NullDetector()))
    episode = run_episode(simulator, pipeline, SMALL_FOLLOWER_ROBOT, mission, step_callback)
    assert episode.collisions == 0
    return episode.reply.answer.answer, simulator.truth.pose, costmaps


def test_mission_follows_route_backward_with_sensor_noise(taught_route: Route):
    start = Pose2D(ROUTE_END[0] - 0.3, ROUTE_END[1] + 0.2, 2.0)
    outcome, pose, costmaps = follow_route(
        taught_route,
        "start",
        NoisySimulator(create_route_simulator(SMALL_FOLLOWER_ROBOT), SMALL_FOLLOWER_ROBOT),
        start,
    )
    assert outcome == "arrived" and pose.distance_to(Pose2D(*ROUTE_START)) < 0.3
    assert abs(pose.turn_to(compute_route_poses()[0])) < 0.2
    assert {costs.shape for costs in costmaps} == {(16, 16)}
    assert costmaps[0].min() > costmaps[-1].min() + 2


def test_mission_avoids_new_obstacle_to_reach_pixel_goal(taught_route: Route):
    frame_index = taught_route.frame_count // 2
    colors = taught_route.read_color(frame_index).astype(int)
    y, x = np.median(np.argwhere(colors[..., 1] > colors[..., 0] + 40), axis=0).astype(int)
    simulator = create_route_simulator(SMALL_FOLLOWER_ROBOT, box((0.2, -0.1, 0), (0.6, 0.3, 0.5)))
    outcome, pose, _ = follow_route(
        taught_route, f"pixel:{frame_index},{x},{y}", simulator, Pose2D(*ROUTE_START)
    )
    assert outcome == "arrived" and 3.8 < pose.x < 4.4 and pose.y > 0.4 and abs(pose.yaw) < 0.9


def test_mission_reports_blocked_and_stops_at_closed_door(taught_route: Route):
    simulator = create_route_simulator(SMALL_FOLLOWER_ROBOT, CLOSED_DOOR_PART)
    outcome, pose, _ = follow_route(taught_route, "end", simulator, Pose2D(*ROUTE_START))
    assert outcome == "blocked" and 0.3 < pose.x < 1.9 and simulator.velocity.linear == 0


def test_mission_reports_lost_without_driving_when_off_route(taught_route: Route):
    simulator = create_room_simulator(
        replace(box((1, -2, 0), (2, -1, 1)), color=(0.8, 0.8, 0.1)), robot=SMALL_FOLLOWER_ROBOT
    )
    assert follow_route(taught_route, "end", simulator, Pose2D())[0] == "lost"
    assert simulator.path_length_m == 0 and simulator.velocity == Velocity()


def test_mission_arrives_with_background_planning(taught_route: Route):
    with ThreadPoolExecutor(1) as executor:

        class DelayedExecutor:
            """Completes each task by the next step, regardless of machine load."""

            def submit(self, function):
                return executor.submit(lambda: (time.sleep(0.01), function())[1])

        def wait_for_executor(*_):
            executor.submit(int).result()

        outcome, pose, _ = follow_route(
            taught_route,
            "frame:8",
            create_route_simulator(SMALL_FOLLOWER_ROBOT),
            Pose2D(*ROUTE_START),
            DelayedExecutor(),
            wait_for_executor,
        )
    assert outcome == "arrived" and pose.distance_to(compute_route_poses()[8]) < 0.2


def test_follow_command_reaches_named_object_by_retrieval(tmp_path, capsys):
    from sim_bridge.homes import describe_home

    common_arguments = [
        str(tmp_path / "route"),
        "--scene",
        "home:2001",
        "--json",
        "--out",
        str(tmp_path),
    ]
    assert (
        main(["teach", *common_arguments, "--through", "12.3,-2.2", "--set", "start=11.4,-1,-1"])
        == 0
    )
    assert main(["follow", *common_arguments, "--to", "the Sofa", "--set", "start=11.4,-1,-1"]) == 0
    row = json.loads(capsys.readouterr().out.splitlines()[-1])
    sofa = next(
        scene_object for scene_object in describe_home(2001)[0] if scene_object.category == "sofa"
    )
    position = np.array(row["pose"][:2])
    assert row["outcome"] == "arrived" and row["collisions"] == 0
    assert np.linalg.norm(position - position.clip(sofa.low[:2], sofa.high[:2])) < 0.7


def test_route_metrics_match_paper_definitions():
    assert compute_route_metrics(5.0, 0.5, 9.5, False) == {"success": True, "spl": 0.5, "sspl": 1.0}
    assert compute_route_metrics(6.0, 1.5, 6.0, False) == {
        "success": False,
        "spl": 0,
        "sspl": pytest.approx(0.6),
    }
    assert compute_route_metrics(6.0, 1.5, 4.0, True)["spl"] == 1.0


def test_geodesic_distance_is_not_overestimated():
    floor = GroundTruthFloor.create_for_routes(create_room_simulator().floor_plan)
    assert floor.compute_geodesic_distance((-1, -1), (4, 1)) == pytest.approx(
        math.hypot(5, 2), abs=0.05
    )
