"""The earth mover's distance between clouds of the same size."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor

MAX_EXACT_POINTS = 512  # The cost of an exact matching is cubic in the point count.


def compute_matching(source: NDArray, target: NDArray) -> NDArray[np.intp]:
    """Return the permutation of (N, 3) `target` with the least total distance to `source`.

    Clouds above `MAX_EXACT_POINTS` are split along the widest axis of `target` and matched
    recursively, which gives an upper bound on the distance.
    """
    if len(source) <= MAX_EXACT_POINTS:
        cost = cdist(source, target)
        # Subtracting the column minima gives the same matching faster.
        return linear_sum_assignment(cost - cost.min(axis=0))[1]
    axis = np.ptp(target, axis=0).argmax()
    order = np.empty(len(source), np.intp)
    halves = (np.array_split(np.argsort(cloud[:, axis]), 2) for cloud in (source, target))
    for source_indices, target_indices in zip(*halves, strict=True):
        order[source_indices] = target_indices[
            compute_matching(source[source_indices], target[target_indices])
        ]
    return order


def reorder_targets(predicted: Tensor, target: Tensor) -> Tensor:
    """Permute each cloud of (B, N, 3) `target` to match its cloud in `predicted`."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        orders = list(
            pool.map(compute_matching, predicted.detach().cpu().numpy(), target.cpu().numpy())
        )
    return torch.stack([cloud[order] for cloud, order in zip(target, orders, strict=True)])


def compute_earth_movers_distance(predicted: Tensor, target: Tensor) -> Tensor:
    """Return the differentiable mean matched distance of (B, N, 3) `predicted` and `target`."""
    return (predicted - reorder_targets(predicted, target)).norm(dim=2).mean()
