"""Converts a ProcTHOR house to triangles and labels."""

import math
import random
from dataclasses import replace

import numpy as np

from eqa_nav.geometry import Pose2D, Transform
from sim_bridge.builtin.scene import Scene
from sim_bridge.homes.assembly import build_furniture_parts
from sim_bridge.procthor.furnishing import AssetPlacement, place_assets
from sim_bridge.procthor.house import ProcThorHouse
from sim_bridge.procthor.shell import build_house_shell
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom


def build_house(house: ProcThorHouse, split: str | None = None) -> Scene:
    """Build `house` with the models of `split` ("test" if None). Its outline seeds the paints."""
    seed = " ".join(f"{value:.2f}" for room in house.rooms for value in room.floor.bounds)
    rng = random.Random(seed)
    parts = build_house_shell(house, rng)
    objects = []
    for instance, placement in enumerate(place_assets(house, split or "test", seed), 1):
        world_from_model = Transform.from_pose(
            placement.pose @ Pose2D(yaw=-math.pi / 2), placement.z
        )
        for part in build_furniture_parts(placement.furniture, rng):
            corners = part.corners * np.array([placement.width_scale, 1, 1], np.float32)
            parts.append(
                replace(part, corners=corners, instance=instance).apply_transform(world_from_model)
            )
        objects.append(_build_ground_truth_object(placement, instance))
    rooms = (
        GroundTruthRoom(room.room_type, tuple(room.floor.exterior.coords[:-1]))
        for room in house.rooms
    )
    return Scene(parts, tuple(objects), tuple(rooms))


def _build_ground_truth_object(placement: AssetPlacement, instance: int) -> GroundTruthObject:
    min_x, min_y, max_x, max_y = placement.footprint.bounds
    model = placement.furniture.model
    low = (min_x, min_y, placement.z)
    high = (max_x, max_y, placement.z + model.size[2])
    return GroundTruthObject(
        instance, model.category, placement.furniture.color, placement.room_index, low, high
    )
