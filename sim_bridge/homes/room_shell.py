"""Floors, walls, ceilings, door frames and windows."""

import random
from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from sim_bridge.builtin.scene import MeshPart, box, create_textured_quad
from sim_bridge.homes import textures
from sim_bridge.homes.layout import (
    CEILING_HEIGHT_M,
    DOOR_HEIGHT_M,
    WALL_THICKNESS_M,
    Doorway,
    Rect,
    RoomLayout,
)

_TRIM_COLOR = (0.96, 0.96, 0.95)
_BASEBOARD_SIZE_M = (0.015, 0.09)  # thickness and height
_FRAME_WIDTH_M = 0.07  # Of door and window frames.


def build_room_shell(
    room: RoomLayout, doorways: Sequence[Doorway], rng: random.Random
) -> list[MeshPart]:
    """Build a room's floor and ceiling, and its half of each wall."""
    inner = room.floor
    outer = room.floor.expand_bounds(WALL_THICKNESS_M / 2, WALL_THICKNESS_M / 2)
    width = outer.max_x - outer.min_x
    depth = outer.max_y - outer.min_y
    repeats = width / textures.FLOOR_TEXTURE_PERIOD_M, depth / textures.FLOOR_TEXTURE_PERIOD_M
    floor_texture = textures.generate_floor_texture(room.room_type, rng)
    parts = [
        create_textured_quad(
            (outer.min_x, outer.min_y, 0), (width, 0, 0), (0, depth, 0), floor_texture, repeats
        ),
        _extrude_rect(
            outer, CEILING_HEIGHT_M, CEILING_HEIGHT_M + WALL_THICKNESS_M, (1.0, 1.0, 0.99)
        ),
    ]
    wall_color = textures.sample_wall_color(rng)
    walls = [
        outer._replace(max_y=inner.min_y),
        outer._replace(min_y=inner.max_y),
        outer._replace(max_x=inner.min_x),
        outer._replace(min_x=inner.max_x),
    ]
    for wall in walls:
        openings = sorted(
            doorway.opening for doorway in doorways if doorway.opening.overlaps_rect(wall)
        )
        is_along_x = wall.max_x - wall.min_x > WALL_THICKNESS_M
        for opening in openings:
            if is_along_x:
                segment = wall._replace(max_x=opening.min_x)
                lintel = wall._replace(min_x=opening.min_x, max_x=opening.max_x)
                wall = wall._replace(min_x=opening.max_x)
            else:
                segment = wall._replace(max_y=opening.min_y)
                lintel = wall._replace(min_y=opening.min_y, max_y=opening.max_y)
                wall = wall._replace(min_y=opening.max_y)
            parts += [
                *_build_wall_segment(segment, is_along_x, wall_color),
                _extrude_rect(lintel, DOOR_HEIGHT_M, CEILING_HEIGHT_M, wall_color),
            ]
        parts += _build_wall_segment(wall, is_along_x, wall_color)
    return parts


def build_door_frame(doorway: Doorway) -> list[MeshPart]:
    """Build two jambs and a head, which narrow the opening by 5 mm on each side."""
    bounds = doorway.get_approach_area(0.02)
    lining_m = 0.005
    if doorway.is_along_x:
        head = bounds.expand_bounds(_FRAME_WIDTH_M, 0)
        jambs = (
            head._replace(max_x=bounds.min_x + lining_m),
            head._replace(min_x=bounds.max_x - lining_m),
        )
    else:
        head = bounds.expand_bounds(0, _FRAME_WIDTH_M)
        jambs = (
            head._replace(max_y=bounds.min_y + lining_m),
            head._replace(min_y=bounds.max_y - lining_m),
        )
    top = DOOR_HEIGHT_M - lining_m
    return [
        *(_extrude_rect(jamb, 0, top, _TRIM_COLOR) for jamb in jambs),
        _extrude_rect(head, top, top + _FRAME_WIDTH_M, _TRIM_COLOR),
    ]


def build_window(size_m: tuple[float, float, float], rng: random.Random) -> list[MeshPart]:
    """Build a closed window of `size_m` with an emissive view, in the model frame."""
    width, depth, height = size_m
    view = replace(build_image_panel(size_m, textures.generate_outdoor_texture(rng)), emissive=True)
    mullion = box((-0.02, -depth / 2, 0), (0.02, depth / 4, height), _TRIM_COLOR)
    sill = box((-width / 2 - 0.03, -depth, -0.03), (width / 2 + 0.03, depth / 2, 0), _TRIM_COLOR)
    return [view, mullion, sill, *build_frame_bars(size_m, _FRAME_WIDTH_M, _TRIM_COLOR)]


def build_image_panel(size_m: tuple[float, float, float], image: textures.Texture) -> MeshPart:
    """Build a quad that shows `image` at mid-depth of a frame of `size_m`."""
    width, _, height = size_m
    return create_textured_quad((width / 2, 0, 0), (-width, 0, 0), (0, 0, height), image)


def build_frame_bars(
    size_m: tuple[float, float, float], bar_width_m: float, color: ArrayLike
) -> list[MeshPart]:
    """Build the four bars around a window or picture of `size_m`, in the model frame."""
    x, y, height = size_m[0] / 2, size_m[1] / 2, size_m[2]
    return [
        box((-x, -y, 0), (x, y, bar_width_m), color),
        box((-x, -y, height - bar_width_m), (x, y, height), color),
        box((-x, -y, bar_width_m), (bar_width_m - x, y, height - bar_width_m), color),
        box((x - bar_width_m, -y, bar_width_m), (x, y, height - bar_width_m), color),
    ]


def _build_wall_segment(wall: Rect, is_along_x: bool, paint: ArrayLike) -> list[MeshPart]:
    thickness, height = _BASEBOARD_SIZE_M
    baseboard = wall.expand_bounds(0, thickness) if is_along_x else wall.expand_bounds(thickness, 0)
    return [
        _extrude_rect(wall, 0, CEILING_HEIGHT_M, paint),
        _extrude_rect(baseboard, 0, height, _TRIM_COLOR),
    ]


def _extrude_rect(rect: Rect, min_z: float, max_z: float, color: ArrayLike) -> MeshPart:
    return box((rect.min_x, rect.min_y, min_z), (rect.max_x, rect.max_y, max_z), color)
