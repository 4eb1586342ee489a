"""Runs the point-cloud EQA commands at toy size, in one directory that tests share."""

import io
import json
from contextlib import redirect_stdout

from eqa_lab.cli import main


def run_toy_command(output_directory, *arguments):
    """Run a command in this process. Return its JSON lines, or its exit status if nonzero."""
    preset = [] if arguments[0] == "eval" or "--preset" in arguments else ["--preset", "toy"]
    with redirect_stdout(io.StringIO()) as stdout:
        exit_status = main(
            [
                *map(str, arguments),
                *preset,
                "--out",
                str(output_directory),
                "--workers",
                "1",
                "--json",
            ]
        )
    return exit_status or [json.loads(line) for line in stdout.getvalue().splitlines()]


def get_shared_output_directory(tmp_path_factory):
    return tmp_path_factory.getbasetemp() / "toy-study"
