"""Single-threaded ray casting of color, depth and instance images."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
import open3d as o3d
from numba import njit
from numpy.typing import NDArray

from eqa_nav.camera import Intrinsics
from eqa_nav.geometry import Transform
from sim_bridge.builtin.lighting import LightGrid, bake_light
from sim_bridge.builtin.materials import PackedMaterials, pack_materials
from sim_bridge.builtin.scene import Scene
from sim_bridge.builtin.shading import shade_rays


class CameraRenderer(Protocol):
    """Renders a scene from a camera pose."""

    def render_rgbd(
        self, world_from_camera: Transform
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Render (H, W, 3) RGB and (H, W) depth."""

    def render_depth(self, world_from_camera: Transform, stride: int) -> NDArray[np.float32]:
        """Render the depth of every `stride`-th row and column."""

    def render_instances(self, world_from_camera: Transform, stride: int) -> NDArray[np.int32]:
        """Render the instance IDs of every `stride`-th row and column."""


class RayCaster:
    """Finds the first triangle that each ray hits."""

    def __init__(self, corners: NDArray[np.float32]) -> None:
        faces = np.arange(3 * len(corners), dtype=np.uint32).reshape(-1, 3)
        self._scene = o3d.t.geometry.RaycastingScene(nthreads=1)
        self._scene.add_triangles(
            o3d.core.Tensor.from_numpy(corners.reshape(-1, 3)), o3d.core.Tensor.from_numpy(faces)
        )

    def cast_rays(self, rays: NDArray[np.float32]) -> dict[str, NDArray]:
        """Cast `rays`, (N, 6) origins and directions. The keys are those of Open3D's result."""
        hits = self._scene.cast_rays(o3d.core.Tensor.from_numpy(rays), nthreads=1)
        return {name: values.numpy() for name, values in hits.items()}


class RayCastRenderer:
    """Renders one scene with fixed camera intrinsics."""

    def __init__(
        self, scene: Scene, intrinsics: Intrinsics, get_light: Callable[[], LightGrid] | None = None
    ) -> None:
        """If `scene` is one layer of a larger scene, `get_light` returns that scene's light."""
        self._scene = scene
        self._intrinsics = intrinsics
        self._get_light = get_light or (lambda: bake_light(scene.corners))
        self._caster = RayCaster(scene.corners)
        # The last entry is for rays that hit nothing.
        instance_ids = [part.instance for part in scene.parts] + [0]
        triangle_counts = [len(part.corners) for part in scene.parts] + [1]
        self._instance_ids = np.repeat(np.array(instance_ids, np.int32), triangle_counts)

    def render_rgbd(
        self, world_from_camera: Transform
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Render (H, W, 3) RGB and (H, W) depth."""
        rays = self._build_rays(world_from_camera, 1)
        flat_rays = rays.reshape(-1, 6)
        hits = self._caster.cast_rays(flat_rays)
        color = shade_rays(
            flat_rays,
            hits["t_hit"],
            hits["primitive_ids"],
            hits["primitive_uvs"],
            hits["primitive_normals"],
            self._intrinsics.fx,
            *self._shading_inputs,
        )
        return color.reshape(*rays.shape[:2], 3), _extract_depth(hits).reshape(rays.shape[:2])

    def render_depth(self, world_from_camera: Transform, stride: int) -> NDArray[np.float32]:
        """Render the depth of every `stride`-th row and column."""
        rays = self._build_rays(world_from_camera, stride)
        return _extract_depth(self._caster.cast_rays(rays.reshape(-1, 6))).reshape(rays.shape[:2])

    def render_instances(self, world_from_camera: Transform, stride: int) -> NDArray[np.int32]:
        """Render the instance IDs of every `stride`-th row and column; 0 where nothing is hit."""
        rays = self._build_rays(world_from_camera, stride)
        triangles = self._caster.cast_rays(rays.reshape(-1, 6))["primitive_ids"]
        miss_index = len(self._instance_ids) - 1
        return self._instance_ids[np.minimum(triangles, miss_index)].reshape(rays.shape[:2])

    @cached_property
    def _shading_inputs(self) -> tuple[PackedMaterials, LightGrid]:
        return pack_materials(self._scene), self._get_light()

    def _build_rays(self, world_from_camera: Transform, stride: int) -> NDArray[np.float32]:
        if stride < 1:
            raise ValueError(f"stride must be at least 1, not {stride}.")
        matrix = world_from_camera.matrix.astype(np.float32)
        return _compute_world_rays(self._intrinsics.compute_rays(), matrix, stride)


def _extract_depth(hits: dict[str, NDArray]) -> NDArray[np.float32]:
    # Directions have z = 1 in the camera's frame, so distance along them is depth.
    return np.where(np.isinf(hits["t_hit"]), np.float32(np.nan), hits["t_hit"])


@njit(cache=True)
def _compute_world_rays(
    directions: NDArray, world_from_camera: NDArray, stride: int
) -> NDArray[np.float32]:
    """Return (H, W, 6) origins and directions, bit-identical for every `stride`."""
    strided_directions = directions[::stride, ::stride]
    rays = np.empty((strided_directions.shape[0], strided_directions.shape[1], 6), np.float32)
    for row in range(strided_directions.shape[0]):
        for column in range(strided_directions.shape[1]):
            x, y = strided_directions[row, column, 0], strided_directions[row, column, 1]
            for k in range(3):
                rays[row, column, k] = world_from_camera[k, 3]
                rays[row, column, 3 + k] = (
                    world_from_camera[k, 0] * x
                    + world_from_camera[k, 1] * y
                    + world_from_camera[k, 2]
                )
    return rays
