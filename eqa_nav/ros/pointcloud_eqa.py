"""Transports the point-cloud paper's view features and question encoding between nodes."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from eqa_nav.perception.keyframes import Keyframe
from eqa_nav.pointcloud_eqa.features import RECENT_VIEW_COUNT, EncodedQuestion, Features
from eqa_nav.pointcloud_eqa.model_selection import ModelSelection
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.topics import LATCHED_QOS, Topic, make_reliable_qos

FEATURES_TOPIC = Topic("features", Features, make_reliable_qos(RECENT_VIEW_COUNT, latched=True))
ENCODED_QUESTION_TOPIC = Topic("encoded_question", EncodedQuestion, LATCHED_QOS)


class FeaturePublisher:
    """Encodes keyframes on a worker thread, so that obstacle detection is never blocked."""

    def __init__(self, node: StageNode, model_selection: ModelSelection) -> None:
        from eqa_nav.pointcloud_eqa.inference import ViewEncoders

        self._encoders = ViewEncoders(model_selection.checkpoints, model_selection.encoders)
        self._encoders.load_kernels()
        self._publish_features = node.create_typed_publisher(FEATURES_TOPIC)
        self._worker = ThreadPoolExecutor(1)
        self._pending_futures: deque[Future[None]] = deque()

    def add_keyframe(self, keyframe: Keyframe) -> None:
        """Queue `keyframe` for encoding if it was taken at rest, keeping only the latest few."""
        while self._pending_futures and self._pending_futures[0].done():
            # Re-raise a worker exception, which ends the node.
            self._pending_futures.popleft().result()
        if keyframe.at_rest:
            if len(self._pending_futures) > RECENT_VIEW_COUNT and self._pending_futures[1].cancel():
                del self._pending_futures[1]
            self._pending_futures.append(self._worker.submit(self._encode_keyframe, keyframe))

    def _encode_keyframe(self, keyframe: Keyframe) -> None:
        self._publish_features(self._encoders.encode_view(keyframe.frame, keyframe.odom_from_base))

    def stop_worker(self) -> None:
        """Finish the encoding in progress while it can still be published, and drop the rest."""
        self._worker.shutdown(cancel_futures=True)
