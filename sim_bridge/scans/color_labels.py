"""Ground-truth color names for labeled meshes, using the paint palette of generated homes."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.builtin.renderer import RayCaster
from sim_bridge.builtin.scene import MeshPart, Scene
from sim_bridge.homes.furniture_instances import MIN_COLOR_LABEL_FRACTION, load_paint_table
from sim_bridge.scans.floor_detection import sample_surface_points

_SAMPLE_COUNT = 1500
_MIN_FREE_RAY_LENGTH_M = 0.8  # A point is visible if a ray from it travels this far.
_MAX_DISTANCE_RATIO = 0.7  # Limit on a point's nearest over second-nearest color distance.
_RAY_OFFSET_M = 0.002  # Rays start this far from the surface, to avoid self-intersection.


def sample_surface_colors(
    part: MeshPart, triangle_indices: NDArray[np.intp], weights: NDArray
) -> NDArray[np.float64]:
    """Return the unlit sRGB colors (N, 3), in [0, 1], of points on `part`.

    Each point is given by `triangle_indices` (N,) and barycentric `weights` (N, 3).
    """
    vertex_colors = np.broadcast_to(np.asarray(part.color, np.float32), part.corners.shape)
    colors = np.einsum("nk,nkd->nd", weights, vertex_colors[triangle_indices])
    if part.texture is None or part.uv is None:
        return colors
    u, v = np.einsum("nk,nkd->dn", weights, part.uv[triangle_indices])
    height, width = part.texture.shape[:2]
    rows, columns = np.floor(-v * height) % height, np.floor(u * width) % width
    return colors * part.texture[rows.astype(int), columns.astype(int)] / 255


def classify_mesh_color(parts: list[MeshPart], scene_caster: RayCaster) -> str | None:
    """Return the dominant color name of the visible surface of `parts`, or None if none is."""
    corners = Scene(parts).corners
    triangle_indices, weights, _ = sample_surface_points(corners, _SAMPLE_COUNT)
    points = np.einsum("nk,nkd->nd", weights, corners[triangle_indices])
    directions = np.random.default_rng(0).normal(size=(_SAMPLE_COUNT, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    rays = np.hstack([points + _RAY_OFFSET_M * directions, directions]).astype(np.float32)
    visible_mask = scene_caster.cast_rays(rays)["t_hit"] > _MIN_FREE_RAY_LENGTH_M
    colors = np.zeros((_SAMPLE_COUNT, 3))
    triangle_offset = 0
    for part in parts:
        part_mask = (triangle_indices >= triangle_offset) & (
            triangle_indices < triangle_offset + len(part.corners)
        )
        colors[part_mask] = sample_surface_colors(
            part, triangle_indices[part_mask] - triangle_offset, weights[part_mask]
        )
        triangle_offset += len(part.corners)
    shades = load_paint_table()["shades"]
    reference_colors = _rgb_to_lab(np.array(list(shades.values())) / 255)
    distances = np.linalg.norm(
        _rgb_to_lab(colors[:, None])[:, :, None] - reference_colors, axis=3
    ).min(axis=2)
    nearest_distances, second_distances = np.sort(distances, axis=1)[:, :2].T
    votes = np.bincount(
        distances.argmin(axis=1),
        visible_mask & (nearest_distances < _MAX_DISTANCE_RATIO * second_distances),
    )
    return (
        list(shades)[votes.argmax()]
        if votes.max() > MIN_COLOR_LABEL_FRACTION * visible_mask.sum()
        else None
    )


def _rgb_to_lab(rgb: NDArray) -> NDArray:
    return cv2.cvtColor(rgb.astype(np.float32), cv2.COLOR_RGB2Lab)
