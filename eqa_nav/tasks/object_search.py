"""Searches for an object: first among detections, then at its likely storage locations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eqa_nav.language.object_priors import CATEGORY_ALIASES, get_object_prior
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.mapping.costmap import LETHAL, UNKNOWN
from eqa_nav.mapping.relevance import compute_question_relevance
from eqa_nav.navigation.script import Situation, await_view
from eqa_nav.tasks.belief import ObjectBelief, Position3D
from eqa_nav.tasks.executor import StepGenerator
from eqa_nav.tasks.interaction import ObjectState
from eqa_nav.tasks.object_approach import ObjectApproach
from eqa_nav.tasks.object_types import get_display_name, get_traits, is_subtype

_DETECTOR_LABELS = {
    "CounterTop": "kitchen counter",
    "Cabinet": "kitchen cabinet",
    "DeskLamp": "table lamp",
    "HousePlant": "plant",
    "SideTable": "nightstand",
    "StoveBurner": "stove",
}
_KITCHEN_UNIT_LABELS = ("kitchen counter", "kitchen cabinet")
_KITCHEN_SITE_LABELS = (*_KITCHEN_UNIT_LABELS, "sink", "stove", "dining table")
_LIVING_SITE_LABELS = (
    *("coffee table", "side table", "nightstand", "desk", "dining table"),
    *("tv stand", "chest of drawers", "sofa", "armchair", "bed"),
)
_KITCHEN_CLASSES = (
    "Food Tableware Cookware Silverware Appliances Sink CounterTop Cabinet DishSponge"
)
# Detector thresholds.
_HIGH_PROBABILITY = 0.3  # Accepted immediately.
_LOW_PROBABILITY = 0.08  # Accepted after all known sites have been visited.
_MIN_SITE_CONFIDENCE = 0.3  # For furniture to provide search sites.
_MIN_DOOR_PROBABILITY = 0.2  # For a fridge or microwave to be opened.
_COUNTER_PROBABILITY = 0.5  # Assigned to a counter site.
_DISTANCE_PENALTY_PER_M = 0.04  # Subtracted from the probability when ranking candidates.
# Typical heights.
_COUNTER_HEIGHT_M = 0.93
_BASE_CABINET_HEIGHT_M = 0.45
_WALL_CABINET_HEIGHT_M = 1.8
_DRAWER_HEIGHT_M = 0.75
# Size limits and assumed radii.
_MAX_MOVABLE_EXTENT_M = 0.75
_MAX_FOOTPRINT_SIDE_M = 0.9
_SITE_RADIUS_M = 0.3
_HYPOTHESIS_RADIUS_M = 0.2
_FRIDGE_RADIUS_M = 0.45
_DOOR_RADIUS_M = 0.3
# Distances within which two positions count as the same.
_VISITED_SITE_DISTANCE_M = 1
_MERGE_MARGIN_M = 0.3  # Added to a detection's radius.
_REFUTED_MARGIN_M = 0.1  # Added to the merge distance for refuted hypotheses.
_CONTAINER_DISTANCES_M = (("Fridge", 0.45), ("Cabinet", 0.35))
_SAME_SITE_DISTANCE_M = 0.45
_OCCUPIED_SITE_DISTANCE_M = 0.6
_KNOWN_DOOR_DISTANCE_M = 0.5
_SEARCHED_DOOR_DISTANCE_M = 0.3
# Search density and limits.
_SITE_SPACING_M = 0.8  # Along a surface; within the manipulator's aiming tolerance.
_MAX_REFUTATIONS = 20  # Refuted hypotheses of one object type.
_MAX_DRAWER_REFUTATIONS = 2
_MAX_CABINET_REFUTATIONS = 5
_MAX_APPLIANCE_DOORS = 2  # Detections of one appliance type that are opened.
_MAX_SITE_ATTEMPTS = 2  # Drives toward one site.
_SITE_COUNT_TOLERANCE = 0.25  # Fraction of the spacing that needs no additional site.


def get_detector_label(object_type: str) -> str:
    """Return the detector's label for `object_type`."""
    return _DETECTOR_LABELS.get(object_type) or CATEGORY_ALIASES.get(
        get_display_name(object_type), get_display_name(object_type)
    )


def _is_kitchen_type(object_type: str) -> bool:
    return any(is_subtype(object_type, name) for name in _KITCHEN_CLASSES.split())


@dataclass(frozen=True)
class _Site:
    """A position on a piece of furniture where objects may lie."""

    label: str
    position: Position3D


class ObjectSearch:
    """Adds one hypothesis at a time to a belief. The step that uses it confirms or refutes it."""

    def __init__(
        self, state: Situation, object_approach: ObjectApproach, belief: ObjectBelief
    ) -> None:
        self._state = state
        self._object_approach = object_approach
        self._belief = belief
        self._visited_positions: list[Position3D] = []
        self._attempted_doors: list[tuple[str, Position3D]] = []  # door type and position

    def find_object(
        self, object_types: Sequence[str], receptacle_types: Sequence[str]
    ) -> StepGenerator[bool]:
        """Return whether a hypothesis of any of `object_types` was added."""
        yield from self._object_approach.run_initial_scan()
        object_types = [
            f"{object_type}Basin" if object_type in ("Sink", "Bathtub") else object_type
            for object_type in object_types
        ]
        object_type = object_types[0]
        reason = f"looking for the {get_display_name(object_types[0])}"
        while not (
            self._add_best_detection(object_types, _HIGH_PROBABILITY)
            or self._add_enclosed_hypothesis(object_type, receptacle_types)
        ):
            sites = self._list_sites(object_type)
            unvisited_sites = [
                site
                for site in sites
                if all(
                    math.dist(site.position[:2], visited[:2]) > _VISITED_SITE_DISTANCE_M
                    for visited in self._visited_positions
                )
            ]
            if unvisited_sites:
                self._visited_positions.append(unvisited_sites[0].position)
                if (
                    yield from self._object_approach.approach_object(
                        ObjectState("", "Furniture", unvisited_sites[0].position, _SITE_RADIUS_M),
                        (),
                        _MAX_SITE_ATTEMPTS,
                    )
                ):
                    yield from await_view(self._state, reason)
                continue
            is_in_expected_room = any(
                site.label in _KITCHEN_UNIT_LABELS for site in sites
            ) or not _is_kitchen_type(object_type)
            if is_in_expected_room and (
                self._add_best_detection(object_types, _LOW_PROBABILITY)
                or self._add_hypothesis(object_type, sites)
            ):
                break
            if not (
                yield from self._object_approach.explore_frontier(
                    self._compute_relevance(object_type), reason
                )
            ):
                return self._add_best_detection(
                    object_types, _LOW_PROBABILITY
                ) or self._add_hypothesis(object_type, sites)
        return True

    def _compute_relevance(self, object_type: str) -> np.ndarray:
        name = "stove" if _is_kitchen_type(object_type) else get_detector_label(object_type)
        name = name if get_object_prior(name).member_categories else "sofa"
        return compute_question_relevance(
            self._state.scene, Question("", QuestionType.LOCATION, name)
        )

    def _iter_detections(
        self, object_type: str, min_probability: float
    ) -> Iterator[tuple[float, Position3D, float]]:
        """Yield the probability, position and radius (m) of each possible `object_type`."""
        scene = self._state.scene
        name = get_detector_label(object_type)
        for scene_object in scene.objects:
            probability = scene_object.confidence * (
                scene_object.label in (name, *get_object_prior(name).member_categories)
            )
            probability = (
                scene_object.matches[scene.things.index(name)]
                if name in scene.things
                else probability
            )
            too_large = (
                "move" in get_traits(object_type)
                and max(scene_object.extent) > _MAX_MOVABLE_EXTENT_M
            )
            if probability >= min_probability and not too_large:
                yield (
                    probability,
                    scene_object.position,
                    min(*scene_object.extent[:2], _MAX_FOOTPRINT_SIDE_M) / 2,
                )

    def _add_best_detection(self, object_types: Sequence[str], min_probability: float) -> bool:
        belief = self._belief
        pose = self._state.pose
        candidates = []
        for object_type in object_types:
            detections = list(self._iter_detections(object_type, min_probability))
            if object_type == "CounterTop":
                detections = [
                    (_COUNTER_PROBABILITY, site.position, _SITE_RADIUS_M)
                    for site in self._list_sites(object_type)
                    if site.label in _KITCHEN_UNIT_LABELS
                ]
            for probability, position, radius_m in detections:
                merge_distance_m = _MERGE_MARGIN_M + radius_m
                if not (
                    belief.find_nearby_object(object_type, position, merge_distance_m)
                    or belief.is_refuted(
                        object_type, position, merge_distance_m + _REFUTED_MARGIN_M
                    )
                ):
                    distance_m = math.dist(position[:2], (pose.x, pose.y))
                    candidates.append(
                        (
                            probability - _DISTANCE_PENALTY_PER_M * distance_m,
                            object_type,
                            position,
                            radius_m,
                        )
                    )
        if not candidates or belief.refutation_counts[max(candidates)[1]] >= _MAX_REFUTATIONS:
            return False
        _, object_type, position, radius_m = max(candidates)
        doors = [
            belief.find_nearby_object(door_type, position, max_distance_m)
            for door_type, max_distance_m in _CONTAINER_DISTANCES_M
        ]
        door = next(
            (candidate for candidate in doors if candidate and belief.is_confirmed(candidate.id)),
            None,
        )
        belief.add_object(
            object_type,
            position,
            radius_m,
            door.id if door and "move" in get_traits(object_type) else "",
        )
        return True

    def _list_sites(self, object_type: str) -> list[_Site]:
        """Return the sites on furniture where `object_type` may be, nearest first."""
        scene = self._state.scene
        pose = self._state.pose
        sites = list[_Site]()
        labels = (
            _KITCHEN_SITE_LABELS
            if _is_kitchen_type(object_type)
            else _LIVING_SITE_LABELS * ("move" in get_traits(object_type))
        )
        for scene_object in sorted(
            scene.objects, key=lambda scene_object: -scene_object.confidence
        ):
            if scene_object.label in labels and scene_object.confidence > _MIN_SITE_CONFIDENCE:
                top_height_m = min(
                    scene_object.position[2] + scene_object.extent[2] / 2, _COUNTER_HEIGHT_M
                )
                site_counts = [
                    max(math.ceil(side_m / _SITE_SPACING_M - _SITE_COUNT_TOLERANCE), 1)
                    for side_m in scene_object.extent[:2]
                ]
                for cell in np.ndindex(*site_counts):
                    x, y = (
                        scene_object.position[:2]
                        + ((np.add(cell, 0.5) / site_counts) - 0.5) * scene_object.extent[:2]
                    )
                    is_on_furniture = scene.costmap.cost[scene.costmap.position_to_cell(x, y)] in (
                        LETHAL,
                        UNKNOWN,
                    ) or site_counts == [1, 1]
                    same_group_sites = [
                        site
                        for site in sites
                        if (site.label in _KITCHEN_UNIT_LABELS)
                        == (scene_object.label in _KITCHEN_UNIT_LABELS)
                    ]
                    if is_on_furniture and all(
                        math.dist(site.position[:2], (x, y)) > _SAME_SITE_DISTANCE_M
                        for site in same_group_sites
                    ):
                        height_m = (
                            _COUNTER_HEIGHT_M
                            if scene_object.label in _KITCHEN_UNIT_LABELS
                            else top_height_m
                        )
                        sites.append(_Site(scene_object.label, (float(x), float(y), height_m)))
        return sorted(sites, key=lambda site: math.dist(site.position[:2], (pose.x, pose.y)))

    def _add_hypothesis(self, object_type: str, sites: Sequence[_Site]) -> bool:
        """Try surfaces, where a low camera misses flat objects, and then closed containers."""
        belief = self._belief
        is_movable = "move" in get_traits(object_type)
        is_small = is_movable or object_type in (
            "CoffeeMachine",
            "Toaster",
            "SinkBasin",
            "StoveBurner",
        )
        if belief.refutation_counts[object_type] >= _MAX_REFUTATIONS or not is_small:
            return False
        is_food = is_subtype(object_type, "Food")
        if is_food and self._add_enclosed_hypothesis(object_type, ["Fridge"]):
            return True
        for site in sites:
            existing = belief.find_nearby_object(
                object_type, site.position, _OCCUPIED_SITE_DISTANCE_M
            )
            if not (
                existing or belief.is_refuted(object_type, site.position, _SAME_SITE_DISTANCE_M)
            ):
                belief.add_object(object_type, site.position, _HYPOTHESIS_RADIUS_M)
                return True
        door_types = ["Fridge", "Microwave"] * _is_kitchen_type(object_type) + ["Cabinet", "Drawer"]
        return self._add_enclosed_hypothesis(object_type, door_types)

    def _add_enclosed_hypothesis(self, object_type: str, door_types: Sequence[str]) -> bool:
        belief = self._belief
        if belief.refutation_counts[object_type] >= _MAX_REFUTATIONS or "move" not in get_traits(
            object_type
        ):
            return False
        for door_type in door_types:
            for position in self._list_door_positions(door_type):
                door = belief.find_nearby_object(door_type, position, _KNOWN_DOOR_DISTANCE_M)
                door_position = door.position if door else position
                occupied = door and any(
                    other.object_type == object_type and other.parent == door.id
                    for other in belief.state.values()
                )
                searched = occupied or belief.is_refuted(
                    object_type, door_position, _SEARCHED_DOOR_DISTANCE_M, inside=True
                )
                was_attempted = any(
                    attempted_type == door_type
                    and math.dist(attempted_position, position) < _SEARCHED_DOOR_DISTANCE_M
                    for attempted_type, attempted_position in self._attempted_doors
                )
                if not (searched or (door is None and was_attempted)):
                    self._attempted_doors.append((door_type, position))
                    door = door or belief.add_object(
                        door_type,
                        position,
                        _FRIDGE_RADIUS_M if door_type == "Fridge" else _DOOR_RADIUS_M,
                    )
                    belief.add_object(object_type, door_position, door.radius_m, door.id)
                    return True
        return False

    def _list_door_positions(self, object_type: str) -> list[Position3D]:
        """Return door positions. Cabinet doors are inferred: the detector cannot separate them."""
        if object_type in ("Fridge", "Microwave"):
            return [
                position
                for _, position, _ in sorted(
                    self._iter_detections(object_type, _MIN_DOOR_PROBABILITY), reverse=True
                )[:_MAX_APPLIANCE_DOORS]
            ]
        heights_m = {
            "Cabinet": (_BASE_CABINET_HEIGHT_M, _WALL_CABINET_HEIGHT_M),
            "Drawer": (_DRAWER_HEIGHT_M,),
        }.get(object_type, ())
        is_exhausted = self._belief.refutation_counts[object_type] >= (
            _MAX_DRAWER_REFUTATIONS if object_type == "Drawer" else _MAX_CABINET_REFUTATIONS
        )
        unit_sites = [
            site
            for site in self._list_sites("Cabinet")
            if site.label in _KITCHEN_UNIT_LABELS and not is_exhausted
        ]
        known_positions = [
            object_state.position
            for object_state in self._belief.state.values()
            if object_state.object_type == object_type
        ]
        return known_positions + [
            (*site.position[:2], height_m) for height_m in heights_m for site in unit_sites
        ]
