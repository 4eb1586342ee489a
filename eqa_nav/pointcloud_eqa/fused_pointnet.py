"""A trained PointNet++ rebuilt for inference on a CPU.

Normalization is folded into the weights, which oneDNN packs once. Groups pass through the layers in
chunks that fit in the processor's cache.
"""

import copy
import math

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn

from eqa_nav.pointcloud_eqa.neighbors import NeighborGroups
from eqa_nav.pointcloud_eqa.pointnet import MAX_GROUP_SIZE, GroupingScale, PointNet

_CHUNK_VALUE_COUNT = 2**18  # values in the widest layer's output
_PADDED_SHAPE_COUNT = 8  # Chunks are padded to this many sizes: oneDNN compiles each one.


def has_bf16() -> bool:
    """Return whether the processor multiplies bfloat16 natively."""
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return bool(native and torch.ops.mkldnn._is_mkldnn_bf16_supported())


@njit(cache=True, nogil=True)
def _gather_pairs(
    rows: NDArray, origins: NDArray, members: NDArray, sizes: NDArray, pairs: NDArray
) -> None:
    """Fill `pairs` with the ReLU of each member's row minus the origin of its group."""
    pair_index = 0
    for group in range(len(sizes)):
        for _ in range(sizes[group]):
            member = members[pair_index]
            for channel in range(rows.shape[1]):
                pairs[pair_index, channel] = max(
                    rows[member, channel] - origins[group, channel], np.float32(0)
                )
            pair_index += 1


@njit(cache=True, nogil=True)
def _max_pool_groups(pairs: NDArray, sizes: NDArray, maxima: NDArray) -> None:
    """Update (groups, channels) `maxima` in place from consecutive `sizes` rows of `pairs`."""
    pair_index = 0
    for group in range(len(sizes)):
        for _ in range(sizes[group]):
            for channel in range(pairs.shape[1]):
                maxima[group, channel] = max(maxima[group, channel], pairs[pair_index, channel])
            pair_index += 1


def _fold_batch_norm(weights: Tensor, norm: nn.BatchNorm1d) -> tuple[Tensor, Tensor]:
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return (weights * gain[:, None]).detach(), (norm.bias - gain * norm.running_mean).detach()


class _FusedLayers(nn.Module):
    def __init__(self, layers: nn.Sequential, dtype: torch.dtype) -> None:
        super().__init__()
        pairs = zip(layers[::3], layers[1::3], strict=True)
        self._dtype = dtype
        self._layers = []
        for weights, bias in (_fold_batch_norm(linear.weight, norm) for linear, norm in pairs):
            packed = torch.ops.mkldnn._reorder_linear_weight(weights.to(dtype), 1024)
            self._layers.append((packed, bias.to(dtype)))

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.to(self._dtype)
        for weights, bias in self._layers:
            rows = torch.ops.mkldnn._linear_pointwise(rows, weights, bias, "relu", [], "")
        return rows.float()


class _FusedScale(nn.Module):
    def __init__(self, scale: GroupingScale, dtype: torch.dtype) -> None:
        super().__init__()
        self._weights, self._bias = _fold_batch_norm(scale.compute_first_weights(), scale.layers[1])
        self._remaining_layers = _FusedLayers(scale.layers[3:], dtype)
        self._width = scale.layers[-2].num_features

    def forward(self, rows: Tensor, centers: Tensor, groups: NeighborGroups) -> Tensor:
        projected = (rows @ self._weights.T).numpy()
        origins = (centers @ self._weights[:, :3].T - self._bias).numpy()
        maxima = np.zeros((len(centers), self._width), np.float32)
        chunk_rows = _CHUNK_VALUE_COUNT // self._width
        group_offsets = np.concatenate([[0], groups.sizes.cumsum()])
        chunk_bounds = np.unique(
            [
                *np.searchsorted(
                    group_offsets, range(0, group_offsets[-1], chunk_rows - MAX_GROUP_SIZE)
                ),
                len(centers),
            ]
        )
        pairs = np.zeros((chunk_rows, projected.shape[1]), np.float32)
        padding_multiple = chunk_rows // _PADDED_SHAPE_COUNT
        for start, end in zip(chunk_bounds[:-1].tolist(), chunk_bounds[1:].tolist(), strict=True):
            sizes = groups.sizes[start:end]
            members = groups.members[group_offsets[start] : group_offsets[end]]
            _gather_pairs(projected, origins[start:end], members, sizes, pairs)
            padded = pairs[: math.ceil(len(members) / padding_multiple) * padding_multiple]
            _max_pool_groups(
                self._remaining_layers(torch.from_numpy(padded)).numpy(), sizes, maxima[start:end]
            )
        return torch.from_numpy(maxima)


def optimize_for_inference(
    model: PointNet, device: torch.device, dtype: torch.dtype = torch.float32
) -> PointNet:
    """Return a frozen copy of `model` with the same outputs, optimized for `device`."""
    model = copy.deepcopy(model).to(device).eval().requires_grad_(False)
    if device.type == "cpu" and hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        for level in model.levels:
            level.scales = nn.ModuleList(_FusedScale(scale, dtype) for scale in level.scales)
        model.summary = _FusedLayers(model.summary, dtype)
    return model
