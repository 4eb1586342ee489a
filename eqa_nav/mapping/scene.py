"""The robot's estimate of the home, as read by the other stages. All poses are in `map`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import Frame, Mount
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.perception.color_naming import COLORS

OBSERVED_UNLIT = 254  # In `Scene.looked`: observed only without enough light.
UNOBSERVED = 255  # In `Scene.looked`: not observed.
ViewProvider = Callable[[int], Frame | None]  # Returns the stored view with that id.


@dataclass(frozen=True)
class ObjectView:
    """The appearance of an object in a stored view."""

    view: int
    box: tuple[float, ...]  # left, top, right, bottom, as fractions of the image
    quality: float  # 1 when the object is large in the image and not clipped
    age: float  # seconds since the view was captured


@dataclass(frozen=True)
class SceneObject:
    """One object, fused across views."""

    label: str
    confidence: float  # probability that the label is correct
    matches: tuple[float, ...]  # probability that it is each of `Scene.things`
    position: tuple[float, ...]  # the center of its axis-aligned box
    extent: tuple[float, ...]  # that box's side lengths in meters
    color_chances: tuple[float, ...]  # probability of each of COLORS
    room_chances: tuple[float, ...]  # probability of each room type
    views: tuple[ObjectView, ...]  # the best few in descending order, then the latest

    @property
    def match(self) -> float:
        """The probability that it is the first detection target."""
        return self.matches[0] if self.matches else 0.0

    @property
    def color(self) -> str:
        """Its most probable color."""
        return COLORS[int(np.argmax(self.color_chances))]


@dataclass(frozen=True)
class Room:
    """A floor region bounded by walls and doorways."""

    region: int  # its value in `Scene.regions`
    kind: str
    confidence: float
    position: tuple[float, ...]  # x and y
    area: float  # m^2 measured so far


@dataclass(frozen=True, eq=False)
class Scene:
    """A snapshot of the memory."""

    stamp: float  # of the latest keyframe in it
    job_id: str  # the job whose detection targets were scored
    things: tuple[str, ...]  # the names that `SceneObject.matches` refers to
    map_from_odom: Pose2D
    costmap: Costmap
    opaque: NDArray[np.bool_]  # on the costmap's grid: cells that occlude at camera height
    regions: NDArray[np.uint8]  # on the costmap's grid: the room of each cell, 0 for none
    objects: tuple[SceneObject, ...]
    rooms: tuple[Room, ...]
    viewpoints: tuple[Pose2D, ...]  # the camera pose of each view the detector processed, by id
    mount: Mount
    fresh_from: int  # id of the first view captured for this job
    looked: NDArray[np.uint8]  # on the grid: minimum distance in those views, in decimeters
    epoch: int  # changes with the map frame, as on relocalization, invalidating earlier poses
    note: str  # a warning to the user about the memory, or ""

    @property
    def target(self) -> str:
        """The first detection target, or "" if there is none."""
        return self.things[0] if self.things else ""
