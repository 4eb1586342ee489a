#!/usr/bin/env python3
"""Plays a bag's camera and transform topics, never its velocity, at the rate the graph sustains."""

from tf2_msgs.msg import TFMessage

from eqa_nav.geometry import Pose2D
from eqa_nav.jobs.bag_pipeline import END_OF_RECORDING
from eqa_nav.motion import Goal, Intent
from eqa_nav.ros import topics
from eqa_nav.ros.conversions import get_camera_message_types
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.safety.heartbeat_monitor import Heartbeat
from eqa_nav.sensors.timestamps import stamp_to_seconds

# A frame without its transform is not processed yet. The perception node sends heartbeats only
# while idle, so counting them distinguishes that case from a slow machine.
_IDLE_HEARTBEAT_COUNT = 3
_FINAL_EXTRA_HEARTBEAT_COUNT = 10  # Additional heartbeats to wait for after the last message.
_PLAYBACK_PERIOD_S = 0.002
_GOAL_PERIOD_S = 0.1


class BagPlayerNode(StageNode):
    """Also replaces the policy: it requests the answer once the whole bag is in memory."""

    def __init__(self) -> None:
        super().__init__("bag_player")
        bag = self.open_bag()
        topic_config = bag.topic_config
        message_classes = get_camera_message_types(topic_config)
        self._topic_publishers = {
            topic: self.create_publisher(message_class, topic, topics.make_reliable_qos(100))
            for topic, message_class in message_classes.items()
        }
        for topic in bag.transform_topics:
            is_static = topic.endswith("static")
            self._topic_publishers[topic] = self.create_publisher(
                TFMessage,
                "/tf_static" if is_static else "/tf",
                topics.make_reliable_qos(100, latched=is_static),
            )
        self._messages = bag.read_messages(self._topic_publishers)
        self._frame_count = bag.message_counts[topic_config.depth_topic]
        self._played_count = 0
        self._has_ended = False
        self._awaited_stamp = 0.0
        self._heartbeat_count = 0
        self.create_typed_subscription(topics.HEARTBEAT, self._handle_heartbeat)
        self._health = self.subscribe_latest(topics.CAMERA_HEALTH)
        self._scene = self.subscribe_latest(topics.SCENE)
        self._job = self.subscribe_latest(topics.JOB)
        self._publish_goal = self.create_typed_publisher(topics.GOAL)
        self.create_steady_timer(_PLAYBACK_PERIOD_S, self._play_next_message)
        self.create_steady_timer(_GOAL_PERIOD_S, self._publish_progress)

    def _handle_heartbeat(self, heartbeat: Heartbeat) -> None:
        self._heartbeat_count += heartbeat.node == "point_cloud_perception"

    def _has_processed_frame(self) -> bool:
        health = self._health.latest
        scene = self._scene.latest
        is_processed = (
            health and health.stamp > self._awaited_stamp - 1e-6
        ) or self._heartbeat_count >= _IDLE_HEARTBEAT_COUNT
        is_in_memory = (
            not health
            or not health.keyframe_stamp
            or (scene and scene.stamp > health.keyframe_stamp - 1e-6)
        )
        return bool(is_processed and is_in_memory)

    def _play_next_message(self) -> None:
        has_started = self._played_count or (
            self._job.latest
            and self._job.latest.graph_started
            and all(
                publisher.get_subscription_count() for publisher in self._topic_publishers.values()
            )
        )
        if self._has_ended or not has_started or not self._has_processed_frame():
            return
        if (entry := next(self._messages, None)) is None:
            self._has_ended = True
            self._heartbeat_count = -_FINAL_EXTRA_HEARTBEAT_COUNT
            return
        topic, _, message, serialized = entry
        self._topic_publishers[topic].publish(bytes(serialized))
        if topic == self.topic_config.depth_topic:
            self._played_count += 1
            self._awaited_stamp = stamp_to_seconds(message.header.stamp)
            self._heartbeat_count = 0

    def _publish_progress(self) -> None:
        job = self._job.latest
        scene = self._scene.latest
        is_scene_current = job and (scene is None or scene.job_id == job.job_id)
        is_complete = self._has_ended and self._has_processed_frame() and is_scene_current
        status = (
            END_OF_RECORDING
            if is_complete
            else f"playing the recording: {10 * self._played_count // self._frame_count * 10}%"
        )
        self._publish_goal(
            Goal(
                self.get_ros_time(),
                job.job_id if job else "",
                0,
                Intent.ANSWER if is_complete else Intent.WAIT,
                Pose2D(),
                status,
            )
        )


if __name__ == "__main__":
    run_node(BagPlayerNode)
