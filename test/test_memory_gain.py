"""The path length saved by the memory, in a generated test home with the real detector."""

import numpy as np
import pytest

from eqa_lab.eqa.episodes import sample_hidden_start
from eqa_lab.eqa.questions import (
    PAPER_QUESTION_TYPES,
    generate_unambiguous_questions,
    requires_observation,
)
from eqa_lab.eqa.visibility import is_observable
from eqa_lab.session import Session


@pytest.mark.slow
def test_memory_reduces_path_length_to_a_third_over_ten_questions(tmp_path, detector):
    baseline_session = Session(scene="home:0", detector=detector)
    rng = np.random.default_rng(0)
    truth = baseline_session.simulator.truth
    selected = {}
    candidates = list(
        filter(requires_observation, generate_unambiguous_questions(truth.objects, truth.rooms))
    )
    for question in [candidates[index] for index in rng.permutation(len(candidates))] * len(
        PAPER_QUESTION_TYPES
    ):
        is_needed = (
            len(selected) < 10
            and question.question_type
            == PAPER_QUESTION_TYPES[len(selected) % len(PAPER_QUESTION_TYPES)]
        )
        if is_needed and question.target not in selected and is_observable(truth, question.target):
            selected[question.target] = question, sample_hidden_start(truth, question, rng)
    assert len(selected) == 10

    def ask_questions(session):
        results = [
            (question, session.ask(question.text, start)) for question, start in selected.values()
        ]
        for question, episode in results:
            print(
                question.text,
                question.answer,
                f"{episode.path_m:.1f} m",
                episode.answer.explanation,
                flush=True,
            )
        return sum(episode.path_m for _, episode in results), sum(
            question.is_correct_answer(episode.answer.answer) for question, episode in results
        )

    with Session(scene="home:0", detector=detector, memory=tmp_path) as session:
        session.ask("Is there a treadmill?")
    with Session(scene="home:0", detector=detector, memory=tmp_path) as session:
        path_m, correct_count = ask_questions(session)
    baseline_path_m, baseline_correct_count = ask_questions(baseline_session)
    print(
        f"{path_m:.1f} m, {correct_count} right; "
        f"without: {baseline_path_m:.1f} m, {baseline_correct_count} right"
    )
    assert path_m <= baseline_path_m / 3
    assert correct_count >= baseline_correct_count
