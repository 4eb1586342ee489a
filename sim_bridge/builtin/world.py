"""The built-in simulator's differential-drive base and camera."""

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from sim_bridge.builtin.floor_plan import compute_floor_plan
from sim_bridge.builtin.renderer import CameraRenderer, RayCastRenderer
from sim_bridge.builtin.scene import Scene
from sim_bridge.differential_drive import DifferentialDriveSimulator


class BuiltinSimulator(DifferentialDriveSimulator):
    """Implements `Simulator` and `GroundTruth` for any `Scene`."""

    def __init__(self, scene: Scene, robot: Robot, renderer: CameraRenderer | None = None) -> None:
        floor_plan = compute_floor_plan(scene.corners, robot)
        self._renderer = renderer or RayCastRenderer(scene, robot.intrinsics)
        super().__init__(robot, floor_plan, scene.objects, scene.rooms)

    def render_instances(self, pose: Pose2D, stride: int = 1) -> NDArray[np.int32]:
        """Render the instance ID image with the base at `pose` (world frame)."""
        return self._renderer.render_instances(self._compute_camera_transform(pose), stride)

    def _render_rgbd(self) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        return self._renderer.render_rgbd(self._compute_camera_transform(self.pose))

    def _render_depth(self, stride: int) -> NDArray[np.float32]:
        return self._renderer.render_depth(self._compute_camera_transform(self.pose), stride)
