"""Runs set-up's subprocesses, and reports progress on standard error."""

from __future__ import annotations

import subprocess
import sys
import time

from eqa_nav.errors import DependencyError

_START_TIME = time.monotonic()
_MAX_ERROR_CHARACTERS = 3000


def report_progress(message: str) -> None:
    """Print `message` with the seconds since set-up began."""
    sys.stderr.write(f"run [{time.monotonic() - _START_TIME:3.0f} s]: {message}\n")
    sys.stderr.flush()


def try_command(*command: object, environment: dict[str, str] | None = None) -> tuple[bool, str]:
    """Run `command`, and return whether it succeeded and all of its output."""
    try:
        process = subprocess.run(
            [str(argument) for argument in command],
            env=environment,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        return False, str(error)
    return process.returncode == 0, process.stdout.strip()


def run_command(purpose: str, *command: object, environment: dict[str, str] | None = None) -> str:
    """Return the output of `command`. If it fails, raise "Could not `purpose`" with that output."""
    succeeded, output = try_command(*command, environment=environment)
    if not succeeded:
        raise DependencyError(f"Could not {purpose}:\n{output[-_MAX_ERROR_CHARACTERS:]}")
    return output
