"""Question types beyond the paper's three, with the answers of a blind baseline.

Nothing here depends on the robot's algorithms.
"""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from eqa_lab.eqa.questions import (
    PAPER_QUESTION_TYPES,
    TRAINING_HOME_SEEDS,
    LabeledQuestion,
    count_training_answers,
    generate_unambiguous_questions,
    get_blind_answer,
    has_high_entropy,
    requires_observation,
)
from sim_bridge.homes import describe_home
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom

ALL_QUESTION_TYPES = (
    *PAPER_QUESTION_TYPES,
    "exists",
    "count",
    "support",
    "contents",
    "next_to",
    "state",
    "compare",
    "either_or",
    "multiple_choice",
)
_SYNONYMS = {
    "kitchen cabinet": ("kitchen counter",),
    "coffee maker": ("coffee machine",),
    "wine bottle": ("bottle",),
}
_UNCOUNTABLE_CATEGORIES = ("kitchen cabinet",)  # It is a row of adjacent units.
_PLURALS = {"bookshelf": "bookshelves", "chest of drawers": "chests of drawers"}
_NEXT_TO_DISTANCE_M = 0.3  # A next_to question requires an object this near.
_NEARBY_DISTANCE_M = 0.8  # Any object this near is a correct answer to it.
_MIN_HEIGHT_RATIO = 1.2  # Between the compared objects in this home.
_MAX_PRIOR_HEIGHT_RATIO = 1.6  # Between their categories' mean heights in training homes.
_FLOOR_CONTACT_HEIGHT_M = 0.1  # An object that spans this height stands on the floor.
_MIN_SUPPORT_HEIGHT_M = 0.2  # A supported object starts this far above its support's bottom.
_SUPPORT_TOLERANCE_M = 0.01  # It starts at most this far above its support's top.
_PRIOR_HOME_COUNT = 150  # Training homes used for the answer statistics.


def _create_naming_question(
    question_type: str,
    text: str,
    answer_objects: Sequence[GroundTruthObject],
    target: GroundTruthObject,
) -> LabeledQuestion:
    names = [
        name
        for answer_object in answer_objects
        for name in (answer_object.category, *_SYNONYMS.get(answer_object.category, ()))
    ]
    return LabeledQuestion(question_type, text, names[0], target, tuple(names[1:]))


def _compute_box_distance(a: GroundTruthObject, b: GroundTruthObject) -> float:
    separation_m = np.maximum(np.subtract(a.low, b.high), np.subtract(b.low, a.high))
    return float(np.linalg.norm(separation_m.clip(0)))


def _is_supported_by(upper: GroundTruthObject, lower: GroundTruthObject) -> bool:
    is_centered_above = all(
        lower.low[axis] <= (upper.low[axis] + upper.high[axis]) / 2 <= lower.high[axis]
        for axis in (0, 1)
    )
    return (
        is_centered_above
        and lower.low[2] + _MIN_SUPPORT_HEIGHT_M
        < upper.low[2]
        <= lower.high[2] + _SUPPORT_TOLERANCE_M
    )


def _find_unique_objects(objects: Sequence[GroundTruthObject]) -> list[GroundTruthObject]:
    return [
        candidate
        for candidate in objects
        if sum(candidate.category in other.category for other in objects) == 1
    ]


def _generate_spatial_questions(objects: Sequence[GroundTruthObject]) -> Iterator[LabeledQuestion]:
    for target in _find_unique_objects(objects):
        category = target.category
        if supports := [other for other in objects if _is_supported_by(target, other)]:
            yield _create_naming_question(
                "support", f"What is the {category} on?", supports, target
            )
        if contents := [other for other in objects if _is_supported_by(other, target)]:
            yield _create_naming_question(
                "contents", f"What is on the {category}?", contents, target
            )
        floor_objects = [
            other
            for other in objects
            if other is not target
            and other.room == target.room
            and other.low[2] < _FLOOR_CONTACT_HEIGHT_M < other.high[2]
        ]
        neighbors = sorted(
            (
                other
                for other in floor_objects
                if _compute_box_distance(other, target) < _NEARBY_DISTANCE_M
            ),
            key=lambda other: _compute_box_distance(other, target),
        )
        if (
            target.low[2] < _FLOOR_CONTACT_HEIGHT_M < target.high[2]
            and neighbors
            and _compute_box_distance(neighbors[0], target) < _NEXT_TO_DISTANCE_M
        ):
            yield _create_naming_question(
                "next_to", f"What is next to the {category}?", neighbors, target
            )


def _generate_count_questions(
    objects: Sequence[GroundTruthObject], rooms: Sequence[GroundTruthRoom]
) -> Iterator[LabeledQuestion]:
    """Yield exists and count questions for the whole home and for each room of a unique type."""
    room_types = [room.room_type for room in rooms]
    objects_by_location = {"": list(objects)} | {
        f" in the {room_type}": [candidate for candidate in objects if candidate.room == index]
        for index, room_type in enumerate(room_types)
        if room_types.count(room_type) == 1
    }
    for (location_phrase, local_objects), category in itertools.product(
        objects_by_location.items(), _compute_mean_heights()
    ):
        matches = [candidate for candidate in local_objects if category in candidate.category]
        if all(candidate.category == category for candidate in matches):
            article = "an" if category[0] in "aeiou" else "a"
            first_match = matches[0] if matches else None
            yield LabeledQuestion(
                "exists",
                f"Is there {article} {category}{location_phrase}?",
                "yes" if matches else "no",
                first_match,
            )
            if matches and category not in _UNCOUNTABLE_CATEGORIES:
                text = (
                    f"How many {_PLURALS.get(category, f'{category}s')} are there{location_phrase}?"
                )
                yield LabeledQuestion("count", text, str(len(matches)), first_match)


@cache
def _compute_mean_heights() -> dict[str, float]:
    heights_m = defaultdict(list)
    for seed in TRAINING_HOME_SEEDS:
        for true_object in _describe_home_cached(seed)[0]:
            heights_m[true_object.category].append(true_object.high[2] - true_object.low[2])
    return {category: float(np.mean(heights_m[category])) for category in sorted(heights_m)}


_describe_home_cached = cache(describe_home)


@cache
def _count_extended_answers() -> dict[str, Counter[str]]:
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in TRAINING_HOME_SEEDS[:_PRIOR_HOME_COUNT]:
        objects, rooms = _describe_home_cached(seed)
        for question in (
            *_generate_spatial_questions(objects),
            *_generate_count_questions(objects, rooms),
        ):
            answers[question.text][question.answer] += 1
    return dict(answers)


def _generate_comparisons(
    objects: Sequence[GroundTruthObject], rng: random.Random
) -> Iterator[LabeledQuestion]:
    mean_heights_m = _compute_mean_heights()
    floor_objects = [
        candidate
        for candidate in _find_unique_objects(objects)
        if candidate.low[2] < _FLOOR_CONTACT_HEIGHT_M < candidate.high[2]
        and candidate.category in mean_heights_m
    ]
    for pair in itertools.combinations(floor_objects, 2):
        shorter, taller = sorted(pair, key=lambda candidate: candidate.high[2])
        prior_ratio = mean_heights_m[taller.category] / mean_heights_m[shorter.category]
        if (
            taller.high[2] > _MIN_HEIGHT_RATIO * shorter.high[2]
            and prior_ratio < _MAX_PRIOR_HEIGHT_RATIO
        ):
            first_category, second_category = (
                candidate.category for candidate in rng.sample(pair, 2)
            )
            blind_guess = (taller if prior_ratio > 1 else shorter).category
            yield LabeledQuestion(
                "compare",
                f"Which is taller, the {first_category} or the {second_category}?",
                taller.category,
                pair[0],
                blind_answer=blind_guess,
            )


def _add_answer_options(
    question: LabeledQuestion, option_count: int, rng: random.Random
) -> LabeledQuestion | None:
    """Return `question` with `option_count` options, or None if there are too few distractors.

    Distractors are sampled in proportion to how often they are correct in training homes.
    """
    distractor_counts = Counter(
        {
            answer: frequency
            for answer, frequency in count_training_answers()[question.text].items()
            if answer != question.answer
        }
    )
    if len(distractor_counts) < option_count - 1:
        return None
    distractors = dict.fromkeys(
        rng.sample(
            list(distractor_counts),
            distractor_counts.total(),
            counts=list(distractor_counts.values()),
        )
    )
    options = rng.sample([question.answer, *list(distractors)[: option_count - 1]], option_count)
    blind_guess = max(options, key=count_training_answers()[question.text].__getitem__)
    if option_count > 2:
        option_text = " ".join(
            f"{letter}) {option}" for letter, option in zip("ABCD", options, strict=True)
        )
        return replace(
            question,
            question_type="multiple_choice",
            text=f"{question.text} {option_text}",
            blind_answer=blind_guess,
        )
    assert question.target is not None
    template = (
        "Is the {} in the {} or the {}?"
        if question.question_type == "location"
        else "Is the {} {} or {}?"
    )
    return replace(
        question,
        question_type="either_or",
        text=template.format(question.target.category, *options),
        blind_answer=blind_guess,
    )


def generate_all_questions(
    objects: Sequence[GroundTruthObject], rooms: Sequence[GroundTruthRoom], seed: int
) -> Iterator[LabeledQuestion]:
    """Yield the questions of every type whose answer varies between homes, with blind answers."""
    rng = random.Random(seed)
    for question in filter(requires_observation, generate_unambiguous_questions(objects, rooms)):
        yield replace(question, blind_answer=get_blind_answer(question))
        if question.question_type != "color_room":
            yield from filter(
                None, (_add_answer_options(question, option_count, rng) for option_count in (2, 4))
            )
    for question in (
        *_generate_spatial_questions(objects),
        *_generate_count_questions(objects, rooms),
    ):
        if has_high_entropy(
            answer_counts := _count_extended_answers().get(question.text, Counter())
        ):
            yield replace(question, blind_answer=answer_counts.most_common(1)[0][0])
    yield from _generate_comparisons(objects, rng)
    for target in _find_unique_objects(objects):
        if target.category == "television":
            yield LabeledQuestion(
                "state",
                "Is the television on?",
                rng.choice(["yes", "no"]),
                target,
                blind_answer="no",
            )
