"""The relative likelihood that each part of the map contains the question's target."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.language.object_priors import ROOM_PRIORS, ROOM_TYPES, get_object_prior
from eqa_nav.language.question import Question
from eqa_nav.mapping.room_classification import LabeledPositions, compute_room_type_probabilities
from eqa_nav.mapping.scene import Scene, SceneObject

_STRIDE_CELLS = 4
_MIN_RELEVANCE = 0.04  # A room may be misclassified, or may lead to the relevant one.
_MAX_RELEVANCE = 3.0
_VICINITY_RADIUS_M = 4.0  # Extent of an object's surroundings within its room.


def compute_question_relevance(scene: Scene, question: Question) -> NDArray[np.float32]:
    """Weight each cell by its room type. A cell without evidence has weight 1."""
    costmap = scene.costmap
    cells = np.moveaxis(
        np.mgrid[tuple(slice(0, cell_count, _STRIDE_CELLS) for cell_count in costmap.cost.shape)],
        0,
        -1,
    )
    positions = costmap.cells_to_positions(cells).reshape(-1, 2)
    room_probabilities = compute_room_type_probabilities(
        LabeledPositions.from_objects(scene.objects), costmap, scene.regions, positions
    )
    presence_by_room = (
        (np.array(ROOM_TYPES) == question.room) * 1.0
        if question.room
        else get_object_prior(question.target).room_probabilities
    )
    coarse_relevance = (
        (room_probabilities @ presence_by_room / (ROOM_PRIORS @ presence_by_room))
        .reshape(cells.shape[:2])
        .clip(_MIN_RELEVANCE, _MAX_RELEVANCE)
    )
    return cv2.resize(coarse_relevance.astype(np.float32), costmap.cost.shape[::-1]).astype(
        np.float32
    )


def compute_vicinity_mask(scene: Scene, scene_object: SceneObject) -> NDArray[np.float32]:
    """Return weight 1 for the cells near `scene_object` in its room, and 0 elsewhere."""
    costmap = scene.costmap
    row, column = costmap.position_to_cell(*scene_object.position[:2])
    nearby_mask = np.zeros(costmap.cost.shape, np.uint8)
    cv2.circle(nearby_mask, (column, row), round(_VICINITY_RADIUS_M / costmap.resolution), [1], -1)
    return (nearby_mask * (scene.regions == scene.regions[row, column])).astype(np.float32)
