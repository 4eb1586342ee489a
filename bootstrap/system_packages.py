"""Provides the shared libraries and the compiler that wheels do not contain."""

from __future__ import annotations

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bootstrap.commands import report_progress, run_command
from bootstrap.paths import VENV_DIRECTORY, VENV_PYTHON
from eqa_nav.errors import DependencyError
from eqa_nav.storage.debian_packages import unpack_debian_packages

# What Open3D loads at import, directly or indirectly, and each library's Debian or Ubuntu package.
# Nothing is drawn through OpenGL, so the dispatch libraries suffice and no driver is needed.
LIBRARY_PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libGLX.so.0": "libglx0",
    "libGLdispatch.so.0": "libglvnd0",
    "libX11.so.6": "libx11-6",
    "libXau.so.6": "libxau6",
    "libXdmcp.so.6": "libxdmcp6",
    "libbsd.so.0": "libbsd0",
    "libgomp.so.1": "libgomp1",
    "libmd.so.0": "libmd0",
    "libudev.so.1": "libudev1",
    "libusb-1.0.so.0": "libusb-1.0-0",
    "libxcb.so.1": "libxcb1",
}


def _can_load_library(soname: str) -> bool:
    try:
        ctypes.CDLL(soname)
    except OSError:
        return False
    return True


def unpack_missing_libraries(library_directory: Path = VENV_DIRECTORY / "lib") -> None:
    """Copy each library that the system lacks into `library_directory`. This needs no root."""
    if sys.platform != "linux":
        return
    missing = {
        soname: package
        for soname, package in LIBRARY_PACKAGES.items()
        if not (library_directory / soname).exists() and not _can_load_library(soname)
    }
    if not missing:
        return
    report_progress(f"unpacking {', '.join(missing.values())} into the environment")
    try:
        with tempfile.TemporaryDirectory() as directory:
            unpack_debian_packages(list(missing.values()), Path(directory))
            for soname in missing:
                shutil.copyfile(next(Path(directory).rglob(soname)), library_directory / soname)
    except (OSError, subprocess.SubprocessError):
        # Other distributions link these libraries differently, so only an import can tell.
        run_command(
            f"import Open3D, or download {', '.join(missing.values())} with apt-get. "
            f"Install the packages that provide {', '.join(missing)}",
            *(VENV_PYTHON, "-c", "import open3d"),
        )


def _ask_permission(question: str) -> bool:
    """Ask on the terminal. Without one, the answer is no."""
    if not sys.stderr.isatty():
        return False
    try:
        with Path("/dev/tty").open() as terminal:
            print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
            return terminal.readline().strip().lower() in ("y", "yes")
    except OSError:
        return False


def install_build_tools() -> None:
    """Install a missing C++ compiler or missing Python headers through apt, after asking."""
    probe = "import sysconfig as s; print(s.get_path('include'), s.get_python_version(), sep='\\n')"
    include_directory, version = run_command("run Python", VENV_PYTHON, "-c", probe).splitlines()
    packages = [] if shutil.which("c++") else ["g++"]
    if not Path(include_directory, "Python.h").exists():
        packages.append(f"python{version}-dev")
    if not packages:
        return
    apt = [*(["sudo"] if os.geteuid() else []), "apt-get"]
    command = [*apt, "install", "-y", *packages]
    question = f"The ROS messages need {' and '.join(packages)}. Run `{' '.join(command)}`?"
    if not (shutil.which("apt-get") and _ask_permission(question)):
        raise DependencyError(f"The ROS messages need a compiler. Run `{' '.join(command)}`.")
    run_command("update the package lists", *apt, "update")
    run_command(f"install {' and '.join(packages)}", *command)
