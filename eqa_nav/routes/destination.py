"""Parses and represents a destination on a route."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.errors import ParameterError
from eqa_nav.routes.object_center import estimate_object_center
from eqa_nav.routes.route import Route

DESTINATION_FORMATS = "end, start, frame:N, pixel:N,X,Y, map:FILE or the name of an object"
_MAX_DESTINATION_LENGTH = 80  # Characters.
_NEIGHBOR_FRAME_OFFSETS = np.r_[-21:0:3, 3:22:3]  # Frames that show more of the same object.
_DEPTH_SEARCH_FRACTION = 0.03  # Search radius for valid depth, relative to the longer image side.


@dataclass(frozen=True, eq=False)
class Destination:
    """The pose of a taught frame, or an object visible in that frame."""

    name: str
    frame_index: int
    pixel: tuple[int, int]  # (x, y). For a frame's pose, the nearest floor ahead.
    is_object: bool = False  # The goal is the object at `pixel`, not the frame's pose.
    # The object's position in the route frame; None without depth.
    point: NDArray[np.float64] | None = None


def create_frame_destination(route: Route, frame_index: int, name: str = "") -> Destination:
    """Return the destination at which frame `frame_index` was recorded."""
    if not 0 <= frame_index < route.frame_count:
        raise ParameterError(
            f"The route has no frame {frame_index}: its frames are 0 to {route.frame_count - 1}."
        )
    return Destination(
        name or f"frame {frame_index}",
        frame_index,
        (route.image_size[0] // 2, route.image_size[1] - 1),
    )


def create_pixel_destination(
    route: Route, frame_index: int, x: int, y: int, name: str = ""
) -> Destination:
    """Return the destination for the object at pixel (`x`, `y`) of frame `frame_index`."""
    create_frame_destination(route, frame_index)
    if not (0 <= x < route.image_size[0] and 0 <= y < route.image_size[1]):
        raise ParameterError(
            f"Pixel {x},{y} is outside the {route.image_size[0]}x{route.image_size[1]} frames."
        )
    name = name or f"pixel {x},{y} of frame {frame_index}"
    if not route.has_depth:
        return Destination(name, frame_index, (x, y), True)
    view = route.read_depth(frame_index)
    valid_pixels = np.argwhere(np.isfinite(view.depth))
    distances_px = np.linalg.norm(valid_pixels - (y, x), axis=1)
    if distances_px.min(initial=np.inf) > _DEPTH_SEARCH_FRACTION * max(route.image_size):
        raise ParameterError(
            f"Frame {frame_index} has no depth at or near pixel {x},{y}. Choose another pixel."
        )
    point = view.points[tuple(valid_pixels[distances_px.argmin()])].astype(np.float64)
    neighbor_indices = [
        i for i in _NEIGHBOR_FRAME_OFFSETS + frame_index if 0 <= i < route.frame_count
    ]
    views = [view, *(route.read_depth(index).subsample_for_mapping() for index in neighbor_indices)]
    return Destination(name, frame_index, (x, y), True, estimate_object_center(views, point))


def parse_destination(text: str, route: Route) -> Destination | str:
    """Parse `text` as one of `DESTINATION_FORMATS`. Return an object name for lookup."""
    normalized = " ".join(text.lower().split())
    if len(normalized) > _MAX_DESTINATION_LENGTH:
        raise ParameterError(
            f"The destination has {len(normalized)} characters; the maximum is "
            f"{_MAX_DESTINATION_LENGTH}. Use {DESTINATION_FORMATS}."
        )
    normalized = re.sub(r"^(the|an?) ", "", normalized)
    if normalized in ("", "end"):
        return create_frame_destination(route, route.frame_count - 1, "the end")
    if normalized in ("start", "beginning"):
        return create_frame_destination(route, 0, "the start")
    if match := re.fullmatch(r"(?:frame ?[:=]? ?)?(-?[0-9]+)", normalized):
        return create_frame_destination(route, int(match[1]))
    if match := re.fullmatch(r"pixel ?[:=]? ?" + " ?[,: ] ?".join(["(-?[0-9]+)"] * 3), normalized):
        frame_index, x, y = map(int, match.groups())
        return create_pixel_destination(route, frame_index, x, y)
    if re.match(r"(frame|pixel)\b", normalized) or not re.search(r"[^\W\d_]", normalized):
        raise ParameterError(f"{text!r} is not a destination. Use {DESTINATION_FORMATS}.")
    return normalized
