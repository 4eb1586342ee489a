"""A scene's materials, packed into flat arrays for the shading kernel."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.builtin.scene import Scene, compute_area_vectors

MAX_TEXTURE_SIZE_PX = 512


class PackedMaterials(NamedTuple):
    """The material attributes of each triangle."""

    normals: NDArray[np.float32]  # (T, 3, 3); zero for a flat triangle
    colors: NDArray[np.float32]  # (T, 3, 3)
    uv: NDArray[np.float32]  # (T, 3, 2), with v pointing down the image
    texel_density: NDArray[np.float32]  # (T,), texels per meter at the finest level
    texture: NDArray[np.int32]  # (T, 2): first texel and size; size 0 without a texture
    emissive: NDArray[np.bool_]  # (T,)
    texels: NDArray[np.uint8]  # (N, 3): each square texture, followed by its mipmap levels


def pack_materials(scene: Scene) -> PackedMaterials:
    """Gather the parts' attributes by triangle and build the mipmaps."""
    triangle_count = len(scene.corners)
    normals = np.zeros((triangle_count, 3, 3), np.float32)
    colors = np.empty((triangle_count, 3, 3), np.float32)
    uv = np.zeros((triangle_count, 3, 2), np.float32)
    texel_density = np.zeros(triangle_count, np.float32)
    texture = np.zeros((triangle_count, 2), np.int32)
    emissive = np.zeros(triangle_count, np.bool_)
    texels = [np.zeros((0, 3), np.uint8)]
    texture_locations: dict[int, tuple[int, int]] = {}
    end = 0
    for part in scene.parts:
        rows = slice(end, end + len(part.corners))
        end = rows.stop
        colors[rows] = part.color
        emissive[rows] = part.emissive
        if part.normals is not None:
            normals[rows] = part.normals
        if part.texture is None or part.uv is None:
            continue
        if id(part.texture) not in texture_locations:
            levels = _build_mipmaps(part.texture)
            texture_locations[id(part.texture)] = sum(map(len, texels)), len(levels[0])
            texels.append(np.concatenate([level.reshape(-1, 3) for level in levels]))
        texture[rows] = _, size_px = texture_locations[id(part.texture)]
        uv[rows] = part.uv * (1, -1)
        first_edge = part.uv[:, 1] - part.uv[:, 0]
        second_edge = part.uv[:, 2] - part.uv[:, 0]
        uv_area = (
            np.abs(first_edge[:, 0] * second_edge[:, 1] - first_edge[:, 1] * second_edge[:, 0]) / 2
        )
        area = np.linalg.norm(compute_area_vectors(part.corners), axis=1)
        texel_density[rows] = size_px * np.sqrt(uv_area / np.maximum(area, 1e-12))
    return PackedMaterials(
        normals, colors, uv, texel_density, texture, emissive, np.concatenate(texels)
    )


def _build_mipmaps(image: NDArray[np.uint8]) -> list[NDArray]:
    size_px = min(1 << (max(image.shape[:2]) - 1).bit_length(), MAX_TEXTURE_SIZE_PX)
    levels: list[NDArray] = []
    while size_px:
        source = levels[-1] if levels else image
        levels.append(cv2.resize(source, (size_px, size_px), interpolation=cv2.INTER_AREA))
        size_px //= 2
    return levels
