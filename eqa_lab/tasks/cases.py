"""Evaluation cases: a task paired with scenes, or an EDH instance."""

import itertools
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eqa_lab.tasks.edh import build_initial_objects
from eqa_lab.tasks.edh_scoring import score_state_changes
from eqa_lab.tasks.goal_conditions import GoalScore, score_task
from eqa_lab.tasks.teach_dataset import extract_interactions, read_edh_instance
from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.robot import Robot
from eqa_nav.tasks.goal_parser import try_parse_task
from eqa_nav.tasks.interaction import Interaction
from eqa_nav.tasks.object_types import get_display_name, get_member_types
from eqa_nav.tasks.offline_planning import list_required_types
from eqa_nav.tasks.planner_interface import Conversation
from eqa_nav.tasks.task import HouseholdTask, TaskName
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.home import build_interactive_home
from sim_bridge.household.ithor import parse_ithor_objects
from sim_bridge.household.ithor_room import build_household
from sim_bridge.household.randomization import (
    add_floor_furniture,
    add_missing_objects,
    randomize_object,
)
from sim_bridge.household.simulated_object import get_object_design
from sim_bridge.household.simulator import Household, HouseholdSimulator
from sim_bridge.json_file import read_json

_ITHOR_SPLITS = {"train": range(1, 21), "validation": range(21, 26), "test": range(26, 31)}
_CANDIDATE_HOME_COUNT = 3


@dataclass(frozen=True, eq=False)
class TaskTrial:
    """A case that is ready to run."""

    title: str
    task_name: str  # a TaskName, or "unread" if parsing failed
    scene: str
    conversation: Conversation
    simulator: HouseholdSimulator
    compute_score: Callable[[], GoalScore]
    ground_truth: (
        HouseholdTask | Sequence[Interaction]
    )  # the task label, or the human demonstration


@dataclass(frozen=True)
class TaskCase:
    """A labeled conversation and its candidate scenes, in order of preference."""

    conversation: Conversation
    task: HouseholdTask
    scenes: tuple[int | Path, ...]  # home seeds or iTHOR files
    split: str
    seed: int

    def prepare_trial(self, robot: Robot) -> TaskTrial:
        """Select the first scene with the required furniture and randomize its object positions."""
        for attempt_index, scene in enumerate(self.scenes * 2):
            household = self._load_household(scene)
            for name in (
                _list_required_furniture(self.task) if attempt_index >= len(self.scenes) else ()
            ):
                # The second pass adds the furniture that every scene lacked.
                object_types = get_member_types(name, "hold")
                if object_types and not any(
                    simulated_object.object_type in object_types
                    for simulated_object in household.state
                ):
                    add_floor_furniture(household, object_types[-1])
            if _arrange_objects(
                household.state, self.task, random.Random(f"arrangement {self.seed}")
            ):
                return TaskTrial(
                    str(self.task),
                    self.task.name,
                    f"home:{scene}" if isinstance(scene, int) else scene.name,
                    Conversation(self.conversation.dialog),
                    HouseholdSimulator(household, robot),
                    lambda: score_task(household.state, self.task),  # noqa: B023
                    self.task,
                )
        required_names = ", ".join(
            get_display_name(name) for name in _list_required_furniture(self.task)
        )
        raise ParameterError(
            f"No scene has the objects that {self.task} requires: {required_names}."
        )

    def _load_household(self, scene: int | Path) -> Household:
        if isinstance(scene, int):
            return build_interactive_home(scene, self.split)
        return build_household(parse_ithor_objects(read_json(scene)), self.split)


def _list_required_furniture(task: HouseholdTask) -> list[str]:
    if task.name in (TaskName.PUT_ON, TaskName.PUT_IN_ONE):
        is_kitchen_object = get_object_design(list_required_types(task)[0]).get("kept") in (
            "kitchen",
            "cold",
        )
        return [task.params[2], *["Fridge"] * is_kitchen_object]
    if task.params == ("Cloth",):
        return ["Faucet"]
    return ["Faucet", "Fridge", *{dish.surface_type for dish in task.dishes if dish.surface_type}]


def _arrange_objects(world: HouseholdState, task: HouseholdTask, rng: random.Random) -> bool:
    """Add missing objects (one to three for an "all" task) and randomize their positions.

    Return whether the scene has every required object and an unmet goal condition.
    """
    required_types = list_required_types(task)
    required_names = _list_required_furniture(task)
    is_placement = task.name in (TaskName.PUT_ON, TaskName.PUT_IN_ONE)
    receptacle_types = get_member_types(task.params[2]) if is_placement else ()
    if is_placement or task.name is TaskName.CLEAN:
        object_types = get_member_types(task.params[0], "move" if is_placement else "soil")
        required_types = [rng.choice(object_types) for _ in range(rng.randint(1, 3))]
        required_types += [
            object_type
            for object_type in receptacle_types[:1]
            if object_type in get_member_types(object_type, "move")
        ]
    if "Faucet" in required_names:
        required_types += ["Knife", "Pot", "Cup", "CoffeeMachine", "Toaster"] * (
            "Fridge" in required_names
        )
    add_missing_objects(world, required_types, rng)
    present_types = [simulated_object.object_type for simulated_object in world]
    has_enough = all(
        present_types.count(object_type) >= required_types.count(object_type)
        for object_type in required_types
    )
    if not (
        has_enough
        and all(set(get_member_types(name)) & set(present_types) for name in required_names)
    ):
        return False
    first_object = next(
        (
            simulated_object
            for simulated_object in world
            if required_types and simulated_object.object_type == required_types[0]
        ),
        None,
    )
    for simulated_object in world:
        if "kept" in get_object_design(simulated_object.object_type) and not world.get_contents(
            simulated_object
        ):
            randomize_object(
                world,
                simulated_object,
                rng,
                receptacle_types if simulated_object is first_object else (),
            )
    if first_object and task.name is TaskName.CLEAN:
        first_object.dirty = True
    return score_task(world, task).unmet_count > 0


def build_task_cases(
    labeled_tasks: Sequence[tuple[HouseholdTask, Conversation]],
    first_seed: int,
    split: str,
    scene_directory: Path | None,
) -> list[TaskCase]:
    """Pair each task with homes from `first_seed` on, or with the iTHOR scenes of `split`.

    `scene_directory=None` selects generated homes.
    """
    scene_paths = list_scene_files(scene_directory, split) if scene_directory else []
    cases = []
    for seed, (task, conversation) in enumerate(labeled_tasks, first_seed):
        scenes: list[int | Path] = [*random.Random(seed).sample(scene_paths, len(scene_paths))]
        scenes = scenes or [*itertools.islice(itertools.count(seed), _CANDIDATE_HOME_COUNT)]
        cases.append(TaskCase(conversation, task, tuple(scenes), split, seed))
    return cases


def list_scene_files(directory: Path, split: str) -> list[Path]:
    """Return the iTHOR files of `split`. Each 30 rooms are 20 train, 5 validation and 5 test."""
    matches = (
        (re.match(r"FloorPlan(\d+)", path.name), path) for path in sorted(directory.glob("*.json*"))
    )
    if scene_paths := [
        path
        for name_match, path in matches
        if name_match and int(name_match[1]) % 100 in _ITHOR_SPLITS[split]
    ]:
        return scene_paths
    raise InputFileError(
        f"{directory} contains no {split} scene file named like FloorPlan26_physics.json."
    )


@dataclass(frozen=True)
class EdhCase:
    """An EDH instance and its floor plan's metadata file, if available."""

    path: Path
    floor_plan: Path | None

    def prepare_trial(self, robot: Robot) -> TaskTrial:
        """Rebuild the initial state. Only the scorer and the oracles read the future actions."""
        data, row = read_edh_instance(self.path)
        floor_plan_objects = (
            parse_ithor_objects(read_json(self.floor_plan)) if self.floor_plan else []
        )
        simulated_objects = build_initial_objects(
            floor_plan_objects, data["init_state_diff"]["objects"], data["driver_action_history"]
        )
        simulator = HouseholdSimulator(build_household(simulated_objects), robot)
        for step in extract_interactions(data["driver_action_history"])[-1:]:
            simulator.teleport_to_object(step.object_id)
        task = try_parse_task(row.conversation.dialog)
        return TaskTrial(
            self.path.stem,
            task.name if task else "unread",
            self.floor_plan.name if self.floor_plan else row.game_id,
            row.conversation,
            simulator,
            lambda: score_state_changes(
                simulator.household_state, data["state_changes"]["objects"]
            ),
            extract_interactions(data["driver_actions_future"]),
        )
