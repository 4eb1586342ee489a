"""Checks that the mission runner applies to every job type."""

import math
from unittest.mock import Mock

import pytest
from support.box_scenes import SMALL_IMAGE_SETTINGS, NullDetector, create_room_simulator

from eqa_lab.episode_runner import run_episode
from eqa_lab.tasks.teleport_execution import make_local_callbacks
from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D
from eqa_nav.job import AnswerStatus
from eqa_nav.jobs.go_to_pose import GoToPoseMission
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.jobs.question import QuestionModels
from eqa_nav.jobs.route import RouteMission
from eqa_nav.jobs.task import TaskMission
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.navigation.script import go_and_look
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings, TaskParameters
from eqa_nav.tasks.executor import TaskExecutor
from eqa_nav.tasks.planner_factory import make_planner
from eqa_nav.tasks.planner_interface import Conversation
from eqa_nav.tasks.prompts import parse_dialog

LEVEL_CAMERA_SETTINGS = Settings(SMALL_IMAGE_SETTINGS | {"camera_tilt": 0.0, "camera_fov": 1.0})
ROBOT = LEVEL_CAMERA_SETTINGS[Robot]


def drive_forward(robot, question, state):
    yield from go_and_look(state, Pose2D(1.0), "driving")
    return "done"


def create_task_mission():
    dialog = parse_dialog("Make coffee")
    planner = make_planner(TaskParameters(), Conversation(dialog), lambda: None)
    callbacks = make_local_callbacks(planner, Mock(), lambda _: "")
    return TaskMission(dialog, ROBOT, TaskExecutor(dialog, callbacks, TaskParameters(), False))


MISSION_FACTORIES = {
    "user_policy": lambda: QuestionModels(
        LEVEL_CAMERA_SETTINGS, policy=drive_forward
    ).create_mission("What color is the sofa?"),
    "route": lambda: RouteMission("the end", Mock(), ROBOT),
    "task": create_task_mission,
    "go_to_pose": lambda: GoToPoseMission(ROBOT, Pose2D(1.0)),
}


@pytest.mark.parametrize("create_mission", MISSION_FACTORIES.values(), ids=MISSION_FACTORIES)
def test_no_mission_drives_when_camera_sees_no_floor(create_mission):
    settings = LEVEL_CAMERA_SETTINGS
    pipeline = JobPipeline(settings, SceneMemory(settings, NullDetector()))
    episode = run_episode(create_room_simulator(robot=ROBOT), pipeline, ROBOT, create_mission())
    assert "tilt it down" in episode.answer.explanation
    assert episode.answer.status is not AnswerStatus.SUCCEEDED
    assert episode.path_m == 0


def test_go_to_pose_rejects_non_finite_goal():
    with pytest.raises(ParameterError, match="not finite"):
        GoToPoseMission(ROBOT, Pose2D(math.nan))
