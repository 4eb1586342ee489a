"""Renders a scene in two layers, so that a change rebuilds only the small one."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import Intrinsics
from eqa_nav.geometry import Transform
from sim_bridge.builtin.lighting import bake_light
from sim_bridge.builtin.renderer import RayCastRenderer
from sim_bridge.builtin.scene import MeshPart, Scene


class LayeredRenderer:
    """A `CameraRenderer` with a static and a dynamic layer, each built on first use."""

    def __init__(
        self,
        full_scene: Scene,
        static_parts: Sequence[MeshPart],
        get_dynamic_parts: Callable[[], Sequence[MeshPart]],
        intrinsics: Intrinsics,
    ) -> None:
        self._static_parts = static_parts
        self._get_dynamic_parts = get_dynamic_parts
        self._intrinsics = intrinsics
        self._get_light = cache(lambda: bake_light(full_scene.corners))
        self._dynamic_layer: RayCastRenderer | None = None

    def invalidate_dynamic_layer(self) -> None:
        """Discard the dynamic layer, so that the next render rebuilds it."""
        self._dynamic_layer = None

    def render_rgbd(
        self, world_from_camera: Transform
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Render (H, W, 3) RGB and (H, W) depth."""
        (color, depth), *other_layers = (
            layer.render_rgbd(world_from_camera) for layer in self._get_layers()
        )
        for layer_color, layer_depth in other_layers:
            nearer_mask = _is_nearer(layer_depth, depth)
            color[nearer_mask] = layer_color[nearer_mask]
            depth[nearer_mask] = layer_depth[nearer_mask]
        return color, depth

    def render_depth(self, world_from_camera: Transform, stride: int) -> NDArray[np.float32]:
        """Render the depth of every `stride`-th row and column."""
        return np.fmin.reduce(
            [layer.render_depth(world_from_camera, stride) for layer in self._get_layers()]
        )

    def render_instances(self, world_from_camera: Transform, stride: int) -> NDArray[np.int32]:
        """Render the instance IDs of every `stride`-th row and column."""
        static_layer = self._get_layers()[0]
        dynamic_layer = self._get_layers()[-1]
        nearer_mask = _is_nearer(
            *(
                layer.render_depth(world_from_camera, stride)
                for layer in (dynamic_layer, static_layer)
            )
        )
        return np.where(
            nearer_mask,
            *(
                layer.render_instances(world_from_camera, stride)
                for layer in (dynamic_layer, static_layer)
            ),
        )

    @cached_property
    def _static_layer(self) -> RayCastRenderer:
        return RayCastRenderer(Scene(self._static_parts), self._intrinsics, self._get_light)

    def _get_layers(self) -> list[RayCastRenderer]:
        if self._dynamic_layer is None and (parts := self._get_dynamic_parts()):
            self._dynamic_layer = RayCastRenderer(Scene(parts), self._intrinsics, self._get_light)
        return (
            [self._static_layer, self._dynamic_layer]
            if self._dynamic_layer
            else [self._static_layer]
        )


def _is_nearer(
    depth: NDArray[np.float32], reference_depth: NDArray[np.float32]
) -> NDArray[np.bool_]:
    return ~np.isnan(depth) & ~(reference_depth <= depth)
