"""Records which positions the detector has observed, and from what distance."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.scene import OBSERVED_UNLIT, UNOBSERVED
from eqa_nav.mapping.stored_view import StoredView

_CELL_SIZE_M = 0.2
_MAX_HEIGHT_M = 2.0
_MAX_DISTANCE_DM = 250  # Stays below the sentinel values of `Scene.looked`.


class ObservationCoverage:
    """The minimum observation distance of each floor cell."""

    def __init__(self) -> None:
        self._min_distance_by_cell: dict[tuple[int, int], int] = {}

    def record_view(self, view: StoredView) -> None:
        """Add the surfaces visible in `view`."""
        for lit in (True, False):
            frame = view.select_surfaces(lit)
            valid_mask = frame.points[..., 2] < _MAX_HEIGHT_M
            distances_dm = (
                np.minimum(frame.depth[valid_mask] * 10, _MAX_DISTANCE_DM)
                if lit
                else np.full(valid_mask.sum(), OBSERVED_UNLIT)
            )
            cells = np.floor(frame.points[valid_mask][:, :2] / _CELL_SIZE_M).astype(int)
            first_indices = np.unique(cells @ [1 << 20, 1], return_index=True)[1]
            for (x, y), distance_dm in zip(
                cells[first_indices].tolist(),
                distances_dm[first_indices].astype(int).tolist(),
                strict=True,
            ):
                self._min_distance_by_cell[x, y] = min(
                    distance_dm, self._min_distance_by_cell.get((x, y), distance_dm)
                )

    def rasterize_distances(self, costmap: Costmap) -> NDArray[np.uint8]:
        """Return the value of `Scene.looked` on the grid of `costmap`."""
        distances_dm = np.full(costmap.cost.shape, UNOBSERVED, np.uint8)
        positions = (np.array(list(self._min_distance_by_cell)).reshape(-1, 2) + 0.5) * _CELL_SIZE_M
        np.minimum.at(
            distances_dm,
            costmap.positions_to_cells(positions),
            np.fromiter(self._min_distance_by_cell.values(), np.uint8),
        )
        kernel_size = round(2 * _CELL_SIZE_M / costmap.resolution) | 1
        return np.asarray(
            cv2.erode(distances_dm, np.ones((kernel_size, kernel_size), np.uint8)), np.uint8
        )
