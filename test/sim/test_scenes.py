"""Scene names, .glb files, and rejection of invalid input."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from sim_bridge import scene_names
from sim_bridge.scans import mesh_reader
from sim_bridge.scenes import check_scene, open_scene

ROBOT = Robot(image_width=128, image_height=96)
HOUSE_DIRECTORY = Path(__file__).parents[3] / "shared/data/house"


def create_box(low, high):
    return trimesh.creation.box(bounds=[low, high])


def write_glb(path, **meshes):
    scene = trimesh.Scene()
    for name, mesh in meshes.items():
        scene.add_geometry(mesh, node_name=name)
    path.write_bytes(scene.export(file_type="glb"))
    return str(path)


@pytest.mark.parametrize("coloring", ["vertices", "factor", "texture"])
def test_glb_is_rotated_leveled_labeled_and_colored(tmp_path, coloring):
    table = create_box((1, 5, -1), (2, 5.5, -0.2))
    match coloring:
        case "vertices":
            table.visual.vertex_colors = (150, 0, 0, 255)
        case "factor":
            table.visual = TextureVisuals(material=PBRMaterial(baseColorFactor=(150, 0, 0, 255)))
        case "texture":
            material = PBRMaterial(baseColorTexture=Image.new("RGB", (4, 4), (200, 0, 0)))
            table.visual = TextureVisuals(uv=np.zeros((8, 2)), material=material)
    floor = create_box((-3, 4.8, -3), (3, 5, 3))
    sim = open_scene(write_glb(tmp_path / "Room.GLB", floor_1=floor, coffee_table_1=table), ROBOT)
    (true_object,) = sim.truth.objects
    assert (true_object.category, true_object.color, true_object.room) == (
        "coffee table",
        "red",
        None,
    )
    assert true_object.low + true_object.high == pytest.approx((1, 0.2, 0, 2, 1, 0.5), abs=1e-4)
    sim.reset_robot(Pose2D())
    object_colors = sim.observe().color[
        sim.truth.render_instances(Pose2D()) == true_object.instance
    ]
    red, green, blue = np.median(object_colors, axis=0)
    assert red > 150 and max(green, blue) < 30


@pytest.mark.skipif(not HOUSE_DIRECTORY.exists(), reason=f"{HOUSE_DIRECTORY} is absent")
def test_small_house_accepts_its_starts_and_has_one_bed():
    sim = open_scene(str(HOUSE_DIRECTORY / "small_house.glb"), ROBOT)
    for line in (HOUSE_DIRECTORY / "questions.jsonl").read_text().splitlines():
        sim.reset_robot(Pose2D(*json.loads(line)["start"]))
    assert [true_object.category for true_object in sim.truth.objects].count("bed") == 1


@pytest.mark.parametrize(
    "scene_name", ["", "home", "home:", "home:-1", "home:1.5", "home:x", "a.stl"]
)
def test_check_scene_rejects_invalid_name(scene_name):
    with pytest.raises(ParameterError, match="home:SEED"):
        check_scene(scene_name)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no scene file"), (b"", "empty"), (b"text", "not a binary"), (b"glTF\2", "readable")],
)
def test_open_scene_rejects_missing_or_corrupt_file(tmp_path, content, message):
    path = tmp_path / "a.glb"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputFileError, match=message):
        open_scene(str(path), ROBOT)


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        (trimesh.PointCloud(np.eye(3)), "no triangles"),
        (create_box((0, 0, 0), (5000, 2500, 4000)), "meters"),
        (create_box((0, 0, 0), (0.1, 0.1, 0.1)), "no floor"),
    ],
)
def test_open_scene_rejects_unusable_mesh(tmp_path, mesh, message):
    with pytest.raises(InputFileError, match=message):
        open_scene(write_glb(tmp_path / "a.glb", model=mesh), ROBOT)


@pytest.mark.parametrize(
    ("module", "limit_name"), [(scene_names, "MAX_MESH_BYTES"), (mesh_reader, "MAX_TRIANGLES")]
)
def test_open_scene_rejects_oversized_file(tmp_path, monkeypatch, module, limit_name):
    monkeypatch.setattr(module, limit_name, 10)
    with pytest.raises(InputFileError, match="Simplify"):
        open_scene(write_glb(tmp_path / "a.glb", room=create_box((0, 0, 0), (4, 2, 4))), ROBOT)
