"""The fixed evaluation episodes: a question, a home and a start pose each.

They depend only on the first home's seed, so a short run is a prefix of a long one. They are
generated for the default robot, so every robot gets the same episodes.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eqa_lab.eqa.extended_questions import ALL_QUESTION_TYPES, generate_all_questions
from eqa_lab.eqa.questions import (
    PAPER_QUESTION_TYPES,
    LabeledQuestion,
    generate_unambiguous_questions,
    get_blind_answer,
    requires_observation,
)
from eqa_lab.eqa.visibility import (
    compute_target_distances,
    has_line_of_sight,
    is_observable,
    list_reachable_positions,
)
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from sim_bridge.scenes import open_scene
from sim_bridge.simulator import GroundTruth

_EPISODES_PER_HOME = 4  # With the paper's three question types.
_EXTENDED_EPISODES_PER_HOME = 6  # With all question types.
_MIN_START_DISTANCE_M = 4.0  # Euclidean distance from the start to the target's box.
_START_CLEARANCE_M = 0.35  # Minimum distance from the start to any obstacle.
_START_SPACING_M = 0.1  # Grid spacing of the candidate starts.
_MAX_START_ATTEMPTS = 30  # Candidate starts tested per question.


@dataclass(frozen=True)
class EqaTask:
    """One episode to run."""

    index: int
    scene: str
    split: str  # of the furniture
    question: LabeledQuestion
    blind_answer: str
    start: Pose2D


def sample_hidden_start(
    truth: GroundTruth, question: LabeledQuestion, rng: np.random.Generator
) -> Pose2D | None:
    """Sample a start far from the target and without line of sight to it, or return None.

    If `question` has no target, any reachable position qualifies.
    """
    positions = list_reachable_positions(truth.floor_plan, _START_SPACING_M, _START_CLEARANCE_M)
    target = question.target
    distant_positions = (
        positions
        if target is None
        else positions[compute_target_distances(target, positions) >= _MIN_START_DISTANCE_M]
    )
    for x, y in rng.permutation(distant_positions)[:_MAX_START_ATTEMPTS].tolist():
        if target is None or not has_line_of_sight(truth, target, x, y):
            return Pose2D(x, y, rng.uniform(-math.pi, math.pi))
    return None


def generate_eqa_tasks(first_seed: int, split: str) -> Iterator[EqaTask]:
    """Yield episodes indefinitely, cycling through the paper's three question types.

    Move to the next home when the current one has no usable question left.
    """
    index = 0
    for seed in itertools.count(first_seed):
        scene = f"home:{seed}"
        rng = np.random.default_rng(seed)
        truth = open_scene(scene, Robot(), split).truth
        questions = [
            candidate
            for candidate in generate_unambiguous_questions(truth.objects, truth.rooms)
            if requires_observation(candidate)
        ]
        questions = [questions[i] for i in rng.permutation(len(questions))]
        for _ in range(_EPISODES_PER_HOME):
            candidates = (
                (question, start)
                for question in questions
                if question.question_type == PAPER_QUESTION_TYPES[index % len(PAPER_QUESTION_TYPES)]
                and (start := sample_hidden_start(truth, question, rng))
                and question.target is not None
                and is_observable(truth, question.target)
            )
            if (selected := next(candidates, None)) is None:
                break
            question, start = selected
            questions = [other for other in questions if other.target is not question.target]
            yield EqaTask(index, scene, split, question, get_blind_answer(question), start)
            index += 1


def generate_extended_tasks(first_seed: int, split: str) -> Iterator[EqaTask]:
    """Yield episodes indefinitely. Each home supplies the question types least used so far."""
    type_counts = dict.fromkeys(ALL_QUESTION_TYPES, 0)
    index = 0
    for seed in itertools.count(first_seed):
        scene = f"home:{seed}"
        rng = np.random.default_rng(seed)
        truth = open_scene(scene, Robot(), split).truth
        questions = list(generate_all_questions(truth.objects, truth.rooms, seed))
        questions = [questions[i] for i in rng.permutation(len(questions))]
        end_index = index + _EXTENDED_EPISODES_PER_HOME
        for question_type in sorted(type_counts, key=type_counts.__getitem__):
            required_answer = {"exists": ("yes", "no")[type_counts[question_type] % 2]}.get(
                question_type
            )
            candidates = (
                (question, start)
                for question in questions
                if question.question_type == question_type
                and required_answer in (None, question.answer)
                and (start := sample_hidden_start(truth, question, rng))
                and (question.target is None or is_observable(truth, question.target))
            )
            if index < end_index and (selected := next(candidates, None)) is not None:
                question, start = selected
                questions = [
                    candidate
                    for candidate in questions
                    if candidate.target is None or candidate.target is not question.target
                ]
                yield EqaTask(index, scene, split, question, get_blind_answer(question), start)
                type_counts[question_type] = type_counts[question_type] + 1
                index = index + 1
