"""`eqa-nav do`: executes tasks in a simulator, in one process, without ROS."""

import json
import sys
from argparse import Namespace
from dataclasses import replace
from functools import cached_property

from eqa_lab.arguments.tasks import apply_task_options
from eqa_lab.episode_runner import EpisodeRunner
from eqa_lab.output import create_output_directory, save_evidence
from eqa_lab.progress import ProgressPrinter
from eqa_lab.tasks.dialogue_file import DialogueRow, read_dialogues
from eqa_lab.tasks.teleport_execution import make_local_callbacks
from eqa_lab.view.command_integration import open_episode_runner
from eqa_nav.errors import EqaNavError, InputError
from eqa_nav.job import AnswerStatus
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.jobs.task import TaskMission
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.perception.detector import Detector
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.robot import Robot
from eqa_nav.settings import DetectorParameters, Settings, SimParameters, TaskParameters
from eqa_nav.tasks.executor import TaskExecutor, make_completed_future
from eqa_nav.tasks.goal_parser import AmbiguousGoalError, parse_task, try_parse_task
from eqa_nav.tasks.interaction import InteractionStatus
from eqa_nav.tasks.planner_factory import make_planner
from eqa_nav.tasks.planner_interface import Conversation, DecisionType
from eqa_nav.tasks.prompts import parse_dialog
from sim_bridge.household_factory import start_household_simulator
from sim_bridge.scenes import check_scene


def _prompt_user(question: str) -> str:
    """Ask `question` at the terminal. Return "" if standard input is not a terminal."""
    if not sys.stdin.isatty():
        return ""
    print(question, end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline()


def _validate_conversation(conversation: Conversation) -> None:
    """Raise before any scene is opened, unless the user can be asked for clarification."""
    try:
        parse_task(conversation.dialog)
    except AmbiguousGoalError:
        if not sys.stdin.isatty():
            raise


class _TaskSession:
    """Runs each task in a newly loaded scene. A row's action history is not applied to it."""

    def __init__(self, arguments: Namespace, settings: Settings) -> None:
        self._arguments = arguments
        self._settings = settings

    @cached_property
    def _detector(self) -> Detector:
        return create_detector(self._settings[DetectorParameters])

    def create_mission(self, conversation: Conversation) -> TaskMission:
        """Create the mission for `conversation` in the currently open simulator."""
        parameters = self._settings[TaskParameters]
        manipulator = self._manipulator
        planner = make_planner(
            parameters, replace(conversation, history=None), lambda: manipulator.observe().color
        )
        task_clients = make_local_callbacks(planner, manipulator, _prompt_user)
        confirm = parameters.confirm == "always"
        self._executor = TaskExecutor(conversation.dialog, task_clients, parameters, confirm)
        fetch_objects = (
            (lambda: make_completed_future(manipulator.get_object_states()))
            if parameters.objects == "known"
            else None
        )
        return TaskMission(
            conversation.dialog, self._settings[Robot], self._executor, fetch_objects
        )

    def run_task(self, row: DialogueRow, run_episode: EpisodeRunner) -> dict[str, object]:
        """Run the task in `row`, and return its output record."""
        settings = self._settings
        robot = self._settings[Robot]
        simulator, self._manipulator = start_household_simulator(settings[SimParameters], robot)
        mission = self.create_mission(row.conversation)
        pipeline = JobPipeline(settings, SceneMemory(settings, self._detector))
        try:
            episode = run_episode(simulator, pipeline, robot, mission, ProgressPrinter())
        except KeyboardInterrupt:
            print(f"Stopped. {mission.warning}".strip(), file=sys.stderr)
            raise
        executor = self._executor
        answer = episode.reply.answer
        if (
            self._arguments.text
            and executor.final_decision_type in (DecisionType.REFUSE, DecisionType.ASK)
            and not executor.sent_interactions
        ):
            raise InputError(answer.explanation)
        evidence_path = save_evidence(episode.reply, self._arguments.out)
        completed_steps = [
            attempt.step
            for attempt in executor.sent_interactions
            if attempt.effect.status is InteractionStatus.DONE
        ]
        return {
            "success": self._is_task_complete(row, answer.status is AnswerStatus.SUCCEEDED),
            "steps": [[step.action, step.object_type] for step in completed_steps],
            "failed_steps": len(executor.sent_interactions) - len(completed_steps),
            "message": answer.explanation,
            "objects": settings[TaskParameters].objects,
            "evidence": str(evidence_path),
            "path_m": round(episode.path_m, 2),
            "collisions": episode.collisions,
        }

    def _is_task_complete(self, row: DialogueRow, reported_success: bool) -> bool:
        """Check the goal in the built-in simulator; in any other, return `reported_success`."""
        from eqa_lab.tasks.goal_conditions import score_task
        from sim_bridge.household.simulator import HouseholdSimulator

        task = row.task or try_parse_task(self._executor.dialog)
        if task is None or not isinstance(self._manipulator, HouseholdSimulator):
            return reported_success
        return not score_task(self._manipulator.household_state, task).unmet_count


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Execute each task. An invalid row of a file is reported, and the other rows still run."""
    settings = apply_task_options(arguments, settings)
    rows = (
        read_dialogues(arguments.dialogues)
        if arguments.dialogues
        else [DialogueRow(Conversation(parse_dialog(arguments.text)))]
    )
    check_scene(settings[SimParameters].scene)
    create_output_directory(arguments.out)
    session = _TaskSession(arguments, settings)
    with open_episode_runner(
        arguments, settings, lambda text: session.create_mission(Conversation(parse_dialog(text)))
    ) as run_episode:
        for row in rows:
            try:
                _validate_conversation(row.conversation)
            except EqaNavError as error:
                if not arguments.dialogues:
                    raise
                record: dict = {
                    "success": False,
                    "steps": [],
                    "message": f"{row.source_location}{error}",
                }
            else:
                record = session.run_task(row, run_episode)
            steps = [f"  {action} {object_type}" for action, object_type in record["steps"]]
            result_text = f"{record['message']}\n  success: {'yes' if record['success'] else 'no'}"
            print(
                json.dumps(record) if arguments.json else "\n".join([*steps, result_text]),
                flush=True,
            )
