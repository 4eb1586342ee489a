"""The ordered subgoals of each task. A state search finds the steps for each subgoal."""

from collections.abc import Callable
from functools import partial

from eqa_nav.tasks.interaction import ObjectState, TaskAction
from eqa_nav.tasks.object_types import (
    KNIFE_TYPES,
    get_display_name,
    get_member_types,
    get_sliced_type,
    get_traits,
)
from eqa_nav.tasks.partial_plan import InfeasiblePlanError, PartialPlan
from eqa_nav.tasks.task import Dish, HouseholdTask, Portion, TaskName
from eqa_nav.tasks.transition_model import (
    WorldState,
    iter_receptacles,
    list_closed_containers,
    list_contents,
)

_WATER_CONTAINER_TYPES = (
    "Cup",
    "Mug",
    "Bowl",
    "Pot",
    "Kettle",
    "WateringCan",
    "Bottle",
    "WineBottle",
)
# Progress scores of a container, relative to 1 for each served slice.
_COFFEE_SCORE = 2
_CLEAN_SCORE = 0.5


def plan_task(partial_plan: PartialPlan, task: HouseholdTask) -> None:
    """Append the remaining steps of `task` to `partial_plan`."""
    match task.name:
        case TaskName.WATER_PLANT:
            _water_plant(partial_plan)
        case TaskName.BOIL:
            _boil_food(partial_plan, task.params[0])
        case TaskName.CLEAN:
            for object_state in _require_objects(
                partial_plan, get_member_types(task.params[0], "soil")
            ):
                _wash_object(partial_plan, object_state.id)
            partial_plan.request_search(*get_member_types(task.params[0], "soil"))
        case TaskName.PUT_ON | TaskName.PUT_IN_ONE:
            _place_all_objects(partial_plan, task)
        case _:
            used_ids: set[str] = set()
            for dish in task.dishes:
                _serve_dish(partial_plan, dish, used_ids)
    partial_plan.release_held_object()


def _require_objects(partial_plan: PartialPlan, object_types: tuple[str, ...]) -> list[ObjectState]:
    partial_plan.list_usable_objects(*object_types)
    return partial_plan.list_objects(*object_types)


def _run_appliance(
    partial_plan: PartialPlan,
    appliance_id: str,
    object_id: str,
    is_goal: Callable[[ObjectState], bool],
) -> None:
    """Operate an appliance, or its switch, until the object in it satisfies `is_goal`."""
    switch_ids = [
        object_state.id
        for object_state in partial_plan.state.values()
        if object_state.controls == appliance_id
    ]
    partial_plan.achieve_subgoal(
        lambda state: is_goal(state[object_id]), *(switch_ids[:1] or [appliance_id]), object_id
    )


def _run_faucet(
    partial_plan: PartialPlan, object_id: str, is_goal: Callable[[ObjectState], bool]
) -> None:
    def use_sink(sink_id: str) -> None:
        partial_plan.place_object(object_id, sink_id)
        _run_appliance(partial_plan, sink_id, object_id, is_goal)

    sinks = partial_plan.list_usable_objects("Sink", "Bathtub")
    partial_plan.try_alternatives(partial(use_sink, sink.id) for sink in sinks)


def _empty_container(partial_plan: PartialPlan, object_id: str) -> None:
    if partial_plan.state[object_id].liquid:
        sink = partial_plan.list_usable_objects("Sink", "Bathtub")[0]
        partial_plan.pick_up_object(object_id)
        partial_plan.append_step(TaskAction.POUR, sink.id)


def _wash_object(partial_plan: PartialPlan, object_id: str) -> None:
    if partial_plan.state[object_id].dirty:
        _run_faucet(partial_plan, object_id, lambda object_state: not object_state.dirty)
        partial_plan.pick_up_object(object_id)
        _empty_container(partial_plan, object_id)


def _fill_with_water(partial_plan: PartialPlan, object_id: str) -> None:
    if partial_plan.state[object_id].liquid != "water":
        _empty_container(partial_plan, object_id)
        _run_faucet(partial_plan, object_id, lambda object_state: object_state.liquid == "water")


def _water_plant(partial_plan: PartialPlan) -> None:
    plants = partial_plan.list_usable_objects("HousePlant")
    if any(plant.liquid for plant in plants):
        return

    def pour_water(container_id: str) -> None:
        _fill_with_water(partial_plan, container_id)
        partial_plan.pick_up_object(container_id)
        partial_plan.append_step(TaskAction.POUR, plants[0].id)

    containers = sorted(
        partial_plan.list_usable_objects(*_WATER_CONTAINER_TYPES),
        key=lambda object_state: object_state.liquid != "water",
    )
    partial_plan.try_alternatives(partial(pour_water, container.id) for container in containers)


def _boil_food(partial_plan: PartialPlan, name: str) -> None:
    foods = partial_plan.list_usable_objects(
        *(object_type for object_type in get_member_types(name) if object_type in ("Potato", "Egg"))
    )
    if any(food.boiled for food in foods):
        return

    def boil_in_container(container_type: str, appliance_type: str) -> None:
        container_id = min(
            partial_plan.list_usable_objects(container_type),
            key=lambda object_state: object_state.liquid != "water",
        ).id
        food_id = min(foods, key=lambda object_state: object_state.parent != container_id).id
        appliance_id = _select_appliance(partial_plan, appliance_type, container_id)
        _fill_with_water(partial_plan, container_id)
        if appliance_type == "StoveBurner":
            partial_plan.place_object(container_id, appliance_id)
        elif not partial_plan.is_inside(food_id, container_id):
            partial_plan.place_on_surface(container_id)
        partial_plan.place_object(food_id, container_id)
        partial_plan.place_object(container_id, appliance_id)
        _run_appliance(
            partial_plan, appliance_id, food_id, lambda object_state: object_state.boiled
        )

    methods = [("Pot", "StoveBurner"), ("Bowl", "Microwave")]
    partial_plan.try_alternatives(partial(boil_in_container, *method) for method in methods)


def _select_appliance(partial_plan: PartialPlan, object_type: str, object_id: str) -> str:
    """Return the id of the appliance that already holds `object_id`, or else the emptiest."""
    appliances = partial_plan.list_usable_objects(object_type)
    state = partial_plan.state
    return min(
        appliances,
        key=lambda appliance: (
            not partial_plan.is_inside(object_id, appliance.id),
            len(list_contents(state, appliance.id)),
        ),
    ).id


def _place_all_objects(partial_plan: PartialPlan, task: HouseholdTask) -> None:
    object_types = get_member_types(task.params[0], "move")
    receptacle_types = get_member_types(task.params[2], "hold")
    object_ids = [object_state.id for object_state in _require_objects(partial_plan, object_types)]
    target_ids = [
        object_state.id
        for object_state in partial_plan.list_usable_objects(*receptacle_types)
        if object_state.id not in object_ids
    ]
    if not target_ids:
        raise InfeasiblePlanError(
            f"there is no other {get_display_name(task.params[2])} to put them in"
        )

    def place_objects(selected_ids: list[str], target_id: str) -> None:
        for object_id in selected_ids:
            partial_plan.place_object(
                object_id,
                target_id,
                should_keep=lambda object_state: object_state.object_type in object_types,
            )

    target_ids.sort(
        key=lambda target_id: (
            -sum(partial_plan.is_inside(object_id, target_id) for object_id in object_ids)
        )
    )
    if task.name is TaskName.PUT_IN_ONE:
        partial_plan.try_alternatives(
            partial(place_objects, object_ids, target_id) for target_id in target_ids
        )
    for object_id in object_ids:
        if not any(partial_plan.is_inside(object_id, target_id) for target_id in target_ids):
            partial_plan.try_alternatives(
                partial(place_objects, [object_id], target_id) for target_id in target_ids
            )
    partial_plan.request_search(*object_types)


def _score_dish_progress(state: WorldState, container: ObjectState, dish: Dish) -> float:
    """Score how close `container` is to `dish`, so that replanning selects the same container."""
    content_types = [
        object_state.object_type for object_state in list_contents(state, container.id)
    ]
    served_count = sum(
        min(content_types.count(get_sliced_type(portion.food_type)), portion.slice_count)
        for portion in dish.portions
    )
    extra_count = (
        sum(content_type.endswith("Sliced") for content_type in content_types) - served_count
    )
    has_coffee = container.liquid == "coffee" and not container.dirty
    return (
        served_count
        - extra_count
        + _COFFEE_SCORE * has_coffee
        + _CLEAN_SCORE * (not container.dirty)
    )


def _serve_dish(partial_plan: PartialPlan, dish: Dish, used_ids: set[str]) -> None:
    containers = [
        object_state
        for object_state in partial_plan.list_usable_objects(dish.container_type)
        if object_state.id not in used_ids
    ]
    if not containers:
        partial_plan.request_search(dish.container_type)
        raise InfeasiblePlanError(f"I need another {get_display_name(dish.container_type)}")
    container_id = max(
        containers,
        key=lambda object_state: _score_dish_progress(partial_plan.state, object_state, dish),
    ).id
    for portion in dish.portions:
        _slice_food(partial_plan, portion, used_ids)
    _wash_object(partial_plan, container_id)
    if dish.portions:
        _serve_portions(partial_plan, dish, container_id, used_ids)
    elif partial_plan.state[container_id].liquid != "coffee":
        machine_id = _select_appliance(partial_plan, "CoffeeMachine", container_id)
        _empty_container(partial_plan, container_id)
        partial_plan.place_object(container_id, machine_id)
        _run_appliance(
            partial_plan,
            machine_id,
            container_id,
            lambda object_state: object_state.liquid == "coffee",
        )
    used_ids.add(container_id)
    if dish.surface_type:
        surfaces = partial_plan.list_usable_objects(dish.surface_type)
        if not any(partial_plan.is_inside(container_id, surface.id) for surface in surfaces):
            partial_plan.try_alternatives(
                partial(
                    partial_plan.place_object,
                    container_id,
                    surface.id,
                    lambda other: other.id in used_ids,
                )
                for surface in surfaces
            )


def _slice_food(partial_plan: PartialPlan, portion: Portion, used_ids: set[str]) -> None:
    while (
        sum(
            food_slice.id not in used_ids
            for food_slice in partial_plan.list_objects(get_sliced_type(portion.food_type))
        )
        < portion.slice_count
    ):
        food = partial_plan.list_usable_objects(portion.food_type)[0]
        knife = partial_plan.list_usable_objects(*KNIFE_TYPES)[0]
        _expose_object(partial_plan, food.id)
        partial_plan.pick_up_object(knife.id)
        partial_plan.append_step(TaskAction.SLICE, food.id)


def _serve_portions(
    partial_plan: PartialPlan, dish: Dish, container_id: str, used_ids: set[str]
) -> None:
    """Place each portion in the container, cooked portions first so that only they are heated."""
    for portion in sorted(dish.portions, key=lambda portion: not portion.cooked):
        slices = [
            object_state
            for object_state in partial_plan.list_usable_objects(get_sliced_type(portion.food_type))
            if object_state.id not in used_ids
        ]
        heater_ids = {
            object_state.id for object_state in partial_plan.list_objects("Toaster", "Pan")
        }
        slices.sort(
            key=lambda food_slice: (
                food_slice.parent != container_id,
                not food_slice.cooked,
                food_slice.parent not in heater_ids,
            )
        )
        selected_ids = [object_state.id for object_state in slices[: portion.slice_count]]
        if len(selected_ids) < portion.slice_count:
            raise InfeasiblePlanError(
                f"I could not get enough slices of {get_display_name(portion.food_type)}"
            )
        used_ids.update(selected_ids)
        methods = [_toast_slices] * (portion.food_type == "Bread") + [
            _microwave_slices,
            _fry_slices,
        ]
        methods = (
            methods
            if portion.cooked
            and not all(food_slice.cooked for food_slice in slices[: len(selected_ids)])
            else []
        )
        partial_plan.try_alternatives(
            partial(method, partial_plan, selected_ids, container_id, used_ids)
            for method in methods or [_add_slices]
        )
    if list_closed_containers(partial_plan.state, partial_plan.state[container_id]):
        partial_plan.place_on_surface(container_id)


def _add_slices(
    partial_plan: PartialPlan, slice_ids: list[str], container_id: str, used_ids: set[str]
) -> None:
    for object_id in slice_ids:
        if not partial_plan.is_inside(object_id, container_id):
            _expose_object(partial_plan, container_id)
            partial_plan.place_object(
                object_id,
                container_id,
                should_keep=lambda object_state: object_state.id in used_ids,
            )


def _toast_slices(
    partial_plan: PartialPlan, slice_ids: list[str], container_id: str, used_ids: set[str]
) -> None:
    for object_id in slice_ids:
        if not partial_plan.state[object_id].cooked:
            toaster_id = _select_appliance(partial_plan, "Toaster", object_id)
            partial_plan.place_object(object_id, toaster_id)
            _run_appliance(
                partial_plan, toaster_id, object_id, lambda object_state: object_state.cooked
            )
        _add_slices(partial_plan, [object_id], container_id, used_ids)


def _microwave_slices(
    partial_plan: PartialPlan, slice_ids: list[str], container_id: str, used_ids: set[str]
) -> None:
    if partial_plan.state[container_id].object_type not in ("Plate", "Bowl"):
        raise InfeasiblePlanError("metal may not go in a microwave")
    microwave_id = _select_appliance(partial_plan, "Microwave", container_id)
    _add_slices(partial_plan, slice_ids, container_id, used_ids)
    partial_plan.place_object(container_id, microwave_id)
    raw_id = next(object_id for object_id in slice_ids if not partial_plan.state[object_id].cooked)
    _run_appliance(partial_plan, microwave_id, raw_id, lambda object_state: object_state.cooked)
    partial_plan.place_on_surface(container_id)


def _fry_slices(
    partial_plan: PartialPlan, slice_ids: list[str], container_id: str, used_ids: set[str]
) -> None:
    raw_ids = [object_id for object_id in slice_ids if not partial_plan.state[object_id].cooked]
    pan_id = min(
        partial_plan.list_usable_objects("Pan", "Pot"),
        key=lambda object_state: not partial_plan.is_inside(raw_ids[0], object_state.id),
    ).id
    burner_id = _select_appliance(partial_plan, "StoveBurner", pan_id)
    partial_plan.place_object(pan_id, burner_id)
    _add_slices(partial_plan, raw_ids, pan_id, used_ids)
    _run_appliance(partial_plan, burner_id, raw_ids[0], lambda object_state: object_state.cooked)
    _add_slices(partial_plan, slice_ids, container_id, used_ids)


def _expose_object(partial_plan: PartialPlan, object_id: str) -> None:
    """Place an object on an open surface if it is held or inside an openable container."""
    object_state = partial_plan.state[object_id]
    if object_state.held or any(
        "open" in get_traits(receptacle.object_type)
        for receptacle in iter_receptacles(partial_plan.state, object_state)
    ):
        partial_plan.place_on_surface(object_id)
