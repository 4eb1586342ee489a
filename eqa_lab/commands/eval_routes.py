"""`eqa-nav eval routes`: Plann3r's four tasks, one episode of each in every home."""

import hashlib
from argparse import Namespace
from functools import partial

from eqa_lab.evaluation.confidence_intervals import bootstrap_mean
from eqa_lab.evaluation.runner import Record, get_first_seed, run_episodes
from eqa_lab.reports.summary import report_evaluation
from eqa_lab.routes.protocol import ROUTE_TASKS
from eqa_lab.routes.scoring import RouteMethod, score_route_task
from eqa_nav.routes.network_weights import find_route_weights
from eqa_nav.settings import RouteParameters, Settings

_METRIC_KEYS = {"success_rate": "success", "spl": "spl", "sspl": "sspl"}


def _summarize_records(records: list[Record]) -> Record:
    summary: Record = {"episodes": len(records)}
    for name, key in _METRIC_KEYS.items():
        summary[name], summary[f"{name}_interval"] = bootstrap_mean(
            [record[key] for record in records]
        )
    summary["collided"] = sum(record["collisions"] > 0 for record in records) / len(records)
    summary["stopped"] = sum(record["outcome"] == "arrived" for record in records) / len(records)
    return summary


def _format_summary(summary: Record) -> str:
    metrics = (
        "{} {:.2f} ({:.2f} to {:.2f})".format(key, summary[name], *summary[f"{name}_interval"])
        for name, key in _METRIC_KEYS.items()
    )
    return f"  {summary['task']:<9}{summary['episodes']:>4} episodes  {'  '.join(metrics)}"


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Evaluate one planner, controller and localizer."""
    first_seed = get_first_seed(arguments)
    task_names = [name for name in ROUTE_TASKS if name in (arguments.task or ROUTE_TASKS)]
    planner = arguments.planner or settings[RouteParameters].route_planner
    default_controller = settings.values.get(
        "route_controller", "learned" if planner == "learned" else "arcs"
    )
    metadata = {"planner": planner, "controller": arguments.controller or default_controller}
    settings = settings.with_overrides(
        route_planner=planner, route_controller=metadata["controller"]
    )
    weights_directory = settings[RouteParameters].route_weights
    weight_paths = [
        find_route_weights(component, weights_directory)
        for component, implementation in metadata.items()
        if implementation == "learned"
    ]
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in weight_paths]
    method = RouteMethod(tuple(settings.values.items()), arguments.localizer, arguments.wrong_goal)
    metadata |= {"localizer": method.localizer, "wrong_goal": method.wrong_goal}
    seeds = range(first_seed, first_seed + arguments.episodes)
    evaluation = run_episodes(
        arguments,
        f"routes-{planner}-{method.localizer}",
        [settings.values, metadata, first_seed, arguments.split, task_names, digests],
        [(seed, arguments.split, name) for seed in seeds for name in task_names],
        partial(score_route_task, method),
    )
    summaries = [
        {
            "task": name,
            **metadata,
            **_summarize_records(
                [record for record in evaluation.records if record["task"] == name]
            ),
        }
        for name in task_names
        if any(record["task"] == name for record in evaluation.records)  # A shard may lack a task.
    ]
    title = "Planner {planner}, controller {controller}, localiser {localizer}".format(**metadata)
    title += ", sent to the wrong goal" * method.wrong_goal + "; with 90% intervals"
    report_evaluation(
        arguments, evaluation, summaries, "\n".join([title, *map(_format_summary, summaries)])
    )
