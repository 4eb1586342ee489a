"""The 16x16 costmap grid into which an image is letterboxed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame

PATCH_GRID_SIZE = 16
PatchCell = tuple[int, int]  # (row, column)
PatchCosts = NDArray[np.float32]  # (..., 16, 16), meters


@dataclass(frozen=True)
class PatchGrid:
    """The cells covered by an image of `width` x `height` pixels. The others are padding."""

    width: int
    height: int

    @property
    def shape(self) -> tuple[int, int]:
        """The covered (rows, columns). Both are even, so that the image is centered."""
        half_cells_per_px = PATCH_GRID_SIZE / 2 / max(self.width, self.height)
        return 2 * max(round(self.height * half_cells_per_px), 1), 2 * max(
            round(self.width * half_cells_per_px), 1
        )

    @property
    def top_left(self) -> PatchCell:
        """The first covered cell."""
        return (PATCH_GRID_SIZE - self.shape[0]) // 2, (PATCH_GRID_SIZE - self.shape[1]) // 2

    def crop_padding(self, grid: NDArray) -> NDArray:
        """Remove the padding from the (..., 16, 16) `grid`."""
        top, left = self.top_left
        return grid[..., top : PATCH_GRID_SIZE - top, left : PATCH_GRID_SIZE - left]

    def pad_costs(self, content: NDArray) -> PatchCosts:
        """Pad (..., rows, columns) `content` with each image's maximum, so it is never selected."""
        grid = np.empty((*content.shape[:-2], PATCH_GRID_SIZE, PATCH_GRID_SIZE), np.float32)
        grid[...] = content.max(axis=(-2, -1), keepdims=True)
        self.crop_padding(grid)[...] = content
        return grid

    def pixel_to_cell(self, x: float, y: float) -> PatchCell:
        """Return the cell that contains pixel (`x`, `y`)."""
        rows, columns = self.shape
        top, left = self.top_left
        return top + int(y * rows / self.height), left + int(x * columns / self.width)

    def get_unpadded_cell(self, cell: PatchCell) -> PatchCell:
        """Return `cell` relative to the first covered cell."""
        return cell[0] - self.top_left[0], cell[1] - self.top_left[1]

    def find_min_cost_cell(self, costs: PatchCosts) -> PatchCell:
        """Return the lowest-cost cell of (16, 16) `costs`, excluding padding."""
        row, column = divmod(int(self.crop_padding(costs).argmin()), self.shape[1])
        return row + self.top_left[0], column + self.top_left[1]


def compute_patch_points(
    frame: DepthFrame, shape: tuple[int, int] | None = None
) -> NDArray[np.float32]:
    """Return each covered cell's median-depth point, (rows, columns, 3), or NaN without depth.

    Points are in the parent frame of `frame`. `shape` is (rows, columns); None derives it from the
    image size.
    """
    height, width = frame.depth.shape
    samples_per_side = 3
    rows, columns = shape or PatchGrid(width, height).shape
    v = ((np.arange(rows * samples_per_side) + 0.5) * height / (rows * samples_per_side)).astype(
        int
    )
    u = (
        (np.arange(columns * samples_per_side) + 0.5) * width / (columns * samples_per_side)
    ).astype(int)
    points = frame.intrinsics.compute_rays()[np.ix_(v, u)] * frame.depth[np.ix_(v, u)][..., None]
    points = points.reshape(rows, samples_per_side, columns, samples_per_side, 3).swapaxes(1, 2)
    points = points.reshape(rows, columns, -1, 3)
    order = points[..., 2].argsort(axis=2)
    valid_count = np.isfinite(points[..., 2]).sum(axis=2)
    median_index = np.take_along_axis(order, valid_count[..., None] // 2, axis=2)
    median_points = np.take_along_axis(points, median_index[..., None], axis=2)[:, :, 0]
    return frame.odom_from_camera.transform_points(median_points).astype(np.float32)
