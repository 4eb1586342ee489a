"""The default route planner: geodesic cost from depth. It needs no training."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import LETHAL, UNKNOWN, Costmap, compute_distance_field, resample_costs
from eqa_nav.robot import Robot
from eqa_nav.routes.destination import Destination
from eqa_nav.routes.patches import PatchCosts, PatchGrid, compute_patch_points
from eqa_nav.routes.place_recognition import RouteLocalizer
from eqa_nav.routes.planner_interface import (
    RouteGuidance,
    RouteOutcome,
    RouteResult,
    transform_path,
)
from eqa_nav.routes.propagation import Anchor, WindowDecoder
from eqa_nav.routes.registration import RouteRegistrar
from eqa_nav.routes.route import Route, compute_polyline_length
from eqa_nav.routes.traversability import GeodesicCostField, TraversabilityMap, TraversalPlan

_POSE_GOAL_TOLERANCE_M = 0.6  # Maximum final distance from a taught pose.
_OBJECT_GOAL_TOLERANCE_M = 1.5  # Maximum final distance from an object.
_OBSTACLE_CONFIRMATION_RANGE_M = 1.2  # An obstacle within this path length is confirmed.
_MAX_CONFLICTING_VIEWS = 5  # Consecutive conflicting views after which the robot is lost.
_VIEW_CONFLICT_FRACTION = 0.5  # A view conflicts above this fraction of conflicting points.
_VIEW_CONFLICT_COUNT = 20  # It must also exceed this number of conflicting points.


class DepthPlanner:
    """Overlays the live costmap on the taught costmap and plans across the result."""

    def __init__(
        self, route: Route, destination: Destination, localizer: RouteLocalizer, robot: Robot
    ) -> None:
        self._destination = destination
        self._localizer = localizer
        self._traversability = TraversabilityMap(route, robot)
        self._radius_m = robot.radius
        self._registrar = RouteRegistrar(route, self._traversability.costmap)
        self._taught_pose = route.base_poses[destination.frame_index]
        point = destination.point
        self._goal_xy = (
            np.array([self._taught_pose.x, self._taught_pose.y]) if point is None else point[:2]
        )
        tolerance_m = _OBJECT_GOAL_TOLERANCE_M if destination.is_object else _POSE_GOAL_TOLERANCE_M
        self._goal_region = self._traversability.create_goal_region(
            self._goal_xy, self._taught_pose, tolerance_m
        )
        self._route_from_map = Pose2D()
        self._conflicting_view_count = 0

    def localize_start(self, views: Sequence[Frame], base: Pose2D) -> RouteResult | None:
        """Localize from the `views` of an in-place rotation. Return a result only on failure."""
        candidate_frames = self._localizer.retrieve_frames([view.color for view in views])
        if (
            route_from_map := self._registrar.estimate_pose(views, base, candidate_frames)
            if candidate_frames
            else None
        ) is None:
            return RouteResult(
                RouteOutcome.LOST, "What the robot sees here fits no one place on the route."
            )
        self._route_from_map = route_from_map
        return None

    def compute_guidance(
        self, view: Frame, base: Pose2D, costmap: Costmap
    ) -> RouteGuidance | RouteResult:
        """Plan from the latest `view`, the `base` pose and the live `costmap`, in the map frame."""
        self._route_from_map, agreement = self._registrar.refine_pose(
            view, base, self._route_from_map
        )
        self._conflicting_view_count = (
            self._conflicting_view_count + 1
            if agreement.conflict_fraction > _VIEW_CONFLICT_FRACTION
            and agreement.conflict_count > _VIEW_CONFLICT_COUNT
            else 0
        )
        if self._conflicting_view_count >= _MAX_CONFLICTING_VIEWS:
            return RouteResult(
                RouteOutcome.LOST, "What the robot sees has stopped fitting the route."
            )
        current_costmap = self._overlay_costmap(costmap)
        start = self._route_from_map @ base
        complete_plan = self._traversability.plan_path(current_costmap, start, self._goal_region)
        if (plan := complete_plan or self._plan_to_obstacle(current_costmap, start)) is None:
            return RouteResult(RouteOutcome.BLOCKED, f"No way to {self._destination.name} is open.")
        view = view.transform_pose(self._route_from_map)
        cost_field = GeodesicCostField(current_costmap, plan.reachable)
        points = compute_patch_points(view)
        end_xy = plan.path[-1]
        costs = cost_field.compute_costs(
            points, cost_field.find_access_points(points, view.viewpoint), np.r_[end_xy, 0], end_xy
        )
        dx, dy = self._goal_xy - end_xy
        heading_rad = math.atan2(dy, dx) if self._destination.is_object else self._taught_pose.yaw
        return RouteGuidance(
            PatchGrid(view.intrinsics.width, view.intrinsics.height).pad_costs(costs),
            transform_path(plan.path, self._route_from_map.inverse()),
            compute_polyline_length(plan.path),
            heading_rad - self._route_from_map.yaw if complete_plan else None,
        )

    def _plan_to_obstacle(self, current_costmap: Costmap, start: Pose2D) -> TraversalPlan | None:
        """Plan up to the obstacle on the taught path, to check whether it is still present."""
        if (
            plan := self._traversability.plan_path(
                self._traversability.costmap, start, self._goal_region
            )
        ) is None:
            return None
        is_blocked = (
            compute_distance_field(current_costmap.cost == LETHAL, current_costmap.resolution)[
                current_costmap.positions_to_cells(plan.path)
            ]
            < self._radius_m
        )
        path = plan.path[: is_blocked.argmax() if is_blocked.any() else 0]
        return (
            replace(plan, path=path)
            if compute_polyline_length(path) > _OBSTACLE_CONFIRMATION_RANGE_M
            else None
        )

    def _overlay_costmap(self, live_costmap: Costmap) -> Costmap:
        taught_costmap = self._traversability.costmap
        live_costs = resample_costs(taught_costmap, live_costmap, self._route_from_map)
        return replace(
            taught_costmap, cost=np.where(live_costs == UNKNOWN, taught_costmap.cost, live_costs)
        )


def create_depth_decoder(route: Route, robot: Robot) -> WindowDecoder:
    """Return a depth-based decoder of propagation windows, in place of the RGB network."""
    cost_field = TraversabilityMap(route, robot).create_cost_field()
    patches = PatchGrid(*route.image_size)

    def decode_window(frames: Sequence[int], anchor: Anchor) -> PatchCosts:
        views = [route.read_depth(index) for index in frames]
        points = np.array([compute_patch_points(view) for view in views])
        access_points = np.array(
            [
                cost_field.find_access_points(view_points, view.viewpoint)
                for view_points, view in zip(points, views, strict=True)
            ]
        )
        anchor_index = (frames.index(anchor.frame_index), *patches.get_unpadded_cell(anchor.cell))
        goal = (
            points[anchor_index]
            if np.isfinite(points[anchor_index]).all()
            else np.r_[access_points[anchor_index], 0]
        )
        return patches.pad_costs(
            cost_field.compute_costs(points, access_points, goal, access_points[anchor_index])
        )

    return decode_window
