"""The learned controller's inputs and outputs."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.routes.patches import PatchCosts
from eqa_nav.routes.planner_interface import (
    RouteGuidance,
    RoutePlanner,
    RouteResult,
    transform_path,
)

CONTEXT_FRAME_COUNT = 6
WAYPOINT_COUNT = 5
CONTROLLER_IMAGE_SIZE = (85, 64)  # (width, height) in pixels
WAYPOINT_SPACING_M = 0.1  # Between consecutive waypoints.
MAX_CONTROLLER_STEP_M = 0.05  # Translation in one discrete step.
MAX_CONTROLLER_TURN_RAD = 0.1  # Rotation in one discrete step.
_TURN_IN_PLACE_BEARING_RAD = 0.8  # At this bearing to the last waypoint, the robot only turns.


def resize_for_controller(color: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Resize the (H, W, 3) image `color` to the controller's input size."""
    return np.asarray(
        cv2.resize(color, CONTROLLER_IMAGE_SIZE, interpolation=cv2.INTER_AREA), np.uint8
    )


def compute_discrete_step(
    waypoints: NDArray[np.floating], last_turn_rad: float = 0.0
) -> tuple[float, float]:
    """Convert the last of `waypoints` to the paper's step: (meters forward, radians).

    A turn opposite to `last_turn_rad` means that the target lies between the two headings, so the
    robot takes a full step.
    """
    x, y = waypoints[-1, :2].tolist()
    bearing_rad = math.atan2(y, x)
    forward_m = min(max(x, 0.0), MAX_CONTROLLER_STEP_M) * max(
        1 - abs(bearing_rad) / _TURN_IN_PLACE_BEARING_RAD, 0.0
    )
    turn_rad = min(max(bearing_rad, -MAX_CONTROLLER_TURN_RAD), MAX_CONTROLLER_TURN_RAD)
    return MAX_CONTROLLER_STEP_M if turn_rad * last_turn_rad < 0 else forward_m, turn_rad


class WaypointController:
    """Runs the controller network on the most recent frames."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._recent_images: deque[NDArray[np.uint8]] = deque(maxlen=CONTEXT_FRAME_COUNT)

    def __call__(self, color: NDArray[np.uint8], costs: PatchCosts) -> NDArray[np.float64]:
        """Return (5, 4): x, y, and the cosine and sine of the heading, in the base frame.

        `color` is an (H, W, 3) RGB image and `costs` is its (16, 16) costmap.
        """
        import torch

        self._recent_images.extend(
            [resize_for_controller(color)] * (1 if self._recent_images else CONTEXT_FRAME_COUNT)
        )
        with torch.inference_mode():
            images = torch.from_numpy(np.array(self._recent_images))
            return self._network(images[None], torch.from_numpy(costs)[None])[0].double().numpy()


class WaypointPlanner:
    """Replaces a planner's path with the controller's waypoints, except in the last 0.5 m.

    The waypoints go to `costmap_controller` like any goal, so they cross only measured floor.
    """

    def __init__(self, planner: RoutePlanner, controller: WaypointController) -> None:
        self._planner = planner
        self._controller = controller
        self._has_started = False

    def localize_start(self, views: Sequence[Frame], base: Pose2D) -> RouteResult | None:
        """Localize from the `views` of an in-place rotation. Return a result only on failure."""
        self._has_started = False
        return self._planner.localize_start(views, base)

    def compute_guidance(
        self, view: Frame, base: Pose2D, costmap: Costmap
    ) -> RouteGuidance | RouteResult:
        """Plan from the latest `view`, the `base` pose and the live `costmap`, in the map frame."""
        guidance = self._planner.compute_guidance(view, base, costmap)
        # The first costmap may belong to any view of the rotation, so its path is not replaced.
        is_first = not self._has_started
        self._has_started = True
        if (
            is_first
            or isinstance(guidance, RouteResult)
            or guidance.remaining_m < WAYPOINT_COUNT * WAYPOINT_SPACING_M
        ):
            return guidance
        path = np.vstack([(0, 0), self._controller(view.color, guidance.costs)[:, :2]])
        return replace(guidance, path=transform_path(path, base), final_heading_rad=None)
