"""The eight manipulator actions, their results, and the state of the objects they act on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from eqa_nav.geometry import Pose2D


class TaskAction(StrEnum):
    """TEACh's object interactions. The target of Place and Pour is the receptacle."""

    PICKUP = "Pickup"
    PLACE = "Place"
    OPEN = "Open"
    CLOSE = "Close"
    TOGGLE_ON = "ToggleOn"
    TOGGLE_OFF = "ToggleOff"
    SLICE = "Slice"
    POUR = "Pour"


PlanStep = tuple[TaskAction, str]  # an action and an object type


@dataclass(frozen=True)
class Interaction:
    """One step. An empty `object_id` selects the object of that type nearest to `position`."""

    action: TaskAction
    object_type: str  # as AI2-THOR writes it: "CoffeeMachine"
    object_id: str = ""
    position: tuple[float, ...] = ()  # x, y, z in m; base frame when sent to a manipulator


class InteractionStatus(StrEnum):
    """The outcome of a step. Only DONE changed the world state; UNKNOWN may have changed it."""

    DONE = "done"
    ALREADY = "already"  # the target was already open, closed, on, off or empty
    NOT_FOUND = "not_found"  # no such object is visible at that position
    OUT_OF_REACH = "out_of_reach"
    FULL = "full"
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Effect:
    """The manipulator's report on one interaction."""

    status: InteractionStatus
    message: str = ""
    object_id: str = ""  # of the target, if the manipulator can identify it
    position: tuple[float, ...] = ()  # of the target or the placed object, in the base frame
    in_the_way: str = ""  # with FULL, the type of an object that occupies the receptacle


@dataclass(frozen=True)
class ObjectState:
    """An object and its state."""

    id: str
    object_type: str  # AI2-THOR object type
    position: tuple[float, ...] = (0.0, 0.0, 0.0)  # center of the bounding box, in m
    radius_m: float = 0.0  # half the shorter side of its footprint
    parent: str = ""  # id of the receptacle that it is in or on
    held: bool = False
    open: bool = False
    on: bool = False
    dirty: bool = False
    cooked: bool = False
    boiled: bool = False
    liquid: str = ""  # "water" or "coffee"
    controls: str = ""  # the id of a knob's burner, or of a faucet's basin


def transform_position[T: (Interaction, Effect, ObjectState)](
    value: T, target_from_source: Pose2D
) -> T:
    """Return `value` with its position, if any, transformed by `target_from_source`."""
    if not value.position:
        return value
    x, y, z = value.position
    point = target_from_source @ Pose2D(x, y)
    return replace(value, position=(float(point.x), float(point.y), float(z)))
