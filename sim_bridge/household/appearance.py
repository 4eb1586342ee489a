"""Builds an object's mesh, from a catalog model scaled to its box or from primitive shapes."""

import math
import zlib
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from eqa_nav.geometry import Pose2D, Transform
from sim_bridge.builtin.scene import MeshPart, box
from sim_bridge.furniture.catalogue import load_model_parts, load_split_models
from sim_bridge.household.simulated_object import SimulatedObject, get_object_design

_PAINT_COLORS = ((0.92, 0.92, 0.9), (0.7, 0.2, 0.18), (0.25, 0.38, 0.65), (0.55, 0.56, 0.58))
_WOOD_COLOR = (0.6, 0.44, 0.28)
_STEEL_COLOR = (0.75, 0.76, 0.78)
_DARK_COLOR = (0.1, 0.09, 0.08)
_LIQUID_COLORS = {"water": (0.55, 0.72, 0.88), "coffee": (0.2, 0.11, 0.05)}
_SEGMENT_COUNT = 20
_SPHERE_PROFILE = [
    (0.5 * math.sin(a), 0.5 - 0.5 * math.cos(a)) for a in np.linspace(0, math.pi, 11)
]
_PROFILES: dict[str, list[tuple[float, float]]] = {  # radius and height, in a unit box
    "ball": _SPHERE_PROFILE,
    "can": [(0, 0), (0.5, 0), (0.5, 1), (0, 1)],
    "cup": [(0, 0), (0.38, 0), (0.5, 1), (0.46, 1), (0.35, 0.08), (0, 0.08)],
    "plate": [(0, 0), (0.28, 0), (0.5, 1), (0.47, 1), (0.28, 0.3), (0, 0.3)],
    "bottle": [(0, 0), (0.5, 0), (0.5, 0.6), (0.2, 0.8), (0.2, 1), (0, 1)],
}


def build_object_parts(sim_object: SimulatedObject, split: str) -> list[MeshPart]:
    """Return the parts of `sim_object` for its current state, in the world frame."""
    design_row = get_object_design(sim_object.object_type)
    width, depth, height = (
        sim_object.size[[1, 0, 2]] if sim_object.quarter_turns % 2 else sim_object.size
    )
    if "model" in design_row and not (sim_object.open and "shape" in design_row):
        parts = _build_model_parts(sim_object, design_row["model"], split)
    else:
        color = (
            np.array(design_row.get("color", (72, 70, 66)))
            / 100
            * (0.7 if sim_object.cooked else 1)
        )
        parts = _build_primitive_parts(
            design_row.get("shape", "box"), color, sim_object, np.array([width, depth, height])
        )
    if sim_object.liquid and "move" in sim_object.affordances:
        parts.append(
            _revolve_profile(
                [(0.36, 0.7), (0, 0.7)],
                _LIQUID_COLORS.get(sim_object.liquid, _LIQUID_COLORS["water"]),
            )
        )
    world_from_object = Transform.from_pose(
        Pose2D(sim_object.center[0], sim_object.center[1], sim_object.quarter_turns * math.pi / 2),
        sim_object.low[2],
    )
    dirt_tint = (0.8, 0.72, 0.58) if sim_object.dirty else (1.0, 1.0, 1.0)
    return [
        replace(
            part,
            corners=part.corners * (width, depth, height),
            color=np.multiply(part.color, dirt_tint),
            instance=sim_object.instance,
        ).apply_transform(world_from_object)
        for part in parts
    ]


def _build_model_parts(sim_object: SimulatedObject, role: str, split: str) -> list[MeshPart]:
    """Return a catalog model's parts, scaled to the unit box."""
    models = load_split_models(split)[role]
    id_hash = zlib.crc32(sim_object.id.encode())
    model = models[id_hash % len(models)]
    paint = (
        _WOOD_COLOR if model.palette == "wood" else _PAINT_COLORS[id_hash // 8 % len(_PAINT_COLORS)]
    )
    return [
        replace(
            part,
            corners=part.corners / model.size,
            color=np.multiply(part.color, paint if painted else 1.0),
        )
        for part, painted in load_model_parts(model.name)
    ]


def _build_primitive_parts(
    shape: str, color: ArrayLike, sim_object: SimulatedObject, size: np.ndarray
) -> list[MeshPart]:
    """Build parts in the box from (-0.5, -0.5, 0) to (0.5, 0.5, 1), facing +y."""
    x, y, z = np.minimum(0.015 / np.maximum(size, 1e-3), 0.2)  # board thickness
    floor = box((-0.5, -0.5, 0), (0.5, 0.5, z), color)
    walls = [
        box((-0.5, -0.5, 0), (0.5, y - 0.5, 1), color),
        *(box((side, -0.5, 0), (side + x, 0.5, 1), color) for side in (-0.5, 0.5 - x)),
    ]
    match shape:
        case "none":
            return []
        case "board":
            return [floor]
        case "tray":
            return [floor, *walls, box((-0.5, 0.5 - y, 0), (0.5, 0.5, 1), color)]
        case "cupboard":
            shelf_fraction = get_object_design(sim_object.object_type)["shelf"]
            boards = [
                box((-0.5, -0.5, h - z), (0.5, 0.5 - y, h), color)
                for h in (max(shelf_fraction, z), 1)
            ]
            door = [
                box((x / 2 - 0.5, 0.5 - y, z / 2), (0.5 - x / 2, 0.5 + y / 3, 1 - z / 2), color),
                box((-3 * x, 0.5, 0.8 - z), (3 * x, 0.5 + 1.5 * y, 0.8), _STEEL_COLOR),
            ]
            return [floor, *walls, *boards, *(door if sim_object.hides_contents else [])]
        case "blade":
            grip = box(
                (-0.5, -0.3, 0),
                (-0.1, 0.3, 1),
                _DARK_COLOR if sim_object.object_type == "Knife" else color,
            )
            return [grip, box((-0.1, -0.5, 0.3), (0.5, 0.5, 0.6), color)]
        case "buttons":
            button_positions = [
                (a, b) for a in np.linspace(-0.4, 0.3, 6) for b in (-0.35, -0.1, 0.15)
            ]
            buttons = [
                box((a, b, 0.8), (a + 0.07, b + 0.18, 1), _STEEL_COLOR) for a, b in button_positions
            ]
            return [box((-0.5, -0.5, 0), (0.5, 0.5, 0.8), color), *buttons]
        case "tap":
            spout = box((-x, -0.5, 1 - 2 * z), (x, 0.5, 1), color)
            return [box((-x, -0.5, 0), (x, 2 * y - 0.5, 1), color), spout]
        case "pan":
            handle = box((0.45, -0.05, 0.7), (1.0, 0.05, 1), _DARK_COLOR)
            return [_revolve_profile(_PROFILES["cup"], color), handle]
        case "fruit":
            stalk = _revolve_profile(
                [(0.2, 0.96), (0.04, 1), (0.03, 1.12), (0, 1.12)], (0.2, 0.4, 0.12)
            )
            return [_revolve_profile(_SPHERE_PROFILE, color), stalk]
        case "loaf":
            part = _revolve_profile(_SPHERE_PROFILE, color, noise_amplitude=0.12)
            centered = 2 * (part.corners - (0, 0, 0.5))
            return [
                replace(part, corners=np.sign(centered) * np.abs(centered) ** 0.6 / 2 + (0, 0, 0.5))
            ]
        case "leafy" | "lumpy":
            return [
                _revolve_profile(
                    _SPHERE_PROFILE, color, noise_amplitude=0.3 if shape == "leafy" else 0.1
                )
            ]
        case "box":
            return [box((-0.5, -0.5, 0), (0.5, 0.5, 1), color)]
    return [_revolve_profile(_PROFILES[shape], color)]


def _revolve_profile(
    profile: ArrayLike, color: ArrayLike, noise_amplitude: float = 0.0
) -> MeshPart:
    """Revolve `profile`, (radius, height) pairs, about z, with noise in color and radius."""
    radii, heights = np.array(profile, float).T
    angles = np.arange(_SEGMENT_COUNT) * math.tau / _SEGMENT_COUNT
    noise = np.random.default_rng(0).uniform(
        -noise_amplitude, noise_amplitude, (len(radii), _SEGMENT_COUNT, 1)
    )
    ring = np.stack([np.cos(angles), np.sin(angles), 0 * angles], -1)
    points = radii[:, None, None] * ring * (1 + noise / 3) + heights[:, None, None] * (0, 0, 1)
    slope = np.gradient(np.stack([heights, -radii], -1), axis=0)
    normals = slope[:, None, :1] * ring + slope[:, None, 1:] * (0, 0, 1)
    index = np.arange(len(radii) * _SEGMENT_COUNT).reshape(-1, _SEGMENT_COUNT)
    a = index[:-1]
    b = np.roll(index[:-1], 1, 1)
    c = np.roll(index[1:], 1, 1)
    d = index[1:]
    faces = np.concatenate(
        [np.stack(corners, -1).reshape(-1, 3) for corners in ((a, b, c), (a, c, d))]
    )
    colors = (np.asarray(color) * (1 + noise)).clip(0, 1)
    face_attributes = [values.reshape(-1, 3)[faces] for values in (points, colors, normals)]
    return MeshPart(face_attributes[0], face_attributes[1], normals=face_attributes[2])
