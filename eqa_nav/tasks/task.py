"""TEACh's twelve tasks and their parameters."""

from dataclasses import dataclass
from enum import StrEnum

from eqa_nav.errors import InputError
from eqa_nav.tasks.object_types import (
    get_display_name,
    get_member_types,
    get_sliced_type,
    get_traits,
)

MAX_TASK_COUNT = 10  # Upper limit of a count parameter.
_MAX_COUNT_DIGITS = 3  # Longer strings are rejected without conversion.


class TaskName(StrEnum):
    """A task, under the name that TEACh gives it."""

    COFFEE = "Coffee"
    WATER_PLANT = "Water Plant"
    TOAST = "Plate Of Toast"
    BOIL = "Boil X"
    CLEAN = "Clean All X"
    PUT_ON = "Put All X On Y"
    PUT_IN_ONE = "Put All X In One Y"
    SLICES = "N Slices Of X In Y"
    COOKED_SLICES = "N Cooked Slices Of X In Y"
    SANDWICH = "Sandwich"
    SALAD = "Salad"
    BREAKFAST = "Breakfast"


# For each parameter: "n" for a count, "-" for a preposition, or a requirement on its object type.
_PARAMETER_REQUIREMENTS = {
    TaskName.COFFEE: "",
    TaskName.WATER_PLANT: "",
    TaskName.TOAST: "",
    TaskName.BOIL: "boil",
    TaskName.CLEAN: "wash",
    TaskName.PUT_ON: "move - hold",
    TaskName.PUT_IN_ONE: "move - hold",
    TaskName.SLICES: "n slice - serve",
    TaskName.COOKED_SLICES: "n fry - serve",
    TaskName.SANDWICH: "n n",
    TaskName.SALAD: "n n n",
    TaskName.BREAKFAST: "n n n serve n serve n n n n n n n hold",
}
_REQUIREMENT_PHRASES = {
    "boil": "boil the {}",
    "wash": "wash the {} in a sink",
    "move": "pick up the {}",
    "hold": "put anything on or in the {}",
    "slice": "slice the {}",
    "fry": "cook slices of {}",
    "serve": "serve food in the {}",
}


def meets_requirement(name: str, requirement: str) -> bool:
    """Return whether any type in `name` (a type or class) meets a parameter's `requirement`."""
    return any(
        {
            "boil": object_type in ("Potato", "Egg"),
            "wash": {"soil", "move"} <= get_traits(object_type),
            "fry": "cook" in get_traits(get_sliced_type(object_type)),
            "serve": object_type in ("Plate", "Bowl", "Pan", "Pot"),
        }.get(requirement, requirement in get_traits(object_type))
        for object_type in get_member_types(name)
    )


@dataclass(frozen=True)
class Portion:
    """A number of slices of one food type."""

    food_type: str  # object type before slicing
    slice_count: int
    cooked: bool = False


@dataclass(frozen=True)
class Dish:
    """A clean container with food in it, or with coffee if `portions` is empty."""

    container_type: str
    portions: tuple[Portion, ...] = ()
    surface_type: str = ""


@dataclass(frozen=True)
class HouseholdTask:
    """A goal. The constructor raises InputError for malformed or infeasible `params`."""

    name: TaskName
    params: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        requirements = _PARAMETER_REQUIREMENTS[self.name].split()
        if len(requirements) != len(self.params):
            raise InputError(
                f"{self.name} takes {len(requirements)} parameters, not {len(self.params)}."
            )
        for requirement, value in zip(requirements, self.params, strict=True):
            if requirement == "n":
                if not (
                    value.isdecimal()
                    and len(value) <= _MAX_COUNT_DIGITS
                    and int(value) <= MAX_TASK_COUNT
                ):
                    raise InputError(f"A count must be from 0 to {MAX_TASK_COUNT}, not {value}.")
            elif requirement != "-" and not get_member_types(value):
                raise InputError(f"{value!r} is not a type or class of object.")
            elif requirement != "-" and not meets_requirement(value, requirement):
                raise InputError(
                    f"I cannot {_REQUIREMENT_PHRASES[requirement].format(get_display_name(value))}."
                )

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(self.params)})" if self.params else str(self.name)

    @property
    def dishes(self) -> tuple[Dish, ...]:
        """The dishes that a cooking task serves; empty for other tasks."""
        params = self.params
        match self.name:
            case TaskName.COFFEE:
                return (Dish("Mug"),)
            case TaskName.TOAST:
                return (_make_dish("Plate", [Portion("Bread", 1, True)]),)
            case TaskName.SLICES | TaskName.COOKED_SLICES:
                cooked = self.name is TaskName.COOKED_SLICES
                return (Dish(params[3], (Portion(params[1], int(params[0]), cooked),)),)
            case TaskName.SANDWICH:
                return (
                    _make_dish(
                        "Plate", [Portion("Bread", 2, True), *_make_vegetable_portions(*params)]
                    ),
                )
            case TaskName.SALAD:
                return (
                    _make_dish(
                        "Plate",
                        [
                            *_make_vegetable_portions(*params[:2]),
                            Portion("Potato", int(params[2]), True),
                        ],
                    ),
                )
            case TaskName.BREAKFAST:
                courses = (
                    (params[0], HouseholdTask(TaskName.COFFEE)),
                    (params[1], HouseholdTask(TaskName.TOAST)),
                    (
                        params[2],
                        HouseholdTask(TaskName.COOKED_SLICES, ("2", "Potato", "on", params[3])),
                    ),
                    (params[4], HouseholdTask(TaskName.SLICES, ("1", "Apple", "on", params[5]))),
                    (params[6], HouseholdTask(TaskName.SANDWICH, params[7:9])),
                    (params[9], HouseholdTask(TaskName.SALAD, params[10:13])),
                )
                return tuple(
                    Dish(dish.container_type, dish.portions, params[13])
                    for count, course in courses
                    for dish in course.dishes * int(count)
                )
        return ()


def _make_vegetable_portions(lettuce_count: str, tomato_count: str) -> list[Portion]:
    return [Portion("Lettuce", int(lettuce_count)), Portion("Tomato", int(tomato_count))]


def _make_dish(container_type: str, portions: list[Portion]) -> Dish:
    nonempty_portions = tuple(portion for portion in portions if portion.slice_count)
    return Dish(container_type, nonempty_portions or tuple(portions))
