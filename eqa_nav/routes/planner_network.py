"""Plann3r's planner: predicts a costmap to an anchor for a query and eight taught frames.

The paper fine-tunes VGGT, which is pretrained on geometry. Here DINOv2 is frozen and a small trunk
must train in minutes, so the geometry is built into the architecture. After the first attention
block, point maps and patch matches locate the anchor in every frame, and the last MLP predicts the
ratio of geodesic to Euclidean distance. Global attention covers the anchor's frame at full
resolution and the other frames in blocks of 4x4 patches.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from eqa_nav.routes.encoder import TOKEN_DIM
from eqa_nav.routes.patch_alignment import QUALITY_FEATURE_COUNT, align_patches
from eqa_nav.routes.patches import PATCH_GRID_SIZE
from eqa_nav.routes.propagation import QUERY_ORDER_INDEX

_TRUNK_DIM = 64
_HEAD_COUNT = 2
_TAN_HALF_FOV = math.tan(math.pi / 3)  # Of the paper's cameras.
_MAX_LOG_DEPTH = 3  # Upper bound on the log of the predicted depth in meters.
_MAX_LOG_DETOUR = 4  # Upper bound on the log of the geodesic-to-Euclidean ratio.


class PlannerOutput(NamedTuple):
    """Predictions for B examples of F frames. Points are in each frame's camera frame."""

    costs: Tensor  # (B, F, rows, columns), log1p of meters
    points: Tensor  # (B, F, rows, columns, 3)
    anchors: Tensor  # (B, F, 3)
    match_logits: Tensor  # (B, F, cells, cells), against the anchor frame's cells


def _build_mlp(input_dim: int, output_dim: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(input_dim, 2 * _TRUNK_DIM), nn.ReLU(), nn.Linear(2 * _TRUNK_DIM, output_dim)
    )


class _AttentionLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_TRUNK_DIM)
        self.merge = nn.Linear(_TRUNK_DIM, _TRUNK_DIM)
        self.ask = nn.Linear(_TRUNK_DIM, _TRUNK_DIM)
        self.tell = nn.Linear(_TRUNK_DIM, 2 * _TRUNK_DIM)
        self.mix = nn.Sequential(nn.LayerNorm(_TRUNK_DIM), _build_mlp(_TRUNK_DIM, _TRUNK_DIM))
        # Keys start equal to queries, so attention initially matches similar tokens.
        with torch.no_grad():
            self.tell.weight[:_TRUNK_DIM] = self.ask.weight.mul_(1.5)

    def forward(self, x: Tensor, context: Tensor | None = None) -> Tensor:
        normed = self.norm(x)
        keys_and_values = self.tell(normed if context is None else self.norm(context)).chunk(2, -1)
        heads = (
            tensor.unflatten(2, (_HEAD_COUNT, -1)).transpose(1, 2)
            for tensor in (self.ask(normed), *keys_and_values)
        )
        x = x + self.merge(
            functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        )
        return x + self.mix(x)


class _AlternatingAttention(nn.Module):
    """Attention within each frame, followed by attention across frames."""

    def __init__(self) -> None:
        super().__init__()
        self.within = _AttentionLayer()
        self.across = _AttentionLayer()
        self.norm = nn.LayerNorm(_TRUNK_DIM)

    def forward(self, x: Tensor, anchor_frames: tuple[Tensor, Tensor], rows: int) -> Tensor:
        frame_features = self.within(x.flatten(0, 1))
        grid = frame_features.unflatten(1, (rows, -1)).permute(0, 3, 1, 2)
        blocks = functional.avg_pool2d(grid, 4, ceil_mode=True).permute(0, 2, 3, 1)
        x = frame_features.view_as(x)
        context = torch.cat([x[anchor_frames], blocks.reshape(len(x), -1, _TRUNK_DIM)], 1)
        return self.across(x.flatten(1, 2), context).view_as(x)


class PlannerNetwork(nn.Module):
    """The trunk and heads on top of the frozen encoder."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(TOKEN_DIM, 2 * _TRUNK_DIM)
        self.place = nn.Linear(16, _TRUNK_DIM)
        self.order = nn.Parameter(0.3 * torch.randn(2 * QUERY_ORDER_INDEX, 1, _TRUNK_DIM))
        self.anchor, self.halo = (nn.Parameter(torch.randn(_TRUNK_DIM)) for _ in range(2))
        self.log_sigma = nn.Parameter(torch.tensor(math.log(2.0)))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(12.0)))
        self.lower = _AlternatingAttention()
        self.upper = _AlternatingAttention()
        # Outputs depth, confidence and descriptor context.
        self.point_head = _build_mlp(_TRUNK_DIM, 2 + _TRUNK_DIM)
        self.anchor_head = _build_mlp(_TRUNK_DIM + QUALITY_FEATURE_COUNT + 5, 4)
        self.bearings = _build_mlp(13, _TRUNK_DIM)
        self.cost_head = _build_mlp(_TRUNK_DIM, 1)

    def forward(self, tokens: Tensor, anchors: Tensor, order: Tensor) -> PlannerOutput:
        """Predict costs from (B, F, rows, columns, 384) `tokens`.

        `anchors` is (B, 3): each anchor's frame, row and column. `order` is (B, F), from
        `propagation.compute_frame_order`.
        """
        batch_size, frame_count, rows, columns, _ = tokens.shape
        axes = (torch.arange(n, device=tokens.device) for n in (rows, columns))
        cells = torch.cartesian_prod(*axes)
        centered = (cells + 0.5 - cells.new_tensor([rows, columns]) / 2) / (PATCH_GRID_SIZE / 2)
        phases = torch.cat([centered * frequency * math.pi / 2 for frequency in (1, 2, 4, 8)], -1)
        anchor_frames = torch.arange(batch_size, device=tokens.device), anchors[:, 0]
        is_anchor_frame = functional.one_hot(anchors[:, 0], frame_count)[..., None].bool()
        squared_distance = (cells - anchors[:, None, None, 1:]).square().sum(-1, keepdim=True)
        anchor_kernel = torch.exp(-squared_distance / (2 * self.log_sigma.exp() ** 2))
        x, descriptors = self.embed(tokens.flatten(2, 3) / 2).chunk(2, -1)
        x = (
            x
            + self.place(torch.cat([phases.sin(), phases.cos()], -1))
            + self.order[order + QUERY_ORDER_INDEX - 1]
        )
        x = self.lower(
            x
            + is_anchor_frame[..., None]
            * (anchor_kernel * self.halo + (squared_distance == 0) * self.anchor),
            anchor_frames,
            rows,
        )

        state = self.lower.norm(x)
        depth, confidence, context = self.point_head(state).split([1, 1, _TRUNK_DIM], -1)
        rays = functional.pad(_TAN_HALF_FOV * centered.flip(-1), (0, 1), value=1.0)
        points = rays * depth.clamp(max=_MAX_LOG_DEPTH).exp()
        descriptors = functional.normalize(descriptors + context, dim=-1)
        match_logits = (
            descriptors @ (self.log_sharpness.exp() * descriptors[anchor_frames][:, None]).mT
        )
        alignment = align_patches(
            match_logits, confidence[..., 0].sigmoid(), points, points[anchor_frames][:, None]
        )
        anchor_point = points[(*anchor_frames, anchors[:, 1] * columns + anchors[:, 2])][:, None]
        # Frames that do not overlap the anchor's cannot be aligned, so also regress the goal.
        summary = torch.cat(
            [state.mean(2), alignment.quality, alignment.rotation, alignment.translation / 2], -1
        )
        gate, regressed_goal = self.anchor_head(summary).split([1, 3], -1)
        goal = torch.lerp(
            2 * regressed_goal,
            alignment.transform_points(anchor_point[:, None])[:, :, 0],
            (gate + 1).sigmoid(),
        )
        goal = torch.where(is_anchor_frame, anchor_point, goal)

        offsets = points - goal[:, :, None]
        euclidean_m = (offsets.square().sum(-1, keepdim=True) + 1e-3).sqrt()
        # The position of the anchor frame's camera is known free space.
        from_anchor_camera = points - alignment.translation[:, :, None]
        features = [
            euclidean_m.log1p(),
            from_anchor_camera[..., ::2].norm(dim=-1, keepdim=True).log1p(),
        ]
        features += [offsets / euclidean_m, from_anchor_camera.asinh(), points.asinh()]
        features += [alignment.rotation[:, :, None].expand(-1, -1, rows * columns, -1)]
        x = self.upper(x + self.bearings(torch.cat(features, -1).detach()), anchor_frames, rows)
        costs = (
            euclidean_m * self.cost_head(self.upper.norm(x)).clamp(max=_MAX_LOG_DETOUR).exp()
        ).log1p()
        shape = tokens.shape[:4]
        return PlannerOutput(costs.view(shape), points.view(*shape, 3), goal, match_logits)
