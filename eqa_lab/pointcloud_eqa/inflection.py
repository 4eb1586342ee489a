"""Section 4.4's inflection weighting, and section 11's choice of candidate checkpoints."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

PADDING_ACTION = -1  # fills the action sequence past its end
_WINDOW_EPOCHS = 5  # A candidate has the lowest loss in a centered window of this length.


def find_inflections(actions: Tensor) -> Tensor:
    """Return a mask of the (B, T) `actions` that differ from the previous one or come first."""
    previous_actions = functional.pad(actions[:, :-1], (1, 0), value=PADDING_ACTION)
    return (actions != previous_actions) & (actions != PADDING_ACTION)


def compute_inflection_weight(actions: Tensor) -> float:
    """Return N / n_I: the inverse of the fraction of (B, T) `actions` that are inflections."""
    return float((actions != PADDING_ACTION).sum() / find_inflections(actions).sum())


def compute_weighted_loss(logits: Tensor, actions: Tensor, weight: float) -> Tensor:
    """Return equation 2 for (B, T, 4) `logits` and (B, T) `actions`, averaged over sequences.

    A `weight` of 1 gives plain cross-entropy.
    """
    losses = functional.cross_entropy(
        logits.transpose(1, 2), actions, ignore_index=PADDING_ACTION, reduction="none"
    )
    weights = torch.where(find_inflections(actions), weight, 1.0) * (actions != PADDING_ACTION)
    return ((weights * losses).sum(dim=1) / weights.sum(dim=1)).mean()


def select_candidate_epochs(losses: Sequence[float], max_count: int) -> list[int]:
    """Return up to `max_count` epochs that are the first minimum of their window, best first."""

    def find_window_minimum(epoch: int) -> int:
        window = range(
            max(epoch - _WINDOW_EPOCHS // 2, 0), min(epoch + _WINDOW_EPOCHS // 2 + 1, len(losses))
        )
        return min(window, key=losses.__getitem__)

    minima = [epoch for epoch in range(len(losses)) if find_window_minimum(epoch) == epoch]
    return sorted(minima, key=losses.__getitem__)[:max_count]
