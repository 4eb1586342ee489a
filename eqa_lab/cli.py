"""The `eqa-nav` command. Only the selected subcommand's module is imported."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from eqa_lab.arguments import pointcloud_eqa, questions, routes, tasks, tools
from eqa_lab.arguments.common import CommandParsers
from eqa_lab.extras import check_extras
from eqa_nav.errors import EqaNavError, ParameterError

# Default robot preset of each launch file that has one.
_PRESET_BY_GRAPH = {"turtlebot4": "turtlebot4", "stretch": "stretch"}


def _build_parser() -> argparse.ArgumentParser:
    parsers = CommandParsers()
    for module in (questions, routes, tasks, pointcloud_eqa, tools):
        module.add_commands(parsers)
    return parsers.root


def _parse_overrides(arguments: argparse.Namespace) -> dict[str, str]:
    overrides = {}
    for assignment in arguments.set:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise ParameterError(f"Invalid parameter assignment {assignment!r}. Use NAME:=VALUE.")
        overrides[name.removesuffix(":").strip()] = value
    for name in ("scene", "memory"):
        if getattr(arguments, name, None) is not None:
            overrides[name] = getattr(arguments, name)
    return overrides


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand in `argv` (None: `sys.argv`) and return the exit status."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # A shell starts background jobs with SIGINT ignored, so install the handlers explicitly.
    previous_handlers = {
        signal_number: signal.signal(signal_number, signal.default_int_handler)
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        arguments = _build_parser().parse_args(argv)
        check_extras(arguments)
        from eqa_nav.settings import Settings

        overrides = _parse_overrides(arguments)
        preset = (
            _PRESET_BY_GRAPH.get(arguments.graph, "default")
            if "graph" in arguments
            else arguments.robot
        )
        settings = Settings.from_preset(overrides.pop("robot", preset), overrides)
        command_module = importlib.import_module(f"eqa_lab.commands.{arguments.command}")
        command_module.run_command(arguments, settings)
    except EqaNavError as error:
        print(f"eqa-nav: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
    return 0
