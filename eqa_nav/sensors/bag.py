"""Reads a rosbag2 recording (MCAP or SQLite) without ROS and detects its camera topics."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from eqa_nav.errors import InputFileError, ParameterError, SensorDataError
from eqa_nav.sensors.images import is_color_image, is_depth_image
from eqa_nav.sensors.transform_buffer import TransformBuffer
from eqa_nav.settings import Settings, TopicConfig, get_camera_info_topic

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_TRANSFORM_SAMPLE_COUNT = 200  # Messages per transform topic used to detect the frames.


class BagReader:
    """A recording and its detected `topic_config`. Explicit parameters take precedence."""

    def __init__(self, path: Path, settings: Settings) -> None:
        if not path.exists():
            raise InputFileError(f"There is no bag at {path}.")
        self._path = path.parent if path.name == "metadata.yaml" else path
        self.topic_types: dict[str, str] = {}
        self.message_counts: dict[str, int] = {}
        next(self.read_messages(()), None)
        self.transform_topics = [
            topic
            for topic, message_type in self.topic_types.items()
            if message_type == "tf2_msgs/msg/TFMessage"
        ]
        self.topic_config = self._detect_frames(self._detect_topics(settings), settings)

    def read_messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any, bytes]]:
        """Yield (topic, arrival time in seconds, message, serialized bytes) in order."""
        try:
            with AnyReader(
                [self._path], default_typestore=get_typestore(Stores.ROS2_JAZZY)
            ) as reader:
                active = [connection for connection in reader.connections if connection.msgcount]
                self.topic_types = {connection.topic: connection.msgtype for connection in active}
                self.message_counts = {
                    topic: sum(
                        connection.msgcount for connection in active if connection.topic == topic
                    )
                    for topic in self.topic_types
                }
                selected = [connection for connection in active if connection.topic in topics]
                read_count = 0
                for connection, arrival_ns, raw in reader.messages(selected) if selected else ():
                    read_count += 1
                    yield (
                        connection.topic,
                        arrival_ns / 1e9,
                        reader.deserialize(raw, connection.msgtype),
                        raw,
                    )
                if read_count < (
                    expected_count := sum(connection.msgcount for connection in selected)
                ):
                    raise EOFError(
                        f"it contains {read_count} of the {expected_count} messages in its index"
                    )
        except Exception as error:  # Each storage format and decompressor has its own errors.
            raise InputFileError(
                f"The bag {self._path} is truncated, damaged or not a rosbag2 recording: {error}"
            ) from error

    def read_camera_messages(
        self, transform_buffer: TransformBuffer
    ) -> Iterator[tuple[str, float, Any]]:
        """Yield the camera messages, and add the interleaved transforms to `transform_buffer`."""
        for topic, arrival_time, message, _ in self.read_messages(
            [*self.topic_config.camera_topics, *self.transform_topics]
        ):
            if topic in self.transform_topics:
                transform_buffer.add_message(message, static=topic.endswith("static"))
            else:
                yield topic, arrival_time, message

    def _read_first_message(self, topic: str) -> Any:
        return next(self.read_messages([topic]))[2]

    def _detect_topics(self, settings: Settings) -> TopicConfig:
        overrides = settings.values
        topic_config = settings[TopicConfig]
        for name in ("color_topic", "depth_topic", "color_info_topic", "depth_info_topic"):
            if overrides.get(name) and overrides[name] not in self.topic_types:
                raise ParameterError(
                    f"{name} is {overrides[name]}, but the bag only has "
                    f"{', '.join(self.topic_types)}."
                )
        images = {
            topic: self._read_first_message(topic)
            for topic, message_type in self.topic_types.items()
            if message_type in _IMAGE_TYPES
        }
        depth_topics = [
            topic
            for topic, message in images.items()
            if is_depth_image(message)
            and not any(keyword in topic for keyword in ("infra", "/ir/", "confidence"))
        ]
        color_topics = [topic for topic, message in images.items() if is_color_image(message)]
        for name, candidates in (("depth", depth_topics), ("color", color_topics)):
            if not candidates:
                raise SensorDataError(
                    f"The bag has no {name} images. Its topics are "
                    f"{', '.join(self.topic_types) or 'empty'}."
                )
        depth_topic = overrides.get("depth_topic") or max(
            depth_topics,
            key=lambda topic: (
                "aligned" in topic or "registered" in topic,
                self.message_counts[topic],
            ),
        )
        color_topic = overrides.get("color_topic") or max(
            color_topics,
            key=lambda topic: (
                images[topic].header.frame_id == images[depth_topic].header.frame_id,
                len(set(topic.split("/")) & set(depth_topic.split("/"))),
                self.message_counts[topic],
            ),
        )
        color_info = overrides.get("color_info_topic") or self._find_info_topic(
            color_topic, images[color_topic]
        )
        depth_info = overrides.get("depth_info_topic") or self._find_info_topic(
            depth_topic, images[depth_topic]
        )
        return replace(
            topic_config,
            color_topic=color_topic,
            depth_topic=depth_topic,
            color_info_topic=color_info,
            depth_info_topic=depth_info,
        )

    def _find_info_topic(self, topic: str, image: Any) -> str:
        info_topics = [
            name
            for name, message_type in self.topic_types.items()
            if message_type == "sensor_msgs/msg/CameraInfo"
        ]
        if get_camera_info_topic(topic) in info_topics:
            return get_camera_info_topic(topic)
        for info_topic in info_topics:
            if self._read_first_message(info_topic).header.frame_id == image.header.frame_id:
                return info_topic
        raise SensorDataError(f"The bag has no intrinsics: there is no CameraInfo for {topic}.")

    def _detect_frames(self, topic_config: TopicConfig, settings: Settings) -> TopicConfig:
        transform_buffer = TransformBuffer()
        camera_frame = self._read_first_message(topic_config.depth_topic).header.frame_id
        for topic in self.transform_topics:
            for _, (_, _, message, _) in zip(
                range(_TRANSFORM_SAMPLE_COUNT), self.read_messages([topic]), strict=False
            ):
                transform_buffer.add_message(message, static=topic.endswith("static"))
        chain = transform_buffer.get_ancestors(camera_frame)
        dynamic_indices = [
            index for index, frame in enumerate(chain) if transform_buffer.is_dynamic(frame)
        ]
        if not dynamic_indices:
            raise SensorDataError(
                f"The bag has no transforms that locate the camera frame {camera_frame!r}. Record "
                "/tf and /tf_static."
            )

        def find_frame(*names: str) -> str | None:
            return next(
                (frame for name in names for frame in chain if frame.rpartition("/")[2] == name),
                None,
            )

        odom_frame = (
            settings.values.get("odom_frame")
            or find_frame("odom")
            or chain[dynamic_indices[-1] + 1]
        )
        odom_child = chain[chain.index(odom_frame) - 1] if odom_frame in chain[1:] else camera_frame
        base_frame = (
            settings.values.get("base_frame")
            or find_frame("base_footprint", "base_link")
            or odom_child
        )
        return replace(topic_config, odom_frame=odom_frame, base_frame=base_frame)
