"""Fits the confidence calibration on recorded explorations of validation homes."""

import hashlib
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from eqa_lab.eqa.extended_questions import ALL_QUESTION_TYPES, generate_all_questions
from eqa_lab.evaluation.null_vlm import NullVisionModel
from eqa_lab.session import Session
from eqa_nav.answering.answerer import Answerer
from eqa_nav.answering.calibration import compute_log_odds
from eqa_nav.jobs.question import get_detection_targets
from eqa_nav.language.parser import parse_question
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.settings import DetectorParameters, Settings
from eqa_nav.storage.cache import get_cached_directory
from sim_bridge.homes import describe_home

_EXPLORATION_QUESTION = "How many suitcases are there?"
_QUESTIONS_PER_TYPE = 4  # per home; doubled for existence questions
_MIN_ANSWER_COUNT = 12  # An answer basis with fewer answers is not calibrated.
_PRIOR_WEIGHT = 0.3  # L2 penalty that draws each slope and offset toward the pooled fit.
_MIN_SLOPE = 0.2  # Keeps the calibrated confidence increasing in the raw confidence.


def ensure_exploration(settings: Settings, seed: int) -> Path:
    """Return the memory directory of a full search of the home `seed`, recorded on first use."""

    def explore_home(directory: Path) -> None:
        with Session(settings, scene=f"home:{seed}", memory=directory) as session:
            session.ask(_EXPLORATION_QUESTION)

    key = hashlib.sha256(json.dumps(settings.values, sort_keys=True).encode()).hexdigest()[:12]
    return get_cached_directory(f"explorations-1/{key}/{seed}", explore_home)


def collect_home_answers(settings: Settings, seed: int) -> list[dict[str, Any]]:
    """Ask the recorded home `seed` questions of each type that object memory answers."""
    questions = list(generate_all_questions(*describe_home(seed), seed))
    rng = random.Random(seed)
    rng.shuffle(questions)
    selected = [
        candidate
        for question_type in ALL_QUESTION_TYPES
        if question_type != "state"
        for candidate in [
            candidate for candidate in questions if candidate.question_type == question_type
        ][: _QUESTIONS_PER_TYPE * (1 + (question_type == "exists"))]
    ]
    replay_settings = settings.with_overrides(
        memory=str(ensure_exploration(settings, seed)), thorough=True
    )
    memory = SceneMemory(replay_settings, create_detector(settings[DetectorParameters]))
    answerer = Answerer(settings, NullVisionModel())
    memory.activate_stored_map()
    rows = []
    scene = None
    detection_targets = None
    for labeled in sorted(
        selected, key=lambda candidate: repr(get_detection_targets(parse_question(candidate.text)))
    ):
        question = parse_question(labeled.text)
        if detection_targets != (detection_targets := get_detection_targets(question)):
            memory.set_detection_targets("", detection_targets)
            scene = memory.build_scene()
        assert scene is not None
        raw_answer = answerer.compute_raw_answer(question, scene, memory.get_view, "")
        rows.append(
            {
                "home": seed,
                "kind": labeled.question_type,
                "question": labeled.text,
                "truth": labeled.answer,
                "correct": labeled.is_correct_answer(raw_answer.answer),
                "answer": raw_answer.answer,
                "raw": raw_answer.confidence,
                "basis": str(raw_answer.basis or question.kind),
                "explanation": raw_answer.explanation,
            }
        )
    memory.close()
    return rows


def _fit_logistic(rows: Sequence[dict[str, Any]], prior: Sequence[float]) -> list[float]:
    design = np.array([(compute_log_odds(row["raw"]), 1.0) for row in rows])
    signs = np.array([2 * row["correct"] - 1 for row in rows])
    solution = minimize(
        lambda weights: (
            np.logaddexp(0, -signs * (design @ weights)).sum()
            + _PRIOR_WEIGHT * ((weights - prior) ** 2).sum()
        ),
        prior,
        bounds=[(_MIN_SLOPE, None), (None, None)],
    )
    return np.round(solution.x, 2).tolist()


def fit_calibration_table(rows: Sequence[dict[str, Any]]) -> dict[str, list[float]]:
    """Return [slope, offset] for each answer basis with at least `_MIN_ANSWER_COUNT` answers."""
    answered = [row for row in rows if row["answer"]]
    pooled_fit = _fit_logistic(answered, [1.0, 0.0])
    groups = {
        basis: [row for row in answered if row["basis"] == basis]
        for basis in sorted({row["basis"] for row in answered})
    }
    return {
        basis: _fit_logistic(group, pooled_fit)
        for basis, group in groups.items()
        if len(group) >= _MIN_ANSWER_COUNT
    }
