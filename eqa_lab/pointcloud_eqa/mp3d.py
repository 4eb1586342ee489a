"""Reads and writes Habitat's MP3D-EQA v1 files.

In a file, y is up and an unrotated agent faces minus z. Here, as for a `.glb` scene, x is the
file's x, y is minus its z, and z is its y.
"""

import gzip
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D, wrap_angle
from eqa_nav.pointcloud_eqa.actions import DiscreteAction
from eqa_nav.pointcloud_eqa.vocabulary import EqaVocabulary, split_question_words
from eqa_nav.storage.atomic_write import write_atomically
from sim_bridge.json_file import read_json

MP3D_SCENES_DIRECTORY = "data/scene_datasets/"
MAX_MP3D_JSON_BYTES = 2**30  # after decompression


@dataclass(frozen=True)
class EqaEpisode:
    """One question from one start pose. Fields that a file omits are empty or None."""

    episode_id: str
    scene: str  # the file's scene_id
    start: Pose2D
    elevation_m: float  # of the floor at the start
    question: str
    answer: str
    question_type: str
    object_id: str
    goal: tuple[float, float, float]
    object_name: str = ""
    room_name: str = ""
    view: Pose2D | None = None  # the best view: the first view point, else the path's last pose
    poses: tuple[Pose2D, ...] = ()  # the pose before each action of the shortest path
    actions: tuple[DiscreteAction, ...] = ()  # the last is STOP
    info: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def scan_path(self) -> str:
        """The scene file's path, relative to the scan directory."""
        return self.scene.removeprefix(MP3D_SCENES_DIRECTORY)

    @property
    def story_elevation_m(self) -> float:
        """The elevation rounded to 0.5 m, so that the episodes of one story share a scene."""
        return round(self.elevation_m * 2) / 2


@dataclass(frozen=True)
class EqaFile:
    """One split."""

    episodes: tuple[EqaEpisode, ...]
    vocabulary: EqaVocabulary


def _parse_numbers(values: Sequence[Any], count: int, name: str) -> list[float]:
    numbers = [float(value) for value in values]
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} must be {count} finite numbers")
    return numbers


def _parse_pose(position: Sequence[float], rotation: Sequence[float]) -> Pose2D:
    """Convert Habitat's `position` and xyzw `rotation`, as `pose_from_habitat` does.

    This scalar version is fast enough for the million points of a split.
    """
    (x, _, z) = _parse_numbers(position, 3, "a position")
    (i, j, k, w) = _parse_numbers(rotation, 4, "a rotation")
    return Pose2D(x, -z, math.atan2(w * w + k * k - i * i - j * j, -2 * (i * k + w * j)))


def _serialize_pose(pose: Pose2D, elevation_m: float) -> dict[str, list[float]]:
    half_yaw_rad = wrap_angle(pose.yaw - math.pi / 2) / 2
    return {
        "position": [pose.x, elevation_m, -pose.y],
        "rotation": [0.0, math.sin(half_yaw_rad), 0.0, math.cos(half_yaw_rad)],
    }


def _parse_episode(row: dict[str, Any]) -> EqaEpisode:
    question = row["question"]
    goal = row["goals"][0]
    path = (row.get("shortest_paths") or [[]])[0]
    poses = tuple(_parse_pose(point["position"], point["rotation"]) for point in path)
    actions = [
        DiscreteAction.STOP if point.get("action") is None else DiscreteAction(point["action"])
        for point in path
    ]
    views = [point.get("agent_state", point) for point in goal.get("view_points") or []]
    end_poses = [
        _parse_pose(view["position"], view["rotation"]) for view in views if view.get("rotation")
    ] or poses[-1:]
    x, height_m, z = _parse_numbers(goal["position"], 3, "a position")
    return EqaEpisode(
        str(row["episode_id"]),
        str(row["scene_id"]),
        _parse_pose(row["start_position"], row["start_rotation"]),
        float(row["start_position"][1]),
        question["question_text"].strip(),
        question["answer_text"].strip().lower(),
        question.get("question_type") or "",
        str(goal["object_id"]),
        (x, -z, height_m),
        goal.get("object_name") or "",
        goal.get("room_name") or "",
        end_poses[0] if end_poses else None,
        poses,
        (*actions[:-1], DiscreteAction.STOP) if actions else (),
        dict(row.get("info") or {}),
    )


def read_mp3d(path: Path) -> EqaFile:
    """Read `path`, gzipped or not. Its token indices are ignored, because Habitat shifts them."""
    content = read_json(path, MAX_MP3D_JSON_BYTES)
    episodes = []
    source_location = "it"
    try:
        words, answers = (
            [str(word).strip().lower() for word in content[name]["word_list"]]
            for name in ("question_vocab", "answer_vocab")
        )
        for index, row in enumerate(content["episodes"]):
            source_location = f"episode {index}"
            episodes.append(_parse_episode(row))
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else f"is malformed ({error})"
        raise InputFileError(
            f"{path} is not an MP3D-EQA file: {source_location} {fault}."
        ) from None
    return EqaFile(tuple(episodes), EqaVocabulary.from_words(words, answers))


def _serialize_episode(episode: EqaEpisode, vocabulary: EqaVocabulary) -> dict[str, Any]:
    start = _serialize_pose(episode.start, episode.elevation_m)
    (x, y, height_m) = episode.goal
    path = [
        _serialize_pose(pose, episode.elevation_m) | {"action": int(action)}
        for pose, action in zip(episode.poses, episode.actions, strict=True)
    ]
    return {
        "episode_id": episode.episode_id,
        "scene_id": episode.scene,
        "start_position": start["position"],
        "start_rotation": start["rotation"],
        "info": episode.info,
        "goals": [
            {
                "position": [x, height_m, -y],
                "object_id": episode.object_id,
                "object_name": episode.object_name or None,
                "room_name": episode.room_name or None,
                "view_points": [_serialize_pose(episode.view, episode.elevation_m)]
                if episode.view
                else None,
            }
        ],
        "shortest_paths": [path] if path else None,
        "question": {
            "question_text": episode.question,
            "answer_text": episode.answer,
            "question_tokens": vocabulary.encode_words(split_question_words(episode.question)),
            "answer_token": vocabulary.get_answer_index(episode.answer) + 1,
            "question_type": episode.question_type or None,
        },
    }


def write_mp3d(path: Path, content: EqaFile) -> None:
    """Write a gzipped file atomically. The same `content` gives the same bytes."""
    vocabulary = content.vocabulary
    word_lists = {
        "question_vocab": vocabulary.words,
        "answer_vocab": ("<unk>", *vocabulary.answers),
    }
    text = json.dumps(
        {"episodes": [_serialize_episode(episode, vocabulary) for episode in content.episodes]}
        | {name: {"word_list": words} for name, words in word_lists.items()}
    )
    write_atomically(path, gzip.compress(text.encode(), 3, mtime=0))
