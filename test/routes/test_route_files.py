"""Route files and the commands that create them."""

import errno
import itertools
import json
import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image
from support.bag_factory import make_bag
from support.box_scenes import create_room_simulator
from support.route_scenes import SMALL_DEMONSTRATOR_ROBOT

from eqa_lab.cli import main
from eqa_lab.routes.demonstrator import render_view
from eqa_nav.errors import InputFileError, ParameterError, SensorDataError
from eqa_nav.geometry import Pose2D
from eqa_nav.routes.destination import parse_destination
from eqa_nav.routes.importers import list_images
from eqa_nav.routes.object_center import estimate_object_center
from eqa_nav.routes.recorder import RouteRecorder
from eqa_nav.routes.route import open_route
from eqa_nav.routes.writer import RouteWriter
from sim_bridge.builtin.scene import box


def write_images(directory, names, size=(32, 24)):
    directory.mkdir(exist_ok=True)
    for index, name in enumerate(names):
        Image.new("RGB", size, (20 * index, 0, 0)).save(directory / name)
    return directory


def run_teach_command(*arguments):
    return main(["teach", *map(str, arguments)])


def record_route(directory, odom_from_scene=None, distance_m=2.0) -> RouteRecorder:
    simulator = create_room_simulator()
    recorder = RouteRecorder(RouteWriter(directory))
    for x in np.arange(0, distance_m, 0.1):
        simulator.reset_robot(Pose2D(x))
        base = (odom_from_scene or Pose2D()) @ Pose2D(x)
        recorder.add_reading(base, partial(simulator.observe().transform_pose, base))
    return recorder


def test_image_import_uses_natural_order(tmp_path):
    directory = write_images(tmp_path / "in", ["2.png", "9.PNG", "10.png", "11.JPG"])
    (directory / "._2.png").write_bytes(b"resource fork")
    (directory / "notes.txt").write_text("no image")
    assert run_teach_command(tmp_path / "route", "--images", directory) == 0
    route = open_route(tmp_path / "route")
    assert [route.read_color(i)[0, 0, 0] for i in range(4)] == pytest.approx([0, 20, 40, 60], abs=3)
    assert route.frame_count == 4 and not route.has_depth
    stamps = ["7.25.png", "7.5.png", "10.png"]
    assert [path.name for path in list_images(write_images(tmp_path / "t", stamps))] == stamps


@pytest.mark.parametrize(
    ("corrupt_directory", "cause"),
    [
        (lambda directory: [path.unlink() for path in directory.iterdir()], "contains no images"),
        (lambda directory: (directory / "2.png").write_bytes(b"\x89PNG"), "2.png cannot be read"),
        (lambda directory: write_images(directory, ["2.png"], (16, 12)), "2.png is 16x12"),
        (lambda directory: Image.new("I;16", (32, 24)).save(directory / "2.png"), "like depth"),
    ],
)
def test_image_import_rejects_invalid_directory_without_data_loss(
    tmp_path, capsys, corrupt_directory, cause
):
    directory = write_images(tmp_path / "in", ["0.png", "1.png"])
    run_teach_command(tmp_path / "old", "--images", directory)
    corrupt_directory(directory)
    assert run_teach_command(tmp_path / "new", "--images", directory) == 2
    assert run_teach_command(tmp_path / "old", "--images", directory, "--replace") == 2
    assert capsys.readouterr().err.count(cause) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "old"]
    assert open_route(tmp_path / "old").frame_count == 2


def test_teach_command_requires_replace_and_preserves_other_files(tmp_path):
    route = tmp_path / "route"
    directory = write_images(tmp_path / "in", ["0.png", "1.png"])
    run_teach_command(
        route, "--images", write_images(tmp_path / "long", ["0.png", "1.png", "2.png"])
    )
    (route / "notes.txt").write_text("mine")
    assert (
        run_teach_command(route, "--images", directory) == 2 and open_route(route).frame_count == 3
    )
    assert (
        run_teach_command(route, "--images", directory, "--replace") == 0
        and open_route(route).frame_count == 2
    )
    assert (route / "notes.txt").read_text() == "mine"
    assert run_teach_command(directory, "--images", route / "color", "--replace") == 2
    assert len(list(directory.iterdir())) == 2


def inject_rename_failure(monkeypatch, call_index, error):
    rename = os.rename
    call_indices = itertools.count()

    def rename_or_fail(source, destination):
        if next(call_indices) == call_index:
            raise error
        rename(source, destination)

    monkeypatch.setattr(os, "rename", rename_or_fail)


@pytest.mark.parametrize("call_index", range(1, 7))
@pytest.mark.parametrize(
    ("error", "expected_status"), [(OSError(errno.EIO, "I/O error"), 2), (KeyboardInterrupt(), 130)]
)
def test_teach_command_keeps_both_routes_if_replacement_fails(
    tmp_path, monkeypatch, capsys, call_index, error, expected_status
):
    route_directory = tmp_path / "route"
    image_directory = write_images(tmp_path / "in", ["0.png", "1.png"])
    run_teach_command(route_directory, "--images", image_directory)
    write_images(image_directory, ["2.png"])
    inject_rename_failure(monkeypatch, call_index, error)
    status = run_teach_command(route_directory, "--images", image_directory, "--replace")
    assert status == expected_status
    (new_directory,) = route_directory.glob("route-new-*")
    assert open_route(route_directory).frame_count == 2
    assert open_route(new_directory).frame_count == 3
    if status == 2:
        assert f"The new route is in {new_directory}" in capsys.readouterr().err


def test_finish_route_replaces_depth_route_across_file_systems(tmp_path, monkeypatch):
    record_route(route_directory := tmp_path / "route", distance_m=0.5).finish_route()
    writer = RouteWriter(route_directory, overwrite=True)
    writer.add_color(np.zeros((24, 32, 3), np.uint8))
    inject_rename_failure(monkeypatch, 0, OSError(errno.EXDEV, "Invalid cross-device link"))
    assert writer.finish_route().read_color(0).shape == (24, 32, 3)
    assert list(tmp_path.iterdir()) == [route_directory]
    assert {path.name for path in route_directory.iterdir()} == {
        "color",
        "frames.jsonl",
        "route.json",
    }


def test_open_route_reads_interrupted_recording(tmp_path):
    written_count = record_route(tmp_path).writer.frame_count
    with (tmp_path / "frames.jsonl").open("a") as index:
        index.write('{"frame": 7, "ba')
    route = open_route(tmp_path)
    assert route.frame_count == written_count > 5
    assert route.read_depth(0).depth == pytest.approx(
        create_room_simulator().observe().depth, abs=0.001, nan_ok=True
    )


def test_recorder_is_invariant_to_odometry_frame(tmp_path):
    baseline = record_route(tmp_path / "a").finish_route()
    offset_route = record_route(tmp_path / "b", Pose2D(5000.0, -300.0, 2.0)).finish_route()
    assert offset_route.positions == pytest.approx(baseline.positions, abs=0.002)
    assert baseline.positions[-1] == pytest.approx((1.9, 0), abs=0.02)
    assert offset_route.camera_poses[-1].matrix == pytest.approx(
        baseline.camera_poses[-1].matrix, abs=0.002
    )


def test_recorder_rejects_odometry_jump(tmp_path):
    recorder = record_route(tmp_path, distance_m=0.5)
    with pytest.raises(SensorDataError, match="Odometry jumped"):
        recorder.add_reading(Pose2D(9.0), create_room_simulator().observe)
    assert open_route(tmp_path).frame_count == 2


@pytest.mark.parametrize(
    ("name", "corrupt_text", "cause"),
    [
        ("route.json", lambda text: text.replace('"version": 1', '"version": 2'), "is version 2"),
        ("route.json", lambda text: "[]", "is damaged"),
        ("frames.jsonl", lambda text: text.replace('"base": [0.0', '"base": [NaN'), "not a number"),
        ("frames.jsonl", lambda text: text.partition("\n")[2], "does not number its frames"),
        ("frames.jsonl", lambda text: text + '{"frame": 2}', "line 3: 'base' is missing"),
        ("frames.jsonl", lambda text: "", "has 0 frames"),
    ],
)
def test_open_route_rejects_corrupt_route(tmp_path, name, corrupt_text, cause):
    record_route(tmp_path, distance_m=0.5)
    text = (tmp_path / name).read_text()
    (tmp_path / name).write_bytes(("\ufeff" + text + "\n").replace("\n", "\r\n").encode())
    assert open_route(tmp_path).frame_count == 2
    (tmp_path / name).write_text(corrupt_text(text))
    with pytest.raises(InputFileError, match=cause):
        open_route(tmp_path)


def test_parse_destination_accepts_valid_and_rejects_invalid_formats(tmp_path):
    route = record_route(tmp_path).finish_route()
    expected_frames = {
        "": route.frame_count - 1,
        " The END ": route.frame_count - 1,
        "start": 0,
        "Frame 3": 3,
        "2": 2,
    }
    assert {
        text: parse_destination(text, route).frame_index for text in expected_frames
    } == expected_frames
    assert parse_destination("pixel:0,80,30", route).point[0] == pytest.approx(5, abs=0.01)
    assert parse_destination("The Red Sofa", route) == "red sofa"
    for text in ("frame:99", "frame:-1", "pixel:0,160,0", "pixel:1,2", "1.5", "x" * 99):
        with pytest.raises(ParameterError):
            parse_destination(text, route)
    assert parse_destination("pixel:0,80,30", replace(route, intrinsics=None)).point is None


def test_teach_command_imports_real_bag(shared, tmp_path, capsys):
    assert run_teach_command(tmp_path / "route", "--bag", make_bag(shared, tmp_path), "--json") == 0
    row = json.loads(capsys.readouterr().out)
    route = open_route(tmp_path / "route")
    assert row["depth"] and row["frames"] == route.frame_count > 10
    expected = np.loadtxt(shared / "data/recordings/kitchen/poses.txt")[[0, -1], :3]
    actual = [route.camera_poses[i].translation for i in (0, -1)]
    assert np.linalg.norm(actual[1] - actual[0]) == pytest.approx(
        np.linalg.norm(expected[1] - expected[0]), abs=0.15
    )


def test_object_center_is_estimated_for_furniture_but_not_walls():
    table = box((3.0, -0.9, 0), (3.8, 0.5, 0.6))
    view = render_view(
        create_room_simulator(table, robot=SMALL_DEMONSTRATOR_ROBOT), Pose2D(1.5, 0.0)
    )
    corner = np.array([3.0, 0.4, 0.55])
    wall = np.array([5.0, 1.0, 1.0])
    # The estimate is 0.1 m behind the center of the visible part.
    assert estimate_object_center([view], corner)[:2] == pytest.approx((3.5, -0.21), abs=0.1)
    assert estimate_object_center([view], wall) is wall
