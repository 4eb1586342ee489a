"""Builds a room around AI2-THOR's objects, whose metadata has boxes but no walls or meshes."""

import random
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from eqa_nav.errors import InputFileError
from eqa_nav.robot import Robot
from sim_bridge.builtin.scene import MeshPart, box
from sim_bridge.homes.layout import Rect, RoomLayout
from sim_bridge.homes.room_shell import build_room_shell
from sim_bridge.household.appearance import build_object_parts
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.ithor import parse_ithor_objects
from sim_bridge.household.simulated_object import SimulatedObject
from sim_bridge.household.simulator import Household, HouseholdSimulator
from sim_bridge.simulator import GroundTruthRoom

_ROOM_TYPE_BY_OBJECT = {"Fridge": "kitchen", "Toilet": "bathroom", "Bed": "bedroom"}
_COUNTER_DEPTH_M = 0.65  # m
_STONE_COLOR = (0.8, 0.79, 0.75)
_WOOD_COLOR = (0.62, 0.47, 0.32)
_METADATA_ROTATION_BONUS = 1.5  # In free probe points; favors the rotation in the metadata.
_MIN_RECT_SIDE_M = 0.02  # Narrower remainders of a subtraction are discarded.
_COUNTER_HEIGHT_TOLERANCE_M = 0.02  # A fixture may start this far above a counter and be under it.
_TALL_FIXTURE_HEIGHT_M = 0.5  # A fixture that rises this far above a counter cuts through it.
_MIN_SUPPORT_SIDE_M = 0.2  # Narrower counter slabs are not used for placement.
_MAX_OVERHANG_M = 0.12  # Maximum depth of a counter's overhang in front of a door.


def open_ithor_scene(data: Any, robot: Robot) -> HouseholdSimulator:
    """Return a simulator for the parsed iTHOR metadata `data`, with its object arrangement."""
    return HouseholdSimulator(build_household(parse_ithor_objects(data)), robot)


def build_household(objects: Sequence[SimulatedObject], split: str = "test") -> Household:
    """Build walls around the floor, and infer the built-in units that the metadata omits."""
    floors = [sim_object for sim_object in objects if sim_object.object_type == "Floor"]
    if not floors:
        raise InputFileError("The scene has no Floor object, so its extent is unknown.")
    bounding_objects = [
        other
        for other in objects
        if other in floors or ("hold" in other.affordances and "move" not in other.affordances)
    ]
    low = np.min([other.low for other in bounding_objects], 0)
    high = np.max([other.high for other in bounding_objects], 0)
    floor = Rect(*low[:2].tolist(), *high[:2].tolist())
    room_type = next(
        (
            _ROOM_TYPE_BY_OBJECT[other.object_type]
            for other in objects
            if other.object_type in _ROOM_TYPE_BY_OBJECT
        ),
        "living room",
    )
    fixtures = [
        sim_object
        for sim_object in objects
        if "move" not in sim_object.affordances and sim_object not in floors
    ]
    for sim_object in floors:
        sim_object.support_height_m = 0.0
    for sim_object in fixtures:
        sim_object.quarter_turns = _infer_quarter_turns(sim_object, fixtures, floor)
    parts = build_room_shell(
        RoomLayout(room_type, floor), [], random.Random(floors[0].id + objects[0].id)
    )
    parts += _build_stove_parts(fixtures, floor, split)
    for counter in (
        sim_object for sim_object in fixtures if sim_object.object_type == "CounterTop"
    ):
        parts += _build_counter_parts(counter, objects)
    return Household(
        HouseholdState(objects), parts, (GroundTruthRoom.from_bounds(room_type, *floor),), split
    )


def _infer_quarter_turns(
    sim_object: SimulatedObject, fixtures: Sequence[SimulatedObject], floor: Rect
) -> int:
    """Return the metadata's rotation, unless that side faces a wall or another fixture."""
    others = [
        other
        for other in fixtures
        if other is not sim_object and other.object_type not in ("Chair", "Stool", "GarbageCan")
    ]
    low = np.array([other.low for other in others or fixtures])
    high = np.array([other.high for other in others or fixtures])

    def score_orientation(quarter_turns: int) -> float:
        direction = np.array(((0, 1, 0), (-1, 0, 0), (0, -1, 0), (1, 0, 0))[quarter_turns])
        points = sim_object.center + direction * (
            sim_object.size / 2 + np.array([[0.15], [0.4], [0.7]])
        )
        is_occupied = ((points[:, None] > low) & (points[:, None] < high)).all(axis=2).any(axis=1)
        is_in_room = ((points[:, :2] > floor[:2]) & (points[:, :2] < floor[2:])).all(axis=1)
        return (is_in_room & ~is_occupied).sum() + _METADATA_ROTATION_BONUS * (
            quarter_turns == sim_object.quarter_turns
        )

    return max(range(4), key=score_orientation)


def _subtract_rects(areas: Iterable[Rect], holes: Iterable[Rect]) -> list[Rect]:
    """Subtract `holes` from `areas`, and discard very narrow remainders."""
    remaining = list(areas)
    for hole in holes:
        fragments = []
        for area in remaining:
            min_x = max(area.min_x, hole.min_x)
            max_x = min(area.max_x, hole.max_x)
            sides = [area._replace(max_x=min_x), area._replace(min_x=max_x)]
            sides += [
                Rect(min_x, area.min_y, max_x, hole.min_y),
                Rect(min_x, hole.max_y, max_x, area.max_y),
            ]
            fragments += sides if area.overlaps_rect(hole) else [area]
        remaining = [
            rect
            for rect in fragments
            if min(rect.max_x - rect.min_x, rect.max_y - rect.min_y) > _MIN_RECT_SIDE_M
        ]
    return remaining


def _build_counter_parts(
    counter: SimulatedObject, objects: Sequence[SimulatedObject]
) -> list[MeshPart]:
    """Build an L- or U-shaped counter within its box, and set its support areas."""
    bounds = counter.footprint
    top_z = float(counter.high[2])
    fixtures_below = [
        other
        for other in objects
        if other is not counter and "move" not in other.affordances and other.object_type != "Floor"
    ]
    fixtures_below = [
        other
        for other in fixtures_below
        if other.low[2] < top_z + _COUNTER_HEIGHT_TOLERANCE_M
        and other.footprint.overlaps_rect(bounds)
    ]
    segments = [bounds]
    if counter.size[:2].min() > 2 * _COUNTER_DEPTH_M:
        units = [
            other
            for other in fixtures_below
            if other.object_type in ("Cabinet", "Drawer", "SinkBasin")
        ]
        points = [
            other.center
            for other in [*units, *(other for other in objects if other.parent == counter.id)]
        ]
        strips = [
            bounds._replace(max_x=bounds.min_x + _COUNTER_DEPTH_M),
            bounds._replace(min_x=bounds.max_x - _COUNTER_DEPTH_M),
            bounds._replace(max_y=bounds.min_y + _COUNTER_DEPTH_M),
            bounds._replace(min_y=bounds.max_y - _COUNTER_DEPTH_M),
        ]
        # Select the strips that contain the most points, then those with the least area.
        selected_strips = min(
            (group for count in range(5) for group in combinations(strips, count)),
            key=lambda group: (
                -sum(any(_contains_point(strip, point) for strip in group) for point in points),
                sum((rect.max_x - rect.min_x) * (rect.max_y - rect.min_y) for rect in group),
            ),
        )
        segments = []
        for strip in selected_strips:
            segments += _subtract_rects([strip], segments)
    cutouts = [
        other.footprint
        for other in fixtures_below
        if other.object_type == "SinkBasin" or other.high[2] > top_z + _TALL_FIXTURE_HEIGHT_M
    ]
    slabs = _subtract_rects(segments or [bounds], cutouts)
    wide_slabs = [
        rect
        for rect in slabs
        if min(rect.max_x - rect.min_x, rect.max_y - rect.min_y) > _MIN_SUPPORT_SIDE_M
    ]
    counter.support_areas = tuple(wide_slabs or slabs)
    parts = [
        box((rect.min_x, rect.min_y, top_z - 0.03), (rect.max_x, rect.max_y, top_z), _STONE_COLOR)
        for rect in slabs
    ]
    inset_segments = [segment.expand_bounds(-0.06, -0.06) for segment in segments or [bounds]]
    for rect in _subtract_rects(
        inset_segments,
        [
            other.footprint.expand_bounds(0.01, 0.01)
            for other in fixtures_below
            if other.object_type != "Sink"
        ],
    ):
        if not any(
            other.footprint.expand_bounds(_MAX_OVERHANG_M, _MAX_OVERHANG_M).overlaps_rect(rect)
            and _is_door_overhang(rect, other)
            for other in fixtures_below
        ):
            parts.append(
                box(
                    (rect.min_x, rect.min_y, 0), (rect.max_x, rect.max_y, top_z - 0.03), _WOOD_COLOR
                )
            )
    return parts


def _is_door_overhang(area: Rect, unit: SimulatedObject) -> bool:
    """Return whether `area` is the overhang in front of a door, which must stay clear."""
    is_narrow = min(area.max_x - area.min_x, area.max_y - area.min_y) < _MAX_OVERHANG_M
    return is_narrow and "open" in unit.affordances


def _contains_point(area: Rect, point: np.ndarray) -> bool:
    return bool(area.min_x <= point[0] <= area.max_x and area.min_y <= point[1] <= area.max_y)


def _build_stove_parts(
    fixtures: Sequence[SimulatedObject], floor: Rect, split: str
) -> list[MeshPart]:
    """Build a range under the burners, unless they are set into a counter above cabinets."""
    burners = [sim_object for sim_object in fixtures if sim_object.object_type == "StoveBurner"]
    if not burners:
        return []
    low = np.min([other.low for other in burners], 0) - 0.07
    high = np.max([other.high for other in burners], 0) + 0.07
    low[2] = 0.0
    high[2] = burners[0].low[2]
    stove = SimulatedObject("Stove", "Stove", (low + high) / 2, high - low, frozenset())
    if any(
        other.object_type in ("Cabinet", "Drawer") and stove.compute_distance(other.center) == 0
        for other in fixtures
    ):
        return [box((*low[:2], high[2] - 0.03), high.tolist(), (0.15, 0.15, 0.16))]
    stove.quarter_turns = _infer_quarter_turns(
        stove,
        [sim_object for sim_object in fixtures if sim_object.object_type != "StoveKnob"],
        floor,
    )
    return build_object_parts(stove, split)
