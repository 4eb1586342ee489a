"""Stores a semantic map in a directory. docs/memory.md describes the format."""

import contextlib
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from eqa_nav.camera import Intrinsics, Mount
from eqa_nav.errors import EqaNavError, InputFileError, StorageError
from eqa_nav.geometry import Transform
from eqa_nav.mapping.obstacle_grid import ObstacleGrid
from eqa_nav.mapping.semantic_map import MAP_SIZE_M, SemanticMap
from eqa_nav.mapping.stored_view import StoredView
from eqa_nav.mapping.surfaces import SurfaceMap
from eqa_nav.perception.detector import Proposals
from eqa_nav.robot import Robot
from eqa_nav.storage.atomic_write import TEMPORARY_SUFFIX, open_atomically, sync_directory

MAP_FORMAT_VERSION = 1
_VIEW_KEY_PATTERN = r"[0-9a-f]{32}"
_TEMPORARY_FILE_PATTERN = (
    rf"(view-{_VIEW_KEY_PATTERN}|save-\d{{8}})(\.npz\.\w+)?{re.escape(TEMPORARY_SUFFIX)}"
)
_CORRUPTION_ERRORS = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


def _write_arrays(path: Path, save_arrays: Any, **arrays: Any) -> None:
    """Write `arrays` to `path` atomically, readable only by the file's owner."""
    with open_atomically(path, mode=0o600, fsync=True) as file:
        save_arrays(file, **arrays)


def _read_arrays(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


class MapStore:
    """Holds an exclusive lock on `directory` until `release_lock` is called."""

    def __init__(self, directory: Path, detector_model: str, robot: Robot) -> None:
        self._directory = directory
        self._detector_model = detector_model
        self._robot = robot
        self._lock = FileLock(directory / "lock", timeout=0, mode=0o600, thread_local=False)
        self._saved_keys: set[str] = set()
        try:
            directory.mkdir(0o700, parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise StorageError(
                f"Another process has locked the memory directory {directory}. Stop it first."
            ) from None
        except OSError as error:
            raise StorageError(
                f"Cannot create or lock the memory directory {directory}: {error.strerror}."
            ) from None

    def release_lock(self) -> None:
        """Release the lock on the directory."""
        self._lock.release()

    def _list_snapshots(self) -> list[Path]:
        return sorted(self._directory.glob("save-" + "[0-9]" * 8 + ".npz"))

    def _get_view_path(self, key: str) -> Path:
        if not re.fullmatch(_VIEW_KEY_PATTERN, key):
            raise ValueError(f"view key {key!r} is not 32 hexadecimal digits")
        return self._directory / f"view-{key}.npz"

    def load_map(self) -> SemanticMap | None:
        """Read the latest snapshot, or return None. The caller must rebuild the object tracks."""
        if not (snapshots := self._list_snapshots()):
            return None
        try:
            return self._deserialize_map(_read_arrays(snapshots[-1]))
        except EqaNavError:
            self.release_lock()
            raise
        except _CORRUPTION_ERRORS as error:
            self.release_lock()
            remedy = (
                f"Remove {snapshots[-1].name} to restore the previous snapshot"
                if snapshots[1:]
                else "Move the directory"
            )
            raise InputFileError(
                f"The memory in {self._directory} is corrupt ({error}) and was not modified. "
                f"{remedy}, or set memory to another directory."
            ) from None

    def _deserialize_map(self, arrays: dict[str, Any]) -> SemanticMap:
        metadata = json.loads(str(arrays["about"]))
        if metadata["format"] != MAP_FORMAT_VERSION:
            raise InputFileError(
                f"The memory in {self._directory} has format {metadata['format']}, from a newer "
                f"version; this version reads format {MAP_FORMAT_VERSION}. Upgrade eqa_nav."
            )
        if metadata["detector_model"] != self._detector_model:
            raise InputFileError(
                f"The memory in {self._directory} was built with "
                f"detector_model={metadata['detector_model']!r}, not {self._detector_model!r}. "
                "Set detector_model to match, or set memory to another directory."
            )
        views = []
        for entry in metadata["views"]:
            view_arrays = _read_arrays(self._get_view_path(entry["key"]))
            images = (view_arrays.pop("color"), view_arrays.pop("depth"))
            pose = Transform(np.array(entry["pose"]))
            intrinsics = Intrinsics(*entry["intrinsics"])
            views.append(
                StoredView(
                    *images,
                    intrinsics,
                    pose,
                    Proposals(**view_arrays),
                    entry["taken"],
                    entry["key"],
                )
            )
        self._saved_keys = {view.key for view in views}
        grid = ObstacleGrid.from_cells(
            self._robot, MAP_SIZE_M, arrays["layers"], arrays["ground"], metadata["origin"]
        )
        return SemanticMap(grid, Mount(**metadata["mount"]), SurfaceMap(arrays["surfaces"]), views)

    def save_map(self, semantic_map: SemanticMap) -> None:
        """Write new views, then the snapshot that lists them; retain the last two snapshots."""
        views = semantic_map.select_retained_views()
        snapshots = self._list_snapshots()
        layers, ground, origin = semantic_map.grid.copy_cells(
            semantic_map.grid.get_measured_window(border_m=0)
        )
        metadata = {
            "format": MAP_FORMAT_VERSION,
            "detector_model": self._detector_model,
            "origin": origin,
            "mount": asdict(semantic_map.mount),
            "views": [
                {
                    "key": view.key,
                    "taken": view.capture_time,
                    "intrinsics": astuple(view.intrinsics),
                    "pose": view.map_from_camera.matrix.tolist(),
                }
                for view in views
            ],
        }
        snapshot_path = (
            self._directory / f"save-{int(snapshots[-1].stem[5:]) + 1 if snapshots else 1:08d}.npz"
        )
        with self._translate_write_errors():
            for view in views:
                if not (view_path := self._get_view_path(view.key)).exists():
                    _write_arrays(
                        view_path,
                        np.savez,
                        color=view.color_jpeg,
                        depth=view.depth_png,
                        **asdict(view.proposals),
                    )
            sync_directory(self._directory)
            _write_arrays(
                snapshot_path,
                np.savez_compressed,
                about=json.dumps(metadata),
                layers=layers,
                ground=ground,
                surfaces=semantic_map.surfaces.points,
            )
            sync_directory(self._directory)
        keys = {view.key for view in views}
        for old_snapshot in snapshots[:-1]:
            old_snapshot.unlink()
        self._remove_stale_files(keys | self._saved_keys)
        self._saved_keys = keys

    def _remove_stale_files(self, retained_keys: set[str] | None) -> None:
        """Remove temporary files, and the views not in `retained_keys` unless it is None."""
        for path in self._directory.iterdir():
            view_match = re.fullmatch(rf"view-({_VIEW_KEY_PATTERN})\.npz", path.name)
            temporary_match = re.fullmatch(_TEMPORARY_FILE_PATTERN, path.name)
            if temporary_match or (
                view_match and retained_keys is not None and view_match[1] not in retained_keys
            ):
                path.unlink()

    @contextlib.contextmanager
    def _translate_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with contextlib.suppress(OSError):
                self._remove_stale_files(None)
            raise StorageError(
                f"The memory could not be saved in {self._directory}: {error.strerror}. "
                "The previous snapshot is intact."
            ) from None
