"""Checks that the optional dependencies of a command are installed."""

from argparse import Namespace
from importlib.util import find_spec

from eqa_nav.errors import DependencyError

_PACKAGE_BY_EXTRA = {"train": "tensorboard", "cluster": "distributed"}  # As in pyproject.toml.
_TRAINING_LOOP_COMMANDS = ("train_paper", "train_planner", "train_routes")


def check_extras(arguments: Namespace) -> None:
    """Raise DependencyError naming every missing extra that the command in `arguments` needs."""
    is_required = {
        "train": arguments.command in _TRAINING_LOOP_COMMANDS,
        "cluster": bool(getattr(arguments, "scheduler", None)),
    }
    missing = {
        extra: package
        for extra, package in _PACKAGE_BY_EXTRA.items()
        if is_required[extra] and find_spec(package) is None
    }
    if missing:
        raise DependencyError(
            f"Missing optional packages: {', '.join(missing.values())}. "
            f'Run `pip install ".[{",".join(missing)}]"` in the clone, or start this command with '
            "./run, which installs them."
        )
