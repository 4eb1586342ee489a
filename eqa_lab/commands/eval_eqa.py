"""`eqa-nav eval eqa`: runs the fixed episode set in parallel, resuming an interrupted run."""

import importlib
import itertools
from argparse import Namespace
from functools import partial

from tqdm import tqdm

from eqa_lab.eqa.episodes import generate_eqa_tasks, generate_extended_tasks
from eqa_lab.eqa.scene_episodes import generate_scene_tasks, hash_scenes
from eqa_lab.eqa.scoring import score_task
from eqa_lab.eqa.summary import format_eqa_summary, summarize_eqa_records
from eqa_lab.evaluation.runner import get_first_seed, run_episodes
from eqa_lab.reports.summary import report_evaluation
from eqa_nav.jobs.policy_factory import is_search_policy
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.settings import DetectorParameters, PolicyParameters, Settings


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Evaluate one policy, or delegate to an external benchmark's or the paper's protocol."""
    if arguments.policy:
        settings = settings.with_overrides(policy=arguments.policy)
    settings = Settings({"detector_threads": 1} | settings.values)
    policy = settings[PolicyParameters].policy
    first_seed = get_first_seed(arguments)
    uses_paper_protocol = arguments.start != "random" or not is_search_policy(policy)
    if arguments.benchmark or uses_paper_protocol:
        module_name = "eval_benchmark" if arguments.benchmark else "eval_paper"
        importlib.import_module(f"eqa_lab.commands.{module_name}").run_command(arguments, settings)
        return
    create_detector(settings[DetectorParameters])
    if arguments.scene:
        task_stream = generate_scene_tasks(arguments.scene, arguments.kinds)
    else:
        task_stream = (
            generate_eqa_tasks if arguments.kinds == "paper" else generate_extended_tasks
        )(first_seed, arguments.split)
    requested_tasks = itertools.islice(task_stream, arguments.episodes)
    selected_tasks = list(
        tqdm(requested_tasks, "Choosing questions", arguments.episodes, leave=False)
    )
    key = [
        settings.values,
        first_seed,
        arguments.split,
        arguments.kinds,
        arguments.scene and hash_scenes(arguments.scene),
    ]
    evaluate_task = partial(score_task, settings, arguments.detections)
    evaluation = run_episodes(
        arguments, f"eqa-{policy.lower()}", key, selected_tasks, evaluate_task
    )
    summary = {"policy": policy, **summarize_eqa_records(evaluation.records)}
    report_evaluation(arguments, evaluation, [summary], format_eqa_summary(summary))
