"""Places objects in a household at random, often hidden or dirty."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eqa_nav.tasks.object_types import SURFACE_TYPES
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.placement import can_hold_object, find_free_positions, get_support_height
from sim_bridge.household.simulated_object import SimulatedObject, get_object_design
from sim_bridge.household.simulator import Household

HIDDEN_PROBABILITY = 0.3  # Of trying closed receptacles first.
DIRTY_PROBABILITY = 0.5  # For an object that can be dirty.
_OPEN_RECEPTACLES = {
    "kitchen": ("CounterTop", "DiningTable", "SinkBasin", "StoveBurner"),
    "cold": ("CounterTop", "DiningTable"),
    "living": (*SURFACE_TYPES[1:], "Sofa", "ArmChair", "Bed"),
    "bath": ("CounterTop", "BathtubBasin", "Toilet", "SideTable"),
}
_CLOSED_RECEPTACLES = {
    "kitchen": ("Cabinet", "Drawer", "Fridge", "Microwave"),
    "cold": ("Fridge", "Cabinet", "Microwave"),
    "living": ("Drawer", "Cabinet", "Safe"),
    "bath": ("Cabinet", "Drawer"),
}
_FALLBACK_RECEPTACLES = ("Sofa", "Bed", "Chair", "CounterTop", "GarbageCan", "Floor")
_PREFERRED_MAX_OCCUPANCY = 0.3  # Fraction of a receptacle's area.
_MAX_SINK_TO_COUNTER_M = 0.6  # A sink this close to a counter is a kitchen sink.
# A box obstructs the floor if it overlaps this height range.
_OBSTACLE_MIN_Z_M = 0.05
_OBSTACLE_MAX_Z_M = 1


def place_in_random_receptacle(
    household_state: HouseholdState,
    sim_object: SimulatedObject,
    rng: random.Random,
    type_groups: Sequence[Sequence[str]],
) -> bool:
    """Place `sim_object` in a receptacle of the first of `type_groups` with free space.

    Return whether it was placed.
    """
    for max_occupancy, object_types in [
        (limit, object_types)
        for limit in (_PREFERRED_MAX_OCCUPANCY, 1.0)
        for object_types in type_groups
    ]:
        receptacles = [
            other
            for other in household_state
            if other.object_type in object_types and _has_clearance(other, sim_object)
        ]
        # Dishes are not placed in a bathroom sink.
        if get_object_design(sim_object.object_type).get("kept") == "kitchen":
            counters = [other for other in household_state if other.object_type == "CounterTop"]
            receptacles = [
                receptacle
                for receptacle in receptacles
                if receptacle.object_type != "SinkBasin"
                or any(
                    counter.compute_distance(receptacle.center) < _MAX_SINK_TO_COUNTER_M
                    for counter in counters
                )
            ]
        for receptacle in rng.sample(receptacles, len(receptacles)):
            occupied_area = sum(
                other.size[:2].prod()
                for other in household_state
                if other.parent == receptacle.id and other is not sim_object
            )
            positions = find_free_positions(receptacle, sim_object, household_state)
            if len(positions) and occupied_area < max_occupancy * receptacle.size[:2].prod():
                household_state.move_object(sim_object, positions[rng.randrange(len(positions))])
                sim_object.parent = receptacle.id
                return True
    return False


def _has_clearance(receptacle: SimulatedObject, sim_object: SimulatedObject) -> bool:
    headroom_m = (
        receptacle.high[2] - get_support_height(receptacle)
        if "open" in receptacle.affordances
        else np.inf
    )
    fits_footprint = (
        receptacle.object_type == "StoveBurner"
        or (np.sort(sim_object.size[:2]) <= np.sort(receptacle.size[:2])).all()
    )
    return can_hold_object(receptacle, sim_object) and bool(
        fits_footprint and sim_object.size[2] <= headroom_m
    )


def randomize_object(
    household_state: HouseholdState,
    sim_object: SimulatedObject,
    rng: random.Random,
    excluded_types: Sequence[str] = (),
) -> bool:
    """Randomize the position and dirtiness of `sim_object`. Return whether it was placed.

    Receptacles of `excluded_types` are not used.
    """
    storage_category = get_object_design(sim_object.object_type).get("kept", "living")
    groups = [_OPEN_RECEPTACLES[storage_category], _CLOSED_RECEPTACLES[storage_category]][
        :: -1 if rng.random() < HIDDEN_PROBABILITY else 1
    ]
    sim_object.dirty = "soil" in sim_object.affordances and rng.random() < DIRTY_PROBABILITY
    allowed = [
        [object_type for object_type in group if object_type not in excluded_types]
        for group in [*groups, SURFACE_TYPES, _FALLBACK_RECEPTACLES]
    ]
    return place_in_random_receptacle(household_state, sim_object, rng, allowed)


def add_missing_objects(
    household_state: HouseholdState, object_types: Sequence[str], rng: random.Random
) -> None:
    """Add the missing `object_types`, counting duplicates. Skip objects that do not fit."""
    type_counts = Counter(sim_object.object_type for sim_object in household_state)
    for object_type in (Counter(object_types) - type_counts).elements():
        type_counts[object_type] += 1
        sim_object = SimulatedObject.from_type(
            f"{object_type}|{type_counts[object_type]}", object_type
        )
        sim_object.open = object_type == "Box"
        if "move" in sim_object.affordances:
            placed = randomize_object(household_state, sim_object, rng)
        else:
            placed = place_in_random_receptacle(
                household_state,
                sim_object,
                rng,
                [SURFACE_TYPES[:1], SURFACE_TYPES[1:2], SURFACE_TYPES],
            )
            quarter_turns = (
                household_state.objects[sim_object.parent].quarter_turns if placed else 0
            )
            sim_object.quarter_turns = quarter_turns
            sim_object.size = SimulatedObject.from_type(
                "", object_type, quarter_turns=quarter_turns
            ).size
        if placed:
            household_state.objects[sim_object.id] = sim_object


def add_floor_furniture(household: Household, object_type: str) -> None:
    """Add furniture of `object_type` at the floor position with the most clearance."""
    household_state = household.state
    sim_object = SimulatedObject.from_type(f"{object_type}|added", object_type)
    boxes: list[tuple[NDArray, NDArray]] = [
        (other.low, other.high) for other in household_state if other.object_type != "Floor"
    ]
    boxes += [
        (part.corners.min((0, 1)), part.corners.max((0, 1))) for part in household.static_parts
    ]
    low, high = np.array(
        [box for box in boxes if box[0][2] < _OBSTACLE_MAX_Z_M and box[1][2] > _OBSTACLE_MIN_Z_M]
    ).swapaxes(0, 1)
    outlines = [np.array(room.outline) for room in household.rooms]
    grids = [
        np.meshgrid(*np.linspace(outline.min(0), outline.max(0), 15).T) for outline in outlines
    ]
    positions = np.concatenate([np.stack(grid, -1).reshape(-1, 1, 2) for grid in grids])
    distances_m = np.linalg.norm(
        np.maximum(low[:, :2] - positions, positions - high[:, :2]).clip(0), axis=2
    )
    sim_object.center = np.array(
        [*positions[distances_m.min(axis=1).argmax(), 0], sim_object.size[2] / 2]
    )
    household_state.objects[sim_object.id] = sim_object
