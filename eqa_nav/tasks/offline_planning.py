"""Plans a task without a scene."""

from collections.abc import Sequence
from dataclasses import replace

from eqa_nav.errors import InputError
from eqa_nav.tasks.goal_parser import parse_location_hints
from eqa_nav.tasks.interaction import ObjectState, PlanStep
from eqa_nav.tasks.object_types import get_member_types, get_traits
from eqa_nav.tasks.partial_plan import FailureHistory, InfeasiblePlanError, PartialPlan
from eqa_nav.tasks.planner_interface import Utterance
from eqa_nav.tasks.subgoals import plan_task
from eqa_nav.tasks.task import HouseholdTask, TaskName
from eqa_nav.tasks.transition_model import get_min_slice_count

_DEFAULT_KITCHEN_TYPES = (
    "CounterTop SinkBasin CoffeeMachine Toaster Microwave StoveBurner Knife Pot Cup HousePlant"
)


def plan_offline(task: HouseholdTask, dialog: Sequence[Utterance]) -> list[PlanStep]:
    """Plan for a default kitchen, with objects at the locations that `dialog` mentions."""
    hints = parse_location_hints(dialog)
    mentions_dirt = any(
        word in utterance.text.lower() for utterance in dialog for word in ("dirty", "wash", "rins")
    )
    object_states = {
        object_type: ObjectState(object_type, object_type)
        for object_type in _DEFAULT_KITCHEN_TYPES.split()
        if object_type not in list_required_types(task)
    }
    object_states["Faucet"] = ObjectState("Faucet", "Faucet", controls="SinkBasin")
    object_states["StoveKnob"] = ObjectState("StoveKnob", "StoveKnob", controls="StoveBurner")
    for index, name in enumerate(list_required_types(task)):
        object_type = get_member_types(name)[-1 if name in ("Sink", "Bathtub") else 0]
        object_id = (
            f"{object_type} {index}"
            if object_type in object_states and "move" in get_traits(object_type)
            else object_type
        )
        is_dirty = "soil" in get_traits(object_type) and (
            mentions_dirt or task.name is TaskName.CLEAN
        )
        object_states.setdefault(
            object_id,
            ObjectState(object_id, object_type, dirty=is_dirty, open=object_type == "Box"),
        )
    for object_state in list(object_states.values()):
        for receptacle_type in (
            hints.get(object_state.object_type, ())[:1]
            if "move" in get_traits(object_state.object_type)
            else ()
        ):
            if {"open", "hold"} <= get_traits(receptacle_type) and "move" not in get_traits(
                receptacle_type
            ):
                object_states.setdefault(
                    receptacle_type, ObjectState(receptacle_type, receptacle_type)
                )
                object_states[object_state.id] = replace(
                    object_state, parent="" if receptacle_type in task.params else receptacle_type
                )
    partial_plan = PartialPlan(object_states.values(), FailureHistory(), lambda _: False)
    try:
        plan_task(partial_plan, task)
    except InfeasiblePlanError as error:
        raise InputError(f"I cannot do that: {error}.") from None
    return [(step.action, step.object_type) for step in partial_plan.steps]


def list_required_types(task: HouseholdTask) -> list[str]:
    """Return the object types that `task` involves, one entry for each required instance."""
    match task.name:
        case TaskName.PUT_ON | TaskName.PUT_IN_ONE:
            return [
                get_member_types(task.params[0], "move")[0],
                get_member_types(task.params[2], "hold")[0],
            ]
        case TaskName.CLEAN:
            return [get_member_types(task.params[0], "soil")[0]]
        case TaskName.BOIL:
            return ["Egg" if task.params[0] == "Egg" else "Potato"]
        case TaskName.WATER_PLANT:
            return ["HousePlant"]
    return [
        object_type
        for dish in task.dishes
        for object_type in (
            dish.container_type,
            *(
                portion.food_type
                for portion in dish.portions
                for _ in range(0, portion.slice_count, get_min_slice_count(portion.food_type))
            ),
            dish.surface_type,
        )
        if object_type
    ]
