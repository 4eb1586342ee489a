"""ProcTHOR houses, and the questions asked in them."""

import gzip
import itertools
import json

import numpy as np
import pytest
import shapely
from fakes import rooms

from eqa_lab.eqa.scene_episodes import generate_scene_tasks, hash_scenes
from eqa_lab.eqa.visibility import compute_target_distances, list_reachable_positions
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from sim_bridge.scenes import open_scene
from sim_bridge.simulator import is_position_reachable

ROBOT = Robot(image_width=64, image_height=48)


def create_vector(x, y, z):
    return {"x": x, "y": y, "z": z}


def create_house_json():
    """Return a bedroom and, at greater x, a kitchen. Their door is 0.5 to 1.5 m from z = 4."""
    data = {"rooms": [], "walls": []}
    for name, x in (("Bedroom", 0), ("Kitchen", 4)):
        corners = [(x, 0), (x, 4), (x + 4, 4), (x + 4, 0)]
        polygon = [create_vector(corner_x, 0, corner_z) for corner_x, corner_z in corners]
        data["rooms"].append({"id": name, "roomType": name, "floorPolygon": polygon})
        for index, endpoints in enumerate(itertools.pairwise([*corners, corners[0]])):
            polygon = [
                create_vector(corner_x, y, corner_z)
                for y in (0, 2.6)
                for corner_x, corner_z in endpoints
            ]
            data["walls"].append({"id": f"{name}{index}", "roomId": name, "polygon": polygon})
    hole = [create_vector(0.5, 0, 0), create_vector(1.5, 2.1, 0)]
    door = {"id": "d", "room0": "Bedroom", "room1": "Kitchen", "wall0": "Bedroom2"}
    rotation = create_vector(0, 270, 0)
    toaster = {
        "assetId": "Toaster_1",
        "position": create_vector(7.7, 1.05, 2),
        "rotation": rotation,
    }
    hidden_mug = {"assetId": "Mug_1", "position": create_vector(7.7, 0.3, 2), "rotation": rotation}
    counter = {
        "assetId": "Countertop_I_4x2",
        "position": create_vector(7.69, 0.47, 2),
        "rotation": rotation,
    }
    bed = {
        "assetId": "Bed_3",
        "position": create_vector(1.5, 0.4, 1),
        "rotation": create_vector(0, 0, 0),
    }
    objects = [bed, {**counter, "children": [toaster, hidden_mug]}, {**bed, "assetId": "Dog_Bed_1"}]
    return {**data, "doors": [{**door, "holePolygon": hole}], "objects": objects}


def open_house(path, data):
    path.write_text(json.dumps(data), encoding="utf-8-sig")
    return open_scene(str(path), ROBOT)


def test_procthor_rooms_doors_and_objects_match_file(tmp_path):
    truth = open_house(tmp_path / "a.json", create_house_json()).truth
    assert is_position_reachable(truth.floor_plan, 3, -4) and not is_position_reachable(
        truth.floor_plan, 1, -4
    )
    room_by_category = {
        true_object.category: truth.rooms[true_object.room].room_type
        for true_object in truth.objects
    }
    assert room_by_category == {
        "bed": "bedroom",
        "kitchen cabinet": "kitchen",
        "toaster": "kitchen",
    }
    toaster = next(
        true_object for true_object in truth.objects if true_object.category == "toaster"
    )
    assert compute_target_distances(toaster, np.array([[2, -7.7]])) < 0.1
    assert 0.8 < toaster.low[2] < 0.9
    assert (truth.render_instances(Pose2D(2, -6, -1.57)) == toaster.instance).any()


def test_procthor_legacy_schema_gives_same_house(tmp_path):
    legacy_house = create_house_json()
    legacy_house["doors"][0]["boundingBox"] = dict(
        zip(("min", "max"), legacy_house["doors"][0].pop("holePolygon"), strict=True)
    )
    first = open_house(tmp_path / "a.json", create_house_json())
    second = open_house(tmp_path / "b.JSON", legacy_house)
    assert first.truth.objects == second.truth.objects
    assert (first.truth.floor_plan.reachable == second.truth.floor_plan.reachable).all()


@pytest.mark.parametrize(
    ("corrupt_house", "message"),
    [
        (lambda data: data["rooms"].clear(), "no rooms"),
        (lambda data: data["rooms"][0].pop("floorPolygon"), "floorPolygon.* is missing"),
        (lambda data: data["rooms"][0]["floorPolygon"][0].update(x=float("nan")), "within 100 m"),
        (lambda data: data["doors"][0].update(wall0="none"), "none.* is missing"),
        (lambda data: data["objects"].extend(data["objects"] * 1000), "over 2000 objects"),
        (lambda data: data.update(walls=3), "not a usable"),
    ],
)
def test_procthor_rejects_invalid_house(tmp_path, corrupt_house, message):
    corrupt_house(data := create_house_json())
    with pytest.raises(InputFileError, match=message):
        open_house(tmp_path / "a.json", data)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"{", "as JSON"), (gzip.compress(b"[]")[:-6], "as JSON"), (b"7", "ProcTHOR")],
)
def test_procthor_rejects_unrelated_or_corrupt_json(tmp_path, content, message):
    (tmp_path / "a.json.gz").write_bytes(content)
    with pytest.raises(InputFileError, match=message):
        open_scene(str(tmp_path / "a.json.gz"), ROBOT)


def test_procthor_real_houses_have_all_rooms_reachable(shared):
    for path in sorted((shared / "data/procthor").glob("*.gz")):
        truth = open_scene(str(path), ROBOT).truth
        x, y = list_reachable_positions(truth.floor_plan, 0.2).T
        for room in truth.rooms:
            assert shapely.contains_xy(shapely.Polygon(room.outline), x, y).sum() > 50, path
        assert {"bed", "toilet", "refrigerator"} <= {
            true_object.category for true_object in truth.objects
        }


def test_scene_tasks_yield_each_question_in_directory_once(tmp_path):
    for name in ("10.json", "9.json"):
        (tmp_path / name).write_text(json.dumps(create_house_json()))
    tasks = list(generate_scene_tasks(str(tmp_path)))
    digest = hash_scenes(str(tmp_path))
    assert tasks[0].scene.endswith("9.json") and tasks[-1].scene.endswith("10.json")
    assert len({(task.scene, task.question.text) for task in tasks}) == len(tasks)
    assert [task.index for task in tasks] == list(range(len(tasks)))
    (tmp_path / "9.json").write_text(json.dumps({**create_house_json(), "objects": []}))
    assert hash_scenes(str(tmp_path)) != digest


def test_scene_tasks_reject_scene_without_labels(tmp_path):
    with pytest.raises(InputFileError, match="No question"):
        next(generate_scene_tasks(str(rooms.write_room(tmp_path / "a.ply", "z"))))
