"""Rebuilds the initial state of an EDH instance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eqa_lab.tasks.edh_scoring import EDH_FLAG_ATTRIBUTES, SIMBOT_PROPERTIES
from eqa_lab.tasks.teach_dataset import extract_interactions, parse_object_type
from eqa_nav.tasks.interaction import TaskAction
from sim_bridge.household.ithor import select_parent_id
from sim_bridge.household.simulated_object import SimulatedObject
from sim_bridge.unity_axes import point_from_unity

_INITIALLY_ON_TYPES = ("Faucet", "CoffeeMachine", "Toaster", "StoveKnob")
_MAX_SUPPORT_DISTANCE_M = 0.2  # From an object's center to the surface that supports it.
_MIN_FLOOR_SIDE_M = 1  # A smaller floor is a placeholder and is resized.
_FLOOR_PADDING_M = 2.5  # Added to the extent of the objects to size the floor.


def build_initial_objects(
    floor_plan: Sequence[SimulatedObject],
    diff: Mapping[str, Mapping[str, Any]],
    history: Sequence[Any],
) -> list[SimulatedObject]:
    """Build the initial objects from only `floor_plan`, `init_state_diff` and past actions.

    Fixed objects come from the floor plan. Movable objects are those that the instance names, at
    the position in their id unless `diff` moves them; types that it never names come from the floor
    plan. Unspecified state follows a typical game start: dishes are dirty, and appliances and
    faucets are on.
    """
    past_steps = extract_interactions(history)
    contents_by_id = {
        object_id: properties.get("receptacleObjectIds") or ()
        for object_id, properties in diff.items()
    }
    mentioned_ids = {
        *diff,
        *(content_id for object_ids in contents_by_id.values() for content_id in object_ids),
        *(step.object_id for step in past_steps),
    }
    simulated_objects = {
        simulated_object.id: simulated_object
        for simulated_object in floor_plan
        if "move" not in simulated_object.affordances
    }
    for object_id in sorted(mentioned_ids - set(simulated_objects)):
        simulated_objects[object_id] = _create_object_from_id(
            object_id, floor_plan, diff.get(object_id, {})
        )
    object_types = {simulated_object.object_type for simulated_object in simulated_objects.values()}
    simulated_objects |= {
        simulated_object.id: simulated_object
        for simulated_object in floor_plan
        if simulated_object.object_type not in object_types
    }
    for simulated_object in simulated_objects.values():
        simulated_object.dirty = (
            "soil" in simulated_object.affordances and "move" in simulated_object.affordances
        )
        simulated_object.on = (
            simulated_object.on or simulated_object.object_type in _INITIALLY_ON_TYPES
        )
    # `diff` omits a switch that was returned to its initial state.
    for step in past_steps:
        if step.action in (TaskAction.TOGGLE_ON, TaskAction.TOGGLE_OFF):
            simulated_objects[step.object_id].on = step.action is TaskAction.TOGGLE_ON
    for object_id, properties in diff.items():
        _apply_properties(simulated_objects[object_id], properties)
    receptacles = [
        simulated_object
        for simulated_object in simulated_objects.values()
        if "hold" in simulated_object.affordances
    ]
    for simulated_object in simulated_objects.values():
        if "move" in simulated_object.affordances and not simulated_object.held:
            properties = diff.get(simulated_object.id, {})
            parent_ids = [
                properties.get("simbotLastParentReceptacle"),
                *(properties.get("parentReceptacles") or ()),
            ]
            listed_parents = [
                receptacle
                for receptacle in receptacles
                if receptacle.id in parent_ids
                or simulated_object.id in contents_by_id.get(receptacle.id, ())
            ]
            last_parents = [
                receptacle
                for receptacle in receptacles
                if receptacle.id == parent_ids[0]
                and not simulated_object.object_type.endswith("Sliced")
            ]
            simulated_object.parent = select_parent_id(
                simulated_object,
                last_parents or listed_parents or _infer_receptacles(simulated_object, receptacles),
            )
    return _complete_scene(list(simulated_objects.values()))


def _create_object_from_id(
    object_id: str, floor_plan: Sequence[SimulatedObject], properties: Mapping[str, Any]
) -> SimulatedObject:
    object_type = parse_object_type(object_id)
    position = properties.get("position") or dict(
        zip("xyz", map(float, object_id.split("|")[1:4]), strict=True)
    )
    simulated_object = SimulatedObject.from_type(object_id, object_type, point_from_unity(position))
    if template := next((other for other in floor_plan if other.object_type == object_type), None):
        simulated_object.size = template.size.copy()
        simulated_object.affordances = template.affordances
    simulated_object.center[2] = max(simulated_object.center[2], simulated_object.size[2] / 2)
    return simulated_object


def _apply_properties(simulated_object: SimulatedObject, properties: Mapping[str, Any]) -> None:
    for name, flag in EDH_FLAG_ATTRIBUTES.items():
        setattr(simulated_object, flag, bool(properties.get(name, getattr(simulated_object, flag))))
    simulated_object.simbot_properties = {
        name: properties[name] for name in SIMBOT_PROPERTIES if name in properties
    }
    simulated_object.is_removed = bool(properties.get("isSliced"))
    simulated_object.boiled = bool(properties.get("simbotIsBoiled"))
    if properties.get("isFilledWithLiquid"):
        simulated_object.liquid = (
            "coffee" if properties.get("simbotIsFilledWithCoffee") else "water"
        )


def _infer_receptacles(
    simulated_object: SimulatedObject, receptacles: Sequence[SimulatedObject]
) -> list[SimulatedObject]:
    """Infer the receptacles of an object from bounding boxes alone."""
    fixed_receptacles = [
        receptacle
        for receptacle in receptacles
        if "move" not in receptacle.affordances
        and receptacle.compute_distance(simulated_object.center[:2]) == 0
    ]
    enclosing = [
        receptacle
        for receptacle in fixed_receptacles
        if receptacle.compute_distance(simulated_object.center) == 0
        and receptacle.object_type != "Sink"
    ]
    return enclosing or [
        receptacle
        for receptacle in fixed_receptacles
        if receptacle.compute_distance(simulated_object.center) < _MAX_SUPPORT_DISTANCE_M
        and "open" not in receptacle.affordances
    ]


def _complete_scene(simulated_objects: list[SimulatedObject]) -> list[SimulatedObject]:
    """Synthesize a floor if there is none, and assign each unlinked knob its nearest burner."""
    burners = [
        simulated_object
        for simulated_object in simulated_objects
        if simulated_object.object_type == "StoveBurner"
    ]
    for knob in (
        simulated_object
        for simulated_object in simulated_objects
        if simulated_object.object_type == "StoveKnob" and not simulated_object.controls
    ):
        if burners:
            burners.sort(key=lambda burner: burner.compute_distance(knob.center))
            knob.controls = burners.pop(0).id
    floor = next(
        (
            simulated_object
            for simulated_object in simulated_objects
            if simulated_object.object_type == "Floor"
        ),
        None,
    ) or SimulatedObject.from_type("Floor", "Floor")
    if floor.size[0] < _MIN_FLOOR_SIDE_M:
        positions = np.array([simulated_object.center for simulated_object in simulated_objects])
        floor.center = np.array([*(positions.min(0) + positions.max(0))[:2] / 2, -0.05])
        floor.size = np.array([*np.ptp(positions, axis=0)[:2] + _FLOOR_PADDING_M, 0.1])
    return simulated_objects if floor in simulated_objects else [*simulated_objects, floor]
