"""Finds a named object in a route's frames with the detector."""

import math
from functools import partial

import numpy as np

from eqa_nav.errors import ParameterError
from eqa_nav.job import DetectionTargets
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.perception.detector import Detector
from eqa_nav.perception.keyframes import LazyKeyframe
from eqa_nav.routes.destination import Destination
from eqa_nav.routes.route import Route
from eqa_nav.settings import Settings

_MIN_MATCH_PROBABILITY = 0.3  # For an object fused from several views.
_MIN_BOX_SCORE = 0.15  # For a single detection, on a route without depth.
_MAX_SEARCHED_IMAGES = 120  # Evenly spaced, on a route without depth.
_MIN_LISTED_CONFIDENCE = 0.5  # For an object to be listed in the not-found message.


def find_object(route: Route, name: str, settings: Settings, detector: Detector) -> Destination:
    """Return the most probable object called `name`. Raise ParameterError if there is none."""
    if not route.has_depth:
        return _find_object_in_images(route, name, detector)
    memory = SceneMemory(
        settings.with_overrides(correct_drift=False, thorough=False, memory=""), detector
    )
    memory.set_detection_targets("route", DetectionTargets((name,), presupposed=False))
    for index, base in enumerate(route.base_poses):
        depth = route.read_depth(index).subsample_for_mapping()
        memory.add_keyframe(
            LazyKeyframe(
                depth, partial(route.read_frame, index), base, index == route.frame_count - 1
            )
        )
    scene = memory.build_scene()
    objects = scene.objects if scene else ()
    best_match = max(objects, key=lambda scene_object: scene_object.match, default=None)
    if best_match is None or best_match.match < _MIN_MATCH_PROBABILITY:
        observed_labels = sorted(
            {
                scene_object.label
                for scene_object in objects
                if scene_object.confidence > _MIN_LISTED_CONFIDENCE
            }
        )
        hint = f" It shows: {', '.join(observed_labels)}." if observed_labels else ""
        raise ParameterError(f"No {name} was seen along the route.{hint}")
    view = memory.get_view(best_match.views[0].view)
    assert view is not None
    pose_errors = [
        np.abs(camera.matrix - view.odom_from_camera.matrix).max() for camera in route.camera_poses
    ]
    pixel = _get_box_center_px(np.array(best_match.views[0].box), route)
    return Destination(
        f"the {name}", int(np.argmin(pose_errors)), pixel, True, np.array(best_match.position)
    )


def _find_object_in_images(route: Route, name: str, detector: Detector) -> Destination:
    text_embeddings = detector.embed([name])
    candidates = []
    for index in range(
        0, route.frame_count, max(math.ceil(route.frame_count / _MAX_SEARCHED_IMAGES), 2)
    ):
        proposals = detector.propose(route.read_color(index))
        scores = proposals.scores(text_embeddings)[:, 0]
        candidates.append(
            (
                float(scores.max()),
                index,
                _get_box_center_px(proposals.boxes[scores.argmax()], route),
            )
        )
    score, frame_index, pixel = max(candidates)
    if score < _MIN_BOX_SCORE:
        raise ParameterError(f"No {name} was seen along the route.")
    return Destination(f"the {name}", frame_index, pixel, True)


def _get_box_center_px(box: np.ndarray, route: Route) -> tuple[int, int]:
    x, y = ((box[:2] + box[2:]) / 2 * np.subtract(route.image_size, 1)).tolist()
    return round(x), round(y)
