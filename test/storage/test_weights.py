"""Weights files: stored formats, invalid files and failed writes."""

import json
import resource

import numpy as np
import pytest
import torch

from eqa_nav.errors import InputFileError, StorageError
from eqa_nav.perception.classifier_head import load_bundled_head
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.routes.controller_network import ControllerNetwork
from eqa_nav.routes.network_weights import load_route_weights, save_route_weights
from eqa_nav.routes.planner_network import PlannerNetwork
from eqa_nav.storage.model_hub import BUNDLED_WEIGHTS_DIRECTORY
from eqa_nav.storage.weights import open_weights, write_arrays, write_tensors
from eqa_nav.tasks.episodic_transformer import load_episodic_model
from eqa_nav.tasks.next_steps import load_next_step_model
from eqa_nav.tasks.planner_weights import open_task_weights, save_task_weights

LOADERS_BY_STEM = {
    "route_controller": lambda path: load_route_weights(ControllerNetwork(), path),
    "task_next_steps": lambda path: load_next_step_model(str(path)),
    "task_et": lambda path: load_episodic_model("et", str(path)),
    "pointnet": lambda path: CheckpointStore(path.parent).read_metadata("pointnet"),
}


def get_bundled_path(stem):
    return BUNDLED_WEIGHTS_DIRECTORY / f"{stem}.safetensors"


def read_content(path):
    with open_weights(path, "a weights file") as file:
        return file.header, {
            name: (array.dtype, array.shape, array.tobytes())
            for name, array in file.read_tensors().items()
        }


def test_writers_reproduce_bundled_files(tmp_path):
    for stem, network in (
        ("route_planner", PlannerNetwork()),
        ("route_controller", ControllerNetwork()),
    ):
        load_route_weights(network, get_bundled_path(stem))
        save_route_weights(network, tmp_path / f"{stem}.safetensors")
    with open_task_weights("et") as (tensors, metadata):
        save_task_weights(tmp_path / "task_et.safetensors", "et", tensors, metadata)
    load_bundled_head().save_weights(tmp_path / "head.safetensors")
    store = CheckpointStore.from_parameter("")
    with open_weights(store.get_path("pointnet"), "a checkpoint", "torch") as file:
        CheckpointStore(tmp_path).save_weights(store.read_metadata("pointnet"), file.read_tensors())
    paths = list(tmp_path.iterdir())
    assert len(paths) == 5
    for path in paths:
        assert read_content(path) == read_content(get_bundled_path(path.stem)), path.name


@pytest.mark.parametrize("stem", LOADERS_BY_STEM)
def test_loaders_reject_truncated_or_headerless_file(tmp_path, stem):
    path = tmp_path / f"{stem}.safetensors"
    for byte_count in (0, 20, -1):
        path.write_bytes(get_bundled_path(stem).read_bytes()[:byte_count])
        with pytest.raises(InputFileError, match=f"{path.name} is not a"):
            LOADERS_BY_STEM[stem](path)
    write_arrays(path, {"bias": np.zeros(1)}, {}, np.float32)
    with pytest.raises(InputFileError, match=f"{path.name} is not a"):
        LOADERS_BY_STEM[stem](path)


@pytest.mark.parametrize(
    ("stem", "metadata", "missing_key"),
    [
        ("task_et", {"model": "et"}, "format"),
        ("task_et", {"format": 1, "model": "et"}, "shape"),
        ("task_next_steps", {"format": 1, "model": "next_steps"}, "features"),
    ],
)
def test_task_loaders_name_missing_header_key(tmp_path, stem, metadata, missing_key):
    write_arrays(path := tmp_path / stem, {}, {"planner": json.dumps(metadata)}, np.float16)
    with pytest.raises(InputFileError, match=f"'{missing_key}' is missing"):
        LOADERS_BY_STEM[stem](path)


def test_write_tensors_keeps_previous_file_on_full_disk(tmp_path):
    tied_weights = torch.eye(2).T
    write_tensors(path := tmp_path / "state", {"a": tied_weights, "b": tied_weights}, {"step": "1"})
    expected_content = path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(StorageError, match="Cannot write"):
            write_tensors(path, {"a": torch.eye(100)}, {"step": "2"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == expected_content
