#!/usr/bin/env python3
"""Computes goals from the question and the scene, and finally requests the answer."""

from eqa_nav.job import JobType
from eqa_nav.jobs.go_to_pose import GoToPoseMission
from eqa_nav.jobs.question import QuestionModels
from eqa_nav.mapping.dijkstra import warm_up_dijkstra
from eqa_nav.ros import topics
from eqa_nav.ros.mission_transport import GoalPublisher, MissionLoader, ResultPublisher
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.question_transport import QuestionSubscriber


class NavigationPolicyNode(StageNode):
    """Runs the scripts of questions, and the whole of go-to-pose jobs."""

    def __init__(self) -> None:
        warm_up_dijkstra()
        super().__init__("navigation_policy")
        models = QuestionModels(self.declare_settings())
        _ = models.policy  # Load it now, so that a bad parameter ends the launch.
        questions = QuestionSubscriber(self, models)
        goal_poses = MissionLoader(
            self, JobType.GO, lambda job: GoToPoseMission(models.robot, job.goal_pose)
        )
        scene = self.subscribe_latest(topics.SCENE)
        GoalPublisher(
            self,
            (JobType.ASK, JobType.GO),
            lambda job: questions.get_mission(job) or goal_poses.get_mission(job),
            scene,
        )
        ResultPublisher(self, goal_poses.get_mission, scene)


if __name__ == "__main__":
    run_node(NavigationPolicyNode)
