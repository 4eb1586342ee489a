"""Checks a world against the goal conditions of a named task."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from eqa_nav.tasks.object_types import get_sliced_type, is_subtype
from eqa_nav.tasks.task import Dish, HouseholdTask, TaskName
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.simulated_object import SimulatedObject


@dataclass(frozen=True)
class GoalScore:
    """The number of goal conditions that hold, and their total."""

    met_count: int
    total_count: int

    @property
    def unmet_count(self) -> int:
        """The number of goal conditions that do not hold."""
        return self.total_count - self.met_count


def score_task(world: HouseholdState, task: HouseholdTask) -> GoalScore:
    """Count conditions under the best object assignment. A missing object leaves one unmet."""
    name = task.params[0] if task.params else ""
    match task.name:
        case TaskName.WATER_PLANT:
            conditions = [
                any(
                    simulated_object.liquid
                    for simulated_object in _list_objects(world, "HousePlant")
                )
            ]
        case TaskName.BOIL:
            conditions = [
                any(simulated_object.boiled for simulated_object in _list_objects(world, name))
            ]
        case TaskName.CLEAN:
            conditions = [
                not simulated_object.dirty for simulated_object in _list_objects(world, name)
            ]
        case TaskName.PUT_ON | TaskName.PUT_IN_ONE:
            movable_objects = [
                simulated_object
                for simulated_object in _list_objects(world, name)
                if "move" in simulated_object.affordances
            ]
            receptacles = [
                simulated_object
                for simulated_object in _list_objects(world, task.params[2])
                if "hold" in simulated_object.affordances
            ]
            containment = np.array(
                [
                    [
                        receptacle in world.get_enclosing_receptacles(movable)
                        for movable in movable_objects
                    ]
                    for receptacle in receptacles
                ]
                or [[False]]
            )
            needs_single_receptacle = task.name is TaskName.PUT_IN_ONE
            conditions = np.array(
                containment[containment.sum(axis=1).argmax()]
                if needs_single_receptacle
                else containment.any(axis=0)
            ).tolist()
        case _:
            return _score_dishes(world, task.dishes)
    return GoalScore(int(sum(conditions)), max(len(conditions), 1))


def _list_objects(world: HouseholdState, name: str) -> list[SimulatedObject]:
    return [
        simulated_object
        for simulated_object in world
        if is_subtype(simulated_object.object_type, name)
    ]


def _score_dishes(world: HouseholdState, dishes: tuple[Dish, ...]) -> GoalScore:
    """Each dish needs its own container. Slices must exist, be served and, if asked, cooked."""
    containers = [
        simulated_object
        for simulated_object in world
        if any(is_subtype(simulated_object.object_type, dish.container_type) for dish in dishes)
    ]
    met_counts = np.array(
        [
            [_count_met_conditions(world, container, dish) for container in containers]
            for dish in dishes
        ],
        int,
    )
    met_counts = met_counts.reshape(len(dishes), len(containers))
    met_count = int(met_counts[linear_sum_assignment(met_counts, maximize=True)].sum())
    total_count = sum(
        1 + bool(dish.surface_type) + (sum(portion.slice_count for portion in dish.portions) or 1)
        for dish in dishes
    )
    portions = [portion for dish in dishes for portion in dish.portions]
    for food in {portion.food_type for portion in portions}:
        slices = _list_objects(world, get_sliced_type(food))
        slice_count = sum(portion.slice_count for portion in portions if portion.food_type == food)
        cooked_count = sum(
            portion.slice_count
            for portion in portions
            if portion.food_type == food and portion.cooked
        )
        met_count += min(len(slices), slice_count) + min(
            sum(food_slice.cooked for food_slice in slices), cooked_count
        )
        total_count += slice_count + cooked_count
    return GoalScore(met_count, total_count)


def _count_met_conditions(world: HouseholdState, container: SimulatedObject, dish: Dish) -> int:
    if not is_subtype(container.object_type, dish.container_type):
        return 0
    met_count = int(not container.dirty) + (not dish.portions and container.liquid == "coffee")
    met_count += any(
        is_subtype(receptacle.object_type, dish.surface_type)
        for receptacle in world.get_enclosing_receptacles(container)
    )
    contents = world.get_contents(container)
    for portion in dish.portions:
        matching_slices = [
            content
            for content in contents
            if content.object_type == get_sliced_type(portion.food_type)
            and content.cooked >= portion.cooked
        ]
        met_count += min(len(matching_slices), portion.slice_count)
    return met_count
