"""`eqa-nav eval tasks`: runs generated tasks, labeled conversations or EDH instances."""

import itertools
import sys
from argparse import Namespace
from pathlib import Path

from eqa_lab.arguments.tasks import ALL_CHOICE, apply_task_options
from eqa_lab.evaluation.runner import get_first_seed, run_episodes
from eqa_lab.reports.summary import report_evaluation
from eqa_lab.tasks.cases import EdhCase, TaskCase, build_task_cases
from eqa_lab.tasks.dialogue_file import read_dialogues
from eqa_lab.tasks.generation import sample_task
from eqa_lab.tasks.metrics import Record, format_task_summary, summarize_task_records
from eqa_lab.tasks.scoring import score_case
from eqa_lab.tasks.teach_dataset import list_instance_files, read_edh_instance
from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.settings import (
    EXECUTION_MODES,
    ORACLE_PLANNER_NAMES,
    TASK_PLANNER_NAMES,
    Settings,
    TaskParameters,
)
from sim_bridge.json_file import read_json

_DEFAULT_TASK_COUNT = 60


def _build_task_cases(arguments: Namespace, first_seed: int) -> list[TaskCase]:
    if arguments.dialogues:
        rows = read_dialogues(arguments.dialogues)
        labeled_tasks = [(row.task, row.conversation) for row in rows if row.task]
        if not labeled_tasks:
            raise InputFileError(f"No row of {arguments.dialogues} has task_name and task_params.")
    else:
        task_count = (
            _DEFAULT_TASK_COUNT if arguments.episodes == sys.maxsize else arguments.episodes
        )
        labeled_tasks = [sample_task(first_seed + index) for index in range(task_count)]
    return build_task_cases(
        labeled_tasks[: arguments.episodes], first_seed, arguments.split, arguments.scenes
    )


def _build_edh_cases(arguments: Namespace) -> list[EdhCase]:
    """Load the EDH cases, each with its scene file.

    Scenes are searched for in `--scenes`, or else in `scenes` and `../thor/scenes`, relative to the
    parent directory of `--floor-plans` or `--edh`.
    """
    floor_plan_names = read_json(arguments.floor_plans) if arguments.floor_plans else {}
    if not isinstance(floor_plan_names, dict):
        raise InputFileError(
            f"{arguments.floor_plans} must map each instance's id to its floor plan."
        )
    parent_directory = (arguments.floor_plans or arguments.edh).resolve().parent
    scene_directories = (
        [arguments.scenes]
        if arguments.scenes
        else [parent_directory / "scenes", parent_directory.parent / "thor" / "scenes"]
    )
    scene_paths = {
        path.name.split(".")[0].removesuffix("_physics"): path
        for directory in scene_directories
        for path in directory.glob("*.json*")
    }
    cases = []
    for path in list_instance_files(arguments.edh)[: arguments.episodes]:
        read_edh_instance(path)
        cases.append(
            EdhCase(
                path, scene_paths.get(str(floor_plan_names.get(path.stem)).removesuffix("_physics"))
            )
        )
    if missing_count := sum(case.floor_plan is None for case in cases):
        print(
            f"{missing_count} instances have no scene file, so their rooms are made from "
            "object ids.",
            file=sys.stderr,
        )
    return cases


def _build_method_settings(arguments: Namespace, settings: Settings) -> list[Settings]:
    """Return the settings of each combination of planner and execution mode.

    With `--planner all`, `--weights` applies only to BART, which has no shipped weights.
    """
    use_all_planners = arguments.task_planner == ALL_CHOICE
    planners = (
        (*TASK_PLANNER_NAMES, *ORACLE_PLANNER_NAMES)
        if use_all_planners
        else [arguments.task_planner]
    )
    executions = EXECUTION_MODES if arguments.execution == ALL_CHOICE else [arguments.execution]
    methods = []
    for planner, execution in itertools.product(planners, executions):
        option_values = vars(arguments) | {"task_planner": planner, "execution": execution}
        method = apply_task_options(Namespace(**option_values), settings)
        methods.append(
            method.with_overrides(task_weights="")
            if use_all_planners and planner != "bart"
            else method
        )
    if use_all_planners and not any(method[TaskParameters].task_weights for method in methods):
        print("Leaving out bart: train it, and give --weights.", file=sys.stderr)
        return [method for method in methods if method[TaskParameters].task_planner != "bart"]
    return methods


def _evaluate_case(
    case_and_settings: tuple[TaskCase | EdhCase, Settings], evidence_path: Path
) -> Record:
    return score_case(case_and_settings[1], case_and_settings[0], evidence_path)


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Evaluate each planner with each execution mode, on the same cases."""
    settings = Settings({"detector_threads": 1, "objects": "known"} | settings.values)
    methods = _build_method_settings(arguments, settings)
    first_seed = get_first_seed(arguments)
    if arguments.floor_plans and not arguments.edh:
        raise ParameterError("--floor-plans requires --edh.")
    cases: list[TaskCase | EdhCase] = [
        *(
            _build_edh_cases(arguments)
            if arguments.edh
            else _build_task_cases(arguments, first_seed)
        )
    ]
    task_parameters = [method[TaskParameters] for method in methods]
    weight_paths = sorted({parameters.task_weights for parameters in task_parameters})
    sources = [arguments.dialogues, arguments.floor_plans, arguments.edh, *weight_paths]
    modification_times = [
        (str(path), Path(path).stat().st_mtime) for path in sources if path and Path(path).exists()
    ]
    key = [
        *(method.values for method in methods),
        first_seed,
        arguments.split,
        arguments.scenes,
        modification_times,
    ]
    name = f"tasks-{arguments.task_planner or task_parameters[0].task_planner}"
    case_settings_pairs = list(itertools.product(cases, methods))
    evaluation = run_episodes(arguments, name, key, case_settings_pairs, _evaluate_case)
    summaries = []
    for parameters in task_parameters:
        metadata = {"planner": parameters.task_planner, "execution": parameters.execution}
        if records := [
            record for record in evaluation.records if metadata.items() <= record.items()
        ]:
            summaries.append(
                metadata | {"objects": parameters.objects} | summarize_task_records(records)
            )
    report_evaluation(
        arguments, evaluation, summaries, "\n".join(map(format_task_summary, summaries))
    )
