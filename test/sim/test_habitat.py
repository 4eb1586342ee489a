"""The Habitat backend's worker: its labels, and each way in which it can terminate."""

import ast
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from fakes import rooms

from eqa_nav.errors import DependencyError, SimulatorError
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from sim_bridge.availability import has_habitat
from sim_bridge.habitat import worker, worker_client
from sim_bridge.habitat.axes import pose_from_habitat, pose_to_habitat
from sim_bridge.scenes import check_scene, open_scene

ROBOT = Robot(image_width=64, image_height=48)


@pytest.fixture
def scene_name(tmp_path):
    return f"habitat:{rooms.write_room(tmp_path / 'room.glb', up_axis='z', floor_height_m=-2.0)}"


def test_habitat_pose_faces_minus_z_at_identity_and_turns_left_about_y():
    pose = pose_from_habitat([1, 5, -2], [0, 0, 0, 1])
    assert (pose.x, pose.y, pose.yaw) == pytest.approx((1, 2, math.pi / 2))
    position, rotation = pose_to_habitat(Pose2D(1, 2, math.pi), 5)
    assert position + rotation == pytest.approx([1, 5, -2, 0, 0.5**0.5, 0, 0.5**0.5])


def test_habitat_backend_returns_labels_and_distances_and_reports_worker_crash(
    scene_name, tmp_path
):
    sim = open_scene(f"{scene_name}@python={rooms.write_python_wrapper(tmp_path)}", ROBOT)
    (cabinet,) = sim.truth.objects
    (room,) = sim.truth.rooms
    assert (cabinet.category, cabinet.room, room.room_type) == ("cabinet", 0, "family room")
    assert cabinet.low + cabinet.high == pytest.approx(sum(rooms.CABINET, ()), abs=1e-3)
    sim.reset_robot(Pose2D(0, 0, 0.7))
    assert (
        sim.observe().color[sim.truth.render_instances(sim.truth.pose) == cabinet.instance, 0]
        == 190
    ).all()
    assert sim.geodesic_distance(Pose2D(-2, 0), Pose2D(1, 0)) == pytest.approx(3)
    sim.reset_robot(Pose2D(-2.7, 0, 3 * math.pi / 4))
    sim.move(Pose2D(0.4))
    assert sim.truth.collision_count == 1 and sim.truth.pose.y > 0.2, (
        "the base must slide along the wall"
    )
    sim.client.process.send_signal(signal.SIGSEGV)
    with pytest.raises(SimulatorError, match=r"died.*Segmentation"):
        sim.observe()
    assert sim.client.process.returncode is not None


@pytest.mark.parametrize(
    ("module_source", "error_type", "message"),
    [
        ("raise ImportError('No module named habitat_sim')", DependencyError, "conda create"),
        (
            "import os; os.write(2, b'no EGL device'); os._exit(3)",
            SimulatorError,
            "status 3.*no EGL device",
        ),
        ("import time; time.sleep(600)", SimulatorError, "no reply"),
    ],
)
def test_worker_failure_leaves_no_child_process(
    scene_name, tmp_path, monkeypatch, module_source, error_type, message
):
    (tmp_path / "habitat_sim.py").write_text(module_source)
    if "sleep" in module_source:
        monkeypatch.setattr(worker_client, "REPLY_TIMEOUT_S", 0.5)
    initial_children = set(psutil.Process().children(recursive=True))
    with pytest.raises(error_type, match=message):
        open_scene(f"{scene_name}@python={rooms.write_python_wrapper(tmp_path, tmp_path)}", ROBOT)
    assert set(psutil.Process().children(recursive=True)) <= initial_children


def test_worker_exits_when_parent_is_killed():
    script = (
        "import sys; from sim_bridge.habitat.worker_client import HabitatWorkerClient; "
        "client = HabitatWorkerClient(sys.executable); "
        "print(client.process.pid, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        worker_process = psutil.Process(int(parent.stdout.readline()))
        os.kill(parent.pid, signal.SIGKILL)
    for _ in range(600):
        if (
            not psutil.wait_procs([worker_process], 0.1)[1]
            or worker_process.status() == psutil.STATUS_ZOMBIE
        ):
            return
    pytest.fail("The worker outlived its parent process.")


def test_worker_is_python_3_9_without_project_imports():
    tree = ast.parse(Path(worker.__file__).read_text(), feature_version=(3, 9))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported |= {
        alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    assert imported - set(sys.stdlib_module_names) == {"habitat_sim", "numpy"}


def test_check_scene_reports_missing_interpreter_with_install_command(scene_name):
    with pytest.raises(DependencyError, match=r"not a program.*conda create"):
        check_scene(f"{scene_name}@python=/no/such/python")
    if not has_habitat():
        with pytest.raises(DependencyError, match=r"not installed.*conda create"):
            check_scene(scene_name)
