"""The obstacle path from depth frames to the local costmap. It never waits for a neural network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import CameraHealth, DepthFrame, Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.obstacle_grid import ObstacleGrid
from eqa_nav.mapping.voxel_integration import MAX_MARKING_RANGE_M
from eqa_nav.perception.depth_monitor import DepthMonitor
from eqa_nav.perception.keyframes import KeyframeSelector, LazyKeyframe
from eqa_nav.robot import Robot

_GRID_SIZE_M = 24.0  # Side length of the rolling grid around the robot.
_COSTMAP_HALF_SIZE_M = 2.5  # Extent of the published costmap in each direction.


@dataclass(frozen=True, eq=False)
class LocalMapUpdate:
    """The outputs computed from one depth frame."""

    local_costmap: Costmap
    health: CameraHealth
    keyframe: LazyKeyframe | None


class LocalMapper:
    """Maintains the rolling grid in `odom`, and selects keyframes."""

    def __init__(self, robot: Robot, thorough: bool) -> None:
        self._robot = robot
        self._grid: ObstacleGrid | None = None
        self._keyframe_selector = KeyframeSelector(dense=thorough)
        self._depth_monitor = DepthMonitor()
        self._keyframe_stamp = 0.0

    def process_frame(
        self,
        depth: DepthFrame,
        base: Pose2D,
        get_full_frame: Callable[[], Frame],
        lidar_hits: NDArray[np.float64] | None = None,
    ) -> LocalMapUpdate:
        """Integrate a coarse `depth` frame and the optional (N, 2) `lidar_hits`.

        `base` is in odom. `get_full_frame` is called only by consumers that need a keyframe's color
        image.
        """
        if self._grid is None:
            self._grid = ObstacleGrid(self._robot, _GRID_SIZE_M, base)
        if not self._grid.contains_pose(base, margin_m=MAX_MARKING_RANGE_M):
            self._grid.recenter_grid(base)
        fault = self._depth_monitor.detect_fault(depth)
        keyframe = None
        is_slipping = not fault and self._depth_monitor.detect_slip(depth)
        if not fault:
            self._grid.add_frame(depth, base)
            if self._keyframe_selector.select_frame(
                depth.viewpoint, depth.intrinsics.horizontal_fov
            ):
                keyframe = LazyKeyframe(
                    depth, get_full_frame, base, self._keyframe_selector.at_rest
                )
                self._keyframe_stamp = depth.stamp
        costmap = self._grid.build_costmap(
            self._grid.get_window_around(base, _COSTMAP_HALF_SIZE_M), depth.stamp, lidar_hits
        )
        return LocalMapUpdate(
            costmap, CameraHealth(depth.stamp, fault, is_slipping, self._keyframe_stamp), keyframe
        )
