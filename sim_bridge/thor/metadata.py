"""Extracts objects and rooms from the metadata of an AI2-THOR event."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from eqa_nav.tasks.interaction import ObjectState
from sim_bridge.json_file import JsonObject
from sim_bridge.procthor.house import ProcThorHouse
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom
from sim_bridge.unity_axes import point_from_unity

_STRUCTURE_TYPES = {"Floor", "Wall", "Ceiling", "Doorway", "Doorframe"}
# Keyed by the hundreds digit of the FloorPlan number.
_ROOM_TYPES = {0: "kitchen", 2: "living room", 3: "bedroom", 4: "bathroom"}
_DISPLAY_NAMES = {
    "ArmChair": "armchair",
    "BasketBall": "basketball",
    "CoffeeMachine": "coffee maker",
    "CounterTop": "countertop",
    "Fridge": "refrigerator",
    "GarbageCan": "trash can",
    "HousePlant": "plant",
    "TVStand": "tv stand",
}

Corner = tuple[float, float, float]


def compute_box_corners(box: JsonObject, floor_height_m: float) -> tuple[Corner, Corner]:
    """Return the min and max world corners of Unity's `box`, with `floor_height_m` as z = 0."""
    center = np.subtract(point_from_unity(box["center"]), (0, 0, floor_height_m))
    half_size = np.abs(point_from_unity(box["size"])) / 2
    return tuple((center - half_size).tolist()), tuple((center + half_size).tolist())


def extract_rooms(metadata: JsonObject, house: ProcThorHouse | None) -> tuple[GroundTruthRoom, ...]:
    """Return the rooms of `house`, or the single room of an iTHOR scene if `house` is None."""
    if house:
        return tuple(
            GroundTruthRoom(room.room_type, tuple(room.floor.exterior.coords[:-1]))
            for room in house.rooms
        )
    scene_number = re.match(r"FloorPlan([0-9]+)", metadata["sceneName"])
    if not scene_number or (room_type := _ROOM_TYPES.get(int(scene_number[1]) // 100)) is None:
        return ()
    (min_x, min_y, _), (max_x, max_y, _) = compute_box_corners(metadata["sceneBounds"], 0.0)
    return (GroundTruthRoom.from_bounds(room_type, min_x, min_y, max_x, max_y),)


def create_true_object(
    thor_object: JsonObject, instance: int, rooms: Sequence[GroundTruthRoom], floor_height_m: float
) -> GroundTruthObject:
    """Return the ground truth of `thor_object`. Its color is None: AI2-THOR reports no colors."""
    object_type = thor_object["objectType"]
    category = (
        _DISPLAY_NAMES.get(object_type) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", object_type).lower()
    )
    min_corner, max_corner = compute_box_corners(
        thor_object["axisAlignedBoundingBox"], floor_height_m
    )
    center = shapely.Point((min_corner[0] + max_corner[0]) / 2, (min_corner[1] + max_corner[1]) / 2)
    room_distances_m = [shapely.Polygon(room.outline).distance(center) for room in rooms]
    return GroundTruthObject(
        instance,
        category,
        None,
        int(np.argmin(room_distances_m)) if room_distances_m else None,
        min_corner,
        max_corner,
    )


def get_thor_objects(metadata: JsonObject) -> dict[str, JsonObject]:
    """Return the objects by id, excluding the building's structure and sliced objects."""
    return {
        thor_object["objectId"]: thor_object
        for thor_object in metadata["objects"]
        if thor_object["objectType"] not in _STRUCTURE_TYPES and not thor_object["isSliced"]
    }


def extract_object_states(metadata: JsonObject, floor_height_m: float) -> list[ObjectState]:
    """Return every object's state in the world frame, with `floor_height_m` as z = 0."""
    thor_objects = get_thor_objects(metadata)
    object_states = []
    for object_id, thor_object in thor_objects.items():
        min_corner, max_corner = np.array(
            compute_box_corners(thor_object["axisAlignedBoundingBox"], floor_height_m)
        )
        # An object is listed in every enclosing receptacle. The smallest is its parent.
        receptacles = [
            thor_objects[parent_id]
            for parent_id in thor_object["parentReceptacles"] or ()
            if parent_id in thor_objects
        ]
        parent = (
            min(receptacles, key=_compute_volume)
            if receptacles and not thor_object["isPickedUp"]
            else None
        )
        object_states.append(
            ObjectState(
                object_id,
                thor_object["objectType"],
                tuple(((min_corner + max_corner) / 2).tolist()),
                float((max_corner - min_corner)[:2].min() / 2),
                parent["objectId"] if parent else "",
                held=thor_object["isPickedUp"],
                open=thor_object["isOpen"],
                on=thor_object["isToggled"],
                dirty=thor_object["isDirty"],
                cooked=thor_object["isCooked"],
                boiled=bool(thor_object["isCooked"] and parent and parent["isFilledWithLiquid"]),
                liquid=(thor_object["fillLiquid"] or "water")
                if thor_object["isFilledWithLiquid"]
                else "",
                controls=_find_controlled_id(thor_object, thor_objects),
            )
        )
    return object_states


def _compute_volume(thor_object: JsonObject) -> float:
    return float(np.prod(list(thor_object["axisAlignedBoundingBox"]["size"].values())))


def _find_controlled_id(thor_object: JsonObject, thor_objects: Mapping[str, JsonObject]) -> str:
    if thor_object["objectType"] != "Faucet":
        return next(iter(thor_object.get("controlledObjects") or ()), "")
    faucet_position = np.array(point_from_unity(thor_object["position"]))
    basin_distances_m = {
        object_id: np.linalg.norm(
            faucet_position - point_from_unity(other["axisAlignedBoundingBox"]["center"])
        )
        for object_id, other in thor_objects.items()
        if other["objectType"].endswith("Basin")
    }
    return min(basin_distances_m, key=basin_distances_m.__getitem__, default="")
