"""The root parser, its subcommand groups and the shared options."""

import argparse
import os
from pathlib import Path
from typing import NoReturn

from eqa_nav.errors import ParameterError

SCENE_HELP = "home:SEED, a mesh, a ProcTHOR or iTHOR JSON file, habitat:PATH or thor:NAME"


class CliParser(argparse.ArgumentParser):
    """Reports a usage error as a one-line ParameterError instead of printing the usage."""

    def error(self, message: str) -> NoReturn:
        """Raise ParameterError, which `main` prints."""
        raise ParameterError(f"{message}. See {self.prog} --help.")


class CommandParsers:
    """A subcommand names its module in `eqa_lab.commands` with `set_defaults(command=...)`."""

    def __init__(self) -> None:
        self.root = CliParser(prog="eqa-nav", description="A robot that goes to look.")
        self.commands = self.root.add_subparsers(dest="command", required=True, metavar="COMMAND")
        eval_parser = self.commands.add_parser("eval", help="evaluate against baselines")
        self.eval_commands = eval_parser.add_subparsers(
            dest="subject", required=True, metavar="SUBJECT"
        )
        train_parser = self.commands.add_parser("train", help="train a model")
        self.train_commands = train_parser.add_subparsers(
            dest="model", required=True, metavar="MODEL"
        )

        self.shared_options = shared_options = CliParser(add_help=False)  # Parent of most commands.
        shared_options.add_argument(
            "--json", action="store_true", help="print one JSON object a line"
        )
        shared_options.add_argument(
            "--out", type=Path, default=Path("out"), metavar="DIR", help="output directory (out)"
        )
        shared_options.add_argument(
            "--robot", default="default", help="a preset, or a YAML file of parameters"
        )
        shared_options.add_argument(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="set any parameter"
        )

    def add_eval_command(
        self, name: str, help_text: str, default_episode_count: int
    ) -> argparse.ArgumentParser:
        """Add `eval NAME`, with the options that every evaluation takes."""
        parser = self.eval_commands.add_parser(name, parents=[self.shared_options], help=help_text)
        parser.add_argument("--episodes", type=int, default=default_episode_count, metavar="N")
        parser.add_argument("--first-home", type=int, metavar="SEED", help="seed of the first home")
        parser.add_argument(
            "--split", choices=["test", "validation"], default="test", help="tune on validation"
        )
        add_workers_option(parser)
        parser.set_defaults(command=f"eval_{name}")
        return parser


def add_workers_option(parser: argparse.ArgumentParser) -> None:
    """Add `--workers`, the number of local worker processes."""
    parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 8), metavar="N")


def add_noise_option(parser: argparse.ArgumentParser, help_text: str) -> None:
    """Add `--noise`, which is short for `--set noise=true`."""
    parser.add_argument(
        "--noise", action="append_const", const="noise=true", dest="set", help=help_text
    )
