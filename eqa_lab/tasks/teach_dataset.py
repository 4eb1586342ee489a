"""Reads TEACh: the full data set's EDH instances, or rows derived from them."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from eqa_lab.tasks.dialogue_file import DialogueRow, parse_dialogue_row, read_dialogues
from eqa_nav.errors import EqaNavError, InputFileError
from eqa_nav.tasks.interaction import Interaction, PlanStep, TaskAction
from sim_bridge.json_file import read_json

_ACTION_AND_IMAGE_KEYS = (
    ("driver_action_history", "driver_image_history"),
    ("driver_actions_future", "driver_images_future"),
)


def parse_object_type(object_id: str) -> str:
    """Return the type in `object_id`. Slices and basins have theirs in a fifth component."""
    parts = object_id.split("|")
    return parts[-1].split("_")[0] if len(parts) > 4 else parts[0]


def _is_interaction(action: dict[str, Any]) -> bool:
    return bool(action["obj_interaction_action"] and action["oid"]) and (
        action["action_name"] in tuple(TaskAction)
    )


def extract_interactions(actions: Sequence[dict[str, Any]]) -> list[Interaction]:
    """Return the object interactions among recorded `actions`."""
    steps = filter(_is_interaction, actions)
    return [
        Interaction(
            TaskAction(action["action_name"]), parse_object_type(action["oid"]), action["oid"]
        )
        for action in steps
    ]


def list_instance_files(directory: Path) -> list[Path]:
    """Return the EDH instance files in `directory`."""
    if not (paths := sorted(directory.glob("*.json"))):
        raise InputFileError(f"There are no EDH instances (.json files) in {directory}.")
    return paths


def read_edh_instance(path: Path) -> tuple[dict[str, Any], DialogueRow]:
    """Return an instance and its row. Image paths follow the data set's directory layout."""
    data = read_json(path)
    try:
        history, future = (
            [[str(step.action), step.object_type] for step in extract_interactions(data[key])]
            for key, _ in _ACTION_AND_IMAGE_KEYS
        )
        dialog = data.get("dialog_history_cleaned") or data["dialog_history"]
        entry = {"dialog": dialog, "history": history, "future": future, "game": data["game_id"]}
        image_directory = (
            path.parent.parent.parent / "images" / path.parent.name / str(data["game_id"])
        )
        names = [
            name
            for actions_key, images_key in _ACTION_AND_IMAGE_KEYS
            for action, name in zip(data[actions_key], data.get(images_key, ()), strict=False)
            if _is_interaction(action)
        ]
        for key in ("init_state_diff", "state_changes"):
            dict(data[key]["objects"])
        image_paths = tuple(
            image_directory / name if (image_directory / name).is_file() else None for name in names
        )
        return data, replace(parse_dialogue_row(entry, f"{path}: "), images=image_paths)
    except (AttributeError, KeyError, TypeError, ValueError, EqaNavError) as error:
        raise InputFileError(f"{path} is not an EDH instance: {error}.") from None


def _sample_history(steps: tuple[PlanStep, ...], rng: random.Random) -> tuple[PlanStep, ...]:
    """Return a random prefix of a game's first row, since no real history is empty."""
    return steps[: rng.randint(1, max(len(steps) - 1, 1))]


def read_training_rows(path: Path) -> list[DialogueRow]:
    """Read a rows file, a directory of instances, or the train split under the data set's root."""
    if path.is_dir():
        train_directory = path / "edh_instances" / "train"
        return [
            read_edh_instance(instance_path)[1]
            for instance_path in list_instance_files(
                train_directory if train_directory.is_dir() else path
            )
        ]
    rows_by_game = defaultdict(list)
    rows = []
    rng = random.Random(0)
    for row in read_dialogues(path):
        if row.future is None and row.steps is None:
            raise InputFileError(f'{row.source_location}training needs "future" or "steps".')
        rows_by_game[row.game_id].append(row)
    for game_rows in rows_by_game.values():
        for row in game_rows:
            if row.future is None and (steps := row.steps):
                # The longest proper prefix among the game's rows serves as this row's history.
                prefixes = [
                    other.steps
                    for other in game_rows
                    if other.steps and other.steps == steps[:-1][: len(other.steps)]
                ]
                history = max(prefixes, key=len, default=None) or _sample_history(steps, rng)
                conversation = replace(row.conversation, history=history)
                row = replace(row, conversation=conversation, future=steps[len(history) :])
            rows += [row] if row.future else []
    return rows
