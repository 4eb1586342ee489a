"""A home's rooms and doorways: two rows of rectangles, adjacent or separated by a hallway."""

from __future__ import annotations

import itertools
import random
from dataclasses import dataclass
from typing import NamedTuple

WALL_THICKNESS_M = 0.12  # Between two rooms.
CEILING_HEIGHT_M = 2.5
DOOR_HEIGHT_M = 2.05
_CORNER_MARGIN_M = 0.15  # Minimum wall length between a doorway and a corner.

_SIDE_RANGES_M = {  # minimum and maximum side length
    "living room": (4.2, 5.6),
    "kitchen": (3.3, 4.3),
    "bedroom": (3.6, 4.5),
    "bathroom": (2.5, 3.1),
    "dining room": (3.7, 4.4),
    "office": (3.0, 3.8),
    "laundry room": (2.1, 2.7),
}
# Doorways are preferred between rooms with a low cost of walking through them.
_TRANSIT_COSTS = {"hallway": 0, "living room": 1, "dining room": 2, "kitchen": 3, "office": 5}
_PRIVATE_ROOM_COST = 9  # Transit cost of all other room types.
_MAX_EXTRA_DOORWAY_COST = 6  # Only cheaper doorways are added to the spanning tree.
_EXTRA_DOORWAY_PROBABILITY = 0.6
_HALLWAY_PROBABILITY = 0.5  # For a home in which a hallway is optional.
_OPTIONAL_HALLWAY_ROOM_COUNT = 5  # Homes with at least this many rooms may have a hallway.
_REQUIRED_HALLWAY_ROOM_COUNT = 7  # Homes with at least this many rooms always have one.


class Rect(NamedTuple):
    """An axis-aligned rectangle on the floor."""

    min_x: float
    min_y: float
    max_x: float
    max_y: float

    @property
    def center(self) -> tuple[float, float]:
        """The center point."""
        return (self.min_x + self.max_x) / 2, (self.min_y + self.max_y) / 2

    def expand_bounds(self, dx: float, dy: float) -> Rect:
        """Return a copy with the edges moved outward by `dx` and `dy` (m)."""
        return Rect(self.min_x - dx, self.min_y - dy, self.max_x + dx, self.max_y + dy)

    def overlaps_rect(self, other: Rect) -> bool:
        """Return whether the intersection with `other` is more than an edge."""
        return (
            self.min_x + 1e-6 < other.max_x
            and other.min_x + 1e-6 < self.max_x
            and self.min_y + 1e-6 < other.max_y
            and other.min_y + 1e-6 < self.max_y
        )

    def contains_rect(self, other: Rect) -> bool:
        """Return whether `other` lies entirely inside."""
        return (
            self.min_x - 1e-6 < other.min_x
            and other.max_x < self.max_x + 1e-6
            and self.min_y - 1e-6 < other.min_y
            and other.max_y < self.max_y + 1e-6
        )


@dataclass(frozen=True)
class RoomLayout:
    """A room's type and the floor between its walls."""

    room_type: str
    floor: Rect


@dataclass(frozen=True)
class Doorway:
    """An opening through the wall between two rooms."""

    rooms: tuple[int, int]
    opening: Rect

    @property
    def is_along_x(self) -> bool:
        """Whether its wall runs along x."""
        return self.opening.max_x - self.opening.min_x > self.opening.max_y - self.opening.min_y

    def get_approach_area(self, depth_m: float) -> Rect:
        """Return the floor within `depth_m` of the opening, on both sides."""
        return (
            self.opening.expand_bounds(0, depth_m)
            if self.is_along_x
            else self.opening.expand_bounds(depth_m, 0)
        )


def sample_room_types(rng: random.Random) -> list[str]:
    """Sample the types of 3 to 8 rooms."""
    room_count = rng.choice([3, 4, 4, 5, 5, 6, 6, 7, 7, 8])
    room_types = ["living room", "kitchen", "bedroom", "bathroom"][:room_count]
    if room_count >= _REQUIRED_HALLWAY_ROOM_COUNT or (
        room_count >= _OPTIONAL_HALLWAY_ROOM_COUNT and rng.random() < _HALLWAY_PROBABILITY
    ):
        room_types.append("hallway")
    optional_types = ["dining room", "office", "bedroom", "laundry room"]
    return room_types + rng.sample(optional_types, room_count - len(room_types))


def sample_home_layout(
    room_types: list[str], rng: random.Random
) -> tuple[list[RoomLayout], list[Doorway]]:
    """Sample a layout in which no path has to cross a bedroom or a bathroom."""
    while True:
        rooms = _sample_rooms(room_types, rng)
        if doorways := _connect_rooms(rooms, rng):
            return rooms, doorways


def _sample_rooms(room_types: list[str], rng: random.Random) -> list[RoomLayout]:
    shuffled_types = [room_type for room_type in room_types if room_type != "hallway"]
    rng.shuffle(shuffled_types)
    row_spacing_m = (
        rng.uniform(1.5, 1.9) + 2 * WALL_THICKNESS_M
        if "hallway" in room_types
        else WALL_THICKNESS_M
    )
    row_end_x = [0.0, rng.uniform(0.0, 1.5)]
    rooms = []
    for room_type in shuffled_types:
        row = row_end_x.index(min(row_end_x))
        width = rng.uniform(*_SIDE_RANGES_M[room_type])
        depth = rng.uniform(*_SIDE_RANGES_M[room_type])
        min_y = row_spacing_m if row else -depth
        rooms.append(
            RoomLayout(
                room_type, Rect(row_end_x[row], min_y, row_end_x[row] + width, min_y + depth)
            )
        )
        row_end_x[row] += width + WALL_THICKNESS_M
    if "hallway" in room_types:
        min_x = max(0.0, min(room.floor.max_x for room in rooms) - 2.2)
        max_x = max(room.floor.min_x for room in rooms) + 2.1
        rooms.append(
            RoomLayout(
                "hallway", Rect(min_x, WALL_THICKNESS_M, max_x, row_spacing_m - WALL_THICKNESS_M)
            )
        )
    if rng.random() < 0.5:
        rooms = [RoomLayout(room.room_type, _transpose_rect(room.floor)) for room in rooms]
    return rooms


def _transpose_rect(rect: Rect) -> Rect:
    return Rect(rect.min_y, rect.min_x, rect.max_y, rect.max_x)


def _connect_rooms(rooms: list[RoomLayout], rng: random.Random) -> list[Doorway]:
    """Return a spanning tree of doorways plus a few extra ones, or [] if none exists."""
    candidates = []
    for (i, first_room), (j, second_room) in itertools.combinations(enumerate(rooms), 2):
        if opening := _sample_opening(first_room.floor, second_room.floor, rng):
            cost = _TRANSIT_COSTS.get(
                first_room.room_type, _PRIVATE_ROOM_COST
            ) + _TRANSIT_COSTS.get(second_room.room_type, _PRIVATE_ROOM_COST)
            candidates.append((cost + rng.random(), Doorway((i, j), opening)))
    candidates.sort(key=lambda candidate: candidate[0])
    connected = {[room.room_type for room in rooms].index("living room")}
    doorways = []
    while len(connected) < len(rooms):
        for _, doorway in candidates:
            connected_ends = connected.intersection(doorway.rooms)
            if len(connected_ends) == 1 and rooms[connected_ends.pop()].room_type in _TRANSIT_COSTS:
                connected.update(doorway.rooms)
                doorways.append(doorway)
                break
        else:
            return []
    extra_doorways = [
        doorway
        for cost, doorway in candidates
        if cost < _MAX_EXTRA_DOORWAY_COST and doorway not in doorways
    ]
    return doorways + [
        doorway for doorway in extra_doorways if rng.random() < _EXTRA_DOORWAY_PROBABILITY
    ]


def _sample_opening(a: Rect, b: Rect, rng: random.Random) -> Rect | None:
    """Sample an opening in the wall that `a` and `b` share, usually near one end."""
    for is_transposed, (p, q) in enumerate([(a, b), (_transpose_rect(a), _transpose_rect(b))]):
        min_y = min(p.max_y, q.max_y)
        max_y = max(p.min_y, q.min_y)
        width = rng.uniform(0.92, 1.0)
        min_start_x = max(p.min_x, q.min_x) + _CORNER_MARGIN_M
        max_start_x = min(p.max_x, q.max_x) - _CORNER_MARGIN_M - width
        if abs(max_y - min_y - WALL_THICKNESS_M) < 1e-6 and min_start_x <= max_start_x:
            min_x = min_start_x + (max_start_x - min_start_x) * rng.choice([0.0, 1.0, rng.random()])
            opening = Rect(min_x, min_y, min_x + width, max_y)
            return _transpose_rect(opening) if is_transposed else opening
    return None
