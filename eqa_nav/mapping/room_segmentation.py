"""Builds a map's costmap and rooms: cores wider than a doorway are grown until they meet."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.mapping.costmap import (
    INFLATION_DISTANCE_M,
    UNKNOWN,
    Costmap,
    GridWindow,
    compute_distance_field,
)
from eqa_nav.mapping.dijkstra import run_dijkstra
from eqa_nav.mapping.incremental_grid import IncrementalGrid
from eqa_nav.mapping.obstacle_grid import GRID_RESOLUTION_M
from eqa_nav.mapping.semantic_map import SemanticMap
from eqa_nav.mapping.voxel_integration import compute_layer_mask
from eqa_nav.robot import Robot

_MIN_WALL_HEIGHT_M = 1.3  # Higher surfaces are walls, if the camera sees that high.
_DOORWAY_HALF_WIDTH_M = 0.6  # Openings narrower than twice this separate rooms.
_MIN_CORE_AREA_M2 = 0.15
_MAX_GROWTH_CELLS = 60
_NO_ROOM = np.iinfo(np.int32).min  # Sentinel for the index offset from a cell to its room's core.
_MAP_BORDER_M = 1.5  # Unknown border around the measured cells.
_VISIBLE_HEIGHT_ABOVE_CAMERA_M = 0.75  # Limits the wall height for a low camera.
_MAX_WALL_HEIGHT_M = 2.3
_OPAQUE_BELOW_CAMERA_M = 0.05  # Voxels in this band around the camera height block the view.
_OPAQUE_ABOVE_CAMERA_M = 0.2
_MIN_CORE_MARGIN_M = 0.15  # Distance from a core to unobserved space.
_WALL_GROWTH_COST = 12  # Observed cells cost 1, and unknown cells 2.


class RoomSegmenter:
    """Segments a map, recomputing only around the cells that changed since the previous call."""

    def __init__(self, robot: Robot) -> None:
        radius_m = max(robot.radius + INFLATION_DISTANCE_M, _DOORWAY_HALF_WIDTH_M)
        self._local_cache = IncrementalGrid(math.ceil(radius_m / GRID_RESOLUTION_M) + 3)
        self._growth_cache = IncrementalGrid(_MAX_GROWTH_CELLS + 1)

    def segment_map(
        self, semantic_map: SemanticMap, stamp: float
    ) -> tuple[Costmap, NDArray[np.bool_], NDArray[np.uint8]]:
        """Return a scene's costmap, opaque cells and regions."""
        full_window = semantic_map.grid.get_measured_window(border_m=_MAP_BORDER_M)
        camera_height_m = semantic_map.mount.height
        layers, ground, origin = semantic_map.grid.copy_cells(full_window)
        walls = (
            layers
            & compute_layer_mask(
                min(camera_height_m + _VISIBLE_HEIGHT_ABOVE_CAMERA_M, _MIN_WALL_HEIGHT_M),
                _MAX_WALL_HEIGHT_M,
            )
            != 0
        )

        def compute_local_layers(window: GridWindow) -> tuple[NDArray, ...]:
            rows, columns = (
                slice(outer.start + inner.start, outer.start + inner.stop)
                for outer, inner in zip(full_window, window, strict=True)
            )
            cost = semantic_map.grid.build_costmap((rows, columns), stamp).cost
            return cost, *_find_open_space(cost != UNKNOWN, walls[window])

        cost, wide_mask, cell_costs = self._local_cache.update_results(
            (layers, ground, walls), compute_local_layers
        )
        opaque = (
            layers
            & compute_layer_mask(
                camera_height_m - _OPAQUE_BELOW_CAMERA_M, camera_height_m + _OPAQUE_ABOVE_CAMERA_M
            )
            != 0
        )
        return (
            Costmap(cost, origin, GRID_RESOLUTION_M, stamp),
            opaque,
            self._label_regions(wide_mask, cell_costs),
        )

    def _label_regions(
        self, wide_mask: NDArray[np.bool_], cell_costs: NDArray[np.uint8]
    ) -> NDArray[np.uint8]:
        component_count, component_labels = cv2.connectedComponents(wide_mask.view(np.uint8))
        cells = np.flatnonzero(wide_mask)
        component_ids = np.asarray(component_labels, np.int32).ravel()[cells]
        large_mask = (
            np.bincount(component_ids, minlength=component_count) * GRID_RESOLUTION_M**2
            >= _MIN_CORE_AREA_M2
        )
        region_ids = np.zeros(wide_mask.shape, np.uint8)
        region_ids.ravel()[cells] = (np.minimum(large_mask.cumsum(), 255) * large_mask).astype(
            np.uint8
        )[component_ids]
        cores = region_ids > 0
        (core_offsets,) = self._growth_cache.update_results(
            (cores, cell_costs),
            lambda window: [
                _compute_core_offsets(cores[window], cell_costs[window], wide_mask.shape[1])
            ],
        )
        core_indices = (
            np.arange(core_offsets.size, dtype=np.int32).reshape(core_offsets.shape) + core_offsets
        )
        return region_ids.take(core_indices, mode="clip") * (core_offsets != _NO_ROOM)


def _find_open_space(
    measured_mask: NDArray[np.bool_], walls: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], NDArray[np.uint8]]:
    """Return the mask of space wider than a doorway, and each cell's region-growing cost."""
    walls = cv2.morphologyEx(walls.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3))).view(bool)
    # Cells occluded by furniture belong to the room; unknown cells farther out may be walls.
    observed_mask = (measured_mask & ~walls).view(np.uint8)
    interior_mask = cv2.morphologyEx(observed_mask, cv2.MORPH_CLOSE, np.ones((9, 9))).view(bool)
    wide_mask = interior_mask & (
        compute_distance_field(walls, GRID_RESOLUTION_M) > _DOORWAY_HALF_WIDTH_M
    )
    wide_mask &= compute_distance_field(~interior_mask, GRID_RESOLUTION_M) > _MIN_CORE_MARGIN_M
    # Growth costs least in observed cells, more in unknown cells, and most in walls.
    return wide_mask, np.where(walls, np.uint8(_WALL_GROWTH_COST), np.uint8(2) - interior_mask)


def _compute_core_offsets(
    cores: NDArray[np.bool_], cell_costs: NDArray[np.uint8], width: int
) -> NDArray[np.int32]:
    """Return the offset from each cell's flat index to its core's, in a grid of `width` columns."""
    core_interior = cv2.erode(cores.view(np.uint8), np.ones((3, 3))).view(bool)
    search_costs = np.where(core_interior, np.float32(np.inf), cell_costs.astype(np.float32))
    source = run_dijkstra(
        search_costs, np.flatnonzero(cores & ~core_interior), max_cost=_MAX_GROWTH_CELLS
    ).source
    rows, columns = (np.arange(cell_count, dtype=np.int32) for cell_count in cores.shape)
    index = rows[:, None] * np.int32(width) + columns
    return np.where(source >= 0, index.take(source) - index, ~core_interior * np.int32(_NO_ROOM))
