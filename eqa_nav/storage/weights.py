"""Reads and writes weights files, in safetensors format. Only torch tensors import torch."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file as save_numpy_file

from eqa_nav.errors import InputFileError, summarize_exception
from eqa_nav.storage.atomic_write import replace_atomically, translate_write_errors

if TYPE_CHECKING:
    from torch import Tensor

# torch raises RuntimeError for tensors that do not match a module.
_CONTENT_ERRORS = (OSError, SafetensorError, LookupError, TypeError, ValueError, RuntimeError)


class WeightsFile:
    """An open weights file. Its tensors are read on demand."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.header: dict[str, str] = file.metadata() or {}

    def read_tensors(self) -> dict[str, Any]:
        """Return every tensor by name, in the framework that the file was opened with."""
        names = self._file.keys()
        return {name: self._file.get_tensor(name) for name in names}


@contextmanager
def open_weights(
    path: Path, description: str, framework: Literal["numpy", "torch"] = "numpy", remedy: str = ""
) -> Iterator[WeightsFile]:
    """Open the file at `path`. Parse its header and apply its tensors inside the block.

    A corrupt file, or a missing key or invalid value in the block, raises InputFileError:
    "`path` is not `description`: CAUSE. `remedy`".
    """
    try:
        with safe_open(path, framework) as file:
            yield WeightsFile(file)
    except _CONTENT_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else summarize_exception(error)
        raise InputFileError(
            f"{path} is not {description}: {cause.rstrip('.:')}. {remedy}".rstrip()
        ) from error


def write_arrays(
    path: Path, arrays: Mapping[str, NDArray], header: dict[str, str], dtype: DTypeLike
) -> None:
    """Write `arrays`, converted to `dtype`, atomically. Raise StorageError on failure."""
    contiguous_arrays = {name: np.ascontiguousarray(array, dtype) for name, array in arrays.items()}
    _write_file(path, save_numpy_file, contiguous_arrays, header)


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"], header: dict[str, str]) -> None:
    """Write torch `tensors` from any device atomically. Raise StorageError on failure."""
    from safetensors.torch import save_file as save_torch_file

    # The format cannot hold tensors that share memory, as tied weights do.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    _write_file(path, save_torch_file, copies, header)


def convert_matrices_to_half(tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    """Return `tensors` with the floating-point ones of two or more dimensions as float16."""
    return {
        name: tensor.half() if tensor.is_floating_point() and tensor.ndim > 1 else tensor
        for name, tensor in tensors.items()
    }


def _write_file(
    path: Path, save_file: Callable[..., None], tensors: dict[str, Any], header: dict[str, str]
) -> None:
    with (
        translate_write_errors(path),
        replace_atomically(path, single_writer=True) as temporary_path,
    ):
        try:
            save_file(tensors, temporary_path, header)
        except SafetensorError as error:  # The library's type for I/O errors too.
            raise OSError(str(error)) from error
