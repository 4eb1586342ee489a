"""Means and rates with 90% bootstrap intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import bootstrap

_RESAMPLE_COUNT = 4000
_CONFIDENCE_LEVEL = 0.9


def _compute_ratio(numerators: NDArray, denominators: NDArray, axis: int = -1) -> NDArray:
    return numerators.sum(axis) / np.maximum(denominators.sum(axis), 1)


def bootstrap_mean(values: ArrayLike, totals: ArrayLike | None = None) -> tuple[float, list[float]]:
    """Return sum(`values`) / sum(`totals`) and its interval. `totals=None` gives the mean.

    Episodes are resampled, and those whose value is NaN are excluded.
    """
    numerators = np.asarray(values, float)
    denominators = np.where(np.isnan(numerators), 0, 1 if totals is None else totals)
    numerators = np.nan_to_num(numerators)
    ratio = float(_compute_ratio(numerators, denominators))
    if len(numerators) < 2:  # SciPy requires two observations.
        return ratio, [ratio, ratio]
    low, high = bootstrap(
        (numerators, denominators),
        _compute_ratio,
        n_resamples=_RESAMPLE_COUNT,
        paired=True,
        confidence_level=_CONFIDENCE_LEVEL,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return ratio, [float(low), float(high)]


def compute_paired_difference(
    before: ArrayLike, after: ArrayLike, scenes: Sequence[str]
) -> tuple[float, list[float] | None]:
    """Return the mean of `after - before` and its interval, excluding pairs with a NaN.

    Episodes in one scene are not independent, so entire scenes are resampled. With a single scene,
    the interval is None.
    """
    differences = np.subtract(after, before, dtype=float)
    valid_mask = np.isfinite(differences)
    _, scene_indices = np.unique(np.asarray(scenes)[valid_mask], return_inverse=True)
    mean, interval = bootstrap_mean(
        np.bincount(scene_indices, differences[valid_mask]), np.bincount(scene_indices)
    )
    return mean, interval if scene_indices.any() else None
