"""The camera's image, with the detected things that show in it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from eqa_lab.view.displayed_objects import DisplayedObject
from eqa_nav.camera import Frame
from eqa_nav.geometry import Transform

_WIDTH = 480  # pixels
_SLACK = 0.05  # m around a thing's box
_LEAST_SEEN = 12  # points of the coarse depth image


def _outlines(
    frame: Frame, map_from_odom: Transform, things: list[DisplayedObject]
) -> Iterator[tuple[DisplayedObject, NDArray[np.float64]]]:
    """Bound the pixels whose points lie in each thing's box, so that hidden things are left out.

    The detector sees only a few frames. This carries what it found over to all the others.
    """
    points = map_from_odom.transform_points(frame.subsample_for_mapping().points)
    for thing in things:
        inside = (np.abs(points - thing.center) < thing.size / 2 + _SLACK).all(axis=2)
        rows, columns = np.nonzero(inside & (points[..., 2] > _SLACK))
        if len(rows) >= _LEAST_SEEN:
            box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
            yield thing, box / (inside.shape[::-1] * 2)


def camera_picture(
    frame: Frame, map_from_odom: Transform, things: list[DisplayedObject]
) -> NDArray[np.uint8]:
    """Outline and name each thing in view."""
    picture = Image.fromarray(frame.color)
    picture = picture.resize((_WIDTH, max(picture.height * _WIDTH // picture.width, 1)))
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(14)
    for thing, box in _outlines(frame, map_from_odom, things):
        left, top, right, bottom = (box * (picture.size * 2)).tolist()
        draw.rectangle((left, top, right, bottom), outline=thing.color, width=2)
        draw.text((left + 4, top + 2), thing.name, "white", font, stroke_width=2, stroke_fill=0)
    return np.asarray(picture)
