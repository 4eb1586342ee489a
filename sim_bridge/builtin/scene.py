"""Scene geometry: colored triangles and their labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqa_nav.geometry import Transform
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom

# The corners of a box are numbered 4x + 2y + z.
_BOX_FACES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
_QUAD_TRIANGLES = [[0, 1, 2], [0, 2, 3]]


@dataclass(frozen=True, eq=False)
class MeshPart:
    """Two-sided triangles that share a material."""

    corners: NDArray[np.floating]  # (T, 3, 3), meters
    color: ArrayLike  # (3,), or (T, 3, 3) by corner; sRGB from 0 to 1; multiplies the texture
    instance: int = 0
    normals: NDArray[np.floating] | None = None  # (T, 3, 3); None for flat shading
    uv: NDArray[np.floating] | None = None  # (T, 3, 2); v points up the image, and both repeat
    texture: NDArray[np.uint8] | None = None  # (H, W, 3), sRGB
    emissive: bool = False  # rendered at its own color, unaffected by lighting

    def apply_transform(self, target_from_source: Transform) -> MeshPart:
        """Return a copy transformed by `target_from_source`."""
        corners = target_from_source.transform_points(self.corners.reshape(-1, 3)).reshape(-1, 3, 3)
        if self.normals is None:
            return replace(self, corners=corners)
        rotation = target_from_source.matrix[:3, :3].astype(self.normals.dtype)
        normals = (self.normals.reshape(-1, 3) @ rotation.T).reshape(-1, 3, 3)
        return replace(self, corners=corners, normals=normals)


@dataclass(frozen=True, eq=False)
class Scene:
    """The input of the built-in simulator. z is up and the floor is at z = 0."""

    parts: Sequence[MeshPart]
    objects: tuple[GroundTruthObject, ...] = ()
    rooms: tuple[GroundTruthRoom, ...] = ()

    @cached_property
    def corners(self) -> NDArray[np.float32]:
        """The triangles of all parts, in order, (T, 3, 3)."""
        return np.concatenate([part.corners for part in self.parts], dtype=np.float32)


def box(
    low: Sequence[float],
    high: Sequence[float],
    color: ArrayLike = (0.8, 0.8, 0.8),
    instance: int = 0,
) -> MeshPart:
    """Build an axis-aligned box from the opposite corners `low` and `high` (m)."""
    x, y, z = zip(low, high, strict=True)
    points = np.array([(i, j, k) for i in x for j in y for k in z], np.float32)
    return MeshPart(points[_BOX_FACES[:, _QUAD_TRIANGLES].reshape(-1, 3)], color, instance)


def create_textured_quad(
    origin: ArrayLike,
    right: ArrayLike,
    up: ArrayLike,
    texture: NDArray[np.uint8],
    repeats: tuple[float, float] = (1.0, 1.0),
) -> MeshPart:
    """Build a textured rectangle from its lower left corner `origin` and edges `right` and `up`."""
    uv = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])[_QUAD_TRIANGLES]
    corners = np.asarray(origin) + uv @ np.array([right, up])
    return MeshPart(corners, (1.0, 1.0, 1.0), uv=uv * repeats, texture=texture)


def compute_area_vectors(corners: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the (T, 3) area-scaled normals of the (T, 3, 3) triangles `corners`."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
