#!/usr/bin/env python3
"""Selects the next step of a household task."""

from dataclasses import replace

from eqa_nav.errors import EqaNavError
from eqa_nav.ros import topics
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.task_clients import DECISION_TOPIC, TASK_PROGRESS_TOPIC
from eqa_nav.settings import TaskParameters
from eqa_nav.tasks.planner_factory import ImageSource, make_planner
from eqa_nav.tasks.planner_interface import (
    Conversation,
    Decision,
    DecisionType,
    HouseholdPlanner,
    TaskProgress,
)


class TaskPlannerNode(StageNode):
    """Keeps one planner per job. It plans on a worker thread, so that heartbeats continue."""

    def __init__(self) -> None:
        super().__init__("task_planner")
        self._task_parameters = self.declare_group(TaskParameters)
        self._publish_decision = self.create_typed_publisher(DECISION_TOPIC)
        self._planners: dict[str, HouseholdPlanner] = {}
        self._get_latest_image: ImageSource = lambda: None
        if self._task_parameters.task_planner.startswith("et"):
            keyframes = self.subscribe_latest(topics.KEYFRAMES)
            self._get_latest_image = lambda: (
                keyframes.latest.frame.color if keyframes.latest else None
            )
        self.create_typed_subscription(
            TASK_PROGRESS_TOPIC, lambda progress: self.submit_work(self._plan_next_step, progress)
        )

    def _plan_next_step(self, progress: TaskProgress) -> None:
        try:
            if progress.job_id not in self._planners:
                planner = make_planner(
                    self._task_parameters, Conversation(progress.dialog), self._get_latest_image
                )
                self._planners = {progress.job_id: planner}
            decision = self._planners[progress.job_id].decide_next_step(progress)
        except EqaNavError as error:
            decision = Decision(DecisionType.REFUSE, str(error))
        self._publish_decision(
            replace(decision, job_id=progress.job_id, sequence_number=progress.sequence_number)
        )


if __name__ == "__main__":
    run_node(TaskPlannerNode)
