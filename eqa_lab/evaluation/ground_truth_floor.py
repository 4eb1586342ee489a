"""The paper's discrete motion, and geodesic distances, on a ground-truth floor plan."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import cKDTree

from eqa_nav.geometry import Pose2D, wrap_angle
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.dijkstra import DijkstraResult, run_dijkstra
from eqa_nav.pointcloud_eqa.actions import ActionSizes, DiscreteAction
from eqa_nav.routes.recorder import FRAME_SPACING_M, FRAME_SPACING_RAD
from eqa_nav.routes.route import compute_polyline_length
from eqa_nav.routes.traversability import GeodesicCostField
from sim_bridge.simulator import FloorPlan, is_position_reachable

MAX_SNAP_DISTANCE_M = 0.5  # Maximum offset of another simulator's pose from the reachable floor.
_CELL_SIZE_M = 0.04  # Resolution of the grid for routes.
_PREFERRED_CLEARANCE_M = 0.5  # The demonstrator's path is penalized below this clearance.
_CLEARANCE_PENALTY = 40  # Relative cost per squared meter of clearance deficit.
_SMOOTHING_SIGMA_CELLS = 3  # Of the Gaussian filter along a path.
_HEADING_CELLS_AHEAD = 8  # The heading is measured to this many cells ahead on the path.
_HEADING_CELLS_BEHIND = 2  # It is measured from this many cells behind.
_TURN_MARGIN = 1.01  # Makes each rotation slightly exceed the recorder's frame spacing.


class GroundTruthFloor:
    """Motion, geodesic distances and demonstration paths over the reachable robot positions."""

    def __init__(self, plan: FloorPlan) -> None:
        self.plan = plan
        self.reachable = plan.reachable
        self.clearance = plan.clearance_m
        self.grid = Costmap(
            np.zeros(plan.reachable.shape, np.int8), plan.origin, plan.resolution_m, 0.0
        )

    @classmethod
    def create_for_routes(cls, plan: FloorPlan) -> "GroundTruthFloor":
        """Downsample `plan` to the resolution at which routes are taught and scored."""
        return cls(plan.downsample_grid(_CELL_SIZE_M))

    @cached_property
    def _uniform_costs(self) -> NDArray[np.float32]:
        return np.where(self.reachable, self.plan.resolution_m, np.inf).astype(np.float32)

    @cached_property
    def _clearance_costs(self) -> NDArray[np.float32]:
        deficit_m = np.clip(_PREFERRED_CLEARANCE_M - self.clearance, 0, None)
        return self._uniform_costs * (1 + _CLEARANCE_PENALTY * deficit_m**2)

    @cached_property
    def _reachable_tree(self) -> cKDTree:
        return cKDTree(np.argwhere(self.plan.reachable), balanced_tree=False)

    def find_nearest_cell(self, pose: Pose2D) -> tuple[int, int]:
        """Return the row and column of the reachable cell nearest to `pose`."""
        left, bottom = self.plan.origin
        resolution_m = self.plan.resolution_m
        row, column = (pose.y - bottom) / resolution_m, (pose.x - left) / resolution_m
        if not is_position_reachable(self.plan, pose.x, pose.y):
            row, column = self._reachable_tree.data[
                self._reachable_tree.query([row - 0.5, column - 0.5])[1]
            ]
        return int(row), int(column)

    def snap_pose(self, pose: Pose2D) -> Pose2D:
        """Return `pose`, moved to the nearest reachable cell if it is not on one."""
        if is_position_reachable(self.plan, pose.x, pose.y):
            return pose
        x, y = self.grid.cells_to_positions(self.find_nearest_cell(pose)).tolist()
        return Pose2D(x, y, pose.yaw)

    def apply_action(
        self, pose: Pose2D, action: DiscreteAction, sizes: ActionSizes
    ) -> Pose2D | None:
        """Return the pose after `action`, or None on collision. The robot does not slide."""
        end = sizes.apply_action(pose, action)
        sample_count = math.ceil(pose.distance_to(end) / self.plan.resolution_m)
        dx, dy = end.x - pose.x, end.y - pose.y
        samples = (
            (end.x - dx * i / sample_count, end.y - dy * i / sample_count)
            for i in range(sample_count)
        )
        return end if all(is_position_reachable(self.plan, x, y) for x, y in samples) else None

    def compute_distance_field(self, goal: Pose2D) -> NDArray[np.float32]:
        """Return each cell's geodesic distance to `goal`, in meters."""
        return self._search_from(self.find_nearest_cell(goal), self._uniform_costs).cost

    @cached_property
    def cost_field(self) -> GeodesicCostField:
        """The cost field for arbitrary points, on or off the floor.

        Routes snap with it, as the planner's training labels do. It measures from the center of a
        position's cell, whereas `find_nearest_cell` measures from the position itself.
        """
        return GeodesicCostField(self.grid, self.reachable)

    def list_positions(self, min_clearance_m: float) -> NDArray[np.float64]:
        """Return the (N, 2) reachable positions with at least `min_clearance_m`."""
        return self.grid.cells_to_positions(
            np.argwhere(self.reachable & (self.clearance >= min_clearance_m))
        )

    def compute_grid_distances(
        self, goal: ArrayLike, xy: NDArray[np.float64]
    ) -> NDArray[np.float32]:
        """Return grid distances from the (N, 2) `xy` to `goal`, which overestimate by up to 8%."""
        return self._search_from(self._snap_position(goal), self._uniform_costs).cost[
            self.cost_field.snap_to_passable(xy)
        ]

    def compute_geodesic_distance(self, start: ArrayLike, goal: ArrayLike) -> float:
        """Return the shortest path length in meters, with string pulling to remove grid bias."""
        path = self._find_path(start, goal, self._uniform_costs)
        corners = [0]
        for index in range(2, len(path)):
            line = np.linspace(path[corners[-1]], path[index], index - corners[-1] + 1)
            if not self.reachable[self.grid.positions_to_cells(line)].all():
                corners.append(index - 1)
        return compute_polyline_length(path[[*corners, -1]])

    def plan_smooth_path(self, start: ArrayLike, goal: ArrayLike) -> NDArray[np.float64]:
        """Return a smoothed (N, 2) path from `start` to `goal` that prefers high clearance."""
        path = self._find_path(start, goal, self._clearance_costs)
        smoothed = gaussian_filter1d(path, _SMOOTHING_SIGMA_CELLS, axis=0, mode="nearest")
        has_clearance = (
            self.clearance[self.grid.positions_to_cells(smoothed)]
            > self.clearance[self.reachable].min() + _CELL_SIZE_M
        )
        return np.where(has_clearance[:, None], smoothed, path)

    def plan_teach_poses(
        self, stops: Sequence[ArrayLike], initial_heading_rad: float | None = None
    ) -> list[Pose2D]:
        """Return the poses at which a drive through the (x, y) `stops` records its frames.

        If `initial_heading_rad` is None, the first pose faces along the path.
        """
        x, y = np.asarray(stops[0]).tolist()
        poses = [] if initial_heading_rad is None else [Pose2D(x, y, initial_heading_rad)]
        for start, goal in itertools.pairwise(stops):
            path = self.plan_smooth_path(start, goal)
            for index, (x, y) in enumerate(path.tolist()):
                dx, dy = (
                    path[min(index + _HEADING_CELLS_AHEAD, len(path) - 1)]
                    - path[max(index - _HEADING_CELLS_BEHIND, 0)]
                )
                pose = Pose2D(x, y, math.atan2(dy, dx))
                while (
                    poses
                    and abs(turn_rad := poses[-1].turn_to(pose)) > _TURN_MARGIN * FRAME_SPACING_RAD
                ):
                    poses.append(
                        Pose2D(
                            x,
                            y,
                            wrap_angle(
                                poses[-1].yaw
                                + math.copysign(_TURN_MARGIN * FRAME_SPACING_RAD, turn_rad)
                            ),
                        )
                    )
                if (
                    not poses
                    or poses[-1].distance_to(pose) > FRAME_SPACING_M
                    or index == len(path) - 1
                ):
                    poses.append(pose)
        return poses

    def _snap_position(self, xy: ArrayLike) -> tuple[int, int]:
        rows, columns = self.cost_field.snap_to_passable(np.asarray(xy, float)[None, :2])
        return int(rows[0]), int(columns[0])

    def _get_flat_index(self, cell: tuple[int, int]) -> int:
        return int(np.ravel_multi_index(cell, self.reachable.shape))

    def _search_from(
        self, cell: tuple[int, int], cell_costs: NDArray[np.float32], goal_index: int = -1
    ) -> DijkstraResult:
        source_indices = np.array([self._get_flat_index(cell)])
        return run_dijkstra(cell_costs, source_indices, goal_index=goal_index)

    def _find_path(
        self, start: ArrayLike, goal: ArrayLike, cell_costs: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        goal_cell = self._snap_position(goal)
        search = self._search_from(
            self._snap_position(start), cell_costs, self._get_flat_index(goal_cell)
        )
        return self.grid.cells_to_positions(search.get_path_to(goal_cell))
