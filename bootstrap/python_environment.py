"""Creates the virtual environment and installs locked packages into it, with uv."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from bootstrap.commands import report_progress, run_command, try_command
from bootstrap.paths import (
    BOOTSTRAP_DIRECTORY,
    BUILD_DIRECTORY,
    PROJECT_ROOT,
    TOOLS_DIRECTORY,
    VENV_DIRECTORY,
    VENV_PYTHON,
)
from eqa_nav.errors import DependencyError
from eqa_nav.storage.debian_packages import unpack_debian_packages

_UV_VERSION = "0.14.1"
_UV = TOOLS_DIRECTORY / _UV_VERSION / "bin" / "uv"


def install_uv() -> None:
    """Install uv into the build directory, with the system's pip or else with Debian's."""
    if _UV.exists():
        return
    report_progress("installing uv")
    pip: list[object] = ["-m", "pip"]
    if not try_command(sys.executable, *pip, "--version")[0]:
        try:
            unpack_debian_packages(["python3-pip-whl"], TOOLS_DIRECTORY / "pip")
        except (OSError, subprocess.SubprocessError):
            raise DependencyError(f"{sys.executable} has no pip. Install it.") from None
        pip = [next((TOOLS_DIRECTORY / "pip").rglob("pip-*.whl")) / "pip"]
    target = ("--upgrade", "--target", _UV.parents[1])
    run_command("install uv", sys.executable, *pip, "install", *target, f"uv=={_UV_VERSION}")


def select_interpreter(has_sourced_ros: bool) -> str:
    """Return a path or version for `uv venv --python`. A sourced ROS dictates the interpreter."""
    if not has_sourced_ros:
        default_version = (PROJECT_ROOT / ".python-version").read_text().strip()
        return os.environ.get("EQA_NAV_PYTHON") or default_version
    probe = "import rclpy.node, sys; print(sys.executable)"
    for candidate in ("/usr/bin/python3", "python3", "python3.12"):
        succeeded, output = try_command(candidate, "-c", probe)
        if succeeded:
            return output.splitlines()[-1]
    raise DependencyError("ROS is sourced, but no python3 can import rclpy. Install ros-base.")


def create_environment(interpreter: str, has_sourced_ros: bool) -> None:
    """Create the environment, unless the existing one was made with the same arguments."""
    configuration = f"{PROJECT_ROOT} {interpreter} {has_sourced_ros} {os.getenv('EQA_NAV_ROS', '')}"
    marker = VENV_DIRECTORY / "configuration"
    if VENV_PYTHON.exists() and marker.exists() and marker.read_text() == configuration:
        return
    report_progress(f"creating .venv with Python {interpreter}")
    for directory in (VENV_DIRECTORY, BUILD_DIRECTORY / "build"):
        shutil.rmtree(directory, ignore_errors=True)
    options = ["--system-site-packages"] if has_sourced_ros else []
    run_command(
        f"create an environment with Python {interpreter}",
        *(_UV, "venv", "--no-project", "--python", interpreter, *options, VENV_DIRECTORY),
    )
    (VENV_DIRECTORY / "COLCON_IGNORE").touch()
    marker.write_text(configuration)


def get_site_packages(prefix: Path) -> Path:
    """Return the directory under `prefix` that holds modules for the environment's Python."""
    site_packages = next(VENV_DIRECTORY.glob("lib/python3*/site-packages"))
    return prefix / site_packages.relative_to(VENV_DIRECTORY)


def _get_lock_file() -> Path:
    """Python 3.12 gets NumPy 1.26, which Jazzy's compiled messages were built against."""
    is_jazzy_python = get_site_packages(VENV_DIRECTORY).parent.name == "python3.12"
    return BOOTSTRAP_DIRECTORY / ("pins-jazzy.txt" if is_jazzy_python else "pins.txt")


def install_packages(*requirements: object) -> None:
    """Install `requirements` at their locked versions. A terminal shows uv's progress bars."""
    command = [_UV, "pip", "install", "--python", VENV_PYTHON, "-c", _get_lock_file()]
    command += ["--excludes", BOOTSTRAP_DIRECTORY / "excludes.txt"]
    if not sys.stderr.isatty():
        run_command("install the Python packages", *command, *requirements)
    elif subprocess.run([str(argument) for argument in (*command, *requirements)]).returncode:
        raise DependencyError("Could not install the Python packages; uv's message is above.")


def install_cpu_torch() -> None:
    """Install torch's CPU build on a machine without a GPU, if PyTorch's own index is reachable."""
    installed = (get_site_packages(VENV_DIRECTORY) / "torch").exists()
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    (requirement,) = re.findall(r"(?m)^torch==\S+", _get_lock_file().read_text())
    command = (_UV, "pip", "install", "--python", VENV_PYTHON, "--no-deps", requirement)
    environment = {**os.environ, "UV_HTTP_RETRIES": "0"}
    succeeded, _ = try_command(*command, "--torch-backend", "cpu", environment=environment)
    if not succeeded and not installed:
        report_progress("torch's CPU build is unreachable; using the larger CUDA build")
