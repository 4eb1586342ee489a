"""A memory-mapped disk cache of rendered frames and frozen features, one directory per scene."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_lab.evaluation.workers import iterate_completed
from eqa_lab.pointcloud_eqa.classes import SceneArrays
from eqa_lab.pointcloud_eqa.discrete_environment import (
    AgentConfig,
    DiscreteEnvironment,
    open_environment,
)
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.mp3d import EqaEpisode
from eqa_lab.pointcloud_eqa.policies import EncoderCache
from eqa_lab.training.distributed import join_process_group
from eqa_nav.geometry import Pose2D
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.pointcloud_eqa.resnet import resize_to_square
from eqa_nav.storage.cache import get_cached_directory

SceneArrayBuilder = Callable[[DiscreteEnvironment, list[EqaEpisode]], SceneArrays]
_FRAME_STRIDE = 3  # Every third frame of a path is used, as in section 9.2.


def save_arrays(arrays: SceneArrays, directory: Path) -> None:
    """Write each of `arrays` to a .npy file in `directory`."""
    for name, array in arrays.items():
        np.save(directory / f"{name}.npy", array)


def map_arrays(directory: Path) -> SceneArrays:
    """Memory-map the .npy files in `directory`."""
    return {path.stem: np.load(path, mmap_mode="r") for path in directory.glob("*.npy")}


def _run_in_scene(
    render_scene: SceneArrayBuilder,
    split: str,
    agent_config: AgentConfig,
    episodes: list[EqaEpisode],
) -> SceneArrays:
    return render_scene(open_environment(episodes[0].scene, split, agent_config), episodes)


def _load_scene_arrays(
    experiment: Experiment,
    name: str,
    split: str,
    episodes: Sequence[EqaEpisode],
    render_scene: SceneArrayBuilder,
) -> list[tuple[list[EqaEpisode], SceneArrays]]:
    scenes = defaultdict(list)
    for episode in episodes:
        scenes[episode.scene].append(episode)
    jobs = {
        experiment.directory / "cache" / name / f"{split}-{i}": scene_episodes
        for i, scene_episodes in enumerate(scenes.values())
    }
    with join_process_group().run_leader_first():
        pending = [directory for directory in jobs if not directory.exists()]
        run_job = partial(_run_in_scene, render_scene, split, experiment.agent_config)
        label = f"{name} ({split})"
        for index, arrays in iterate_completed(
            run_job, [jobs[directory] for directory in pending], experiment.workers, label
        ):
            get_cached_directory(str(pending[index]), partial(save_arrays, arrays))
    return [(scene_episodes, map_arrays(directory)) for directory, scene_episodes in jobs.items()]


def _sample_poses(episodes: list[EqaEpisode], frame_count: int) -> list[Pose2D]:
    poses = [pose for episode in episodes for pose in episode.poses[::-_FRAME_STRIDE]]
    return [poses[i] for i in np.random.default_rng(0).permutation(len(poses))[:frame_count]]


def _render_clouds(
    frame_count: int, environment: DiscreteEnvironment, episodes: list[EqaEpisode]
) -> SceneArrays:
    clouds, labels = zip(
        *map(environment.render_labeled_cloud, _sample_poses(episodes, frame_count)), strict=True
    )
    return {
        "xyz": np.concatenate([cloud.xyz for cloud in clouds]),
        "rgb": np.concatenate([cloud.rgb for cloud in clouds]),
        "labels": np.concatenate(labels),
        "ends": np.cumsum([0, *map(len, labels)]),
        "categories": np.array(environment.categories),
    }


def _render_images(
    frame_count: int, size_px: int, environment: DiscreteEnvironment, episodes: list[EqaEpisode]
) -> SceneArrays:
    resize_nearest = partial(
        cv2.resize, dsize=(size_px, size_px), interpolation=cv2.INTER_NEAREST_EXACT
    )
    rows = [
        (
            resize_to_square(frame.color, size_px),
            resize_nearest(frame.depth).astype(np.float16),
            resize_nearest(labels),
        )
        for frame, labels in map(
            environment.render_labeled_frame, _sample_poses(episodes, frame_count)
        )
    ]
    color, depth, labels = map(np.stack, zip(*rows, strict=True))
    categories = np.array(environment.categories)
    return {"color": color, "depth": depth, "labels": labels, "categories": categories}


def load_labeled_clouds(experiment: Experiment, split: str) -> list[SceneArrays]:
    """Return the concatenated clouds of each scene, for training PointNet++."""
    render_scene = partial(_render_clouds, experiment.preset.cloud_frames)
    return [
        arrays
        for _, arrays in _load_scene_arrays(
            experiment, "clouds", split, experiment.dataset.splits[split], render_scene
        )
    ]


def load_labeled_images(experiment: Experiment, split: str) -> list[SceneArrays]:
    """Return each scene's images, for training the image decoders."""
    render_scene = partial(
        _render_images, experiment.preset.image_frames, experiment.preset.image_size
    )
    return [
        arrays
        for _, arrays in _load_scene_arrays(
            experiment, "images", split, experiment.dataset.splits[split], render_scene
        )
    ]


def _encode_paths(
    checkpoints: CheckpointStore,
    encoder: str,
    environment: DiscreteEnvironment,
    episodes: list[EqaEpisode],
) -> SceneArrays:
    vectors = []
    grids = []
    for episode in episodes:
        encoder_cache = EncoderCache(environment, checkpoints, (encoder,))
        vectors += [encoder_cache.get_vector(pose) for pose in episode.poses]
        grids.append(encoder_cache.compute_full_features(episode.poses[-1]).grid)
    return {"vectors": np.array(vectors, np.float16), "grids": np.array(grids, np.float16)}


class PathFeatures:
    """The outputs of the frozen encoders along the expert's paths of one split."""

    def __init__(self, experiment: Experiment, split: str, encoders: Sequence[str]) -> None:
        self.episodes = experiment.get_episodes(split)
        self._vectors: dict[int, list[NDArray]] = defaultdict(list)
        self._grids: dict[int, NDArray] = {}
        for encoder in encoders:
            name = f"{encoder}-{experiment.checkpoints.compute_digest(encoder)}"
            render_scene = partial(_encode_paths, experiment.checkpoints, encoder)
            for scene_episodes, arrays in _load_scene_arrays(
                experiment, name, split, self.episodes, render_scene
            ):
                ends = np.cumsum([len(episode.poses) for episode in scene_episodes])
                parts = zip(scene_episodes, np.split(arrays["vectors"], ends[:-1]), strict=True)
                for index, (episode, vectors) in enumerate(parts):
                    self._vectors[id(episode)].append(vectors)
                    self._grids[id(episode)] = arrays["grids"][index]

    def get_vectors(self, index: int, last_count: int = 0) -> NDArray[np.float32]:
        """Return (steps, features) for the last `last_count` steps of an episode; 0 for all."""
        episode = self.episodes[index]
        parts = [np.empty((len(episode.poses), 0)), *self._vectors[id(episode)]]
        return np.hstack([part[-last_count:] for part in parts], dtype=np.float32)

    def get_grid(self, index: int) -> NDArray[np.float32]:
        """Return the (cells, channels) feature map of the last view of the episode at `index`."""
        return np.array(self._grids[id(self.episodes[index])], np.float32)
