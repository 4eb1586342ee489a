"""Unpacks Debian packages without root. `./run` imports this before any library is installed."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

_TIMEOUT_S = 1800


def unpack_debian_packages(package_names: Sequence[str], output_directory: Path) -> None:
    """Download the packages from the system's apt sources, and extract them.

    Dependencies are not followed. Raise OSError or SubprocessError on failure.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output_directory) as download_directory:

        def run_command(*command: str) -> None:
            subprocess.run(
                command, cwd=download_directory, check=True, capture_output=True, timeout=_TIMEOUT_S
            )

        try:
            run_command("apt-get", "download", *package_names)
        except subprocess.CalledProcessError:
            # The system's package lists are empty or stale, and only root may update those.
            lists = Path(download_directory, "lists")
            (lists / "partial").mkdir(parents=True)
            options = ("-o", f"Dir::State::Lists={lists}", "-o", f"Dir::Cache={download_directory}")
            run_command("apt-get", *options, "update")
            run_command("apt-get", *options, "download", *package_names)
        for archive in Path(download_directory).glob("*.deb"):
            run_command("dpkg", "-x", str(archive), str(output_directory.resolve()))
