"""One object of a simulated household."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike, NDArray

from eqa_nav.tasks.interaction import ObjectState
from eqa_nav.tasks.object_types import get_traits
from sim_bridge.homes.layout import Rect

_MULTI_AREA_RADIUS_M = 0.3  # Reported radius of an object with explicit support areas.


@cache
def get_object_design(object_type: str) -> dict[str, Any]:
    """Return the row of designs.yaml for `object_type`, or {} if it has none."""
    return _load_designs().get(object_type, {})


@cache
def _load_designs() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_name("designs.yaml").read_text("utf-8"))


@dataclass(eq=False)
class SimulatedObject:
    """An axis-aligned box in the world frame, and its state."""

    id: str
    object_type: str
    center: NDArray[np.float64]
    size: NDArray[np.float64]
    affordances: frozenset[str]  # as in eqa_nav/tasks/kinds.yaml
    quarter_turns: int = 0  # counterclockwise from facing +y
    parent: str = ""
    held: bool = False
    open: bool = False
    on: bool = False
    dirty: bool = False
    cooked: bool = False
    boiled: bool = False
    cold: bool = False
    is_removed: bool = False  # replaced by its slices
    liquid: str = ""
    controls: str = ""
    simbot_properties: dict[str, Any] = field(default_factory=dict)  # TEACh's `simbot*` properties
    support_areas: tuple[Rect, ...] = ()  # empty if the whole footprint is one
    support_height_m: float | None = None  # world z; None for the type's default
    instance: int = 0

    @classmethod
    def from_type(
        cls, object_id: str, object_type: str, center: ArrayLike = (0, 0, 0), quarter_turns: int = 0
    ) -> SimulatedObject:
        """Create an object with the default size of `object_type`, at `center` (world frame)."""
        width, depth, height = (
            np.array(get_object_design(object_type).get("size", (12, 12, 12))) / 100
        )
        size = np.array((depth, width, height) if quarter_turns % 2 else (width, depth, height))
        return cls(
            object_id,
            object_type,
            np.array(center, float),
            size,
            get_traits(object_type),
            quarter_turns,
        )

    @property
    def low(self) -> NDArray[np.float64]:
        """The corner with the minimum x, y and z."""
        return self.center - self.size / 2

    @property
    def high(self) -> NDArray[np.float64]:
        """The corner with the maximum x, y and z."""
        return self.center + self.size / 2

    @property
    def footprint(self) -> Rect:
        """The bounding rectangle on the floor."""
        return Rect(*self.low[:2].tolist(), *self.high[:2].tolist())

    @property
    def forward_direction(self) -> NDArray[np.float64]:
        """The horizontal unit vector along which the object faces."""
        return np.array(((0, 1), (-1, 0), (0, -1), (1, 0))[self.quarter_turns % 4], float)

    @property
    def hides_contents(self) -> bool:
        """Whether this is a closed receptacle. Objects are on a toilet, not in it."""
        return (
            {"open", "hold"} <= self.affordances and not self.open and self.object_type != "Toilet"
        )

    def compute_distance(self, point: ArrayLike) -> float:
        """Return the distance (m) from the box to `point`; a 2D `point` ignores height."""
        coordinates = np.asarray(point, float)
        axis_distances = (
            np.abs(coordinates - self.center[: len(coordinates)])
            - self.size[: len(coordinates)] / 2
        )
        return float(np.linalg.norm(axis_distances.clip(0)))

    def get_object_state(self) -> ObjectState:
        """Return the state that a planner receives, in the world frame."""
        center = self.center.tolist()
        if self.support_areas:  # The center of an L-shaped counter's box is not on the counter.
            largest_area = max(
                self.support_areas,
                key=lambda area: (area.max_x - area.min_x) * (area.max_y - area.min_y),
            )
            center[:2] = (
                (largest_area.min_x + largest_area.max_x) / 2,
                (largest_area.min_y + largest_area.max_y) / 2,
            )
        return ObjectState(
            self.id,
            self.object_type,
            tuple(center),
            _MULTI_AREA_RADIUS_M if self.support_areas else float(self.size[:2].min()) / 2,
            *(self.parent, self.held, self.open, self.on, self.dirty, self.cooked, self.boiled),
            *(self.liquid, self.controls),
        )
