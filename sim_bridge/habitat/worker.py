"""Runs habitat-sim 0.3 in its own interpreter: `python worker.py SOCKET_FD MEMORY_FD`.

Each request and reply is a line of JSON on the socket, and images go through the shared memory. All
coordinates are in Habitat's frame. This file must run on Python 3.9 and import nothing else from
the project.
"""

from __future__ import annotations

import json
import math
import mmap
import os
import socket
import sys
from typing import Any

# Each sensor has its own agent, so that it can be rendered separately.
_SENSOR_NAMES = ("color", "depth", "semantic", "probe")
_PROBE_SIZE_PX = 8  # Width and height of the depth image that measures the floor.
_PROBE_FOV_DEG = 30.0
_NAVMESH_CELL_SIZE_M = 0.03
_NAVMESH_CELL_HEIGHT_M = 0.02
_MAX_CLIMB_M = 0.07  # Highest step that the navmesh crosses.
_HEIGHT_SAMPLE_COUNT = 2000  # Navmesh points sampled to find the storeys.


def _vector_to_list(vector: Any) -> list[float]:
    """Convert a NumPy or Magnum 3-vector to a list. The 0.3 releases return both types."""
    return [float(vector[axis]) for axis in range(3)]


def _serialize_box(box: Any) -> dict[str, list[float]]:
    if hasattr(box, "sizes"):
        return {"centre": _vector_to_list(box.center), "size": _vector_to_list(box.sizes)}
    return {"centre": _vector_to_list(box.center()), "size": _vector_to_list(box.size())}


def _get_category_name(annotation: Any) -> str:
    return "" if annotation.category is None else str(annotation.category.name())


class HabitatWorker:
    """Handles requests. The client calls the public methods by name, with keyword arguments."""

    def __init__(self, memory: mmap.mmap) -> None:
        import habitat_sim
        import numpy

        self._habitat = habitat_sim
        self._numpy = numpy
        self._memory = memory

    def load_scene(
        self, scene: str, dataset: str | None, gpu: int, camera: list[Any], body: list[float]
    ) -> dict[str, Any]:
        """Load `scene` and build a navmesh for a wheeled base. Return its area and sampled heights.

        `camera` is [width px, height px, horizontal field of view in degrees], and `body` is the
        base's [radius, height] in meters.
        """
        habitat = self._habitat
        configuration = habitat.SimulatorConfiguration()
        configuration.scene_id = scene
        configuration.gpu_device_id = gpu
        configuration.enable_physics = False
        if dataset:
            configuration.scene_dataset_config_file = dataset
        agents = [self._create_agent_config(name, *camera) for name in _SENSOR_NAMES]
        self._simulator = habitat.Simulator(habitat.Configuration(configuration, agents))
        settings = habitat.NavMeshSettings()
        settings.set_defaults()
        settings.agent_radius, settings.agent_height = body
        settings.cell_size = _NAVMESH_CELL_SIZE_M
        settings.cell_height = _NAVMESH_CELL_HEIGHT_M
        settings.agent_max_climb = _MAX_CLIMB_M
        settings.include_static_objects = True
        pathfinder = self._simulator.pathfinder
        if (
            not self._simulator.recompute_navmesh(pathfinder, settings)
            or not pathfinder.navigable_area
        ):
            return {"heights": [], "area": 0.0}
        pathfinder.seed(0)
        heights = (
            float(pathfinder.get_random_navigable_point()[1]) for _ in range(_HEIGHT_SAMPLE_COUNT)
        )
        return {"heights": list(filter(math.isfinite, heights)), "area": pathfinder.navigable_area}

    def _create_agent_config(
        self, sensor_name: str, width_px: int, height_px: int, hfov_deg: float
    ) -> Any:
        habitat = self._habitat
        sensor_types = self._habitat.SensorType
        sensor = habitat.CameraSensorSpec()
        sensor.uuid = sensor_name
        sensor.sensor_type = {"color": sensor_types.COLOR, "semantic": sensor_types.SEMANTIC}.get(
            sensor_name, sensor_types.DEPTH
        )
        sensor.resolution = (
            [_PROBE_SIZE_PX, _PROBE_SIZE_PX] if sensor_name == "probe" else [height_px, width_px]
        )
        sensor.hfov = _PROBE_FOV_DEG if sensor_name == "probe" else hfov_deg
        sensor.position = [0.0, 0.0, 0.0]
        agent = habitat.agent.AgentConfiguration()
        agent.sensor_specifications = [sensor]
        return agent

    def get_labels(self) -> dict[str, Any]:
        """Return the semantic scene's objects and regions."""
        scene = self._simulator.semantic_scene
        if scene is None:
            return {"objects": [], "regions": []}
        objects = [
            {
                "id": int(annotation.semantic_id),
                "name": _get_category_name(annotation),
                "region": None if annotation.region is None else annotation.region.id,
                **_serialize_box(annotation.aabb),
            }
            for annotation in scene.objects
            if annotation is not None
        ]
        regions = [
            {
                "id": annotation.id,
                "name": _get_category_name(annotation),
                **_serialize_box(annotation.aabb),
            }
            for annotation in scene.regions
            if annotation is not None
        ]
        return {"objects": objects, "regions": regions}

    def render_navmesh(self, height: float, resolution: float) -> dict[str, Any]:
        """Write the navmesh near y = `height` to shared memory, in cells of `resolution` meters.

        Rows run along z and columns along x.
        """
        pathfinder = self._simulator.pathfinder
        low, high = map(_vector_to_list, pathfinder.get_bounds())
        if (high[0] - low[0]) * (high[2] - low[2]) / resolution**2 > len(self._memory):
            raise ValueError("the scene is too large; check that it is in meters")
        return {
            "low": low,
            **self._write_shared_image(pathfinder.get_topdown_view(resolution, height), "bool"),
        }

    def render_sensor(
        self, sensor: str, position: list[float], xyzw: list[float]
    ) -> dict[str, Any]:
        """Write the image of `sensor`, at `position` with quaternion `xyzw`, to shared memory."""
        agent_index = _SENSOR_NAMES.index(sensor)
        state = self._habitat.AgentState()
        state.position = self._create_vector(position)
        state.rotation = xyzw
        self._simulator.get_agent(agent_index).set_state(state)
        image = self._simulator.get_sensor_observations(agent_index)[sensor]
        return self._write_shared_image(
            image, {"color": "uint8", "semantic": "int32"}.get(sensor, "float32")
        )

    def snap_point(self, point: list[float]) -> list[float]:
        """Return the navmesh point nearest to `point`, or NaNs if none is near."""
        return _vector_to_list(self._simulator.pathfinder.snap_point(self._create_vector(point)))

    def try_step(self, start: list[float], end: list[float], slide: bool) -> list[float]:
        """Return the position reached on the navmesh by moving from `start` toward `end`."""
        pathfinder = self._simulator.pathfinder
        step_function = pathfinder.try_step if slide else pathfinder.try_step_no_sliding
        return _vector_to_list(step_function(self._create_vector(start), self._create_vector(end)))

    def compute_geodesic_distance(self, start: list[float], end: list[float]) -> float:
        """Return the length in meters of the shortest path, or infinity if none exists."""
        path = self._habitat.ShortestPath()
        path.requested_start, path.requested_end = (
            self._create_vector(start),
            self._create_vector(end),
        )
        has_path = self._simulator.pathfinder.find_path(path)
        return float(path.geodesic_distance) if has_path else math.inf

    def _create_vector(self, values: list[float]) -> Any:
        return self._numpy.array(values, self._numpy.float32)

    def _write_shared_image(self, image: Any, dtype: str) -> dict[str, Any]:
        self._numpy.ndarray(image.shape, dtype, self._memory)[...] = image
        return {"shape": list(image.shape), "dtype": dtype}


def serve_requests(socket_fd: int, memory_fd: int) -> None:
    """Serve requests until the client closes `socket_fd` or its process exits."""
    worker = None
    with socket.socket(fileno=socket_fd).makefile("rw", encoding="utf-8") as stream:
        for line in stream:
            request = json.loads(line)
            try:
                worker = worker or HabitatWorker(mmap.mmap(memory_fd, 0))
                reply = {"result": getattr(worker, request["call"])(**request["arguments"])}
            except Exception as error:  # The client reports it.
                reply = {"error": repr(error), "missing": isinstance(error, ImportError)}
            stream.write(json.dumps(reply) + "\n")
            stream.flush()


if __name__ == "__main__":
    serve_requests(int(sys.argv[1]), int(sys.argv[2]))
    os._exit(0)  # Destroying a GL context at exit can hang.
