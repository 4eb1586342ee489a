"""A house's floors, ceilings, walls, doors and windows."""

import math
import random
from collections.abc import Iterator

import numpy as np
import shapely
from shapely import LineString, Point, Polygon

from eqa_nav.geometry import Pose2D, Transform
from sim_bridge.builtin.scene import MeshPart, box
from sim_bridge.homes import room_shell, textures
from sim_bridge.homes.layout import CEILING_HEIGHT_M
from sim_bridge.procthor.house import ProcThorHouse, ProcThorWall, WallOpening

WALL_INSET_M = 0.04  # From a room's outline to its face of the wall.
_TRIM_COLOR = (0.96, 0.96, 0.95)
_DOOR_COLOR = (0.5, 0.36, 0.24)
_FRAME_WIDTH_M = 0.06


def build_house_shell(house: ProcThorHouse, rng: random.Random) -> list[MeshPart]:
    """Build everything except furniture. Interior doors are open and exterior doors are closed."""
    ceiling_height_m = max((wall.height for wall in house.walls), default=CEILING_HEIGHT_M)
    parts = []
    wall_colors = []
    for room in house.rooms:
        floor = _triangulate_floor(room.floor)
        texture = textures.generate_floor_texture(room.room_type, rng)
        uv = floor[..., :2] / textures.FLOOR_TEXTURE_PERIOD_M
        parts.append(MeshPart(floor, (1.0, 1.0, 1.0), uv=uv, texture=texture))
        parts.append(MeshPart(floor + np.array([0, 0, ceiling_height_m]), (1.0, 1.0, 0.99)))
        wall_colors.append(tuple(textures.sample_wall_color(rng)))
    for wall in house.walls:
        pose = _compute_wall_frame(wall.line, house.rooms[wall.room_index].floor)
        parts += _transform_parts(
            list(
                _generate_wall_parts(
                    wall, pose, house.doors, wall.color or wall_colors[wall.room_index]
                )
            ),
            pose,
        )
    for window in house.windows:
        pose = _compute_wall_frame(window.line, house.rooms[window.room_index].floor)
        pose = pose @ Pose2D(window.line.length / 2, WALL_INSET_M + 0.025)
        size = window.line.length, 0.05, window.max_z - window.min_z
        parts += _transform_parts(room_shell.build_window(size, rng), pose, window.min_z)
    return parts


def _triangulate_floor(floor: Polygon) -> np.ndarray:
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(floor))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    return np.pad(corners, ((0, 0), (0, 0), (0, 1)))


def _compute_wall_frame(line: LineString, floor: Polygon) -> Pose2D:
    """Return a frame at one end of `line`, with x along it and y pointing into `floor`."""
    (ax, ay), (bx, by) = line.coords
    pose = Pose2D(ax, ay, math.atan2(by - ay, bx - ax))
    probe = pose @ Pose2D(line.length / 2, WALL_INSET_M)
    return pose if floor.contains(Point(probe.x, probe.y)) else Pose2D(bx, by, pose.yaw + math.pi)


def _transform_parts(parts: list[MeshPart], pose: Pose2D, height_m: float = 0.0) -> list[MeshPart]:
    world_from_part = Transform.from_pose(pose, height_m)
    return [part.apply_transform(world_from_part) for part in parts]


def _generate_wall_parts(
    wall: ProcThorWall, pose: Pose2D, doors: list[WallOpening], color: tuple[float, ...]
) -> Iterator[MeshPart]:
    """Build `wall` in the frame `pose`, with openings for the `doors` that lie in it."""
    length = wall.line.length
    openings = []
    for door in doors:
        first, last = sorted(
            (pose.inverse() @ Pose2D(x, y) for x, y in door.line.coords), key=lambda end: end.x
        )
        left, right = max(first.x, 0.0), min(last.x, length)
        if max(abs(first.y), abs(last.y)) < WALL_INSET_M and right - left > WALL_INSET_M:
            openings.append((left, right, door.max_z, door.is_exterior))
    segment_start = 0.0
    for left, right, top, is_closed in sorted(openings):
        yield from _generate_wall_segment(segment_start, left, wall.height, color)
        yield box((left, 0, top), (right, WALL_INSET_M, max(wall.height, top)), color)
        for low, high in (
            ((left - _FRAME_WIDTH_M, 0), (left + 0.005, top)),
            ((right - 0.005, 0), (right + _FRAME_WIDTH_M, top)),
            ((left - _FRAME_WIDTH_M, top - 0.005), (right + _FRAME_WIDTH_M, top + _FRAME_WIDTH_M)),
        ):
            yield box((low[0], 0, low[1]), (high[0], WALL_INSET_M + 0.02, high[1]), _TRIM_COLOR)
        if is_closed:
            yield box((left, 0, 0), (right, WALL_INSET_M / 2, top), _DOOR_COLOR)
        segment_start = right
    yield from _generate_wall_segment(segment_start, length, wall.height, color)


def _generate_wall_segment(
    left: float, right: float, height_m: float, color: tuple[float, ...]
) -> Iterator[MeshPart]:
    if right > left:
        yield box((left, 0, 0), (right, WALL_INSET_M, height_m), color)
        yield box((left, WALL_INSET_M, 0), (right, WALL_INSET_M + 0.015, 0.09), _TRIM_COLOR)
