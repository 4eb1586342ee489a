"""Builds the ROS interfaces with CMake and Ninja, so that colcon is not needed."""

from __future__ import annotations

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bootstrap.commands import report_progress, run_command
from bootstrap.paths import (
    BOOTSTRAP_DIRECTORY,
    BUILD_DIRECTORY,
    INSTALL_PREFIX,
    PROJECT_ROOT,
    VENV_DIRECTORY,
    VENV_PYTHON,
)
from bootstrap.python_environment import get_site_packages, install_packages

# Messages that the wheels lack. Their definitions, and so their type hashes, equal upstream's.
_SUPPLEMENTARY_PACKAGES = ("tf2_msgs", "irobot_create_msgs")


def install_ros_wheels() -> None:
    """Install ROS from wheels, and point their CMake files at this machine's headers."""
    install_packages("-r", BOOTSTRAP_DIRECTORY / "ros.txt")
    probe = (
        "import numpy, sysconfig; print(sysconfig.get_path('include'), "
        "numpy.get_include(), sep='\\n')"
    )
    output = run_command("find the headers", VENV_PYTHON, "-c", probe)
    python_headers, numpy_headers = output.splitlines()
    for path in VENV_DIRECTORY.glob("share/*/cmake/*_pyExport.cmake"):
        text = re.sub(r'[^";]*/numpy/_?core/include', lambda _: numpy_headers, path.read_text())
        path.unlink()  # It is a hard link into uv's cache, which other environments share.
        path.write_text(re.sub(r'[^";]*/include/python3[.\d]*', lambda _: python_headers, text))


def get_search_paths(with_ros: bool, uses_wheels: bool) -> dict[str, list[Path]]:
    """Return the entries to prepend to each path variable. The checkout precedes its install."""
    paths = {
        "PATH": [VENV_DIRECTORY / "bin"],
        "PYTHONPATH": [PROJECT_ROOT],
        "LD_LIBRARY_PATH": [VENV_DIRECTORY / "lib"],
    }
    if with_ros:
        prefixes = [INSTALL_PREFIX, *([VENV_DIRECTORY] if uses_wheels else [])]
        paths["PYTHONPATH"].append(get_site_packages(INSTALL_PREFIX))
        paths["LD_LIBRARY_PATH"].insert(0, INSTALL_PREFIX / "lib")
        paths["AMENT_PREFIX_PATH"] = paths["CMAKE_PREFIX_PATH"] = prefixes
    return paths


def _build_package(uses_wheels: bool, name: str) -> None:
    environment = dict(os.environ)
    for variable, paths in get_search_paths(True, uses_wheels).items():
        if variable != "PYTHONPATH":
            entries = [*map(str, paths), *filter(None, [environment.get(variable)])]
            environment[variable] = os.pathsep.join(entries)
    run_cmake = partial(run_command, f"build {name}", "cmake", environment=environment)
    build_directory = BUILD_DIRECTORY / "build" / name
    run_cmake(
        *("-S", PROJECT_ROOT if name == "eqa_nav" else BOOTSTRAP_DIRECTORY / name),
        *("-B", build_directory, "-G", "Ninja"),
        f"-DCMAKE_INSTALL_PREFIX={INSTALL_PREFIX}",
        f"-DPython3_EXECUTABLE={VENV_PYTHON}",
        f"-DPYTHON_ONLY_INTERFACES={'ON' if uses_wheels else 'OFF'}",
        "-DAMENT_CMAKE_SYMLINK_INSTALL=ON",
        "-DBUILD_TESTING=OFF",
    )
    report_progress(f"compiling the messages of {name}")
    run_cmake("--build", build_directory, "--target", "install")
    report_progress(f"built {name}")


def build_interfaces(uses_wheels: bool) -> None:
    """Build this package into `.build/install`, with the messages that the wheels lack."""
    shutil.rmtree(INSTALL_PREFIX, ignore_errors=True)
    names = ["eqa_nav", *(_SUPPLEMENTARY_PACKAGES if uses_wheels else ())]
    with ThreadPoolExecutor(len(names)) as executor:
        list(executor.map(partial(_build_package, uses_wheels), names))
