"""The language-only baseline of section 6: BART maps a conversation to a complete plan.

Departures: each action and type is one token, whose embedding is initialized to the mean of its
word pieces. Completed steps are forced as the output prefix, followed by a separator token.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, BartModel, logging

from eqa_nav.storage.model_hub import resolve_model_directory
from eqa_nav.tasks.interaction import PlanStep, TaskAction
from eqa_nav.tasks.object_types import OBJECT_TYPES, get_display_name
from eqa_nav.tasks.planner_weights import open_task_weights

_TOKEN_NAMES = (*TaskAction, "stop", *OBJECT_TYPES, "then")
BART_STOP_TOKEN = len(TaskAction)
_FIRST_TYPE_TOKEN = len(TaskAction) + 1
_SEPARATOR_TOKEN = len(_TOKEN_NAMES) - 1


@dataclass(frozen=True)
class BartConfig:
    """Input length limits and the number of trained layers."""

    tokens: int  # input tokens, taken from the end of the conversation
    history: int  # completed steps in the output prefix
    top_layers: int  # trained decoder layers; 0 trains the entire model
    base: str = "facebook/bart-base"


def encode_steps(steps: Sequence[PlanStep]) -> list[int]:
    """Return the token ids of `steps`, omitting steps with an unknown object type."""
    return [_TOKEN_NAMES.index(name) for step in steps if step[1] in OBJECT_TYPES for name in step]


class BartPlanner(nn.Module):
    """A BART planner. `run_frozen_layers` is separate so that training can cache its output."""

    def __init__(self, config: BartConfig) -> None:
        super().__init__()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.reach = config
        model_directory = resolve_model_directory(config.base)
        self._tokenizer = AutoTokenizer.from_pretrained(model_directory, truncation_side="left")
        self.bart = BartModel.from_pretrained(model_directory).requires_grad_(not config.top_layers)
        self._layers = list(self.bart.decoder.layers)
        for layer in self._layers[-config.top_layers :]:
            layer.requires_grad_(True)
        word_pieces = [
            self._tokenizer.encode(f" {get_display_name(name)}", add_special_tokens=False)
            for name in _TOKEN_NAMES
        ]
        embeddings = torch.stack(
            [self.bart.shared.weight[token_ids].detach().mean(0) for token_ids in word_pieces]
        )
        self.embedding = nn.Embedding.from_pretrained(embeddings, freeze=bool(config.top_layers))
        self.head = nn.Linear(embeddings.shape[1], len(_TOKEN_NAMES))
        self.head.weight.data.copy_(0.1 * embeddings)

    def build_prompt(self, history: Sequence[PlanStep]) -> list[int]:
        """Return the token ids that are forced as the output prefix."""
        return [BART_STOP_TOKEN, *encode_steps(history[-self.reach.history :]), _SEPARATOR_TOKEN]

    def run_frozen_layers(
        self, texts: Sequence[str], token_ids: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Return the encoded conversation, and the input of the first trained decoder layer."""
        encoder_states = self._encode_dialog(texts)
        decoder = self.bart.decoder
        decoder.layers = nn.ModuleList(self._layers[: -self.reach.top_layers or None])
        try:
            hidden = decoder(
                inputs_embeds=self._embed_tokens(token_ids),
                encoder_hidden_states=encoder_states,
                use_cache=False,
            )
        finally:
            decoder.layers = nn.ModuleList(self._layers)
        return encoder_states, hidden.last_hidden_state

    def forward(self, encoder_states: Tensor, hidden: Tensor) -> Tensor:
        """Return next-token logits with shape (tokens, vocabulary).

        `encoder_states` and `hidden` are the (1, length, width) outputs of `run_frozen_layers`.
        """
        causal_mask = nn.Transformer.generate_square_subsequent_mask(hidden.shape[1], hidden.device)
        for layer in self._layers[-self.reach.top_layers :] if self.reach.top_layers else ():
            hidden = layer(
                hidden, attention_mask=causal_mask[None, None], encoder_hidden_states=encoder_states
            )
            hidden = hidden[0] if isinstance(hidden, tuple) else hidden
        return self.head(hidden[0])

    @torch.no_grad()
    def predict_plan(
        self, texts: Sequence[str], history: Sequence[PlanStep], max_steps: int
    ) -> list[PlanStep]:
        """Greedily decode alternating actions and types until the stop token or `max_steps`."""
        encoder_states = self._encode_dialog(texts)
        token_ids = self.build_prompt(history)
        key_value_cache = None
        output_ids = list[int]()
        while len(output_ids) < 2 * max_steps:
            output = self.bart.decoder(
                inputs_embeds=self._embed_tokens(token_ids),
                encoder_hidden_states=encoder_states,
                past_key_values=key_value_cache,
                use_cache=True,
            )
            scores = self.head(output.last_hidden_state[0, -1])
            key_value_cache = output.past_key_values
            low, high = (
                (_FIRST_TYPE_TOKEN, _SEPARATOR_TOKEN)
                if len(output_ids) % 2
                else (0, BART_STOP_TOKEN + bool(output_ids))
            )
            token_ids = [low + int(scores[low:high].argmax())]
            if token_ids == [BART_STOP_TOKEN]:
                break
            output_ids += token_ids
        return [
            (TaskAction(_TOKEN_NAMES[action_id]), _TOKEN_NAMES[type_id])
            for action_id, type_id in zip(output_ids[::2], output_ids[1::2], strict=True)
        ]

    def _encode_dialog(self, texts: Sequence[str]) -> Tensor:
        token_ids = self._tokenizer.encode(
            " | ".join(texts), truncation=True, max_length=self.reach.tokens
        )
        return self.bart.encoder(
            torch.tensor([token_ids], device=self.head.bias.device)
        ).last_hidden_state

    def _embed_tokens(self, token_ids: Sequence[int]) -> Tensor:
        return self.embedding(torch.tensor([token_ids], device=self.head.bias.device))


@cache
def load_bart(weights_path: str = "") -> BartPlanner:
    """Load the pretrained model and the trained layers. `weights_path=""` uses the default."""
    with open_task_weights("bart", weights_path) as (tensors, metadata):
        config = BartConfig(**metadata["reach"])
    model = BartPlanner(config)
    model.load_state_dict(
        {name: torch.from_numpy(array) for name, array in tensors.items()}, strict=False
    )
    return model.eval()
