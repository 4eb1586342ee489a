"""Small scenes made of boxes, and a `JobPipeline` that drives in them."""

import numpy as np

from eqa_nav.geometry import Pose2D
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.jobs.question import QuestionModels
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.motion import Odometry
from eqa_nav.navigation.script import go_and_look, look_around
from eqa_nav.perception.detector import Proposals
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings
from sim_bridge.builtin.scene import Scene, box
from sim_bridge.builtin.world import BuiltinSimulator
from sim_bridge.simulator import SIMULATION_PERIOD_S

SMALL_IMAGE_SETTINGS = {"image_width": 160, "image_height": 120}
SOFA_COLOR_QUESTION = "What color is the sofa?"


def create_box_walls(min_x=-2.0, min_y=-2.0, max_x=5.0, max_y=2.0, min_z=0.0):
    return [
        box((min_x - 0.1, min_y, min_z), (min_x, max_y, 2.5)),
        box((max_x, min_y, min_z), (max_x + 0.1, max_y, 2.5)),
        box((min_x, min_y - 0.1, min_z), (max_x, min_y, 2.5)),
        box((min_x, max_y, min_z), (max_x, max_y + 0.1, 2.5)),
    ]


def create_room_simulator(*obstacles, robot=None, has_floor=True):
    """Create a 7 by 4 m room with the robot at the origin, facing the far wall 5 m away."""
    parts = [
        *create_box_walls(),
        *obstacles,
        *([box((-2, -2, -0.1), (5, 2, 0))] if has_floor else []),
    ]
    simulator = BuiltinSimulator(Scene(parts), robot or Robot(**SMALL_IMAGE_SETTINGS))
    simulator.reset_robot(Pose2D())
    return simulator


class NullDetector:
    """A detector that detects nothing, for driving tests."""

    def propose(self, color):
        return Proposals(np.zeros((1, 4), "f4"), np.zeros((1, 512), "f2"), np.full(1, -9, "f4"))

    def embed(self, names):
        return np.zeros((len(names), 512), "f4")


def create_waypoint_policy(*poses):
    def visit_waypoints(robot, question, state):
        yield from look_around(state)
        for pose in poses:
            yield from go_and_look(state, pose, "going")
        return str(state.outcome)

    return visit_waypoints


def iterate_pipeline(
    simulator,
    policy,
    frame_filter=lambda frame: frame,
    odometry_filter=lambda odometry: odometry,
    **overrides,
):
    """Yield the pipeline and each velocity command until the job ends.

    `frame_filter` and `odometry_filter` may corrupt the sensor data.
    """
    settings = Settings(SMALL_IMAGE_SETTINGS | {"max_pause": 3.0} | overrides)
    pipeline = JobPipeline(settings, SceneMemory(settings, NullDetector()))
    stride = settings[Robot].intrinsics.mapping_stride
    pipeline.start_job(
        QuestionModels(settings, policy=policy).create_mission(SOFA_COLOR_QUESTION),
        simulator.time,
    )
    while pipeline.result is None:
        odometry = odometry_filter(Odometry(simulator.time, simulator.odometry, simulator.velocity))
        command = pipeline.process_readings(
            odometry,
            frame_filter(simulator.observe_depth(stride)),
            lambda: frame_filter(simulator.observe()),
        )
        yield pipeline, command
        simulator.step(command, SIMULATION_PERIOD_S)


def run_to_completion(steps):
    return [pipeline for pipeline, _ in steps][-1]
