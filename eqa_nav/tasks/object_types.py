"""Object types, with the traits, classes and natural-language names of each."""

import re
from functools import cache
from importlib.resources import files

import yaml

from eqa_nav.tasks.interaction import TaskAction

_TABLE = yaml.safe_load(files(__package__).joinpath("kinds.yaml").read_text("utf-8"))
OBJECT_TYPES: tuple[str, ...] = tuple(_TABLE["types"])
_TRAITS = {
    object_type: frozenset(row.get("can", "").split())
    for object_type, row in _TABLE["types"].items()
}
_CLASSES = {
    object_type: frozenset(row.get("is", "").split())
    for object_type, row in _TABLE["types"].items()
}
_REQUIRED_TRAITS = {
    TaskAction.PICKUP: "move",
    TaskAction.PLACE: "hold",
    TaskAction.OPEN: "open",
    TaskAction.CLOSE: "open",
    TaskAction.TOGGLE_ON: "switch",
    TaskAction.TOGGLE_OFF: "switch",
    TaskAction.SLICE: "slice",
    TaskAction.POUR: "fill",
}
DRAIN_TYPES = ("SinkBasin", "Sink", "BathtubBasin", "Bathtub", "Toilet", "GarbageCan")
KNIFE_TYPES = ("Knife", "ButterKnife")
SURFACE_TYPES = (
    "CounterTop",
    "DiningTable",
    "SideTable",
    "CoffeeTable",
    "Desk",
    "Dresser",
    "TVStand",
)


def get_traits(object_type: str) -> frozenset[str]:
    """Return the traits of `object_type`, or an empty set if the type is unknown."""
    return _TRAITS.get(object_type, frozenset())


def is_subtype(object_type: str, name: str) -> bool:
    """Return whether `object_type` equals `name` or belongs to the class `name`."""
    return object_type == name or name in _CLASSES.get(object_type, ())


@cache
def get_member_types(name: str, trait: str = "") -> tuple[str, ...]:
    """Return the types in `name` (a type or class) that have `trait`; "" selects all of them."""
    return tuple(
        object_type
        for object_type in OBJECT_TYPES
        if is_subtype(object_type, name) and (not trait or trait in get_traits(object_type))
    )


def is_valid_step(action: TaskAction, object_type: str) -> bool:
    """Return whether `action` can ever apply to `object_type`: the paper's valid step."""
    return _REQUIRED_TRAITS[action] in get_traits(object_type) or (
        action is TaskAction.POUR and object_type in DRAIN_TYPES
    )


def get_sliced_type(object_type: str) -> str:
    """Return the type that results from slicing `object_type`."""
    return "EggCracked" if object_type == "Egg" else f"{object_type}Sliced"


def get_display_name(name: str) -> str:
    """Return a type or class name in natural language: "coffee machine", "slice of bread"."""
    words = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).lower()
    return re.sub("(.*) sliced$", r"slice of \1", words.removesuffix(" basin"))


TYPES_BY_ALIAS: dict[str, str] = {
    **{
        alias: object_type
        for object_type, aliases in _TABLE["classes"].items()
        for alias in [get_display_name(object_type), *aliases]
    },
    **{
        alias: object_type
        for object_type, row in _TABLE["types"].items()
        if not object_type.endswith(("Sliced", "Basin"))
        for alias in [get_display_name(object_type), *row.get("say", ())]
    },
}
