#!/usr/bin/env python3
"""Builds the map, objects and rooms from keyframes, and serves stored views."""

from eqa_nav.msg import Objects
from eqa_nav.srv import GetView
from visualization_msgs.msg import MarkerArray

from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.mapping.memory_worker import MemoryWorker
from eqa_nav.mapping.scene import Scene
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.perception.keyframes import Keyframe
from eqa_nav.ros import topics
from eqa_nav.ros.codec import encode_message
from eqa_nav.ros.conversions import make_header
from eqa_nav.ros.map_odom_broadcaster import MapOdomBroadcaster
from eqa_nav.ros.markers import build_scene_markers
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.settings import DetectorParameters

_POLL_PERIOD_S = 0.05


class SceneMemoryNode(StageNode):
    """The ROS transport of a `MemoryWorker`."""

    def __init__(self) -> None:
        super().__init__("scene_memory")
        if self.bag_path:
            self.open_bag()
        settings = self.declare_settings()
        self._memory = SceneMemory(settings, create_detector(settings[DetectorParameters]))
        self._map_odom_broadcaster = MapOdomBroadcaster(self)
        self._publish_scene = self.create_typed_publisher(topics.SCENE)
        self._publish_costmap = self.create_typed_publisher(topics.COSTMAP)
        self._objects_publisher = self.create_publisher(Objects, "objects", topics.LATCHED_QOS)
        self._marker_publisher = self.create_publisher(
            MarkerArray, "object_markers", topics.LATCHED_QOS
        )
        self._worker = MemoryWorker(
            self._memory,
            self._map_odom_broadcaster.get_slam_pose,
            self._publish_outputs,
            lambda error: self.get_logger().error(str(error)),
        )
        self.create_typed_subscription(topics.KEYFRAMES, self._handle_keyframe)
        self.create_typed_subscription(topics.JOB_ACKNOWLEDGEMENT, self._worker.set_acknowledgement)
        self.create_typed_subscription(topics.JOB, self._worker.set_job)
        self.create_service(GetView, "get_view", self._handle_get_view)
        self.create_steady_timer(_POLL_PERIOD_S, self._worker.schedule_work)

    def get_fault(self) -> str:
        """Return a fault, which pauses the robot, while the detector has a backlog."""
        return self._worker.get_fault()

    def stop_work(self) -> None:
        """Finish the keyframe in progress, and save the memory."""
        self._worker.close()

    def _handle_keyframe(self, keyframe: Keyframe) -> None:
        self._worker.add_keyframe(keyframe.to_lazy_keyframe())

    def _publish_outputs(self, scene: Scene) -> None:
        self._map_odom_broadcaster.map_from_odom = scene.map_from_odom
        message_header = make_header(scene.stamp, self.topic_config.map_frame)
        self._publish_scene(scene)
        self._publish_costmap(scene.costmap)
        objects, rooms = (
            [encode_message(entity) for entity in entities]
            for entities in (scene.objects, scene.rooms)
        )
        self._objects_publisher.publish(
            Objects(header=message_header, objects=objects, rooms=rooms)
        )
        self._marker_publisher.publish(build_scene_markers(scene, message_header))

    def _handle_get_view(
        self, request: GetView.Request, response: GetView.Response
    ) -> GetView.Response:
        if (frame := self._memory.get_view(request.view)) is not None:
            response.found = True
            response.frame = encode_message(frame)
        return response


if __name__ == "__main__":
    run_node(SceneMemoryNode)
