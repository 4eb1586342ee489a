"""The provenance of a result: the code digest, the commit and the model revisions."""

import hashlib
import json
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import eqa_lab
import eqa_nav
import sim_bridge
from eqa_nav.settings import DECLARED_PARAMETERS
from eqa_nav.storage.model_hub import BUNDLED_WEIGHTS_DIRECTORY

_HASHED_FILE_PATTERNS = ("*.py", "*.yaml", "*.safetensors")
_MODEL_PARAMETER_SUFFIXES = ("_model", "_backbone", "_encoder")
_BASE_MODELS = {"facebook/bart-base", "microsoft/resnet-50"}  # Named by checkpoints only.


@cache
def compute_code_digest() -> str:
    """Hash the code, tables and weights of the three packages. Computed once per process."""
    digest = hashlib.sha256()
    for package in (eqa_nav, sim_bridge, eqa_lab):
        directory = Path(package.__path__[0])
        for path in sorted(
            path for pattern in _HASHED_FILE_PATTERNS for path in directory.rglob(pattern)
        ):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def list_model_names(overrides: Mapping[str, Any]) -> list[str]:
    """Return the names of all pretrained models that may be needed, given `overrides`."""
    configured_names = {
        overrides.get(name, field.default)
        for name, field in DECLARED_PARAMETERS.items()
        if name.endswith(_MODEL_PARAMETER_SUFFIXES) and "/" in str(field.default)
    }
    return sorted(name for name in configured_names | _BASE_MODELS if name and ":" not in name)


def _get_commit() -> str:
    """Return the checkout's commit, or else the commit or version that pip installed."""
    root = Path(eqa_lab.__file__).resolve().parents[1]
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
            return subprocess.check_output(command, cwd=root, text=True).strip()
    with suppress(metadata.PackageNotFoundError):
        distribution = metadata.distribution("eqa_nav")
        source = json.loads(distribution.read_text("direct_url.json") or "{}")
        return source.get("vcs_info", {}).get("commit_id", f"version {distribution.version}")
    return "unknown"


def _get_model_revisions(overrides: Mapping[str, Any]) -> dict[str, str]:
    """Return the hub revision of each cached model, and a hash of each shipped weights file."""
    from huggingface_hub import try_to_load_from_cache

    revisions = {}
    for name in list_model_names(overrides):
        with suppress(ValueError):  # A directory path is not a valid hub name.
            if isinstance(config_path := try_to_load_from_cache(name, "config.json"), str):
                revisions[name] = Path(config_path).parent.name[:12]
    for path in sorted(BUNDLED_WEIGHTS_DIRECTORY.rglob("*.safetensors")):
        revisions[path.name] = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    return revisions


def get_provenance(options: object) -> dict[str, Any]:
    """Return the current provenance. Mappings in `options` hold parameter overrides."""
    parts = options if isinstance(options, list | tuple) else [options]
    overrides = {key: part[key] for part in parts if isinstance(part, Mapping) for key in part}
    return {
        "commit": _get_commit(),
        "code": compute_code_digest(),
        "models": _get_model_revisions(overrides),
    }
