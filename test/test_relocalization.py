"""Selection among pose hypotheses."""

from types import SimpleNamespace

import pytest

from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.relocalization import AmbiguityConfig, select_verified_pose

MARGIN_CONFIG = AmbiguityConfig(distinct_distance_m=0.5, min_score_margin=1)
RATIO_CONFIG = AmbiguityConfig(distinct_distance_m=0.5, min_score_ratio=1.25)
ORIGIN = Pose2D()


def select_pose(scores, config, base=ORIGIN):
    """Select among the keys of `scores`. A score of None rejects its pose."""
    best = select_verified_pose(
        scores,
        base,
        lambda pose: pose,
        lambda pose: None if scores[pose] is None else SimpleNamespace(score=scores[pose]),
        config,
    )
    return best and best.reference_from_source


@pytest.mark.parametrize(
    ("other_pose", "other_score", "config", "expected"),
    [
        (Pose2D(2), 8.9, MARGIN_CONFIG, ORIGIN),
        (Pose2D(2), 9.1, MARGIN_CONFIG, None),
        (Pose2D(2), 7.9, RATIO_CONFIG, ORIGIN),
        (Pose2D(2), 8.1, RATIO_CONFIG, None),
        (Pose2D(yaw=1), 9.9, MARGIN_CONFIG, None),
        (Pose2D(0.2, 0, 0.1), 9.9, MARGIN_CONFIG, ORIGIN),
        (Pose2D(2), None, MARGIN_CONFIG, ORIGIN),
    ],
)
def test_selection_requires_lead_over_distinct_poses(other_pose, other_score, config, expected):
    assert select_pose({other_pose: other_score, ORIGIN: 10}, config) == expected


def test_selection_measures_distinctness_at_base():
    scores = {ORIGIN: 10, Pose2D(yaw=0.1): 9.9}
    assert select_pose(scores, MARGIN_CONFIG) == ORIGIN
    assert select_pose(scores, MARGIN_CONFIG, base=Pose2D(20)) is None


@pytest.mark.parametrize("scores", [{}, {ORIGIN: None}])
def test_selection_returns_none_without_verified_pose(scores):
    assert select_pose(scores, MARGIN_CONFIG) is None


def test_selection_verifies_and_returns_refined_pose():
    best = select_verified_pose(
        [ORIGIN],
        ORIGIN,
        lambda pose: pose @ Pose2D(3),
        lambda pose: SimpleNamespace(score=pose.x),
        MARGIN_CONFIG,
    )
    assert best.reference_from_source == Pose2D(3)
    assert best.evidence.score == 3
