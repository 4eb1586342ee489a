"""Runs one episode and scores it against the ground truth."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eqa_lab.eqa.episodes import EqaTask
from eqa_lab.eqa.visibility import compute_framing_iou, find_best_view
from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.evaluation.model_cache import get_cached_detector, get_cached_simulator, get_cached_vlm
from eqa_lab.reports.episode_map import save_episode_map
from eqa_lab.session import Session
from eqa_nav.job import Answer, AnswerStatus
from eqa_nav.pointcloud_eqa.features import RECENT_VIEW_COUNT
from eqa_nav.robot import Robot
from eqa_nav.settings import AnswerParameters, DetectorParameters, Settings, SimParameters
from sim_bridge.builtin.world import BuiltinSimulator
from sim_bridge.homes.assembly import build_home
from sim_bridge.homes.object_state import turn_on_screen
from sim_bridge.noise_model import NoisySimulator
from sim_bridge.simulator import Simulator


def _create_task_simulator(settings: Settings, task: EqaTask) -> Simulator:
    """Open the scene of `task`, with the television switched on if its answer requires that."""
    parameters = settings.with_overrides(scene=task.scene)[SimParameters]
    question = task.question
    if (question.question_type, question.answer) != ("state", "yes") or question.target is None:
        return get_cached_simulator(parameters, settings[Robot], task.split)
    home = build_home(int(task.scene.removeprefix("home:")), task.split)
    simulator = BuiltinSimulator(turn_on_screen(home, question.target), settings[Robot])
    return NoisySimulator(simulator, settings[Robot]) if parameters.noise else simulator


def _classify_failure(answer: Answer) -> str:
    match answer.status:
        case AnswerStatus.TARGET_NOT_FOUND:
            return "object not found"
        case AnswerStatus.ANSWERED:
            return "wrong answer"
    return "not seen well enough"


def score_task(
    settings: Settings, cache_directory: Path | None, task: EqaTask, evidence_path: Path
) -> dict[str, Any]:
    """Run `task` and return its record. A missing answer counts as incorrect.

    `cache_directory` caches detections, or is None for no cache.
    """
    question = task.question
    target = task.question.target
    simulator = _create_task_simulator(settings, task)
    detector = get_cached_detector(settings[DetectorParameters], cache_directory)
    model = get_cached_vlm(settings[AnswerParameters])
    episode = Session(settings, simulator=simulator, detector=detector, model=model, memory="").ask(
        question.text, task.start
    )
    Image.fromarray(episode.reply.evidence).save(evidence_path)
    answer = episode.reply.answer
    truth = simulator.truth
    save_episode_map(
        evidence_path,
        truth,
        episode.poses,
        [np.mean([target.low, target.high], 0).tolist()] if target else [],
    )
    final_distance_m = normalized_iou = math.nan
    if target and (optimal_view := find_best_view(truth, target)):
        max_iou = max(
            compute_framing_iou(truth, target, pose) for pose in episode.poses[-RECENT_VIEW_COUNT:]
        )
        floor = GroundTruthFloor(truth.floor_plan)
        normalized_iou = min(max_iou / optimal_view.iou, 1.0)
        final_distance_m = float(
            floor.compute_distance_field(optimal_view.pose)[
                floor.find_nearest_cell(episode.poses[-1])
            ]
        )
    return {
        "index": task.index,
        "scene": task.scene,
        "start": [task.start.x, task.start.y, task.start.yaw],
        "kind": question.question_type,
        "question": question.text,
        "truth": question.answer,
        "answer": answer.answer or None,
        "confidence": answer.confidence,
        "explanation": answer.explanation,
        "correct": question.is_correct_answer(answer.answer),
        "blind_correct": question.is_correct_answer(task.blind_answer),
        "path_m": episode.path_m,
        "steps": len(episode.poses),
        "collisions": episode.collisions,
        "d_T": final_distance_m,
        "iou_T": normalized_iou,
        **(
            {}
            if question.is_correct_answer(answer.answer)
            else {"cause": _classify_failure(answer)}
        ),
    }
