"""Scalable workloads: a home, a route and a recording, each at a multiple of its default size."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from eqa_lab.benchmarks.bag_file import write_bag
from eqa_lab.benchmarks.frames import render_frame_at, render_full_rotation
from eqa_lab.episode_runner import Episode, run_episode
from eqa_lab.eqa.visibility import list_reachable_positions
from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.evaluation.null_vlm import NullVisionModel
from eqa_lab.session import Session
from eqa_nav.errors import JobAbortedError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import DetectionTargets
from eqa_nav.jobs.bag_pipeline import load_bag_into_memory
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.mapping.local_mapper import LocalMapper
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.perception.detector import Detector
from eqa_nav.perception.keyframes import Keyframe
from eqa_nav.robot import Robot
from eqa_nav.routes.destination import create_frame_destination
from eqa_nav.routes.planner_factory import RoutePlannerFactory
from eqa_nav.routes.planner_interface import RouteResult
from eqa_nav.routes.writer import RouteWriter
from eqa_nav.sensors.bag import BagReader
from eqa_nav.settings import Settings
from sim_bridge.builtin.scene import Scene, box
from sim_bridge.builtin.world import BuiltinSimulator

# A factory generates the input and returns a `Workload`. Calling that loads the input and returns
# a `StepRunner`, which calls its argument before the first and after the last step, and returns
# the step count.
StepRunner = Callable[[Callable[[], None]], int]
Workload = Callable[[], StepRunner]
# Not answerable from memory, so it forces a search.
_SEARCH_QUESTION = "How many suitcases are there?"
_ROUTE_LENGTH_M = 6.0
_LANE_LENGTH_M = 15.0
_LANE_SPACING_M = 3.1


def create_home_workload(
    settings: Settings, detector: Detector, scale: int, directory: Path
) -> Workload:
    """Search for 30 s with a memory of `scale` adjacent copies of the home and its objects."""
    settings = settings.with_overrides(correct_drift=False, max_job_time=30.0)
    session = Session(settings, detector=detector, model=NullVisionModel())
    simulator = session.simulator
    truth = simulator.truth
    start_pose = simulator.truth.pose
    tour = []
    positions = list_reachable_positions(truth.floor_plan, 0.2, 0.4)
    for room in truth.rooms:
        x, y = positions[np.linalg.norm(positions - np.mean(room.outline, axis=0), axis=1).argmin()]
        base_poses = [
            start_pose.inverse() @ Pose2D(x, y, quarter_turns * math.pi / 2)
            for quarter_turns in range(4)
        ]
        tour += [
            (base_pose, render_frame_at(simulator, start_pose, base_pose))
            for base_pose in base_poses
        ]
    extent_y_m, extent_x_m = (
        np.array(truth.floor_plan.reachable.shape) * truth.floor_plan.resolution_m
    )
    tile_indices = [(column, row) for row in (0, 1, -1, 2) for column in (0, 1, -1)][:scale]
    offsets = [
        start_pose.inverse() @ Pose2D(column * extent_x_m, row * extent_y_m) @ start_pose
        for column, row in tile_indices
    ]

    def load_workload() -> StepRunner:
        memory = SceneMemory(settings, detector)
        memory.set_detection_targets("", DetectionTargets())
        for offset, (base_pose, frame) in itertools.product(offsets, tour):
            frame_copy = replace(
                frame.transform_pose(offset), depth=frame.depth.copy(), color=frame.color.copy()
            )
            memory.add_keyframe(
                Keyframe(frame_copy, offset @ base_pose, at_rest=True).to_lazy_keyframe()
            )

        def run_search(record_time: Callable[[], None]) -> int:
            def run_with_memory(
                _: object, __: JobPipeline, robot: Robot, mission: Mission
            ) -> Episode:
                def handle_step(*_: object) -> None:
                    if pipeline.result is None:  # The last step only answers, so it is not timed.
                        record_time()

                pipeline = JobPipeline(settings, memory)
                return run_episode(simulator, pipeline, robot, mission, handle_step)

            return len(session.ask(_SEARCH_QUESTION, start_pose, run=run_with_memory).poses) - 2

        return run_search

    return load_workload


def create_route_workload(
    settings: Settings, detector: Detector, scale: int, directory: Path
) -> Workload:
    """Plan from the first meters of a serpentine corridor with cupboards to its far end."""
    settings = settings.with_overrides(image_width=160, image_height=120)
    length_m = _ROUTE_LENGTH_M * scale
    robot = settings[Robot]
    lane_count = math.ceil(length_m / _LANE_LENGTH_M)
    lane_length_m = min(length_m, _LANE_LENGTH_M)
    max_y = lane_count * _LANE_SPACING_M - 1.6
    waypoints = []
    parts = [box((-2, -1.5, -0.1), (lane_length_m + 2, max_y, 0))]
    parts += [box((-2, y, 0), (lane_length_m + 2, y + 0.1, 2.5)) for y in (-1.6, max_y)]
    parts += [box((x, -1.5, 0), (x + 0.1, max_y, 2.5)) for x in (-2.1, lane_length_m + 2)]
    for lane in range(lane_count):
        y = lane * _LANE_SPACING_M
        min_x = 0.5 if lane % 2 else -2.0
        waypoints += [(0.0, y), (lane_length_m, y)][:: -1 if lane % 2 else 1]
        parts.append(box((min_x, y + 1.5, 0), (min_x + lane_length_m + 1.5, y + 1.6, 2.5)))
        cupboard_xs = np.arange(1, lane_length_m - 1, 1.7).tolist()
        parts += [box((x, y + 0.9, 0), (x + 0.6, y + 1.5, 1.2)) for x in cupboard_xs]
    simulator = BuiltinSimulator(Scene(parts), robot)
    writer = RouteWriter(directory / "route")
    base_poses = GroundTruthFloor.create_for_routes(simulator.floor_plan).plan_teach_poses(
        waypoints
    )
    for base_pose in base_poses:
        writer.add_frame(render_frame_at(simulator, Pose2D(), base_pose), base_pose)
    taught_route = writer.finish_route()
    views = [
        (base_pose, render_frame_at(simulator, Pose2D(), base_pose))
        for base_pose in base_poses[:12]
    ]

    def load_workload() -> StepRunner:
        planner = RoutePlannerFactory(settings).create_planner(
            taught_route, create_frame_destination(taught_route, taught_route.frame_count - 1)
        )
        local_mapper = LocalMapper(robot, thorough=False)

        def follow_route(record_time: Callable[[], None]) -> int:
            record_time()
            for base_pose, view in views:
                percept = local_mapper.process_frame(
                    view.subsample_for_mapping(), base_pose, partial(replace, view)
                )
                if isinstance(
                    guidance := planner.compute_guidance(view, base_pose, percept.local_costmap),
                    RouteResult,
                ):
                    raise JobAbortedError(f"The benchmark's route was not followed: {guidance}")
            record_time()
            return len(views)

        return follow_route

    return load_workload


def create_bag_workload(
    settings: Settings, detector: Detector, scale: int, directory: Path
) -> Workload:
    """Build a scene memory from a recording of `scale` in-place rotations."""
    settings = settings.with_overrides(image_width=320, image_height=240, thorough=True)
    views = list(render_full_rotation(settings, 48)) * scale
    write_bag(directory / "bag", views)

    def load_workload() -> StepRunner:
        memory = SceneMemory(settings, detector)

        def process_bag(record_time: Callable[[], None]) -> int:
            record_time()
            load_bag_into_memory(BagReader(directory / "bag", settings), settings, memory)
            record_time()
            return len(views)

        return process_bag

    return load_workload
