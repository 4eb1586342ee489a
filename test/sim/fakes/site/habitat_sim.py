"""A fake of the habitat-sim 0.3 API that the worker uses, with Habitat's conventions.

A .glb is read as z-up and rotated to y-up. Sensors face -z, depth is 0 where nothing is hit, and
the navmesh lies above the floor. Configurations reject fields that Habitat does not have.
"""

import math
from enum import Enum
from types import SimpleNamespace

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from eqa_nav.errors import EqaNavError
from eqa_nav.robot import Robot
from sim_bridge.builtin.floor_plan import compute_floor_plan
from sim_bridge.builtin.renderer import RayCaster
from sim_bridge.simulator import is_position_reachable

NAVMESH_OFFSET_M = 0.05
SensorType = Enum("SensorType", "COLOR DEPTH SEMANTIC")


def create_record_type(fields, **methods):
    return type("Record", (), {"__slots__": fields.split(), **methods})


SimulatorConfiguration = create_record_type(
    "scene_id scene_dataset_config_file gpu_device_id enable_physics"
)
CameraSensorSpec = create_record_type("uuid sensor_type resolution hfov position")
AgentState = create_record_type("position rotation")
ShortestPath = create_record_type("requested_start requested_end geodesic_distance")
NavMeshSettings = create_record_type(
    "agent_radius agent_height agent_max_climb cell_size cell_height include_static_objects",
    set_defaults=lambda self: None,
)
agent = SimpleNamespace(AgentConfiguration=create_record_type("sensor_specifications"))


def Configuration(sim_cfg, agents):
    return sim_cfg, agents


class Simulator:
    def __init__(self, configuration):
        settings, self.agents = configuration
        scene = trimesh.load_scene(settings.scene_id)
        self.states = {}
        meshes = sorted(scene.geometry.items())
        self.z_up_triangles = np.concatenate(
            [mesh.triangles for _, mesh in meshes], dtype=np.float32
        )
        self.semantic_ids = np.repeat(
            np.arange(len(meshes)), [len(mesh.faces) for _, mesh in meshes]
        )
        y_up = np.ascontiguousarray(self.z_up_triangles[..., [0, 2, 1]] * np.float32([1, 1, -1]))
        self.caster = RayCaster(y_up)
        self.pathfinder = PathFinder()
        region = create_annotation(y_up, "familyroom/lounge", id="0_0")
        objects = [
            create_annotation(
                y_up[self.semantic_ids == index],
                name.rpartition("_")[0],
                semantic_id=index,
                region=region,
            )
            for index, (name, _) in enumerate(meshes)
        ]
        self.semantic_scene = SimpleNamespace(objects=[None, *objects], regions=[region])

    def recompute_navmesh(self, pathfinder, settings):
        floor_height_m = self.z_up_triangles[..., 2].min()
        robot = Robot(radius=settings.agent_radius, height=settings.agent_height)
        try:
            pathfinder.load_floor_plan(
                compute_floor_plan(self.z_up_triangles - np.float32([0, 0, floor_height_m]), robot),
                floor_height_m + NAVMESH_OFFSET_M,
            )
        except EqaNavError:
            return False
        return True

    def get_agent(self, index):
        return SimpleNamespace(set_state=lambda state: self.states.update({index: state}))

    def get_sensor_observations(self, index):
        (sensor,) = self.agents[index].sensor_specifications
        state = self.states[index]
        height, width = sensor.resolution
        focal_px = width / 2 / math.tan(math.radians(sensor.hfov) / 2)
        rows, columns = np.mgrid[:height, :width].reshape(2, -1) + 0.5
        sensor_directions = (
            np.c_[columns - width / 2, height / 2 - rows, np.full_like(rows, -focal_px)] / focal_px
        )
        directions = Rotation.from_quat(state.rotation).apply(sensor_directions)
        origins = np.broadcast_to(state.position + sensor.position, directions.shape)
        hits = self.caster.cast_rays(np.hstack([origins, directions]).astype(np.float32))
        hit_mask = np.isfinite(hits["t_hit"])
        ids = self.semantic_ids[np.where(hit_mask, hits["primitive_ids"], 0)].astype(np.uint32)
        image = {
            SensorType.DEPTH: np.where(hit_mask, hits["t_hit"], 0),
            SensorType.SEMANTIC: ids,
            SensorType.COLOR: np.where(ids[:, None], [200, 200, 200, 255], [190, 30, 30, 255]),
        }[sensor.sensor_type]
        return {sensor.uuid: image.reshape(height, width, *image.shape[1:])}


def create_annotation(corners, name, **fields):
    low = corners.min(axis=(0, 1))
    high = corners.max(axis=(0, 1))
    box = SimpleNamespace(center=lambda: (low + high) / 2, size=lambda: high - low)
    return SimpleNamespace(aabb=box, category=SimpleNamespace(name=lambda: name), **fields)


class PathFinder:
    def load_floor_plan(self, plan, height):
        self.plan = plan
        self.height = height
        x, y = ((np.argwhere(plan.reachable)[:, ::-1] + 0.5) * plan.resolution_m + plan.origin).T
        self.points = np.c_[x, np.full_like(x, height), -y]
        self.navigable_area = len(x) * plan.resolution_m**2

    def seed(self, seed):
        self.rng = np.random.default_rng(seed)

    def get_random_navigable_point(self):
        return self.rng.choice(self.points)

    def get_bounds(self):
        return self.points.min(axis=0) - 0.3, self.points.max(axis=0) + 0.3

    def is_navigable(self, point):
        return abs(point[1] - self.height) < 0.5 and is_position_reachable(
            self.plan, point[0], -point[2]
        )

    def get_topdown_view(self, meters_per_pixel, height):
        low, high = self.get_bounds()
        xs, zs = (np.arange(low[axis], high[axis], meters_per_pixel) for axis in (0, 2))
        return np.array([[self.is_navigable((x, height, z)) for x in xs] for z in zs])

    def snap_point(self, point):
        if self.is_navigable(point):
            return np.array([point[0], self.height, point[2]])
        return self.points[np.linalg.norm(self.points - point, axis=1).argmin()]

    def try_step(self, start, end):
        return self.snap_point(end)

    def try_step_no_sliding(self, start, end):
        return end if self.is_navigable(end) else start

    def find_path(self, path):
        path.geodesic_distance = np.linalg.norm(path.requested_end - path.requested_start)
        return True
