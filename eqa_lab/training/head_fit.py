"""Fits the detector's head: multinomial logistic regression on top of the zero-shot logits."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from eqa_nav.language.object_priors import OBJECT_PRIORS
from eqa_nav.perception.classifier_head import SHAPE_FEATURE_COUNT, ClassifierHead

_WEIGHT_DECAY = 1e-5
_MIN_EXAMPLES = 8  # A category with fewer training boxes is not learned.
# Input scales that condition the optimization.
_BIAS_SCALE = 0.3
_EVIDENCE_SCALE = 0.1
_INITIAL_GAINS = (14.0, 10.0)  # Of the two scaled evidence terms.
_MAX_ITERATIONS = 400
_WHITENING_RIDGE_FRACTION = 0.01  # Of the mean variance; added to each variance.
# Multiples of the median whitened distance at which the head's weight starts and stops falling.
_DISTANCE_LIMIT_FACTORS = (1.07, 1.2)

HeadExamples = dict[str, NDArray]


def _select_head_columns(
    head_names: tuple[str, ...], examples: HeadExamples
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Return the evidence for `head_names`, and each label as a column index of the head."""
    indices = [list(OBJECT_PRIORS).index(name) for name in head_names]
    column_by_label = np.zeros(len(OBJECT_PRIORS) + 1, np.intp)
    column_by_label[indices] = np.arange(1, len(indices) + 1)
    return examples["evidence"][:, indices], column_by_label[examples["label"]]


def fit_head(model_name: str, training: HeadExamples, validation: HeadExamples) -> ClassifierHead:
    """Fit a head on `training`. `validation` only sets the out-of-distribution distance limits."""
    counts = np.bincount(training["label"] + 1, minlength=len(OBJECT_PRIORS) + 1)[1:]
    names = tuple(
        name for name, count in zip(OBJECT_PRIORS, counts, strict=True) if count >= _MIN_EXAMPLES
    )
    (evidence, labels) = _select_head_columns(names, training)
    inputs = training["inputs"]
    shape = (inputs.shape[1] + 1, len(names) + 1)
    rows = np.arange(len(labels))
    # With centered and scaled inputs, the optimizer converges in a few hundred steps.
    center = inputs.mean(axis=0)
    offsets = evidence.mean(axis=0)
    design = np.hstack([inputs - center, np.full((len(inputs), 1), _BIAS_SCALE, np.float32)])
    prior = np.pad(_EVIDENCE_SCALE * (evidence - offsets), ((0, 0), (1, 0), (0, 0)))

    def compute_loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        gains = parameters[:2].astype(np.float32)
        weights = parameters[2:].reshape(shape).astype(np.float32)
        log_probabilities = log_softmax(design @ weights + prior @ gains, axis=1)
        residuals = np.exp(log_probabilities) / len(labels)
        residuals[rows, labels] -= 1 / len(labels)
        weights[-1] = 0  # Biases do not decay.
        gradient = np.r_[
            residuals.ravel() @ prior.reshape(-1, 2),
            (design.T @ residuals + 2 * _WEIGHT_DECAY * weights).ravel(),
        ]
        return float(
            _WEIGHT_DECAY * (weights**2).sum() - log_probabilities[rows, labels].mean(dtype=float)
        ), gradient.astype(float)

    initial_parameters = np.r_[*_INITIAL_GAINS, np.zeros(np.prod(shape))]
    solution = minimize(
        compute_loss,
        initial_parameters,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _MAX_ITERATIONS},
    ).x
    gains = _EVIDENCE_SCALE * solution[:2]
    weights = solution[2:].reshape(shape)
    biases = _BIAS_SCALE * weights[-1] - center @ weights[:-1] - np.r_[0, offsets @ gains]
    embeddings = inputs[:, :-SHAPE_FEATURE_COUNT]
    variances, axes = np.linalg.eigh(np.cov(embeddings.T))
    whitening = axes / np.sqrt(variances + _WHITENING_RIDGE_FRACTION * variances.mean())
    head = ClassifierHead(
        model_name,
        names,
        weights[:-1],
        biases,
        gains,
        embeddings.mean(axis=0),
        whitening,
        np.zeros(2, np.float32),
    )
    median_distance = np.median(head.compute_mahalanobis_distances(validation["inputs"]))
    return replace(head, familiar=median_distance * np.array(_DISTANCE_LIMIT_FACTORS))


def compute_mean_average_precisions(
    head: ClassifierHead, examples: HeadExamples
) -> dict[str, float]:
    """Return the mean average precision on `examples`, with and without `head`."""
    evidence, labels = _select_head_columns(head.names, examples)

    def compute_mean_ap(scores: NDArray[np.float32]) -> float:
        hits = [
            (labels == label)[np.argsort(-scores[:, label - 1])]
            for label in np.unique(labels[labels > 0])
        ]
        return round(
            float(
                np.mean([(hit.cumsum() / np.arange(1, len(hit) + 1))[hit].mean() for hit in hits])
            ),
            3,
        )

    return {
        "zero_shot_map": compute_mean_ap(evidence.sum(axis=2)),
        "head_map": compute_mean_ap(
            head.predict_probabilities(examples["inputs"], evidence)[:, 1:]
        ),
    }
