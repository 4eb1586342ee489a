"""A simulated base that only rotates and replays stored views, for benchmarking the graph."""

import math
import time
from collections.abc import Sequence

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Velocity
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.robot import Robot
from eqa_nav.ros import topics
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.simulated_driver import SimulatedDriver
from eqa_nav.safety.guard import GuardStatus
from eqa_nav.settings import Settings, SimParameters, TopicConfig

_ODOMETRY_READINGS_PER_FRAME = 3


class ReplayBase(StageNode):
    """Records the wall-clock times of published frames, their costmaps and the commands."""

    def __init__(self, settings: Settings, views: Sequence[tuple[Pose2D, Frame]]) -> None:
        """`views` holds (base pose, frame) pairs that are evenly spaced over one full rotation."""
        super().__init__("turntable")
        self.topic_config = settings[TopicConfig]
        sim_parameters = settings[SimParameters]
        self._views = views
        self._velocity = Velocity()
        self._yaw_rad = 0.0
        self._tick_count = 0
        self._last_tick_time = time.time()
        self.motion_start_time = math.inf
        self.frame_stamps: list[float] = []
        self.costmap_arrival_times: dict[
            float, float
        ] = {}  # arrival by frame stamp, rounded to 0.1 ms
        self.command_times: list[tuple[float, float]] = []  # odometry stamp and arrival time
        self._driver = SimulatedDriver(self, settings[Robot], sim_parameters, self._handle_command)
        self.create_typed_subscription(topics.LOCAL_COSTMAP, self._handle_costmap)
        self.create_typed_subscription(topics.GUARD_STATUS, self._handle_guard_status)
        self.create_steady_timer(
            1 / (_ODOMETRY_READINGS_PER_FRAME * sim_parameters.frame_rate), self._handle_tick
        )

    def _handle_command(self, command: Velocity) -> None:
        self._velocity = Velocity(0.0, command.angular)
        if command.angular:
            self.motion_start_time = min(self.motion_start_time, time.time())

    def _handle_costmap(self, costmap: Costmap) -> None:
        self.costmap_arrival_times[round(costmap.stamp, 4)] = time.time()

    def _handle_guard_status(self, status: GuardStatus) -> None:
        """Time a command by the guard status that follows it, since `cmd_vel` has no stamp."""
        if status.sending:
            self.command_times.append((status.stamp, time.time()))

    def _handle_tick(self) -> None:
        now = round(time.time(), 4)
        self._yaw_rad = self._yaw_rad + self._velocity.angular * (now - self._last_tick_time)
        self._last_tick_time = now
        base_pose, frame = self._views[
            round(self._yaw_rad / math.tau * len(self._views)) % len(self._views)
        ]
        self._driver.publish_motion(now, base_pose, self._velocity)
        self._tick_count += 1
        if self._tick_count % _ODOMETRY_READINGS_PER_FRAME == 0:
            self.frame_stamps.append(now)
            self._driver.publish_frame(now, frame)
