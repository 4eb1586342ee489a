"""Maps the eight interactions to AI2-THOR actions, under TEACh's rules."""

from eqa_nav.tasks.interaction import Effect, InteractionStatus, TaskAction
from eqa_nav.tasks.object_types import DRAIN_TYPES
from sim_bridge.thor.metadata import JsonObject, get_thor_objects
from sim_bridge.thor.unity import UnityClient

_THOR_ACTION_NAMES = {
    TaskAction.PICKUP: "PickupObject",
    TaskAction.PLACE: "PutObject",
    TaskAction.OPEN: "OpenObject",
    TaskAction.CLOSE: "CloseObject",
    TaskAction.TOGGLE_ON: "ToggleObjectOn",
    TaskAction.TOGGLE_OFF: "ToggleObjectOff",
    TaskAction.SLICE: "SliceObject",
}
_REQUIRED_PROPERTIES = {
    TaskAction.PICKUP: "pickupable",
    TaskAction.PLACE: "receptacle",
    TaskAction.OPEN: "openable",
    TaskAction.CLOSE: "openable",
    TaskAction.TOGGLE_ON: "toggleable",
    TaskAction.TOGGLE_OFF: "toggleable",
    TaskAction.SLICE: "sliceable",
}
_RESULTING_STATES = {
    TaskAction.OPEN: ("isOpen", True),
    TaskAction.CLOSE: ("isOpen", False),
    TaskAction.TOGGLE_ON: ("isToggled", True),
    TaskAction.TOGGLE_OFF: ("isToggled", False),
}

_ENCLOSED_RECEPTACLES = {"Box", "Cabinet", "Drawer", "Fridge", "Microwave", "Safe"}
_RECEPTACLE_FULL_MESSAGE = "no valid positions"


def check_preconditions(
    metadata: JsonObject, action: TaskAction, target: JsonObject
) -> Effect | None:
    """Return the effect of a failed precondition, or None. Unity skips these checks when forced."""
    held_object = _get_held_object(metadata)
    object_type = target["objectType"]
    if action in _REQUIRED_PROPERTIES and not target[_REQUIRED_PROPERTIES[action]]:
        return Effect(InteractionStatus.FAILED, f"{action} cannot be done to a {object_type}.")
    if (
        action in _RESULTING_STATES
        and target[_RESULTING_STATES[action][0]] == _RESULTING_STATES[action][1]
    ):
        return Effect(InteractionStatus.ALREADY, f"The {object_type} was so already.")
    if action is TaskAction.PICKUP and held_object:
        return Effect(
            InteractionStatus.FAILED, f"The hand already holds a {held_object['objectType']}."
        )
    if action is TaskAction.SLICE and not (
        held_object and held_object["objectType"].endswith("Knife")
    ):
        return Effect(InteractionStatus.FAILED, "Slicing needs a knife in the hand.")
    if action not in (TaskAction.PLACE, TaskAction.POUR):
        return None
    if held_object is None or held_object is target:
        return Effect(InteractionStatus.FAILED, f"The hand holds nothing for the {object_type}.")
    if object_type in _ENCLOSED_RECEPTACLES and target["openable"] and not target["isOpen"]:
        return Effect(InteractionStatus.FAILED, f"The {object_type} is closed.")
    if action is TaskAction.POUR and not held_object["isFilledWithLiquid"]:
        return Effect(InteractionStatus.ALREADY, f"The {held_object['objectType']} is empty.")
    if action is TaskAction.POUR and not (
        target["canFillWithLiquid"] or object_type in DRAIN_TYPES
    ):
        return Effect(InteractionStatus.FAILED, f"Nothing can be poured into a {object_type}.")
    return None


def perform_thor_action(unity: UnityClient, action: TaskAction, object_id: str) -> Effect:
    """Apply `action` to `object_id` from the agent's current position."""
    thor_objects = get_thor_objects(unity.metadata)
    target = thor_objects[object_id]
    held_object = _get_held_object(unity.metadata)
    calls: list[tuple[str, str, dict[str, object]]] = []
    if action is not TaskAction.POUR:
        calls.append((_THOR_ACTION_NAMES[action], object_id, {}))
    elif held_object:
        if target["canFillWithLiquid"] and not target["isFilledWithLiquid"]:
            liquid = held_object["fillLiquid"] or "water"
            calls.append(("FillObjectWithLiquid", object_id, {"fillLiquid": liquid}))
        calls.append(("EmptyLiquidFromObject", held_object["objectId"], {}))
    for action_name, argument_id, extra_arguments in calls:
        metadata = unity.send_action(
            action_name, objectId=argument_id, forceAction=True, **extra_arguments
        ).metadata
        if metadata["lastActionSuccess"]:
            continue
        message = metadata["errorMessage"].strip().partition("\n")[0]
        if _RECEPTACLE_FULL_MESSAGE not in message.lower():
            return Effect(InteractionStatus.FAILED, message, object_id)
        contents = (
            thor_objects[content_id]
            for content_id in target["receptacleObjectIds"] or ()
            if content_id in thor_objects
        )
        blocking_type = next(
            (thor_object["objectType"] for thor_object in contents if thor_object["pickupable"]), ""
        )
        return Effect(InteractionStatus.FULL, message, object_id, in_the_way=blocking_type)
    return Effect(InteractionStatus.DONE, object_id=object_id)


def _get_held_object(metadata: JsonObject) -> JsonObject | None:
    inventory_ids = {thor_object["objectId"] for thor_object in metadata["inventoryObjects"]}
    return next(
        (
            thor_object
            for thor_object in metadata["objects"]
            if thor_object["objectId"] in inventory_ids
        ),
        None,
    )
