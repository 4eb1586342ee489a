"""Finds free positions for an object in or on a receptacle."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sim_bridge.household.simulated_object import SimulatedObject, get_object_design

_ACCEPTED_TYPES = {
    "CoffeeMachine": ("Mug", "Cup", "Bowl"),
    "Toaster": ("BreadSliced",),
    "StoveBurner": ("Pot", "Pan", "Kettle"),
    "ToiletPaperHanger": ("ToiletPaper",),
    "TowelHolder": ("Towel",),
    "HandTowelHolder": ("HandTowel",),
}
# Objects stack in these types, as they do in every movable receptacle.
_STACKING_TYPES = ("GarbageCan", "LaundryHamper")
_STACK_CAPACITY = 16  # In slices; any other object counts as 2.
_GRID_SPACING_M = 0.04
_PACKING_FRACTION = 0.8  # Of a box's sides, since few objects fill their corners.
_MAX_GRID_POINTS = 60  # Along each axis.
_MAX_SIZE_RATIO = 1.5  # Of an object's median side to the receptacle's longest side.
# An object obstructs a surface if its bottom is within these distances of it and it protrudes.
_MAX_BELOW_SURFACE_M = 0.1
_MAX_ABOVE_SURFACE_M = 0.05
_MIN_PROTRUSION_M = 0.02


def get_support_height(receptacle: SimulatedObject) -> float:
    """Return the world z (m) of the support surface of `receptacle`."""
    if receptacle.support_height_m is not None:
        return receptacle.support_height_m
    return float(
        receptacle.low[2]
        + get_object_design(receptacle.object_type).get("shelf", 1.0) * receptacle.size[2]
    )


def can_hold_object(receptacle: SimulatedObject, sim_object: SimulatedObject) -> bool:
    """Return whether `receptacle` could hold `sim_object` if it were empty."""
    if receptacle.object_type in _ACCEPTED_TYPES:
        return sim_object.object_type in _ACCEPTED_TYPES[receptacle.object_type]
    return "hold" in receptacle.affordances and bool(
        np.median(sim_object.size) <= _MAX_SIZE_RATIO * receptacle.size.max()
    )


def find_free_positions(
    receptacle: SimulatedObject, sim_object: SimulatedObject, others: Iterable[SimulatedObject]
) -> NDArray[np.float64]:
    """Return the (N, 3) free world positions for the center of `sim_object`; N is 0 if full."""
    support_z = get_support_height(receptacle)
    obstacles = [
        other
        for other in others
        if other not in (sim_object, receptacle) and not (other.held or other.is_removed)
    ]
    contents = [other for other in obstacles if other.parent == receptacle.id]
    center_position = np.array([[*receptacle.center[:2], support_z + sim_object.size[2] / 2]])
    if receptacle.object_type in _ACCEPTED_TYPES:
        center_position[0, :2] += (
            receptacle.forward_direction
            * receptacle.size[:2]
            * 0.3
            * (receptacle.object_type == "CoffeeMachine")
        )
        return center_position[: not contents]
    if "move" in receptacle.affordances or receptacle.object_type in _STACKING_TYPES:
        center_position[0, 2] += 0.01 * len(contents)
        stack_size = sum(
            1 if other.object_type.endswith("Sliced") else 2 for other in [*contents, sim_object]
        )
        return center_position[: stack_size <= _STACK_CAPACITY]
    half_size = _PACKING_FRACTION * sim_object.size[:2] / 2
    grids = []
    for area in receptacle.support_areas or (receptacle.footprint,):
        low = np.array(area[:2])
        high = np.array(area[2:])
        max_offset = ((high - low) / 2 - half_size).clip(0)
        counts = np.minimum(2 * max_offset // _GRID_SPACING_M + 1, _MAX_GRID_POINTS).astype(int)
        axis_ranges = zip((low + high) / 2, max_offset, counts, strict=True)
        axes = [
            np.linspace(center - offset, center + offset, count) if count > 1 else [center]
            for center, offset, count in axis_ranges
        ]
        grids.append(np.stack(np.meshgrid(*axes), -1).reshape(-1, 2))
    positions = np.concatenate(grids)
    on_surface = [
        other
        for other in obstacles
        if support_z - _MAX_BELOW_SURFACE_M < other.low[2] < support_z + _MAX_ABOVE_SURFACE_M
        and other.high[2] > support_z + _MIN_PROTRUSION_M
    ]
    neighbors = [
        other
        for other in on_surface
        if "open" not in receptacle.affordances and "open" not in other.affordances
    ]
    for other in {*contents, *neighbors}:
        if not other.object_type.endswith("Sliced") and other.object_type not in (
            "Sink",
            "Shelf",
            "CounterTop",
        ):
            is_separated = (
                np.abs(positions - other.center[:2])
                >= half_size + _PACKING_FRACTION * other.size[:2] / 2
            )
            positions = positions[is_separated.any(axis=1)]
    positions = positions if len(positions) or contents else center_position[:, :2]
    return np.column_stack([positions, np.full(len(positions), center_position[0, 2])])
