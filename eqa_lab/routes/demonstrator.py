"""Simulates the operator who drives the robot while a route is taught."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from eqa_nav.routes.route import Route
from eqa_nav.routes.writer import RouteWriter
from sim_bridge.simulator import Simulator

# The paper's two cameras on the same base. One 0.2 s step covers its 0.05 m or 0.1 rad.
PAPER_FOLLOWER_ROBOT = Robot(
    height=1.35,
    max_speed=0.25,
    max_turn_rate=0.5,
    camera_height=0.4,
    camera_tilt=0.0,
    camera_fov=2.0944,
    image_width=320,
    image_height=240,
)
PAPER_TEACHER_ROBOT = replace(PAPER_FOLLOWER_ROBOT, camera_height=1.31)
_ENDPOINT_CLEARANCE_M = 0.4  # Preferred clearance of a route's endpoints.
_MIN_ROUTE_LENGTH_M = 8  # Lower bound of the sampled geodesic distance.
_MAX_ROUTE_LENGTH_M = 12  # Upper bound of the sampled geodesic distance.
_LENGTH_TOLERANCE_M = 0.2  # Goals within this distance error of the best one are candidates.


def render_view(simulator: Simulator, pose: Pose2D) -> Frame:
    """Render with the base at `pose`. The returned frame is posed in the scene frame."""
    simulator.reset_robot(pose)
    return simulator.observe().transform_pose(pose)


def teach_route(simulator: Simulator, poses: Sequence[Pose2D], writer: RouteWriter) -> Route:
    """Write a frame at each of `poses` (scene frame). The first pose is the route's origin."""
    start_from_scene = poses[0].inverse()
    for pose in poses:
        frame = render_view(simulator, pose).transform_pose(start_from_scene)
        writer.add_frame(frame, start_from_scene @ pose)
    return writer.finish_route()


def sample_route_endpoints(floor: GroundTruthFloor, rng: np.random.Generator) -> list[np.ndarray]:
    """Sample two clear positions 8 to 12 m apart, or as close to that as `floor` allows."""
    candidates = floor.list_positions(
        min(_ENDPOINT_CLEARANCE_M, float(floor.clearance[floor.reachable].max()))
    )
    start = candidates[rng.integers(len(candidates))]
    length_errors_m = np.abs(
        floor.compute_grid_distances(start, candidates)
        - rng.uniform(_MIN_ROUTE_LENGTH_M, _MAX_ROUTE_LENGTH_M)
    )
    return [
        start,
        rng.choice(candidates[length_errors_m <= length_errors_m.min() + _LENGTH_TOLERANCE_M]),
    ]
