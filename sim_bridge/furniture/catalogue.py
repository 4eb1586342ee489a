"""The curated furniture models: their categories, sizes and splits."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from eqa_nav.errors import ParameterError
from eqa_nav.storage.cache import get_cached_directory
from sim_bridge.builtin.scene import MeshPart
from sim_bridge.furniture.source import get_model_path

SPLITS = ("test", "validation", "train")
_CATALOG_PATH = Path(__file__).with_name("catalogue.yaml")
_CACHE_FORMAT_VERSION = 1  # Increment whenever the conversion output changes.


@dataclass(frozen=True)
class FurnitureModel:
    """A furniture model. It stands on z = 0, is centered on x = y = 0, and faces +y."""

    name: str
    category: str
    palette: str | None  # None if the model keeps its original colors
    size: tuple[float, float, float]  # width, depth and height, m
    support_height_m: float  # height of the support surface
    painted_fraction: float  # fraction of the visible surface that is painted


def load_catalog() -> dict[str, dict[str, Any]]:
    """Return the table in catalogue.yaml, by role."""
    return yaml.safe_load(_CATALOG_PATH.read_text())


def get_furniture_directory() -> Path:
    """Return the cache directory of converted models, building it if it is missing."""

    def build_cache(directory: Path) -> None:
        from sim_bridge.furniture.conversion import convert_furniture_models

        convert_furniture_models(load_catalog(), directory)

    digest = hashlib.sha256(_CATALOG_PATH.read_bytes()).hexdigest()[:8]
    return get_cached_directory(f"furniture-{_CACHE_FORMAT_VERSION}-{digest}", build_cache)


@cache
def load_split_models(split: str) -> dict[str, tuple[FurnitureModel, ...]]:
    """Return the models of `split` by role. All splits share a role with under three models."""
    if split not in SPLITS:
        raise ParameterError(f"split must be one of {', '.join(SPLITS)}, not {split!r}.")
    index = json.loads((get_furniture_directory() / "index.json").read_text())
    models_by_role = {}
    for role, row in load_catalog().items():
        names = list(row["models"])
        if len(names) >= len(SPLITS):
            names = names[SPLITS.index(split) :: len(SPLITS)]
        models_by_role[role] = tuple(
            FurnitureModel(
                name,
                row.get("category", role),
                row.get("palette"),
                tuple(index[name]["size"]),
                index[name]["top"],
                index[name]["coverage"],
            )
            for name in names
        )
    return models_by_role


@cache
def load_model_parts(name: str) -> tuple[tuple[MeshPart, bool], ...]:
    """Return a model's parts, each with a flag for whether a paint multiplies its color."""
    with np.load(get_model_path(get_furniture_directory(), name)) as arrays:
        return tuple(
            (
                MeshPart(
                    arrays[f"corners{i}"],
                    arrays[f"color{i}"],
                    normals=arrays.get(f"normals{i}"),
                    uv=arrays.get(f"uv{i}"),
                    texture=arrays.get(f"texture{i}"),
                ),
                bool(painted),
            )
            for i, painted in enumerate(arrays["painted"])
        )
