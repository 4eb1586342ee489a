"""`eqa-nav plan`: parses and plans each conversation's task, without a scene."""

import json
import sys
from argparse import Namespace

from eqa_lab.arguments.tasks import apply_task_options
from eqa_lab.tasks.dialogue_file import DialogueRow, read_dialogues
from eqa_lab.tasks.metrics import Record, compare_plans, summarize_plans
from eqa_nav.errors import EqaNavError
from eqa_nav.settings import Settings, TaskParameters
from eqa_nav.tasks.goal_parser import parse_task
from eqa_nav.tasks.planner_factory import predict_plan
from eqa_nav.tasks.planner_interface import Conversation
from eqa_nav.tasks.prompts import parse_dialog
from eqa_nav.tasks.task import HouseholdTask


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Print the plan of each row. Print the scores of labeled rows to standard error."""
    parameters = apply_task_options(arguments, settings)[TaskParameters]
    if arguments.dialogues:
        rows = read_dialogues(arguments.dialogues)
    else:
        rows = [DialogueRow(Conversation(parse_dialog(arguments.text)))]
        parse_task(rows[0].conversation.dialog)
    parse_scores = list[tuple[bool, bool]]()
    plan_scores = list[Record]()
    for row in rows:
        task: HouseholdTask | None = None
        try:
            task = parse_task(row.conversation.dialog)
            message = ""
        except EqaNavError as error:
            message = str(error)
        is_unplannable = message and row.conversation.history is None
        try:
            steps = [] if is_unplannable else predict_plan(parameters, row.conversation)
        except EqaNavError as error:
            uses_search = parameters.task_planner == "search" and row.conversation.history is None
            if not (arguments.dialogues and uses_search):  # Missing weights would fail every row.
                raise
            task = None
            steps = []
            message = str(error)
        if arguments.json:
            task_fields = {"task_name": task and task.name, "task_params": task and task.params}
            print(
                json.dumps(task_fields | {"steps": steps, "message": message or None}), flush=True
            )
        else:
            print(
                task or f"{row.source_location}{message}",
                *(f"  {action} {object_type}" for action, object_type in steps),
                sep="\n",
            )
        if row.task_name:
            is_name_correct = task is not None and task.name == row.task_name
            parse_scores.append((is_name_correct, is_name_correct and row.task in (None, task)))
        if row.future is not None:
            plan_scores.append(compare_plans(steps, row.future))
    if parse_scores:
        correct_name_count, correct_task_count = map(sum, zip(*parse_scores, strict=True))
        print(
            f"Of {len(parse_scores)} rows: task right in {correct_name_count}, "
            f"with its parameters in {correct_task_count}",
            file=sys.stderr,
        )
    if plan_scores:
        print(
            f"Of {len(plan_scores)} plans: {json.dumps(summarize_plans(plan_scores))}",
            file=sys.stderr,
        )
