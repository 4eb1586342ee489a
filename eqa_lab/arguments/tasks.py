"""`plan`, `do`, `eval tasks`, and training for the task planners."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from eqa_lab.arguments.common import SCENE_HELP, CommandParsers
from eqa_lab.arguments.tools import add_view_options
from eqa_nav.settings import EXECUTION_MODES, ORACLE_PLANNER_NAMES, TASK_PLANNER_NAMES

if TYPE_CHECKING:
    from eqa_nav.settings import Settings

ALL_CHOICE = "all"
_PARAMETER_OPTIONS = ("task_planner", "task_weights", "execution", "objects")
_DIALOGUES_HELP = "JSON Lines with `dialog`"


def apply_task_options(arguments: Namespace, settings: Settings) -> Settings:
    """Return `settings` overridden by the task parameters that have dedicated options."""
    option_values = {name: getattr(arguments, name, None) for name in _PARAMETER_OPTIONS}
    return settings.with_overrides(
        **{name: value for name, value in option_values.items() if value is not None}
    )


def _add_planner_options(parser: ArgumentParser, planner_names: tuple[str, ...]) -> None:
    parser.add_argument("--planner", dest="task_planner", type=str.lower, choices=planner_names)
    parser.add_argument("--weights", dest="task_weights", metavar="FILE", help="from `train`")


def _add_execution_options(
    parser: ArgumentParser, default_objects: str, *extra_choices: str
) -> None:
    parser.add_argument("--execution", choices=[*EXECUTION_MODES, *extra_choices])
    parser.add_argument(
        "--objects",
        choices=["known", "camera"],
        help=f"known reads the simulator's list ({default_objects})",
    )


def _add_conversation_options(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("text", nargs="?", metavar="TEXT", help="one utterance a line")
    source.add_argument("--dialogues", type=Path, metavar="FILE", help=_DIALOGUES_HELP)
    _add_planner_options(parser, TASK_PLANNER_NAMES)


def add_commands(parsers: CommandParsers) -> None:
    """Add `plan`, `do`, `eval tasks` and the task planners' training commands."""
    parents = [parsers.shared_options]
    _add_conversation_options(
        parsers.commands.add_parser("plan", parents=parents, help="plan a task")
    )

    do_parser = parsers.commands.add_parser("do", parents=parents, help="execute a household task")
    _add_conversation_options(do_parser)
    _add_execution_options(do_parser, "camera")
    do_parser.add_argument("--scene", required=True, help=SCENE_HELP)
    add_view_options(do_parser)

    eval_parser = parsers.add_eval_command("tasks", "household tasks", sys.maxsize)
    _add_planner_options(eval_parser, (*TASK_PLANNER_NAMES, *ORACLE_PLANNER_NAMES, ALL_CHOICE))
    _add_execution_options(eval_parser, "known", ALL_CHOICE)
    source = eval_parser.add_mutually_exclusive_group()
    source.add_argument(
        "--dialogues", type=Path, metavar="FILE", help=f"{_DIALOGUES_HELP} and labels"
    )
    source.add_argument("--edh", type=Path, metavar="DIR", help="TEACh's EDH instances")
    eval_parser.add_argument(
        "--floor-plans", type=Path, metavar="FILE", help="each instance's scene"
    )
    eval_parser.add_argument(
        "--scenes", type=Path, metavar="DIR", help="iTHOR JSON files, for homes"
    )

    for name in ("next-steps", *TASK_PLANNER_NAMES[1:]):
        train_parser = parsers.train_commands.add_parser(
            name, parents=parents, help="a task planner"
        )
        train_parser.add_argument(
            "--data", type=Path, required=True, help="TEACh directory, or a file of its rows"
        )
        train_parser.add_argument("--preset", choices=["cpu", "paper"], default="cpu")
        train_parser.add_argument("--epochs", type=int, metavar="N")
        train_parser.add_argument("--rows", type=int, metavar="N", help="maximum number of rows")
        if name.startswith("et"):
            train_parser.add_argument("--demonstrations", dest="shown", type=int, metavar="N")
            train_parser.add_argument(
                "--scenes", type=Path, metavar="DIR", help="iTHOR files, for homes"
            )
        train_parser.set_defaults(command="train_planner")
