"""The paper's planner loss, plus geometric terms that replace VGGT's pretraining."""

import torch
from torch import Tensor
from torch.nn import functional

from eqa_nav.routes.patch_alignment import compute_pairwise_squared_distances
from eqa_nav.routes.planner_network import PlannerOutput

_SOBEL = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
_LOSS_WEIGHTS = {
    "cost": 1,
    "gradient": 0.5,
    "points": 0.02,
    "depth": 0.3,
    "anchor": 0.2,
    "match": 0.05,
}
_MISSING_POINT_M = 100.0  # Sentinel coordinate of a point without depth.
_BASE_PATCH_RADIUS_M = 0.08  # At zero depth.
_PATCH_RADIUS_PER_DEPTH = 0.08  # Gives about half of a patch's width.
_MAX_MATCH_SQUARED_DISTANCE = 3  # In squared patch radii.
_MIN_TARGET_LOGIT = -30  # Lower bound before the softmax.


def compute_planner_loss(
    output: PlannerOutput,
    anchors: Tensor,
    costs: Tensor,
    points: Tensor,
    camera_from_anchor: Tensor,
) -> dict[str, Tensor]:
    """Return the total loss and its terms.

    `anchors` is (B, 3). `costs`, (B, F, rows, columns) in meters, and `points`, (B, F, rows,
    columns, 3), are ground truth. `camera_from_anchor` holds (B, F, 4, 4) transforms from the
    anchor's camera to each frame's camera.
    """
    has_depth = points.isfinite().all(-1)
    terms = _compute_paper_terms(output.costs, costs.log1p()) | {
        "points": functional.l1_loss(output.points[has_depth], points[has_depth]),
        "depth": (output.points[has_depth][:, 2] / points[has_depth][:, 2]).log().abs().mean(),
    }
    batch_indices = torch.arange(len(points), device=points.device)
    anchor_points = points[batch_indices, anchors[:, 0]].flatten(1, 2)[:, None]
    anchor_points = (
        anchor_points @ camera_from_anchor[..., :3, :3].mT + camera_from_anchor[..., None, :3, 3]
    )
    goal = anchor_points[batch_indices, :, anchors[:, 1] * points.shape[3] + anchors[:, 2]]
    has_goal = goal.isfinite().all(-1)
    anchor_errors_m = (output.anchors[has_goal] - goal[has_goal]).norm(dim=-1)
    terms["anchor"] = (
        anchor_errors_m / (1 + goal[has_goal].norm(dim=-1) / 2)
    ).sum() / has_goal.numel()
    frame_points = points.flatten(2, 3).nan_to_num(_MISSING_POINT_M)
    patch_radius_m = _BASE_PATCH_RADIUS_M + _PATCH_RADIUS_PER_DEPTH * frame_points[..., 2:]
    squared_distances = (
        compute_pairwise_squared_distances(
            frame_points, anchor_points.nan_to_num(-_MISSING_POINT_M)
        )
        / patch_radius_m.square()
    )
    has_match = squared_distances.amin(-1) < _MAX_MATCH_SQUARED_DISTANCE
    has_match[batch_indices, anchors[:, 0]] = False
    target = (-squared_distances[has_match] / 2).clamp(min=_MIN_TARGET_LOGIT).softmax(-1)
    match_loss = functional.cross_entropy(output.match_logits[has_match], target, reduction="sum")
    terms["match"] = match_loss / max(len(target), 1)
    return {
        "loss": torch.stack([_LOSS_WEIGHTS[name] * term for name, term in terms.items()]).sum(),
        **terms,
    }


def _compute_paper_terms(predicted: Tensor, target: Tensor) -> dict[str, Tensor]:
    """Huber on log1p cost, and L1 on its Sobel gradients at three scales."""
    error = (predicted - target).flatten(0, 1)[:, None]
    sobel = torch.stack([_SOBEL, _SOBEL.T])[:, None].to(error)
    scaled = (functional.avg_pool2d(error, scale) for scale in (1, 2, 4))
    gradients = [
        functional.conv2d(functional.pad(pooled, (1,) * 4, "replicate"), sobel) for pooled in scaled
    ]
    return {
        "cost": functional.huber_loss(predicted, target),
        "gradient": torch.stack([gradient.abs().mean() for gradient in gradients]).mean(),
    }
