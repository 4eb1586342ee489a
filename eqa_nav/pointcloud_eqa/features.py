"""The encoder outputs that the navigators and answerers consume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D

# Views that a reactive navigator and an answerer receive, and over which IoU_T is maximized.
RECENT_VIEW_COUNT = 5


@dataclass(frozen=True, eq=False)
class Features:
    """One encoded view. The array of an unused encoder has no rows."""

    stamp: float
    odom_from_base: Pose2D
    color: NDArray[np.uint8]  # (H, W, 3), the RGB image
    points: NDArray[np.float32]  # (1, 1056), from PointNet++
    grid: NDArray[np.float32]  # (cells, 2048), ResNet's last feature map

    def to_vector(self, encoders: Sequence[str]) -> NDArray[np.float32]:
        """Concatenate the outputs of `encoders`, each averaged over its rows."""
        arrays = {"pointnet": self.points, "resnet": self.grid}
        return np.concatenate(
            [np.empty(0, np.float32), *(arrays[name].mean(0) for name in encoders)]
        )


@dataclass(frozen=True, eq=False)
class EncodedQuestion:
    """A job's question, as a learned navigator's LSTM encodes it."""

    job_id: str
    encoding: NDArray[np.float32]  # (1, 128); no columns for a navigator without the question
