"""Weights files of the task planners."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqa_nav.errors import InputFileError
from eqa_nav.storage.model_hub import BUNDLED_WEIGHTS_DIRECTORY
from eqa_nav.storage.weights import open_weights, write_arrays

_FORMAT_VERSION = 1
_TEACH_CREDIT = "Trained on TEACh (Padmakumar et al., AAAI 2022), CDLA-Sharing-1.0"


def save_task_weights(
    path: Path, model: str, tensors: Mapping[str, NDArray], metadata: Mapping[str, Any]
) -> None:
    """Write a task planner's `tensors` in half precision, with `metadata` in the header."""
    header = json.dumps(
        {"format": _FORMAT_VERSION, "model": model, "credit": _TEACH_CREDIT, **metadata}
    )
    write_arrays(path, tensors, {"planner": header}, np.float16)


@contextmanager
def open_task_weights(
    model: str, weights_path: str = ""
) -> Iterator[tuple[dict[str, NDArray[np.float32]], dict[str, Any]]]:
    """Yield a task planner's tensors and metadata, with the error handling of `open_weights`.

    An empty `weights_path` selects the bundled file for `model`.
    """
    path = Path(
        weights_path or BUNDLED_WEIGHTS_DIRECTORY / f"task_{model}.safetensors"
    ).expanduser()
    if not path.is_file():
        raise InputFileError(
            f"The weights file {path} does not exist."
            if weights_path
            else f"No weights ship for {model}. Run `eqa-nav train {model}`, then give --weights."
        )
    with open_weights(path, "a trained task planner") as file:
        metadata = json.loads(file.header["planner"])
        if (metadata["format"], metadata["model"]) != (_FORMAT_VERSION, model):
            raise InputFileError(
                f"{path} contains {metadata['model']} in format {metadata['format']}, "
                f"but {model} in format {_FORMAT_VERSION} is required."
            )
        tensors = {name: array.astype(np.float32) for name, array in file.read_tensors().items()}
        yield tensors, metadata
