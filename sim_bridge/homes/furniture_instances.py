"""Furniture instances: a model with a paint and a pose."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from sim_bridge.furniture.catalogue import FurnitureModel, load_split_models
from sim_bridge.homes.layout import Rect

RUG_THICKNESS_M = 0.01
MIN_COLOR_LABEL_FRACTION = 0.6  # Painted fraction at which the paint is the color label.


@dataclass(frozen=True)
class Paint:
    """One shade of a named color."""

    name: str
    rgb: tuple[float, ...]  # sRGB from 0 to 1


@dataclass(frozen=True)
class FurnitureInstance:
    """An object in a room, or in a group that has not been placed yet."""

    model: FurnitureModel
    paint: Paint | None
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    quarter_turns: int = 0  # counterclockwise from facing +y
    front_clearance_m: float = 0.0  # free space that a person needs in front of it

    @property
    def color(self) -> str | None:
        """The name of the paint, if it covers most of the object."""
        return (
            self.paint.name
            if self.paint and self.model.painted_fraction >= MIN_COLOR_LABEL_FRACTION
            else None
        )

    @property
    def width(self) -> float:
        """The size along the model's x axis (m)."""
        return self.model.size[0]

    @property
    def depth(self) -> float:
        """The size along the model's y axis (m)."""
        return self.model.size[1]

    @property
    def max_z(self) -> float:
        """The height of the highest point (m)."""
        return self.z + self.model.size[2]

    @cached_property
    def footprint(self) -> Rect:
        """The bounding rectangle on the floor."""
        x, y = (self.depth, self.width) if self.quarter_turns % 2 else (self.width, self.depth)
        return Rect(self.x - x / 2, self.y - y / 2, self.x + x / 2, self.y + y / 2)

    def get_front_area(self, near_m: float, far_m: float) -> Rect:
        """Return the full-width floor area from `near_m` to `far_m` in front of the center."""
        ax, ay = _rotate_point(-self.width / 2, near_m, self.quarter_turns)
        bx, by = _rotate_point(self.width / 2, far_m, self.quarter_turns)
        x, y = self.x, self.y
        return Rect(x + min(ax, bx), y + min(ay, by), x + max(ax, bx), y + max(ay, by))

    def apply_transform(
        self, x: float, y: float, quarter_turns: int = 0, z: float = 0.0
    ) -> FurnitureInstance:
        """Return a copy rotated by `quarter_turns` about the origin, then translated (m)."""
        dx, dy = _rotate_point(self.x, self.y, quarter_turns)
        quarter_turns = (self.quarter_turns + quarter_turns) % 4
        return FurnitureInstance(
            self.model,
            self.paint,
            x + dx,
            y + dy,
            self.z + z,
            quarter_turns,
            self.front_clearance_m,
        )

    def align_to_wall(
        self, x: float = 0.0, front_clearance_m: float = 0.0, z: float = 0.0
    ) -> FurnitureInstance:
        """Return a copy at `x` and height `z` (m), with its back on the line y = 0."""
        return replace(self, x=x, y=self.depth / 2, z=z, front_clearance_m=front_clearance_m)


class FurnitureSampler:
    """Samples painted furniture from one split's models."""

    def __init__(self, split: str, rng: random.Random) -> None:
        self.models = load_split_models(split)
        self.rng = rng

    def sample_furniture(self, role: str) -> FurnitureInstance:
        """Sample a catalog model for `role`."""
        model = self.rng.choice(self.models[role])
        return FurnitureInstance(model, self.sample_paint(model.palette) if model.palette else None)

    def sample_rug(self, width_m: float, depth_m: float) -> FurnitureInstance:
        """Sample a rug of `width_m` by `depth_m`."""
        model = FurnitureModel(
            "rug", "rug", "fabric", (width_m, depth_m, RUG_THICKNESS_M), RUG_THICKNESS_M, 1.0
        )
        return FurnitureInstance(model, self.sample_paint("fabric"))

    def sample_picture(self) -> FurnitureInstance:
        """Sample a framed picture."""
        size = self.rng.uniform(0.55, 1.0), 0.03, self.rng.uniform(0.45, 0.65)
        return FurnitureInstance(FurnitureModel("picture", "picture", None, size, 0.0, 0.0), None)

    def sample_window(self) -> FurnitureInstance:
        """Sample a window."""
        size = self.rng.uniform(0.9, 1.6), 0.05, 1.15
        return FurnitureInstance(FurnitureModel("window", "window", None, size, 0.0, 0.0), None)

    def sample_paint(self, palette: str) -> Paint:
        """Sample a color from `palette`, one of its shades, and a brightness and tint jitter."""
        shades = load_paint_table()["shades"]
        weights = load_paint_table()["palettes"][palette]
        (name,) = self.rng.choices(list(shades), [weights.get(name, 1) for name in shades])
        gain = self.rng.uniform(0.96, 1.04)
        rgb = [
            (value * gain + self.rng.uniform(-2, 2)) / 255
            for value in self.rng.choice(shades[name])
        ]
        return Paint(name, tuple(min(value, 1.0) for value in rgb))


@cache
def load_paint_table() -> dict[str, Any]:
    """Return the table in paints.yaml."""
    return yaml.safe_load(Path(__file__).with_name("paints.yaml").read_text())


def _rotate_point(x: float, y: float, quarter_turns: int) -> tuple[float, float]:
    return ((x, y), (-y, x), (-x, -y), (y, -x))[quarter_turns % 4]
