"""Runs one job in a simulator, in one process."""

from collections.abc import Callable
from dataclasses import dataclass

from eqa_nav.answering.evidence import JobResult
from eqa_nav.geometry import Pose2D
from eqa_nav.job import Answer
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.motion import Odometry
from eqa_nav.robot import Robot
from sim_bridge.simulator import SIMULATION_PERIOD_S, Simulator


@dataclass(frozen=True, eq=False)
class Episode:
    """The result and trajectory of one job."""

    reply: JobResult
    poses: tuple[Pose2D, ...]  # Ground-truth pose at each step, in the scene frame.
    path_m: float
    collisions: int

    @property
    def answer(self) -> Answer:
        """The answer in the job's result."""
        return self.reply.answer


EpisodeRunner = Callable[..., Episode]  # Has the parameters of `run_episode`.


def run_episode(
    simulator: Simulator,
    pipeline: JobPipeline,
    robot: Robot,
    mission: Mission,
    on_step: Callable[[str, float], object] = lambda status, path_m: None,
) -> Episode:
    """Step `pipeline` and `simulator` alternately until `mission` has a result.

    `on_step` receives the current status and the path length so far, in meters.
    """
    truth = simulator.truth
    stride = robot.intrinsics.mapping_stride
    poses = []
    initial_path_m = truth.path_length_m
    initial_collision_count = truth.collision_count
    pipeline.start_job(mission, simulator.time)
    while pipeline.result is None:
        poses.append(truth.pose)
        odometry = Odometry(simulator.time, simulator.odometry, simulator.velocity)
        command = pipeline.process_readings(
            odometry, simulator.observe_depth(stride), simulator.observe
        )
        on_step(pipeline.goal.reason if pipeline.goal else "", truth.path_length_m - initial_path_m)
        simulator.step(command, SIMULATION_PERIOD_S)
    return Episode(
        pipeline.result,
        tuple(poses),
        truth.path_length_m - initial_path_m,
        truth.collision_count - initial_collision_count,
    )
