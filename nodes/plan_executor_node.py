#!/usr/bin/env python3
"""Drives to each step's object, and delegates the step to a manipulator or a person."""

from std_msgs.msg import String

from eqa_nav.errors import ParameterError
from eqa_nav.job import Job, JobType
from eqa_nav.jobs.task import TaskMission
from eqa_nav.robot import Robot
from eqa_nav.ros import topics
from eqa_nav.ros.mission_transport import serve_missions
from eqa_nav.ros.node import StageNode, run_node
from eqa_nav.ros.task_clients import TaskClients
from eqa_nav.settings import TaskParameters
from eqa_nav.tasks.executor import TaskExecutor
from eqa_nav.tasks.prompts import parse_dialog


class PlanExecutorNode(StageNode):
    """Runs household task jobs."""

    def __init__(self) -> None:
        super().__init__("plan_executor")
        self._robot = self.declare_group(Robot)
        self._task_parameters = self.declare_group(TaskParameters)
        self._task_clients = TaskClients(self, self._task_parameters)
        self._get_mission = serve_missions(self, JobType.TASK, self._create_mission)
        self._plan_publisher = self.create_publisher(String, "task_plan", topics.LATCHED_QOS)
        self._task_mission: TaskMission | None = None
        self._published_plan = ""
        self.create_typed_subscription(topics.JOB, self._handle_job)

    def stop_work(self) -> None:
        """Log the mission's warning about appliances left on, and cancel pending requests."""
        if self._task_mission and self._task_mission.warning:
            self.get_logger().warning(self._task_mission.warning)
        self._task_clients.cancel_requests()

    def _create_mission(self, job: Job) -> TaskMission:
        dialog = parse_dialog(job.text)
        task_parameters = self._task_parameters
        if task_parameters.objects == "known" and not self._task_clients.has_object_service():
            raise ParameterError(
                "objects:=known requires a simulator that was started with household:=true."
            )
        requires_confirmation = task_parameters.confirm == "always" or (
            task_parameters.confirm == "auto" and not self.simulated
        )
        executor = TaskExecutor(
            dialog,
            self._task_clients.create_job_callbacks(job.job_id),
            task_parameters,
            requires_confirmation,
        )
        return TaskMission(
            dialog,
            self._robot,
            executor,
            self._task_clients.fetch_objects if task_parameters.objects == "known" else None,
        )

    def _handle_job(self, job: Job) -> None:
        mission = self._get_mission(job)
        if self._task_mission and mission is not self._task_mission:
            self.stop_work()
        self._task_mission = mission if isinstance(mission, TaskMission) else None
        if (
            self._task_mission
            and (plan_text := "\n".join(self._task_mission.plan_lines)) != self._published_plan
        ):
            self._published_plan = plan_text
            self._plan_publisher.publish(String(data=plan_text))


if __name__ == "__main__":
    run_node(PlanExecutorNode)
