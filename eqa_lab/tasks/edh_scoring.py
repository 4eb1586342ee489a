"""Scores an EDH instance's state changes as TEACh does."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from eqa_lab.tasks.goal_conditions import GoalScore
from eqa_lab.tasks.teach_dataset import parse_object_type
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.simulated_object import SimulatedObject

EDH_FLAG_ATTRIBUTES = {
    "isToggled": "on",
    "isOpen": "open",
    "isDirty": "dirty",
    "isCooked": "cooked",
    "isPickedUp": "held",
}
SIMBOT_PROPERTIES = [
    f"simbot{name}"
    for name in (
        *("PickedUp", "LastParentReceptacle", "IsCooked", "IsBoiled"),
        *("IsFilledWithWater", "IsFilledWithCoffee"),
    )
]
_SCORED_PROPERTIES = {
    *EDH_FLAG_ATTRIBUTES,
    *SIMBOT_PROPERTIES,
    "objectType",
    "isFilledWithLiquid",
    "isBroken",
    "isUsedUp",
}
_SUPERSEDED_PROPERTIES = {
    "simbotPickedUp": {"isPickedUp"},
    "simbotIsCooked": {"isCooked"},
    "simbotIsBoiled": {"isCooked", "simbotIsCooked"},
    "simbotIsFilledWithWater": {"isFilledWithLiquid"},
    "simbotIsFilledWithCoffee": {"isFilledWithLiquid"},
}


def score_state_changes(
    world: HouseholdState, changes: Mapping[str, Mapping[str, Any]]
) -> GoalScore:
    """Score two conditions per change: an object of its type exists, and one has its value."""
    expected: Counter[tuple[str, str, Any]] = Counter()
    for object_id, properties in changes.items():
        superseded = {
            other for name in properties for other in _SUPERSEDED_PROPERTIES.get(name, ())
        }
        for name in _SCORED_PROPERTIES & (set(properties) - superseded):
            expected[parse_object_type(object_id), name, _normalize_value(properties[name])] += 1
    met_count = total_count = 0
    for (object_type, name, value), count in expected.items():
        simulated_objects = [
            simulated_object
            for simulated_object in world.objects.values()
            if simulated_object.object_type == object_type
        ]
        met_count = met_count + min(len(simulated_objects), count)
        total_count = total_count + count
        if name != "objectType":
            met_count += min(
                sum(
                    _normalize_value(_get_property(simulated_object, name)) == value
                    for simulated_object in simulated_objects
                ),
                count,
            )
            total_count += count
    return GoalScore(met_count, total_count)


def _normalize_value(value: Any) -> Any:
    return value.split("|")[0] if isinstance(value, str) else value


def _get_property(simulated_object: SimulatedObject, name: str) -> Any:
    if name in SIMBOT_PROPERTIES:
        return simulated_object.simbot_properties.get(name, "never set")
    return (
        bool(simulated_object.liquid)
        if name == "isFilledWithLiquid"
        else getattr(simulated_object, EDH_FLAG_ATTRIBUTES.get(name, ""), False)
    )
