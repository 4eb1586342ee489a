"""Finds or downloads the furniture libraries, and reads their catalogs."""

import os
import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from eqa_nav.errors import DependencyError, InputFileError
from eqa_nav.storage.debian_packages import unpack_debian_packages

FURNITURE_VARIABLE = "EQA_NAV_FURNITURE"
FURNITURE_PACKAGE = "sweethome3d-furniture"
SYSTEM_FURNITURE_DIRECTORY = Path("/usr/share/sweethome3d/furniture")
FURNITURE_INSTALL_HINT = (
    f"Set {FURNITURE_VARIABLE} to a directory that contains the .sh3f files of Debian's "
    f"{FURNITURE_PACKAGE} package."
)


@dataclass(frozen=True)
class FurnitureLibraryEntry:
    """One model in a library."""

    library: Path
    properties: dict[str, str]  # name, creator, model, width, depth, height, modelRotation


def find_library_directory(temporary_directory: Path) -> Path:
    """Return a directory of .sh3f files, downloading them to `temporary_directory` if needed."""
    if configured_directory := os.environ.get(FURNITURE_VARIABLE):
        if not any(Path(configured_directory).glob("*.sh3f")):
            raise InputFileError(
                f"There are no .sh3f files in {FURNITURE_VARIABLE}={configured_directory}. "
                f"{FURNITURE_INSTALL_HINT}"
            )
        return Path(configured_directory)
    if any(SYSTEM_FURNITURE_DIRECTORY.glob("*.sh3f")):
        return SYSTEM_FURNITURE_DIRECTORY
    print(f"Downloading {FURNITURE_PACKAGE} (120 MB).", file=sys.stderr)
    try:
        unpack_debian_packages([FURNITURE_PACKAGE], temporary_directory)
    except (OSError, subprocess.SubprocessError) as error:
        raise DependencyError(
            f"The furniture could not be downloaded with apt-get. {FURNITURE_INSTALL_HINT}"
        ) from error
    return temporary_directory / SYSTEM_FURNITURE_DIRECTORY.relative_to("/")


def read_library_entries(directory: Path) -> dict[str, FurnitureLibraryEntry]:
    """Return the models of all libraries in `directory`, keyed by their OBJ file's directory."""
    entries = {}
    for library in sorted(directory.glob("*.sh3f")):
        try:
            with zipfile.ZipFile(library) as archive:
                text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
        except (OSError, KeyError, zipfile.BadZipFile) as error:
            raise InputFileError(
                f"{library} is not a readable furniture library. {FURNITURE_INSTALL_HINT}"
            ) from error
        properties_by_number: dict[str, dict[str, str]] = defaultdict(dict)
        for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*)$", text, re.MULTILINE):
            properties_by_number[number][key] = value.strip()
        for properties in properties_by_number.values():
            entries[properties.get("model", "").rpartition("/")[0][1:]] = FurnitureLibraryEntry(
                library, properties
            )
    return entries


def get_model_path(directory: Path, name: str) -> Path:
    """Return the path of the converted model `name` in `directory`."""
    return directory / f"{name.replace('/', '.')}.npz"
