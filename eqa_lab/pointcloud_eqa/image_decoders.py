"""Section 9.2's three decoders, and the shallow network that Table 2 compares with ResNet."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _upsample_maps(maps: Tensor, size_px: Sequence[int]) -> Tensor:
    return functional.interpolate(maps, tuple(size_px), mode="bilinear")


class ImageDecoder(nn.Module):
    """Sums 1x1 convolutions of three maps, coarsest first. Its initial output is `constant`."""

    def __init__(self, channels: Sequence[int], constant: Tensor) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(channel_count, len(constant), 1) for channel_count in channels
        )
        with torch.no_grad():
            for layer in self.layers:
                layer.weight.zero_()
                layer.bias.copy_(constant / len(channels))

    def forward(self, maps: Sequence[Tensor], size_px: Sequence[int]) -> Tensor:
        """Return (B, outputs, *size_px) from (B, channels, h, w) `maps`, finest first."""
        total = self.layers[-1](maps[-1])
        for layer, finer in zip(self.layers[-2::-1], maps[-2::-1], strict=True):
            total = _upsample_maps(total, finer.shape[2:]) + layer(finer)
        return _upsample_maps(total, size_px)


class ShallowCnn(nn.Module):
    """Das et al.'s encoder: four blocks of a 5x5 convolution, normalization and pooling."""

    def __init__(self) -> None:
        super().__init__()
        self.channels = [16, 32, 32]
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(input_channels, output_channels, 5, padding=2),
                nn.BatchNorm2d(output_channels),
                nn.ReLU(),
                nn.MaxPool2d(2),
            )
            for input_channels, output_channels in pairwise([3, 8, *self.channels])
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return the feature maps of the last three blocks for (B, H, W, 3) uint8 `images`."""
        maps = [(images / 255).permute(0, 3, 1, 2)]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        return maps[2:]
