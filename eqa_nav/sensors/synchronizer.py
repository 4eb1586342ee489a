"""Synchronizes depth with color, calibration and pose, at any arrival order and rate."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.sensors.depth_registration import register_depth
from eqa_nav.sensors.images import decode_color, decode_depth
from eqa_nav.sensors.rectification import CameraCalibration, rotate_upright
from eqa_nav.sensors.timestamps import is_time_reset, stamp_to_seconds
from eqa_nav.sensors.transform_buffer import TransformBuffer, TransformLookupError
from eqa_nav.settings import TopicConfig

MAX_QUEUED_IMAGES = 45  # Per stream, waiting for the other stream or for transforms.
MAX_FRAME_SIDE_PX = 848  # Larger frames are downscaled.
_EXACT_MATCH_TOLERANCE_S = 0.02  # A color image this close is accepted without waiting.
_MAX_COLOR_OFFSET_S = 0.25  # Between color and depth timestamps.
_SYNC_TIMEOUT_S = 1.0  # Maximum wait for a frame, in the depth stream's time.


@dataclass(frozen=True, eq=False)
class SynchronizedCapture:
    """A depth frame and its color image, which is decoded on demand."""

    depth: DepthFrame  # Upright and undistorted, in the depth camera.
    base: Pose2D
    _color_message: Any
    _color_calibration: CameraCalibration
    _odom_from_color: Transform

    def register_frame(self) -> Frame:
        """Return the RGB-D frame, with depth registered to the color camera."""
        color, intrinsics = self._color_calibration.undistort_image(
            decode_color(self._color_message)
        )
        if (
            downscale_factor := math.ceil(
                max(intrinsics.width, intrinsics.height) / MAX_FRAME_SIDE_PX
            )
        ) > 1:
            intrinsics = intrinsics.resize_image(
                intrinsics.width // downscale_factor, intrinsics.height // downscale_factor
            )
            color = cv2.resize(
                color, (intrinsics.width, intrinsics.height), interpolation=cv2.INTER_AREA
            )
        color, intrinsics, pose = rotate_upright(color, intrinsics, self._odom_from_color)
        return Frame(
            register_depth(self.depth, intrinsics, pose),
            intrinsics,
            pose,
            self.depth.stamp,
            np.ascontiguousarray(color),
        )


class FrameSynchronizer:
    """Turns camera messages into captures. `fault` is the reason for a delay, or empty."""

    def __init__(self, topic_config: TopicConfig, transform_buffer: TransformBuffer) -> None:
        self._topic_config = topic_config
        self._transform_buffer = transform_buffer
        self._color_queue: deque[Any] = deque(maxlen=MAX_QUEUED_IMAGES)
        self._depth_queue: deque[Any] = deque(maxlen=MAX_QUEUED_IMAGES)
        self._camera_infos: dict[str, Any] = {}
        self._latest_depth_stamp = -math.inf
        self.fault = f"No depth on {topic_config.depth_topic}."

    def add_message(self, topic: str, message: Any) -> None:
        """Add `message` from one of the four camera topics in the topic configuration."""
        if topic == self._topic_config.color_topic:
            if self._color_queue and is_time_reset(
                _get_stamp_s(message), _get_stamp_s(self._color_queue[-1])
            ):
                self._color_queue.clear()
            self._color_queue.append(message)
        elif topic == self._topic_config.depth_topic:
            if is_time_reset(_get_stamp_s(message), self._latest_depth_stamp):
                self._depth_queue.clear()
            elif _get_stamp_s(message) <= self._latest_depth_stamp:
                return
            self._latest_depth_stamp = _get_stamp_s(message)
            self._depth_queue.append(message)
        else:
            self._camera_infos[topic] = message

    def pop_captures(self, flush: bool = False) -> Iterator[SynchronizedCapture]:
        """Yield the complete captures, oldest first. Set `flush` at the end of the stream."""
        while self._depth_queue:
            depth = self._depth_queue.popleft()
            result = self._synchronize_depth(depth, flush)
            if isinstance(result, str):
                self.fault = result
                if not flush and self._latest_depth_stamp - _get_stamp_s(depth) < _SYNC_TIMEOUT_S:
                    self._depth_queue.appendleft(depth)
                    return
            else:
                self.fault = ""
                yield result

    def _synchronize_depth(self, depth: Any, flush: bool) -> SynchronizedCapture | str:
        topic_config = self._topic_config
        stamp = _get_stamp_s(depth)
        for topic in (topic_config.depth_info, topic_config.color_info):
            if topic not in self._camera_infos:
                return f"No intrinsics on {topic}."
        while len(self._color_queue) > 1 and _get_stamp_s(self._color_queue[1]) <= stamp:
            self._color_queue.popleft()
        color = min(
            self._color_queue, key=lambda message: abs(_get_stamp_s(message) - stamp), default=None
        )
        is_final_match = (
            flush
            or stamp < self._latest_depth_stamp
            or (color and _get_stamp_s(self._color_queue[-1]) > stamp)
        )
        if color is None or abs(_get_stamp_s(color) - stamp) > (
            _MAX_COLOR_OFFSET_S if is_final_match else _EXACT_MATCH_TOLERANCE_S
        ):
            return (
                f"No color on {topic_config.color_topic} "
                f"within {_MAX_COLOR_OFFSET_S} s of the depth."
            )
        try:
            base = self._transform_buffer.lookup_transform(
                topic_config.odom_frame, topic_config.base_frame, stamp
            )
            poses = [
                self._transform_buffer.lookup_transform(
                    topic_config.odom_frame, message.header.frame_id, _get_stamp_s(message)
                )
                for message in (depth, color)
            ]
        except TransformLookupError as error:
            return f"A frame cannot be placed: {error}"
        for pose in poses:
            pose.matrix[2, 3] += topic_config.base_height - base.translation[2]
        depth_calibration, color_calibration = (
            CameraCalibration.from_info(
                self._camera_infos[info_topic], info_topic, rectified="rect" in image_topic
            )
            for info_topic, image_topic in (
                (topic_config.depth_info, topic_config.depth_topic),
                (topic_config.color_info, topic_config.color_topic),
            )
        )
        depth_m, intrinsics, pose = rotate_upright(
            *depth_calibration.undistort_image(decode_depth(depth)), poses[0]
        )
        frame = DepthFrame(np.ascontiguousarray(depth_m), intrinsics, pose, stamp)
        return SynchronizedCapture(
            frame, base.project_to_floor(), color, color_calibration, poses[1]
        )


def _get_stamp_s(message: Any) -> float:
    return stamp_to_seconds(message.header.stamp)
