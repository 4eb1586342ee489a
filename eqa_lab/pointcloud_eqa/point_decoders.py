"""The three heads that train PointNet++, as in section 9.1."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from eqa_lab.pointcloud_eqa.classes import SEMANTIC_CLASS_COUNT
from eqa_nav.pointcloud_eqa.clouds import PointCloud
from eqa_nav.pointcloud_eqa.fused_pointnet import has_bf16
from eqa_nav.pointcloud_eqa.neighbors import compute_interpolation_weights
from eqa_nav.pointcloud_eqa.pointnet import PointLevel, PointNet, build_shared_layers

_PROPAGATION_WIDTHS = ((256, 512), (256, 256), (256, 256), (256, 128, 128))
_HIDDEN_WIDTH = 256
_INITIAL_WEIGHT_SCALE = 0.1  # Keeps each head's initial output near its bias.

# For each point: row indices in the coarser level, and their weights.
InterpolationWeights = tuple[Tensor, Tensor]


def compute_level_interpolations(levels: Sequence[PointLevel]) -> list[InterpolationWeights]:
    """Return the interpolation weights from the summary to each of `levels`, coarsest first."""
    device = levels[0].rows.device
    top_counts = [len(cloud) for cloud in levels[-1].clouds]
    arrays = [
        (
            np.repeat(np.arange(len(top_counts)), top_counts)[:, None],
            np.ones((sum(top_counts), 1), np.float32),
        )
    ]
    for coarse_level, fine_level in zip(levels[:0:-1], levels[-2::-1], strict=True):
        starts = np.cumsum([0, *map(len, coarse_level.clouds[:-1])])
        rows, weights = zip(
            *map(compute_interpolation_weights, coarse_level.clouds, fine_level.clouds), strict=True
        )
        shifted = [indices + start for indices, start in zip(rows, starts, strict=True)]
        arrays.append((np.concatenate(shifted), np.concatenate(weights)))
    return [
        (torch.from_numpy(indices).to(device), torch.from_numpy(values).to(device))
        for indices, values in arrays
    ]


def interpolate_features(features: Tensor, level_weights: InterpolationWeights) -> Tensor:
    """Interpolate (N, width) `features` onto the next finer level."""
    weights = level_weights[1].to(features.dtype)
    return functional.embedding_bag(
        level_weights[0], features, mode="sum", per_sample_weights=weights
    )


class FeaturePropagation(nn.Module):
    """Four feature propagation layers, from the encoding down to every point."""

    def __init__(self, encoder: PointNet, skips: Sequence[bool], output_width: int) -> None:
        super().__init__()
        self.skips = skips
        self.stages = nn.ModuleList()
        width = encoder.width
        for widths, skip, channels in zip(
            _PROPAGATION_WIDTHS, skips, encoder.channels[::-1], strict=True
        ):
            scaled_widths = [base_width // encoder.shrink for base_width in widths]
            self.stages.append(build_shared_layers([width + skip * channels, *scaled_widths]))
            width = scaled_widths[-1]
        self.last = nn.Linear(width, output_width)

    def forward(
        self,
        encoding: Tensor,
        levels: Sequence[PointLevel],
        interpolations: Sequence[InterpolationWeights],
    ) -> Tensor:
        """Return (points, output_width) outputs from the (clouds, width) `encoding`."""
        features = encoding
        for stage, skip, level, level_weights in zip(
            self.stages, self.skips, levels[::-1], interpolations, strict=True
        ):
            # The first layer is linear, so it is applied before interpolation, to fewer rows.
            weights = stage[0].weight
            width = features.shape[1]
            features = interpolate_features(features @ weights[:, :width].T, level_weights)
            if skip:
                features = features + level.rows[:, 3:] @ weights[:, width:].T
            features = stage[1:](features)
        return self.last(features)


class PointPretraining(nn.Module):
    """The encoder with its heads."""

    def __init__(self, encoder: PointNet, structure_points: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.segmentation = FeaturePropagation(
            encoder, (True, True, True, True), SEMANTIC_CLASS_COUNT
        )
        self.color = FeaturePropagation(encoder, (True, True, False, False), 3)
        self.structure = nn.Sequential(
            *(
                nn.Linear(encoder.width, _HIDDEN_WIDTH),
                nn.ReLU(),
                nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH),
                nn.ReLU(),
            ),
            nn.Linear(_HIDDEN_WIDTH, 3 * structure_points),
        )

    @torch.no_grad()
    def initialize_heads(self, constants: Sequence[Tensor]) -> None:
        """Initialize each head near its constant predictor, so training need not learn that."""
        output_layers = self.segmentation.last, self.color.last, self.structure[-1]
        for layer, constant in zip(output_layers, constants, strict=True):
            layer.bias.copy_(constant.flatten())
            layer.weight.mul_(_INITIAL_WEIGHT_SCALE)

    def forward(self, clouds: Sequence[PointCloud]) -> tuple[Tensor, Tensor, Tensor]:
        """Return (points, classes) logits, (points, 3) colors and (clouds, N, 3) structures."""
        with torch.autocast("cpu", enabled=has_bf16()):
            encoding, levels = self.encoder.encode_levels(clouds)
            interpolations = compute_level_interpolations(levels)
            logits = self.segmentation(encoding, levels, interpolations)
            colors = self.color(encoding, levels, interpolations)
        return logits.float(), colors.float(), self.structure(encoding).unflatten(1, (-1, 3))
