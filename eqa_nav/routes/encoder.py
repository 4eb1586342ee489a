"""Frozen DINOv2 on OpenVINO, built directly from the checkpoint so that torch is not needed.

Unlike in the paper, the letterbox padding is not encoded: a 4:3 image gives 12 rows of tokens.
"""

import json
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.errors import InputFileError
from eqa_nav.routes.patches import PatchGrid
from eqa_nav.settings import RouteParameters
from eqa_nav.storage.model_hub import resolve_model_directory
from eqa_nav.storage.weights import open_weights

TOKEN_DIM = 384
ENCODER_INPUT_MEAN, ENCODER_INPUT_STD = np.array(
    [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32
)
PatchTokens = NDArray[np.float16]  # (rows, columns, 384)


class PatchEncoder:
    """Computes one token for each costmap cell that an image covers."""

    def __init__(
        self,
        model: str = RouteParameters.route_encoder,
        threads: int = 1,
        precision: str | None = None,
    ) -> None:
        self.model = model
        self._compile_options = (threads, precision)
        self._compiled_models: dict[tuple[int, int], Any] = {}

    def __call__(
        self, color: NDArray[np.uint8], shape: tuple[int, int] | None = None
    ) -> PatchTokens:
        """Encode the (H, W, 3) RGB image `color`.

        `shape` is the token grid's (rows, columns); None derives it from the image size.
        """
        rows, columns = shape = shape or PatchGrid(color.shape[1], color.shape[0]).shape
        if shape not in self._compiled_models:
            self._compiled_models[shape] = _compile_encoder(
                rows, columns, self.model, *self._compile_options
            )
        image = cv2.resize(color, (14 * columns, 14 * rows), interpolation=cv2.INTER_AREA)
        image = (image / np.float32(255) - ENCODER_INPUT_MEAN) / ENCODER_INPUT_STD
        patches = image.reshape(rows, 14, columns, 14, 3).transpose(0, 2, 4, 1, 3)
        tokens = self._compiled_models[shape](patches.reshape(1, rows * columns, -1))[0]
        return tokens[0, 1:].reshape(rows, columns, TOKEN_DIM).astype(np.float16)


def _compile_encoder(
    rows: int, columns: int, model: str, threads: int, precision: str | None
) -> Any:
    from eqa_nav.perception.openvino_runtime import create_cpu_core, openvino

    op = openvino.opset13
    model_directory = resolve_model_directory(model)
    try:
        config = json.loads((model_directory / "config.json").read_text())
        if (config["model_type"], config["hidden_size"]) != ("dinov2", TOKEN_DIM):
            raise ValueError(
                f"model_type is {config['model_type']!r} and hidden_size is "
                f"{config['hidden_size']}, expected 'dinov2' and {TOKEN_DIM}"
            )
        head_count = config["num_attention_heads"]
    except (OSError, ValueError, KeyError) as error:
        raise InputFileError(f"{model} cannot be read as DINOv2-small: {error}.") from None
    with open_weights(model_directory / "model.safetensors", "a DINOv2-small checkpoint") as file:
        weights = file.read_tensors()

    def apply_linear(x: Any, name: str) -> Any:
        matrix = weights[f"{name}.weight"]
        product = op.matmul(x, matrix.reshape(len(matrix), -1), False, True)
        return op.add(product, weights[f"{name}.bias"])

    def apply_layer_norm(x: Any, name: str) -> Any:
        normalized = op.mvn(x, np.array([-1]), True, config["layer_norm_eps"], "inside_sqrt")
        return op.add(op.multiply(normalized, weights[f"{name}.weight"]), weights[f"{name}.bias"])

    def transpose_heads(x: Any) -> Any:
        return op.transpose(x, np.array([0, 2, 1, 3]))

    def reshape_node(x: Any, shape: Sequence[int]) -> Any:
        return op.reshape(x, np.array(shape), False)

    class_position, patch_positions = np.split(weights["embeddings.position_embeddings"][0], [1])
    grid_size = round(len(patch_positions) ** 0.5)
    planes = patch_positions.T.reshape(TOKEN_DIM, grid_size, grid_size)
    positions = [
        cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in planes
    ]
    patches = op.parameter([1, rows * columns, 3 * 14 * 14], np.float32)
    x = apply_linear(patches, "embeddings.patch_embeddings.projection")
    x = op.add(x, np.ascontiguousarray(np.reshape(positions, (TOKEN_DIM, -1)).T))
    x = op.concat([op.constant(weights["embeddings.cls_token"] + class_position), x], 1)
    for layer in (f"encoder.layer.{i}" for i in range(config["num_hidden_layers"])):
        y = apply_layer_norm(x, f"{layer}.norm1")
        head_shape = [1, -1, head_count, TOKEN_DIM // head_count]
        query, key, value = (
            transpose_heads(
                reshape_node(apply_linear(y, f"{layer}.attention.attention.{part}"), head_shape)
            )
            for part in ("query", "key", "value")
        )
        y = reshape_node(
            transpose_heads(op.scaled_dot_product_attention(query, key, value)), [1, -1, TOKEN_DIM]
        )
        y = apply_linear(y, f"{layer}.attention.output.dense")
        x = op.add(x, op.multiply(y, weights[f"{layer}.layer_scale1.lambda1"]))
        y = op.gelu(apply_linear(apply_layer_norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"), "erf")
        y = apply_linear(y, f"{layer}.mlp.fc2")
        x = op.add(x, op.multiply(y, weights[f"{layer}.layer_scale2.lambda1"]))
    graph = openvino.Model([apply_layer_norm(x, "layernorm")], [patches])
    return create_cpu_core(threads, precision).compile_model(graph, "CPU")
