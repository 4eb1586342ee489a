#!/usr/bin/env python3
"""Parses a job's question, and encodes it if one of the paper's navigators is selected."""

from eqa_nav.job import Job, JobType
from eqa_nav.jobs.question import QuestionMission, QuestionModels
from eqa_nav.language.question import ParsedQuestion
from eqa_nav.pointcloud_eqa.features import EncodedQuestion
from eqa_nav.ros import topics
from eqa_nav.ros.mission_transport import MissionLoader
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.pointcloud_eqa import ENCODED_QUESTION_TOPIC


class QuestionEncoderNode(StageNode):
    """Creates each question's mission, and publishes what the other nodes need to rebuild it."""

    def __init__(self) -> None:
        super().__init__("question_encoder")
        self._models = QuestionModels(self.declare_settings())
        self._publish_question = self.create_typed_publisher(topics.PARSED_QUESTION)
        self._publish_encoding = self.create_typed_publisher(ENCODED_QUESTION_TOPIC)
        MissionLoader(self, JobType.ASK, self._create_mission)

    def _create_mission(self, job: Job) -> QuestionMission:
        mission = self._models.create_mission(job.text)
        if mission.encoding is not None:
            self._publish_encoding(EncodedQuestion(job.job_id, mission.encoding))
        self._publish_question(ParsedQuestion(job.job_id, mission.question))
        return mission


if __name__ == "__main__":
    run_node(QuestionEncoderNode)
