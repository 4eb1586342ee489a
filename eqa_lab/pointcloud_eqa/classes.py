"""The semantic classes of an experiment, and segmentation metrics."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SEMANTIC_CLASS_COUNT = 40

SceneArrays = dict[str, NDArray]  # the cached arrays of one scene, by name


class SemanticClasses:
    """The 39 most frequent categories of the training frames, and one class for all others."""

    def __init__(self, scenes: Sequence[SceneArrays]) -> None:
        category_counts = Counter[str]()
        for scene in scenes:
            counts = np.bincount(scene["labels"].ravel(), minlength=len(scene["categories"]))
            for category, count in zip(scene["categories"].tolist(), counts.tolist(), strict=True):
                category_counts[category] += count
        self._index_by_category = {
            name: i
            for i, (name, _) in enumerate(category_counts.most_common(SEMANTIC_CLASS_COUNT - 1))
        }
        class_counts = (
            np.bincount(
                self._get_class_indices(list(category_counts)),
                list(category_counts.values()),
                SEMANTIC_CLASS_COUNT,
            )
            + 1
        )
        self.frequencies = (class_counts / class_counts.sum()).astype(np.float32)

    def _get_class_indices(self, categories: Sequence[str]) -> NDArray[np.int64]:
        return np.array(
            [
                self._index_by_category.get(category, SEMANTIC_CLASS_COUNT - 1)
                for category in categories
            ]
        )

    def convert_labels(self, scene: SceneArrays, labels: NDArray[np.uint16]) -> NDArray[np.int64]:
        """Convert `labels`, which index the categories of `scene`, to class indices."""
        return self._get_class_indices(scene["categories"].tolist())[labels]


def compute_confusion_matrix(
    true_classes: NDArray[np.int64], predicted_classes: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Return the confusion matrix, with true classes as rows and predicted classes as columns."""
    pairs = (true_classes * SEMANTIC_CLASS_COUNT + predicted_classes).ravel()
    return np.bincount(pairs, minlength=SEMANTIC_CLASS_COUNT**2).reshape(
        SEMANTIC_CLASS_COUNT, SEMANTIC_CLASS_COUNT
    )


def compute_segmentation_metrics(confusion_matrix: NDArray[np.int64]) -> dict[str, float]:
    """Return Table 2's pixel accuracy, mean pixel accuracy and mean IoU.

    The means are over the classes that have a nonzero row in `confusion_matrix`.
    """
    correct_counts = confusion_matrix.diagonal()
    true_counts = confusion_matrix.sum(axis=1)
    predicted_counts = confusion_matrix.sum(axis=0)
    present = true_counts > 0
    return {
        "PA": float(correct_counts.sum() / true_counts.sum()),
        "MPA": float(np.mean(correct_counts[present] / true_counts[present])),
        "MIOU": float(
            np.mean(
                correct_counts[present] / (true_counts + predicted_counts - correct_counts)[present]
            )
        ),
    }
