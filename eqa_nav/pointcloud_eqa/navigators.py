"""The reactive and memory navigators of section 4.2. The paper does not specify layer widths."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from eqa_nav.pointcloud_eqa.actions import DiscreteAction
from eqa_nav.pointcloud_eqa.features import RECENT_VIEW_COUNT
from eqa_nav.pointcloud_eqa.layers import (
    QUESTION_WIDTH,
    GroupNormLayer,
    QuestionLstm,
    ViewEmbedding,
)
from eqa_nav.pointcloud_eqa.model_names import UNWEIGHTED_PREFIX

NO_ACTION = len(DiscreteAction)  # the previous action at the start
_VIEW_WIDTH = 128
_HIDDEN_WIDTH = 256
_ACTION_WIDTH = 32


class NavigatorNetwork(nn.Module, ABC):
    """Scores the four actions at each step of a batch of sequences."""

    def __init__(self, feature_width: int, word_count: int) -> None:
        """A `feature_width` of 0 disables vision; a `word_count` of 0 disables the question."""
        super().__init__()
        self.view = ViewEmbedding(feature_width, _VIEW_WIDTH) if feature_width else None
        self.question = QuestionLstm(word_count) if word_count else None

    def encode_question(self, tokens: Tensor) -> Tensor:
        """Return (B, 128) encodings of (B, words) `tokens`; (B, 0) without a question encoder."""
        return self.question(tokens) if self.question else tokens[:, :0].float()

    def forward(
        self, views: Tensor, previous_actions: Tensor, question: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return (B, T, 4) logits and the next state.

        `views` is (B, T, features), `previous_actions` is (B, T), and `question` is (B, width).
        `state` is None at the start of an episode.
        """
        embedded = self.view(views) if self.view else views
        question = question[:, None].expand(-1, previous_actions.shape[1], -1)
        return self.compute_logits(embedded, previous_actions, question, state)

    @abstractmethod
    def compute_logits(
        self, views: Tensor, previous_actions: Tensor, question: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return logits and the next state from embedded `views` and (B, T, width) `question`."""


class ReactiveNavigator(NavigatorNetwork):
    """A feed-forward network on the last five views, padded with the first view at the start."""

    def __init__(self, feature_width: int, word_count: int) -> None:
        super().__init__(feature_width, word_count)
        input_width = (
            1
            + RECENT_VIEW_COUNT * _VIEW_WIDTH * bool(feature_width)
            + QUESTION_WIDTH * bool(word_count)
        )
        self.layers = nn.Sequential(
            GroupNormLayer(input_width, _HIDDEN_WIDTH),
            nn.Linear(_HIDDEN_WIDTH, len(DiscreteAction)),
        )

    def compute_logits(
        self, views: Tensor, previous_actions: Tensor, question: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Use the last four views as `state`. A constant input feeds the model without vision."""
        step_count = previous_actions.shape[1]
        earlier_views = (
            views[:, :1].expand(-1, RECENT_VIEW_COUNT - 1, -1) if state is None else state
        )
        views = torch.cat([earlier_views, views], dim=1)
        windows = [views[:, offset : offset + step_count] for offset in range(RECENT_VIEW_COUNT)]
        inputs = torch.cat([*windows, question, views.new_ones(*previous_actions.shape, 1)], dim=2)
        return self.layers(inputs), views[:, step_count:]


class MemoryNavigator(NavigatorNetwork):
    """Two GRU layers on the view, the previous action and the question."""

    def __init__(self, feature_width: int, word_count: int) -> None:
        super().__init__(feature_width, word_count)
        input_width = (
            _ACTION_WIDTH + _VIEW_WIDTH * bool(feature_width) + QUESTION_WIDTH * bool(word_count)
        )
        self.actions = nn.Embedding(NO_ACTION + 1, _ACTION_WIDTH)
        self.gru = nn.GRU(input_width, _HIDDEN_WIDTH, num_layers=2, batch_first=True)
        self.layers = nn.Sequential(
            GroupNormLayer(_HIDDEN_WIDTH, _VIEW_WIDTH), nn.Linear(_VIEW_WIDTH, len(DiscreteAction))
        )

    def compute_logits(
        self, views: Tensor, previous_actions: Tensor, question: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Use the GRU's hidden state as `state`."""
        outputs, state = self.gru(
            torch.cat([views, self.actions(previous_actions), question], 2), state
        )
        return self.layers(outputs), state


def build_navigator(name: str, features: int, words: int) -> NavigatorNetwork:
    """Build the untrained navigator `name` for `features` inputs and a vocabulary of `words`.

    Checkpoints store these two parameter names as the keys of `shape`.
    """
    architecture, *inputs = name.removeprefix(UNWEIGHTED_PREFIX).split("+")
    return (MemoryNavigator if architecture == "M" else ReactiveNavigator)(
        features, words * ("Q" in inputs)
    )
