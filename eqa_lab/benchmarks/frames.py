"""Rendered input for the benchmarks."""

import math
from collections.abc import Iterator
from dataclasses import replace

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, wrap_angle
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings, SimParameters
from sim_bridge.simulator import Simulator
from sim_bridge.simulator_factory import start_simulator


def render_start_frame(settings: Settings, width_px: int = 640, height_px: int = 480) -> Frame:
    """Render a `width_px` by `height_px` frame at the scene's start pose."""
    robot = replace(settings[Robot], image_width=width_px, image_height=height_px)
    return start_simulator(settings[SimParameters], robot).observe()


def render_frame_at(simulator: Simulator, start_pose: Pose2D, base_pose: Pose2D) -> Frame:
    """Render the frame at `base_pose`, in an odom frame whose origin is at `start_pose`."""
    simulator.reset_robot(start_pose @ base_pose)
    return simulator.observe().transform_pose(base_pose)


def render_full_rotation(settings: Settings, frame_count: int) -> Iterator[tuple[Pose2D, Frame]]:
    """Yield `frame_count` base poses (odom) and frames, for one rotation at the start pose."""
    simulator = start_simulator(settings[SimParameters], settings[Robot])
    start_pose = simulator.truth.pose
    for index in range(frame_count):
        base_pose = Pose2D(yaw=wrap_angle(math.tau * index / frame_count))
        yield base_pose, render_frame_at(simulator, start_pose, base_pose)
