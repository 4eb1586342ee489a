"""A data set directory: three MP3D-EQA files, and a manifest of how they were generated."""

import hashlib
import json
import math
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eqa_lab.evaluation.workers import WorkerConfig, iterate_completed
from eqa_lab.output import create_output_directory
from eqa_lab.pointcloud_eqa.discrete_environment import AgentConfig
from eqa_lab.pointcloud_eqa.generation import ANSWER_COLORS, generate_home_episodes
from eqa_lab.pointcloud_eqa.mp3d import EqaEpisode, EqaFile, read_mp3d, write_mp3d
from eqa_lab.pointcloud_eqa.presets import DataPreset
from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.pointcloud_eqa.actions import ActionSizes, DiscreteAction
from eqa_nav.pointcloud_eqa.vocabulary import EqaVocabulary, split_question_words
from eqa_nav.storage.atomic_write import write_atomically
from eqa_nav.storage.metadata_diff import describe_metadata_differences
from sim_bridge.json_file import read_json
from sim_bridge.scene_names import append_scene_options
from sim_bridge.scenes import check_scene
from sim_bridge.splits import FIRST_SEED_BY_SPLIT

DATASET_FORMAT_VERSION = 1
SPLIT_FILES = {"train": "train.json.gz", "validation": "val.json.gz", "test": "test.json.gz"}
_MANIFEST_FILE = "dataset.json"
_CHECKED_EPISODE_COUNT = 200  # Episodes of a split whose action sizes are measured.
_ACTION_SIZE_TOLERANCE = 0.05  # Relative error allowed in the median measured action size.


def ensure_manifest(path: Path, metadata: Mapping[str, Any]) -> None:
    """Write `metadata` to `path` if it is new. Raise InputFileError if it holds other values."""
    expected = json.loads(json.dumps(metadata))
    if not path.exists():
        create_output_directory(path.parent)
        write_atomically(path, json.dumps(expected, indent=1).encode())
    stored = read_json(path)
    if mismatch := describe_metadata_differences(
        stored if isinstance(stored, dict) else {}, expected
    ):
        raise InputFileError(
            f"{path.parent} was created with other settings: {mismatch}. Choose another directory."
        )


@dataclass(frozen=True, eq=False)
class EqaDataset:
    """A complete data set."""

    splits: dict[str, tuple[EqaEpisode, ...]]
    vocabulary: EqaVocabulary
    digest: str

    def select_first_starts(self, split: str, start_count: int) -> list[EqaEpisode]:
        """Return the first `start_count` episodes of each question, ordered by start index."""
        starts_by_question = Counter[tuple[str, str]]()
        ranked = []
        for episode in self.splits[split]:
            ranked.append((starts_by_question[episode.scene, episode.question], episode))
            starts_by_question[episode.scene, episode.question] += 1
        return [
            episode
            for rank, episode in sorted(ranked, key=lambda entry: entry[0])
            if rank < start_count
        ]


def _build_manifest(agent_config: AgentConfig) -> dict[str, Any]:
    return {
        "format": DATASET_FORMAT_VERSION,
        "actions": asdict(agent_config.sizes),
        "robot": asdict(agent_config.robot),
    }


def _write_splits(
    directory: Path, splits: Mapping[str, Sequence[EqaEpisode]], vocabulary: EqaVocabulary
) -> None:
    if empty_splits := [split for split, episodes in splits.items() if not episodes]:
        raise ParameterError(
            f"The {empty_splits[0]} split has no episodes. Raise {empty_splits[0]}_homes, "
            "or widen the range from shortest_path to longest_path."
        )
    for split, episodes in splits.items():
        write_mp3d(directory / SPLIT_FILES[split], EqaFile(tuple(episodes), vocabulary))


def is_dataset_complete(directory: Path) -> bool:
    """Return whether `directory` holds the file of every split."""
    return all((directory / file_name).exists() for file_name in SPLIT_FILES.values())


def generate_dataset(
    directory: Path, preset: DataPreset, agent_config: AgentConfig, workers: WorkerConfig
) -> None:
    """Generate this shard's missing homes. If it is the only shard, also write the splits."""
    manifest = directory / _MANIFEST_FILE
    imported = manifest.exists() and "imported" in read_json(manifest)
    preset_values = {field.name: getattr(preset, field.name) for field in fields(DataPreset)}
    ensure_manifest(manifest, _build_manifest(agent_config) | ({} if imported else preset_values))
    if is_dataset_complete(directory):
        return
    if imported:
        raise InputFileError(f"The import into {directory} did not finish. Run it again.")
    homes = [
        (split, first_seed + offset)
        for split, first_seed in FIRST_SEED_BY_SPLIT.items()
        for offset in range(preset_values[f"{split}_homes"])
    ]
    home_paths = {
        home: create_output_directory(directory / "homes") / f"{home[1]}.json.gz" for home in homes
    }
    pending = [home for home in workers.select_shard(homes) if not home_paths[home].exists()]
    for index, episodes in iterate_completed(
        partial(generate_home_episodes, preset, agent_config), pending, workers, "Homes"
    ):
        write_mp3d(
            home_paths[pending[index]], EqaFile(tuple(episodes), EqaVocabulary.from_words((), ()))
        )
    if workers.shard[1] > 1:
        return
    splits: dict[str, list[EqaEpisode]] = {split: [] for split in SPLIT_FILES}
    for (split, _), home_path in home_paths.items():
        splits[split] += read_mp3d(home_path).episodes
    words = sorted(
        {word for episode in splits["train"] for word in split_question_words(episode.question)}
    )
    answers = [*ANSWER_COLORS, *sorted({episode.answer for episode in splits["train"]})]
    _write_splits(directory, splits, EqaVocabulary.from_words(words, answers))
    shutil.rmtree(directory / "homes")


def _check_paths(path: Path, episodes: Sequence[EqaEpisode], action_sizes: ActionSizes) -> None:
    if pathless_ids := [episode.episode_id for episode in episodes if not episode.actions]:
        raise InputFileError(
            f"Episode {pathless_ids[0]} of {path} has no shortest path to train on."
        )
    measured_sizes: dict[str, list[float]] = {"forward_step": [], "turn_step": []}
    for episode in episodes[:_CHECKED_EPISODE_COUNT]:
        for pose, next_pose, action in zip(
            episode.poses, episode.poses[1:], episode.actions, strict=False
        ):
            if action is DiscreteAction.FORWARD:
                measured_sizes["forward_step"].append(pose.distance_to(next_pose))
            else:
                measured_sizes["turn_step"].append(math.degrees(abs(pose.turn_to(next_pose))))
    for name, expected in asdict(action_sizes).items():
        if measured_sizes[name] and not math.isclose(
            actual := np.median(measured_sizes[name]), expected, rel_tol=_ACTION_SIZE_TOLERANCE
        ):
            raise InputFileError(
                f"The paths of {path} have a {name} of {actual:.3g}, not {expected:g}."
            )


def _resolve_scene(episode: EqaEpisode, scenes: str) -> EqaEpisode:
    if episode.scene.startswith("home:") or not scenes:
        return episode
    scheme, _, directory = (
        scenes.rpartition(":") if scenes.startswith("habitat:") else ("", "", scenes)
    )
    path = Path(directory).expanduser().resolve() / episode.scan_path
    return replace(
        episode,
        scene=append_scene_options(
            f"{scheme}:{path}".lstrip(":"), height=episode.story_elevation_m
        ),
    )


def import_mp3d(
    directory: Path, source_directory: Path, scenes: str, agent_config: AgentConfig
) -> None:
    """Import the three MP3D-EQA files of `source_directory` into `directory`.

    `scenes` is [habitat:]DIRECTORY, the root of their scene ids; "" leaves the ids unchanged.
    """
    files = {
        split: read_mp3d(source_directory / file_name) for split, file_name in SPLIT_FILES.items()
    }
    for split, content in files.items():
        _check_paths(source_directory / SPLIT_FILES[split], content.episodes, agent_config.sizes)
    splits = {
        split: [_resolve_scene(episode, scenes) for episode in content.episodes]
        for split, content in files.items()
    }
    for scene in sorted({episode.scene for episodes in splits.values() for episode in episodes}):
        check_scene(scene)
    ensure_manifest(
        directory / _MANIFEST_FILE,
        _build_manifest(agent_config)
        | {"imported": _compute_digest(source_directory), "scenes": scenes},
    )
    _write_splits(directory, splits, files["train"].vocabulary)


def _compute_digest(directory: Path) -> str:
    content = b"".join((directory / file_name).read_bytes() for file_name in SPLIT_FILES.values())
    return hashlib.sha256(content).hexdigest()[:12]


def load_dataset(directory: Path, action_sizes: ActionSizes) -> EqaDataset:
    """Read a complete data set. Raise InputFileError if vocabularies or action sizes differ."""
    files = {split: read_mp3d(directory / file_name) for split, file_name in SPLIT_FILES.items()}
    vocabulary = files["train"].vocabulary
    for split, content in files.items():
        stored, expected = (
            {name: list(values) for name, values in asdict(split_vocabulary).items()}
            for split_vocabulary in (content.vocabulary, vocabulary)
        )
        if mismatch := describe_metadata_differences(stored, expected):
            raise InputFileError(
                f"{directory / SPLIT_FILES[split]} does not match {SPLIT_FILES['train']}: "
                f"{mismatch}."
            )
        _check_paths(directory / SPLIT_FILES[split], content.episodes, action_sizes)
    splits = {split: content.episodes for split, content in files.items()}
    return EqaDataset(splits, vocabulary, _compute_digest(directory))
