"""Floor and obstacles measured from depth, in an area of fixed size."""

import math

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Mount
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import Costmap, GridWindow, compute_bounding_window, resample_grid
from eqa_nav.mapping.voxel_integration import (
    DROP,
    FLOOR,
    MAX_MARKING_RANGE_M,
    NO_FLOOR,
    compute_layer_mask,
    integrate_depth,
)
from eqa_nav.robot import MAX_BLIND_RADIUS_M, Robot

GRID_RESOLUTION_M = 0.05
_HEADINGS_RAD = np.arange(72) * math.tau / 72
_RING_SETBACK_M = 0.2  # An obstacle at the image's lower edge may start this much closer.
_HEIGHT_MARGIN_M = 0.02  # Clearance needed above the robot.
_MAX_SCAN_TRANSLATION_M = 0.15  # A larger translation restarts the initial scan.
_MAX_HALF_FOV_RAD = 0.45  # Half of the field of view that counts toward the initial scan.
_CAMERA_BAND_M = 0.1  # Obstacles within this distance below the camera count as tall.
_START_MARGIN_M = 0.1  # Floor assumed around the footprint after the initial scan.


class ObstacleGrid:
    """A persistent square occupancy grid of side `size_m`. Only measured floor is free.

    There are two exceptions: cells that the robot has occupied, and the blind ring around its start
    pose once it has completed a full rotation there.
    """

    def __init__(self, robot: Robot, size_m: float, center: Pose2D) -> None:
        self._robot = robot
        self._size_cells = round(size_m / GRID_RESOLUTION_M)
        self._layers = np.zeros((self._size_cells, self._size_cells), np.uint32)
        self._ground = np.zeros((self._size_cells, self._size_cells), np.uint8)
        self._corner = (
            self._pose_to_lattice(center) - self._size_cells // 2
        )  # lattice row and column of [0, 0]
        self._robot_layer_mask = compute_layer_mask(0.0, robot.height + _HEIGHT_MARGIN_M)
        self.begin_initial_scan(center)

    @classmethod
    def from_cells(
        cls,
        robot: Robot,
        size_m: float,
        layers: NDArray[np.uint32],
        ground: NDArray[np.uint8],
        origin: tuple[float, float],
    ) -> "ObstacleGrid":
        """Build a grid of side `size_m` centered on the output of `copy_cells`."""
        grid = cls(robot, size_m, Pose2D())
        shape = np.array(layers.shape)
        row, column = (grid._size_cells - shape) // 2
        grid._corner = np.rint(np.array(origin[::-1]) / GRID_RESOLUTION_M).astype(np.int64) - (
            row,
            column,
        )
        window = np.s_[row : row + shape[0], column : column + shape[1]]
        grid._layers[window] = layers
        grid._ground[window] = ground
        return grid

    def begin_initial_scan(self, pose: Pose2D) -> None:
        """Expect the initial full rotation at `pose`."""
        self._scan_pose: Pose2D | None = pose
        self._scanned_headings = np.zeros(len(_HEADINGS_RAD), bool)

    def contains_pose(self, pose: Pose2D, margin_m: float = 0.0) -> bool:
        """Return whether `pose` is at least `margin_m` inside the grid."""
        offset = np.abs(self._pose_to_lattice(pose) - self._corner - self._size_cells // 2).max()
        return bool(offset + margin_m / GRID_RESOLUTION_M < self._size_cells // 2)

    def recenter_grid(self, center: Pose2D) -> None:
        """Shift the grid to `center`, discarding the cells that leave it."""
        shift = self._pose_to_lattice(center) - self._size_cells // 2 - self._corner
        self._corner += shift
        overlap_shape = np.maximum(self._size_cells - np.abs(shift), 0)
        source = tuple(
            slice(max(offset, 0), max(offset, 0) + length)
            for offset, length in zip(shift, overlap_shape, strict=True)
        )
        target = tuple(
            slice(max(-offset, 0), max(-offset, 0) + length)
            for offset, length in zip(shift, overlap_shape, strict=True)
        )
        for grid in (self._layers, self._ground):
            overlap = grid[source].copy()
            grid[:] = 0
            grid[target] = overlap

    def apply_transform(self, new_from_old: Pose2D) -> None:
        """Resample the grid into another frame."""
        full_window = (slice(0, self._size_cells), slice(0, self._size_cells))
        source_origin = np.array(self._get_origin(full_window)) + GRID_RESOLUTION_M / 2
        new_center = new_from_old @ Pose2D(
            *(source_origin + self._size_cells // 2 * GRID_RESOLUTION_M)
        )
        self._corner = self._pose_to_lattice(new_center) - self._size_cells // 2
        target_origin = new_from_old.inverse() @ Pose2D(
            *(np.array(self._get_origin(full_window)) + GRID_RESOLUTION_M / 2)
        )
        for grid in (self._layers.view(np.int32), self._ground):
            grid[:] = resample_grid(
                grid, target_origin, source_origin, GRID_RESOLUTION_M, grid.shape, 0
            )
        self._scan_pose = self._scan_pose and new_from_old @ self._scan_pose

    def add_frame(self, frame: DepthFrame, base: Pose2D) -> None:
        """Integrate `frame`, captured with the base at `base`. Both are in the grid's frame."""
        window = self.get_window_around(frame.viewpoint, MAX_MARKING_RANGE_M)
        intrinsics = frame.intrinsics
        integrate_depth(
            self._layers[window],
            self._ground[window],
            self._get_origin(window),
            GRID_RESOLUTION_M,
            frame.depth,
            frame.points,
            frame.camera_from_odom.matrix,
            (intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy),
        )
        self._assume_floor(
            base, np.full(len(_HEADINGS_RAD), self._robot.radius + GRID_RESOLUTION_M / 2)
        )
        if self._scan_pose is not None:
            self._update_initial_scan(self._scan_pose, frame, base)

    def get_window_around(self, center: Pose2D, radius_m: float) -> GridWindow:
        """Return the window of cells within `radius_m` of `center` along each axis."""
        center_cell = self._pose_to_lattice(center) - self._corner
        radius_cells = round(radius_m / GRID_RESOLUTION_M)
        low, high = np.clip(
            [center_cell - radius_cells, center_cell + radius_cells + 1], 0, self._size_cells
        )
        return slice(low[0], high[0]), slice(low[1], high[1])

    def get_measured_window(self, border_m: float) -> GridWindow:
        """Return the window of all measured cells, with a border of `border_m`."""
        measured_mask = (self._ground != NO_FLOOR) | (self._layers != 0)
        return compute_bounding_window(measured_mask, round(border_m / GRID_RESOLUTION_M))

    def copy_cells(
        self, window: GridWindow
    ) -> tuple[NDArray[np.uint32], NDArray[np.uint8], tuple[float, float]]:
        """Return copies of the layer bits and ground states in `window`, and its (x, y) origin."""
        return self._layers[window].copy(), self._ground[window].copy(), self._get_origin(window)

    def build_costmap(
        self, window: GridWindow, stamp: float, hits: NDArray[np.float64] | None = None
    ) -> Costmap:
        """Inflate `window` for this robot, with `hits` as optional (N, 2) extra obstacles."""
        floor = self._ground[window] == FLOOR
        origin = self._get_origin(window)
        lethal = self._compute_lethal_mask(window)
        if hits is not None:
            cells = np.floor((hits - origin) / GRID_RESOLUTION_M).astype(int)[:, ::-1]
            lethal[tuple(cells[((cells >= 0) & (cells < lethal.shape)).all(axis=1)].T)] = True
        return Costmap.from_obstacles(
            floor, lethal, self._robot.radius, origin, GRID_RESOLUTION_M, stamp
        )

    def _compute_lethal_mask(self, window: GridWindow) -> NDArray[np.bool_]:
        return (self._layers[window] & self._robot_layer_mask != 0) | (self._ground[window] == DROP)

    @staticmethod
    def _pose_to_lattice(pose: Pose2D) -> NDArray[np.int64]:
        return np.floor(np.array([pose.y, pose.x]) / GRID_RESOLUTION_M).astype(np.int64)

    def _get_origin(self, window: GridWindow) -> tuple[float, float]:
        row, column = self._corner[0] + window[0].start, self._corner[1] + window[1].start
        return float(column * GRID_RESOLUTION_M), float(row * GRID_RESOLUTION_M)

    def _compute_polar_coordinates(
        self, center: Pose2D, window: GridWindow
    ) -> tuple[NDArray, NDArray]:
        """Return each cell's distance in meters from `center`, and its heading index."""
        (x, y) = self._get_origin(window)
        (row_count, column_count) = self._ground[window].shape
        dx = x + (np.arange(column_count) + 0.5) * GRID_RESOLUTION_M - center.x
        dy = y + (np.arange(row_count)[:, None] + 0.5) * GRID_RESOLUTION_M - center.y
        heading_indices = np.rint(np.arctan2(dy, dx) / _HEADINGS_RAD[1]).astype(int) % len(
            _HEADINGS_RAD
        )
        return np.hypot(dx, dy), heading_indices

    def _assume_floor(self, center: Pose2D, radius_m: NDArray[np.float64]) -> None:
        """Mark unmeasured cells as floor out to `radius_m`, which has one value per heading."""
        window = self.get_window_around(center, radius_m.max() + GRID_RESOLUTION_M)
        distance_m, heading_indices = self._compute_polar_coordinates(center, window)
        ground = self._ground[window]
        ground[(distance_m <= radius_m[heading_indices]) & (ground == NO_FLOOR)] = FLOOR

    def _update_initial_scan(self, scan_pose: Pose2D, frame: DepthFrame, base: Pose2D) -> None:
        if scan_pose.distance_to(base) > _MAX_SCAN_TRANSLATION_M:
            self._scan_pose = base
            self._scanned_headings[:] = False  # The robot was teleoperated, or has undocked.
            return
        half_fov_rad = min(frame.intrinsics.horizontal_fov / 2, _MAX_HALF_FOV_RAD)
        self._scanned_headings |= np.cos(_HEADINGS_RAD - frame.viewpoint.yaw) > math.cos(
            half_fov_rad
        )
        if self._scanned_headings.all():
            self._scan_pose = None
            self._clear_blind_ring(scan_pose, frame.compute_mount(base, self._robot.blind_radius))

    def _clear_blind_ring(self, center: Pose2D, mount: Mount) -> None:
        """Mark the ring as floor on each heading, up to measured floor or short of an obstacle.

        A heading with neither, such as one toward a drop or a black rug, stays unknown.
        """
        if mount.blind_radius > MAX_BLIND_RADIUS_M:
            return
        outer_radius_m = mount.blind_radius / math.cos(_MAX_HALF_FOV_RAD) + 2 * GRID_RESOLUTION_M
        window = self.get_window_around(center, outer_radius_m)
        distance_m, heading_indices = self._compute_polar_coordinates(center, window)
        ring_mask = (distance_m > self._robot.radius + 2 * GRID_RESOLUTION_M) & (
            distance_m <= outer_radius_m
        )
        camera_layer_mask = compute_layer_mask(mount.height - _CAMERA_BAND_M, mount.height)
        floor_distance_m, obstacle_distance_m, tall_distance_m = np.full(
            (3, len(_HEADINGS_RAD)), np.inf
        )
        for min_distance_m, mask in (
            (floor_distance_m, ring_mask & (self._ground[window] == FLOOR)),
            (
                obstacle_distance_m,
                self._compute_lethal_mask(window) & (distance_m <= outer_radius_m),
            ),
            (tall_distance_m, self._layers[window] & camera_layer_mask != 0),
        ):
            for offset in (-1, 0, 1):
                np.minimum.at(
                    min_distance_m,
                    (heading_indices[mask] + offset) % len(_HEADINGS_RAD),
                    distance_m[mask],
                )
        obstacle_limit_m = np.where(
            tall_distance_m <= obstacle_distance_m + GRID_RESOLUTION_M,
            obstacle_distance_m,
            obstacle_distance_m - _RING_SETBACK_M,
        )
        radius_m = np.where(
            floor_distance_m < obstacle_distance_m,
            floor_distance_m + 2 * GRID_RESOLUTION_M,
            obstacle_limit_m,
        )
        self._assume_floor(center, np.where(np.isfinite(radius_m), radius_m, 0.0))
        self._assume_floor(
            center, np.full(len(_HEADINGS_RAD), self._robot.radius + _START_MARGIN_M)
        )
