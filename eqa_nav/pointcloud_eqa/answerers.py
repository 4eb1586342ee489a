"""The seven answering models of section 4.2. The paper does not specify the layer widths.

Each maps (B, words) `tokens` and `visual_features` to (B, answers) logits. `visual_features` is (B,
5, features) for an attention model and (B, cells, channels) for the spatial model. The other models
ignore it.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eqa_nav.pointcloud_eqa.layers import QUESTION_WIDTH, QuestionLstm, ViewEmbedding
from eqa_nav.pointcloud_eqa.vocabulary import PAD_TOKEN

_WIDTH = QUESTION_WIDTH
_VOTE_SMOOTHING = 0.01  # Added to each answer's votes, so that every logit is finite.


def _build_classifier(answer_count: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, answer_count))


def _build_bag_of_words(word_count: int) -> nn.EmbeddingBag:
    return nn.EmbeddingBag(word_count, _WIDTH, mode="mean", padding_idx=PAD_TOKEN)


class QuestionOnlyAnswerer(nn.Module):
    """A classifier on an encoding of the question."""

    def __init__(self, encoder: nn.Module, classifier: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = classifier

    def forward(self, tokens: Tensor, visual_features: Tensor) -> Tensor:
        """Return (B, answers) logits for (B, words) `tokens`."""
        return self.classifier(self.encoder(tokens))


class NearestQuestionAnswerer(nn.Module):
    """Votes among the training questions at the minimum bag-of-words L1 distance."""

    def __init__(self, word_count: int, answer_count: int, question_count: int) -> None:
        super().__init__()
        self.register_buffer("bags", torch.zeros(question_count, word_count, dtype=torch.int16))
        self.register_buffer("answers", torch.zeros(question_count, dtype=torch.int64))
        self._answer_count = answer_count

    def _count_words(self, tokens: Tensor) -> Tensor:
        return (
            functional.one_hot(tokens, self.bags.shape[1]) * (tokens != PAD_TOKEN)[..., None]
        ).sum(1)

    def store_questions(self, tokens: Tensor, answers: Tensor) -> None:
        """Store (N, words) training `tokens` and (N,) `answers`. No other training is needed."""
        self.bags.copy_(self._count_words(tokens))
        self.answers.copy_(answers)

    def forward(self, tokens: Tensor, visual_features: Tensor) -> Tensor:
        """Return (B, answers) logits for (B, words) `tokens`."""
        distances = torch.cdist(self._count_words(tokens).float(), self.bags.float(), p=1)
        nearest = (distances == distances.amin(dim=1, keepdim=True)).float()
        votes = nearest @ functional.one_hot(self.answers, self._answer_count).float()
        return (votes + _VOTE_SMOOTHING).log()


class AttentionAnswerer(nn.Module):
    """Attends from the question to views, or to the cells of one view, and gates the result.

    `places` is a learned positional embedding that is added to the keys. It distinguishes the last
    view, or the image center, from the other positions.
    """

    def __init__(
        self, encoder: nn.Module, position_count: int, feature_width: int, answer_count: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.view = ViewEmbedding(feature_width, _WIDTH)
        self.places = nn.Parameter(torch.zeros(position_count, _WIDTH))
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.gate = nn.Linear(_WIDTH, _WIDTH)
        self.classifier = _build_classifier(answer_count)

    def forward(self, tokens: Tensor, visual_features: Tensor) -> Tensor:
        """Return logits for (B, words) `tokens` and (B, positions, width) `visual_features`."""
        question = self.encoder(tokens)
        values = self.view(visual_features)
        query = self.query(question)[:, None]
        keys = values + self.places
        attended = functional.scaled_dot_product_attention(query, keys, values)[:, 0]
        return self.classifier(attended * self.gate(question))


def build_answerer(
    name: str, words: int, answers: int, places: int, features: int, questions: int
) -> nn.Module:
    """Build the untrained answerer `name`.

    The other parameters are counts: vocabulary `words` and `answers`, attended positions
    (`places`), `features` per position, and training `questions`. Checkpoints store their names as
    the keys of `shape`.
    """
    match name:
        case "lstm-question-only":
            return QuestionOnlyAnswerer(QuestionLstm(words), _build_classifier(answers))
        case "bow-question-only":
            return QuestionOnlyAnswerer(_build_bag_of_words(words), nn.Linear(_WIDTH, answers))
        case "nn-question-only":
            return NearestQuestionAnswerer(words, answers, questions)
        case "spatial+RGB+Q":
            return AttentionAnswerer(_build_bag_of_words(words), places, features, answers)
    return AttentionAnswerer(QuestionLstm(words), places, features, answers)
