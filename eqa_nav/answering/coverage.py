"""Whether enough has been seen to say "no", or to give a count."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.answering.closed_doors import shut_room
from eqa_nav.language.object_priors import get_object_prior
from eqa_nav.language.question import Question
from eqa_nav.mapping.costmap import LETHAL, UNKNOWN, compute_distance_field
from eqa_nav.mapping.relevance import compute_question_relevance
from eqa_nav.mapping.scene import OBSERVED_UNLIT, Scene

_ENOUGH = 0.7  # of the relevant floor and furniture
_MIN_ROOM = 2.0
_MIN_DARK = 1.5
_MIN_OPENING = 3.0  # m^2
_BARE_FLOOR = 0.3  # its weight beside that of furniture and walls
_HALF_PASSAGE = 0.3  # m


@dataclass(frozen=True)
class SearchCoverage:
    """How much the detector has seen, in this job, of where the thing could be."""

    fraction: float
    coverage_failure: str  # what keeps it from being enough, or ""


def compute_detection_range(name: str, scene: Scene) -> float:
    """Return how far away such a thing is found: it must span about a twelfth of the image."""
    size = math.sqrt(math.prod(get_object_prior(name).size_range_m))
    return float(np.clip(6 * size / math.tan(scene.mount.horizontal_fov / 2), 1.6, 4.5))


def _openings(scene: Scene) -> NDArray[np.bool_]:
    """Mark the edges of the floor beyond which a robot's width leads into a large unknown."""
    cost = scene.costmap.cost
    cell = scene.costmap.resolution
    wide = compute_distance_field(cost == LETHAL, cell) > _HALF_PASSAGE
    _, parts, stats, _ = cv2.connectedComponentsWithStats((wide & (cost == UNKNOWN)).view(np.uint8))
    large = stats[:, cv2.CC_STAT_AREA] * cell**2 > _MIN_OPENING
    large[0] = False
    floor = cv2.morphologyEx(
        (wide & (cost != UNKNOWN)).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5))
    )
    return large[parts] & (cv2.dilate(floor, np.ones((3, 3))) > 0)


def compute_search_coverage(scene: Scene, question: Question) -> SearchCoverage:
    """Weigh each place by how likely its room is to hold the thing, and name any gap."""
    known = scene.costmap.cost != UNKNOWN
    area = scene.costmap.resolution**2
    relevance = compute_question_relevance(scene, question)
    likely = relevance > 1.2
    room_seen = (known & likely).sum() * area > _MIN_ROOM
    weights = known * (likely if question.room else relevance)
    reach = 10 * compute_detection_range(question.target, scene)
    weights = weights * np.where(scene.costmap.cost == LETHAL, 1, _BARE_FLOOR)
    seen = np.interp(scene.looked, (reach, 2 * reach), (1, 0))
    share = float((weights * seen).sum() / max(weights.sum(), 1e-9))
    matters = likely if question.room and room_seen else np.ones_like(known)
    if (known & matters & (scene.looked == OBSERVED_UNLIT)).sum() * area > _MIN_DARK:
        return SearchCoverage(share, "part of the home is too dark to see")
    unseen = bool(share < _ENOUGH or (_openings(scene) & matters).sum() > 5)
    if question.room and room_seen:
        return SearchCoverage(
            share, f"I have not seen all of the {question.room}" if unseen else ""
        )
    shut = shut_room(scene, question)
    if question.room:
        return SearchCoverage(
            0.0, f"I did not find the {question.room}{', and a door is shut' * shut}"
        )
    return SearchCoverage(
        share, "a door is shut" if shut else "I have not seen all of the home" * unseen
    )
