"""Persistence of the memory between runs."""

import json
import math
import os
import random
import resource
import shutil
import signal
import stat
import time
from contextlib import contextmanager
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
from support.color_detector import (
    APARTMENT_OBJECTS,
    APARTMENT_SETTINGS,
    ColorDetector,
    create_apartment_session,
    create_apartment_simulator,
)

from eqa_nav.errors import InputFileError, StorageError
from eqa_nav.geometry import Pose2D, Velocity
from eqa_nav.job import DetectionTargets
from eqa_nav.mapping.local_mapper import LocalMapper
from eqa_nav.mapping.map_storage import MapStore
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.robot import Robot
from eqa_nav.settings import DetectorParameters
from sim_bridge.noise_model import NoisySimulator

SECOND_START_POSE = Pose2D(4.0, 0.8, 2.0)


@pytest.fixture(scope="module")
def explored_directory(tmp_path_factory):
    memory_directory = tmp_path_factory.mktemp("first") / "memory"
    with create_apartment_session(memory=memory_directory) as robot:
        assert robot.ask("Is there a piano?").answer.answer == "no"
    return memory_directory


@pytest.fixture
def memory_directory(explored_directory, tmp_path):
    return shutil.copytree(explored_directory, tmp_path / "memory")


def read_files(memory_directory):
    return {
        path.name: path.read_bytes() for path in memory_directory.iterdir() if path.name != "lock"
    }


@contextmanager
def open_store(memory_directory):
    store = MapStore(
        memory_directory, DetectorParameters().detector_model, APARTMENT_SETTINGS[Robot]
    )
    try:
        yield store
    finally:
        store.release_lock()


def get_labels(memory):
    return sorted(
        scene_object.label
        for scene_object in memory.build_scene().objects
        if scene_object.confidence > 0.4
    )


def test_memory_relocalizes_and_answers_from_stored_views(memory_directory):
    with create_apartment_session(memory=memory_directory) as robot:
        episode = robot.ask("What color is the suitcase?", SECOND_START_POSE)
        map_from_odom = robot.memory.build_scene().map_from_odom
    assert (episode.answer.answer, episode.path_m) == ("yellow", pytest.approx(0, abs=0.05))
    assert "from memory" in episode.answer.explanation
    assert map_from_odom.distance_to(SECOND_START_POSE) < 0.05
    assert abs(map_from_odom.turn_to(SECOND_START_POSE)) < 0.02


def test_memory_reports_new_position_of_moved_object(memory_directory):
    rearranged = create_apartment_simulator(
        APARTMENT_OBJECTS | {"suitcase": ((5.3, 1.3, 0), (5.8, 1.65, 0.7))}
    )
    with create_apartment_session(rearranged, memory=memory_directory) as robot:
        assert robot.ask("Where is the suitcase?", Pose2D(1, -0.3, 1)).answer.answer == "bedroom"
        assert get_labels(robot.memory) == sorted(APARTMENT_OBJECTS)


def test_memory_reports_removed_object_as_absent(memory_directory):
    with create_apartment_session(
        create_apartment_simulator(
            {name: bounds for name, bounds in APARTMENT_OBJECTS.items() if name != "suitcase"}
        ),
        memory=memory_directory,
    ) as robot:
        assert robot.ask("Is there a suitcase?", SECOND_START_POSE).answer.answer == "no"


def test_memory_of_another_home_is_reported_and_unmodified(memory_directory):
    original_files = read_files(memory_directory)
    other_objects = {
        "sofa": ((1.2, -1.9, 0), (2.2, -0.3, 0.8)),
        "bed": ((-1.9, 0.6, 0), (0.1, 1.9, 0.5)),
    }
    with create_apartment_session(
        create_apartment_simulator(other_objects, max_x=4.2), memory=memory_directory
    ) as robot:
        answer = robot.ask("What color is the suitcase?").answer
    assert answer.answer == ""
    assert "another home" in answer.explanation
    assert read_files(memory_directory) == original_files


def test_store_files_are_owner_only_and_contain_no_pickle(explored_directory):
    assert stat.S_IMODE(explored_directory.stat().st_mode) == 0o700
    for path in explored_directory.glob("*.npz"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert all(array.dtype != object for array in np.load(path, allow_pickle=False).values())


def test_store_rejects_second_writer(memory_directory):
    with open_store(memory_directory), pytest.raises(StorageError, match="Another process"):
        create_apartment_session(memory=memory_directory)


@pytest.mark.parametrize("file_pattern", ["save-*", "view-*"])
@pytest.mark.parametrize("corruption", ["truncated", "flipped", "emptied"])
def test_store_reports_corruption_without_overwriting(memory_directory, file_pattern, corruption):
    path = min(memory_directory.glob(file_pattern))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 255
    path.write_bytes(
        {"truncated": data[: len(data) // 3], "flipped": data, "emptied": b""}[corruption]
    )
    original_files = read_files(memory_directory)
    with pytest.raises(InputFileError, match="corrupt"):
        create_apartment_session(memory=memory_directory)
    assert read_files(memory_directory) == original_files


def test_store_rejects_newer_format(memory_directory):
    (path,) = memory_directory.glob("save-*")
    np.savez(path, about=json.dumps({"format": 99}))
    with pytest.raises(InputFileError, match="newer version"):
        create_apartment_session(memory=memory_directory)


def renew_last_view_key(semantic_map):
    semantic_map.views[-1] = replace(semantic_map.views[-1], key=uuid4().hex)
    return semantic_map


@pytest.mark.filterwarnings("ignore:.*fork")
def test_store_stays_intact_after_sigkill_during_save(memory_directory):
    rng = random.Random(0)
    snapshot_names = set()
    with open_store(memory_directory) as initial_store:
        view_count = len(initial_store.load_map().select_retained_views())
    for _ in range(50):
        read_fd, write_fd = os.pipe()
        if not (child_pid := os.fork()):
            try:
                with open_store(memory_directory) as store:
                    semantic_map = store.load_map()
                    semantic_map.select_retained_views = lambda loaded_map=semantic_map: (
                        loaded_map.views
                    )
                    os.write(write_fd, b".")
                    while True:
                        store.save_map(renew_last_view_key(semantic_map))
            finally:
                os._exit(1)
        os.close(write_fd)
        assert os.read(read_fd, 1)
        time.sleep(rng.uniform(0, 0.06))
        os.kill(child_pid, signal.SIGKILL)
        assert os.waitpid(child_pid, 0)[1] == signal.SIGKILL
        os.close(read_fd)
        with open_store(memory_directory) as reopened_store:
            assert len(reopened_store.load_map().views) >= view_count
        snapshot_names.add(max(memory_directory.glob("save-*.npz")).name)
    assert len(snapshot_names) > 1


def test_store_retains_previous_snapshot_on_full_disk_and_on_save(memory_directory):
    original_files = read_files(memory_directory)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_store(memory_directory) as store:
        semantic_map = store.load_map()
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            with pytest.raises(StorageError, match="could not be saved"):
                store.save_map(renew_last_view_key(semantic_map))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert read_files(memory_directory) == original_files
        for _ in range(3):
            store.save_map(renew_last_view_key(semantic_map))
        assert len(list(memory_directory.glob("save-*"))) == 2
        max(memory_directory.glob("save-*")).unlink()
        assert store.load_map().views


class ScriptedDriver:
    """Drives a scripted route, and passes the keyframes to the memory."""

    def __init__(self, simulator):
        self.simulator = simulator
        self.memory = SceneMemory(APARTMENT_SETTINGS, ColorDetector())
        self.local_mapper = LocalMapper(APARTMENT_SETTINGS[Robot], thorough=False)
        self.offset = Pose2D()
        simulator.reset_robot(Pose2D())

    def apply_command(self, command):
        self.simulator.step(command, 0.4)
        frame = self.simulator.observe().transform_pose(self.offset)
        base = self.offset @ self.simulator.odometry
        if keyframe := self.local_mapper.process_frame(
            frame.subsample_for_mapping(), base, lambda: frame
        ).keyframe:
            self.memory.add_keyframe(keyframe)

    def rotate_in_place(self):
        for _ in range(24):
            self.apply_command(Velocity(0, 0.8))

    def drive_lap(self):
        for x, y in ((1.6, 0.48), (4.2, 0.48), (1.6, 0.48), (0, 0)):
            while (relative_goal := self.simulator.truth.pose.inverse() @ Pose2D(x, y)).distance_to(
                Pose2D()
            ) > 0.15:
                bearing = math.atan2(relative_goal.y, relative_goal.x)
                self.apply_command(Velocity(0.25 * (abs(bearing) < 0.3), 1.2 * bearing))
            if x in (4.2, 0):
                self.rotate_in_place()


@pytest.mark.parametrize("odometry_mode", ["continuous", "reset"])
def test_memory_neither_duplicates_nor_drops_objects_after_relocation(odometry_mode):
    driver = ScriptedDriver(create_apartment_simulator())
    driver.drive_lap()
    assert get_labels(driver.memory) == sorted(APARTMENT_OBJECTS)
    driver.offset = driver.simulator.odometry if odometry_mode == "continuous" else Pose2D()
    driver.simulator.reset_robot(SECOND_START_POSE)
    driver.rotate_in_place()
    driver.rotate_in_place()
    assert get_labels(driver.memory) == sorted(APARTMENT_OBJECTS)
    estimated_pose = (
        driver.memory.build_scene().map_from_odom @ driver.offset @ driver.simulator.odometry
    )
    assert estimated_pose.distance_to(driver.simulator.truth.pose) < 0.1


def test_memory_keeps_objects_and_size_over_ten_laps_with_drift():
    driver = ScriptedDriver(NoisySimulator(create_apartment_simulator(), APARTMENT_SETTINGS[Robot]))
    view_counts = []
    for lap_index in range(10):
        driver.memory.set_detection_targets(str(lap_index), DetectionTargets())
        driver.drive_lap()
        view_counts.append(len(driver.memory.build_scene().viewpoints))
        assert get_labels(driver.memory) == sorted(APARTMENT_OBJECTS)
    assert driver.simulator.odometry.distance_to(driver.simulator.truth.pose) > 0.5
    assert view_counts[-1] <= max(view_counts[:4]) + 3
