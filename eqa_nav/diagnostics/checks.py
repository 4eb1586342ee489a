"""Diagnostic checks that need only messages, and so apply to both a live graph and a bag."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqa_nav.camera import Mount
from eqa_nav.diagnostics.floor_plane import fit_floor_plane
from eqa_nav.errors import EqaNavError
from eqa_nav.perception.depth_monitor import DepthMonitor
from eqa_nav.robot import MAX_BLIND_RADIUS_M, Robot
from eqa_nav.sensors.images import decode_color, decode_depth
from eqa_nav.sensors.rectification import CameraCalibration
from eqa_nav.sensors.synchronizer import FrameSynchronizer, SynchronizedCapture
from eqa_nav.sensors.timestamps import stamp_to_seconds
from eqa_nav.sensors.transform_buffer import TransformBuffer
from eqa_nav.settings import GuardParameters, TopicConfig

_FLOOR_FIT_PERIOD_S = 0.5  # Minimum time between floor plane fits.
_MAX_HEIGHT_ERROR_M = 0.04  # Tolerance of the camera height.
_MAX_SLOPE_RAD = 0.035  # Tolerance of the floor slope.
_MAX_PAN_RAD = 0.2  # Tolerance of the camera's yaw relative to the base.
_MIN_LATENCY_S = -0.1  # A lower latency means that the clocks differ.
_MAX_LATENCY_FRACTION = 0.6  # Of max_frame_age.


@dataclass(frozen=True)
class CheckResult:
    """The result of one check."""

    check: str
    ok: bool
    detail: str  # the observation and, on failure, the remedy


def make_check_result(check_name: str, ok: bool, observation: str, remedy: str) -> CheckResult:
    """Build a check result, appending `remedy` to `observation` unless `ok`."""
    return CheckResult(check_name, bool(ok), observation if ok else f"{observation} {remedy}")


class SensorDiagnostics:
    """Accumulates sensor messages from `add_message`, and evaluates them in `run_checks`."""

    def __init__(
        self,
        topic_config: TopicConfig,
        robot: Robot,
        guard_parameters: GuardParameters,
        transform_buffer: TransformBuffer,
    ) -> None:
        self._topic_config = topic_config
        self._robot = robot
        self._guard_parameters = guard_parameters
        self._synchronizer = FrameSynchronizer(topic_config, transform_buffer)
        self._depth_monitor = DepthMonitor()
        # Arrival time and stamp of each message, by topic.
        self._message_times: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._first_messages: dict[str, Any] = {}
        self._depth_faults: list[str] = []
        self._floor_errors: list[tuple[float, float]] = []  # height (m) and slope (rad)
        self._mount_and_pan: tuple[Mount, float] | None = (
            None  # the mount and the camera's pan, rad
        )
        self._next_floor_fit_time = -math.inf
        self._last_error = ""

    def add_message(self, topic: str, arrival_time: float, message: Any) -> None:
        """Record a camera or odometry message, received at `arrival_time` (ROS time, seconds)."""
        self._message_times[topic].append((arrival_time, stamp_to_seconds(message.header.stamp)))
        self._first_messages.setdefault(topic, message)
        if topic != self._topic_config.odom_topic:
            self._synchronizer.add_message(topic, message)
        try:
            for capture in self._synchronizer.pop_captures():
                self._process_capture(capture)
        except EqaNavError as error:
            self._last_error = str(error)

    def _process_capture(self, capture: SynchronizedCapture) -> None:
        depth = capture.depth
        self._depth_faults.append(self._depth_monitor.detect_fault(depth))
        self._mount_and_pan = (
            depth.compute_mount(capture.base, self._robot.blind_radius),
            capture.base.turn_to(depth.viewpoint),
        )
        if depth.stamp >= self._next_floor_fit_time and (plane := fit_floor_plane(depth)):
            self._next_floor_fit_time = depth.stamp + _FLOOR_FIT_PERIOD_S
            self._floor_errors.append((plane[0] - self._mount_and_pan[0].height, plane[1]))

    def run_checks(self, driving: bool) -> Iterator[CheckResult]:
        """Yield the results. Unless `driving`, rates, latency and blind radius are not enforced."""
        topic_config = self._topic_config
        for topic in (*topic_config.camera_topics, *([topic_config.odom_topic] if driving else [])):
            yield from self._check_stream(topic, driving)
        has_posed_frames = bool(self._depth_faults)
        observation = (
            f"{len(self._depth_faults)} frames were placed in {topic_config.odom_frame}."
            if has_posed_frames
            else self._last_error or self._synchronizer.fault
        )
        yield make_check_result(
            "transforms",
            has_posed_frames,
            observation,
            "Mend any failure above; then check odom_frame, base_frame and /tf.",
        )
        if self._mount_and_pan is None:
            return
        fault = max(self._depth_faults, key=self._depth_faults.count)
        yield make_check_result(
            "depth",
            not fault,
            fault or "Depth is live and mostly valid.",
            "Uncover the camera, and face it into a room.",
        )
        yield self._check_floor(driving)
        if driving:
            mount, pan_rad = self._mount_and_pan
            observation = f"The nearest floor in view is {mount.blind_radius:.2f} m away."
            yield make_check_result(
                "blind radius",
                mount.blind_radius <= MAX_BLIND_RADIUS_M,
                observation,
                f"Tilt the camera down until that is under {MAX_BLIND_RADIUS_M} m.",
            )
            yield make_check_result(
                "pan",
                abs(pan_rad) < _MAX_PAN_RAD,
                f"The camera faces {math.degrees(pan_rad):.0f} degrees from ahead.",
                "Face it forwards, or mend its transform.",
            )

    def _check_stream(self, topic: str, driving: bool) -> Iterator[CheckResult]:
        topic_config = self._topic_config
        guard_parameters = self._guard_parameters
        if topic not in self._first_messages:
            hint = (
                " On a TurtleBot 4, undock it and set i_pipeline_type to RGBD."
                if topic == topic_config.depth_topic
                else ""
            )
            yield CheckResult(
                "topic",
                False,
                f"Nothing arrives on {topic}. Start its driver, or set the parameter that names "
                f"it.{hint}",
            )
            return
        message = self._first_messages[topic]
        arrival_times, stamps = np.array(self._message_times[topic]).T
        is_info = topic in (topic_config.color_info, topic_config.depth_info)
        try:
            if is_info:
                intrinsics = CameraCalibration.from_info(message, topic, rectified=False).intrinsics
                yield CheckResult(
                    "intrinsics",
                    True,
                    f"{topic}: {math.degrees(intrinsics.horizontal_fov):.0f} degrees across.",
                )
            elif topic != topic_config.odom_topic:
                image = (decode_depth if topic == topic_config.depth_topic else decode_color)(
                    message
                )
                encoding = getattr(message, "format", None) or message.encoding
                yield CheckResult(
                    "encoding", True, f"{topic}: {encoding}, {image.shape[1]}x{image.shape[0]}."
                )
        except EqaNavError as error:
            yield CheckResult("intrinsics" if is_info else "encoding", False, str(error))
        if is_info:
            return
        period_s = float(np.median(np.diff(arrival_times))) if len(arrival_times) > 1 else math.inf
        max_period_s = (
            guard_parameters.input_timeout / 2
            if topic == topic_config.odom_topic
            else guard_parameters.depth_timeout
        )
        remedy = (
            f"Driving needs over {1 / max_period_s:.1f} Hz. Use smaller or compressed images, or "
            "a cable."
        )
        yield make_check_result(
            "rate",
            period_s < max_period_s or not driving,
            f"{topic}: {1 / max(period_s, 1e-6):.1f} Hz.",
            remedy,
        )
        latency_s = float(np.median(arrival_times - stamps))
        remedy = (
            "Put the computers' clocks in step with chrony, or lower the data rate. With "
            "/clock, set use_sim_time."
        )
        yield make_check_result(
            "clock",
            _MIN_LATENCY_S < latency_s < _MAX_LATENCY_FRACTION * guard_parameters.max_frame_age
            or not driving,
            f"{topic} arrives {latency_s:+.2f} s from its stamps.",
            remedy,
        )

    def _check_floor(self, driving: bool) -> CheckResult:
        if not self._floor_errors:
            return CheckResult(
                "floor",
                not driving,
                "No floor is in view, so the camera's height is unchecked. Face open floor.",
            )
        # Use the upper quartile: a table mistaken for the floor is always above the floor.
        height_error_m, slope_rad = sorted(self._floor_errors)[len(self._floor_errors) * 3 // 4]
        observation = (
            f"The floor is {height_error_m:+.3f} m further down than /tf says, and slopes "
            f"{math.degrees(slope_rad):.1f} degrees."
        )
        remedy = (
            "Mend the camera's transform or, if only the height is off, set base_height to "
            f"{self._topic_config.base_height + height_error_m:.3f}."
        )
        return make_check_result(
            "floor",
            abs(height_error_m) < _MAX_HEIGHT_ERROR_M and slope_rad < _MAX_SLOPE_RAD,
            observation,
            remedy,
        )
