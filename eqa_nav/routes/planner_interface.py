"""The route planner interface and its result types. Poses are in the robot's map frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.routes.patches import PatchCosts


class RouteOutcome(StrEnum):
    """The reason why route following terminated."""

    ARRIVED = "arrived"
    LOST = "lost"
    BLOCKED = "blocked"


@dataclass(frozen=True)
class RouteResult:
    """A terminal outcome, with its cause as a sentence."""

    outcome: RouteOutcome
    explanation: str


@dataclass(frozen=True, eq=False)
class RouteGuidance:
    """The plan computed from one view."""

    costs: PatchCosts  # (16, 16), from each cell of the view to the goal or the anchor.
    path: NDArray[np.float64]  # (N, 2), from the robot. It may cross unobserved floor.
    remaining_m: float  # Distance to the goal.
    final_heading_rad: float | None = None  # None until the path ends at the goal.


def transform_path(path: NDArray[np.float64], target_from_source: Pose2D) -> NDArray[np.float64]:
    """Transform the (N, 2) positions of `path` into the target frame."""
    return (
        Transform.from_pose(target_from_source)
        .transform_points(np.pad(path, ((0, 0), (0, 1))))[:, :2]
        .astype(np.float64)
    )


class RoutePlanner(Protocol):
    """Guides the robot to one destination on one route."""

    def localize_start(self, views: Sequence[Frame], base: Pose2D) -> RouteResult | None:
        """Localize from the `views` of an in-place rotation. Return a result only on failure."""

    def compute_guidance(
        self, view: Frame, base: Pose2D, costmap: Costmap
    ) -> RouteGuidance | RouteResult:
        """Plan from the latest `view`, the `base` pose and the live `costmap`, in the map frame."""
