"""Traversability from a route's depth, and paths across it. All poses are in the route frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import (
    FREE,
    LETHAL,
    UNKNOWN,
    Costmap,
    compute_bounding_window,
    compute_distance_field,
)
from eqa_nav.mapping.dijkstra import run_dijkstra
from eqa_nav.mapping.obstacle_grid import ObstacleGrid
from eqa_nav.mapping.voxel_integration import MAX_MARKING_RANGE_M, compute_layer_mask
from eqa_nav.navigation.path_planner import PLANNING_MARGIN_M, compute_cost_field
from eqa_nav.robot import Robot
from eqa_nav.routes.route import Route

_BORDER_M = 2.0  # Margin of unknown cells around the measured area.
_CONSERVATIVE_EXTENSION_M = 0.25  # Unknown cells this close to measured floor count as free.
_OPTIMISTIC_EXTENSION_M = 1.2  # The same distance for the fallback plan.
# Distances from a point toward the camera at which floor is searched for.
_RAY_OFFSETS_M = np.r_[0:1:0.05, 1:3:0.1]
_GOAL_DISTANCE_WEIGHT = 20.0  # Meters of driving accepted to end 1 m closer to the goal.
_MAX_UNOBSERVED_PENALTY_M = 0.25  # Added to the goal distance of unobserved floor.
_FALLBACK_GOAL_DISTANCE_M = 1.2  # A plan that ends further from the goal triggers the fallback.
_WALL_MIN_HEIGHT_M = 1.3  # Cells occupied between these two heights are walls.
_WALL_MAX_HEIGHT_M = 2.2  # Below the ceiling.
_TAUGHT_PATH_MARGIN_M = 0.12  # Cleared beyond the robot's radius along the taught path.
_GOAL_OFFSET_M = 0.1  # The line of sight ends this far in front of the goal.


class GeodesicCostField:
    """The geodesic distance from any point to a goal, across the passable cells of a grid."""

    def __init__(self, grid: Costmap, passable: NDArray[np.bool_]) -> None:
        self._grid = grid
        self._cell_costs = np.where(passable, grid.resolution, np.inf).astype(np.float32)

    @cached_property
    def _nearest_passable(self) -> NDArray[np.int32]:
        impassable = np.isinf(self._cell_costs)
        return distance_transform_edt(impassable, return_distances=False, return_indices=True)

    def snap_to_passable(
        self, xy: NDArray[np.floating]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows and columns of the passable cells nearest to (N, 2) positions `xy`."""
        rows, columns = self._grid.positions_to_cells(xy.astype(np.float64))
        if np.isfinite(self._cell_costs[rows, columns]).all():
            return rows, columns
        return self._nearest_passable[0, rows, columns], self._nearest_passable[1, rows, columns]

    def find_access_points(
        self, points: NDArray[np.floating], camera_pose: Pose2D
    ) -> NDArray[np.float64]:
        """Return the (..., 2) floor positions from which (..., 3) `points` are reached.

        The search runs along the line of sight toward `camera_pose`. The nearest passable cell is
        not suitable: for a picture above a sofa, it is in the adjacent room.
        """
        xy = np.nan_to_num(points[..., :2].reshape(-1, 2) - (camera_pose.x, camera_pose.y))
        ranges_m = np.linalg.norm(xy, axis=1, keepdims=True) + 1e-6
        fractions = np.clip(1 - _RAY_OFFSETS_M / ranges_m, 0, 1)
        ray_samples = (camera_pose.x, camera_pose.y) + fractions[..., None] * xy[:, None]
        free = np.isfinite(
            self._cell_costs[self._grid.positions_to_cells(ray_samples.reshape(-1, 2))]
        ).reshape(fractions.shape)
        free[:, -1] = True
        cells = self.snap_to_passable(ray_samples[np.arange(len(xy)), free.argmax(axis=1)])
        return self._grid.cells_to_positions(np.column_stack(cells)).reshape(*points.shape[:-1], 2)

    def compute_costs(
        self,
        points: NDArray[np.floating],
        access_points: NDArray[np.float64],
        goal: NDArray[np.floating],
        goal_access_point: NDArray[np.float64],
    ) -> NDArray[np.float32]:
        """Return the distance in meters from (..., 3) `points` to the 3D `goal`.

        `access_points` and `goal_access_point` are from `find_access_points`. Unknown and
        unreachable points get the maximum cost.
        """
        source = np.ravel_multi_index(
            self.snap_to_passable(goal_access_point[None]), self._cell_costs.shape
        )
        cells = self._grid.positions_to_cells(access_points.reshape(-1, 2))
        geodesic_m = run_dijkstra(self._cell_costs, source).cost[cells].reshape(points.shape[:-1])
        off_floor_m = np.hypot(
            np.linalg.norm(points[..., :2] - access_points, axis=-1), points[..., 2]
        )
        # Near the goal, use the direct distance: the goal's own offset from the floor is free.
        costs = geodesic_m + np.minimum(off_floor_m, np.linalg.norm(points - goal, axis=-1))
        is_reachable = np.isfinite(costs)
        return np.where(is_reachable, costs, costs[is_reachable].max(initial=0.0)).astype(
            np.float32
        )


@dataclass(frozen=True, eq=False)
class GoalRegion:
    """The cells within tolerance of a goal position."""

    # From each cell to the goal, around walls; infinite beyond the tolerance.
    distances_m: NDArray[np.float32]
    sight_mask: NDArray[np.bool_]  # Cells near the line of sight to the goal.


@dataclass(frozen=True, eq=False)
class TraversalPlan:
    """A path to the best reachable cell."""

    path: NDArray[np.float64]  # (N, 2)
    reachable: NDArray[np.bool_]


class TraversabilityMap:
    """The costmap of a taught route, for the dimensions of `robot`."""

    def __init__(self, route: Route, robot: Robot) -> None:
        self._radius_m = robot.radius
        min_xy = route.positions.min(axis=0)
        max_xy = route.positions.max(axis=0)
        size_m = float((max_xy - min_xy).max()) + 2 * (MAX_MARKING_RANGE_M + _BORDER_M)
        grid = ObstacleGrid(robot, size_m, Pose2D(*(min_xy + max_xy) / 2))
        for index, base in enumerate(route.base_poses):
            grid.add_frame(route.read_depth(index).subsample_for_mapping(), base)
        window = grid.get_measured_window(_BORDER_M)
        observed = grid.build_costmap(window, 0.0)
        self._walls = (
            grid.copy_cells(window)[0] & compute_layer_mask(_WALL_MIN_HEIGHT_M, _WALL_MAX_HEIGHT_M)
            != 0
        )
        # The taught path is assumed free until the robot observes otherwise.
        cost = observed.cost.copy()
        cost[
            _rasterize_polyline(observed, route.positions, robot.radius + _TAUGHT_PATH_MARGIN_M)
        ] = FREE
        self.costmap = replace(observed, cost=cost)

    def create_cost_field(self) -> GeodesicCostField:
        """Return the cost field over the free space connected to the route's start."""
        passable = (
            self._extend_free_space(self.costmap, _CONSERVATIVE_EXTENSION_M).clearance
            > self._radius_m
        )
        _, labels = cv2.connectedComponents(passable.view(np.uint8), connectivity=4)
        return GeodesicCostField(
            self.costmap, labels == labels[self.costmap.position_to_cell(0.0, 0.0)]
        )

    def create_goal_region(
        self, goal_xy: NDArray[np.float64], viewpoint: Pose2D, tolerance_m: float
    ) -> GoalRegion:
        """Return the region within `tolerance_m` of `goal_xy`, which is seen from `viewpoint`."""
        grid = self.costmap
        line = np.array([goal_xy, (viewpoint.x, viewpoint.y)])
        # The line of sight clears a tall object's cells, but must not clear the wall behind it.
        line[0] += (
            (line[1] - goal_xy)
            * _GOAL_OFFSET_M
            / max(float(np.linalg.norm(line[1] - goal_xy)), _GOAL_OFFSET_M)
        )
        walls = self._walls & ~_rasterize_polyline(grid, line, 0.0)
        source = np.ravel_multi_index(grid.positions_to_cells(line[:1]), walls.shape)
        cell_costs = np.where(walls, np.inf, grid.resolution).astype(np.float32)
        return GoalRegion(
            run_dijkstra(cell_costs, source, tolerance_m).cost,
            _rasterize_polyline(grid, line, _OPTIMISTIC_EXTENSION_M),
        )

    def plan_path(
        self, current_costmap: Costmap, start: Pose2D, goal_region: GoalRegion
    ) -> TraversalPlan | None:
        """Plan on `current_costmap`, over observed floor if possible and otherwise next to it."""
        optimistic = replace(
            current_costmap,
            cost=np.where(
                goal_region.sight_mask & (current_costmap.cost == UNKNOWN),
                FREE,
                current_costmap.cost,
            ),
        )
        goal_distances_m = self._penalize_unobserved(current_costmap, goal_region)
        best_plan = None
        min_cost = np.inf
        for costmap, extension_m in (
            (current_costmap, _CONSERVATIVE_EXTENSION_M),
            (optimistic, _OPTIMISTIC_EXTENSION_M),
        ):
            cost_field = compute_cost_field(
                self._extend_free_space(costmap, extension_m), start, self._radius_m
            )
            total_cost = cost_field.cost + _GOAL_DISTANCE_WEIGHT * goal_distances_m
            row, column = map(int, np.unravel_index(total_cost.argmin(), total_cost.shape))
            if total_cost[row, column] < min_cost:
                path = current_costmap.cells_to_positions(cost_field.get_path_to((row, column)))
                min_cost = total_cost[row, column]
                best_plan = TraversalPlan(path, np.isfinite(cost_field.cost))
                if goal_region.distances_m[row, column] < _FALLBACK_GOAL_DISTANCE_M:
                    break
        return best_plan

    def _penalize_unobserved(
        self, current_costmap: Costmap, goal_region: GoalRegion
    ) -> NDArray[np.float32]:
        """Return goal distances with a penalty for cells of low clearance.

        Without it, an unobserved side of the goal appears closer than it is and the robot
        oscillates.
        """
        min_clearance_m = self._radius_m + PLANNING_MARGIN_M
        goal_distances_m = goal_region.distances_m.copy()
        window = compute_bounding_window(
            np.isfinite(goal_distances_m), round(min_clearance_m / current_costmap.resolution) + 2
        )
        goal_distances_m[window] += np.clip(
            min_clearance_m - replace(current_costmap, cost=current_costmap.cost[window]).clearance,
            0,
            _MAX_UNOBSERVED_PENALTY_M,
        )
        return goal_distances_m

    @staticmethod
    def _extend_free_space(costmap: Costmap, extension_m: float) -> Costmap:
        unknown = costmap.cost == UNKNOWN
        near_free = (
            compute_distance_field(~unknown & (costmap.cost != LETHAL), costmap.resolution)
            <= extension_m
        )
        return replace(costmap, cost=np.where(unknown & near_free, np.int8(FREE), costmap.cost))


def _rasterize_polyline(
    grid: Costmap, xy: NDArray[np.float64], half_width_m: float
) -> NDArray[np.bool_]:
    """Mark the cells within `half_width_m` of the polyline through the (N, 2) positions `xy`."""
    mask = np.zeros(grid.cost.shape, np.uint8)
    vertices = np.column_stack(grid.positions_to_cells(np.vstack([xy[:1], xy]))[::-1]).astype(
        np.int32
    )
    cv2.polylines(
        mask, [vertices], False, [1], max(round(2 * half_width_m / grid.resolution), 1), 4
    )
    return mask.view(bool)
