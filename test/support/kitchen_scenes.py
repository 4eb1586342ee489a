"""A small kitchen as AI2-THOR metadata, and task execution in it by teleportation."""

from eqa_lab.tasks.teleport_execution import make_local_callbacks, run_with_teleport
from eqa_nav.robot import Robot
from eqa_nav.settings import TaskParameters
from eqa_nav.tasks.executor import TaskExecutor
from eqa_nav.tasks.object_types import get_traits
from eqa_nav.tasks.prompts import parse_dialog
from eqa_nav.tasks.search_planner import SearchPlanner
from sim_bridge.household.ithor_room import open_ithor_scene

_TRAIT_BY_FLAG = {
    "pickupable": "move",
    "receptacle": "hold",
    "openable": "open",
    "toggleable": "switch",
    "sliceable": "slice",
    "cookable": "cook",
    "dirtyable": "soil",
    "canFillWithLiquid": "fill",
}
_OBJECTS = {  # center and size as (x, height, z), then the parent
    "Floor": ((0, -0.05, 0), (4, 0.1, 3.6), None),
    "CounterTop": ((0, 0.89, 1.5), (3, 0.02, 0.6), None),
    "Cabinet": ((0.9, 0.45, 1.52), (0.6, 0.7, 0.5), None),
    "SinkBasin": ((-0.2, 0.83, 1.5), (0.3, 0.14, 0.3), None),
    "Faucet": ((-0.2, 1.03, 1.7), (0.05, 0.26, 0.2), None),
    "CoffeeMachine": ((0.4, 1.06, 1.55), (0.21, 0.32, 0.29), "CounterTop"),
    "Toaster": ((0.8, 0.99, 1.6), (0.27, 0.17, 0.16), "CounterTop"),
    "Microwave": ((-1.2, 1.04, 1.55), (0.48, 0.28, 0.36), "CounterTop"),
    "Mug": ((0.9, 0.2, 1.5), (0.1, 0.12, 0.1), "Cabinet"),
    "Plate": ((0.1, 0.91, 1.35), (0.24, 0.02, 0.24), "CounterTop"),
    "Knife": ((1.2, 0.91, 1.3), (0.3, 0.02, 0.04), "CounterTop"),
    "Bread": ((1.25, 0.96, 1.6), (0.26, 0.12, 0.13), "CounterTop"),
    "Pan": ((-0.2, 0.8, 1.5), (0.26, 0.06, 0.26), "SinkBasin"),
}


def create_kitchen_metadata(excluded_types=()):
    """Return the metadata. The mug is dirty and in the closed cabinet, and a pan fills the sink."""
    return {
        object_type: {
            "objectId": object_type,
            "objectType": object_type,
            "axisAlignedBoundingBox": {
                "center": dict(zip("xyz", center, strict=True)),
                "size": dict(zip("xyz", size, strict=True)),
            },
            "rotation": {"y": 180},
            "parentReceptacles": [parent] if parent else None,
            "isDirty": object_type == "Mug",
            **{flag: trait in get_traits(object_type) for flag, trait in _TRAIT_BY_FLAG.items()},
        }
        for object_type, (center, size, parent) in _OBJECTS.items()
        if object_type not in excluded_types
    }


def open_kitchen(excluded_types=()):
    return open_ithor_scene(create_kitchen_metadata(excluded_types), Robot())


def execute_task(
    simulator, text, planner=None, ask_user=lambda _: "", manipulator=None, confirm=False, **limits
):
    clients = make_local_callbacks(planner or SearchPlanner(), manipulator or simulator, ask_user)
    executor = TaskExecutor(parse_dialog(text), clients, TaskParameters(**limits), confirm)
    return executor, run_with_teleport(executor, simulator)


def format_sent_steps(executor):
    return [
        f"{attempt.step.action} {attempt.step.object_type}"
        for attempt in executor.sent_interactions
    ]
