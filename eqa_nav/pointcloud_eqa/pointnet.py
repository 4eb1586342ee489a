"""The multi-scale PointNet++ of sections 4.1 and 9.1, with its sparsity embedding.

A batch is ragged: the points of all its clouds are rows of one matrix, and no group is padded. The
paper does not specify the group size; it is 32 here. Offsets from a centroid are in units of the
radius.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from eqa_nav.errors import ParameterError, SensorDataError
from eqa_nav.pointcloud_eqa.clouds import MAX_POINTS, PointCloud
from eqa_nav.pointcloud_eqa.neighbors import NeighborGroups, sample_and_group_points

MAX_GROUP_SIZE = 32
ABSTRACTION_LEVELS = (  # (centroid count, {radius in meters: layer widths})
    (1024, {0.05: (32, 32, 64), 0.1: (32, 64, 128)}),
    (256, {0.1: (64, 128, 128), 0.2: (128, 128, 256), 0.4: (128, 128, 256, 256)}),
    (64, {0.4: (128, 128, 128, 256, 256), 0.8: (128, 128, 256, 256, 256, 512)}),
)
_SUMMARY_WIDTHS = (256, 512, 1024)
_SPARSITY_BIN_COUNT = 5
_SPARSITY_WIDTH = 32


@dataclass(frozen=True, eq=False)
class PointLevel:
    """A batch's points at one level."""

    clouds: list[NDArray[np.float32]]  # the (N, 3) points of each cloud
    rows: Tensor  # (sum of N, 3 + channels): position, then features


def build_shared_layers(widths: Sequence[int]) -> nn.Sequential:
    """Build a per-point MLP with the layer `widths`, the input width first."""
    return nn.Sequential(
        *(
            module
            for input_width, output_width in pairwise(widths)
            for module in (
                nn.Linear(input_width, output_width, bias=False),
                nn.BatchNorm1d(output_width),
                nn.ReLU(),
            )
        )
    )


def max_pool_rows(rows: Tensor, sizes: Tensor) -> Tensor:
    """Return the maximum over each segment of (N, width) `rows`. `sizes` holds their lengths."""
    row_indices = torch.arange(len(rows), device=rows.device)
    return functional.embedding_bag(row_indices, rows, sizes.cumsum(0) - sizes, mode="max")


class GroupingScale(nn.Module):
    """One radius of a set abstraction."""

    def __init__(self, radius_m: float, widths: Sequence[int]) -> None:
        super().__init__()
        self.radius = radius_m
        self.layers = build_shared_layers(widths)

    def compute_first_weights(self) -> Tensor:
        """Return the first layer's weights, rescaled for positions in meters."""
        weights = self.layers[0].weight
        return torch.cat([weights[:, :3] / self.radius, weights[:, 3:]], dim=1)

    def forward(self, rows: Tensor, centers: Tensor, groups: NeighborGroups) -> Tensor:
        """Return one feature row for each of (M, 3) `centers`, from (N, 3 + channels) `rows`.

        The first layer is linear, so it is applied before grouping.
        """
        members, sizes = (
            torch.from_numpy(array).to(rows.device) for array in vars(groups).values()
        )
        weights = self.compute_first_weights()
        # In bf16, a position 4 m away would be rounded by a third of the smallest radius.
        with torch.autocast(rows.device.type, enabled=False):
            origins = (centers @ weights[:, :3].T).repeat_interleave(sizes, dim=0)
            pairs = (rows @ weights.T).index_select(0, members) - origins
        return max_pool_rows(self.layers[1:](pairs), sizes)


class SetAbstraction(nn.Module):
    """Samples centroids and computes their features at several scales."""

    def __init__(
        self, centroid_count: int, channels: int, scales: dict[float, Sequence[int]]
    ) -> None:
        super().__init__()
        self.count = centroid_count
        self.radii = list(scales)
        self.scales = nn.ModuleList(
            GroupingScale(radius_m, (3 + channels, *widths)) for radius_m, widths in scales.items()
        )
        self.channels = sum(widths[-1] for widths in scales.values())

    def forward(self, level: PointLevel) -> PointLevel:
        """Compute the next coarser level from `level`."""
        samples = [
            sample_and_group_points(cloud, self.count, self.radii, MAX_GROUP_SIZE)
            for cloud in level.clouds
        ]
        clouds = [cloud[indices] for cloud, (indices, _) in zip(level.clouds, samples, strict=True)]
        starts = np.cumsum([0, *map(len, level.clouds[:-1])])
        centers = torch.from_numpy(np.concatenate(clouds)).to(level.rows.device)
        columns = [centers]
        for index, scale in enumerate(self.scales):
            scale_groups = [groups[index] for _, groups in samples]
            members = np.concatenate(
                [
                    groups.members + offset
                    for groups, offset in zip(scale_groups, starts, strict=True)
                ]
            )
            sizes = np.concatenate([groups.sizes for groups in scale_groups])
            columns.append(scale(level.rows, centers, NeighborGroups(members, sizes)))
        return PointLevel(clouds, torch.cat(columns, dim=1))


class PointNet(nn.Module):
    """The encoder, for clouds of at most `points` points.

    `shrink` divides every layer width and centroid count, for small experiments. Checkpoints store
    both parameter names as the keys of `shape`.
    """

    def __init__(self, points: int = MAX_POINTS, shrink: int = 1) -> None:
        super().__init__()
        self.points = points
        self.shrink = shrink
        self.channels = [3]
        self.levels = nn.ModuleList()
        for centroid_count, scales in ABSTRACTION_LEVELS:
            scaled_widths = {
                radius_m: [width // shrink for width in widths]
                for radius_m, widths in scales.items()
            }
            self.levels.append(
                SetAbstraction(centroid_count // shrink, self.channels[-1], {**scaled_widths})
            )
            self.channels.append(self.levels[-1].channels)
        self.summary = build_shared_layers(
            [3 + self.channels[-1], *(width // shrink for width in _SUMMARY_WIDTHS)]
        )
        self.sparsity = nn.Embedding(_SPARSITY_BIN_COUNT, _SPARSITY_WIDTH)
        self.width = _SUMMARY_WIDTHS[-1] // shrink + _SPARSITY_WIDTH

    def forward(self, clouds: Sequence[PointCloud]) -> Tensor:
        """Return (clouds, 1056) encodings. An empty cloud has only its sparsity embedding."""
        return self.encode_levels(clouds)[0]

    def encode_levels(self, clouds: Sequence[PointCloud]) -> tuple[Tensor, list[PointLevel]]:
        """Return the encodings and, for the decoders, the four levels of the nonempty `clouds`."""
        device = self.sparsity.weight.device
        sizes = torch.tensor([len(cloud.xyz) for cloud in clouds], device=device)
        if (max_point_count := int(sizes.max())) > self.points:
            raise ParameterError(
                f"A cloud has {max_point_count} points, "
                f"but the encoder's limit is points={self.points}."
            )
        summary = torch.zeros(len(clouds), self.width - _SPARSITY_WIDTH, device=device)
        levels = []
        if nonempty := [cloud for cloud in clouds if len(cloud.xyz)]:
            rows = np.concatenate(
                [
                    np.hstack([cloud.xyz, cloud.rgb / np.float32(255)], dtype=np.float32)
                    for cloud in nonempty
                ]
            )
            if not np.isfinite(rows).all():
                raise SensorDataError(
                    "A cloud has xyz values that are not finite. Remove those points."
                )
            levels.append(
                PointLevel([cloud.xyz for cloud in nonempty], torch.from_numpy(rows).to(device))
            )
            for abstraction in self.levels:
                levels.append(abstraction(levels[-1]))
            counts = torch.tensor([len(cloud) for cloud in levels[-1].clouds], device=device)
            summary[sizes > 0] = max_pool_rows(self.summary(levels[-1].rows).float(), counts)
        bins = (sizes * _SPARSITY_BIN_COUNT // self.points).clamp(max=_SPARSITY_BIN_COUNT - 1)
        return torch.cat([summary, self.sparsity(bins)], dim=1), levels
