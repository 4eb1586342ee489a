"""The ResNet-50 image encoder of section 9.2."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from eqa_nav.storage.model_hub import resolve_model_directory

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


def resize_to_square(color: NDArray[np.uint8], size_px: int) -> NDArray[np.uint8]:
    """Resize (H, W, 3) `color` to `size_px` square, without cropping."""
    return np.asarray(cv2.resize(color, (size_px, size_px), interpolation=cv2.INTER_AREA), np.uint8)


class ResNet(nn.Module):
    """The first convolution and four residual blocks, from a pretrained model."""

    def __init__(self, model_name: str, size_px: int) -> None:
        from transformers import ResNetModel
        from transformers.utils import logging

        super().__init__()
        logging.set_verbosity_error()  # Suppresses the warning about the unused classifier.
        logging.disable_progress_bar()
        self.size = size_px
        self.body = ResNetModel.from_pretrained(resolve_model_directory(model_name))
        self.channels = list(self.body.config.hidden_sizes[1:])
        self.body.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return the feature maps of blocks 2 to 4 for (B, H, W, 3) uint8 `images`."""
        mean, std = (
            torch.tensor(values, device=images.device) for values in (_IMAGENET_MEAN, _IMAGENET_STD)
        )
        pixels = ((images / 255 - mean) / std).permute(0, 3, 1, 2)
        return list(self.body(pixels, output_hidden_states=True).hidden_states[2:])

    def freeze_weights(self) -> "ResNet":
        """Disable gradients and fold each normalization into its convolution, for inference."""
        for layer in self.eval().requires_grad_(False).modules():
            if isinstance(getattr(layer, "normalization", None), nn.BatchNorm2d):
                layer.convolution = nn.utils.fuse_conv_bn_eval(
                    layer.convolution, layer.normalization
                )
                layer.normalization = nn.Identity()
        return self


def compile_feature_extractor(
    frozen_model: ResNet, device: torch.device
) -> Callable[[NDArray[np.uint8]], NDArray[np.float32]]:
    """Return a function from an RGB image to its last feature map, (cells, channels).

    It runs on OpenVINO if `device` is a CPU.
    """
    if device.type == "cpu":
        from eqa_nav.perception.openvino_runtime import (
            convert_torch_module,
            create_cpu_core,
            openvino,
        )

        example_input = torch.zeros(1, frozen_model.size, frozen_model.size, 3, dtype=torch.uint8)
        graph = convert_torch_module(frozen_model, example_input)
        last_map_model = openvino.Model(graph.get_results()[-1:], graph.get_parameters())
        run_model = create_cpu_core(torch.get_num_threads()).compile_model(last_map_model, "CPU")
    else:
        frozen_model.to(device)

        def run_model(images: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
            return [frozen_model(torch.from_numpy(images).to(device))[-1].cpu().numpy()]

    return lambda color: (
        run_model(resize_to_square(color, frozen_model.size)[None])[0][0]
        .reshape(frozen_model.channels[-1], -1)
        .T
    )
