"""Builds the planner, localizer and controller that the parameters select."""

from functools import cached_property
from pathlib import Path
from typing import Any

from eqa_nav.errors import EqaNavError, InputFileError
from eqa_nav.perception.detector import Detector
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.robot import Robot
from eqa_nav.routes.depth_planner import DepthPlanner, create_depth_decoder
from eqa_nav.routes.destination import (
    Destination,
    create_frame_destination,
    create_pixel_destination,
    parse_destination,
)
from eqa_nav.routes.encoder import PatchEncoder
from eqa_nav.routes.learned_planner import CostPredictor, LearnedPlanner
from eqa_nav.routes.network_weights import find_route_weights, load_route_weights
from eqa_nav.routes.object_lookup import find_object
from eqa_nav.routes.patches import PatchGrid
from eqa_nav.routes.place_recognition import RetrievalLocalizer, RouteLocalizer
from eqa_nav.routes.planner_interface import RoutePlanner
from eqa_nav.routes.propagation import PropagationMap, propagate_costs
from eqa_nav.routes.propagation_io import load_propagation_map
from eqa_nav.routes.route import Route
from eqa_nav.routes.waypoints import WaypointController, WaypointPlanner
from eqa_nav.settings import DetectorParameters, RouteParameters, Settings

PROPAGATION_MAP_PREFIX = "map:"


class RoutePlannerFactory:
    """Creates route planners. Each model is loaded lazily and only once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._parameters = settings[RouteParameters]
        self.encoder = PatchEncoder(
            self._parameters.route_encoder, settings[DetectorParameters].detector_threads
        )

    def select_planner_name(self, route: Route) -> str:
        """Return "depth" or "learned" for `route`. Raise InputFileError if weights are missing."""
        requested = self._parameters.route_planner
        if requested == "depth" and route.has_depth:
            return requested
        try:
            find_route_weights("planner", self._parameters.route_weights)
        except EqaNavError as error:
            context = "" if route.has_depth else f"The route {route.directory} has no depth. "
            raise InputFileError(f"{context}{error}") from None
        return "learned"

    def resolve_destination(
        self, route: Route, text: str
    ) -> tuple[Destination, PropagationMap | None]:
        """Resolve the destination `text`. For `map:FILE`, also return that propagation map."""
        if text.strip().lower().startswith(PROPAGATION_MAP_PREFIX):
            propagation_map = load_propagation_map(
                Path(text.strip()[len(PROPAGATION_MAP_PREFIX) :]), route
            )
            goal = create_frame_destination(route, propagation_map.goal_frame)
            if propagation_map.goal_pixel != goal.pixel:
                goal = create_pixel_destination(
                    route, propagation_map.goal_frame, *propagation_map.goal_pixel
                )
            return goal, propagation_map
        destination = parse_destination(text, route)
        self.select_planner_name(route)
        if isinstance(destination, str):
            destination = find_object(route, destination, self._settings, self.detector)
        return destination, None

    def create_planner(
        self,
        route: Route,
        destination: Destination,
        propagation_map: PropagationMap | None = None,
        localizer: RouteLocalizer | None = None,
    ) -> RoutePlanner:
        """Create the planner for one job. If `localizer` is None, it localizes by retrieval."""
        robot = self._settings[Robot]
        localizer = localizer or RetrievalLocalizer(route, self.encoder)
        planner: RoutePlanner
        if self.select_planner_name(route) == "depth":
            planner = DepthPlanner(route, destination, localizer, robot)
        else:
            predictor = self.create_predictor(route)
            propagation_map = propagation_map or self.build_propagation_map(
                route, destination, predictor
            )
            planner = LearnedPlanner(predictor, propagation_map, localizer, robot)
        use_learned_controller = self._parameters.route_controller == "learned"
        return (
            WaypointPlanner(planner, self.create_controller())
            if use_learned_controller
            else planner
        )

    def build_propagation_map(
        self, route: Route, destination: Destination, predictor: CostPredictor | None = None
    ) -> PropagationMap:
        """Propagate costs from `destination` with the planner selected for `route`."""
        decoder = (
            create_depth_decoder(route, self._settings[Robot])
            if self.select_planner_name(route) == "depth"
            else (predictor or self.create_predictor(route)).decode_window
        )
        patches = PatchGrid(*route.image_size)
        return propagate_costs(
            decoder, route.frame_count, patches, destination.frame_index, destination.pixel
        )

    def create_predictor(self, route: Route) -> CostPredictor:
        """Create a learned cost predictor for `route`."""
        return CostPredictor(route, self.planner_network, self.encoder)

    def create_controller(self) -> WaypointController:
        """Create the learned controller with an empty frame history."""
        return WaypointController(self._controller_network)

    @cached_property
    def detector(self) -> Detector:
        """The detector that the parameters select."""
        return create_detector(self._settings[DetectorParameters])

    @cached_property
    def planner_network(self) -> Any:
        """The learned planner's trunk and heads."""
        path = find_route_weights("planner", self._parameters.route_weights)
        from eqa_nav.routes.planner_network import PlannerNetwork

        return load_route_weights(PlannerNetwork(), path)

    @cached_property
    def _controller_network(self) -> Any:
        path = find_route_weights("controller", self._parameters.route_weights)
        from eqa_nav.routes.controller_network import ControllerNetwork

        return load_route_weights(ControllerNetwork(), path)
