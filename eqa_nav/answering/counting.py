"""Answers whether there is such a thing, and how many."""

import math

import numpy as np

from eqa_nav.answering.candidates import AnswerCandidate, rank_candidates
from eqa_nav.answering.coverage import SearchCoverage
from eqa_nav.answering.object_attributes import best_view
from eqa_nav.answering.raw_answer import RawAnswer, unknown
from eqa_nav.answering.relations import gap
from eqa_nav.job import AnswerStatus
from eqa_nav.language.object_priors import FLAT_CATEGORIES, get_object_prior
from eqa_nav.language.question import Question
from eqa_nav.mapping.scene import Scene

PRESENT = 0.3  # the belief at which an object counts
_STRANGE = 0.6  # The detector may not know a name that is outside household.yaml.
_BETWEEN_RUGS = 0.4  # m


def _chance(candidate: AnswerCandidate) -> float:
    """Spread beliefs about `PRESENT`, which becomes an even chance."""
    return 1 / (1 + (PRESENT / max(candidate.probability, 1e-6)) ** 4)


def exists(question: Question, scene: Scene, covered: SearchCoverage) -> RawAnswer:
    """Say yes on seeing one, and no only when there is nowhere left to look."""
    ranked = rank_candidates(scene, question)
    best = next(iter(ranked), None)
    together = 1 - math.prod(1 - c.probability for c in ranked if c.probability > PRESENT / 2)
    if best is not None and together >= PRESENT - 1e-9:
        return RawAnswer(
            "yes",
            best.probability,
            f"I saw {'an' if question.subject[0] in 'aeiou' else 'a'} {question.subject}.",
            best_view(best.scene_object, scene),
        )
    if covered.coverage_failure:
        return unknown(f"I saw no {question.subject}, but {covered.coverage_failure}.")
    confidence = covered.fraction * (1 - (_chance(best) if best else 0))
    if not get_object_prior(question.target).member_categories:
        doubt = f"I saw no {question.subject}, but I may not know one by sight."
        return RawAnswer("no", _STRANGE * confidence, doubt, None, "absent")
    return RawAnswer("no", confidence, f"I saw no {question.subject}.", None, "absent")


def _apart(ranked: list[AnswerCandidate], name: str) -> list[AnswerCandidate]:
    """Drop what is too near a likelier one to be a second such thing: the far end of a bed."""
    kept: list[AnswerCandidate] = []
    for candidate in ranked:
        if all(
            math.dist(candidate.scene_object.position, other.scene_object.position)
            > 0.75 * get_object_prior(name).size_range_m[0]
            and (
                name not in FLAT_CATEGORIES
                or gap(candidate.scene_object, other.scene_object) > _BETWEEN_RUGS
            )
            for other in kept
        ):
            kept.append(candidate)
    return kept


def count(question: Question, scene: Scene, covered: SearchCoverage) -> RawAnswer:
    """Give the number, or a lower bound when there is somewhere left to look."""
    ranked = _apart(rank_candidates(scene, question), question.target)
    found = [c for c in ranked if c.probability >= max(PRESENT, 0.45 * ranked[0].probability)]
    view = best_view(found[0].scene_object, scene) if found else None
    seen = f"I saw {len(found)}" if found else f"I saw no {question.subject}"
    if covered.coverage_failure and not found:
        return unknown(f"{seen}, but {covered.coverage_failure}.")
    if covered.coverage_failure:
        least = math.prod(map(_chance, found))
        return RawAnswer(
            f"at least {len(found)}",
            0.5 * least,
            f"{seen}, but {covered.coverage_failure}.",
            view,
            status=AnswerStatus.LOWER_BOUND,
        )
    numbers = np.ones(1)
    for chance in map(_chance, ranked):
        numbers = np.convolve(numbers, [1 - chance, chance])
    return RawAnswer(
        str(len(found)), covered.fraction * float(numbers[len(found)]), f"{seen}.", view
    )
