"""Writes a route frame by frame, so that an interrupted recording is still readable."""

import json
import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eqa_nav.camera import Frame, depth_to_millimeters
from eqa_nav.errors import InputError, ParameterError, SensorDataError, StorageError
from eqa_nav.geometry import Pose2D
from eqa_nav.routes import route as layout
from eqa_nav.routes.route import Route, open_route
from eqa_nav.storage.atomic_write import translate_write_errors

# The header is first: a directory without it does not open as a route.
_ROUTE_ENTRIES = (
    layout.ROUTE_HEADER_FILENAME,
    layout.ROUTE_INDEX_FILENAME,
    layout.COLOR_SUBDIRECTORY,
    layout.DEPTH_SUBDIRECTORY,
)
_BACKUP_SUBDIRECTORY = "previous"  # Holds the replaced route until the new one is complete.


class RouteWriter:
    """Writes frames of one size. Nothing is created on disk before the first frame.

    When replacing a route, frames go to a sibling directory, and the existing route is unchanged
    until `finish_route`.
    """

    def __init__(self, directory: Path, overwrite: bool = False) -> None:
        self._target_directory = self.directory = directory.expanduser().absolute()
        self._is_replacing = (self._target_directory / layout.ROUTE_HEADER_FILENAME).is_file()
        self._header: dict[str, object] = {}
        self._is_finished = False
        self.frame_count = 0
        try:
            if self._is_replacing and not overwrite:
                raise ParameterError(
                    f"There is already a route at {directory}. Use --replace to overwrite it."
                )
            if (
                not self._is_replacing
                and self._target_directory.exists()
                and any(self._target_directory.iterdir())
            ):
                raise ParameterError(
                    f"{directory} contains other files. Use a new or empty directory."
                )
            existing_ancestor = next(
                path
                for path in (self._target_directory, *self._target_directory.parents)
                if path.exists()
            )
        except OSError as error:
            raise StorageError(f"Cannot write to {directory}: {error.strerror}.") from None
        if not existing_ancestor.is_dir() or not os.access(existing_ancestor, os.W_OK):
            raise StorageError(
                f"Cannot write to {directory}: {existing_ancestor} is not a writable directory."
            )

    def add_color(self, color: NDArray[np.uint8]) -> None:
        """Append the (H, W, 3) RGB image `color` as a frame without depth."""
        self._write_frame(color, None, None, {})

    def add_frame(self, frame: Frame, base: Pose2D) -> None:
        """Append `frame`. Its pose and `base` are in the route frame."""
        if max(abs(base.x), abs(base.y)) > layout.MAX_ROUTE_EXTENT_M:
            raise InputError(
                f"A route must stay within {layout.MAX_ROUTE_EXTENT_M:.0f} m of its start."
            )
        intrinsics = frame.intrinsics
        camera = frame.odom_from_camera
        poses = {
            "base": np.round([base.x, base.y, base.yaw], 5).tolist(),
            "camera": np.round([*camera.translation, *camera.rotation.as_quat()], 6).tolist(),
        }
        self._write_frame(
            frame.color,
            depth_to_millimeters(frame.depth),
            [intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy],
            poses,
        )

    def finish_route(self) -> Route:
        """Move the route to its target directory and open it. Unrelated files there are kept.

        If a route cannot be replaced, both routes are kept, and StorageError names the new one.
        """
        if not self.frame_count:
            raise InputError("No frame was recorded, so no route was written.")
        route = open_route(self.directory)
        self._is_finished = True
        if self.directory != self._target_directory:
            self._replace_route()
        return replace(route, directory=self.directory)

    def discard_route(self) -> None:
        """Delete everything that was written, unless `finish_route` has validated it."""
        if self._header and not self._is_finished:
            _remove_route_files(self.directory)
            self.directory.rmdir()

    def _replace_route(self) -> None:
        target_directory = self._target_directory
        # The target may be on another file system. After this move, every step is a rename.
        with translate_write_errors(target_directory, f"The new route is in {self.directory}."):
            self.directory = Path(shutil.move(self.directory, target_directory))
        backup_directory = self.directory / _BACKUP_SUBDIRECTORY
        error_note = f"Nothing was deleted. The new route is in {self.directory}."
        with translate_write_errors(target_directory, error_note), ExitStack() as rollback:
            backup_directory.mkdir()
            rollback.callback(backup_directory.rmdir)
            for source, destination, names in (
                (target_directory, backup_directory, _ROUTE_ENTRIES),
                (self.directory, target_directory, _ROUTE_ENTRIES[::-1]),
            ):
                for name in names:
                    if os.path.lexists(source / name):
                        (source / name).rename(destination / name)
                        rollback.callback((destination / name).rename, source / name)
            rollback.pop_all()
        shutil.rmtree(self.directory, ignore_errors=True)
        self.directory = target_directory

    def _write_frame(
        self,
        color: NDArray[np.uint8],
        depth: NDArray[np.uint16] | None,
        pinhole: list[float] | None,
        poses: dict[str, list[float]],
    ) -> None:
        height, width = color.shape[:2]
        header = {"format": layout.ROUTE_FORMAT, "version": layout.ROUTE_VERSION, "width": width}
        header |= {"height": height, "pinhole": pinhole and np.round(pinhole, 3).tolist()}
        if self._header and header != self._header:
            raise SensorDataError(
                f"The camera's size or calibration changed at frame {self.frame_count}."
            )
        if self.frame_count == layout.MAX_ROUTE_FRAMES:
            raise InputError(f"A route can have at most {layout.MAX_ROUTE_FRAMES} frames.")
        try:
            if not self._header:
                self._initialize_directory(header)
            Image.fromarray(color).save(
                self.directory / layout.get_color_filename(self.frame_count), quality=95
            )
            if depth is not None:
                path = self.directory / layout.get_depth_filename(self.frame_count)
                path.parent.mkdir(exist_ok=True)
                Image.fromarray(depth).save(path, compress_level=1)
            # The index line is written last because it commits the frame.
            with (self.directory / layout.ROUTE_INDEX_FILENAME).open("a") as index_file:
                index_file.write(json.dumps({"frame": self.frame_count, **poses}) + "\n")
        except OSError as error:
            raise StorageError(f"Cannot write to {self.directory}: {error.strerror}.") from None
        self.frame_count += 1

    def _initialize_directory(self, header: dict[str, object]) -> None:
        if self._is_replacing:
            prefix = f"{self._target_directory.name}-new-"
            self.directory = Path(
                tempfile.mkdtemp(prefix=prefix, dir=self._target_directory.parent)
            )
        # This fails for the second of two concurrent writers.
        (self.directory / layout.COLOR_SUBDIRECTORY).mkdir(parents=True)
        self._header = header
        (self.directory / layout.ROUTE_HEADER_FILENAME).write_text(
            json.dumps(header, indent=1) + "\n"
        )


def _remove_route_files(directory: Path) -> None:
    for path in (directory / entry for entry in _ROUTE_ENTRIES):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
