"""Converts Habitat's semantic scene to the objects and rooms of one storey."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim_bridge.habitat.axes import point_from_habitat
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom

_IGNORED_CATEGORIES = {
    "",
    "wall",
    "floor",
    "ceiling",
    "unknown",
    "unlabeled",
    "void",
    "misc",
    "objects",
}
_STOREY_HEIGHT_M = 2.4  # An object's bottom must be below this height.
_ROOM_TEST_HEIGHT_M = 1.0  # A region belongs to the storey if it spans this height.
_ROOM_DISPLAY_NAMES = {  # Matterport3D's names, where they differ from common English
    "familyroom": "family room",
    "laundryroom": "laundry room",
    "meetingroom": "meeting room",
    "utilityroom": "utility room",
    "rec": "game room",
    "tv": "tv room",
    "workout": "gym",
}

Corner = tuple[float, float, float]


def get_instance_id(semantic_id: int) -> int:
    """Convert Habitat's zero-based `semantic_id` to an instance id, where 0 is the building."""
    return semantic_id + 1


def extract_storey_labels(
    labels: Mapping[str, Any], floor_height_m: float
) -> tuple[tuple[GroundTruthObject, ...], tuple[GroundTruthRoom, ...]]:
    """Convert the worker's `labels` for the storey whose floor is at z = `floor_height_m`.

    Unnamed regions, as in HM3D, are not rooms.
    """
    rooms = list[GroundTruthRoom]()
    room_indices = {}
    for region in labels["regions"]:
        (min_x, min_y, min_z), (max_x, max_y, max_z) = _compute_box_corners(region, floor_height_m)
        if region["name"] and min_z < _ROOM_TEST_HEIGHT_M < max_z:
            room_indices[region["id"]] = len(rooms)
            room_type = region["name"].split("/")[0].lower()
            rooms.append(
                GroundTruthRoom.from_bounds(
                    _ROOM_DISPLAY_NAMES.get(room_type, room_type), min_x, min_y, max_x, max_y
                )
            )
    objects = []
    for semantic_object in labels["objects"]:
        min_corner, max_corner = _compute_box_corners(semantic_object, floor_height_m)
        category = semantic_object["name"].replace("_", " ").strip().lower()
        if (
            category not in _IGNORED_CATEGORIES
            and min_corner != max_corner
            and max_corner[2] > 0
            and min_corner[2] < _STOREY_HEIGHT_M
        ):
            room_index = room_indices.get(semantic_object["region"])
            objects.append(
                GroundTruthObject(
                    get_instance_id(semantic_object["id"]),
                    category,
                    None,
                    room_index,
                    min_corner,
                    max_corner,
                )
            )
    return tuple(objects), tuple(rooms)


def _compute_box_corners(box: Mapping[str, Any], floor_height_m: float) -> tuple[Corner, Corner]:
    center = np.subtract(point_from_habitat(box["centre"]), (0, 0, floor_height_m))
    half_size = np.abs(point_from_habitat(box["size"])) / 2
    return tuple((center - half_size).tolist()), tuple((center + half_size).tolist())
