"""HM-EQA (Ren et al., Explore until Confident, 2024): four-choice questions in HM3D."""

import ast
import csv
import math
import pickle
import re
from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from eqa_lab.eqa.visibility import list_reachable_positions
from eqa_lab.evaluation.ground_truth_floor import MAX_SNAP_DISTANCE_M
from eqa_lab.evaluation.model_cache import get_cached_detector, get_cached_simulator, get_cached_vlm
from eqa_lab.evaluation.runner import Record
from eqa_lab.external_benchmarks.benchmark import (
    START_OFF_FLOOR_CAUSE,
    WHEELED_BASE_DEPARTURE,
    ExternalBenchmark,
    apply_protocol,
    find_data_file,
    hash_files,
    list_renderer_departures,
)
from eqa_lab.reports.episode_map import save_episode_map
from eqa_lab.session import Session
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D
from eqa_nav.language.parser import parse_question
from eqa_nav.robot import Robot
from eqa_nav.settings import AnswerParameters, DetectorParameters, Settings, SimParameters
from sim_bridge.habitat.axes import pose_from_habitat, pose_to_habitat
from sim_bridge.scene_names import join_scene_path
from sim_bridge.scenes import check_scene
from sim_bridge.simulator import FloorPlan

_OPTION_LETTERS = "ABCD"
_PROTOCOL = {
    "camera_height": 1.5,
    "camera_tilt": math.radians(30),
    "camera_fov": math.radians(120),
    "camera_forward": 0.0,
    "image_width": 640,
    "image_height": 480,
    "radius": 0.1,
    "height": 1.5,
}
_JUMPS_PER_METER = 3  # Jumps allowed per meter of sqrt(floor area).
_MAX_JUMP_M = 3.0  # Length of the benchmark's longest jump.
_TIME_BUDGET_FACTOR = 3  # Time budget, as a multiple of the time to drive the path budget.
_PADDING_OPTION = "(do not choose this option)"
_MAX_CSV_BYTES = 16 * 2**20
_DEPARTURES = (
    WHEELED_BASE_DEPARTURE,
    "The benchmark jumps between views, 3 x sqrt(area) times and up to 3 m each. The robot may "
    "drive as far in all, but sees all the way, and stops once it is sure.",
    "The area is that of the box round the storey's floor, not round the whole navmesh.",
    "Options that only pad a question to four are not offered.",
    "The robot may give no answer, which counts as wrong. The benchmark forces a choice.",
    "results.pkl holds one step for each question: the last pose, and the answer's confidence.",
)


@dataclass(frozen=True)
class HmEqaCase:
    """One row of questions.csv, with the start pose of its floor."""

    scan: str  # "00004-VqCaAuuoeWk"
    question: str
    choices: Mapping[str, str]  # by letter, without the padding
    answer: str  # a letter
    label: str
    start: Pose2D
    elevation_m: float  # of the start, in meters

    @property
    def text(self) -> str:
        """The question as the robot receives it, with the options relettered from A."""
        options = zip(_OPTION_LETTERS, self.choices.values(), strict=False)
        return " ".join([self.question, *(f"{letter}) {choice}" for letter, choice in options)])

    def get_scene_name(self, scans_location: str) -> str:
        """Return the scene name, for scans in HM3D's layout under `scans_location`."""
        relative_path = f"{self.scan}/{self.scan.partition('-')[2]}.basis.glb"
        return join_scene_path(scans_location, relative_path, height=round(self.elevation_m, 2))

    def find_option_letter(self, answer: str) -> str | None:
        """Return the letter of the option that `answer` matches, or None."""
        exact_matches = (
            letter
            for letter, choice in self.choices.items()
            if _tokenize_answer(choice) == _tokenize_answer(answer)
        )
        first_word_matches = [
            letter
            for letter, choice in self.choices.items()
            if _tokenize_answer(choice)[:1] == _tokenize_answer(answer)
        ]
        return (
            next(exact_matches, first_word_matches[0] if len(first_word_matches) == 1 else None)
            if answer
            else None
        )


def _tokenize_answer(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.casefold()) if word not in ("a", "an", "the")]


def _read_csv_rows[Parsed](
    path: Path, parse_row: Callable[[dict[str, str]], Parsed]
) -> list[Parsed]:
    line_number = 1
    parsed_rows = []
    try:
        if path.stat().st_size > _MAX_CSV_BYTES:
            raise InputFileError(f"{path} is larger than {_MAX_CSV_BYTES >> 20} MiB.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, skipinitialspace=True, restval="")
            for row in reader:
                line_number = reader.line_num
                cells = {
                    column.strip().lower(): value.strip() for column, value in row.items() if column
                }
                if any(cells.values()):
                    parsed_rows.append(parse_row(cells))
    except OSError as error:
        raise InputFileError(f"Cannot read {path}: {error.strerror}.") from None
    except KeyError as error:
        raise InputFileError(f"{path} has no column {error}.") from None
    except (ValueError, SyntaxError, TypeError, RecursionError, csv.Error) as error:
        raise InputFileError(f"{path}, line {line_number}: {error}.") from None
    return parsed_rows


def _parse_start(row: dict[str, str]) -> tuple[str, tuple[Pose2D, float]]:
    *position, angle_rad = start_values = [
        float(row[f"init_{key}"]) for key in ("x", "y", "z", "angle")
    ]
    if not all(map(math.isfinite, start_values)):
        raise ValueError(f"the start pose {start_values} is not finite")
    pose = pose_from_habitat(position, [0, math.sin(angle_rad / 2), 0, math.cos(angle_rad / 2)])
    return row["scene_floor"], (pose, position[1])


def _parse_case(starts: Mapping[str, tuple[Pose2D, float]], row: dict[str, str]) -> HmEqaCase:
    options = ast.literal_eval(row["choices"])
    if not isinstance(options, list | tuple) or not 0 < len(options) <= len(_OPTION_LETTERS):
        raise ValueError(f"choices={options!r} must list one to four options")
    lettered_options = zip(
        _OPTION_LETTERS, (str(choice).strip() for choice in options), strict=False
    )
    choices = {
        letter: choice for letter, choice in lettered_options if choice.lower() != _PADDING_OPTION
    }
    if (answer := row["answer"].upper()) not in tuple(_OPTION_LETTERS[: len(options)]):
        raise ValueError(f"the answer {answer!r} is not an option's letter")
    if (scene_floor := f"{row['scene']}_{row['floor']}") not in starts:
        raise ValueError(f"scene_init_poses.csv has no start for {scene_floor}")
    return HmEqaCase(
        row["scene"], row["question"], choices, answer, row.get("label", ""), *starts[scene_floor]
    )


def read_hm_eqa_cases(questions_path: Path) -> list[HmEqaCase]:
    """Read questions.csv, and scene_init_poses.csv from the same directory."""
    starts = dict(_read_csv_rows(questions_path.with_name("scene_init_poses.csv"), _parse_start))
    return _read_csv_rows(questions_path, partial(_parse_case, starts))


def _compute_jump_budget(plan: FloorPlan) -> int:
    extent_m = np.ptp(np.argwhere(plan.reachable), axis=0) * plan.resolution_m
    return max(int(_JUMPS_PER_METER * math.sqrt(extent_m.prod())), 1)


def _score_case(
    settings: Settings,
    scans_location: str,
    cache_directory: Path | None,
    case: HmEqaCase,
    evidence_path: Path,
) -> Record:
    settings, robot = (
        settings.with_overrides(scene=case.get_scene_name(scans_location), start=""),
        settings[Robot],
    )
    simulator = get_cached_simulator(settings[SimParameters], robot, None)
    plan = simulator.truth.floor_plan
    positions = list_reachable_positions(plan, plan.resolution_m)
    x, y = positions[
        np.linalg.norm(positions - (case.start.x, case.start.y), axis=1).argmin()
    ].tolist()
    record = {
        "scene": case.scan,
        "kind": case.label,
        "question": case.text,
        "truth": case.choices.get(case.answer, case.answer),
        "blind_correct": (case.answer in case.choices) / max(len(case.choices), 1),
        "jumps": (jump_count := _compute_jump_budget(plan)),
    }
    if (start := Pose2D(x, y, case.start.yaw)).distance_to(case.start) > MAX_SNAP_DISTANCE_M:
        return record | {"answer": None, "correct": False, "cause": START_OFF_FLOOR_CAUSE}
    path_budget_m = jump_count * _MAX_JUMP_M
    budget = {
        "max_job_distance": path_budget_m,
        "max_job_time": _TIME_BUDGET_FACTOR * path_budget_m / robot.max_speed,
    }
    episode = Session(
        Settings(budget | settings.values),
        simulator=simulator,
        detector=get_cached_detector(settings[DetectorParameters], cache_directory),
        model=get_cached_vlm(settings[AnswerParameters]),
    ).ask(case.text, start)
    Image.fromarray(episode.reply.evidence).save(evidence_path)
    save_episode_map(evidence_path, simulator.truth, episode.poses)
    letter = case.find_option_letter(episode.answer.answer)
    final_pose = simulator.truth.pose
    cause = "wrong answer" if letter else "no answer"
    return record | {
        "answer": letter and case.choices[letter],
        "letter": letter,
        "confidence": episode.answer.confidence,
        "explanation": episode.answer.explanation,
        "correct": letter == case.answer,
        "path_m": episode.path_m,
        "steps": len(episode.poses),
        "collisions": episode.collisions,
        "end": [*pose_to_habitat(final_pose, case.elevation_m)[0], final_pose.yaw - math.pi / 2],
        **({} if letter == case.answer else {"cause": cause}),
    }


def _write_results(output_directory: Path, records: Mapping[int, Record]) -> Path:
    results = []
    for index, record in records.items():
        confidence = record["confidence"] if record.get("letter") else 0.0
        *position, angle_rad = record.get("end", [math.nan] * 4)
        probabilities = [
            (1 - confidence) / 4 + confidence * (letter == record.get("letter"))
            for letter in _OPTION_LETTERS
        ]
        step = {"pts": position, "angle": angle_rad, "smx_vlm_pred": np.array(probabilities)}
        results.append(
            {
                "question_ind": index,
                "step_0": step | {"smx_vlm_rel": np.array([confidence, 1 - confidence])},
            }
        )
    (path := output_directory / "results.pkl").write_bytes(pickle.dumps(results, protocol=4))
    return path


def prepare_benchmark(arguments: Namespace, settings: Settings) -> ExternalBenchmark:
    """Read the questions, and validate the scans that they require."""
    path = find_data_file(arguments.data, "data", "questions.csv", "data/questions.csv")
    all_cases = read_hm_eqa_cases(path)
    scans_location = arguments.scene or "data/scene_datasets/hm3d/train"
    cases = all_cases[: arguments.episodes]
    (settings, override_departures) = apply_protocol(settings, _PROTOCOL)
    data_paths = [path, path.with_name("scene_init_poses.csv")]
    for case in cases:
        parse_question(case.text)
        check_scene(case.get_scene_name(scans_location))
    score_case = partial(_score_case, settings, scans_location, arguments.detections)
    departures = [*_DEPARTURES, *list_renderer_departures(scans_location), *override_departures]
    run_key = [settings.values, join_scene_path(scans_location, ""), hash_files(data_paths)]
    return ExternalBenchmark(len(all_cases), cases, run_key, score_case, _write_results, departures)
