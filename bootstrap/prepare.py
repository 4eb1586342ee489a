"""Prepares the environment of `./run`: `python3 -m bootstrap.prepare CHECKSUM STAMP`."""

from __future__ import annotations

import fcntl
import os
import platform
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bootstrap.commands import report_progress
from bootstrap.paths import (
    BOOTSTRAP_DIRECTORY,
    BUILD_DIRECTORY,
    PROJECT_ROOT,
    VENV_DIRECTORY,
    VENV_PYTHON,
)
from bootstrap.python_environment import (
    create_environment,
    install_cpu_torch,
    install_packages,
    install_uv,
    select_interpreter,
)
from bootstrap.ros_build import build_interfaces, get_search_paths, install_ros_wheels
from bootstrap.system_packages import install_build_tools, unpack_missing_libraries
from eqa_nav.errors import DependencyError, EqaNavError

_ENVIRONMENT_SCRIPT = VENV_DIRECTORY / "environment.sh"


def _can_use_ros_wheels() -> bool:
    is_supported = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    return is_supported and os.environ.get("EQA_NAV_ROS") != "off"


def _install_ros_toolchain(has_sourced_ros: bool) -> bool:
    """Return whether the interfaces can be built. Only a sourced ROS makes a failure fatal."""
    if not has_sourced_ros and not _can_use_ros_wheels():
        return False
    try:
        install_build_tools()
        install_packages("-r", BOOTSTRAP_DIRECTORY / "build.txt")
        if not has_sourced_ros:
            report_progress("installing ROS 2 Jazzy from wheels")
            install_ros_wheels()
    except DependencyError as error:
        if has_sourced_ros:
            raise
        report_progress(f"ROS is unavailable. {error}")
        report_progress("commands will run in one process; delete .venv/prepared to try again")
        return False
    return True


def _write_environment_script(search_paths: dict[str, list[Path]]) -> None:
    lines = [f"export VIRTUAL_ENV={shlex.quote(str(VENV_DIRECTORY))}"]
    # triton is excluded on purpose, so torch's warning about it is not shown.
    lines.append('export TORCH_LOGS="${TORCH_LOGS:--torch.utils.flop_counter}"')
    for name, paths in search_paths.items():
        joined = shlex.quote(os.pathsep.join(map(str, paths)))
        lines.append(f'export {name}={joined}"${{{name}:+:${name}}}"')
    _ENVIRONMENT_SCRIPT.write_text("\n".join(lines) + "\n")


def _prepare_furniture() -> None:
    """A failure is not fatal: the simulator tries again, and names the remedy."""
    script = f'. {shlex.quote(str(_ENVIRONMENT_SCRIPT))}; exec "$0" -m sim_bridge.furniture'
    subprocess.run(["sh", "-c", script, str(VENV_PYTHON)], cwd=PROJECT_ROOT, check=False)


def _prepare_base_environment() -> None:
    ros_distribution = os.environ.get("EQA_NAV_SOURCED_ROS", "")
    if ros_distribution not in ("", "jazzy"):
        raise DependencyError(
            f"ROS {ros_distribution} is sourced, but this needs Jazzy. Use a shell without it."
        )
    has_sourced_ros = bool(ros_distribution)
    create_environment(select_interpreter(has_sourced_ros), has_sourced_ros)
    with_ros = _install_ros_toolchain(has_sourced_ros)
    _write_environment_script(get_search_paths(with_ros, not has_sourced_ros))
    with ThreadPoolExecutor(1) as executor:  # The compiler works while the downloads run.
        builds = [executor.submit(build_interfaces, not has_sourced_ros)] if with_ros else []
        report_progress("installing the Python packages")
        install_cpu_torch()
        install_packages("--editable", PROJECT_ROOT)
        unpack_missing_libraries()
        _prepare_furniture()
        for build in builds:
            build.result()


def _install_extras() -> None:
    report_progress("installing the packages for training, clusters and tests")
    install_packages("--editable", f"{PROJECT_ROOT}[dev]")


def main(checksum: str, stamp_name: str) -> None:
    """Bring `.venv/prepared`, and then the stamp `stamp_name`, up to `checksum`.

    A file lock serializes concurrent calls.
    """
    steps = {"prepared": _prepare_base_environment}
    if stamp_name == "prepared-extras":
        steps[stamp_name] = _install_extras
    with Path(__file__).open() as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        BUILD_DIRECTORY.mkdir(exist_ok=True)
        (BUILD_DIRECTORY / "COLCON_IGNORE").touch()
        install_uv()
        for name, run_step in steps.items():
            stamp = VENV_DIRECTORY / name
            if not (VENV_PYTHON.exists() and stamp.exists() and stamp.read_text() == checksum):
                run_step()
                stamp.write_text(checksum)
    report_progress("ready")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except EqaNavError as error:
        print(f"run: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
