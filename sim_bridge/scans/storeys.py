"""Detects a building's storeys from the heights of its floor points."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from eqa_nav.errors import ParameterError

_BIN_SIZE_M = 0.02  # Bin size of the height histogram.
_MIN_STOREY_HEIGHT_M = 1.8  # Minimum distance between consecutive floors.
_WINDOW_BINS = 9  # Floor area is summed over this many bins.
_MIN_AREA_FRACTION = 0.15  # A floor needs this fraction of the largest floor's area.
_MIN_FLOOR_AREA_M2 = 0.5  # It also needs this area, unless it is the largest.
_PEAK_SEARCH_BINS = 14  # Search range for the peak, from the first bin with enough area.
_PEAK_RADIUS_BINS = 4  # The floor height is the median of the points this near the peak.
_HEIGHT_TOLERANCE_M = 0.6  # A height this far below a floor still selects that storey.


def detect_floor_heights(heights_m: NDArray[np.floating], point_area_m2: float) -> list[float]:
    """Return the floor heights in meters, lowest first.

    `heights_m` (N,) are the heights of floor points, each of which represents `point_area_m2`.
    """
    if not len(heights_m):
        return []
    bin_indices = ((heights_m - heights_m.min()) / _BIN_SIZE_M).astype(int)
    areas_m2 = (
        ndimage.uniform_filter1d(
            np.bincount(bin_indices) * point_area_m2, _WINDOW_BINS, mode="constant"
        )
        * _WINDOW_BINS
    )
    floor_heights_m: list[float] = []
    for index in np.flatnonzero(
        areas_m2
        >= min(max(_MIN_AREA_FRACTION * areas_m2.max(), _MIN_FLOOR_AREA_M2), areas_m2.max())
    ):
        if (
            not floor_heights_m
            or heights_m.min() + index * _BIN_SIZE_M > floor_heights_m[-1] + _MIN_STOREY_HEIGHT_M
        ):
            peak_index = index + areas_m2[index : index + _PEAK_SEARCH_BINS].argmax()
            floor_heights_m.append(
                float(np.median(heights_m[np.abs(bin_indices - peak_index) <= _PEAK_RADIUS_BINS]))
            )
    return floor_heights_m


def select_storey(
    floor_heights_m: list[float], storey_index: int, height_m: float | None, scene_name: str
) -> int:
    """Return the index of the storey that contains `height_m`, or `storey_index` if it is None."""
    if height_m is not None:
        return max(
            [
                0,
                *(
                    index
                    for index, floor_m in enumerate(floor_heights_m)
                    if floor_m < height_m + _HEIGHT_TOLERANCE_M
                ),
            ]
        )
    if storey_index >= len(floor_heights_m):
        height_list = ", ".join(f"{floor_m:.1f}" for floor_m in floor_heights_m)
        raise ParameterError(
            f"{scene_name} has no storey {storey_index}. Its floors are at {height_list} m."
        )
    return storey_index
