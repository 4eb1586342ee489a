"""Updates arrays derived from a large grid by recomputing only the region that changed."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from eqa_nav.mapping.costmap import GridWindow, compute_bounding_window


class IncrementalGrid:
    """A result in which each cell depends only on the inputs within `radius_cells` of it."""

    def __init__(self, radius_cells: int) -> None:
        self._radius_cells = radius_cells
        self._inputs: Sequence[NDArray] = ()
        self._results: Sequence[NDArray] = ()

    def update_results(
        self, inputs: Sequence[NDArray], compute_window: Callable[[GridWindow], Sequence[NDArray]]
    ) -> Sequence[NDArray]:
        """Return the result of `compute_window` for the full grid.

        The caller must not modify `inputs` or the results afterward.
        """
        if not self._inputs or self._inputs[0].shape != inputs[0].shape:
            row_count, column_count = inputs[0].shape
            self._results = compute_window((slice(0, row_count), slice(0, column_count)))
        else:
            changed_mask = np.logical_or.reduce(list(map(np.not_equal, inputs, self._inputs)))
            if changed_mask.any():
                self._results = self._patch_results(changed_mask, compute_window)
        self._inputs = inputs
        return self._results

    def _patch_results(
        self,
        changed_mask: NDArray[np.bool_],
        compute_window: Callable[[GridWindow], Sequence[NDArray]],
    ) -> list[NDArray]:
        stale_window, input_window = (
            compute_bounding_window(changed_mask, factor * self._radius_cells) for factor in (1, 2)
        )
        relative_window = tuple(
            slice(inner.start - outer.start, inner.stop - outer.start)
            for inner, outer in zip(stale_window, input_window, strict=True)
        )
        results = [result.copy() for result in self._results]
        for result, patch in zip(results, compute_window(input_window), strict=True):
            result[stale_window] = patch[relative_window]
        return results
