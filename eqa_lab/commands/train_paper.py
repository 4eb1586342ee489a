"""`eqa-nav train pointnet|resnet|answerer|navigator|paper`: the point-cloud paper's models."""

import json
from argparse import Namespace

from eqa_lab.commands.table import print_tables
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.pipeline import ensure_trained, list_models, list_navigators
from eqa_lab.pointcloud_eqa.tables import TABLE_BUILDERS
from eqa_lab.training.distributed import join_process_group, leave_process_group
from eqa_nav.pointcloud_eqa.model_names import (
    ANSWERERS,
    LEARNED_NAVIGATORS,
    resolve_answerer_name,
    resolve_navigator_name,
)
from eqa_nav.settings import Settings


def _select_model_names(arguments: Namespace, experiment: Experiment) -> list[str]:
    match arguments.model:
        case "paper":
            return list_models(experiment)
        case "answerer":
            return [resolve_answerer_name(name) for name in arguments.names or ANSWERERS]
        case "navigator":
            return [
                resolve_navigator_name(name, LEARNED_NAVIGATORS)
                for name in arguments.names or list_navigators(experiment)
            ]
    return [arguments.model]


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Train the missing models. Print their validation metrics or, for `paper`, the tables."""
    experiment = Experiment(arguments, settings)
    for name in _select_model_names(arguments, experiment):
        metrics = ensure_trained(experiment, name).figures
        if arguments.model != "paper" and join_process_group().is_leader:
            row = {"model": name, "weights": str(experiment.checkpoints.get_path(name)), **metrics}
            text = "\n  ".join(f"{key}: {value}" for key, value in row.items())
            print(json.dumps(row) if arguments.json else text, flush=True)
    if leave_process_group() and arguments.model == "paper":
        print_tables(experiment, list(TABLE_BUILDERS), arguments.json)
