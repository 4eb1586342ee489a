"""Schedules the scene memory's work on one background thread."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from eqa_nav.errors import EqaNavError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import DetectionTargets, Job, JobAcknowledgement
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.mapping.scene import Scene
from eqa_nav.perception.keyframes import LazyKeyframe

MAX_QUEUE_LENGTH = 32  # In keyframes. The oldest is dropped on overflow.
PAUSE_QUEUE_LENGTH = 6  # The robot pauses at this many queued keyframes.
# A larger SLAM correction is applied without waiting for a keyframe.
_SLAM_JUMP_M = 0.03
_SLAM_JUMP_RAD = 0.03
_THREAD_NICENESS = 10


class MemoryWorker:
    """Updates `memory` on a low-priority thread, so that inference never blocks the caller.

    `get_slam_pose` returns an external SLAM's latest `map_from_odom`, or None, on either thread.
    `publish_scene` and `report_error`, which receives failed saves, run on the worker thread.
    """

    def __init__(
        self,
        memory: SceneMemory,
        get_slam_pose: Callable[[], Pose2D | None],
        publish_scene: Callable[[Scene], None],
        report_error: Callable[[EqaNavError], object],
    ) -> None:
        self._memory = memory
        self._get_slam_pose = get_slam_pose
        self._publish_scene = publish_scene
        self._report_error = report_error
        self._executor = ThreadPoolExecutor(1, initializer=os.nice, initargs=(_THREAD_NICENESS,))
        self._keyframe_queue = deque[tuple[LazyKeyframe, Pose2D | None]](maxlen=MAX_QUEUE_LENGTH)
        self._pending_future: Future[None] | None = None
        self._latest_acknowledgement = JobAcknowledgement("", DetectionTargets())
        self._applied_acknowledgement = self._latest_acknowledgement
        self._map_from_odom = Pose2D()
        self._is_job_active = False

    def get_fault(self) -> str:
        """Return a fault, which pauses the robot, while the detector has a backlog; else ""."""
        has_backlog = len(self._keyframe_queue) >= PAUSE_QUEUE_LENGTH
        return "The detector is catching up." if has_backlog else ""

    def add_keyframe(self, keyframe: LazyKeyframe) -> None:
        """Queue `keyframe` with the SLAM pose at its arrival."""
        self._keyframe_queue.append((keyframe, self._get_slam_pose()))
        self.schedule_work()

    def set_acknowledgement(self, acknowledgement: JobAcknowledgement) -> None:
        """Apply an accepted job's detection targets before any queued keyframe."""
        if not acknowledgement.rejection_reason:
            self._latest_acknowledgement = acknowledgement
        self.schedule_work()

    def set_job(self, job: Job) -> None:
        """Save the memory when `job` shows that the active job has ended."""
        if self._is_job_active and not job.job_id:
            self._executor.submit(self._save_memory)
        self._is_job_active = bool(job.job_id)

    def schedule_work(self) -> None:
        """Start any pending work, and re-raise a worker exception. Call it periodically."""
        if self._pending_future is not None and self._pending_future.done():
            self._pending_future.result()
            self._pending_future = None
        if self._pending_future is None and self._has_pending_work():
            self._pending_future = self._executor.submit(self._process_pending_work)

    def close(self) -> None:
        """Drop the queued keyframes, finish the one in progress, and close the memory."""
        self._keyframe_queue.clear()
        self._executor.shutdown()
        self._memory.close()

    def _save_memory(self) -> None:
        try:
            self._memory.save_map()
        except EqaNavError as error:  # Not fatal: the save is retried after the next job.
            self._report_error(error)

    def _has_slam_jump(self) -> bool:
        slam_pose = self._get_slam_pose()
        return slam_pose is not None and (
            self._map_from_odom.distance_to(slam_pose) > _SLAM_JUMP_M
            or abs(self._map_from_odom.turn_to(slam_pose)) > _SLAM_JUMP_RAD
        )

    def _has_pending_work(self) -> bool:
        return (
            bool(self._keyframe_queue)
            or self._latest_acknowledgement != self._applied_acknowledgement
            or self._has_slam_jump()
        )

    def _process_pending_work(self) -> None:
        while self._has_pending_work():
            acknowledgement = self._latest_acknowledgement
            if acknowledgement != self._applied_acknowledgement:
                self._applied_acknowledgement = acknowledgement
                self._memory.set_detection_targets(
                    acknowledgement.job_id, acknowledgement.detection_targets
                )
            keyframe, slam_pose = (
                self._keyframe_queue.popleft()
                if self._keyframe_queue
                else (None, self._get_slam_pose())
            )
            if slam_pose is not None:
                self._memory.apply_slam_pose(slam_pose)
                self._map_from_odom = slam_pose
            if keyframe is not None:
                self._memory.add_keyframe(keyframe)
            if (scene := self._memory.build_scene()) is not None:
                self._map_from_odom = scene.map_from_odom
                self._publish_scene(scene)
