"""Propagation maps and retrieval, including on the authors' route."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eqa_lab.cli import main
from eqa_nav.errors import InputFileError
from eqa_nav.routes.encoder import PatchEncoder
from eqa_nav.routes.importers import import_images, list_images
from eqa_nav.routes.patches import PatchGrid
from eqa_nav.routes.place_recognition import RetrievalLocalizer
from eqa_nav.routes.propagation import Anchor, compute_windows, propagate_costs
from eqa_nav.routes.propagation_io import load_propagation_map
from eqa_nav.routes.route import Route
from eqa_nav.routes.writer import RouteWriter

PATCH_GRID = PatchGrid(320, 240)


@pytest.fixture(scope="module")
def reference_route(shared, tmp_path_factory):
    writer = RouteWriter(tmp_path_factory.mktemp("real"))
    return import_images(shared / "data/plann3r/frames", writer, lambda: None)


@given(st.integers(1, 60), st.data())
def test_propagation_accumulates_costs_and_never_anchors_in_padding(frame_count, data):
    goal = data.draw(st.integers(0, frame_count - 1))

    def decode_window(frames, anchor: Anchor):
        assert len(frames) <= 9 and anchor.frame_index in frames and 2 <= anchor.cell[0] < 14
        costs = np.abs(np.subtract(frames, anchor.frame_index))[:, None, None]
        return PATCH_GRID.pad_costs(costs * np.ones((12, 16)))

    propagation_map = propagate_costs(decode_window, frame_count, PATCH_GRID, goal, (0, 0))
    assert propagation_map.costs[:, 8, 8].tolist() == np.abs(np.arange(frame_count) - goal).tolist()
    assert propagation_map.select_anchor(range(frame_count)).frame_index == goal


@pytest.mark.parametrize("goal", [13, 48, 67, 105])
def test_propagation_reproduces_authors_windows_and_offsets(shared, reference_route: Route, goal):
    expected = load_propagation_map(shared / f"data/plann3r/costs_g{goal}.npy", reference_route)

    def decode_window(frames, anchor: Anchor):
        assert 2 <= anchor.cell[0] < 14
        return expected.costs[frames] - expected.offsets[frames, None, None].astype(np.float32)

    actual = propagate_costs(
        decode_window,
        reference_route.frame_count,
        expected.patches,
        expected.goal_frame,
        expected.goal_pixel,
    )
    assert actual.offsets == pytest.approx(expected.offsets, abs=1e-4)
    assert actual.costs == pytest.approx(expected.costs, abs=1e-4)
    backward, forward = compute_windows(reference_route.frame_count, goal)
    window_boundaries = {first - 1 for first, _ in backward[:-1]} | {
        last for _, last in forward[:-1]
    }
    assert set(np.flatnonzero(np.diff(expected.offsets))) == window_boundaries


def test_load_propagation_map_rejects_mismatched_or_invalid_map(
    shared, reference_route: Route, tmp_path
):
    path = shared / "data/plann3r/costs_g13.json"
    with pytest.raises(InputFileError, match="106 costmaps, and the route has 50 frames"):
        load_propagation_map(path, reference_route.truncate_after(49))
    (tmp_path / "vggt_propagation_costs_meta.json").write_bytes(path.read_bytes())
    array_path = tmp_path / "vggt_propagation_costs.npy"
    np.save(array_path, np.load(path.with_suffix(".npy")))
    assert load_propagation_map(array_path, reference_route).goal_frame == 13
    for invalid_costs in (np.array([{}]), np.zeros((106, 8, 8)), np.full((106, 16, 16), np.nan)):
        np.save(array_path, invalid_costs)
        with pytest.raises(InputFileError, match="is not a propagation map"):
            load_propagation_map(array_path, reference_route)


def test_route_map_command_writes_valid_map_and_requires_replace(
    taught_route: Route, tmp_path, capsys
):
    path = tmp_path / "map.npy"
    command = ["route-map", str(taught_route.directory), str(path)]
    assert main(command) == 0 and main([*command, "--check"]) == 0
    propagation_map = load_propagation_map(path, taught_route)
    metadata = json.loads(path.with_suffix(".json").read_text())
    assert metadata["windows_backward"][0] == [
        taught_route.frame_count - 9,
        taught_route.frame_count - 1,
    ]
    assert np.load(path).dtype == np.float32 and metadata["shape"] == [
        taught_route.frame_count,
        16,
        16,
    ]
    nearest_floor = propagation_map.costs[:, 13, 8]
    assert nearest_floor[-1] == 0 and nearest_floor[0] == pytest.approx(
        taught_route.length_m, rel=0.3
    )
    assert main([*command, "--to", "start"]) == 2 and "--replace" in capsys.readouterr().err
    assert load_propagation_map(path, taught_route).goal_frame == taught_route.frame_count - 1
    assert main([*command, "--to", "start", "--replace"]) == 0
    assert load_propagation_map(path, taught_route).goal_frame == 0


def test_retrieval_localizes_odd_frames_on_route_of_even_frames(shared, tmp_path):
    frames = [np.asarray(Image.open(path)) for path in list_images(shared / "data/plann3r/frames")]
    writer = RouteWriter(tmp_path)
    encoder = PatchEncoder()
    tokens = {}
    for frame in frames[::2]:
        writer.add_color(frame)

    def encode_cached(color):
        if (key := color.tobytes()) not in tokens:
            tokens[key] = encoder(color)
        return tokens[key]

    encode_cached.model = encoder.model
    localizer = RetrievalLocalizer(writer.finish_route(), encode_cached)
    odd_indices = list(range(1, len(frames), 2))
    starts = np.random.default_rng(0).integers(len(odd_indices), size=20)
    sequences = {
        "forwards": [odd_indices],
        "backwards": [odd_indices[::-1]],
        "from random starts": [odd_indices[start::step] for start in starts for step in (1, -1)],
    }
    for name, runs in sequences.items():
        is_correct = []
        for run in runs:
            localizer.reset_belief()
            is_correct += [
                abs(2 * localizer.track_frame(frames[i]).frame_index - i) <= 2 for i in run
            ]
        print(f"{name}: {np.mean(is_correct):.3f} of {len(is_correct)}")
        assert np.mean(is_correct) >= 0.95, name


@pytest.mark.slow
def test_encoder_matches_transformers():
    import torch
    from transformers import AutoModel

    from eqa_nav.routes.encoder import ENCODER_INPUT_MEAN, ENCODER_INPUT_STD
    from eqa_nav.storage.model_hub import resolve_model_directory

    image = np.random.default_rng(0).integers(256, size=(168, 224, 3), dtype=np.uint8)
    pixels = (
        torch.tensor((image / 255 - ENCODER_INPUT_MEAN) / ENCODER_INPUT_STD)
        .float()
        .permute(2, 0, 1)[None]
    )
    with torch.no_grad():
        expected = AutoModel.from_pretrained(resolve_model_directory(PatchEncoder().model))(
            pixels
        ).last_hidden_state[0, 1:]
    assert (
        torch.cosine_similarity(
            torch.tensor(PatchEncoder()(image)).float().flatten(0, 1), expected
        ).min()
        > 0.99
    )
