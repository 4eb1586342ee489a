"""Generates a home's layout and furniture from its seed, without loading meshes."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from sim_bridge.homes.arrangement import RoomArrangement
from sim_bridge.homes.furniture_instances import FurnitureInstance, FurnitureSampler
from sim_bridge.homes.layout import Doorway, RoomLayout, sample_home_layout, sample_room_types
from sim_bridge.homes.room_templates import add_furniture, furnish_room
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom
from sim_bridge.splits import get_seed_split

_MAX_ROOM_ATTEMPTS = 6


@dataclass(frozen=True)
class HomePlan:
    """A furnished home. An object's instance ID is its 1-based index in `furniture`."""

    rooms: list[RoomLayout]
    doorways: list[Doorway]
    furniture: list[tuple[int, FurnitureInstance]]  # each with the index of its room
    windows: list[FurnitureInstance]

    def build_ground_truth(
        self,
    ) -> tuple[tuple[GroundTruthObject, ...], tuple[GroundTruthRoom, ...]]:
        """Return the ground-truth objects and rooms."""
        objects = []
        for instance, (room_index, furniture) in enumerate(self.furniture, 1):
            min_x, min_y, max_x, max_y = furniture.footprint
            low = (min_x, min_y, furniture.z)
            high = (max_x, max_y, furniture.max_z)
            objects.append(
                GroundTruthObject(
                    instance, furniture.model.category, furniture.color, room_index, low, high
                )
            )
        return tuple(objects), tuple(
            GroundTruthRoom.from_bounds(room.room_type, *room.floor) for room in self.rooms
        )


def describe_home(
    seed: int, split: str | None = None
) -> tuple[tuple[GroundTruthObject, ...], tuple[GroundTruthRoom, ...]]:
    """Return the ground-truth objects and rooms of `home:SEED`, without loading meshes."""
    return plan_home(seed, split).build_ground_truth()


def plan_home(seed: int, split: str | None = None) -> HomePlan:
    """Lay out and furnish a home with the models of `split`, or of the seed's split if None."""
    seed_split = get_seed_split(seed)
    sampler = FurnitureSampler(seed_split if split is None else split, random.Random(int(seed)))
    room_types = sample_room_types(sampler.rng)
    arrangements: list[RoomArrangement] = []
    while not arrangements:
        rooms, doorways = sample_home_layout(room_types, sampler.rng)
        arrangements = _furnish_essentials(rooms, doorways, sampler)
    _add_extras(arrangements, sampler)
    _add_surface_objects(arrangements, sampler)
    placed = [
        (index, furniture)
        for index, room in enumerate(arrangements)
        for furniture in room.furniture
    ]
    return HomePlan(
        rooms,
        doorways,
        [(index, furniture) for index, furniture in placed if furniture.model.category != "window"],
        [furniture for _, furniture in placed if furniture.model.category == "window"],
    )


@cache
def _load_extras() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_name("extras.yaml").read_text())


def _furnish_essentials(
    rooms: list[RoomLayout], doorways: list[Doorway], sampler: FurnitureSampler
) -> list[RoomArrangement]:
    """Furnish every room, or return [] if the required furniture of one does not fit."""
    arrangements = []
    for index, room in enumerate(rooms):
        room_doorways = [doorway for doorway in doorways if index in doorway.rooms]
        for _ in range(_MAX_ROOM_ATTEMPTS):
            arrangement = RoomArrangement(
                room, room_doorways, rooms[:index] + rooms[index + 1 :], sampler.rng
            )
            if furnish_room(arrangement, sampler):
                arrangements.append(arrangement)
                break
        else:
            return []
    return arrangements


def _add_extras(rooms: list[RoomArrangement], sampler: FurnitureSampler) -> None:
    rng = sampler.rng
    for room in rooms:
        for role, probability in _load_extras()["each_room"][room.room_type].items():
            if rng.random() < probability:
                add_furniture(room, sampler, role)
    existing_categories = {
        furniture.model.category for room in rooms for furniture in room.furniture
    }
    for role, (probability, room_types) in _load_extras()["one_room"].items():
        if role not in existing_categories and rng.random() < probability:
            for room in rng.sample(rooms, len(rooms)):
                if room.room_type in room_types and add_furniture(room, sampler, role):
                    break


def _add_surface_objects(rooms: list[RoomArrangement], sampler: FurnitureSampler) -> None:
    rng = sampler.rng
    for role, (probability, categories) in _load_extras()["on_surfaces"].items():
        if rng.random() < probability:
            surface_object = sampler.sample_furniture(role)
            # Sample the room first, to avoid a bias toward the room with the most tables.
            for room in rng.sample(rooms, len(rooms)):
                supports = [
                    furniture
                    for furniture in room.furniture
                    if furniture.model.category in categories and not furniture.z
                ]
                if any(
                    room.place_on_support(support, surface_object)
                    for support in rng.sample(supports, len(supports))
                ):
                    break
