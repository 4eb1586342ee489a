"""The directories that set-up reads and writes."""

from pathlib import Path

BOOTSTRAP_DIRECTORY = Path(__file__).resolve().parent
PROJECT_ROOT = BOOTSTRAP_DIRECTORY.parent
VENV_DIRECTORY = PROJECT_ROOT / ".venv"
VENV_PYTHON = VENV_DIRECTORY / "bin" / "python"
BUILD_DIRECTORY = PROJECT_ROOT / ".build"
INSTALL_PREFIX = BUILD_DIRECTORY / "install"
TOOLS_DIRECTORY = BUILD_DIRECTORY / "tools"
