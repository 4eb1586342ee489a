"""Carries a question's mission from question_encoder to the nodes that run and answer it."""

from eqa_nav.job import Job
from eqa_nav.jobs.question import QuestionMission, QuestionModels
from eqa_nav.pointcloud_eqa.online_policy import RecentViews
from eqa_nav.ros import topics
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.pointcloud_eqa import ENCODED_QUESTION_TOPIC, FEATURES_TOPIC


class QuestionSubscriber:
    """Rebuilds the mission from the parsed question, its encoding and the view features."""

    def __init__(self, node: StageNode, models: QuestionModels) -> None:
        self._models = models
        self._parsed_question = node.subscribe_latest(topics.PARSED_QUESTION)
        self._encoded_question = node.subscribe_latest(ENCODED_QUESTION_TOPIC)
        self._recent_views = RecentViews()
        if models.selection.encoders:
            node.create_typed_subscription(FEATURES_TOPIC, self._recent_views.append)

    def get_mission(self, job: Job) -> QuestionMission | None:
        """Return the mission of `job`, or None until all of its question has arrived."""
        parsed = self._parsed_question.latest
        encoded = self._encoded_question.latest
        encoding = encoded.encoding if encoded and encoded.job_id == job.job_id else None
        is_encoding_missing = self._models.selection.navigator and encoding is None
        if not parsed or parsed.job_id != job.job_id or is_encoding_missing:
            return None
        return QuestionMission(self._models, parsed.question, encoding, self._recent_views)
