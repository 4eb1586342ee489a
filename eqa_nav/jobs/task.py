"""A household task as a robot job."""

from collections.abc import Sequence
from contextlib import suppress

from eqa_nav.answering.evidence import JobResult, render_job_result
from eqa_nav.job import Answer, AnswerStatus, DetectionTargets, Job, JobType
from eqa_nav.jobs.mission import Mission
from eqa_nav.mapping.scene import Scene, ViewProvider
from eqa_nav.navigation.script import Script, Situation
from eqa_nav.robot import Robot
from eqa_nav.tasks.execution_backends import GroundTruthBackend, ObjectFetcher, PerceptionBackend
from eqa_nav.tasks.executor import TaskExecutor
from eqa_nav.tasks.goal_parser import AmbiguousGoalError, parse_task
from eqa_nav.tasks.object_search import get_detector_label
from eqa_nav.tasks.object_types import get_member_types
from eqa_nav.tasks.offline_planning import list_required_types
from eqa_nav.tasks.planner_interface import DecisionType, Utterance
from eqa_nav.tasks.task import TaskName
from eqa_nav.tasks.tokenizer import tokenize_utterance

_KITCHEN_TOOL_TYPES = (
    "Sink CoffeeMachine Toaster Microwave Fridge StoveBurner Knife Mug Bowl Pot Plate"
)
_OUTCOMES = {
    DecisionType.DONE: "done",
    DecisionType.REFUSE: "impossible",
    DecisionType.ASK: "unclear",
    None: "failed",
}


def _list_detection_types(dialog: Sequence[Utterance]) -> list[str]:
    with suppress(AmbiguousGoalError):
        task = parse_task(dialog)
        member_types = [
            object_type for name in task.params for object_type in get_member_types(name)
        ]
        is_placement = task.name in (TaskName.PUT_ON, TaskName.PUT_IN_ONE)
        return [
            *list_required_types(task),
            *member_types,
            *(["Fridge"] if is_placement else [*_KITCHEN_TOOL_TYPES.split(), "Cup"]),
        ]
    mentioned_types = [
        object_type
        for utterance in dialog
        for word in tokenize_utterance(utterance.text)
        for object_type in get_member_types(word)
    ]
    return [
        *mentioned_types,
        *_KITCHEN_TOOL_TYPES.split(),
        "Bread",
        "Lettuce",
        "Tomato",
        "Potato",
        "HousePlant",
    ]


class TaskMission(Mission):
    """Runs an executor on the mobile base."""

    job_type = JobType.TASK

    def __init__(
        self,
        dialog: Sequence[Utterance],
        robot: Robot,
        executor: TaskExecutor,
        fetch_objects: ObjectFetcher | None = None,
    ) -> None:
        """With `fetch_objects`, objects come from the simulator and the detector is disabled."""
        self.text = " ".join(utterance.text for utterance in dialog)
        names = tuple(dict.fromkeys(map(get_detector_label, _list_detection_types(dialog))))
        self.detection_targets = (
            DetectionTargets(detect=False) if fetch_objects else DetectionTargets(names)
        )
        self._robot = robot
        self._executor = executor
        self._fetch_objects = fetch_objects
        self._has_finished = False

    @property
    def warning(self) -> str:
        """A message naming the appliances that may still be on, or ""."""
        return self._executor.warning

    @property
    def plan_lines(self) -> list[str]:
        """The steps so far, for display."""
        return self._executor.plan_lines

    def run_script(self, state: Situation) -> Script:
        """Execute the task and return the termination reason."""
        robot = self._robot
        fetch_objects = self._fetch_objects
        termination_reason = yield from self._executor.run_task(
            GroundTruthBackend(robot, state, fetch_objects)
            if fetch_objects
            else PerceptionBackend(robot, state)
        )
        self._has_finished = True
        return termination_reason

    def build_result(self, job: Job, scene: Scene | None, views: ViewProvider) -> JobResult:
        """Return the task's outcome, with the termination reason as its explanation."""
        decision_type = self._executor.final_decision_type if self._has_finished else None
        is_done = decision_type is DecisionType.DONE
        status = AnswerStatus.SUCCEEDED if is_done else AnswerStatus.UNSUCCESSFUL
        note = job.note if self._has_finished else f"I stopped: {job.note}. {self.warning}".strip()
        answer = Answer(job.job_id, self.text, _OUTCOMES[decision_type], 1.0, note, status)
        return render_job_result(answer, scene)
