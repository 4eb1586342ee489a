"""Signs of a room that the robot cannot get into.

Every home has a shut door that leads outside. So a door counts only if the map's outline has space
behind it, or if a usual room has not been seen.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.language.object_priors import ROOM_TYPES, get_object_prior
from eqa_nav.language.question import Question
from eqa_nav.mapping.costmap import UNKNOWN, compute_distance_field
from eqa_nav.mapping.scene import Scene, SceneObject

_DOOR = 0.3  # confidence
_WIDEST = 1.3
_LOWEST = 1.3  # m. An open doorway's box takes in what shows through it, so is deep.
_BEHIND = 0.7  # m beyond a door
_HALF_ROOM = 0.6  # m


def _hollows(scene: Scene) -> NDArray[np.bool_]:
    """Mark the middles of unseen spaces, a room wide, inside the outline of the map."""
    known = scene.costmap.cost != UNKNOWN
    inside = cv2.fillConvexPoly(
        np.zeros(known.shape, np.uint8),
        cv2.convexHull(np.argwhere(known)[:, ::-1].astype(np.int32)),
        [1],
    )
    cell = scene.costmap.resolution
    return (compute_distance_field(known, cell) > _HALF_ROOM) & (
        compute_distance_field(inside == 0, cell) > 0.15
    )


def _behind(door: SceneObject, scene: Scene) -> tuple[int, int] | None:
    """Return the unseen cell behind an object, if it is a shut door."""
    if door.label != "door" or door.confidence < _DOOR:
        return None
    if math.hypot(*door.extent[:2]) > _WIDEST or door.extent[2] < _LOWEST:
        return None
    costmap = scene.costmap
    eye = scene.viewpoints[door.views[0].view]
    away = np.subtract(door.position[:2], (eye.x, eye.y))
    steps = np.outer([*np.linspace(-0.15, 0.15, 13), _BEHIND], away / np.linalg.norm(away))
    rows, columns = costmap.positions_to_cells(door.position[:2] + steps)
    cell = int(rows[-1]), int(columns[-1])
    return (
        cell
        if scene.opaque[rows[:-1], columns[:-1]].any() and costmap.cost[cell] == UNKNOWN
        else None
    )


def _room_missing(scene: Scene, question: Question) -> bool:
    """Tell whether there has been no kitchen, no bedroom, or none of the thing's usual rooms."""
    seen = {room.kind for room in scene.rooms if room.confidence > 0.5}
    # An open plan is named for one of its uses, so its corners count too.
    seen |= {
        ROOM_TYPES[int(np.argmax(o.room_chances))]
        for o in scene.objects
        if max(o.room_chances) > 0.5
    }
    usual = {
        room
        for room, p in zip(
            ROOM_TYPES, get_object_prior(question.target).room_probabilities, strict=True
        )
        if p > 0.9
    }
    return any(
        kinds and not kinds & seen
        for kinds in ({question.room} if question.room else usual, {"kitchen"}, {"bedroom"})
    )


def shut_room(scene: Scene, question: Question) -> bool:
    """Tell whether a shut door may hide a room that matters."""
    behind = [cell for door in scene.objects if (cell := _behind(door, scene))]
    if not behind:
        return False
    to_hollow = compute_distance_field(_hollows(scene), scene.costmap.resolution)
    return _room_missing(scene, question) or any(to_hollow[cell] < 1.0 for cell in behind)
