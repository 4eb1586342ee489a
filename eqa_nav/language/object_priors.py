"""What the robot knows about homes in general: things, their sizes, and the rooms they are in."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import yaml
from numpy.typing import NDArray

_TABLE = yaml.safe_load(files(__package__).joinpath("household.yaml").read_text("utf-8"))

ROOM_TYPES: tuple[str, ...] = tuple(_TABLE["rooms"])
ROOM_PRIORS = np.array([room["share"] for room in _TABLE["rooms"].values()])
ROOM_PRIORS /= ROOM_PRIORS.sum()
BUILDING = ("wall", "floor", "ceiling")  # The detector outlines none, but most views show them.
UNIQUE_ROOM_TYPES = ("living room", "kitchen", "dining room", "laundry room", "garage")
ROOM_ALIASES = {n: kind for kind, room in _TABLE["rooms"].items() for n in [kind, *room["also"]]}


@dataclass(frozen=True, eq=False)
class ObjectPrior:
    """A kind of object."""

    name: str
    size_range_m: tuple[float, float]  # the range of its longest side
    base_height_range_m: tuple[float, float]  # the range of heights of its underside
    room_probabilities: NDArray[
        np.float64
    ]  # for each of ROOMS, the chance that such a room holds one
    member_categories: tuple[str, ...]  # the listed things that count as one of these


def _covered_by(name: str) -> tuple[str, ...]:
    return tuple(n for n, t in _TABLE["things"].items() if n == name or name in t.get("is", ()))


OBJECT_PRIORS = {
    name: ObjectPrior(
        name,
        tuple(entry["size"]),
        tuple(entry.get("base", (0.0, 0.0))),
        np.array([entry["in"].get(room, entry["in"]["any"]) for room in ROOM_TYPES]),
        _covered_by(name),
    )
    for name, entry in _TABLE["things"].items()
}
FLAT_CATEGORIES, FIXED_CATEGORIES, TOP_STATE_CATEGORIES, SURFACE_CATEGORIES = (
    {name for name, entry in _TABLE["things"].items() if entry.get(key)}
    for key in ("flat", "fixed", "state", "holds")
)
PRIOR_HEIGHTS_M, PRIOR_COLORS = (
    {name: entry[key] for name, entry in _TABLE["things"].items() if key in entry}
    for key in ("tall", "color")
)
CATEGORY_ALIASES = {
    **{general: general for t in _TABLE["things"].values() for general in t.get("is", ())},
    **{n: name for name, t in _TABLE["things"].items() for n in [name, *t.get("also", ())]},
}


@cache
def get_object_prior(name: str) -> ObjectPrior:
    """Describe any name. A general one spans what it covers; a strange one may be anything."""
    kinds = [OBJECT_PRIORS[covered] for covered in _covered_by(name)]
    if not kinds:
        return ObjectPrior(name, (0.05, 3.5), (0.0, 2.5), np.full(len(ROOM_TYPES), 0.3), ())
    return ObjectPrior(
        name,
        (min(kind.size_range_m[0] for kind in kinds), max(kind.size_range_m[1] for kind in kinds)),
        (
            min(kind.base_height_range_m[0] for kind in kinds),
            max(kind.base_height_range_m[1] for kind in kinds),
        ),
        1 - np.prod([1 - kind.room_probabilities for kind in kinds], axis=0),
        tuple(kind.name for kind in kinds),
    )
