"""MP3D-EQA v1 (Wijmans et al., 2019), as habitat-lab distributes it."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from eqa_lab.evaluation.ground_truth_floor import MAX_SNAP_DISTANCE_M
from eqa_lab.evaluation.runner import Record
from eqa_lab.external_benchmarks.benchmark import (
    START_OFF_FLOOR_CAUSE,
    WHEELED_BASE_DEPARTURE,
    ExternalBenchmark,
    apply_protocol,
    find_data_file,
    find_most_common_answers,
    hash_files,
    list_renderer_departures,
)
from eqa_lab.pointcloud_eqa.discrete_environment import open_environment
from eqa_lab.pointcloud_eqa.mp3d import MP3D_SCENES_DIRECTORY, EqaEpisode, read_mp3d
from eqa_lab.pointcloud_eqa.rollout import EqaTrial, PolicyEvaluator
from eqa_lab.pointcloud_eqa.row_selection import create_policy_evaluator
from eqa_nav.pointcloud_eqa.actions import ActionSizes, DiscreteAction
from eqa_nav.pointcloud_eqa.model_names import BASELINES, LEARNED_NAVIGATORS
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings
from sim_bridge.scene_names import join_scene_path
from sim_bridge.scenes import check_scene

_PROTOCOL = {
    "camera_height": 1.09,
    "camera_tilt": 0.0,
    "camera_fov": math.radians(45),
    "camera_forward": 0.0,
    "image_width": 512,
    "image_height": 512,
    "radius": 0.1,
    "height": 1.5,
}
_ACTION_SIZES = ActionSizes(0.1, 9.0)
_MAX_ACTIONS = 500
_ACTION_DURATION_S = 0.4  # Time budget of a driven base per discrete action.
_DRIVING_OVERRIDES = {
    "camera_tilt": 0.45,  # the minimum at which the floor 1 m ahead is visible
    "max_speed": 0.1 / _ACTION_DURATION_S,
    "max_turn_rate": math.radians(9) / _ACTION_DURATION_S,
    "max_job_time": _MAX_ACTIONS * _ACTION_DURATION_S,
}
_DISCRETE_DEPARTURE = (
    "Actions are taken on the starting storey's floor plan, so there are no stairs, and one that "
    f"collides does not slide. A start over {MAX_SNAP_DISTANCE_M} m off that floor counts as wrong."
)
_DRIVING_DEPARTURES = (
    WHEELED_BASE_DEPARTURE,
    "The camera is tilted 26 degrees down, as the robot drives only where it sees the floor.",
    "The budget of 500 actions is 200 s at 0.1 m or 9 degrees in 0.4 s. The robot can do both at "
    "once.",
    "The robot answers in its own words, not from the answer vocabulary, and may give no answer.",
)


def _resolve_episode_scene(episode: EqaEpisode, scans_location: str) -> EqaEpisode:
    if not episode.poses:
        episode = replace(episode, poses=(episode.start,), actions=(DiscreteAction.STOP,))
    if episode.scene.startswith("home:"):
        return episode
    return replace(
        episode,
        scene=join_scene_path(scans_location, episode.scan_path, height=episode.story_elevation_m),
    )


def _score_trial(policy_config: PolicyEvaluator, trial: EqaTrial, evidence_path: Path) -> Record:
    episode = trial.episode
    floor = open_environment(episode.scene, policy_config.split, policy_config.agent_config).floor
    start_index = policy_config.count_expert_actions(episode)
    required_poses = (
        episode.poses
        if policy_config.policy == "ShortestPath"
        else episode.poses[: start_index + 1]
    )
    if all(
        floor.snap_pose(pose).distance_to(pose) <= MAX_SNAP_DISTANCE_M for pose in required_poses
    ):
        return {"episode_id": episode.episode_id, **policy_config.score_trial(trial, evidence_path)}
    return {
        "episode_id": episode.episode_id,
        "scene": episode.scene,
        "kind": episode.question_type,
        "question": episode.question,
        "truth": episode.answer,
        "answer": None,
        "correct": False,
        "blind_correct": trial.blind_answer == episode.answer,
        "cause": START_OFF_FLOOR_CAUSE,
    }


def _write_results(output_directory: Path, records: Mapping[int, Record]) -> Path:
    """Write the task's measures for each episode, since Habitat has no prediction file format."""
    rows = [
        {
            "episode_id": record["episode_id"],
            "answer_text": record["answer"],
            "answer_accuracy": int(record["correct"]),
            "distance_to_goal": distance_m
            if math.isfinite(distance_m := record.get("d_T", math.nan))
            else None,
        }
        for record in records.values()
    ]
    (path := output_directory / "measures.json").write_text(json.dumps(rows, indent=1))
    return path


def _find_split_file(data_path: Path | None, split: str) -> tuple[Path, list[str]]:
    """Return the file of `split`, and a departure if the validation file replaces the test file."""
    validation_names = ["val.json.gz", "val/val.json.gz"]
    test_names = ["test.json.gz", "test/test.json.gz"] if split == "test" else []
    path = find_data_file(data_path, "data/datasets/eqa/mp3d/v1", *test_names, *validation_names)
    if split == "test" and path.name == "val.json.gz":
        return path, [f"These are the validation episodes of {path}, not the test split."]
    return path, []


def prepare_benchmark(arguments: Namespace, settings: Settings) -> ExternalBenchmark:
    """Read a split, and validate the scans that it requires."""
    path, split_departures = _find_split_file(arguments.data, arguments.split)
    episodes = read_mp3d(path).episodes
    scans_location = arguments.scene or MP3D_SCENES_DIRECTORY
    selected_episodes = [
        _resolve_episode_scene(episode, scans_location)
        for episode in episodes[: arguments.episodes]
    ]
    for scene in sorted({episode.scene for episode in selected_episodes}):
        check_scene(scene)
    policy_config = create_policy_evaluator(arguments, settings)
    is_discrete = policy_config.policy in (*BASELINES, *LEARNED_NAVIGATORS)
    settings, override_departures = apply_protocol(
        settings, _PROTOCOL if is_discrete else _PROTOCOL | _DRIVING_OVERRIDES
    )
    sensor_config = replace(
        policy_config.agent_config, robot=settings[Robot], sizes=_ACTION_SIZES
    ).apply_overrides(settings.values)
    max_actions = settings.values.get("max_actions", _MAX_ACTIONS)
    policy_config = replace(
        policy_config, agent_config=sensor_config, settings=settings, max_actions=int(max_actions)
    )
    blind_answers = find_most_common_answers(
        (episode.question, episode.answer) for episode in episodes
    )
    departures = [
        *split_departures,
        *([_DISCRETE_DEPARTURE] if is_discrete else _DRIVING_DEPARTURES),
        "d_T is the distance to the goal's best view, on the storey's floor plan.",
        "The blind answer is the commonest to that question in this very file, which flatters it.",
        *list_renderer_departures(scans_location),
        *override_departures,
    ]
    if is_discrete and (sensor_config.sizes, max_actions) != (_ACTION_SIZES, _MAX_ACTIONS):
        departures.append(
            f"It takes up to {max_actions} actions of {sensor_config.sizes}, "
            f"not 500 of {_ACTION_SIZES}."
        )
    if policy_config.answerer:
        departures.append(
            f"{policy_config.answerer} answers, from the list that it was trained with."
        )
    if policy_config.start_offset is not None:
        departures.append(
            f"It starts {policy_config.start_offset} actions before the end of each path."
        )
    run_key = policy_config.build_run_key() | {
        "policy": policy_config.policy,
        "scans": join_scene_path(scans_location, ""),
        "files": hash_files([path]),
    }
    trials = [EqaTrial(episode, blind_answers[episode.question]) for episode in selected_episodes]
    return ExternalBenchmark(
        len(episodes),
        trials,
        run_key,
        partial(_score_trial, policy_config),
        _write_results,
        departures,
    )
