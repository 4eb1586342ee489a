"""Relocalization: refine each pose hypothesis, verify it, and accept an unambiguous best one.

The memory and the routes supply their own hypotheses and evidence, since one has a voxel grid and
the other has images.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from eqa_nav.geometry import Pose2D


class PoseEvidence(Protocol):
    """The result of verifying one pose."""

    @property
    def score(self) -> float:
        """A score that is higher for a better fit."""


@dataclass(frozen=True)
class VerifiedPose[E: PoseEvidence]:
    """A refined hypothesis with its evidence."""

    reference_from_source: Pose2D
    evidence: E


@dataclass(frozen=True)
class AmbiguityConfig:
    """The lead that the best pose needs over every distinct pose."""

    distinct_distance_m: float  # Base poses are distinct beyond this distance or the next angle.
    distinct_yaw_rad: float = 0.3
    min_score_ratio: float = 1.0
    min_score_margin: float = 0.0  # Added after the ratio is applied.

    def are_poses_distinct(self, first: Pose2D, second: Pose2D) -> bool:
        """Return whether the base poses `first` and `second` are different solutions."""
        return (
            first.distance_to(second) > self.distinct_distance_m
            or abs(first.turn_to(second)) > self.distinct_yaw_rad
        )


def select_verified_pose[E: PoseEvidence](
    hypotheses: Iterable[Pose2D],
    base: Pose2D,
    refine_pose: Callable[[Pose2D], Pose2D],
    verify_pose: Callable[[Pose2D], E | None],
    config: AmbiguityConfig,
) -> VerifiedPose[E] | None:
    """Return the best refined hypothesis, or None if all are rejected or the best is ambiguous.

    `hypotheses` are values of `reference_from_source`, and `base` is in the source frame.
    `verify_pose` returns None to reject a pose, which then cannot make another one ambiguous.
    """
    candidates = [
        VerifiedPose(pose, evidence)
        for pose in map(refine_pose, hypotheses)
        if (evidence := verify_pose(pose)) is not None
    ]
    if not candidates:
        return None
    best = max(candidates, key=lambda candidate: candidate.evidence.score)
    best_base = best.reference_from_source @ base
    is_ambiguous = any(
        config.are_poses_distinct(other.reference_from_source @ base, best_base)
        and config.min_score_ratio * other.evidence.score
        > best.evidence.score - config.min_score_margin
        for other in candidates
    )
    return None if is_ambiguous else best
