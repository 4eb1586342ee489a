"""An answer before it is worded as the question wants, and how that is done."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from eqa_nav.job import AnswerStatus
from eqa_nav.language.normalization import normalize_text
from eqa_nav.language.noun_phrases import COLOR_NAMES, extract_noun_phrases
from eqa_nav.language.object_priors import ROOM_ALIASES, get_object_prior
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.mapping.scene import ObjectView

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(n) for n, word in enumerate(_NUMBERS.split())} | {"none": "0"}


@dataclass(frozen=True)
class RawAnswer:
    """What was found out."""

    answer: str  # "" when unknown
    confidence: float  # before calibration
    explanation: str
    evidence: ObjectView | None = None
    basis: str = ""  # names the calibration, where that is not the question's kind
    status: AnswerStatus = AnswerStatus.ANSWERED


def unknown(explanation: str, evidence: ObjectView | None = None) -> RawAnswer:
    """Give no answer."""
    return RawAnswer("", 0.0, explanation, evidence, status=AnswerStatus.UNKNOWN)


def _meanings(option: str, question: Question) -> set[str]:
    """List the answers that an option can stand for: "the navy couch" is blue, or sofa."""
    words = normalize_text(option)
    named = [p.name or p.room for p in extract_noun_phrases(words)] + [ROOM_ALIASES.get(words, "")]
    single = [COLOR_NAMES.get(w) or _DIGITS.get(w) or w for w in re.findall(r"\w+", words)]
    plainly = [w for w in single if w in ("yes", "no") or w.isdigit() or w in COLOR_NAMES]
    # A desk is a table, except where the two are compared.
    kinds = (
        []
        if question.kind is QuestionType.COMPARE
        else [c for n in named for c in get_object_prior(n).member_categories]
    )
    return {*plainly[-1:], *named, *kinds} - {""}


def map_to_answer_options(chances: Mapping[str, float], question: Question) -> dict[str, float]:
    """Turn the chance of each answer into that of yes and no, or of each option.

    The result is empty if none of the options is an answer that these chances speak of.
    """
    if question.claim:
        meant = _meanings(question.claim, question)
        true = sum(chance for answer, chance in chances.items() if answer in meant)
        chances = {"yes": min(true, 1.0), "no": min(sum(chances.values()) - true, 1.0)}
    if not question.options:
        return dict(chances)
    offered = {
        re.sub("^(the|an?) ", "", option): sum(
            chances.get(m, 0.0) for m in _meanings(option, question)
        )
        for option in question.options
    }
    total = sum(offered.values())
    return {option: chance / (total + 0.05) for option, chance in offered.items()} if total else {}
