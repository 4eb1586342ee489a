"""Converts a map's tracks into the objects that the other stages read."""

import time
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.object_tracking import ObjectTrack
from eqa_nav.mapping.room_classification import (
    LabeledPositions,
    compute_context_odds,
    compute_room_type_probabilities,
)
from eqa_nav.mapping.scene import ObjectView, SceneObject
from eqa_nav.mapping.semantic_map import SemanticMap
from eqa_nav.perception.label_scoring import LabelScorer

_MIN_PROBABILITY = 0.03  # Tracks with no more probable label or target are omitted.
_BEST_VIEW_COUNT = 4  # Views listed per object, in addition to the latest ones.


def _build_unlabeled_object(
    track: ObjectTrack, semantic_map: SemanticMap, now: float
) -> SceneObject:
    """Build the fields that change only with a new detection. `now` is the wall-clock time."""
    views = tuple(
        ObjectView(
            detection.view_id,
            tuple(detection.box.tolist()),
            detection.quality,
            now - semantic_map.views[detection.view_id].capture_time,
        )
        for detection in dict.fromkeys(
            [*track.detections[:_BEST_VIEW_COUNT], *track.latest_detections]
        )
    )
    position, extent, color = (
        tuple(values.tolist())
        for values in (
            (track.box_min + track.box_max) / 2,
            track.box_max - track.box_min,
            track.color_probabilities,
        )
    )
    return SceneObject("", 0.0, (), position, extent, color, (), views)


def build_scene_objects(
    semantic_map: SemanticMap, vocabulary: LabelScorer, costmap: Costmap, regions: NDArray[np.uint8]
) -> tuple[SceneObject, ...]:
    """Return an object, with its room probabilities, for each sufficiently probable track."""
    probabilities = np.array([track.label_probabilities for track in semantic_map.tracks]).reshape(
        -1, len(vocabulary.names)
    )
    retained_mask = (
        np.hstack([probabilities, probabilities @ vocabulary.target_matrix.T]).max(axis=1)
        > _MIN_PROBABILITY
    )
    tracks = list(compress(semantic_map.tracks, retained_mask))
    probabilities = probabilities[retained_mask]
    now = time.time()
    cache_entries = [
        track.cached_object or (b"", _build_unlabeled_object(track, semantic_map, now))
        for track in tracks
    ]
    positions = np.array([scene_object.position[:2] for _, scene_object in cache_entries]).reshape(
        -1, 2
    )

    def label_positions(label_probabilities: NDArray[np.float64]) -> LabeledPositions:
        return LabeledPositions(
            positions,
            [vocabulary.names[index] for index in label_probabilities.argmax(axis=1)],
            label_probabilities.max(axis=1),
        )

    odds = compute_context_odds(label_positions(probabilities), costmap, regions)
    odds = np.pad(odds, ((0, 0), (0, len(vocabulary.names) - odds.shape[1])), constant_values=1)
    posterior = probabilities * odds / (1 + (probabilities * (odds - 1)).sum(axis=1, keepdims=True))
    labeled_positions = label_positions(posterior)
    matches = np.minimum(posterior @ vocabulary.target_matrix.T, 1.0)
    room_probabilities = compute_room_type_probabilities(
        labeled_positions, costmap, regions, positions
    )
    beliefs = np.column_stack(
        [posterior.argmax(axis=1), labeled_positions.confidences, matches, room_probabilities]
    )
    objects = []
    for row, belief in enumerate(beliefs.astype(np.float32)):
        cached_key, scene_object = cache_entries[row]
        # Most objects are unchanged since the previous keyframe.
        if (key := belief.tobytes()) != cached_key:
            scene_object = replace(
                scene_object,
                label=labeled_positions.labels[row],
                confidence=float(labeled_positions.confidences[row]),
                matches=tuple(matches[row].tolist()),
                room_chances=tuple(room_probabilities[row].tolist()),
            )
            tracks[row].cached_object = key, scene_object
        objects.append(scene_object)
    return tuple(objects)
