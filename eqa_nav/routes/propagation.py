"""Plann3r's propagation maps: the cost to one goal from every cell of every taught frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.routes.patches import PATCH_GRID_SIZE, PatchCell, PatchCosts, PatchGrid

PROPAGATION_WINDOW_SIZE = 9  # Frames.
PROPAGATION_STRIDE = 8  # Frames.
QUERY_ORDER_INDEX = PROPAGATION_WINDOW_SIZE  # The order value of a frame that is not on the route.
FrameWindow = tuple[int, int]  # First and last frame index, inclusive.


@dataclass(frozen=True)
class Anchor:
    """A cell of a taught frame, to which costs are measured."""

    frame_index: int
    cell: PatchCell


# Maps frames to their costs to an anchor in one of them.
WindowDecoder = Callable[[Sequence[int], Anchor], PatchCosts]


@dataclass(frozen=True, eq=False)
class PropagationMap:
    """Costs to a goal, with the offset that was added to each frame's costs."""

    costs: PatchCosts  # (N, 16, 16)
    offsets: NDArray[np.float64]  # (N,)
    goal_frame: int
    goal_pixel: tuple[int, int]  # (x, y)
    patches: PatchGrid

    def select_anchor(self, submap: Sequence[int]) -> Anchor:
        """Return the lowest-cost cell of the `submap` frame with the lowest median cost."""
        medians = np.median(self.patches.crop_padding(self.costs[list(submap)]), axis=(1, 2))
        frame_index = submap[int(medians.argmin())]
        return Anchor(frame_index, self.patches.find_min_cost_cell(self.costs[frame_index]))


def compute_frame_order(frame_indices: Sequence[int], anchor_index: int) -> list[int]:
    """Return each frame's offset from `anchor_index`, clamped to the window size."""
    return [
        min(max(index - anchor_index, 1 - PROPAGATION_WINDOW_SIZE), PROPAGATION_WINDOW_SIZE - 1)
        for index in frame_indices
    ]


def compute_windows(
    frame_count: int, goal_frame: int
) -> tuple[list[FrameWindow], list[FrameWindow]]:
    """Return the backward and forward chains of windows, each starting at `goal_frame`."""
    backward = [
        (max(last - PROPAGATION_WINDOW_SIZE + 1, 0), last)
        for last in range(goal_frame, 0, -PROPAGATION_STRIDE)
    ]
    forward = [
        (i, min(i + PROPAGATION_WINDOW_SIZE, frame_count) - 1)
        for i in range(goal_frame, frame_count - 1, PROPAGATION_STRIDE)
    ]
    return backward or ([] if forward else [(goal_frame, goal_frame)]), forward


def propagate_costs(
    decoder: WindowDecoder,
    frame_count: int,
    patches: PatchGrid,
    goal_frame: int,
    goal_pixel: tuple[int, int],
) -> PropagationMap:
    """Chain windows outward from `goal_pixel` (x, y) of `goal_frame`.

    A frame keeps the first costs written to it. As in the authors' maps, an offset is the shared
    frame's minimum cost even if that lies in the padding, although the anchor never does. Padding
    from `PatchGrid.pad_costs` is never the minimum.
    """
    costs = np.zeros((frame_count, PATCH_GRID_SIZE, PATCH_GRID_SIZE), np.float32)
    offsets = np.full(frame_count, np.nan)
    for chain, far_end in zip(compute_windows(frame_count, goal_frame), (0, 1), strict=True):
        anchor = Anchor(goal_frame, patches.pixel_to_cell(*goal_pixel))
        offset = 0.0
        for window in chain:
            frame_indices = np.arange(window[0], window[1] + 1)
            is_unset = np.isnan(offsets[frame_indices])
            costs[frame_indices[is_unset]] = decoder(frame_indices.tolist(), anchor)[
                is_unset
            ] + np.float32(offset)
            offsets[frame_indices[is_unset]] = offset
            shared_frame = window[far_end]
            anchor = Anchor(shared_frame, patches.find_min_cost_cell(costs[shared_frame]))
            offset = float(costs[shared_frame].min())
    return PropagationMap(costs, offsets, goal_frame, goal_pixel, patches)
