"""Atomic replacement of files and directories."""

import stat

import pytest

from eqa_nav.errors import StorageError
from eqa_nav.storage import cache
from eqa_nav.storage.atomic_write import open_atomically, write_atomically


def test_open_atomically_keeps_previous_content_on_interrupt(tmp_path):
    write_atomically(path := tmp_path / "record.json", b"previous")
    with pytest.raises(KeyboardInterrupt), open_atomically(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"previous"


def test_open_atomically_isolates_concurrent_writers(tmp_path):
    with open_atomically(path := tmp_path / "record.json") as file:
        file.write(b"first writer")
        file.flush()
        write_atomically(path, b"second")
        assert path.read_bytes() == b"second"
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"first writer"


def test_open_atomically_applies_mode_before_first_write(tmp_path):
    with open_atomically(path := tmp_path / "private", mode=0o600, fsync=True):
        (temporary_path,) = tmp_path.iterdir()
        assert stat.S_IMODE(temporary_path.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_write_atomically_reports_path_cause_and_note(tmp_path):
    (path := tmp_path / "record.json").mkdir()
    with pytest.raises(StorageError, match=r"record\.json: Is a directory\. Retry\.$"):
        write_atomically(path, b"", "Retry.")
    assert list(tmp_path.iterdir()) == [path]


def test_get_cached_directory_discards_incomplete_builds(tmp_path, monkeypatch):
    def fail_build(directory):
        (directory / "incomplete").touch()
        raise ConnectionError

    monkeypatch.setattr(cache, "get_cache_root", lambda: tmp_path)
    with pytest.raises(ConnectionError):
        cache.get_cached_directory("model", fail_build)
    assert not any(path.is_dir() for path in tmp_path.iterdir())
    (tmp_path / "model.partial" / "from_killed_process").mkdir(parents=True)
    directory = cache.get_cached_directory("model", lambda path: (path / "complete").touch())
    assert [path.name for path in directory.iterdir()] == ["complete"]
    assert not (tmp_path / "model.partial").exists()
