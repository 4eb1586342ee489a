"""OWL-ViT's encoders in torch: converted to OpenVINO once, or run directly on a GPU."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from transformers import AutoTokenizer, OwlViTForObjectDetection

from eqa_nav.perception.openvino_runtime import convert_torch_module, openvino

_MEAN = (0.48145466, 0.4578275, 0.40821073)
_STD = (0.26862954, 0.26130258, 0.27577711)


class _ImageEncoder(torch.nn.Module):
    """Maps RGB bytes to a box (in patch units), an embedding and an offset for each patch.

    An image smaller than the checkpoint's square uses that square's top left positions, as padded
    images did in training. Interpolating them instead makes boxes up to 25% too large.

    The class head's shift and scale are folded in, so that a logit is `embedding @ text + offset`
    and stored views can be scored against any text later.
    """

    def __init__(self, model: OwlViTForObjectDetection) -> None:
        super().__init__()
        self.model = model
        self.side = model.num_patches_height
        self.register_buffer("mean", torch.tensor(_MEAN))
        self.register_buffer("std", torch.tensor(_STD))

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        model = self.model
        vision = self.model.owlvit.vision_model
        head = self.model.class_head
        pixels = (image.float() / 255 - self.mean) / self.std
        grid = vision.embeddings.patch_embedding(pixels.permute(0, 3, 1, 2))[0].permute(1, 2, 0)

        def crop_top_left(table: torch.Tensor) -> torch.Tensor:
            return table.view(self.side, self.side, -1)[: grid.shape[0], : grid.shape[1]].flatten(
                0, 1
            )

        positions = vision.embeddings.position_embedding.weight
        tokens = torch.cat(
            [
                vision.embeddings.class_embedding + positions[:1],
                grid.flatten(0, 1) + crop_top_left(positions[1:]),
            ]
        )
        tokens = vision.post_layernorm(vision.encoder(vision.pre_layernorm(tokens[None]))[0])[0]
        patches = model.layer_norm(tokens[1:] * tokens[:1])
        boxes = torch.sigmoid(model.box_head(patches) + crop_top_left(model.box_bias)) * self.side
        scale = head.elu(head.logit_scale(patches)) + 1
        embeddings = torch.nn.functional.normalize(head.dense0(patches), dim=-1) * scale
        return boxes, embeddings, (head.logit_shift(patches) * scale)[:, 0]


class _TextEncoder(torch.nn.Module):
    """Token ids to unit vectors. Attention is causal, so padding needs no mask."""

    def __init__(self, model: OwlViTForObjectDetection) -> None:
        super().__init__()
        self.text = model.owlvit.text_model
        self.projection = model.owlvit.text_projection

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        hidden = self.text.embeddings(input_ids=ids)
        mask = torch.full((ids.shape[1], ids.shape[1]), -1e9).triu(1)[None, None]
        hidden = self.text.final_layer_norm(self.text.encoder(hidden, attention_mask=mask)[0])
        end_token_state = hidden[torch.arange(ids.shape[0]), ids.argmax(dim=-1)]
        return torch.nn.functional.normalize(self.projection(end_token_state), dim=-1)


def _load_model(checkpoint: Path) -> OwlViTForObjectDetection:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return OwlViTForObjectDetection.from_pretrained(checkpoint, use_safetensors=True).eval()


def load_owl_image_encoder(
    device: str, checkpoint: Path
) -> Callable[[NDArray[np.uint8]], tuple[NDArray[np.float32], ...]]:
    """Return a function that computes the outputs of `image.xml` on the torch `device`."""
    encoder = _ImageEncoder(_load_model(checkpoint)).to(device)

    @torch.inference_mode()
    def encode_images(images: NDArray[np.uint8]) -> tuple[NDArray[np.float32], ...]:
        return tuple(
            output.cpu().numpy() for output in encoder(torch.from_numpy(images).to(device))
        )

    return encode_images


def export_owl_model(checkpoint: Path, directory: Path) -> None:
    """Write `image.xml`, `text.xml`, `tokenizer.json` and `config.json` to `directory`."""
    model = _load_model(checkpoint)
    model.config.save_pretrained(directory)
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(directory)
    image = torch.zeros((1, 64, 96, 3), dtype=torch.uint8)
    ids = torch.ones((2, 8), dtype=torch.int64)
    for name, encoder_class, example, dynamic_axes in (
        ("image", _ImageEncoder, image, (1, 2)),
        ("text", _TextEncoder, ids, (0, 1)),
    ):
        converted = convert_torch_module(encoder_class(model), example, dynamic_axes)
        openvino.save_model(converted, directory / f"{name}.xml", compress_to_fp16=False)
