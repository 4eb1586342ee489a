"""Samples any of the twelve tasks, with parameters and a conversation that requests it."""

import random

from eqa_nav.tasks.object_types import get_display_name
from eqa_nav.tasks.planner_interface import COMMANDER, DRIVER, Conversation, Utterance
from eqa_nav.tasks.task import HouseholdTask, TaskName

_PLACEMENTS = (
    "Fork in Sink",
    "Mug in Cabinet",
    "Fruit in Fridge",
    "Plate on DiningTable",
    "RemoteControl on Sofa",
    "Newspaper on CoffeeTable",
    "Watch in Box",
    "Book on Bed",
    "TissueBox on Tables",
)


def sample_task(task_index: int) -> tuple[HouseholdTask, Conversation]:
    """Return the task for `task_index`. Twelve consecutive indices cover all task names."""
    rng = random.Random(f"task {task_index}")
    name = list(TaskName)[task_index % len(TaskName)]
    params, lines = _sample_parameters(name, rng)
    opening = Utterance(DRIVER, rng.choice(["What should I do today?", "Hi, how can I help?"]))
    dialog = (opening, *(Utterance(COMMANDER, line) for line in lines))
    return HouseholdTask(name, tuple(map(str, params))), Conversation(dialog)


def _format_slices(count: int, food: str) -> str:
    return f"{count} slice{'s' * (count > 1)} of {get_display_name(food)}"


def _sample_parameters(name: TaskName, rng: random.Random) -> tuple[list[object], list[str]]:
    slice_counts = [rng.randint(1, 2) for _ in range(3)]
    vegetable_request = (
        f"Use {_format_slices(slice_counts[0], 'Lettuce')} "
        f"and {_format_slices(slice_counts[1], 'Tomato')}."
    )
    potato_request = f"Cook {_format_slices(slice_counts[2], 'Potato')} for it too."
    match name:
        case TaskName.COFFEE:
            return [], [rng.choice(["Make me a coffee.", "Prepare coffee in a clean mug."])]
        case TaskName.WATER_PLANT:
            return [], [rng.choice(["Water the plant.", "The plant needs some water."])]
        case TaskName.TOAST:
            return [], [rng.choice(["Make a plate of toast.", "Toast a slice of bread, please."])]
        case TaskName.BOIL:
            return ["Potato"], ["Boil a potato."]
        case TaskName.CLEAN:
            object_type = rng.choice(
                ["Plate", "Mug", "Bowl", "Cup", "Pot", "Pan", "Cloth", "Dishware"]
            )
            return [object_type], [
                f"{rng.choice(['Clean', 'Wash'])} every {get_display_name(object_type)}."
            ]
        case TaskName.PUT_ON | TaskName.PUT_IN_ONE:
            source_type, preposition, receptacle_type = rng.choice(_PLACEMENTS).split()
            quantifier = "any" if name is TaskName.PUT_ON else "one"
            return [source_type, preposition, receptacle_type], [
                f"Put every {get_display_name(source_type)} {preposition} {quantifier} "
                f"{get_display_name(receptacle_type).rstrip('s')}."
            ]
        case TaskName.SLICES | TaskName.COOKED_SLICES:
            is_raw = name is TaskName.SLICES
            count = rng.randint(1, 3)
            food = rng.choice(["Tomato", "Lettuce", "Apple"]) if is_raw else "Potato"
            preposition, container_type = rng.choice([("on", "Plate"), ("in", "Bowl")])
            lines = [f"{'Cut' if is_raw else 'Cook'} {_format_slices(count, food)}."]
            return [count, food, preposition, container_type], [
                *lines,
                f"Serve it {preposition} a {get_display_name(container_type)}.",
            ]
        case TaskName.SANDWICH:
            return [*slice_counts[:2]], ["Make a sandwich.", vegetable_request]
        case TaskName.SALAD:
            return [*slice_counts], ["Make a salad.", vegetable_request, potato_request]
    course = rng.randrange(3)
    sandwich = [1, *slice_counts[:2]] if course == 1 else [0, 0, 0]
    salad = [1, *slice_counts] if course == 2 else [0, 0, 0, 0]
    course_lines = (
        ["a plate of toast"],
        ["a sandwich", vegetable_request],
        ["a salad", vegetable_request, potato_request],
    )[course]
    lines = ["Prepare breakfast.", f"Make a coffee and {course_lines[0]}.", *course_lines[1:]]
    return [1, int(course == 0), 0, "Plate", 0, "Plate", *sandwich, *salad, "CounterTop"], lines
