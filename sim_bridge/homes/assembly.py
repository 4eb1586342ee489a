"""Converts a home's plan to triangles."""

import math
import random
from dataclasses import replace

import numpy as np

from eqa_nav.geometry import Pose2D, Transform
from sim_bridge.builtin.scene import MeshPart, Scene, create_textured_quad
from sim_bridge.furniture.catalogue import load_model_parts
from sim_bridge.homes import room_shell, textures
from sim_bridge.homes.furniture_instances import FurnitureInstance
from sim_bridge.homes.plan import plan_home

_PICTURE_FRAME_COLORS = [(0.1, 0.1, 0.1), (0.4, 0.26, 0.15), (0.7, 0.56, 0.28)]


def build_home(seed: int, split: str | None = None) -> Scene:
    """Build the home that `describe_home` describes."""
    plan = plan_home(seed, split)
    rng = random.Random(f"finishes {seed}")
    parts = []
    for index, room in enumerate(plan.rooms):
        parts += room_shell.build_room_shell(
            room, [doorway for doorway in plan.doorways if index in doorway.rooms], rng
        )
    for doorway in plan.doorways:
        parts += room_shell.build_door_frame(doorway)
    for window in plan.windows:
        parts += _build_world_parts(window, 0, rng)
    for instance, (_, furniture) in enumerate(plan.furniture, 1):
        parts += _build_world_parts(furniture, instance, rng)
    return Scene(parts, *plan.build_ground_truth())


def _build_world_parts(
    furniture: FurnitureInstance, instance: int, rng: random.Random
) -> list[MeshPart]:
    world_from_model = Transform.from_pose(
        Pose2D(furniture.x, furniture.y, furniture.quarter_turns * math.pi / 2), furniture.z
    )
    parts = build_furniture_parts(furniture, rng)
    return [replace(part.apply_transform(world_from_model), instance=instance) for part in parts]


def build_furniture_parts(furniture: FurnitureInstance, rng: random.Random) -> list[MeshPart]:
    """Return the painted parts of `furniture`, in its model's frame."""
    size = width, depth, height = furniture.model.size
    rgb = np.array(furniture.paint.rgb if furniture.paint else (1.0, 1.0, 1.0))
    match furniture.model.name:
        case "window":
            return room_shell.build_window(size, rng)
        case "picture":
            canvas = room_shell.build_image_panel(size, textures.generate_landscape_texture(rng))
            return [
                canvas,
                *room_shell.build_frame_bars(size, 0.04, rng.choice(_PICTURE_FRAME_COLORS)),
            ]
        case "rug":
            texture = textures.generate_rug_texture(rgb, rng)
            return [
                create_textured_quad(
                    (-width / 2, -depth / 2, height), (width, 0, 0), (0, depth, 0), texture
                )
            ]
        case name:
            return [
                replace(part, color=rgb * np.asarray(part.color)) if painted else part
                for part, painted in load_model_parts(name)
            ]
