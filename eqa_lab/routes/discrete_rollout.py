"""The paper's control loop: RGB only, discrete steps, no collision guard. For simulation only."""

import math
from dataclasses import dataclass

from eqa_lab.routes.protocol import MAX_ROUTE_STEPS
from eqa_nav.geometry import Pose2D
from eqa_nav.routes.learned_planner import CostPredictor, has_arrived
from eqa_nav.routes.place_recognition import RouteLocalizer
from eqa_nav.routes.propagation import PropagationMap
from eqa_nav.routes.waypoints import WaypointController, compute_discrete_step
from sim_bridge.simulator import FloorPlan, Simulator, is_position_reachable

_SLIDE_ANGLES_RAD = [math.radians(angle) for angle in sorted(range(-80, 81, 10), key=abs)]


@dataclass(frozen=True)
class DiscreteRollout:
    """The trajectory of one episode."""

    poses: tuple[Pose2D, ...]
    collision_count: int
    stopped: bool  # True if the policy stopped before the step limit.


def step_with_sliding(plan: FloorPlan, pose: Pose2D, forward_m: float) -> Pose2D:
    """Step by `forward_m`, sliding along obstacles as the authors' Habitat agent does."""
    for angle_rad in _SLIDE_ANGLES_RAD:
        distance_m = forward_m * math.cos(angle_rad)
        next_pose = pose @ Pose2D(
            distance_m * math.cos(angle_rad), distance_m * math.sin(angle_rad)
        )
        if is_position_reachable(plan, next_pose.x, next_pose.y):
            return next_pose
    return pose


def run_discrete_rollout(
    simulator: Simulator,
    localizer: RouteLocalizer,
    propagation_map: PropagationMap,
    predictor: CostPredictor,
    controller: WaypointController,
) -> DiscreteRollout:
    """Localize, select the anchor, predict the costmap and step, until arrival is inferred."""
    poses = [simulator.truth.pose]
    collision_count = 0
    turn_rad = 0.0
    for _ in range(MAX_ROUTE_STEPS):
        color = simulator.observe().color
        submap = localizer.track_frame(color).submap
        prediction = predictor.predict_costs(color, submap, propagation_map.select_anchor(submap))
        if has_arrived(propagation_map, submap, prediction):
            return DiscreteRollout(tuple(poses), collision_count, True)
        forward_m, turn_rad = compute_discrete_step(controller(color, prediction.costs), turn_rad)
        rotated_pose = poses[-1] @ Pose2D(yaw=turn_rad)
        poses.append(step_with_sliding(simulator.truth.floor_plan, rotated_pose, forward_m))
        collision_count += poses[-1] != rotated_pose @ Pose2D(forward_m)
        simulator.reset_robot(poses[-1])
    return DiscreteRollout(tuple(poses), collision_count, False)
