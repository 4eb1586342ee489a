"""Builds the furniture cache: meshes, measurements and credits."""

import colorsys
import itertools
import json
import random
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from eqa_nav.errors import InputFileError
from sim_bridge.builtin.renderer import RayCaster
from sim_bridge.builtin.scene import MeshPart, Scene, box
from sim_bridge.furniture.meshes import read_model_parts
from sim_bridge.furniture.source import (
    FURNITURE_INSTALL_HINT,
    FURNITURE_PACKAGE,
    FurnitureLibraryEntry,
    find_library_directory,
    get_model_path,
    read_library_entries,
)

_LICENSES = {
    "blendswap-cc-0": "CC0 1.0",
    "blendswap-cc-by": "CC BY 3.0",
    "katorlegaz": "CC BY 3.0 US",
    "scopia": "CC BY 3.0",
}
_TARGET_PAINTED_FRACTION = 0.65  # Materials are painted, largest first, up to this fraction.
_MIN_MATERIAL_FRACTION = 0.12  # Smaller materials (handles, feet, trim) keep their color.
_NEUTRAL_GRAY_LEVEL = 200  # Texture value at which the paint is rendered unchanged.
_DEFAULT_MIN_OPACITY = 0.35  # More transparent materials are omitted.
_MIN_SHELF_CLEARANCE_M = 0.2  # Shelves with less free height get no books.


def convert_furniture_models(catalog: dict[str, dict[str, Any]], output_directory: Path) -> None:
    """Write every model of `catalog` to `output_directory`, with index.json and CREDITS.txt."""
    rows = [
        (name, size_cm, row) for row in catalog.values() for name, size_cm in row["models"].items()
    ]
    index = {}
    credit_lines = [f"Models from {FURNITURE_PACKAGE}, resized and repainted.", ""]
    with tempfile.TemporaryDirectory(dir=output_directory) as temporary_directory:
        library_directory = find_library_directory(Path(temporary_directory))
        entries = read_library_entries(library_directory)
        if missing := [name for name, _, _ in rows if name not in entries]:
            raise InputFileError(
                f"{library_directory} lacks {len(missing)} furniture models, such as {missing[0]}. "
                f"{FURNITURE_INSTALL_HINT}"
            )
        for name, size_cm, row in tqdm(rows, "Preparing furniture", unit="model", mininterval=1):
            index[name] = _convert_model(
                entries[name], size_cm, row, get_model_path(output_directory, name)
            )
            creator = entries[name].properties["creator"]
            license_name = _LICENSES[name.split("/")[0]]
            credit_lines.append(f"{name}: by {creator}, {license_name}")
    (output_directory / "index.json").write_text(json.dumps(index))
    (output_directory / "CREDITS.txt").write_text("\n".join(credit_lines) + "\n", encoding="utf-8")


def _convert_model(
    entry: FurnitureLibraryEntry, size_cm: list[float], row: dict[str, Any], output_path: Path
) -> dict[str, Any]:
    size_m = np.array(size_cm) / 100
    parts = read_model_parts(entry, size_m, row.get("min_opacity", _DEFAULT_MIN_OPACITY))
    paintable_count = len(parts) if "palette" in row else 0
    if row.get("holds_books"):
        parts += _generate_books(parts, size_m)
    caster = RayCaster(Scene(parts).corners)
    fractions = _compute_visible_fractions(caster, parts, size_m)
    painted = np.zeros(len(parts), np.bool_)
    painted[_select_painted_parts(parts[:paintable_count], fractions)] = True
    arrays: dict[str, Any] = {"painted": painted}
    for i, part in enumerate(parts):
        stored_part = _neutralize_color(part) if painted[i] else part
        for field in ("corners", "color", "normals", "uv", "texture"):
            if (values := getattr(stored_part, field)) is not None:
                arrays[f"{field}{i}"] = np.asarray(values, None if field == "texture" else "f4")
    np.savez(output_path, **arrays)
    painted_fraction = (
        0.0 if row.get("paints_housing") else round(float(fractions[painted].sum()), 2)
    )
    return {
        "size": size_m.tolist(),
        "top": _measure_support_height(caster, size_m),
        "coverage": painted_fraction,
    }


def _compute_visible_fractions(
    caster: RayCaster, parts: list[MeshPart], size_m: NDArray
) -> NDArray[np.float64]:
    """Return each part's fraction of the pixels in slightly elevated front and side views."""
    radius_m = np.linalg.norm(size_m) / 2
    right_offsets, up_offsets = (
        axis.reshape(-1, 1) for axis in np.mgrid[-1:1:64j, -1:1:64j] * radius_m
    )
    part_ends = np.cumsum([len(part.corners) for part in parts])
    pixel_counts = np.zeros(len(parts) + 1)
    for azimuth_rad, elevation_rad in itertools.product(
        np.radians([-70, -35, 0, 35, 70]), np.radians([8, 30])
    ):
        toward_camera = np.array(
            [
                np.sin(azimuth_rad) * np.cos(elevation_rad),
                np.cos(azimuth_rad) * np.cos(elevation_rad),
                np.sin(elevation_rad),
            ]
        )
        right = np.array([-np.cos(azimuth_rad), np.sin(azimuth_rad), 0.0])
        origins = size_m * (0, 0, 0.5) + 2 * radius_m * toward_camera + right_offsets * right
        triangles = _cast_parallel_rays(
            caster, origins + up_offsets * np.cross(toward_camera, right), -toward_camera
        )["primitive_ids"]
        pixel_counts += np.bincount(
            np.searchsorted(part_ends, triangles, "right"), minlength=len(pixel_counts)
        )
    return pixel_counts[:-1] / pixel_counts[:-1].sum()


def _select_painted_parts(parts: list[MeshPart], fractions: NDArray[np.float64]) -> list[int]:
    """Return the indices of the parts to paint. Parts with equal materials go together."""
    parts_by_material = defaultdict(list)
    for index, part in enumerate(parts):
        material = np.round(np.asarray(part.color), 2) if part.texture is None else part.texture
        parts_by_material[material.tobytes()].append(index)
    selected: list[int] = []
    for indices in sorted(
        parts_by_material.values(), key=lambda indices: -fractions[indices].sum()
    ):
        if (
            fractions[selected].sum() < _TARGET_PAINTED_FRACTION
            and fractions[indices].sum() >= _MIN_MATERIAL_FRACTION
        ):
            selected += indices
    return selected


def _measure_support_height(caster: RayCaster, size_m: NDArray) -> float:
    origins = np.mgrid[-0.3:0.3:5j, -0.3:0.3:5j, 2:2:1j].reshape(3, -1).T * size_m
    hit_distance_m = np.median(_cast_parallel_rays(caster, origins, np.array([0, 0, -1]))["t_hit"])
    return round(max(float(2 * size_m[2] - hit_distance_m), 0.0), 3)


def _cast_parallel_rays(
    caster: RayCaster, origins: NDArray, direction: NDArray
) -> dict[str, NDArray]:
    directions = np.broadcast_to(direction, origins.shape)
    return caster.cast_rays(np.ascontiguousarray(np.hstack([origins, directions]), np.float32))


def _neutralize_color(part: MeshPart) -> MeshPart:
    """Make `part` white, keeping its texture as a small variation in brightness."""
    if part.texture is None:
        return replace(part, color=np.ones(3))
    brightness = part.texture.mean(axis=2) + 50
    grain = np.clip(brightness / brightness.mean(), 0.82, 1.15)
    texture = np.repeat(
        (grain / grain.mean() * _NEUTRAL_GRAY_LEVEL).astype(np.uint8)[..., None], 3, axis=2
    )
    return replace(part, color=np.full(3, 255 / _NEUTRAL_GRAY_LEVEL), texture=texture)


def _generate_books(parts: list[MeshPart], size_m: NDArray) -> list[MeshPart]:
    """Generate a row of books on each empty shelf that has enough clearance."""
    caster = RayCaster(Scene(parts).corners)
    rng = random.Random(0)
    width, depth, height = size_m
    probes = np.mgrid[0:0:1j, 0.3:0.3:1j, 0.02:0.98:60j].reshape(3, -1).T * size_m
    distance_below_m = _cast_parallel_rays(caster, probes, np.array([0, 0, -1]))["t_hit"]
    distance_above_m = _cast_parallel_rays(caster, probes, np.array([0, 0, 1]))["t_hit"]
    has_clearance = (distance_below_m + distance_above_m > _MIN_SHELF_CLEARANCE_M) & (
        distance_below_m + distance_above_m < height / 2
    )
    shelf_heights = np.round(probes[:, 2] - distance_below_m, 2)[has_clearance].tolist()
    books = []
    for shelf_z, clearance_m in dict(
        zip(shelf_heights, (distance_below_m + distance_above_m)[has_clearance], strict=True)
    ).items():
        x = -0.4 * width
        end_x = rng.uniform(0.1, 0.36) * width
        while x < end_x:
            thickness = rng.uniform(0.02, 0.045)
            book_height = min(clearance_m, 0.3) * rng.uniform(0.7, 0.92)
            color = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0, 0.7), rng.uniform(0.2, 0.8))
            front_y = depth * rng.uniform(0.3, 0.38)
            books.append(
                box(
                    (x, -0.2 * depth, shelf_z),
                    (x + thickness, front_y, shelf_z + book_height),
                    color,
                )
            )
            x += thickness + 0.003
    return books
