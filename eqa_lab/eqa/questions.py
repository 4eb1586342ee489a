"""Generates questions about a labeled home, with the answers of a blind baseline.

Nothing here depends on the robot's algorithms. The rules are from section 3.1 of Wijmans et al.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from scipy.stats import entropy

from sim_bridge.homes import describe_home
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom
from sim_bridge.splits import FIRST_SEED_BY_SPLIT

PAPER_QUESTION_TYPES = ("color", "color_room", "location")
TRAINING_HOME_SEEDS = range(FIRST_SEED_BY_SPLIT["train"], FIRST_SEED_BY_SPLIT["train"] + 300)
_MIN_NORMALIZED_ENTROPY = 0.5  # Of a question's answers in training homes; 1 is uniform.


@dataclass(frozen=True)
class LabeledQuestion:
    """A question and its answer."""

    question_type: str
    text: str
    answer: str
    target: GroundTruthObject | None  # None if the answer is that no such object exists
    alternative_answers: tuple[str, ...] = ()  # other correct answers
    blind_answer: str = ""  # the best guess from training homes

    def is_correct_answer(self, answer: str) -> bool:
        """Return whether `answer` is correct."""
        return answer in (self.answer, *self.alternative_answers)


def generate_unambiguous_questions(
    objects: Sequence[GroundTruthObject], rooms: Sequence[GroundTruthRoom]
) -> Iterator[LabeledQuestion]:
    """Yield questions about objects with an unambiguous name. "chair" also matches an armchair."""

    def get_room_type(true_object: GroundTruthObject) -> str | None:
        return None if true_object.room is None else rooms[true_object.room].room_type

    for true_object in objects:
        category = true_object.category
        room_type = get_room_type(true_object)
        confusable_objects = [
            other for other in objects if other is not true_object and category in other.category
        ]
        if true_object.color and not confusable_objects:
            yield LabeledQuestion(
                "color", f"What color is the {category}?", true_object.color, true_object
            )
        if (
            true_object.color
            and room_type
            and room_type not in map(get_room_type, confusable_objects)
        ):
            yield LabeledQuestion(
                "color_room",
                f"What color is the {category} in the {room_type}?",
                true_object.color,
                true_object,
            )
        if room_type and not confusable_objects:
            yield LabeledQuestion(
                "location", f"What room is the {category} located in?", room_type, true_object
            )


@cache
def count_training_answers() -> dict[str, Counter[str]]:
    """Count each question's answers in training homes."""
    answer_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in TRAINING_HOME_SEEDS:
        for question in generate_unambiguous_questions(*describe_home(seed)):
            answer_counts[question.text][question.answer] += 1
    return dict(answer_counts)


def has_high_entropy(answer_counts: Counter[str]) -> bool:
    """Return whether the normalized entropy of `answer_counts` reaches the threshold."""
    return (
        len(answer_counts) > 1
        and entropy(list(answer_counts.values()), base=len(answer_counts))
        >= _MIN_NORMALIZED_ENTROPY
    )


def requires_observation(question: LabeledQuestion) -> bool:
    """Return whether the answer to `question` varies enough between training homes."""
    return has_high_entropy(count_training_answers().get(question.text, Counter()))


def get_blind_answer(question: LabeledQuestion) -> str:
    """Return the blind answer of `question`: by default, its most common one in training homes."""
    return question.blind_answer or count_training_answers()[question.text].most_common(1)[0][0]
