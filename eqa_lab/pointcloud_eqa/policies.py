"""Trained models for evaluation, loaded once per process."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from eqa_lab.pointcloud_eqa.discrete_environment import (
    AgentConfig,
    DiscreteEnvironment,
    open_environment,
)
from eqa_nav.geometry import Pose2D
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.pointcloud_eqa.features import Features
from eqa_nav.pointcloud_eqa.model_names import LEARNED_NAVIGATORS

if TYPE_CHECKING:
    from eqa_nav.pointcloud_eqa.inference import ViewEncoders

_EMPTY_FEATURES = np.empty((0, 0), np.float32)


@lru_cache(maxsize=8)
def _load_model(checkpoints: CheckpointStore, name: str, digest: str) -> Any:
    from eqa_nav.pointcloud_eqa.inference import TrainedAnswerer, TrainedNavigator

    return (TrainedNavigator if name in LEARNED_NAVIGATORS else TrainedAnswerer)(checkpoints, name)


def load_trained_model(checkpoints: CheckpointStore, name: str) -> Any:
    """Return the cached TrainedNavigator or TrainedAnswerer `name`."""
    return _load_model(checkpoints, name, checkpoints.compute_digest(name))


@lru_cache(maxsize=2)
def _load_encoder(checkpoints: CheckpointStore, name: str, digest: str) -> "ViewEncoders":
    from eqa_nav.pointcloud_eqa.inference import ViewEncoders

    return ViewEncoders(checkpoints, [name])


_render_frame = lru_cache(maxsize=1)(DiscreteEnvironment.render_frame)


@dataclass(frozen=True)
class _SceneEncoder:
    """One encoder in one scene. It holds no reference to the loaded scene."""

    environment_key: tuple[str, str, AgentConfig]
    checkpoints: CheckpointStore
    name: str
    digest: str

    def encode_pose(self, pose: Pose2D) -> Features:
        frame = _render_frame(environment := open_environment(*self.environment_key), pose)
        cloud = environment.extract_cloud(frame, pose)[0] if self.name == "pointnet" else None
        return _load_encoder(self.checkpoints, self.name, self.digest).encode_view(
            frame, pose, cloud
        )


@lru_cache(maxsize=2**15)
def _compute_pooled_features(encoder: _SceneEncoder, *pose_key: float) -> NDArray[np.float32]:
    return encoder.encode_pose(Pose2D(*pose_key)).to_vector([encoder.name])[None]


class EncoderCache:
    """Caches features by pose, since blocked agents and identical paths repeat poses."""

    def __init__(
        self,
        environment: DiscreteEnvironment,
        checkpoints: CheckpointStore,
        encoders: tuple[str, ...],
    ) -> None:
        environment_key = (environment.scene, environment.split, environment.agent_config)
        base_checkpoints = CheckpointStore(checkpoints.directory)
        self._encoders = {
            name: _SceneEncoder(
                environment_key, base_checkpoints, name, base_checkpoints.compute_digest(name)
            )
            for name in encoders
        }

    def get_vector(self, pose: Pose2D) -> NDArray[np.float32]:
        """Return a navigator's input at `pose`. Without encoders, nothing is rendered."""
        return self.get_pooled_features(pose).to_vector(list(self._encoders))

    def get_pooled_features(self, pose: Pose2D) -> Features:
        """Return the features of the view from `pose`, with one row for each encoder."""
        pose_key = [round(value, 6) for value in (pose.x, pose.y, pose.yaw)]
        rows = {
            name: _compute_pooled_features(encoder, *pose_key)
            for name, encoder in self._encoders.items()
        }
        points, grid = (rows.get(name, _EMPTY_FEATURES) for name in ("pointnet", "resnet"))
        return Features(0.0, pose, np.empty((0, 0, 3), np.uint8), points, grid)

    def compute_full_features(self, pose: Pose2D) -> Features:
        """Return the last encoder's unpooled output at `pose`, such as ResNet's feature map."""
        return [*self._encoders.values()][-1].encode_pose(pose)
