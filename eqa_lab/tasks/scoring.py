"""Runs one case with one planner and builds its record."""

from copy import deepcopy
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from eqa_lab.tasks.cases import EdhCase, TaskCase, TaskTrial
from eqa_lab.tasks.metrics import Record, compare_plans
from eqa_lab.tasks.teleport_execution import (
    compute_expert_steps,
    make_local_callbacks,
    run_with_teleport,
)
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from eqa_nav.settings import ORACLE_PLANNER_NAMES, DetectorParameters, Settings, TaskParameters
from eqa_nav.tasks.executor import TaskExecutor
from eqa_nav.tasks.goal_parser import try_parse_task
from eqa_nav.tasks.interaction import Interaction, InteractionStatus
from eqa_nav.tasks.planner_factory import ScriptedPlanner, make_planner
from eqa_nav.tasks.planner_interface import DecisionType, HouseholdPlanner, RefusalReason
from eqa_nav.tasks.task import HouseholdTask
from sim_bridge.household.simulated_object import SimulatedObject

if TYPE_CHECKING:
    from eqa_nav.perception.detector import Detector

_RESNET_INPUT_PX = 224  # Image width that ResNet-50 was trained on.


def reduce_camera_resolution(robot: Robot) -> Robot:
    """Return `robot` with ResNet-50's image width, for runs without driving."""
    return replace(
        robot,
        image_width=_RESNET_INPUT_PX,
        image_height=_RESNET_INPUT_PX * robot.image_height // robot.image_width,
    )


@lru_cache(1)
def _prepare_case(
    case: TaskCase | EdhCase, robot: Robot
) -> tuple[TaskTrial, list[Interaction], dict[str, SimulatedObject], Pose2D]:
    """Return the trial, ground-truth plan, initial objects and pose, cached across planners."""
    trial = case.prepare_trial(robot)
    simulator = trial.simulator
    ground_truth = (
        compute_expert_steps(simulator, trial.ground_truth)
        if isinstance(trial.ground_truth, HouseholdTask)
        else trial.ground_truth
    )
    return trial, list(ground_truth), deepcopy(simulator.household_state.objects), simulator.pose


def score_case(settings: Settings, case: TaskCase | EdhCase, evidence_path: Path) -> Record:
    """Run `case` and return its record.

    A goal that holds initially is not a success, so an empty plan never succeeds.
    """
    parameters = settings[TaskParameters]
    robot = settings[Robot]
    objects_known = parameters.objects == "known"
    trial, ground_truth, simulated_objects, start_pose = _prepare_case(
        case, reduce_camera_resolution(robot) if objects_known else robot
    )
    trial.simulator.restore_state(deepcopy(simulated_objects), start_pose)
    simulator = trial.simulator
    initial_score = trial.compute_score()
    callbacks = make_local_callbacks(_create_planner(parameters, trial, ground_truth), simulator)
    executor = TaskExecutor(trial.conversation.dialog, callbacks, parameters, confirm=False)
    driving_metrics: Record = {}
    if objects_known:
        termination_reason = run_with_teleport(
            executor, simulator, switch_off=isinstance(case, TaskCase)
        )
    else:
        termination_reason, driving_metrics = _run_with_driving(
            settings, trial, executor, evidence_path
        )
    final_score = trial.compute_score()
    plan = [(attempt.step.action, attempt.step.object_type) for attempt in executor.attempts]
    success = initial_score.unmet_count > 0 and not final_score.unmet_count
    return {
        "title": trial.title,
        "planner": parameters.task_planner,
        "execution": parameters.execution,
        "task": str(trial.task_name),
        "scene": trial.scene,
        "success": success,
        **(
            {}
            if success
            else {"cause": _classify_failure(trial, executor, initial_score.unmet_count)}
        ),
        "ending": termination_reason,
        "conditions": initial_score.total_count,
        "conditions_unmet_at_first": initial_score.unmet_count,
        "conditions_gained": initial_score.unmet_count - final_score.unmet_count,
        "failed_steps": sum(
            attempt.effect.status is not InteractionStatus.DONE for attempt in executor.attempts
        ),
        "steps": [
            [*step, attempt.effect.status]
            for step, attempt in zip(plan, executor.attempts, strict=True)
        ],
        **compare_plans(plan, [(step.action, step.object_type) for step in ground_truth]),
        **driving_metrics,
    }


def _create_planner(
    parameters: TaskParameters, trial: TaskTrial, ground_truth: list[Interaction]
) -> HouseholdPlanner:
    if parameters.task_planner not in ORACLE_PLANNER_NAMES:
        return make_planner(parameters, trial.conversation, lambda: trial.simulator.observe().color)
    by_id = parameters.task_planner == "coref_oracle" and parameters.objects == "known"
    return ScriptedPlanner(
        [step if by_id else replace(step, object_id="") for step in ground_truth]
    )


def _run_with_driving(
    settings: Settings, trial: TaskTrial, executor: TaskExecutor, evidence_path: Path
) -> tuple[str, Record]:
    from eqa_lab.episode_runner import run_episode
    from eqa_lab.reports.episode_map import save_episode_map
    from eqa_nav.jobs.pipeline import JobPipeline
    from eqa_nav.jobs.task import TaskMission
    from eqa_nav.mapping.memory import SceneMemory

    robot = settings[Robot]
    detector = _load_detector(settings[DetectorParameters])
    mission = TaskMission(trial.conversation.dialog, robot, executor)
    episode = run_episode(
        trial.simulator, JobPipeline(settings, SceneMemory(settings, detector)), robot, mission
    )
    Image.fromarray(episode.reply.evidence).save(evidence_path)
    save_episode_map(evidence_path, trial.simulator.truth, episode.poses)
    driving_metrics = {"path_m": round(episode.path_m, 1), "collisions": episode.collisions}
    return episode.reply.answer.explanation, driving_metrics


@cache
def _load_detector(parameters: DetectorParameters) -> "Detector":
    from eqa_nav.perception.detector_factory import create_detector

    return create_detector(parameters)


def _classify_failure(trial: TaskTrial, executor: TaskExecutor, initial_unmet_count: int) -> str:
    if not initial_unmet_count:
        return "goal held at the start"
    if (
        isinstance(trial.ground_truth, HouseholdTask)
        and try_parse_task(trial.conversation.dialog) != trial.ground_truth
    ):
        return "goal misread"
    if executor.final_decision_type is None:
        return "out of budget"
    if executor.final_decision_type is DecisionType.DONE:
        return "stopped too soon"
    if executor.refusal_reason is RefusalReason.OBJECT_NOT_FOUND:
        return "object not found"
    return "no way found"
