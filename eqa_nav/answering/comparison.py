"""Compares two things."""

import math

import numpy as np
from scipy.special import expit

from eqa_nav.answering.candidates import AnswerCandidate
from eqa_nav.answering.object_attributes import best_view, readings
from eqa_nav.answering.raw_answer import RawAnswer, map_to_answer_options
from eqa_nav.answering.relations import corners, gap
from eqa_nav.language.object_priors import PRIOR_HEIGHTS_M, get_object_prior
from eqa_nav.language.question import Question
from eqa_nav.mapping.scene import Scene, SceneObject

_REVERSED = ("shorter", "smaller", "narrower", "lower", "closer", "fewer")
_ERROR = 0.12  # of a measured length, as a share


def _height(item: SceneObject, name: str) -> float:
    """A box takes in what stands on a desk and leaves out a cistern, so hold it to what can be."""
    low, high = corners(item)
    measured = (
        high[2]
        if low[2] < 0.3 or not get_object_prior(name).base_height_range_m[1]
        else item.extent[2]
    )
    return float(np.clip(measured, *PRIOR_HEIGHTS_M.get(name, (0, np.inf))))


def _measure(
    relation: str, item: SceneObject, name: str, reference: SceneObject
) -> tuple[float, str]:
    match relation:
        case "taller" | "shorter":
            return _height(item, name), "m tall"
        case "wider" | "narrower":
            return max(item.extent[:2]), "m long"
        case "higher" | "lower":
            return item.position[2], "m up"
        case "closer" | "farther":
            return gap(item, reference), "m away"
    return float(np.add(item.extent, 0.05).prod() ** (1 / 3)), "m across"


def which(question: Question, first_wins: float) -> tuple[str, float]:
    """Word a comparison, given the chance that the first thing has more of what is measured."""
    chance = 1 - first_wins if question.relation in _REVERSED else first_wins
    own = {question.target: chance, question.others[0]: 1 - chance}
    return max((map_to_answer_options(own, question) or own).items(), key=lambda pair: pair[1])


def compare(question: Question, scene: Scene, found: list[AnswerCandidate]) -> RawAnswer:
    """Answer, given the likeliest object for each of the question's things."""
    items = [c.scene_object for c in found]
    names = question.things
    belief = min(c.probability for c in found)
    if question.relation.startswith("same"):
        a, b = (
            readings(item, part, scene) for item, part in zip(items, question.parts, strict=True)
        )
        chance = sum(a[key] * b[key] for key in a) ** 0.6
        said = [max(chances, key=chances.__getitem__) for chances in (a, b)]
        answer, chance = ("yes", chance) if said[0] == said[1] else ("no", 1 - chance)
        explanation = f"The {names[0]}: {said[0]}. The {names[1]}: {said[1]}."
    else:
        (first, unit), (second, _) = (
            _measure(question.relation, item, name, items[-1])
            for item, name in zip(items[:2], names, strict=False)
        )
        ratio = (first + 0.05) / (second + 0.05)
        answer, chance = which(question, float(expit(math.log(ratio) / _ERROR)))
        explanation = (
            f"The {names[0]} is about {first:.1f} {unit}, and the {names[1]} {second:.1f}."
        )
    return RawAnswer(answer, belief**0.5 * chance, explanation, best_view(items[0], scene))
