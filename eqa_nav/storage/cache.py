"""The on-disk cache of files that can be rebuilt."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from eqa_nav.storage.atomic_write import replace_atomically


def get_cache_root() -> Path:
    """Return the cache directory, which follows XDG_CACHE_HOME."""
    return user_cache_path("eqa_nav", ensure_exists=True)


def get_cached_directory(name: str, build: Callable[[Path], None]) -> Path:
    """Return the cache directory `name`, calling `build` to populate it if it does not exist.

    Only one process builds, and an interrupted build never leaves a partial directory under `name`.
    """
    directory = get_cache_root() / name
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{directory}.lock"):
            if not directory.exists():
                with replace_atomically(directory, single_writer=True) as temporary_directory:
                    temporary_directory.mkdir()
                    build(temporary_directory)
    return directory
