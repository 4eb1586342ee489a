"""`eqa-nav eval eqa` with the point-cloud paper's protocol, on the fixed question set."""

import itertools
from argparse import Namespace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from eqa_lab.eqa.episodes import EqaTask, generate_eqa_tasks
from eqa_lab.eqa.scene_episodes import generate_scene_tasks, hash_scenes
from eqa_lab.eqa.summary import format_eqa_summary
from eqa_lab.eqa.visibility import find_best_view
from eqa_lab.evaluation.runner import Record, get_first_seed, run_episodes
from eqa_lab.pointcloud_eqa.discrete_environment import open_environment
from eqa_lab.pointcloud_eqa.generation import create_episode
from eqa_lab.pointcloud_eqa.rollout import EqaTrial, PolicyEvaluator
from eqa_lab.pointcloud_eqa.row_selection import create_policy_evaluator
from eqa_lab.pointcloud_eqa.summary import summarize_paper_metrics
from eqa_lab.reports.summary import report_evaluation
from eqa_nav.errors import ParameterError
from eqa_nav.pointcloud_eqa.actions import DiscreteAction
from eqa_nav.settings import Settings


def _evaluate_task(agent: PolicyEvaluator, task: EqaTask, evidence_path: Path) -> Record:
    environment = open_environment(task.scene, task.split, agent.agent_config)
    target = task.question.target
    assert target
    view = environment.expert.find_best_view(target) or find_best_view(environment.truth, target)
    start_pose = environment.snap_to_floor(task.start)
    path = (view and environment.expert.find_path(start_pose, view.pose)) or (
        (start_pose,),
        (DiscreteAction.STOP,),
    )
    episode = create_episode(environment, str(task.index), task.question, view, path)
    return agent.score_trial(EqaTrial(episode, task.blind_answer), evidence_path)


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Evaluate one policy at one `--start` distance."""
    if arguments.kinds != "paper":
        raise ParameterError(
            f"The paper's starts and navigators require --kinds paper, got {arguments.kinds!r}."
        )
    agent = create_policy_evaluator(arguments, settings)
    first_seed = get_first_seed(arguments)
    task_stream = (
        generate_scene_tasks(arguments.scene)
        if arguments.scene
        else generate_eqa_tasks(first_seed, arguments.split)
    )
    requested_tasks = itertools.islice(task_stream, arguments.episodes)
    selected_tasks = list(
        tqdm(requested_tasks, "Choosing questions", arguments.episodes, leave=False)
    )
    key = agent.build_run_key() | {
        "homes": hash_scenes(arguments.scene) if arguments.scene else first_seed
    }
    name = f"eqa-{agent.policy.lower()}-{arguments.start}"
    evaluation = run_episodes(arguments, name, key, selected_tasks, partial(_evaluate_task, agent))
    metadata = {"policy": agent.policy, "answerer": agent.answerer, "start": arguments.start}
    summary = metadata | summarize_paper_metrics(evaluation.records)
    report_evaluation(arguments, evaluation, [summary], format_eqa_summary(summary))
