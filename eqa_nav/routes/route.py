"""A taught route on disk: a header, an index with one line per frame, and the images.

Poses are in the route frame, which is the base frame at the first image.
"""

import hashlib
import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy.spatial.transform import Rotation

from eqa_nav.camera import DepthFrame, Frame, Intrinsics, check_image_size
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.storage.jsonl import read_jsonl

ROUTE_FORMAT = "eqa_nav route"
ROUTE_VERSION = 1
ROUTE_HEADER_FILENAME = "route.json"
ROUTE_INDEX_FILENAME = "frames.jsonl"
COLOR_SUBDIRECTORY = "color"
DEPTH_SUBDIRECTORY = "depth"
MAX_ROUTE_FRAMES = 5000
MAX_ROUTE_EXTENT_M = 40.0  # From the first frame, along either axis.
IMAGE_ERRORS = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)
_MAX_INDEX_BYTES = 16 * 2**20
_EXTENT_MARGIN_M = 5  # Allowance for the camera's offset from the base.


def get_color_filename(index: int) -> str:
    """Return the path of a frame's color image, relative to the route directory."""
    return f"{COLOR_SUBDIRECTORY}/{index:05d}.jpg"


def get_depth_filename(index: int) -> str:
    """Return the relative path of a frame's depth image, which is in millimeters."""
    return f"{DEPTH_SUBDIRECTORY}/{index:05d}.png"


def read_image(path: Path) -> Image.Image:
    """Decode the image at `path` and apply its EXIF orientation."""
    try:
        with Image.open(path) as image:
            check_image_size(*image.size)
            return ImageOps.exif_transpose(image)
    except IMAGE_ERRORS as error:
        raise InputFileError(f"The image {path} cannot be read: {error}.") from None


def compute_polyline_length(path: NDArray[np.float64]) -> float:
    """Return the length of the polyline through the (N, 2) positions of `path`."""
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


@dataclass(frozen=True, eq=False)
class Route:
    """Frames in recording order. Images are read on demand."""

    directory: Path
    frame_count: int
    image_size: tuple[int, int]  # (width, height) in pixels
    intrinsics: Intrinsics | None  # None for an RGB-only route, which has no poses either.
    base_poses: tuple[Pose2D, ...]
    camera_poses: tuple[Transform, ...]

    @property
    def has_depth(self) -> bool:
        """Whether the frames have depth and poses."""
        return self.intrinsics is not None

    @property
    def positions(self) -> NDArray[np.float64]:
        """The base position at each frame, (N, 2)."""
        return np.array([(base.x, base.y) for base in self.base_poses]).reshape(-1, 2)

    @property
    def length_m(self) -> float:
        """The distance driven; zero without poses."""
        return compute_polyline_length(self.positions)

    def truncate_after(self, last_index: int) -> "Route":
        """Return a copy without the frames after `last_index`."""
        end = last_index + 1
        return replace(
            self,
            frame_count=end,
            base_poses=self.base_poses[:end],
            camera_poses=self.camera_poses[:end],
        )

    def read_color(self, index: int) -> NDArray[np.uint8]:
        """Read an (H, W, 3) RGB image."""
        return np.asarray(self._read_image(get_color_filename(index)).convert("RGB"))

    def read_depth(self, index: int) -> DepthFrame:
        """Read a frame's depth, posed in the route frame."""
        assert self.intrinsics is not None
        image = np.asarray(self._read_image(get_depth_filename(index)))
        if image.ndim != 2 or image.itemsize < 2:
            raise InputFileError(
                f"{self.directory / get_depth_filename(index)} is not a 16-bit depth image."
            )
        depth_m = np.where(image > 0, image * np.float32(0.001), np.nan).astype(np.float32)
        return DepthFrame(depth_m, self.intrinsics, self.camera_poses[index], float(index))

    def read_frame(self, index: int) -> Frame:
        """Read a frame's color and depth."""
        view = self.read_depth(index)
        return Frame(
            view.depth, view.intrinsics, view.odom_from_camera, view.stamp, self.read_color(index)
        )

    def compute_fingerprint(self, index: int) -> str:
        """Return a content hash of a frame's color image, for use as a cache key."""
        return hashlib.sha256(
            (self.directory / get_color_filename(index)).read_bytes()
        ).hexdigest()[:24]

    def _read_image(self, name: str) -> Image.Image:
        image = read_image(self.directory / name)
        if image.size != self.image_size:
            raise InputFileError(
                f"{self.directory / name} is {image.width}x{image.height}, but the route's frames "
                f"are {self.image_size[0]}x{self.image_size[1]}."
            )
        return image


def open_route(directory: Path) -> Route:
    """Read the route in `directory`. Raise InputFileError if it is missing or invalid."""
    directory = directory.expanduser()
    try:
        if not directory.is_dir():
            raise InputFileError(f"There is no route at {directory}.")
        if not (directory / ROUTE_HEADER_FILENAME).is_file():
            raise InputFileError(
                f"{directory} is not a route: it has no {ROUTE_HEADER_FILENAME}. `eqa-nav "
                "teach --images` creates "
                "one from a directory of images."
            )
        route = _parse_route(directory)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputFileError(f"The route {directory} is damaged: {cause}.") from None
    for index in range(route.frame_count):
        for name in (get_color_filename(index), get_depth_filename(index))[: 1 + route.has_depth]:
            if not (directory / name).is_file():
                raise InputFileError(f"The route {directory} is damaged: {name} is missing.")
    return route


def _parse_route(directory: Path) -> Route:
    header = json.loads((directory / ROUTE_HEADER_FILENAME).read_text("utf-8-sig"))
    if header["format"] != ROUTE_FORMAT or header["version"] != ROUTE_VERSION:
        raise InputFileError(
            f"{directory} is version {header['version']} of {header['format']!r}. This release "
            f"reads version {ROUTE_VERSION} of {ROUTE_FORMAT!r}."
        )
    size = (int(header["width"]), int(header["height"]))
    rows = _read_index_rows(directory / ROUTE_INDEX_FILENAME, header["pinhole"] is not None)
    check_image_size(*size)
    if not 0 < len(rows) <= MAX_ROUTE_FRAMES:
        raise InputFileError(
            f"The route {directory} has {len(rows)} frames, but needs 1 to {MAX_ROUTE_FRAMES}."
        )
    if [row["frame"] for row in rows] != list(range(len(rows))):
        raise ValueError(f"{ROUTE_INDEX_FILENAME} does not number its frames consecutively from 0")
    if header["pinhole"] is None:
        return Route(directory, len(rows), size, None, (), ())
    intrinsics = Intrinsics(*size, *map(float, header["pinhole"]))
    bases, cameras = (np.array([row[key] for row in rows], float) for key in ("base", "camera"))
    if not (
        0 < intrinsics.fx * intrinsics.fy < math.inf
        and math.isfinite(intrinsics.cx + intrinsics.cy)
    ):
        raise ValueError(f"pinhole={header['pinhole']} is not a valid calibration")
    if not (np.abs(np.hstack([bases, cameras])) < MAX_ROUTE_EXTENT_M + _EXTENT_MARGIN_M).all():
        raise ValueError(
            f"a pose is not a number, or over {MAX_ROUTE_EXTENT_M:.0f} m from the start"
        )
    return Route(
        directory,
        len(rows),
        size,
        intrinsics,
        tuple(Pose2D(x, y, yaw) for x, y, yaw in bases.tolist()),
        tuple(Transform.from_parts(pose[:3], Rotation.from_quat(pose[3:])) for pose in cameras),
    )


def _read_index_rows(path: Path, has_poses: bool) -> list[dict[str, Any]]:
    required_keys = ("frame", "base", "camera") if has_poses else ("frame",)

    def validate_row(row: dict[str, Any], _source_location: str) -> dict[str, Any]:
        if missing_keys := [key for key in required_keys if key not in row]:
            raise InputFileError(f"{missing_keys[0]!r} is missing.")
        return row

    return read_jsonl(path, validate_row, _MAX_INDEX_BYTES, allow_truncated_end=True)
