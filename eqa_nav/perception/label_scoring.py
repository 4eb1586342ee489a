"""Classifies the content of a box as a common object category or as a detection target."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eqa_nav.job import DetectionTargets
from eqa_nav.language.object_priors import OBJECT_PRIORS, get_object_prior
from eqa_nav.perception.box_lifting import PointSegment
from eqa_nav.perception.classifier_head import ClassifierHead, compute_head_features
from eqa_nav.perception.color_naming import COLORS
from eqa_nav.perception.detector import Detector, Proposals

_MIN_SCORE = 0.025  # Detector score needed for a box to be measured.
_MIN_TARGET_SCORE = 0.012  # The same, for a detection target.
_SCORE_EXPONENT = 1.8  # Applied to the zero-shot scores before normalization.
_BACKGROUND_SCORE = 0.13  # Score of the background class in that normalization.
_MAX_DOOR_THICKNESS_M = 0.15  # A thicker box is an open doorway, or a corner.
# The head was not trained on these, and misclassifies them as wardrobes and range hoods.
_UNTRAINED_LABELS = ("door", "chandelier")
_PRESUPPOSED_ODDS = 2.0  # Odds factor for a target that the question implies exists.
_OVERSIZE_SIGMA = 0.3  # Standard deviations of log size outside a category's range.
_CLIPPED_UNDERSIZE_SIGMA = 0.9
_UNDERSIZE_SIGMA = 0.45
_LOW_BASE_SIGMA_M = 0.25  # Standard deviations of base height outside a category's range.
_HIGH_BASE_SIGMA_M = 0.6
_DOOR_THICKNESS_SIGMA_M = 0.08
_MIN_LOG_PLAUSIBILITY = -9


class LabelScorer:
    """Label names, their embeddings, and the size and height range of each."""

    def __init__(
        self, detector: Detector, head: ClassifierHead | None, detection_targets: DetectionTargets
    ) -> None:
        self.detection_targets = detection_targets
        self._head = head
        target = next(iter(detection_targets.target_names), "")
        extra_names = [
            name
            for name in dict.fromkeys(detection_targets.target_names)
            if name not in OBJECT_PRIORS
        ]
        self.names = (*OBJECT_PRIORS, *extra_names)
        self._detector = detector
        self._extra_names = extra_names
        self._target = target
        target_matrix = [
            [
                name in (target_name, *get_object_prior(target_name).member_categories)
                for name in self.names
            ]
            for target_name in detection_targets.target_names
        ]
        # Shape (targets, names).
        self.target_matrix = np.array(target_matrix, bool).reshape(-1, len(self.names))
        self.is_target = self.target_matrix.any(axis=0)
        priors = [OBJECT_PRIORS.get(name) or get_object_prior(name) for name in self.names]
        self._log_size_ranges = np.log([prior.size_range_m for prior in priors])
        self._base_height_ranges = np.array([prior.base_height_range_m for prior in priors])
        self._door_mask = np.array(self.names) == "door"
        self._untrained_mask = np.isin(self.names, _UNTRAINED_LABELS)
        self._trained_indices = [self.names.index(name) for name in head.names] if head else []

    @cached_property
    def _name_embeddings(self) -> NDArray[np.float32]:
        return np.vstack(
            [
                self._detector.embed(list(names))
                for names in (OBJECT_PRIORS, self._extra_names)
                if names
            ]
        )

    @cached_property
    def _color_embeddings(self) -> NDArray[np.float32] | None:
        names = [f"{color} {self._target}" for color in COLORS]
        return self._detector.embed(names) if self._target else None

    def score_proposals(self, proposals: Proposals) -> NDArray[np.float32]:
        """Return each proposal's best score over its threshold. Those above 1 are measured."""
        min_scores = np.where(self.is_target, _MIN_TARGET_SCORE, _MIN_SCORE).astype(np.float32)
        return (proposals.scores(self._name_embeddings) / min_scores).max(axis=1)

    def compute_evidence(
        self, segments: Sequence[PointSegment], proposals: Proposals
    ) -> NDArray[np.float32]:
        """Return (segments, names, 2): the detector's log score, and the log plausibility."""
        scores = np.log(proposals.scores(self._name_embeddings) + 1e-6)
        pairs = [
            (scores[segment.proposal_indices].max(axis=0), self._compute_log_plausibility(segment))
            for segment in segments
        ]
        return np.array(pairs, np.float32).transpose(0, 2, 1)

    def compute_probabilities(
        self, segments: Sequence[PointSegment], proposals: Proposals
    ) -> NDArray[np.float32]:
        """Return (segments, names) probabilities. The remainder of each row is background."""
        evidence = self.compute_evidence(segments, proposals)
        odds = np.exp(evidence @ (_SCORE_EXPONENT, 1.0)) * np.where(
            self.is_target & self.detection_targets.presupposed, _PRESUPPOSED_ODDS, 1
        )
        probabilities = odds / (
            odds.sum(axis=1, keepdims=True) + _BACKGROUND_SCORE**_SCORE_EXPONENT
        )
        if self._head is not None:
            inputs = np.array([compute_head_features(segment, proposals) for segment in segments])
            head_probabilities = self._head.predict_probabilities(
                inputs, evidence[:, self._trained_indices]
            )
            blend_weight = self._head.compute_blend_weight(inputs)
            blended = (1 - blend_weight) * probabilities[
                :, self._trained_indices
            ] + blend_weight * head_probabilities[:, 1:]
            # The other labels share the remaining probability. The head cannot suppress a target.
            exempt_mask = self.is_target | self._untrained_mask
            probabilities *= np.where(
                exempt_mask, 1, 1 - blend_weight * (1 - head_probabilities[:, :1])
            )
            remaining = 1 - probabilities[:, self._untrained_mask].sum(axis=1, keepdims=True)
            probabilities[:, self._trained_indices] = blended * remaining
        return probabilities.astype(np.float32)

    def compute_color_logits(
        self, segment: PointSegment, proposals: Proposals
    ) -> NDArray[np.float32]:
        """Return the detector's logits for "red TARGET" and so on, minus their maximum."""
        if self._color_embeddings is None:
            return np.zeros(len(COLORS), np.float32)
        logits = self._color_embeddings @ proposals.embeddings[segment.proposal_indices[0]].astype(
            np.float32
        )
        return logits - logits.max()

    def _compute_log_plausibility(self, segment: PointSegment) -> NDArray[np.float64]:
        """Score size and height. Occlusion is common, so too small and too high cost less."""
        log_size = np.log(max(segment.footprint[1], segment.box_max[2] - segment.box_min[2], 0.01))
        base_height_m = segment.box_min[2]
        errors = (
            (log_size - self._log_size_ranges[:, 1]) / _OVERSIZE_SIGMA,
            (self._log_size_ranges[:, 0] - log_size)
            / (_CLIPPED_UNDERSIZE_SIGMA if segment.clipped_edge_count else _UNDERSIZE_SIGMA),
            (self._base_height_ranges[:, 0] - base_height_m) / _LOW_BASE_SIGMA_M,
            (base_height_m - self._base_height_ranges[:, 1]) / _HIGH_BASE_SIGMA_M,
            self._door_mask
            * (segment.footprint[0] - _MAX_DOOR_THICKNESS_M)
            / _DOOR_THICKNESS_SIGMA_M,
        )
        return np.maximum(-0.5 * (np.clip(errors, 0, None) ** 2).sum(axis=0), _MIN_LOG_PLAUSIBILITY)
