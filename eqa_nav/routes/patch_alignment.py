"""Aligns the anchor frame to each other frame from soft patch correspondences."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_ITERATION_COUNT = 3
QUALITY_FEATURE_COUNT = 4  # Features that describe an alignment's reliability.
_BASE_TOLERANCE_M = 0.4  # Position tolerance of a point at zero depth.
_TOLERANCE_PER_DEPTH = 0.25  # Distant points are localized less accurately.
_MAX_LOGIT_PENALTY = 6  # For a correspondence that disagrees with the fit.


class PatchAlignment(NamedTuple):
    """A yaw rotation and a translation from the anchor's camera to each frame's camera."""

    rotation: Tensor  # (B, F, 2): cosine and sine
    translation: Tensor  # (B, F, 3)
    quality: Tensor  # (B, F, QUALITY_FEATURE_COUNT)

    def transform_points(self, points: Tensor) -> Tensor:
        """Transform (B, 1 or F, N, 3) `points`, whose axes are right, down and forward."""
        cos, sin = self.rotation[..., None].unbind(2)
        x, y, z = points.unbind(-1)
        rotated = torch.broadcast_tensors(cos * x - sin * z, y, sin * x + cos * z)
        return torch.stack(rotated, -1) + self.translation[:, :, None]


def compute_pairwise_squared_distances(points: Tensor, other_points: Tensor) -> Tensor:
    """Return squared distances from (..., N, 3) `points` to (..., M, 3) `other_points`."""
    squared_norms = points.square().sum(-1)[..., None] + other_points.square().sum(-1)[..., None, :]
    return squared_norms - 2 * points @ other_points.mT


def align_patches(
    match_logits: Tensor, confidence: Tensor, frame_points: Tensor, anchor_points: Tensor
) -> PatchAlignment:
    """Fit (B, 1, M, 3) `anchor_points` to (B, F, N, 3) `frame_points`.

    `match_logits` is (B, F, N, M) and `confidence` is (B, F, N). Each iteration is a weighted
    Procrustes fit, and the next one favors the correspondences that agree with it.
    """
    tolerance_m = _BASE_TOLERANCE_M + _TOLERANCE_PER_DEPTH * frame_points[..., 2].detach()
    moments = torch.cat([anchor_points, anchor_points.square().sum(-1, keepdim=True)], -1)
    logits = match_logits
    for remaining_iterations in reversed(range(_ITERATION_COUNT)):
        matched, second_moment = (logits.softmax(-1) @ moments).split(3, -1)
        variance = (second_moment[..., 0] - matched.square().sum(-1)).clamp(
            min=0
        ) + tolerance_m.square() / 4
        precision = confidence / variance + 1e-6
        weights = (precision / precision.sum(-1, keepdim=True))[..., None]
        source_centroid, target_centroid = (
            (weights * points).sum(2, keepdim=True) for points in (matched, frame_points)
        )
        covariance = (weights * (matched - source_centroid)).mT @ (frame_points - target_centroid)
        rotation = torch.stack(
            [
                covariance[..., 0, 0] + covariance[..., 2, 2],
                covariance[..., 0, 2] - covariance[..., 2, 0],
            ],
            -1,
        )
        fit = PatchAlignment(
            functional.normalize(rotation, dim=-1, eps=1e-2), 0 * source_centroid[:, :, 0], rotation
        )
        fit = fit._replace(
            translation=(target_centroid - fit.transform_points(source_centroid))[:, :, 0]
        )
        if remaining_iterations:
            with torch.no_grad():
                penalty = compute_pairwise_squared_distances(
                    frame_points, fit.transform_points(anchor_points)
                ) / (2 * tolerance_m.square()[..., None])
            logits = match_logits - penalty.clamp(max=_MAX_LOGIT_PENALTY)
    residual = (weights * (fit.transform_points(matched) - frame_points).square()).sum((2, 3))
    quality = [precision.mean(-1), residual, rotation.norm(dim=-1)]
    peak_logit = match_logits.amax(-1).mean(-1) / 5
    return fit._replace(
        quality=torch.stack(
            [*((feature + 0.01).log() for feature in quality), peak_logit], -1
        ).detach()
    )
