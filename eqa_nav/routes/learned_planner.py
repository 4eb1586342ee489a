"""Plann3r as published: RGB-only planning with a propagation map and a submap anchor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.navigation.path_planner import compute_cost_field
from eqa_nav.robot import Robot
from eqa_nav.routes.encoder import PatchEncoder, PatchTokens
from eqa_nav.routes.patches import PatchCosts, PatchGrid, compute_patch_points
from eqa_nav.routes.place_recognition import RouteLocalizer, get_submap_indices
from eqa_nav.routes.planner_interface import RouteGuidance, RouteOutcome, RouteResult
from eqa_nav.routes.propagation import (
    QUERY_ORDER_INDEX,
    Anchor,
    PropagationMap,
    compute_frame_order,
)
from eqa_nav.routes.route import Route

_STOP_COST_M = 0.2  # A cell below this cost is at the goal.
_STOP_DEPTH_M = 1.0  # The robot stops when such a cell is closer than this.
_MAX_PATH_LENGTH_M = 1.0  # Distance driven on one predicted costmap.


@dataclass(frozen=True, eq=False)
class CostPrediction:
    """The network's output for one query image."""

    costs: PatchCosts  # (16, 16), meters to the anchor.
    depths: NDArray[np.float32]  # Meters, for the cells that the image covers.
    anchor_distance_m: float  # Horizontal distance to the predicted anchor position.


class CostPredictor:
    """Runs the planner network on one route.

    Tokens of taught frames are cached, so each step encodes only the query image.
    """

    def __init__(self, route: Route, network: Any, encoder: PatchEncoder) -> None:
        self._network = network
        self._encoder = encoder
        self.patches = PatchGrid(*route.image_size)
        self.get_tokens = lru_cache(256)(lambda index: encoder(route.read_color(index)))

    def decode_window(self, frame_indices: Sequence[int], anchor: Anchor) -> PatchCosts:
        """Return the (N, 16, 16) costs to `anchor` for one window of a propagation map."""
        tokens = [self.get_tokens(index) for index in frame_indices]
        return np.array(
            [
                prediction.costs
                for prediction in self._run_network(
                    tokens, compute_frame_order(frame_indices, anchor.frame_index), anchor
                )
            ]
        )

    def predict_costs(
        self, color: NDArray[np.uint8], submap: Sequence[int], anchor: Anchor
    ) -> CostPrediction:
        """Predict the costmap of the RGB query `color`, resized to the taught aspect ratio."""
        tokens = [self._encoder(color, self.patches.shape), *map(self.get_tokens, submap)]
        return self._run_network(
            tokens, [QUERY_ORDER_INDEX, *compute_frame_order(submap, anchor.frame_index)], anchor
        )[0]

    def _run_network(
        self, tokens: list[PatchTokens], order: list[int], anchor: Anchor
    ) -> list[CostPrediction]:
        import torch

        anchor_index = torch.tensor(
            [[order.index(0), *self.patches.get_unpadded_cell(anchor.cell)]]
        )
        stacked = torch.from_numpy(np.array(tokens)).float()[None]
        with torch.inference_mode():
            output = self._network(stacked, anchor_index, torch.tensor([order]))
        costs = self.patches.pad_costs(output.costs[0].expm1().numpy())
        anchor_distances_m = output.anchors[0, :, ::2].norm(dim=1).tolist()
        return list(
            map(CostPrediction, costs, output.points[0, ..., 2].numpy(), anchor_distances_m)
        )


def has_arrived(
    propagation_map: PropagationMap, submap: Sequence[int], prediction: CostPrediction
) -> bool:
    """Infer arrival: the goal frame is in `submap` and a nearby cell has near-zero cost.

    The anchor counts as such a cell, since a low camera often passes under or beside it.
    """
    at_goal = (propagation_map.patches.crop_padding(prediction.costs) < _STOP_COST_M) & (
        prediction.depths < _STOP_DEPTH_M
    )
    return propagation_map.goal_frame in submap and bool(
        at_goal.any() or prediction.anchor_distance_m < _STOP_DEPTH_M
    )


class LearnedPlanner:
    """Plans over measured free space toward the lowest-cost cell of each view."""

    def __init__(
        self,
        predictor: CostPredictor,
        propagation_map: PropagationMap,
        localizer: RouteLocalizer,
        robot: Robot,
    ) -> None:
        self._predictor = predictor
        self._propagation_map = propagation_map
        self._localizer = localizer
        self._radius_m = robot.radius
        self._initial_query: tuple[Frame, tuple[int, ...]] | None = None

    def localize_start(self, views: Sequence[Frame], base: Pose2D) -> RouteResult | None:
        """Localize from the `views` of an in-place rotation and select the lowest-cost view."""
        if not (
            candidate_frames := self._localizer.retrieve_frames([view.color for view in views])
        ):
            return RouteResult(
                RouteOutcome.LOST, "Nothing that the robot sees here looks like the route."
            )
        submap = get_submap_indices(candidate_frames[0], len(self._propagation_map.costs))
        anchor = self._propagation_map.select_anchor(submap)
        min_costs = [
            self._predictor.predict_costs(view.color, submap, anchor).costs.min()
            for view in views[::2]
        ]
        self._initial_query = views[::2][int(np.argmin(min_costs))], submap
        return None

    def compute_guidance(
        self, view: Frame, base: Pose2D, costmap: Costmap
    ) -> RouteGuidance | RouteResult:
        """Plan from the latest `view`, the `base` pose and the live `costmap`, in the map frame."""
        view, submap = self._initial_query or (view, self._localizer.track_frame(view.color).submap)
        self._initial_query = None
        patches = self._propagation_map.patches
        anchor = self._propagation_map.select_anchor(submap)
        prediction = self._predictor.predict_costs(view.color, submap, anchor)
        points = compute_patch_points(view, patches.shape)
        depths = view.camera_from_odom.transform_points(points)[..., 2]
        remaining_m = float(
            self._propagation_map.costs[anchor.frame_index].min() + prediction.costs.min()
        )
        stationary_path = np.array([[base.x, base.y]])
        if has_arrived(self._propagation_map, submap, replace(prediction, depths=depths)):
            return RouteGuidance(prediction.costs, stationary_path, 0.0, base.yaw)
        if np.isnan(depths).all():
            return RouteGuidance(prediction.costs, stationary_path, remaining_m)
        min_cost_index = np.where(
            np.isnan(depths), math.inf, patches.crop_padding(prediction.costs)
        ).argmin()
        cost_field = compute_cost_field(costmap, base, self._radius_m)
        cells = np.argwhere(np.isfinite(cost_field.cost))
        distances_m = np.linalg.norm(
            costmap.cells_to_positions(cells) - points.reshape(-1, 3)[min_cost_index, :2], axis=1
        )
        path = cost_field.get_path_to(tuple(cells[distances_m.argmin()]))
        return RouteGuidance(
            prediction.costs,
            costmap.cells_to_positions(path[: round(_MAX_PATH_LENGTH_M / costmap.resolution)]),
            remaining_m,
        )
