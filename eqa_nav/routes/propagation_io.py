"""Reads and writes a propagation map's two files, in the authors' format."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.routes.patches import PATCH_GRID_SIZE, PatchGrid
from eqa_nav.routes.propagation import (
    PROPAGATION_STRIDE,
    PROPAGATION_WINDOW_SIZE,
    PropagationMap,
    compute_windows,
)
from eqa_nav.routes.route import MAX_ROUTE_FRAMES, Route, get_color_filename
from eqa_nav.storage.atomic_write import replace_atomically, translate_write_errors

PROPAGATION_MAP_VERSION = 1  # Of the keys added under `cfg`; the authors' files have none.


def resolve_map_paths(path: Path) -> tuple[Path, Path]:
    """Return the array and metadata paths, given either, in any of the authors' naming schemes."""
    path = path.expanduser()
    suffix = path.suffix.lower()
    if suffix == ".json":
        sibling_path = path.with_suffix(".npy")
        return sibling_path if sibling_path.exists() else sibling_path.with_stem(
            path.stem.replace("_meta", "")
        ), path
    array_path = path if suffix == ".npy" else path.with_name(f"{path.name}.npy")
    stems = (
        array_path.stem,
        f"{array_path.stem}_meta",
        array_path.stem.replace("_costs", "_costs_meta"),
    )
    candidates = [array_path.with_name(f"{stem}.json") for stem in stems]
    return array_path, next(
        (candidate for candidate in candidates if candidate.exists()), candidates[0]
    )


def check_map_overwrite(path: Path, overwrite: bool) -> None:
    """Raise ParameterError if the map at `path` exists and `overwrite` is false."""
    for file in resolve_map_paths(path):
        if file.exists() and not overwrite:
            raise ParameterError(f"{file} already exists. Use --replace to overwrite it.")


def save_propagation_map(
    propagation_map: PropagationMap,
    route: Route,
    path: Path,
    planner_name: str,
    overwrite: bool = False,
) -> tuple[Path, Path]:
    """Write the array and metadata files in the authors' format, and return their paths."""
    check_map_overwrite(path, overwrite)
    backward, forward = compute_windows(route.frame_count, propagation_map.goal_frame)
    metadata = {
        "scene": route.directory.resolve().name,
        "goal_img_idx": propagation_map.goal_frame,
        "goal_pixel": propagation_map.goal_pixel,
        "image_paths": [get_color_filename(index) for index in range(route.frame_count)],
        "windows": backward + forward,
        "windows_backward": backward,
        "windows_forward": forward,
        "propagation_costs": propagation_map.offsets.tolist(),
        "shape": propagation_map.costs.shape,
        "cfg": {
            "version": PROPAGATION_MAP_VERSION,
            "planner": planner_name,
            "window_size": PROPAGATION_WINDOW_SIZE,
            "stride": PROPAGATION_STRIDE,
            "goal_image": route.compute_fingerprint(propagation_map.goal_frame),
        },
    }
    array_path, metadata_path = resolve_map_paths(path)
    with translate_write_errors(array_path):
        array_path.parent.mkdir(parents=True, exist_ok=True)
        # Both files are complete before either is renamed.
        with (
            replace_atomically(metadata_path) as temporary_metadata_path,
            replace_atomically(array_path) as temporary_array_path,
            temporary_array_path.open("wb") as stream,
        ):
            np.save(stream, propagation_map.costs)
            temporary_metadata_path.write_text(json.dumps(metadata, indent=1) + "\n")
    return array_path, metadata_path


def load_propagation_map(path: Path, route: Route) -> PropagationMap:
    """Read a map written by this package or the authors, and validate it against `route`."""
    array_path, metadata_path = resolve_map_paths(path)
    try:
        metadata = json.loads(metadata_path.read_text("utf-8-sig"))
        with array_path.open("rb") as stream:
            np.lib.format.read_magic(stream)
        costs = np.load(array_path, mmap_mode="r", allow_pickle=False)
        if (
            costs.ndim != 3
            or costs.shape[1:] != (PATCH_GRID_SIZE, PATCH_GRID_SIZE)
            or len(costs) > MAX_ROUTE_FRAMES
        ):
            raise ValueError(
                f"its shape is {costs.shape}, not (N, {PATCH_GRID_SIZE}, {PATCH_GRID_SIZE})"
            )
        if costs.dtype.kind != "f" or not np.isfinite(costs).all():
            raise ValueError("its costs are not all finite floating-point numbers")
        x, y = map(int, metadata["goal_pixel"])
        propagation_map = PropagationMap(
            np.array(costs, np.float32),
            np.array(metadata["propagation_costs"], float).ravel(),
            int(metadata["goal_img_idx"]),
            (x, y),
            PatchGrid(*route.image_size),
        )
        mismatch = _describe_mismatch(propagation_map, metadata, route)
    except OSError as error:
        raise InputFileError(
            f"The map file {error.filename} cannot be read: {error.strerror}."
        ) from None
    except (ValueError, KeyError, TypeError, EOFError, OverflowError, RecursionError) as error:
        cause = f"{metadata_path.name} has no {error}" if isinstance(error, KeyError) else error
        raise InputFileError(f"{array_path} is not a propagation map: {cause}.") from None
    if mismatch:
        raise InputFileError(
            f"The map {array_path} does not match the route {route.directory}: {mismatch}."
        )
    return propagation_map


def _describe_mismatch(
    propagation_map: PropagationMap, metadata: dict[str, Any], route: Route
) -> str:
    config = metadata["cfg"] if isinstance(metadata.get("cfg"), dict) else {}
    if "goal_image" in config and config["version"] != PROPAGATION_MAP_VERSION:
        raise ValueError(
            f"it is version {config['version']}, and this release reads {PROPAGATION_MAP_VERSION}"
        )
    counts = {
        "costmaps": len(propagation_map.costs),
        "offsets": len(propagation_map.offsets),
        "image paths": len(metadata.get("image_paths", propagation_map.costs)),
        "frames in its stated shape": next(
            iter(metadata.get("shape", propagation_map.costs.shape)), 0
        ),
    }
    for name, count in counts.items():
        if count != route.frame_count:
            return f"it has {count} {name}, and the route has {route.frame_count} frames"
    if not 0 <= propagation_map.goal_frame < route.frame_count:
        return f"its goal is frame {propagation_map.goal_frame}, of {route.frame_count}"
    if not all(
        0 <= coordinate < size_px
        for coordinate, size_px in zip(propagation_map.goal_pixel, route.image_size, strict=True)
    ):
        return f"its goal pixel {propagation_map.goal_pixel} is outside the frames"
    if config.get("goal_image") not in (
        None,
        route.compute_fingerprint(propagation_map.goal_frame),
    ):
        return "it was computed from different images"
    return ""
