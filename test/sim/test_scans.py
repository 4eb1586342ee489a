"""Loading meshes with the defects and conventions of real scanners and exporters."""

import numpy as np
import pytest
import trimesh
from fakes import rooms
from PIL import Image
from support.mesh_fusion import fuse_recording

from eqa_lab.episode_runner import run_episode
from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.jobs.go_to_pose import GoToPoseMission
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings
from sim_bridge.scenes import check_scene, open_scene
from sim_bridge.simulator import is_position_reachable

ROBOT = Robot(image_width=64, image_height=48)


def create_box(low, high):
    return trimesh.creation.box(bounds=[low, high])


def create_floor(height_function, keep_cell=lambda x, y: True):
    """Return a 6 x 4 m floor of 10 cm squares."""
    x, y = np.mgrid[-3:3.01:0.1, -2:2.01:0.1]
    index = np.arange(x.size).reshape(x.shape)
    lower_left = index[:-1, :-1]
    lower_right = index[1:, :-1]
    upper_right = index[1:, 1:]
    upper_left = index[:-1, 1:]
    retained_mask = np.broadcast_to(
        keep_cell(x[:-1, :-1] + 0.05, y[:-1, :-1] + 0.05), lower_left.shape
    )
    faces = np.stack(
        [lower_left, lower_right, upper_right, lower_left, upper_right, upper_left], axis=2
    )[retained_mask].reshape(-1, 3)
    mesh = trimesh.Trimesh(np.stack([x, y, height_function(x, y)], axis=2).reshape(-1, 3), faces)
    mesh.visual.vertex_colors = (40, 60, 200, 255)
    return mesh


def create_walls(height_m):
    mesh = create_box((-3, -2, -0.3), (3, 2, height_m))
    mesh.update_faces(mesh.face_normals[:, 2] > -0.5)
    return mesh


def open_meshes(path, *meshes, options="", transform=None):
    mesh = trimesh.util.concatenate(meshes)
    (mesh if transform is None else mesh.apply_transform(transform)).export(path)
    return open_scene(f"{path}{options}", ROBOT)


def compute_reachable_area(sim):
    return sim.truth.floor_plan.reachable.sum() * sim.truth.floor_plan.resolution_m**2


@pytest.mark.parametrize("suffix", ["glb", "obj", "ply"])
@pytest.mark.parametrize("up_axis", ["y", "z"])
def test_mesh_loading_gives_same_room_for_either_up_axis(tmp_path, suffix, up_axis):
    sim = open_scene(
        str(rooms.write_room(tmp_path / f"a.{suffix}", up_axis, floor_height_m=-7.0)), ROBOT
    )
    plan = sim.truth.floor_plan
    assert (
        not is_position_reachable(plan, 2, 1.5)
        and is_position_reachable(plan, 2, -1.5)
        and is_position_reachable(plan, -2, 1.5)
    )
    assert [true_object.category for true_object in sim.truth.objects] == ["cabinet"] * (
        suffix != "ply"
    )


def test_mesh_loading_levels_and_patches_rough_tilted_floor(tmp_path):
    rng = np.random.default_rng(0)
    rough_floor = create_floor(
        lambda x, y: 0.05 * np.sin(x) * np.cos(y) + rng.normal(0, 0.006, x.shape),
        lambda x, y: (np.hypot(x, y) > 0.7) & (rng.random(x.shape) > 0.05),
    )
    tilt = trimesh.transformations.rotation_matrix(0.04, (1, 1, 0))
    sim = open_meshes(
        tmp_path / "a.ply",
        rough_floor,
        create_walls(2.5),
        create_box((2, 1, 0), (2.5, 1.5, 0.12)),
        transform=tilt,
    )
    assert compute_reachable_area(sim) > 18 and not is_position_reachable(
        sim.truth.floor_plan, 2.25, 1.25
    )
    sim.reset_robot(start := Pose2D(-1.5, 0, 0))
    frame = sim.observe()
    points = Transform.from_pose(start).transform_points(frame.points)
    near_mask = np.hypot(points[..., 0], points[..., 1]) < 1.2
    assert near_mask.sum() > 300 and np.abs(points[near_mask, 2]).max() < 0.01
    assert (frame.color[near_mask, 2] > 2.0 * frame.color[near_mask, 0]).all(), (
        "the patch must be blue"
    )


def test_mesh_loading_separates_storeys_and_leaves_stairwell_open(tmp_path):
    upper = create_floor(
        lambda x, y: 0 * x + 2.8, lambda x, y: (np.abs(x - 1.5) > 0.9) | (np.abs(y) > 0.5)
    )
    stairs = [create_box((0.6 + i / 5, -0.5, 0), (0.8 + i / 5, 0.5, 1 + i / 5)) for i in range(9)]
    bed = create_box((-2.5, -1, 2.8), (-1, 1, 3.3))
    house = create_floor(lambda x, y: 0 * x), upper, create_walls(5.5), bed, *stairs
    ground_floor_plan = open_meshes(tmp_path / "a.ply", *house).truth.floor_plan
    assert is_position_reachable(ground_floor_plan, -2, 0) and not is_position_reachable(
        ground_floor_plan, 1.5, 0
    )
    for options in ("@storey=1", "@height=2.9"):
        plan = open_meshes(tmp_path / "a.ply", *house, options=options).truth.floor_plan
        assert (
            is_position_reachable(plan, 0, 0)
            and not is_position_reachable(plan, -2, 0)
            and not is_position_reachable(plan, 1.5, 0)
        )
    with pytest.raises(ParameterError, match=r"no storey 5.*0\.0, 2\.8"):
        open_meshes(tmp_path / "a.ply", *house, options="@storey=5")


@pytest.mark.parametrize(
    ("meters_per_unit", "hint"), [(0.001, "scale=0.01"), (0.3048, "scale=0.3048")]
)
def test_mesh_loading_requires_scale_for_non_meter_units(tmp_path, meters_per_unit, hint):
    room = create_box(*rooms.ROOM)
    transform = np.diag([1 / meters_per_unit] * 3 + [1])
    with pytest.raises(InputFileError, match=hint):
        open_meshes(tmp_path / "a.ply", room, transform=transform)
    sim = open_meshes(
        tmp_path / "a.ply", room, transform=transform, options=f"@scale={meters_per_unit}"
    )
    assert compute_reachable_area(sim) == pytest.approx(5.64 * 3.64, rel=0.03)


def test_mesh_loading_preserves_texture_labels_and_rooms_of_windows_obj(tmp_path):
    Image.new("RGB", (4, 4), (50, 130, 60)).save(tmp_path / "green cloth.png")
    (tmp_path / "a.mtl").write_text("newmtl cloth\nKd 0.2 0.2 0.2\nmap_Kd green cloth.png\n")
    text = """mtllib a.mtl
    o living_room_floor_1\nv -3 -2 0\nv 3 -2 0\nv 3 2 0\nv -3 2 0\nf 1 2 3 4
    o Sofa.001\nusemtl cloth\nvt 0 0
    v 1 -1 0\nv 1 1 0\nv 1.2 1 1\nv 1.2 -1 1\nf 5/1 6/1 7/1 8/1\n"""
    text = text.replace("    ", "").replace("\n", "\r\n")
    (tmp_path / "A.OBJ").write_bytes(text.encode("utf-8-sig"))
    truth = open_scene(str(tmp_path / "A.OBJ"), ROBOT).truth
    assert [
        (true_object.category, true_object.color, true_object.room) for true_object in truth.objects
    ] == [("sofa", "green", 0)]
    assert [room.room_type for room in truth.rooms] == ["living room"]


def test_mesh_loading_rejects_walls_without_floor(tmp_path):
    side_walls = create_box(*rooms.ROOM)
    side_walls.update_faces(np.abs(side_walls.face_normals[:, 0]) > 0.5)
    with pytest.raises(InputFileError, match="no floor"):
        open_meshes(tmp_path / "a.ply", side_walls)


@pytest.mark.parametrize(
    ("options", "message"),
    [("up=w", "one of x, y, z"), ("scale=nan", "a number"), ("floor=1", "It takes height, scale")],
)
def test_check_scene_rejects_invalid_option(tmp_path, options, message):
    with pytest.raises(ParameterError, match=message):
        check_scene(f"{rooms.write_room(tmp_path / 'a.glb', 'y')}@{options}")


def test_fused_kitchen_scan_is_traversable(shared, tmp_path, detector):
    fuse_recording(shared / "data/recordings/kitchen", tmp_path / "kitchen.ply")
    settings = Settings({"radius": 0.12})
    goal = Pose2D(2.3, 0.3)  # The aisle is narrow.
    robot = settings[Robot]
    sim = open_scene(str(tmp_path / "kitchen.ply"), robot)
    assert np.isfinite(sim.observe().depth).all(), "missing depth would look like a camera fault"
    relative_goal = sim.truth.pose.inverse() @ goal
    pipeline = JobPipeline(settings, SceneMemory(settings, detector))
    episode = run_episode(
        sim, pipeline, robot, GoToPoseMission(robot, Pose2D(relative_goal.x, relative_goal.y))
    )
    assert episode.path_m > 2.5 and episode.collisions == 0
    assert sim.truth.pose.distance_to(goal) < 0.3
