"""Weights files of the learned route planner and controller."""

from pathlib import Path
from typing import Any

from eqa_nav.errors import InputFileError
from eqa_nav.storage.metadata_diff import describe_metadata_differences
from eqa_nav.storage.model_hub import BUNDLED_WEIGHTS_DIRECTORY
from eqa_nav.storage.weights import convert_matrices_to_half, open_weights, write_tensors

_FORMAT_VERSION = "1"


def get_route_weights_filename(network_name: str) -> str:
    """Return the filename of a route network. `network_name` is "planner" or "controller"."""
    return f"route_{network_name}.safetensors"


def find_route_weights(network_name: str, directory: str) -> Path:
    """Return the path of a route network's weights, or raise InputFileError.

    An empty `directory` selects the bundled weights.
    """
    path = (
        Path(directory).expanduser() if directory else BUNDLED_WEIGHTS_DIRECTORY
    ) / get_route_weights_filename(network_name)
    if not path.is_file():
        raise InputFileError(
            f"The learned {network_name} has no weights at {path}. Make them with `eqa-nav train "
            f"route-{network_name}`, and set route_weights to their directory."
        )
    return path


def save_route_weights(network: Any, path: Path) -> None:
    """Write the state of the torch module `network`, with its matrices in half precision."""
    write_tensors(path, convert_matrices_to_half(network.state_dict()), _build_header(network))


def load_route_weights(network: Any, path: Path) -> Any:
    """Load a file from `save_route_weights` into `network`, and return it in evaluation mode."""
    with open_weights(path, f"a trained {type(network).__name__}", "torch") as file:
        if mismatch := describe_metadata_differences(file.header, _build_header(network)):
            raise ValueError(mismatch)
        network.load_state_dict(file.read_tensors())
    return network.eval()


def _build_header(network: Any) -> dict[str, str]:
    return {"network": type(network).__name__, "version": _FORMAT_VERSION}
