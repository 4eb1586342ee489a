"""Ray casting on the map."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

BEARING_COUNT = 72
_RAYS_PER_CELL = 1.5  # Ray density at the maximum range.
_MIN_OCCLUSION_CELLS = 3  # Opaque cells this close to the camera do not end a ray.
_MIN_TRANSMITTANCE = 0.05  # A ray ends below this value.


@njit(cache=True, nogil=True)
def mark_observed_cells(
    min_distances: NDArray[np.float32],
    opaque: NDArray[np.bool_],
    cell: tuple[int, int],
    yaw_rad: float,
    fov_rad: float,
    max_range_cells: int,
) -> None:
    """Lower `min_distances` to the distance, in cells, of each cell visible in one view.

    The camera is at the (row, column) `cell`, with heading `yaw_rad` and field of view `fov_rad`.
    """
    for angle in np.linspace(
        yaw_rad - fov_rad / 2,
        yaw_rad + fov_rad / 2,
        int(_RAYS_PER_CELL * max_range_cells * fov_rad) + 2,
    ):
        sin, cos = math.sin(angle), math.cos(angle)
        for step in range(max_range_cells):
            row, column = round(cell[0] + step * sin), round(cell[1] + step * cos)
            if not (0 <= row < opaque.shape[0] and 0 <= column < opaque.shape[1]):
                break
            min_distances[row, column] = min(min_distances[row, column], step)
            if opaque[row, column] and step > _MIN_OCCLUSION_CELLS:
                break


@njit(cache=True, nogil=True)
def compute_gain_by_bearing(
    cell_gains: NDArray[np.float32],
    opacity: NDArray[np.float32],
    cells: NDArray[np.intp],
    min_range_cells: int,
    max_range_cells: int,
) -> NDArray[np.float32]:
    """Sum `cell_gains` over the area visible from each of the (N, 2) `cells`, per bearing.

    `opacity`, from 0 to 1, is the fraction of a ray that each cell absorbs. Only cells from
    `min_range_cells` to `max_range_cells` count.
    """
    totals = np.zeros((len(cells), BEARING_COUNT), np.float32)
    for bearing in range(BEARING_COUNT):
        sin, cos = (
            math.sin(bearing * math.tau / BEARING_COUNT),
            math.cos(bearing * math.tau / BEARING_COUNT),
        )
        for index in range(len(cells)):
            transmittance = 1.0
            total = 0.0
            for step in range(1, max_range_cells):
                row, column = (
                    int(cells[index, 0] + 0.5 + step * sin),
                    int(cells[index, 1] + 0.5 + step * cos),
                )
                if not (0 <= row < cell_gains.shape[0] and 0 <= column < cell_gains.shape[1]):
                    break
                if step >= min_range_cells:
                    total += transmittance * cell_gains[row, column] * step
                transmittance *= 1 - opacity[row, column]
                if transmittance < _MIN_TRANSMITTANCE:
                    break
            totals[index, bearing] = total * math.tau / BEARING_COUNT
    return totals


def compute_visible_fraction(
    opaque: NDArray[np.bool_], cells: NDArray[np.intp], targets: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the fraction of the (M, 2) `targets` visible from each of the (N, 2) `cells`."""
    step_count = int(np.abs(cells[:, None] - targets).max()) + 1
    fractions = np.linspace(0, 1, step_count, dtype=np.float32)[:, None]
    lines = cells[:, None, None] + (targets - cells[:, None])[:, :, None] * fractions
    rows, columns = np.moveaxis(np.rint(lines).astype(np.intp), -1, 0)
    return (~opaque[rows, columns].any(axis=2)).mean(axis=1)
