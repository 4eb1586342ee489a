#!/usr/bin/env python3
"""Answers a question from the detected objects and their views, and publishes the evidence."""

from eqa_nav.jobs.question import QuestionModels
from eqa_nav.ros import topics
from eqa_nav.ros.mission_transport import ResultPublisher
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.question_transport import QuestionSubscriber


class AnswererNode(StageNode):
    """Builds the result of each question's mission."""

    def __init__(self) -> None:
        super().__init__("answerer")
        models = QuestionModels(self.declare_settings())
        _ = models.answerer  # Load it now, so that a bad parameter ends the launch.
        questions = QuestionSubscriber(self, models)
        ResultPublisher(self, questions.get_mission, self.subscribe_latest(topics.SCENE))


if __name__ == "__main__":
    run_node(AnswererNode)
