"""Writes a generated home in each benchmark's layout: `python test/benchmark_samples.py DIR`.

The conversions are implemented here from the benchmarks' conventions, and share no code with the
readers.
"""

import csv
import gzip
import itertools
import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.material import PBRMaterial

from eqa_lab.eqa.episodes import generate_eqa_tasks
from eqa_lab.eqa.visibility import (
    compute_framing_iou,
    compute_target_distances,
    find_best_view,
    list_reachable_positions,
)
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.robot import Robot
from sim_bridge.homes.assembly import build_home
from sim_bridge.scenes import open_scene

SEED = 1000  # A validation home.
FLOOR_HEIGHT_M = 2.8  # The home is raised to the height of an upper storey.
SCAN_ID = "00800-TEEsavR23oF"
DISTRACTORS = {"location": ["garage", "attic"], "color": ["gold", "beige"]}


def select_tasks(task_count):
    selected_tasks = itertools.islice(generate_eqa_tasks(SEED, "validation"), task_count)
    return [task for task in selected_tasks if task.scene == f"home:{SEED}"]


def convert_point_to_habitat(x, y, z):
    return [x, z + FLOOR_HEIGHT_M, -y]


def build_agent_state(pose):
    half_yaw_rad = (pose.yaw - math.pi / 2) / 2
    rotation = [0, math.sin(half_yaw_rad), 0, math.cos(half_yaw_rad)]
    return {"position": convert_point_to_habitat(pose.x, pose.y, 0), "rotation": rotation}


def write_scan(path):
    """Write the home z-up and unlabeled, like Matterport's files."""
    scene = trimesh.Scene()
    for part in build_home(SEED).parts:
        vertices = part.corners.reshape(-1, 3) + np.array([0, 0, FLOOR_HEIGHT_M])
        normals = None if part.normals is None else part.normals.reshape(-1, 3)
        faces = np.arange(len(vertices)).reshape(-1, 3)
        mesh = trimesh.Trimesh(vertices, faces, vertex_normals=normals, process=False)
        linear_colors = (
            np.broadcast_to(part.color, part.corners.shape).reshape(-1, 3).clip(0, 1) ** 2.2
        )
        if part.texture is None:
            mesh.visual.vertex_colors = linear_colors
        else:
            image = Image.fromarray(part.texture)
            material = PBRMaterial(baseColorTexture=image, baseColorFactor=[*linear_colors[0], 1.0])
            mesh.visual = trimesh.visual.TextureVisuals(part.uv.reshape(-1, 2), material)
        scene.add_geometry(mesh)
    path.parent.mkdir(parents=True, exist_ok=True)
    scene.export(path, include_normals=True)
    return path


def write_mp3d_eqa(root, selected_tasks, scan_path):
    scene_id = "data/scene_datasets/mp3d/17DRP5sb8fy/17DRP5sb8fy.glb"
    (root / scene_id).parent.mkdir(parents=True)
    shutil.copy(scan_path, root / scene_id)
    truth = open_scene(f"home:{SEED}", Robot()).truth
    episodes = []
    for task in selected_tasks:
        question = task.question
        start = build_agent_state(task.start)
        center = np.add(question.target.low, question.target.high) / 2
        goal = {
            "position": convert_point_to_habitat(*center.tolist()),
            "object_id": question.target.instance,
        }
        view = build_agent_state(find_best_view(truth, question.target).pose)
        question_fields = {"question_text": question.text.lower(), "answer_text": question.answer}
        episodes.append(
            {
                "episode_id": task.index,
                "scene_id": scene_id,
                "start_position": start["position"],
                "start_rotation": start["rotation"],
                "goals": [goal | {"view_points": [view]}],
                "question": question_fields | {"question_type": question.question_type},
            }
        )
    content = {
        "episodes": episodes,
        "question_vocab": {
            "word_list": sorted(
                {word for task in selected_tasks for word in task.question.text.split()}
            )
        },
        "answer_vocab": {"word_list": sorted({task.question.answer for task in selected_tasks})},
    }
    (path := root / "data/datasets/eqa/mp3d/v1/val/val.json.gz").parent.mkdir(parents=True)
    path.write_bytes(gzip.compress(json.dumps(content).encode()))


def write_hm_eqa(root, selected_tasks):
    rows = [["scene", "floor", "question", "choices", "question_formatted", "answer", "label"]]
    starts = [["scene_floor", "init_x", "init_y", "init_z", "init_angle"]]
    for floor_index, task in enumerate(selected_tasks):
        question = task.question
        start = task.start
        choices = [
            choice.capitalize() for choice in DISTRACTORS[question.question_type.partition("_")[0]]
        ]
        choices.insert(0, "(Do not choose this option)")
        choices.insert(answer_index := (floor_index + 2) % 4, question.answer.capitalize())
        rows.append(
            [
                SCAN_ID,
                floor_index,
                question.text,
                repr(choices),
                "",
                "ABCD"[answer_index],
                question.question_type,
            ]
        )
        starts.append(
            [
                f"{SCAN_ID}_{floor_index}",
                *convert_point_to_habitat(start.x, start.y, 0.1),
                start.yaw - math.pi / 2,
            ]
        )
    for name, table in (("questions.csv", rows), ("scene_init_poses.csv", starts)):
        with (root / "data" / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)


def write_history(output_directory, poses, is_hm3d):
    """HM3D has one wide camera and Habitat's poses; ScanNet has two cameras and optical poses."""
    output_directory.mkdir(parents=True)
    camera_mount = (
        {"camera_height": 1.0, "camera_tilt": 0.15} if is_hm3d else {"camera_height": 1.4}
    )
    sizes = [(960, 540, 1.57)] * 2 if is_hm3d else [(648, 484, 1.1), (320, 240, 1.15)]
    for sensor, (width, height, fov) in zip(("color", "depth"), sizes, strict=True):
        robot = Robot(image_width=width, image_height=height, camera_fov=fov, **camera_mount)
        sim = open_scene(f"home:{SEED}", robot)
        intrinsics = robot.intrinsics
        wrong_fy = height / 2 / math.tan(fov * height / width / 2)
        fy, cx, cy = (
            (wrong_fy, width / 2, height / 2)
            if is_hm3d
            else (intrinsics.fy, intrinsics.cx, intrinsics.cy)
        )
        matrix = [[intrinsics.fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
        np.savetxt(output_directory / f"intrinsic_{sensor}.txt", matrix)
        for index, pose in enumerate(poses):
            sim.reset_robot(pose)
            stem = output_directory / f"{index:0{5 if is_hm3d else 6}d}"
            if sensor == "color":
                Image.fromarray(sim.observe().color).save(f"{stem}-rgb.png", compress_level=1)
                continue
            depth = np.nan_to_num(sim.observe_depth(1).depth) * (6553.5 if is_hm3d else 1000)
            Image.fromarray(depth.clip(0, 65535).astype(np.uint16)).save(f"{stem}-depth.png")
            world_from_camera = (Transform.from_pose(pose) @ robot.base_from_camera).matrix
            world_from_camera[2, 3] += FLOOR_HEIGHT_M
            y_up_pose = world_from_camera[[0, 2, 1, 3]] * np.outer([1, 1, -1, 1], [1, -1, -1, 1])
            np.savetxt(f"{stem}.txt", y_up_pose if is_hm3d else world_from_camera)


def find_distant_view(truth, target):
    positions = list_reachable_positions(truth.floor_plan, 0.4)
    (x, y, _) = np.add(target.low, target.high) / 2
    ring = positions[np.abs(compute_target_distances(target, positions) - 2) < 0.3].tolist()
    poses = (Pose2D(view_x, view_y, math.atan2(y - view_y, x - view_x)) for view_x, view_y in ring)
    return max(poses, key=lambda pose: compute_framing_iou(truth, target, pose))


def write_open_eqa(root, selected_tasks, yaw_offsets_rad=(-0.5, 0.0, 0.5)):
    truth = open_scene(f"home:{SEED}", Robot()).truth
    rows = []
    views = [find_distant_view(truth, task.question.target) for task in selected_tasks]
    poses = [
        view @ Pose2D(yaw=yaw_offset_rad) for view in views for yaw_offset_rad in yaw_offsets_rad
    ]
    for history in ("hm3d-v0/000-hm3d-TEEsavR23oF", "scannet-v0/001-scannet-scene0001_00"):
        write_history(root / "data/frames" / history, poses, "hm3d" in history)
        for task in selected_tasks:
            question_fields = {
                "question": task.question.text,
                "answer": task.question.answer.capitalize(),
            }
            metadata = {"question_id": f"id-{len(rows)}", "episode_history": history}
            rows.append(question_fields | metadata | {"category": task.question.question_type})
    (root / "data/open-eqa-v0.json").write_text(json.dumps(rows))


def write_all_benchmarks(root, task_count):
    selected_tasks = select_tasks(task_count)
    scan_path = write_scan(
        root / f"data/scene_datasets/hm3d/train/{SCAN_ID}/{SCAN_ID[6:]}.basis.glb"
    )
    write_mp3d_eqa(root, selected_tasks, scan_path)
    write_hm_eqa(root, selected_tasks)
    write_open_eqa(root, selected_tasks)
    return selected_tasks


if __name__ == "__main__":
    write_all_benchmarks(Path(sys.argv[1]), 3)
