"""Scheduling of the scene memory's work, with a mock memory and integers as keyframes."""

import time
from threading import Event
from types import SimpleNamespace
from unittest.mock import call, create_autospec

import pytest

from eqa_nav.errors import StorageError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import DetectionTargets, Job, JobAcknowledgement, JobPhase
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.mapping.memory_worker import MAX_QUEUE_LENGTH, PAUSE_QUEUE_LENGTH, MemoryWorker

TIMEOUT_S = 20


class WorkerHarness:
    """A worker with mock dependencies."""

    def __init__(self):
        self.memory = create_autospec(SceneMemory, instance=True)
        self.memory.build_scene.return_value = None
        self.slam_pose = None
        self.scenes = []
        self.errors = []
        self.resume_event = Event()
        self.worker = MemoryWorker(
            self.memory, lambda: self.slam_pose, self.scenes.append, self.errors.append
        )

    def block_worker(self):
        """Keep the thread inside keyframe 0 until `resume_event` is set."""
        self.memory.add_keyframe.side_effect = lambda _: self.resume_event.wait(TIMEOUT_S)
        self.worker.add_keyframe(0)
        self.wait_until(lambda: self.memory.add_keyframe.called)

    def wait_until(self, predicate):
        deadline = time.monotonic() + TIMEOUT_S
        while not predicate():
            assert time.monotonic() < deadline
            self.worker.schedule_work()
            time.sleep(0.001)


@pytest.fixture
def harness():
    harness = WorkerHarness()
    yield harness
    harness.resume_event.set()
    harness.worker.close()


def test_worker_reports_backlog_and_drops_oldest_keyframes(harness):
    harness.block_worker()
    for index in range(1, MAX_QUEUE_LENGTH + 3):
        harness.worker.add_keyframe(index)
        assert bool(harness.worker.get_fault()) == (index >= PAUSE_QUEUE_LENGTH)
    harness.resume_event.set()
    expected = [call(index) for index in (0, *range(3, MAX_QUEUE_LENGTH + 3))]
    harness.wait_until(lambda: harness.memory.add_keyframe.call_args_list == expected)
    assert harness.worker.get_fault() == ""


def test_worker_applies_accepted_targets_and_arrival_slam_pose_before_keyframe(harness):
    targets = DetectionTargets(("sofa",))
    harness.block_worker()
    harness.slam_pose = Pose2D(1)
    harness.worker.add_keyframe(1)
    harness.slam_pose = Pose2D(2)
    harness.worker.set_acknowledgement(JobAcknowledgement("accepted", targets))
    harness.worker.set_acknowledgement(JobAcknowledgement("rejected", targets, "Invalid text."))
    harness.resume_event.set()
    harness.wait_until(lambda: harness.memory.apply_slam_pose.call_count == 2)
    assert [entry for entry in harness.memory.mock_calls if entry != call.build_scene()] == [
        call.add_keyframe(0),
        call.set_detection_targets("accepted", targets),
        call.apply_slam_pose(Pose2D(1)),
        call.add_keyframe(1),
        call.apply_slam_pose(Pose2D(2)),
    ]


@pytest.mark.parametrize(
    ("slam_pose", "expected_count"),
    [(Pose2D(0.1), 1), (Pose2D(yaw=-0.1), 1), (Pose2D(0.02, 0, 0.02), 0), (None, 0)],
)
def test_worker_publishes_slam_jump_once_without_keyframe(harness, slam_pose, expected_count):
    scene = SimpleNamespace(map_from_odom=slam_pose)
    harness.memory.build_scene.return_value = scene
    harness.slam_pose = slam_pose
    harness.worker.schedule_work()
    harness.worker.close()
    assert harness.scenes == [scene] * expected_count


def test_worker_saves_after_each_job_and_reports_failure(harness):
    error = StorageError("The disk is full.")
    harness.memory.save_map.side_effect = [error, None]
    for job_id in ("", "first", "first", "", "", "second", ""):
        harness.worker.set_job(Job(0.0, job_id, JobPhase.IDLE, "", False, ""))
    harness.worker.close()
    assert harness.memory.mock_calls == [call.save_map(), call.save_map(), call.close()]
    assert harness.errors == [error]


def test_worker_reraises_exception_in_caller(harness):
    harness.block_worker()
    harness.memory.build_scene.side_effect = ValueError
    harness.resume_event.set()
    with pytest.raises(ValueError):
        harness.wait_until(lambda: False)
