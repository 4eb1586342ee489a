"""The Episodic Transformer planners of section 4: E.T., E.T. Hierarchical and E.T. + Mask.

Departures: ResNet-50 features are averaged over the image; a past step's embedding includes its
object and whether it followed the latest utterance; and the heads read the outputs for both the
image and the preceding step. A step without an image uses a learned embedding.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from eqa_nav.storage.model_hub import resolve_model_directory
from eqa_nav.tasks.interaction import PlanStep, TaskAction
from eqa_nav.tasks.object_types import OBJECT_TYPES, is_valid_step
from eqa_nav.tasks.planner_weights import open_task_weights

ACTIONS = tuple(TaskAction)
EPISODIC_STOP_INDEX = len(ACTIONS)  # stop as an output; start of sequence as a past step
IMAGE_FEATURE_SIZE = 2048
ImageFeatures = NDArray[np.float32] | None


@dataclass(frozen=True)
class EpisodicConfig:
    """Model dimensions and context lengths."""

    width: int
    heads: int
    words: int
    steps: int
    image_side: int
    hierarchical: bool = False
    backbone: str = "microsoft/resnet-50"


@dataclass(frozen=True)
class TaskTrace:
    """A conversation, the steps so far, and image features before each step and after the last."""

    texts: Sequence[str]
    steps: Sequence[PlanStep]
    image_features: Sequence[ImageFeatures]
    history_length: int  # number of steps before the latest utterance


def split_words(texts: Sequence[str]) -> list[str]:
    """Split a conversation into words, with a separator before each utterance."""
    return [word for text in texts for word in ["|", *re.findall(r"[a-z]+|\d+|\?", text.lower())]]


def _build_encoder(config: EpisodicConfig) -> nn.TransformerEncoder:
    layer = nn.TransformerEncoderLayer(
        config.width, config.heads, config.width, 0.1, batch_first=True
    )
    layer.self_attn.dropout = 0.0
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)


class EpisodicTransformer(nn.Module):
    """A language encoder followed by a causal multimodal encoder."""

    def __init__(self, config: EpisodicConfig, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.shape = config
        self.vocabulary = list(vocabulary)
        self._ids = {word: index for index, word in enumerate(vocabulary, 2)}
        width = config.width
        self.word = nn.Embedding(len(vocabulary) + 2, width)  # 0 is padding; 1 is unknown
        self.action = nn.Embedding(EPISODIC_STOP_INDEX + 1, width)
        self.kind = nn.Embedding(len(OBJECT_TYPES) + 1, width)
        self.role = nn.Embedding(4, width)  # old and new images, then old and new steps
        self.image = nn.Linear(IMAGE_FEATURE_SIZE, width)  # its bias represents a missing image
        self.language = _build_encoder(config)
        self.fusion = _build_encoder(config)
        self.norm = nn.LayerNorm(width)
        self.action_head = nn.Linear(width, EPISODIC_STOP_INDEX + 1)
        self.kind_head = nn.Linear(
            width + config.hierarchical * (EPISODIC_STOP_INDEX + 1), len(OBJECT_TYPES)
        )

    def forward(self, traces: Sequence[TaskTrace]) -> tuple[Tensor, Tensor]:
        """Return action and type logits for each of the last `shape.steps` images."""
        device = self.norm.weight.device
        words, past_steps, is_new, images = (
            pad_sequence(list(column), batch_first=True).to(device)
            for column in zip(*map(self._trace_to_tensors, traces), strict=True)
        )
        word_count = words.shape[1]
        step_count = past_steps.shape[1]
        padding = words == 0
        word_embeddings = self.language(
            self.word(words) + self._encode_positions(word_count), src_key_padding_mask=padding
        )
        image_embeddings = (
            self.image(images) + self.role(is_new) + self._encode_positions(step_count)
        )
        step_embeddings = (
            self.action(past_steps[..., 0]) + self.kind(past_steps[..., 1]) + self.role(is_new + 2)
        )
        timesteps = torch.cat([torch.full((word_count,), -1), *[torch.arange(step_count)] * 2]).to(
            device
        )
        fused = self.fusion(
            self.norm(
                torch.cat(
                    [
                        word_embeddings,
                        image_embeddings,
                        step_embeddings + self._encode_positions(step_count),
                    ],
                    1,
                )
            ),
            mask=timesteps[None] > timesteps[:, None],
            src_key_padding_mask=nn.functional.pad(padding, (0, 2 * step_count)),
        )
        state = fused[:, word_count : word_count + step_count] + fused[:, word_count + step_count :]
        action_logits = self.action_head(state)
        state = torch.cat([state, action_logits], -1) if self.shape.hierarchical else state
        return action_logits, self.kind_head(state)

    def _encode_positions(self, count: int) -> Tensor:
        frequencies = torch.exp(
            torch.arange(0, self.shape.width, 2) * -math.log(1e3) / self.shape.width
        )
        angles = torch.arange(count)[:, None] * frequencies
        return torch.cat([angles.sin(), angles.cos()], 1).to(self.norm.weight.device)

    def _trace_to_tensors(self, trace: TaskTrace) -> tuple[Tensor, ...]:
        """Encode `trace`. Words are reversed so that the latest instruction has fixed positions."""
        words = [
            self._ids.get(word, 1) for word in split_words(trace.texts)[::-1][: self.shape.words]
        ]
        past_steps = [
            (
                ACTIONS.index(action),
                OBJECT_TYPES.index(object_type)
                if object_type in OBJECT_TYPES
                else len(OBJECT_TYPES),
            )
            for action, object_type in trace.steps
        ]
        past_steps = [(EPISODIC_STOP_INDEX, len(OBJECT_TYPES)), *past_steps]
        window = slice(-self.shape.steps, None)
        missing_image = np.zeros(IMAGE_FEATURE_SIZE, np.float32)
        return (
            torch.tensor(words or [1]),
            torch.tensor(past_steps[window]),
            (torch.arange(len(past_steps)) > trace.history_length).long()[window],
            torch.from_numpy(
                np.stack(
                    [
                        missing_image if features is None else features
                        for features in trace.image_features[window]
                    ]
                )
            ),
        )

    @torch.no_grad()
    def predict_next_step(self, trace: TaskTrace, masked: bool) -> PlanStep | None:
        """Predict a step, or None to stop. `masked` excludes actions invalid for the object."""
        action_logits, type_logits = (scores[0, -1] for scores in self([trace]))
        object_type = OBJECT_TYPES[int(type_logits.argmax())]
        ranked_indices = action_logits.argsort(descending=True).tolist()
        if ranked_indices[0] == EPISODIC_STOP_INDEX and len(trace.steps) > trace.history_length:
            return None
        ranked_actions = [
            ACTIONS[index] for index in ranked_indices if index != EPISODIC_STOP_INDEX
        ]
        return next(
            (
                action
                for action in ranked_actions
                if not masked or is_valid_step(action, object_type)
            ),
            ranked_actions[0],
        ), object_type


@cache
def load_image_encoder(
    backbone: str, side_px: int
) -> Callable[[NDArray[np.uint8]], NDArray[np.float32]]:
    """Return a function from an RGB image, resized to `side_px`, to frozen ResNet-50 features."""
    import transformers

    transformers.logging.set_verbosity_error()  # Suppress the unused-classifier warning.
    transformers.logging.disable_progress_bar()
    network = transformers.ResNetModel.from_pretrained(resolve_model_directory(backbone)).eval()

    @lru_cache(256)  # Images repeat after failed steps and across planners.
    @torch.no_grad()
    def encode_image(image: bytes) -> NDArray[np.float32]:
        pixels = np.frombuffer(image, np.uint8).reshape(side_px, side_px, 3) / 255
        pixels = ((pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).astype(np.float32)
        pooled = network(torch.from_numpy(pixels).permute(2, 0, 1)[None]).pooler_output
        return nn.functional.normalize(pooled.flatten(), dim=0).numpy() * 4

    return lambda image: encode_image(
        cv2.resize(image, (side_px, side_px), interpolation=cv2.INTER_AREA).tobytes()
    )


@cache
def load_episodic_model(name: str, weights_path: str = "") -> EpisodicTransformer:
    """Load a model. `weights_path=""` selects the packaged weights.

    The mask applies only at inference, so `et_mask` uses the weights of `et`.
    """
    with open_task_weights(name.removesuffix("_mask"), weights_path) as (tensors, metadata):
        model = EpisodicTransformer(EpisodicConfig(**metadata["shape"]), metadata["vocabulary"])
        model.load_state_dict({key: torch.from_numpy(array) for key, array in tensors.items()})
    return model.eval()
