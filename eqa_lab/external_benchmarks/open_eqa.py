"""OpenEQA's episodic-memory task (Majumdar et al., 2024): questions about recorded frames."""

import json
import re
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from PIL import Image

from eqa_lab.evaluation.model_cache import get_cached_detector, get_cached_vlm
from eqa_lab.evaluation.runner import Record
from eqa_lab.external_benchmarks.benchmark import (
    ExternalBenchmark,
    find_data_file,
    find_most_common_answers,
    hash_files,
)
from eqa_lab.external_benchmarks.open_eqa_frames import EpisodeHistory, validate_history
from eqa_nav.answering.answerer import Answerer
from eqa_nav.errors import InputFileError
from eqa_nav.jobs.bag_pipeline import answer_from_memory
from eqa_nav.language.parser import parse_question
from eqa_nav.mapping.local_mapper import LocalMapper
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.robot import Robot
from eqa_nav.settings import AnswerParameters, DetectorParameters, Settings
from sim_bridge.json_file import read_json

_NUMBER_WORDS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
)
_CANONICAL_WORDS = {
    "grey": "gray",
    **{word: str(number) for number, word in enumerate(_NUMBER_WORDS)},
}
_DEPARTURES = (
    "Accuracy here is an exact match, but for case, articles and how numbers are written. It is "
    "not LLM-Match: for that, give results.json to OpenEQA's evaluate-predictions.py.",
    "The question reader was developed on about half of OpenEQA's questions, without their "
    "frames. Say so beside any score.",
    "Depth and poses are used beside colour. Frames are shrunk to 640 pixels wide, picked by "
    "motion, and left out if they have no pose or are from another storey.",
    "HM3D's fy is replaced by fx: extract-frames.py works it out wrongly.",
    "Only the episodic-memory task is run, not the active one.",
    "The blind answer is this very file's commonest to questions with the same first two words.",
)


@dataclass(frozen=True)
class OpenEqaCase:
    """One OpenEQA question."""

    question_id: str
    question: str
    answers: tuple[str, ...]
    category: str
    history: str  # "hm3d-v0/000-hm3d-BFRyYbPCCPE"

    @property
    def question_prefix(self) -> str:
        """The first two words of the question."""
        return " ".join(self.question.casefold().split()[:2])

    def is_correct_answer(self, answer: str) -> bool:
        """Return whether `answer` equals a reference answer after normalization."""
        return bool(answer) and _normalize_answer(answer) in map(_normalize_answer, self.answers)


def _normalize_answer(text: str) -> str:
    words = re.findall(r"\w+", text.casefold())
    return " ".join(
        _CANONICAL_WORDS.get(word, word) for word in words if word not in ("a", "an", "the")
    )


def read_open_eqa_cases(path: Path) -> list[OpenEqaCase]:
    """Read open-eqa-v0.json."""
    rows = read_json(path)
    cases = list[OpenEqaCase]()
    if not isinstance(rows, list):
        raise InputFileError(f"{path} is not OpenEQA's list of questions.")
    try:
        for row in rows:
            answers = tuple(map(str, [row["answer"], *(row.get("extra_answers") or ())]))
            question_id, question, category, history = (
                str(row[name])
                for name in ("question_id", "question", "category", "episode_history")
            )
            cases.append(OpenEqaCase(question_id, question, answers, category, history))
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"has no {error}" if isinstance(error, KeyError) else "is malformed"
        raise InputFileError(f"Question {len(cases)} of {path} {problem}.") from None
    return cases


@lru_cache(maxsize=1)
def _build_memory(
    settings_json: str, history_directory: Path, is_hm3d: bool, cache_directory: Path | None
) -> SceneMemory:
    """Build the scene memory of a history. It is cached, as its questions are consecutive."""
    settings = Settings(json.loads(settings_json))
    memory = SceneMemory(
        settings, get_cached_detector(settings[DetectorParameters], cache_directory)
    )
    local_mapper = LocalMapper(settings[Robot], thorough=True)
    for depth_frame, load_full_frame in EpisodeHistory(history_directory, is_hm3d):
        if keyframe := local_mapper.process_frame(
            depth_frame, depth_frame.viewpoint, load_full_frame
        ).keyframe:
            memory.add_keyframe(keyframe)
    return memory


def _score_case(
    settings: Settings,
    frames_directory: Path,
    cache_directory: Path | None,
    task: tuple[OpenEqaCase, str],
    evidence_path: Path,
) -> Record:
    case, blind_answer = task
    settings_json = json.dumps(settings.values)
    is_hm3d = "hm3d" in case.history.lower()
    memory = _build_memory(settings_json, frames_directory / case.history, is_hm3d, cache_directory)
    answerer = Answerer(settings, get_cached_vlm(settings[AnswerParameters]))
    job_result = answer_from_memory(memory, answerer, case.question)
    Image.fromarray(job_result.evidence).save(evidence_path)
    answer_text = job_result.answer.answer
    return {
        "question_id": case.question_id,
        "scene": case.history,
        "kind": case.category,
        "question": case.question,
        "truth": case.answers[0],
        "answer": answer_text or None,
        "confidence": job_result.answer.confidence,
        "explanation": job_result.answer.explanation,
        "correct": case.is_correct_answer(answer_text),
        "blind_correct": case.is_correct_answer(blind_answer),
        **(
            {}
            if case.is_correct_answer(answer_text)
            else {"cause": "no exact match" if answer_text else "no answer"}
        ),
    }


def _write_results(output_directory: Path, records: Mapping[int, Record]) -> Path:
    rows = [{key: record[key] for key in ("question_id", "answer")} for record in records.values()]
    (path := output_directory / "results.json").write_text(json.dumps(rows, indent=2))
    return path


def prepare_benchmark(arguments: Namespace, settings: Settings) -> ExternalBenchmark:
    """Read the questions, and validate the histories that they require."""
    path = find_data_file(arguments.data, "data", "open-eqa-v0.json", "data/open-eqa-v0.json")
    all_cases = read_open_eqa_cases(path)
    frames_directory = Path(arguments.scene or path.with_name("frames")).expanduser().absolute()
    cases = all_cases[: arguments.episodes]
    for history in dict.fromkeys(case.history for case in cases):
        validate_history(frames_directory / history)
    for case in cases:
        parse_question(case.question)
    settings = Settings({"correct_drift": False} | settings.values).with_overrides(
        thorough=True, memory=""
    )
    blind_answers = find_most_common_answers(
        (case.question_prefix, _normalize_answer(case.answers[0])) for case in all_cases
    )
    tasks = [(case, blind_answers[case.question_prefix]) for case in cases]
    score_case = partial(_score_case, settings, frames_directory, arguments.detections)
    run_key = [settings.values, frames_directory, hash_files([path])]
    return ExternalBenchmark(
        len(all_cases), tasks, run_key, score_case, _write_results, _DEPARTURES
    )
