"""Places groups of furniture in a room while keeping it traversable.

In a group's frame, the wall lies along y = 0 and the room is toward +y.
"""

import math
import random
from collections.abc import Sequence

import cv2
import numpy as np

from sim_bridge.homes.furniture_instances import RUG_THICKNESS_M, FurnitureInstance
from sim_bridge.homes.layout import DOOR_HEIGHT_M, WALL_THICKNESS_M, Doorway, Rect, RoomLayout

MIN_PASSAGE_WIDTH_M = 0.76  # Of the path to a doorway or to the front of furniture.
_DOOR_APPROACH_M = 0.9
_WALL_MARGIN_M = 0.02  # Leaves space for the baseboard.
_HEADROOM_M = 1.35  # Objects mounted higher do not narrow a passage.
_CELL_SIZE_M = 0.05
_MIN_FREE_AREA_M2 = 0.8  # Area in which a person can stand clear of all furniture.
_MAX_ATTEMPTS = 24
_MAX_SUPPORT_ATTEMPTS = 6  # Positions sampled for an object on a support surface.
_DOOR_MARGIN_M = 0.08  # Added around a doorway's approach area.
_SUPPORT_EDGE_MARGIN_M = 0.03  # From an object to the edge of its support.
_OBJECT_SPACING_M = 0.02  # Between objects on a support.
_ACCESS_TOLERANCE_M = 0.2  # The free region must come this close to a front clearance area.
_OFFSET_PER_ATTEMPT_M = 0.04  # Growth of the sampling range around the room's center.


class RoomArrangement:
    """The furniture placed so far in one room. A group is added atomically."""

    def __init__(
        self,
        room: RoomLayout,
        doorways: Sequence[Doorway],
        other_rooms: Sequence[RoomLayout],
        rng: random.Random,
    ) -> None:
        self.room_type = room.room_type
        self.floor = room.floor
        self.furniture: list[FurnitureInstance] = []
        self._doorways = doorways
        self._other_rooms = other_rooms
        self._rng = rng
        self._usable_bounds = room.floor.expand_bounds(-_WALL_MARGIN_M, -_WALL_MARGIN_M)
        # Each volume is a rectangle with its minimum and maximum z.
        self._occupied_volumes: list[tuple[Rect, float, float]] = []
        self._keep_out_volumes = [
            (
                doorway.get_approach_area(_DOOR_APPROACH_M).expand_bounds(
                    _DOOR_MARGIN_M, _DOOR_MARGIN_M
                ),
                0.0,
                DOOR_HEIGHT_M,
            )
            for doorway in doorways
        ]

    def get_wall_distance(self, wall_index: int) -> float:
        """Return the distance (m) to the opposite wall. `wall_index` 0 is the wall at minimum y."""
        min_x, min_y, max_x, max_y = self._usable_bounds
        return max_x - min_x if wall_index % 2 else max_y - min_y

    def place_against_wall(
        self, group: Sequence[FurnitureInstance], wall_index: int | None = None
    ) -> list[FurnitureInstance]:
        """Place `group` along wall `wall_index`, or along a random wall if that is None.

        Return the placed group, or an empty list if it does not fit.
        """
        group_min_x = min(furniture.footprint.min_x for furniture in group)
        group_max_x = max(furniture.footprint.max_x for furniture in group)
        for _ in range(_MAX_ATTEMPTS if wall_index is None else _MAX_ATTEMPTS // 4):
            quarter_turns = self._rng.randrange(4) if wall_index is None else wall_index
            free_length_m = self.get_wall_distance(quarter_turns + 1) - (group_max_x - group_min_x)
            # Floor furniture often stands in a corner, but wall-mounted objects never hang there.
            fraction = self._rng.uniform(0.1, 0.9) if group[0].z else self._rng.uniform(-0.25, 1.25)
            offset_m = (
                min(max(fraction, 0.0), 1.0) * free_length_m
                - group_min_x
                - self.get_wall_distance(quarter_turns + 1) / 2
            )
            placed = [
                furniture.apply_transform(
                    offset_m, -self.get_wall_distance(quarter_turns) / 2
                ).apply_transform(*self.floor.center, quarter_turns)
                for furniture in group
            ]
            if free_length_m >= 0 and self._try_add_group(placed):
                return placed
        return []

    def place_near_center(self, group: Sequence[FurnitureInstance]) -> list[FurnitureInstance]:
        """Place `group`, defined around the origin, away from the walls; return [] on failure."""
        x, y = self.floor.center
        for attempt in range(_MAX_ATTEMPTS):
            max_offset_m = _OFFSET_PER_ATTEMPT_M * attempt
            dx, dy = (
                self._rng.uniform(-max_offset_m, max_offset_m),
                self._rng.uniform(-max_offset_m, max_offset_m),
            )
            quarter_turns = self._rng.randrange(4)
            placed = [
                furniture.apply_transform(x + dx, y + dy, quarter_turns) for furniture in group
            ]
            if self._try_add_group(placed):
                return placed
        return []

    def place_relative_to_anchor(
        self, anchor: FurnitureInstance, furniture: FurnitureInstance
    ) -> bool:
        """Place `furniture`, defined in the frame of `anchor`. Return whether it fits."""
        return self._try_add_group(
            [furniture.apply_transform(anchor.x, anchor.y, anchor.quarter_turns)]
        )

    def place_on_support(self, support: FurnitureInstance, furniture: FurnitureInstance) -> bool:
        """Place `furniture` on `support` with the same orientation. Return whether it fits."""
        max_offset_x = (support.width - furniture.width) / 2 - _SUPPORT_EDGE_MARGIN_M
        max_offset_y = (support.depth - furniture.depth) / 2 - _SUPPORT_EDGE_MARGIN_M
        support_z = support.z + support.model.support_height_m
        for _ in range(_MAX_SUPPORT_ATTEMPTS if min(max_offset_x, max_offset_y) > 0 else 0):
            x, y = (
                self._rng.uniform(-max_offset_x, max_offset_x),
                self._rng.uniform(0, max_offset_y),
            )
            placed = furniture.apply_transform(x, y, z=support_z).apply_transform(
                support.x, support.y, support.quarter_turns
            )
            obstacles = [
                volume for volume in self._occupied_volumes if volume[0] is not support.footprint
            ]
            if not _intersects_volumes(
                placed.footprint.expand_bounds(_OBJECT_SPACING_M, _OBJECT_SPACING_M),
                support_z,
                placed.max_z,
                obstacles,
            ):
                self._register_furniture(placed)
                return True
        return False

    def _try_add_group(self, group: Sequence[FurnitureInstance]) -> bool:
        if all(map(self._can_place_furniture, group)) and (
            all(furniture.z for furniture in group)
            or self._is_traversable([*self.furniture, *group])
        ):
            for furniture in group:
                self._register_furniture(furniture)
            return True
        return False

    def _register_furniture(self, furniture: FurnitureInstance) -> None:
        self.furniture.append(furniture)
        if furniture.max_z > RUG_THICKNESS_M:
            self._occupied_volumes.append((furniture.footprint, furniture.z, furniture.max_z))
        if furniture.front_clearance_m:
            self._keep_out_volumes.append(
                (_get_front_clearance_area(furniture), furniture.z, furniture.max_z)
            )

    def _can_place_furniture(self, furniture: FurnitureInstance) -> bool:
        if not self._usable_bounds.contains_rect(furniture.footprint):
            return False
        if furniture.max_z <= RUG_THICKNESS_M:
            rugs = [other for other in self.furniture if other.max_z <= RUG_THICKNESS_M]
            return not any(furniture.footprint.overlaps_rect(rug.footprint) for rug in rugs)
        if _intersects_volumes(
            furniture.footprint,
            furniture.z,
            furniture.max_z,
            self._occupied_volumes + self._keep_out_volumes,
        ):
            return False
        if furniture.model.category == "window":
            exterior_area = furniture.get_front_area(-10 * WALL_THICKNESS_M, 0.0)
            if any(exterior_area.overlaps_rect(other.floor) for other in self._other_rooms):
                return False
        return not furniture.front_clearance_m or (
            self._usable_bounds.contains_rect(_get_front_clearance_area(furniture))
            and not _intersects_volumes(
                _get_front_clearance_area(furniture),
                furniture.z,
                furniture.max_z,
                self._occupied_volumes,
            )
        )

    def _is_traversable(self, instances: Sequence[FurnitureInstance]) -> bool:
        """Return whether a passage-wide square can reach all doorways and furniture fronts."""
        half_width_m = MIN_PASSAGE_WIDTH_M / 2
        area = self._usable_bounds.expand_bounds(-half_width_m, -half_width_m)

        def rect_to_slices(rect: Rect) -> tuple[slice, slice]:
            min_x, max_x = ((x - area.min_x) / _CELL_SIZE_M for x in (rect.min_x, rect.max_x))
            min_y, max_y = ((y - area.min_y) / _CELL_SIZE_M for y in (rect.min_y, rect.max_y))
            return (
                slice(max(math.ceil(min_y), 0), max(math.floor(max_y) + 1, 0)),
                slice(max(math.ceil(min_x), 0), max(math.floor(max_x) + 1, 0)),
            )

        free_mask = np.ones([axis.stop for axis in rect_to_slices(area)], np.uint8)
        for furniture in instances:
            if furniture.max_z > RUG_THICKNESS_M and furniture.z < _HEADROOM_M:
                free_mask[
                    rect_to_slices(furniture.footprint.expand_bounds(half_width_m, half_width_m))
                ] = 0
        _, regions = cv2.connectedComponents(free_mask, connectivity=4)
        goals = [
            doorway.get_approach_area(_DOOR_APPROACH_M + half_width_m).expand_bounds(
                -half_width_m, -half_width_m
            )
            for doorway in self._doorways
        ]
        region = regions[rect_to_slices(goals[0])].max()
        goals += [
            _get_front_clearance_area(furniture).expand_bounds(
                _ACCESS_TOLERANCE_M, _ACCESS_TOLERANCE_M
            )
            for furniture in instances
            if furniture.front_clearance_m and not furniture.z
        ]
        connected = regions == region
        return bool(
            region
            and np.count_nonzero(connected) * _CELL_SIZE_M**2 >= _MIN_FREE_AREA_M2
            and all(connected[rect_to_slices(goal)].any() for goal in goals)
        )


def _get_front_clearance_area(furniture: FurnitureInstance) -> Rect:
    return furniture.get_front_area(
        furniture.depth / 2, furniture.depth / 2 + furniture.front_clearance_m
    )


def _intersects_volumes(
    rect: Rect, min_z: float, max_z: float, volumes: Sequence[tuple[Rect, float, float]]
) -> bool:
    return any(
        min_z < top and bottom < max_z and rect.overlaps_rect(other)
        for other, bottom, top in volumes
    )
