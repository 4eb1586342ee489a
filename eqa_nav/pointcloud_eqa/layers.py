"""Layers that the navigators and answerers share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from eqa_nav.pointcloud_eqa.vocabulary import PAD_TOKEN, EqaVocabulary, split_question_words

QUESTION_WIDTH = 128
_WORD_WIDTH = 64
_NORM_GROUP_COUNT = 8
_DROPOUT_PROBABILITY = 0.2
_STD_FLOOR_FRACTION = 0.2  # Of the mean standard deviation; added to that of each feature.


def tokenize_questions(texts: Sequence[str], vocabulary: EqaVocabulary) -> Tensor:
    """Return (questions, words) tokens, padded at the end."""
    rows = [torch.tensor(vocabulary.encode_words(split_question_words(text))) for text in texts]
    return pad_sequence(rows, batch_first=True, padding_value=PAD_TOKEN)


class QuestionLstm(nn.Module):
    """Section 4.2's question encoder: two LSTM layers of 128 units."""

    def __init__(self, word_count: int) -> None:
        super().__init__()
        self.words = nn.Embedding(word_count, _WORD_WIDTH, padding_idx=PAD_TOKEN)
        self.lstm = nn.LSTM(_WORD_WIDTH, QUESTION_WIDTH, num_layers=2, batch_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return the (B, 128) state after the last word of each row of (B, words) `tokens`."""
        states = self.lstm(self.words(tokens))[0]
        last_indices = (tokens != PAD_TOKEN).sum(dim=1) - 1
        return states[torch.arange(len(tokens), device=tokens.device), last_indices]


class GroupNormLayer(nn.Module):
    """A linear layer, group normalization and a ReLU, over the last axis of any shape."""

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_width, output_width)
        self.norm = nn.GroupNorm(_NORM_GROUP_COUNT, output_width)

    def forward(self, values: Tensor) -> Tensor:
        """Map (..., input_width) `values` to (..., output_width)."""
        values = self.linear(values)
        return self.norm(values.flatten(0, -2)).relu().view_as(values)


class ViewEmbedding(nn.Module):
    """Standardizes frozen features, so that both encoders share a scale, and projects them."""

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(input_width))
        self.register_buffer("spread", torch.ones(input_width))
        self.layers = nn.Sequential(
            nn.Dropout(_DROPOUT_PROBABILITY), GroupNormLayer(input_width, output_width)
        )

    def fit_normalization(self, features: Tensor) -> None:
        """Fit the mean and scale to (N, width) `features`, without amplifying rare ones."""
        std = features.std(dim=0, correction=0)
        self.mean = features.mean(dim=0)
        self.spread = std + _STD_FLOOR_FRACTION * std.mean() + 1e-6

    def forward(self, features: Tensor) -> Tensor:
        """Embed (..., width) `features`."""
        return self.layers((features - self.mean) / self.spread)
