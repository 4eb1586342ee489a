"""Detects a mesh's up axis and floors from points sampled on its surface."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sim_bridge.builtin.renderer import RayCaster
from sim_bridge.builtin.scene import compute_area_vectors

_SAMPLE_COUNT = 60_000
_MIN_NORMAL_COSINE = 0.9  # Between a floor's normal and the up axis.
_RAY_OFFSET_M = 0.04  # Rays start this far from a surface, beyond a scan's noise.
_ROOM_HEIGHT_RANGE_M = (1.9, 3.8)  # Plausible floor-to-ceiling distances.
_MAX_SLAB_THICKNESS_M = 0.45  # Maximum thickness of a floor.
_MIN_HEADROOM_M = 1.2  # Free height that a floor candidate needs above it.


def sample_surface_points(
    corners: NDArray[np.floating], sample_count: int
) -> tuple[NDArray[np.intp], NDArray[np.float64], float]:
    """Sample `sample_count` points uniformly by area on the triangles `corners` (T, 3, 3).

    Return their triangle indices, their barycentric weights and the surface area per point.
    """
    cumulative_area = np.cumsum(
        np.linalg.norm(compute_area_vectors(corners), axis=1), dtype=np.float64
    )
    triangle_indices = np.searchsorted(
        cumulative_area, (np.arange(sample_count) + 0.5) / sample_count * cumulative_area[-1]
    )
    weights = np.random.default_rng(0).dirichlet(np.ones(3), sample_count)
    return triangle_indices, weights, float(cumulative_area[-1]) / sample_count


@dataclass(frozen=True, eq=False)
class FloorCandidates:
    """Sampled points that could be floor, for one candidate up axis."""

    points: NDArray[np.float64]  # (N, 3)
    normals: NDArray[np.float64]  # (N, 3), on the upper side
    headroom_m: NDArray[np.float32]  # (N,), meters; infinite where nothing is above
    lowest_mask: NDArray[np.bool_]  # (N,), whether only its own slab is below it
    point_area_m2: float  # surface area per point, in m^2
    flatness: float  # the mesh's smallest extent divided by its extent along the up axis

    @property
    def floor_area_m2(self) -> float:
        """The area that resembles a room's floor: under a ceiling, or lowest and uncovered."""
        indoor_mask = (self.headroom_m > _ROOM_HEIGHT_RANGE_M[0]) & (
            self.headroom_m < _ROOM_HEIGHT_RANGE_M[1]
        )
        uncovered_mask = np.isinf(self.headroom_m) & self.lowest_mask
        return float(indoor_mask.sum() + self.flatness * uncovered_mask.sum()) * self.point_area_m2


class SurfaceSampler:
    """Samples points on a mesh and casts rays from them."""

    def __init__(self, corners: NDArray[np.float32]) -> None:
        triangle_indices, weights, self._point_area_m2 = sample_surface_points(
            corners, _SAMPLE_COUNT
        )
        self._points = np.einsum("nk,nkd->nd", weights, corners[triangle_indices])
        normals = compute_area_vectors(corners[triangle_indices].astype(np.float64))
        self._normals = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        self._caster = RayCaster(corners)

    def find_floor_candidates(self, up_axis: NDArray[np.float64]) -> FloorCandidates:
        """Return the horizontal surface points with headroom along the unit vector `up_axis`."""
        cosines = self._normals @ up_axis
        horizontal_mask = np.abs(cosines) > _MIN_NORMAL_COSINE
        points = self._points[horizontal_mask]
        normals = (self._normals * np.sign(cosines)[:, None])[horizontal_mask]
        headroom_m = self._cast_rays(points + _RAY_OFFSET_M * up_axis, up_axis)
        lowest_mask = np.isinf(self._cast_rays(points - _MAX_SLAB_THICKNESS_M * up_axis, -up_axis))
        headroom_mask = headroom_m > _MIN_HEADROOM_M
        extent_m = np.ptp(self._points, axis=0) + 1.0
        flatness = float(extent_m.min() / np.abs(extent_m @ up_axis))
        candidate_fields = (
            points[headroom_mask],
            normals[headroom_mask],
            headroom_m[headroom_mask],
            lowest_mask[headroom_mask],
        )
        return FloorCandidates(*candidate_fields, self._point_area_m2, flatness)

    def _cast_rays(self, origins: NDArray, direction: NDArray) -> NDArray[np.float32]:
        if not len(origins):
            return np.zeros(0, np.float32)
        rays = np.hstack([origins, np.broadcast_to(direction, origins.shape)])
        return self._caster.cast_rays(rays.astype(np.float32))["t_hit"]
