"""Substitutes a catalog model for each asset of a house.

The models differ in size from the assets, so each is shifted by the minimum distance that keeps it
in its room and clear of doorways and other furniture.
"""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import shapely
import yaml
from shapely import LineString, Point, Polygon

from eqa_nav.geometry import Pose2D
from sim_bridge.homes.furniture_instances import FurnitureInstance, FurnitureSampler
from sim_bridge.procthor.house import ProcThorAsset, ProcThorHouse
from sim_bridge.procthor.shell import WALL_INSET_M

_WALL_MARGIN_M = WALL_INSET_M + 0.02  # Minimum distance from a room's outline to furniture.
_WALL_SNAP_DISTANCE_M = 0.35  # Wall furniture within this distance is moved to the wall.
_DOOR_APPROACH_M = 0.6  # Kept clear on each side of a door.
_METERS_PER_FOOT = 0.3048  # A counter's name gives its size in feet.
_CANDIDATE_OFFSETS_M = sorted(
    ((x / 20, y / 20) for x in range(-12, 13) for y in range(-12, 13)),
    key=lambda offset: math.hypot(*offset),
)
_MAX_SHIFT_M = 0.6  # From an asset's position to its model's.
_MAX_COUNTER_SHIFT_M = 0.1  # The same, for a counter unit.
_COLLISION_RADIUS_M = 4.0  # Farther furniture is not checked for collisions.
_SUPPORT_COLLISION_RADIUS_M = 2.5  # The same, for objects on a support.
_MAX_CHAIR_OVERLAP_M2 = 0.1  # Allowed footprint overlap of a chair and a table.
_SUPPORT_HEIGHT_TOLERANCE_M = 0.02  # A child asset centered farther below the top is inside.
_MIN_BACKREST_HEIGHT_M = 0.2  # A model that rises this far above its support surface is a seat.
_SEAT_INSET_M = 0.2  # From an object on a seat to the seat's outline.
_MIN_COUNTER_LENGTH_M = 0.3  # Shorter counter segments are omitted.


@dataclass(frozen=True)
class AssetPlacement:
    """A model placed in the house. The x axis of `pose` points out of its front."""

    furniture: FurnitureInstance
    pose: Pose2D
    room_index: int
    z: float = 0.0
    width_scale: float = 1.0  # scale factor of the width

    @cached_property
    def footprint(self) -> Polygon:
        """The bounding polygon on the floor."""
        x, y = self.furniture.depth / 2, self.furniture.width * self.width_scale / 2
        corners = (self.pose @ Pose2D(a, b) for a, b in ((x, y), (-x, y), (-x, -y), (x, -y)))
        return Polygon([(corner.x, corner.y) for corner in corners])

    def apply_offset(self, forward_m: float, left_m: float) -> "AssetPlacement":
        """Return a copy translated by `forward_m` and `left_m` in its own frame."""
        return replace(self, pose=self.pose @ Pose2D(forward_m, left_m))

    def overlaps_placement(self, other: "AssetPlacement") -> bool:
        """Return whether the two boxes overlap. A chair may be partly under a table."""
        categories = self.furniture.model.category, other.furniture.model.category
        if (
            self.z >= other.z + other.furniture.model.support_height_m
            or other.z >= self.z + self.furniture.model.support_height_m
        ):
            return False
        if not self.footprint.intersects(other.footprint):
            return False
        is_chair_at_table = any("chair" in category for category in categories) and any(
            category in ("desk", "dining table") for category in categories
        )
        return self.footprint.intersection(other.footprint).area > (
            _MAX_CHAIR_OVERLAP_M2 if is_chair_at_table else 1e-4
        )


@cache
def _load_asset_table() -> list[dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_name("assets.yaml").read_text())


def find_asset_row(name: str) -> dict[str, Any] | None:
    """Return the row of assets.yaml for the asset `name`, or None if no model replaces it."""
    row = next((row for row in _load_asset_table() if re.search(row["pattern"], name.lower())), {})
    return row if "role" in row else None


def place_assets(house: ProcThorHouse, split: str, seed: str) -> list[AssetPlacement]:
    """Place every asset that has a model. Assets with the same name get the same appearance."""
    placer = _AssetPlacer(house, split, seed)
    supported_assets = [
        (asset, row) for asset in house.assets if (row := find_asset_row(asset.name))
    ]
    for asset, row in sorted(supported_assets, key=lambda pair: placer.compute_sort_key(*pair)):
        placer.add_asset(asset, row)
    return placer.placements


class _AssetPlacer:
    def __init__(self, house: ProcThorHouse, split: str, seed: str) -> None:
        self._house = house
        self._split = split
        self._seed = seed
        self._walls = shapely.union_all([wall.line for wall in house.walls])
        doors = [door.line.buffer(_DOOR_APPROACH_M, cap_style="flat") for door in house.doors]
        self._keep_out_area = shapely.union_all(
            [self._walls.buffer(_WALL_MARGIN_M - 0.001), *doors]
        )
        self._floor = shapely.union_all([room.floor.buffer(0.001) for room in house.rooms])
        shapely.prepare([self._keep_out_area, self._floor])
        self.placements: list[AssetPlacement] = []

    def compute_sort_key(
        self, asset: ProcThorAsset, row: dict[str, Any]
    ) -> tuple[bool, bool, float]:
        """Order counters first, then by decreasing footprint, with wall-mounted objects last."""
        furniture = self._sample_furniture(asset, row)
        return (
            row["role"] != "base cabinet",
            row.get("stands") == "hung",
            -furniture.width * furniture.depth,
        )

    def add_asset(self, asset: ProcThorAsset, row: dict[str, Any]) -> None:
        """Place `asset` and the objects on it, or omit them if there is no space."""
        rooms = self._house.rooms
        center = Point(asset.pose.x, asset.pose.y)
        room_index = min(range(len(rooms)), key=lambda index: rooms[index].floor.distance(center))
        requested = AssetPlacement(self._sample_furniture(asset, row), asset.pose, room_index)
        if row["role"] == "base cabinet":
            placements = [
                self._place_nearby(unit, _MAX_COUNTER_SHIFT_M)
                for unit in _generate_counter_units(requested, asset.name)
            ]
        else:
            if row.get("stands") == "hung":
                requested = replace(
                    requested, z=max(asset.height - requested.furniture.model.size[2] / 2, 0.0)
                )
            placements = [
                self._place_nearby(
                    self._snap_to_wall(requested) if "stands" in row else requested, _MAX_SHIFT_M
                )
            ]
        supports = [placement for placement in placements if placement]
        for child in asset.children:
            if supports and (
                row.get("seat") or child.height > 2 * asset.height - _SUPPORT_HEIGHT_TOLERANCE_M
            ):
                self._add_on_support(child, supports)

    def _sample_furniture(self, asset: ProcThorAsset, row: dict[str, Any]) -> FurnitureInstance:
        sampler = FurnitureSampler(self._split, random.Random(f"{self._seed} {asset.name}"))
        return (
            sampler.sample_picture()
            if row["role"] == "picture"
            else sampler.sample_furniture(row["role"])
        )

    def _snap_to_wall(self, placement: AssetPlacement) -> AssetPlacement:
        """Move `placement` against the wall behind it, if one is near."""
        wall_offset_m = placement.furniture.depth / 2 + _WALL_MARGIN_M
        probe_end = placement.pose @ Pose2D(-wall_offset_m - _WALL_SNAP_DISTANCE_M)
        center = Point(placement.pose.x, placement.pose.y)
        wall_intersection = self._walls.intersection(
            LineString([center, (probe_end.x, probe_end.y)])
        )
        return (
            placement
            if wall_intersection.is_empty
            else placement.apply_offset(wall_offset_m - wall_intersection.distance(center), 0.0)
        )

    def _place_nearby(self, requested: AssetPlacement, max_shift_m: float) -> AssetPlacement | None:
        neighbors = [
            other
            for other in self.placements
            if other.pose.distance_to(requested.pose) < _COLLISION_RADIUS_M
        ]
        for forward_m, left_m in _CANDIDATE_OFFSETS_M:
            if math.hypot(forward_m, left_m) > max_shift_m:
                break
            if requested.z and forward_m:
                continue
            placement = requested.apply_offset(forward_m, left_m)
            if (
                self._floor.contains(placement.footprint)
                and self._house.rooms[placement.room_index].floor.contains(
                    placement.footprint.centroid
                )
                and not self._keep_out_area.intersects(placement.footprint)
                and not any(map(placement.overlaps_placement, neighbors))
            ):
                self.placements.append(placement)
                return placement
        return None

    def _add_on_support(self, asset: ProcThorAsset, supports: list[AssetPlacement]) -> None:
        if (row := find_asset_row(asset.name)) is None:
            return
        furniture = self._sample_furniture(asset, row)
        support = min(supports, key=lambda candidate: candidate.pose.distance_to(asset.pose))
        # The object is aligned with the support, and clear of a seat's backrest and armrests.
        inset_m = (
            _SEAT_INSET_M
            if support.furniture.model.support_height_m
            < support.furniture.model.size[2] - _MIN_BACKREST_HEIGHT_M
            else 0.0
        )
        max_forward_m = max((support.furniture.depth - furniture.depth) / 2 - inset_m, 0.0)
        max_left_m = max(
            (support.furniture.width * support.width_scale - furniture.width) / 2 - inset_m, 0.0
        )
        offset = support.pose.inverse() @ asset.pose
        placement = AssetPlacement(
            furniture, support.pose, support.room_index, support.furniture.model.support_height_m
        )
        others = [
            other
            for other in self.placements
            if other.z and other.pose.distance_to(support.pose) < _SUPPORT_COLLISION_RADIUS_M
        ]
        for forward_m, left_m in _CANDIDATE_OFFSETS_M[::3]:
            shifted = placement.apply_offset(
                min(max(offset.x + forward_m, -max_forward_m), max_forward_m),
                min(max(offset.y + left_m, -max_left_m), max_left_m),
            )
            if not any(shifted.footprint.intersects(other.footprint) for other in others):
                self.placements.append(shifted)
                return


def _generate_counter_units(counter: AssetPlacement, name: str) -> Iterator[AssetPlacement]:
    """Yield the cabinets of a straight, L-shaped or C-shaped counter."""
    match = re.search(r"_([a-z]+)_([0-9]{1,2})x([0-9]{1,2})", name.lower())
    shape, width_feet, depth_feet = match.groups() if match else ("i", "4", "2")
    width = int(width_feet) * _METERS_PER_FOOT
    depth = int(depth_feet) * _METERS_PER_FOOT
    unit_depth = counter.furniture.depth
    back_offset = 0.0 if shape == "island" else (unit_depth - depth) / 2 + _WALL_MARGIN_M
    segments = [(Pose2D(back_offset), width - 2 * _WALL_MARGIN_M)]
    for sign in {"l": (-1,), "c": (-1, 1)}.get(shape, ()):
        center_pose = Pose2D(
            (unit_depth + _WALL_MARGIN_M) / 2, sign * ((width - unit_depth) / 2 - _WALL_MARGIN_M)
        )
        segments.append(
            (center_pose @ Pose2D(yaw=-sign * math.pi / 2), depth - unit_depth - _WALL_MARGIN_M)
        )
    for center_pose, length in segments:
        unit_count = max(round(length / counter.furniture.width), 1)
        for index in range(unit_count if length > _MIN_COUNTER_LENGTH_M else 0):
            pose = (
                counter.pose
                @ center_pose
                @ Pose2D(0.0, ((index + 0.5) / unit_count - 0.5) * length)
            )
            yield replace(
                counter, pose=pose, width_scale=length / unit_count / counter.furniture.width
            )
