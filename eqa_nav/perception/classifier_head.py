"""A linear classifier that corrects the detector's scores for common furniture.

It adds a learned term for a box's embedding and measured shape to each zero-shot logit. It was
trained on rendered images (`eqa-nav train head`), so its weight falls as a view departs from them.
"""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from eqa_nav.perception.box_lifting import PointSegment
from eqa_nav.perception.detector import Proposals
from eqa_nav.settings import DetectorParameters
from eqa_nav.storage.model_hub import BUNDLED_WEIGHTS_DIRECTORY
from eqa_nav.storage.weights import open_weights, write_arrays

SHAPE_FEATURE_COUNT = 14
_MAX_BLEND_WEIGHT = 0.95  # For views that resemble the training data.
_MIN_BLEND_WEIGHT = 0.4  # For out-of-distribution views.


def compute_head_features(segment: PointSegment, proposals: Proposals) -> NDArray[np.float32]:
    """Return the unit embedding, then the shape and its squares."""
    embedding = proposals.embeddings[segment.proposal_indices[0]].astype(np.float32)
    log_sizes = (
        np.log(np.array([*segment.footprint, segment.box_max[2] - segment.box_min[2]]) + 0.03) + 0.8
    )
    heights = 1.5 * (np.clip([segment.box_min[2], segment.box_max[2]], 0, 2.6) - (0.4, 0.9))
    shape = np.r_[
        log_sizes, heights, 2 * np.log(segment.distance_m / 2.2), min(segment.clipped_edge_count, 1)
    ]
    return np.r_[embedding / np.linalg.norm(embedding), 0.25 * shape, 0.25 * shape**2].astype(
        np.float32
    )


@dataclass(frozen=True, eq=False)
class ClassifierHead:
    """The classifier's weights. Column 0 is the background class."""

    model: str  # the detector whose embeddings it reads
    names: tuple[str, ...]
    weights: NDArray[np.float32]  # (features, 1 + names)
    biases: NDArray[np.float32]  # (1 + names,)
    gains: NDArray[np.float32]  # of the zero-shot log score and of the log plausibility
    mean: NDArray[np.float32]  # of the training embeddings
    whitening: NDArray[np.float32]  # makes their covariance the identity
    familiar: NDArray[np.float32]  # whitened distances between which the blend weight falls

    def predict_probabilities(
        self, inputs: NDArray[np.float32], evidence: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Classify the (N, features) `inputs`.

        `evidence` is (N, names, 2): log scores and log plausibilities.
        """
        return softmax(
            inputs @ self.weights + self.biases + np.pad(evidence @ self.gains, ((0, 0), (1, 0))),
            axis=1,
        )

    def compute_mahalanobis_distances(self, inputs: NDArray[np.float32]) -> NDArray[np.floating]:
        """Return the Mahalanobis distance of each of the (N, features) `inputs` from training."""
        return np.linalg.norm((inputs[:, : len(self.mean)] - self.mean) @ self.whitening, axis=1)

    def compute_blend_weight(self, inputs: NDArray[np.float32]) -> float:
        """Return the head's weight relative to the zero-shot scores, for one view's `inputs`."""
        return float(
            np.interp(
                np.median(self.compute_mahalanobis_distances(inputs)),
                self.familiar,
                (_MAX_BLEND_WEIGHT, _MIN_BLEND_WEIGHT),
            )
        )

    def save_weights(self, path: Path) -> None:
        """Write the weights to `path` in safetensors format."""
        arrays = asdict(self)
        metadata = {"model": arrays.pop("model"), "names": json.dumps(arrays.pop("names"))}
        write_arrays(path, arrays, metadata, np.float32)


@cache
def load_bundled_head() -> ClassifierHead:
    """Load the weights bundled with the package."""
    with open_weights(BUNDLED_WEIGHTS_DIRECTORY / "head.safetensors", "a classifier head") as file:
        names = tuple(json.loads(file.header["names"]))
        return ClassifierHead(file.header["model"], names, **file.read_tensors())


def select_classifier_head(parameters: DetectorParameters) -> ClassifierHead | None:
    """Return the bundled head if it is enabled and was trained for `detector_model`, else None."""
    is_applicable = (
        parameters.detector_head and load_bundled_head().model == parameters.detector_model
    )
    return load_bundled_head() if is_applicable else None
