"""A model's input words and output answers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

PAD_TOKEN = 0
UNKNOWN_TOKEN = 1
_SPECIAL_TOKENS = ("<pad>", "<unk>")
_RESERVED_TOKENS = (*_SPECIAL_TOKENS, "<s>", "</s>")  # may occur in Habitat's word lists


def split_question_words(text: str) -> list[str]:
    """Split `text` into lowercase words."""
    return re.findall(r"\w+", text.lower())


@dataclass(frozen=True)
class EqaVocabulary:
    """Words and answers, each identified by its index."""

    words: tuple[str, ...]
    answers: tuple[str, ...]

    @classmethod
    def from_words(cls, words: Iterable[str], answers: Iterable[str]) -> "EqaVocabulary":
        """Deduplicate `words` and `answers` in order. The padding and unknown tokens come first."""
        unique_words, unique_answers = (
            [word for word in dict.fromkeys(entries) if word not in _RESERVED_TOKENS]
            for entries in (words, answers)
        )
        return cls((*_SPECIAL_TOKENS, *unique_words), tuple(unique_answers))

    def encode_words(self, words: Iterable[str]) -> list[int]:
        """Return the index of each of `words`. The result has at least one token."""
        vocabulary = self.words
        return [
            vocabulary.index(word) if word in vocabulary else UNKNOWN_TOKEN for word in words
        ] or [UNKNOWN_TOKEN]

    def get_answer_index(self, answer: str) -> int:
        """Return the index of `answer`, or -1 if it is not in the vocabulary."""
        return self.answers.index(answer) if answer in self.answers else -1
