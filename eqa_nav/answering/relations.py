"""How two objects stand to each other, judged from their measured boxes."""

import math

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D
from eqa_nav.language.object_priors import FLAT_CATEGORIES, SURFACE_CATEGORIES, get_object_prior
from eqa_nav.mapping.scene import Scene, SceneObject

_NEAR = 0.8  # m between two boxes
_ON_FLOOR = 0.15  # m


def corners(item: SceneObject) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the low and high corner of its box."""
    half = np.array(item.extent) / 2
    return item.position - half, item.position + half


def gap(a: SceneObject, b: SceneObject) -> float:
    """Return the distance between two outlines on the floor."""
    apart = np.abs(np.subtract(a.position, b.position)) - np.add(a.extent, b.extent) / 2
    return float(np.linalg.norm(apart[:2].clip(0)))


def same_object(a: SceneObject, b: SceneObject) -> bool:
    """Tell whether two boxes are one thing, seen in parts or from two sides."""
    if 2 * math.dist(a.position, b.position) > math.hypot(*a.extent) + math.hypot(*b.extent) + 0.6:
        return False  # Most pairs in a home end here, cheaply.
    (low_a, high_a) = corners(a)
    (low_b, high_b) = corners(b)
    shared = (np.minimum(high_a, high_b) - np.maximum(low_a, low_b) + 0.16).clip(0).prod()
    return bool(shared > 0.25 * min(np.add(o.extent, 0.16).prod() for o in (a, b)))


def _soft(excess: float, scale: float) -> float:
    return float(np.exp(-((max(excess, 0.0) / scale) ** 2)))


def holds(relation: str, a: SceneObject, b: SceneObject, scene: Scene) -> float:
    """Rate "a is RELATION b" from 0 to 1. Sides are as seen from b's best view."""
    (low_a, high_a) = corners(a)
    (low_b, high_b) = corners(b)
    middle = np.array(a.position[:2])
    over = _soft(float(np.linalg.norm(middle - middle.clip(low_b[:2], high_b[:2]))), 0.22)
    smaller = max(a.extent[:2]) < max(b.extent[:2]) + 0.1
    regions = [scene.regions[scene.costmap.position_to_cell(*o.position[:2])] for o in (a, b)]
    match relation:
        case "on":
            raised = low_a[2] > max(low_b[2] + 0.12, _ON_FLOOR) or b.label in FLAT_CATEGORIES
            return over * smaller * raised * _soft(low_a[2] - high_b[2], 0.18)
        case "in":
            return over * smaller * _soft(high_a[2] - high_b[2], 0.1)
        case "above":
            return _soft(gap(a, b), 0.3) * float(low_a[2] > high_b[2] + 0.05)
        case "under":
            return _soft(gap(a, b), 0.3) * float(high_a[2] < b.position[2] + b.extent[2] / 3) * over
    level = _soft(max(low_a[2] - high_b[2], low_b[2] - high_a[2]), 0.3)
    stacked = max(holds("on", a, b, scene), holds("on", b, a, scene))
    near = (
        _soft(gap(a, b), _NEAR) * level * (1 - stacked) * (1.0 if len(set(regions)) == 1 else 0.2)
    )
    eye = scene.viewpoints[b.views[0].view]
    facing = Pose2D(
        b.position[0],
        b.position[1],
        float(np.arctan2(b.position[1] - eye.y, b.position[0] - eye.x)),
    )
    seen = facing.inverse() @ Pose2D(*middle.tolist())
    toward = {"left of": seen.y, "right of": -seen.y, "behind": seen.x, "in front of": -seen.x}
    length = max(float(np.hypot(seen.x, seen.y)), 1e-6)
    return near * (toward.get(relation, length) > 0.6 * length)


def related(relation: str, item: SceneObject, scene: Scene) -> dict[str, float]:
    """Name what is RELATION the item, each with the chance that there is one."""
    found: dict[str, float] = {}
    for other in scene.objects:
        twin = other is item or (other.label == item.label and same_object(other, item))
        if not twin and other.confidence > 0.1 and gap(other, item) < 2 * _NEAR:
            chance = other.confidence * holds(relation, other, item, scene)
            if other.label in ("door", "window") or (
                relation == "on" and get_object_prior(other.label).base_height_range_m[1] <= 0.2
            ):
                chance *= 0.2
            found[other.label] = max(chance, found.get(other.label, 0.0))
    return {name: chance for name, chance in found.items() if chance > 0.05}


def compute_support_probabilities(item: SceneObject, scene: Scene) -> dict[str, float]:
    """Name what the item may stand on or hang from, with chances."""
    if (base := corners(item)[0][2]) < _ON_FLOOR:
        return {"floor": 0.95}
    found: dict[str, float] = {}
    for other in scene.objects:
        if other is not item and other.label not in FLAT_CATEGORIES:
            usual = 1.0 if other.label in SURFACE_CATEGORIES else 0.2
            chance = usual * other.confidence * holds("on", item, other, scene)
            found[other.label] = max(chance, found.get(other.label, 0.0))
    found = {name: chance for name, chance in found.items() if chance > 0.05}
    if not found and base > 1.0 and min(item.extent[:2]) < 0.2:
        return {"wall": 0.8}
    if not found and get_object_prior(item.label).base_height_range_m[1] == 0:
        return {"floor": 0.6}
    total = sum(found.values()) + 0.15
    return {name: chance / total for name, chance in found.items()}
