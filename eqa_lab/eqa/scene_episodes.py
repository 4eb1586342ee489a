"""Generates episodes in third-party scenes, by the same rules as in generated homes.

They depend only on the scenes, so a short run is a prefix of a long one.
"""

import hashlib
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eqa_lab.eqa.episodes import EqaTask, sample_hidden_start
from eqa_lab.eqa.extended_questions import ALL_QUESTION_TYPES, generate_all_questions
from eqa_lab.eqa.questions import (
    PAPER_QUESTION_TYPES,
    LabeledQuestion,
    count_training_answers,
    generate_unambiguous_questions,
    requires_observation,
)
from eqa_lab.eqa.visibility import compute_target_distances, is_observable, list_reachable_positions
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from sim_bridge.scene_names import JSON_SUFFIXES, MESH_SUFFIXES, get_scene_files, parse_scene_spec
from sim_bridge.scenes import open_scene
from sim_bridge.simulator import GroundTruth, GroundTruthObject

_QUESTIONS_PER_ROUND = 5  # Consecutive questions from one scene of a directory.
_START_CLEARANCE_M = 0.35  # Preferred distance from a fallback start to any obstacle.
_SPLIT = "test"
_GENERATED_ONLY_TYPE = "state"  # Only a generated home can be set up for this type.


@dataclass
class _QuestionPool:
    """The unused questions of one scene."""

    questions: list[LabeledQuestion]
    rng: np.random.Generator
    target_counts: Counter[GroundTruthObject | None] = field(default_factory=Counter)
    has_hidden_starts: bool = True  # whether starts exist far from a target and out of its view

    def draw_question(
        self, truth: GroundTruth, question_type: str
    ) -> tuple[LabeledQuestion, Pose2D] | None:
        """Remove and return a question with its start, or None if no usable question remains.

        Prefer the least used target, then `question_type`.
        """
        remaining = sorted(
            self.questions,
            key=lambda candidate: (
                self.target_counts[candidate.target],
                candidate.question_type != question_type,
            ),
        )
        for question in remaining:
            self.questions.remove(question)
            if (target := question.target) is not None and not is_observable(truth, target):
                continue
            start = (
                sample_hidden_start(truth, question, self.rng) if self.has_hidden_starts else None
            )
            if start or not self.has_hidden_starts:
                self.target_counts[target] += target is not None
                return question, start or _sample_distant_start(truth, target, self.rng)
        if self.has_hidden_starts and remaining and not self.target_counts:
            print("A scene has no hidden start, so the robot starts far off.", file=sys.stderr)
            self.has_hidden_starts = False
            self.questions = remaining
            return self.draw_question(truth, question_type)
        return None


def list_scene_names(scene_name: str) -> list[str]:
    """Return `scene_name`, or its scene files in natural sort order if it is a directory."""
    prefix = re.match(r"(habitat:|thor:)?", scene_name, re.IGNORECASE)
    assert prefix
    directory = Path(scene_name[prefix.end() :]).expanduser()
    if not directory.is_dir():
        return [scene_name]
    suffixes = MESH_SUFFIXES + JSON_SUFFIXES
    scene_paths = [path for path in directory.iterdir() if path.name.lower().endswith(suffixes)]
    if not (
        scene_paths := [path for path in scene_paths if path.is_file() and path.name[0] != "."]
    ):
        raise InputFileError(f"{directory} contains no scene file ({', '.join(suffixes)}).")
    scene_paths.sort(
        key=lambda path: re.sub(r"[0-9]+", lambda match: match[0].zfill(12), path.name)
    )
    return [f"{prefix[0]}{path}" for path in scene_paths]


def hash_scenes(scene_name: str) -> str:
    """Hash the scenes' names and contents."""
    digest = hashlib.sha256()
    for scene in list_scene_names(scene_name):
        digest.update(scene.encode())
        for path in get_scene_files(parse_scene_spec(scene)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def generate_scene_tasks(scene_name: str, question_set: str = "paper") -> Iterator[EqaTask]:
    """Yield episodes, cycling through the question types, until no question remains.

    `question_set` is "paper" for the paper's three types. Any other value selects all types.
    """
    pools: dict[str, _QuestionPool | None] = dict.fromkeys(list_scene_names(scene_name))
    index = 0
    question_types = (
        PAPER_QUESTION_TYPES
        if question_set == "paper"
        else tuple(
            question_type
            for question_type in ALL_QUESTION_TYPES
            if question_type != _GENERATED_ONLY_TYPE
        )
    )
    while pools:
        for scene, existing_pool in list(pools.items()):
            truth = open_scene(scene, Robot(), _SPLIT).truth
            pool = pools[scene] = existing_pool or _create_question_pool(truth, question_set)
            for _ in range(_QUESTIONS_PER_ROUND):
                if (
                    drawn := pool.draw_question(truth, question_types[index % len(question_types)])
                ) is None:
                    del pools[scene]
                    break
                question, start = drawn
                yield EqaTask(
                    index, scene, _SPLIT, question, _estimate_blind_answer(question), start
                )
                index += 1
    if not index:
        raise InputFileError(
            f"No question can be asked in {scene_name}. It requires a labeled object that is "
            "visible from the floor, has a color or a room, and has an unambiguous name."
        )
    print(f"{scene_name} has only {index} questions.", file=sys.stderr)


def _create_question_pool(truth: GroundTruth, question_set: str) -> _QuestionPool:
    """Return a scene's questions in a fixed random order."""
    questions = [
        question
        for question in generate_unambiguous_questions(truth.objects, truth.rooms)
        if question.text not in count_training_answers() or requires_observation(question)
        if question.question_type != "location" or len({room.room_type for room in truth.rooms}) > 1
    ]
    if question_set != "paper" and truth.objects:
        extended_questions = generate_all_questions(truth.objects, truth.rooms, 0)
        questions += [
            question
            for question in extended_questions
            if question.question_type not in (*PAPER_QUESTION_TYPES, _GENERATED_ONLY_TYPE)
        ]
    rng = np.random.default_rng(0)
    return _QuestionPool([questions[index] for index in rng.permutation(len(questions))], rng)


def _sample_distant_start(
    truth: GroundTruth, target: GroundTruthObject | None, rng: np.random.Generator
) -> Pose2D:
    plan = truth.floor_plan
    positions = list_reachable_positions(
        plan,
        plan.resolution_m,
        min(_START_CLEARANCE_M, float(plan.clearance_m[plan.reachable].max())),
    )
    x, y = positions[
        rng.integers(len(positions))
        if target is None
        else compute_target_distances(target, positions).argmax()
    ].tolist()
    return Pose2D(x, y, rng.uniform(-math.pi, math.pi))


def _estimate_blind_answer(question: LabeledQuestion) -> str:
    """Return the most common training answer to `question`, or else to its first two words."""
    if question.blind_answer:
        return question.blind_answer
    answer_counts = count_training_answers()
    prefix_words = question.text.split()[:2]
    similar_counts = (
        answers for text, answers in answer_counts.items() if text.split()[:2] == prefix_words
    )
    return (answer_counts.get(question.text) or sum(similar_counts, Counter[str]())).most_common(1)[
        0
    ][0]
