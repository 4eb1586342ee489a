"""The furniture cache and its sources."""

import zipfile

import numpy as np
import pytest

from eqa_nav.errors import DependencyError, InputFileError
from sim_bridge.furniture import source
from sim_bridge.furniture.catalogue import (
    SPLITS,
    get_furniture_directory,
    load_model_parts,
    load_split_models,
)


def test_furniture_models_match_their_size_and_are_credited():
    credits_text = (get_furniture_directory() / "CREDITS.txt").read_text(encoding="utf-8")
    for model in {
        model for split in SPLITS for row in load_split_models(split).values() for model in row
    }:
        corners = np.concatenate([part.corners for part, _ in load_model_parts(model.name)])
        np.testing.assert_allclose(np.ptp(corners, axis=(0, 1)), model.size, atol=0.02)
        assert f"{model.name}: by " in credits_text


@pytest.fixture
def library_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv(source.FURNITURE_VARIABLE, str(tmp_path))
    return tmp_path


def test_furniture_source_rejects_empty_directory(library_directory):
    with pytest.raises(InputFileError, match=r"no \.sh3f files"):
        get_furniture_directory()


def test_furniture_source_rejects_corrupt_library(library_directory):
    (library_directory / "a.sh3f").write_text("not a zip file")
    with pytest.raises(InputFileError, match="not a readable furniture library"):
        get_furniture_directory()


def test_furniture_source_rejects_library_without_required_models(library_directory):
    with zipfile.ZipFile(library_directory / "a.sh3f", "w") as archive:
        archive.writestr("PluginFurnitureCatalog.properties", "model#1=/other/a/a.obj")
    with pytest.raises(InputFileError, match="lacks"):
        get_furniture_directory()


def test_furniture_source_names_environment_variable_when_apt_is_missing(
    library_directory, monkeypatch
):
    monkeypatch.delenv(source.FURNITURE_VARIABLE)
    monkeypatch.setenv("PATH", str(library_directory))
    monkeypatch.setattr(source, "SYSTEM_FURNITURE_DIRECTORY", library_directory)
    with pytest.raises(DependencyError, match=source.FURNITURE_VARIABLE):
        get_furniture_directory()
