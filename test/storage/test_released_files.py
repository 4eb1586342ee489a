"""A memory and a route in format 1, as a released version stored them, must always open."""

import shutil

import numpy as np
import pytest

from eqa_nav.mapping.map_storage import MapStore
from eqa_nav.robot import Robot
from eqa_nav.routes.route import open_route

FRAME_COUNT = 6


def assert_frame_is_complete(frame):
    assert frame.color.shape == (480, 640, 3)
    assert frame.color.std() > 10
    assert frame.depth.shape == (480, 640)
    assert 0.5 < np.nanmedian(frame.depth) < 5
    assert (frame.intrinsics.fx, frame.intrinsics.cx) == (527.0, 322.8)


def test_released_route_opens_with_every_frame(shared):
    route = open_route(shared / "data/released/route")
    assert route.frame_count == FRAME_COUNT
    assert route.positions[-1] == pytest.approx((1.13791, 0.09386))
    assert route.camera_poses[-1].translation == pytest.approx((1.137914, 0.093859, 1.434424))
    for index in range(FRAME_COUNT):
        assert_frame_is_complete(route.read_frame(index))


def test_released_memory_opens_with_every_view(shared, tmp_path):
    # The store creates a lock file, so it needs a writable copy.
    for path in (shared / "data/released/memory").iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    store = MapStore(tmp_path, "google/owlvit-base-patch32", Robot())
    semantic_map = store.load_map()
    store.release_lock()
    assert len(semantic_map.views) == FRAME_COUNT
    assert semantic_map.mount.height == pytest.approx(1.434424)
    assert semantic_map.views[0].map_from_camera.translation == pytest.approx((0, 0, 1.394665))
    for view in semantic_map.views:
        assert_frame_is_complete(view.decode_frame())
        assert len(view.proposals.boxes) == len(view.proposals.embeddings) > 0
    grid = semantic_map.grid
    layers, _, origin = grid.copy_cells(grid.get_measured_window(border_m=0))
    with np.load(tmp_path / "save-00000001.npz") as snapshot:
        assert np.array_equal(layers, snapshot["layers"])
        assert np.array_equal(semantic_map.surfaces.points, snapshot["surfaces"])
    assert origin == pytest.approx((-0.2, -3.4))
