"""Reads AI2-THOR's object metadata."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from eqa_nav.errors import InputFileError
from sim_bridge.household.simulated_object import SimulatedObject
from sim_bridge.unity_axes import point_from_unity

MAX_ITHOR_OBJECTS = 1000
MAX_ITHOR_EXTENT_M = 40.0  # Bound on each coordinate of a box's center and size.
_TRAITS = {
    "pickupable": "move",
    "receptacle": "hold",
    "openable": "open",
    "toggleable": "switch",
    "sliceable": "slice",
    "cookable": "cook",
    "dirtyable": "soil",
    "canFillWithLiquid": "fill",
}
_MIN_SIZE_M = 0.003  # Smaller box sides are clamped to this.
_MAX_PARENT_DISTANCE_M = 0.25  # Receptacles farther from an object's center rank lower.


def _get_object_rows(data: Any) -> list[Any]:
    if isinstance(data, dict):
        data = data.get("metadata", data)
    if isinstance(data, dict):
        data = data.get("objects", list(data.values()))
    return data if isinstance(data, list) else []


def is_ithor_metadata(data: Any) -> bool:
    """Return whether parsed JSON is object metadata: by ID, in a list, or in an event."""
    return any(
        isinstance(row, dict) and "axisAlignedBoundingBox" in row for row in _get_object_rows(data)
    )


def parse_ithor_objects(data: Any) -> list[SimulatedObject]:
    """Parse every object. Raise `InputFileError` with the number of the first invalid one."""
    rows = _get_object_rows(data)
    objects = []
    parent_id_lists = []
    if len(rows) > MAX_ITHOR_OBJECTS:
        raise InputFileError(
            f"The scene has {len(rows)} objects; the limit is {MAX_ITHOR_OBJECTS}."
        )
    for number, row in enumerate(rows, 1):
        try:
            objects.append(_parse_object(row))
            parent_id_lists.append(
                [str(parent_id) for parent_id in row.get("parentReceptacles") or ()]
            )
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputFileError(
                f"Object {number} of the scene is not iTHOR metadata: {error!r}."
            ) from None
    objects_by_id = {sim_object.id: sim_object for sim_object in objects}
    for sim_object, parent_ids in zip(objects, parent_id_lists, strict=True):
        receptacles = [
            objects_by_id[parent_id] for parent_id in parent_ids if parent_id in objects_by_id
        ]
        sim_object.parent = select_parent_id(sim_object, receptacles)
    return objects


def select_parent_id(sim_object: SimulatedObject, receptacles: Iterable[SimulatedObject]) -> str:
    """Return the ID of the innermost of the `receptacles` that AI2-THOR reports, or "" if none."""
    candidates = [
        receptacle
        for receptacle in receptacles
        if receptacle is not sim_object
        and receptacle.size.prod() > 0
        and receptacle.parent != sim_object.id
    ]
    candidates = [
        receptacle
        for receptacle in candidates
        if "move" in sim_object.affordances or "open" not in receptacle.affordances
    ]
    ranked = sorted(
        candidates,
        key=lambda receptacle: (
            receptacle.object_type == "Floor",
            receptacle.compute_distance(sim_object.center) > _MAX_PARENT_DISTANCE_M,
            receptacle.size[:2].prod(),
        ),
    )
    return ranked[0].id if ranked else ""


def _parse_object(row: dict[str, Any]) -> SimulatedObject:
    bounds = row["axisAlignedBoundingBox"]
    center = np.array(point_from_unity(bounds["center"]))
    size = np.abs(point_from_unity(bounds["size"])).clip(_MIN_SIZE_M)
    if not (np.abs([center, size]) < MAX_ITHOR_EXTENT_M).all():
        raise ValueError(f"axisAlignedBoundingBox must lie within {MAX_ITHOR_EXTENT_M:g} m")
    return SimulatedObject(
        str(row["objectId"]),
        str(row["objectType"]),
        center,
        size,
        frozenset(trait for name, trait in _TRAITS.items() if row.get(name)),
        quarter_turns=(-round(row.get("rotation", {}).get("y", 0) / 90) - 1) % 4,
        held=bool(row.get("isPickedUp")),
        open=bool(row.get("isOpen")),
        on=bool(row.get("isToggled")),
        dirty=bool(row.get("isDirty")),
        cooked=bool(row.get("isCooked")),
        cold=row.get("temperature") == "Cold",
        is_removed=bool(row.get("isSliced")),
        liquid=str(row.get("fillLiquid") or "water") if row.get("isFilledWithLiquid") else "",
        controls=str((row.get("controlledObjects") or [""])[0])
        * (row["objectType"] == "StoveKnob"),
    )
