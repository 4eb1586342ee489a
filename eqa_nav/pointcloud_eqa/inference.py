"""NumPy interfaces to the trained models, shared by the ROS graph and evaluation."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.pointcloud_eqa.actions import DiscreteAction
from eqa_nav.pointcloud_eqa.answerers import build_answerer
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.pointcloud_eqa.clouds import PointCloud, create_cloud_from_depth
from eqa_nav.pointcloud_eqa.features import RECENT_VIEW_COUNT, Features
from eqa_nav.pointcloud_eqa.fused_pointnet import has_bf16, optimize_for_inference
from eqa_nav.pointcloud_eqa.layers import tokenize_questions
from eqa_nav.pointcloud_eqa.model_names import get_encoder_names
from eqa_nav.pointcloud_eqa.navigators import NO_ACTION, build_navigator
from eqa_nav.pointcloud_eqa.pointnet import PointNet
from eqa_nav.pointcloud_eqa.resnet import ResNet, compile_feature_extractor

_EMPTY_FEATURES = np.empty((0, 0), np.float32)


class ViewEncoders:
    """The frozen encoders. They run on CUDA if available, else in bf16 if the CPU supports it.

    The downstream models are small and run on the CPU.
    """

    def __init__(self, checkpoints: CheckpointStore, names: Sequence[str]) -> None:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._pointnet: PointNet | None = None
        self._resnet: Callable[[NDArray[np.uint8]], NDArray[np.float32]] | None = None
        if "pointnet" in names:
            pointnet = checkpoints.load_weights(
                "pointnet", PointNet(**checkpoints.read_metadata("pointnet").shape)
            )
            dtype = torch.bfloat16 if has_bf16() else torch.float32
            self._pointnet = optimize_for_inference(pointnet, device, dtype)
        if "resnet" in names:
            shape = checkpoints.read_metadata("resnet").shape
            resnet = ResNet(shape["model"], shape["size"])
            if shape["tuned"]:
                checkpoints.load_weights("resnet", resnet)
            self._resnet = compile_feature_extractor(resnet.freeze_weights(), device)

    def load_kernels(self) -> None:
        """Load the compiled kernels, which would otherwise delay a running job by seconds."""
        if self._pointnet:
            self._pointnet([PointCloud(np.eye(3, dtype=np.float32), np.eye(3, dtype=np.uint8))])

    @torch.no_grad()
    def encode_view(
        self, frame: Frame, odom_from_base: Pose2D, cloud: PointCloud | None = None
    ) -> Features:
        """Encode `frame`, taken at `odom_from_base`. `cloud` defaults to one from its depth."""
        points = grid = _EMPTY_FEATURES
        if self._pointnet:
            cloud = (
                cloud or create_cloud_from_depth(frame, odom_from_base, self._pointnet.points)[0]
            )
            points = self._pointnet([cloud]).cpu().numpy()
        if self._resnet:
            grid = self._resnet(frame.color)
        return Features(frame.stamp, odom_from_base, frame.color, points, grid)


class TrainedNavigator:
    """Chooses actions with a trained navigator, one episode at a time."""

    def __init__(self, checkpoints: CheckpointStore, name: str) -> None:
        self.metadata = checkpoints.read_metadata(name)
        self.encoders = get_encoder_names(name)
        self._network = checkpoints.load_weights(name, build_navigator(name, **self.metadata.shape))
        self.start_episode(_EMPTY_FEATURES)

    @torch.no_grad()
    def encode_question(self, text: str) -> NDArray[np.float32]:
        """Return the (1, 128) encoding of `text`; (1, 0) if the model ignores the question."""
        return self._network.encode_question(
            tokenize_questions([text], self.metadata.vocabulary)
        ).numpy()

    def start_episode(self, question_encoding: NDArray[np.float32]) -> None:
        """Reset the recurrent state and set the encoding that `encode_question` returned."""
        self._question = torch.tensor(question_encoding)
        self._state = None

    @torch.no_grad()
    def choose_action(
        self, view_vector: NDArray[np.floating], previous_action: DiscreteAction | None
    ) -> DiscreteAction:
        """Choose the next action from a 1-D `view_vector`. `previous_action` is None at first."""
        previous_index = torch.tensor(
            [[NO_ACTION if previous_action is None else int(previous_action)]]
        )
        logits, self._state = self._network(
            torch.tensor(view_vector).float()[None, None],
            previous_index,
            self._question,
            self._state,
        )
        return DiscreteAction(int(logits.argmax()))


class TrainedAnswerer:
    """Answers a question from the most recent views."""

    def __init__(self, checkpoints: CheckpointStore, name: str) -> None:
        self.metadata = checkpoints.read_metadata(name)
        self.encoders = get_encoder_names(name)
        self.network = checkpoints.load_weights(name, build_answerer(name, **self.metadata.shape))
        # Number of recent views that the model consumes.
        self.view_count = (1 if name.startswith("spatial") else RECENT_VIEW_COUNT) * bool(
            self.encoders
        )

    @torch.no_grad()
    def predict_answer(self, text: str, views: Sequence[Features]) -> tuple[str, float]:
        """Return the answer and its probability. Too few `views` are padded with the first."""
        visual_features = _EMPTY_FEATURES
        if self.view_count == 1:
            visual_features = views[-1].grid
        elif self.view_count:
            padded_views = [*[views[0]] * self.view_count, *views][-self.view_count :]
            visual_features = np.stack([view.to_vector(self.encoders) for view in padded_views])
        logits = self.network(
            tokenize_questions([text], self.metadata.vocabulary),
            torch.tensor(visual_features)[None],
        )[0]
        return self.metadata.answers[int(logits.argmax())], float(logits.softmax(0).max())
