"""Locates pretrained models in a directory, in the cache, or on the Hugging Face hub."""

import os
import sys
from pathlib import Path

from eqa_nav.errors import DependencyError, summarize_exception

BUNDLED_WEIGHTS_DIRECTORY = Path(__file__).parents[1] / "weights"  # models trained by this project
# Neither matches a pickle.
_CONFIG_PATTERNS = ["*.json", "*.txt", "*.jinja"]
_WEIGHTS_PATTERN = "*.safetensors"
_MAX_TIMEOUT_S = 86400  # The hub's HTTP client overflows on timeouts over 24 days.


def resolve_model_directory(name: str) -> Path:
    """Return the directory of the model `name`, a local path or a Hugging Face repository ID.

    The network is used only if `model.safetensors` is not cached.
    """
    if (local_directory := Path(name).expanduser()).is_dir():
        return local_directory
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

    try:
        if isinstance(weights_path := try_to_load_from_cache(name, "model.safetensors"), str):
            return Path(weights_path).parent
        print(f"Downloading {name}; this happens once.", file=sys.stderr)
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_S)
        # The weights come last, so an interrupted download is not taken for a complete one.
        snapshot_download(name, allow_patterns=_CONFIG_PATTERNS)
        return Path(snapshot_download(name, allow_patterns=_WEIGHTS_PATTERN))
    except Exception as error:  # The hub's client raises errors that share no base class.
        cause = summarize_exception(error)
        raise DependencyError(
            f"The model {name!r} could not be downloaded ({cause}). Check the network, or name a "
            "local directory that contains it."
        ) from error
