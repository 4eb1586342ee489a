"""Plann3r's GNM-style controller, which maps six thumbnails and a costmap to five waypoints."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import MobileNetV2Config, MobileNetV2Model, ResNetConfig, ResNetModel

from eqa_nav.routes.waypoints import CONTEXT_FRAME_COUNT, WAYPOINT_COUNT, WAYPOINT_SPACING_M


class ControllerNetwork(nn.Module):
    """A half-width MobileNetV2 for the images and a three-block ResNet for the costmap."""

    def __init__(self) -> None:
        super().__init__()
        self.images = MobileNetV2Model(
            MobileNetV2Config(
                num_channels=3 * CONTEXT_FRAME_COUNT, depth_multiplier=0.5, tf_padding=False
            )
        )
        self.costmap = ResNetModel(
            ResNetConfig(
                num_channels=1,
                embedding_size=16,
                hidden_sizes=[16, 32, 64],
                depths=[1, 1, 1],
                layer_type="basic",
            )
        )
        # transformers uses TensorFlow's momentum convention, which is 1 minus torch's.
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.1
        self.compress = nn.Sequential(nn.Dropout(0.3), nn.Linear(1280, 64), nn.ReLU())
        self.head = nn.Sequential(
            nn.Linear(64 + 64 * 4 * 4, 256), nn.ReLU(), nn.Linear(256, 4 * WAYPOINT_COUNT)
        )

    def forward(self, images: Tensor, costs: Tensor) -> Tensor:
        """Predict waypoints from (B, 6, 64, 85, 3) uint8 `images` and (B, 16, 16) `costs`.

        `images` are ordered oldest first. Return (B, 5, 4): x, y, and the cosine and sine of the
        heading, in the base frame.
        """
        stacked_images = images.permute(0, 1, 4, 2, 3).flatten(1, 2) / 127.5 - 1
        min_cost = costs.amin((1, 2), keepdim=True)
        max_cost = costs.amax((1, 2), keepdim=True)
        normalized_costs = ((costs - min_cost) / (max_cost - min_cost + 1e-6))[:, None]
        features = [
            self.compress(self.images(stacked_images).pooler_output),
            self.costmap(functional.interpolate(normalized_costs, 64)).last_hidden_state.flatten(1),
        ]
        steps, headings = self.head(torch.cat(features, 1)).unflatten(1, (-1, 4)).chunk(2, dim=2)
        return torch.cat(
            [WAYPOINT_SPACING_M * steps.cumsum(1), functional.normalize(headings, dim=2)], 2
        )


def compute_controller_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Return the MSE of (B, 5, 4) `predicted` and `target`, with x and y in waypoint spacings."""
    scale = predicted.new_tensor([1 / WAYPOINT_SPACING_M, 1 / WAYPOINT_SPACING_M, 1, 1])
    return functional.mse_loss(predicted * scale, target * scale)
