"""Availability checks and installation instructions for the external simulators."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

from eqa_nav.errors import DependencyError

HABITAT_PYTHON_VARIABLE = "EQA_NAV_HABITAT_PYTHON"
HABITAT_INSTALL_HINT = (
    "Install it with `conda create -n habitat python=3.9 habitat-sim=0.3.3 headless -c conda-forge "
    f"-c aihabitat`, and name that environment's python in {HABITAT_PYTHON_VARIABLE} or as "
    "habitat:PATH@python=PYTHON."
)


def has_habitat() -> bool:
    """Return whether a Habitat interpreter is configured or `habitat_sim` is importable."""
    return bool(os.environ.get(HABITAT_PYTHON_VARIABLE) or importlib.util.find_spec("habitat_sim"))


def resolve_habitat_python(interpreter: str | None) -> str:
    """Return the path of the interpreter that runs Habitat.

    If `interpreter` is None, use EQA_NAV_HABITAT_PYTHON, or else the current interpreter.
    """
    if interpreter := interpreter or os.environ.get(HABITAT_PYTHON_VARIABLE):
        if path := shutil.which(Path(interpreter).expanduser()):
            return path
        raise DependencyError(
            f"python={interpreter!r} is not a program, so it cannot run habitat-sim. "
            f"{HABITAT_INSTALL_HINT}"
        )
    if not has_habitat():
        raise DependencyError(f"habitat-sim is not installed. {HABITAT_INSTALL_HINT}")
    return sys.executable


def require_ai2thor() -> None:
    """Raise `DependencyError` if AI2-THOR is not installed."""
    if importlib.util.find_spec("ai2thor") is None:
        raise DependencyError(
            "AI2-THOR is not installed. Run `pip install ai2thor==5.0.0` in this environment; it "
            "downloads its Unity build when first used."
        )
