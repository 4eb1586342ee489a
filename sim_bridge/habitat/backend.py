"""The `Simulator` for `habitat:PATH`: Habitat renders, and its navmesh detects collisions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.robot import Robot
from sim_bridge.availability import resolve_habitat_python
from sim_bridge.builtin.floor_plan import select_largest_floor_region
from sim_bridge.differential_drive import DifferentialDriveSimulator
from sim_bridge.habitat.axes import camera_to_habitat, point_from_habitat, point_to_habitat
from sim_bridge.habitat.labels import extract_storey_labels, get_instance_id
from sim_bridge.habitat.worker_client import HabitatWorkerClient
from sim_bridge.scans.storeys import detect_floor_heights, select_storey
from sim_bridge.scene_names import HabitatScene
from sim_bridge.simulator import FloorPlan, is_position_reachable

_RESOLUTION_M = 0.04  # Cell size of the floor plan.
_PROBE_HEIGHT_M = 0.08  # Height above the navmesh of the sensor that measures the floor.
_MAX_NAVMESH_OFFSET_M = 0.25  # Maximum height of a navmesh above its floor.
_DOWNWARD_ROTATION = Rotation.from_euler("x", math.pi)
_STEP_TOLERANCE_M = 0.005  # A step that ends this near its target did not collide.


class HabitatSimulator(DifferentialDriveSimulator):
    """One storey of a scene, simulated in a worker process."""

    def __init__(self, source: HabitatScene, robot: Robot) -> None:
        self.client = HabitatWorkerClient(resolve_habitat_python(source.python))
        try:
            self._navmesh_height_m = self._load_scene(source, robot)
            plan = self._build_floor_plan(robot)
            # The latest queried (x, y), and the floor height there.
            self._floor_height_cache: tuple[tuple[float, float], float] | None = None
            row, column = np.unravel_index(
                (plan.clearance_m * plan.reachable).argmax(), plan.reachable.shape
            )
            x, y = (np.array([column, row]) + 0.5) * plan.resolution_m + plan.origin
            floor_height_m = self._measure_floor_height(Pose2D(float(x), float(y)))
            super().__init__(
                robot,
                plan,
                *extract_storey_labels(self.client.call_method("get_labels"), floor_height_m),
            )
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Terminate the worker process."""
        self.client.close()

    def geodesic_distance(self, start: Pose2D, end: Pose2D) -> float:
        """Return the shortest navmesh path length in meters, or infinity if none exists."""
        return float(
            self.client.call_method(
                "compute_geodesic_distance",
                start=self._snap_to_navmesh(start),
                end=self._snap_to_navmesh(end),
            )
        )

    def render_instances(self, pose: Pose2D, stride: int = 1) -> NDArray[np.int32]:
        """Render the instance id of every `stride`-th pixel, with the base at world `pose`."""
        if not self.objects:
            intrinsics = self._intrinsics.subsample_pixels(stride)
            return np.zeros((intrinsics.height, intrinsics.width), np.int32)
        instance_ids = self._render_from_base("semantic", pose)[
            ::stride, ::stride
        ] + get_instance_id(0)
        return np.where(
            np.isin(instance_ids, [true_object.instance for true_object in self.objects]),
            instance_ids,
            np.int32(0),
        )

    def _render_rgbd(self) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        return np.ascontiguousarray(
            self._render_from_base("color", self.pose)[..., :3]
        ), self._render_depth(1)

    def _render_depth(self, stride: int) -> NDArray[np.float32]:
        depth = self._render_from_base("depth", self.pose)[::stride, ::stride]
        return np.where(depth > 0, depth, np.float32(np.nan))

    def _is_path_free(self, path: Sequence[Pose2D]) -> bool:
        return super()._is_path_free(path) and not self._step_on_navmesh(path[-1], slide=False)[1]

    def _resolve_discrete_motion(self, path: Sequence[Pose2D]) -> tuple[Pose2D, bool]:
        """Return the final pose and a collision flag. It slides on contact, as in habitat-lab."""
        end, collided = self._step_on_navmesh(path[-1], slide=True)
        if is_position_reachable(self.floor_plan, end.x, end.y):
            return end, collided
        return Pose2D(self.pose.x, self.pose.y, end.yaw), True

    def _step_on_navmesh(self, target: Pose2D, slide: bool) -> tuple[Pose2D, bool]:
        if not (step_length_m := self.pose.distance_to(target)):
            return target, False
        # Floor plan cells extend slightly past the navmesh, so start at its nearest point.
        start = self._snap_to_navmesh(self.pose)
        x, y, z = point_from_habitat(start)
        dx, dy = target.x - self.pose.x, target.y - self.pose.y
        end = self.client.call_method(
            "try_step", start=start, end=point_to_habitat(x + dx, y + dy, z), slide=slide
        )
        final_position = point_from_habitat(end)
        if math.hypot(final_position[0] - x - dx, final_position[1] - y - dy) < min(
            _STEP_TOLERANCE_M, step_length_m / 2 + 1e-4
        ):
            return target, False
        return Pose2D(final_position[0], final_position[1], target.yaw), True

    def _load_scene(self, source: HabitatScene, robot: Robot) -> float:
        """Load the scene, and return the navmesh height of the selected storey in meters."""
        reply = self.client.call_method(
            "load_scene",
            scene=str(source.path.absolute()),
            dataset=source.dataset and str(source.dataset.absolute()),
            gpu=source.gpu,
            camera=[robot.image_width, robot.image_height, math.degrees(robot.camera_fov)],
            body=[robot.radius, robot.height],
        )
        if not (sample_heights_m := reply["heights"]):
            raise InputFileError(
                f"Habitat finds no floor in {source.path} for a robot of radius {robot.radius} m. "
                "Check that it is in meters, and z-up unless its dataset says otherwise."
            )
        floor_heights_m = detect_floor_heights(
            np.array(sample_heights_m), reply["area"] / len(sample_heights_m)
        )
        return floor_heights_m[
            select_storey(floor_heights_m, source.storey, source.height, str(source.path))
        ]

    def _build_floor_plan(self, robot: Robot) -> FloorPlan:
        reply = self.client.call_method(
            "render_navmesh", height=self._navmesh_height_m, resolution=_RESOLUTION_M
        )
        navmesh_mask = np.pad(self.client.read_array(reply)[::-1], 1)
        # Dilate to include the boundary of the navmesh.
        free_mask = ndimage.binary_dilation(navmesh_mask, np.ones((3, 3), bool))
        # Each cell was tested at its center. The first row and column are padding.
        min_x, max_y, _ = point_from_habitat(reply["low"])
        origin = min_x - 1.5 * _RESOLUTION_M, max_y - (len(free_mask) - 1.5) * _RESOLUTION_M
        clearance_m = free_mask * (
            ndimage.distance_transform_edt(navmesh_mask) * _RESOLUTION_M + robot.radius
        )
        return select_largest_floor_region(
            clearance_m.astype(np.float32), free_mask, origin, _RESOLUTION_M, robot
        )

    def _snap_to_navmesh(self, pose: Pose2D) -> list[float]:
        point = point_to_habitat(pose.x, pose.y, self._navmesh_height_m)
        snapped_point: list[float] = self.client.call_method("snap_point", point=point)
        return snapped_point if all(map(math.isfinite, snapped_point)) else point

    def _measure_floor_height(self, pose: Pose2D) -> float:
        """Return the floor height at `pose` in meters.

        The navmesh lies above the floor, so using its height would make the floor look like a drop.
        """
        if self._floor_height_cache is None or self._floor_height_cache[0] != (pose.x, pose.y):
            navmesh_height_m = self._snap_to_navmesh(pose)[1]
            world_from_probe = Transform.from_parts(
                [pose.x, pose.y, navmesh_height_m + _PROBE_HEIGHT_M], _DOWNWARD_ROTATION
            )
            depth = self._render_sensor("probe", world_from_probe)
            depth = depth[(depth > 0) & (depth < _PROBE_HEIGHT_M + _MAX_NAVMESH_OFFSET_M)]
            navmesh_offset_m = float(np.median(depth)) - _PROBE_HEIGHT_M if depth.size else 0.0
            self._floor_height_cache = (pose.x, pose.y), navmesh_height_m - navmesh_offset_m
        return self._floor_height_cache[1]

    def _render_from_base(self, sensor: str, pose: Pose2D) -> NDArray[Any]:
        world_from_camera = self._compute_camera_transform(pose)
        world_from_camera.matrix[2, 3] += self._measure_floor_height(pose)
        return self._render_sensor(sensor, world_from_camera)

    def _render_sensor(self, sensor: str, world_from_camera: Transform) -> NDArray[Any]:
        habitat_from_sensor = camera_to_habitat(world_from_camera)
        position = habitat_from_sensor.translation.tolist()
        xyzw = habitat_from_sensor.rotation.as_quat().tolist()
        return self.client.read_array(
            self.client.call_method("render_sensor", sensor=sensor, position=position, xyzw=xyzw)
        )
