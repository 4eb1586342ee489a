"""Atomic writes: a reader sees the previous content of a path or the complete new content."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from eqa_nav.errors import StorageError, summarize_exception

TEMPORARY_SUFFIX = ".partial"


@contextmanager
def replace_atomically(path: Path, *, single_writer: bool = False) -> Iterator[Path]:
    """Yield an unused sibling of `path`, and rename it to `path` if the block succeeds.

    The block creates a file or directory there, which is removed on any exception. The name is
    unique, so processes may write `path` concurrently. With `single_writer` it is constant
    instead, so that the next write removes what a killed process left.
    """
    token = "" if single_writer else f".{secrets.token_hex(8)}"
    temporary_path = path.with_name(f"{path.name}{token}{TEMPORARY_SUFFIX}")
    _remove_path(temporary_path)
    try:
        yield temporary_path
        temporary_path.replace(path)
    except BaseException:
        with suppress(OSError):
            _remove_path(temporary_path)
        raise


@contextmanager
def open_atomically(path: Path, *, mode: int = 0o666, fsync: bool = False) -> Iterator[BinaryIO]:
    """Yield a new binary file that replaces `path` if the block succeeds.

    The file is created with the permissions `mode`, less the umask. With `fsync`, its content
    reaches the disk before the rename; `sync_directory` then makes the rename durable.
    """
    with (
        replace_atomically(path) as temporary_path,
        open(temporary_path, "xb", opener=partial(os.open, mode=mode)) as file,
    ):
        yield file
        if fsync:
            file.flush()
            os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes, error_note: str = "") -> None:
    """Replace `path` with `content`, or raise a StorageError that ends with `error_note`."""
    with translate_write_errors(path, error_note), open_atomically(path) as file:
        file.write(content)


@contextmanager
def translate_write_errors(path: Path, error_note: str = "") -> Iterator[None]:
    """Convert an OSError to a StorageError that names `path` and ends with `error_note`."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or summarize_exception(error)
        raise StorageError(f"Cannot write {path}: {cause}. {error_note}".rstrip()) from None


def sync_directory(directory: Path) -> None:
    """Flush the entries of `directory` to the disk."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
