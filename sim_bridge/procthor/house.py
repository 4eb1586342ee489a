"""Parses a ProcTHOR house (schema 0.0.1 or 1.0.0) into the world frame, with z up."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from shapely import LineString, MultiPoint, Polygon

from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D
from sim_bridge.json_file import JsonObject
from sim_bridge.unity_axes import point_from_unity, pose_from_unity

MAX_HOUSE_EXTENT_M = 100.0  # Bound on each coordinate.
MAX_HOUSE_ENTRIES = 2000  # For each of rooms, walls, doors, windows and objects.
_MIN_AREA_M2 = 0.01  # A floor must cover this area, and a wall's footprint must not exceed it.


@dataclass(frozen=True)
class ProcThorRoom:
    """A room's type and floor polygon."""

    room_type: str  # "living room"
    floor: Polygon


@dataclass(frozen=True)
class ProcThorWall:
    """One room's face of a wall."""

    room_index: int
    line: LineString
    height: float
    color: tuple[float, float, float] | None


@dataclass(frozen=True)
class WallOpening:
    """A door or a window."""

    room_index: int
    line: LineString
    min_z: float
    max_z: float
    is_exterior: bool


@dataclass(frozen=True)
class ProcThorAsset:
    """An object. The file gives its name and the center of its box, but not its size."""

    name: str  # "Dining_Table_218_1"
    pose: Pose2D
    height: float  # of the box's center
    children: tuple["ProcThorAsset", ...]  # objects on or in the asset


@dataclass(frozen=True)
class ProcThorHouse:
    """A single-story house."""

    rooms: list[ProcThorRoom]
    walls: list[ProcThorWall]
    doors: list[WallOpening]
    windows: list[WallOpening]
    assets: list[ProcThorAsset]
    start: Pose2D | None


def is_procthor_house(data: object) -> bool:
    """Return whether the parsed JSON `data` is a ProcTHOR house."""
    return isinstance(data, Mapping) and "rooms" in data and "walls" in data


def parse_house(data: JsonObject, name: str) -> ProcThorHouse:
    """Validate and convert the parsed JSON `data`. `name` identifies it in error messages."""
    if not is_procthor_house(data):
        raise InputFileError(f"{name} is not a ProcTHOR house: it has no rooms and walls.")
    try:
        return _parse_house_data(data)
    except KeyError as error:
        raise InputFileError(
            f"{name} is not a complete ProcTHOR house: {error} is missing."
        ) from error
    except (TypeError, ValueError, AttributeError, IndexError, RecursionError) as error:
        raise InputFileError(f"{name} is not a usable ProcTHOR house: {error}.") from error


def _parse_house_data(data: JsonObject) -> ProcThorHouse:
    for key in ("rooms", "walls", "doors", "windows", "objects"):
        if len(data.get(key) or ()) > MAX_HOUSE_ENTRIES:
            raise ValueError(f"it has over {MAX_HOUSE_ENTRIES} {key}")
    if not data["rooms"]:
        raise ValueError("it has no rooms")
    room_indices = {room["id"]: i for i, room in enumerate(data["rooms"])}
    walls = {wall["id"]: wall for wall in data["walls"]}
    agent = (data.get("metadata") or {}).get("agent")
    return ProcThorHouse(
        [_parse_room(room) for room in data["rooms"]],
        [
            _parse_wall(wall, room_indices[wall["roomId"]])
            for wall in data["walls"]
            if wall.get("roomId") in room_indices
            and not wall.get("empty")
            and "exterior" not in wall["id"]
        ],
        [_parse_opening(door, walls, room_indices) for door in data.get("doors") or ()],
        [_parse_opening(window, walls, room_indices) for window in data.get("windows") or ()],
        [_parse_asset(asset_data) for asset_data in data.get("objects") or ()],
        pose_from_unity(agent["position"], agent["rotation"]) if agent else None,
    )


def _parse_point(vector: JsonObject) -> tuple[float, float, float]:
    point = point_from_unity(vector)
    if not all(abs(value) <= MAX_HOUSE_EXTENT_M for value in point):
        raise ValueError(f"{dict(vector)} is not within {MAX_HOUSE_EXTENT_M:g} m of the origin")
    return point


def _parse_room(room: JsonObject) -> ProcThorRoom:
    floor = Polygon([_parse_point(corner)[:2] for corner in room["floorPolygon"]])
    if not floor.is_valid or floor.area < _MIN_AREA_M2:
        raise ValueError(f"the floor of {room['id']} has no area, or is self-intersecting")
    return ProcThorRoom(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", room["roomType"]).lower(), floor)


def _parse_bottom_edge(wall: JsonObject) -> LineString:
    """Return a wall's bottom edge, in the direction in which its openings are measured."""
    corners = sorted(map(_parse_point, wall["polygon"]), key=lambda corner: corner[2])
    line = LineString([corners[0][:2], corners[1][:2]])
    if (
        not line.length
        or MultiPoint([corner[:2] for corner in corners]).convex_hull.area > _MIN_AREA_M2
    ):
        raise ValueError(f"{wall['id']} is not a vertical rectangle")
    return line


def _parse_wall(wall: JsonObject, room_index: int) -> ProcThorWall:
    material = wall.get("material")
    rgb = wall.get("color") or (material.get("color") if isinstance(material, Mapping) else None)
    red, green, blue = (min(max(0.0, float(rgb[key])), 1.0) if rgb else 0.0 for key in "rgb")
    height = max(_parse_point(corner)[2] for corner in wall["polygon"])
    return ProcThorWall(
        room_index, _parse_bottom_edge(wall), height, (red, green, blue) if rgb else None
    )


def _parse_opening(
    opening: JsonObject, walls: JsonObject, room_indices: Mapping[str, int]
) -> WallOpening:
    corners = opening.get("holePolygon") or [opening["boundingBox"][key] for key in ("min", "max")]
    offsets, heights = (sorted(float(corner[key]) for corner in corners) for key in "xy")
    bottom_edge = _parse_bottom_edge(walls[opening["wall0"]])
    if not (
        all(map(math.isfinite, offsets + heights))
        and max(offsets[0], 0) < min(offsets[-1], bottom_edge.length)
    ):
        raise ValueError(f"{opening['id']} is not in its wall")
    line = LineString(
        [bottom_edge.interpolate(max(offsets[0], 0)), bottom_edge.interpolate(offsets[-1])]
    )
    other_room_id = opening.get("room1")
    is_exterior = other_room_id == opening["room0"] or other_room_id not in room_indices
    return WallOpening(room_indices[opening["room0"]], line, heights[0], heights[-1], is_exterior)


def _parse_asset(asset_data: JsonObject) -> ProcThorAsset:
    height = _parse_point(asset_data["position"])[2]
    children = tuple(_parse_asset(child) for child in asset_data.get("children") or ())
    pose = pose_from_unity(asset_data["position"], asset_data["rotation"])
    if not math.isfinite(pose.yaw):
        raise ValueError(f"{asset_data['assetId']} has no finite rotation")
    return ProcThorAsset(str(asset_data["assetId"]), pose, height, children)
