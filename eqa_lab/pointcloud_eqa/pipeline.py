"""Trains a model after its dependencies, and skips the models that are already trained."""

import sys

from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.train_answerer import train_answerer
from eqa_lab.pointcloud_eqa.train_images import IMAGE_ENCODER_VARIANTS, train_image_encoder
from eqa_lab.pointcloud_eqa.train_navigator import train_navigator
from eqa_lab.pointcloud_eqa.train_pointnet import train_pointnet
from eqa_lab.training.distributed import join_process_group
from eqa_nav.errors import ParameterError
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointMetadata
from eqa_nav.pointcloud_eqa.model_names import (
    ANSWERERS,
    LEARNED_NAVIGATORS,
    NAVIGATORS,
    UNWEIGHTED_PREFIX,
    get_encoder_names,
)

PRIMARY_NAVIGATOR = "M+PC+Q"
_TRAINERS = {
    "pointnet": train_pointnet,
    **dict.fromkeys(IMAGE_ENCODER_VARIANTS, train_image_encoder),
    **dict.fromkeys(ANSWERERS, train_answerer),
    **dict.fromkeys(LEARNED_NAVIGATORS, train_navigator),
}


def list_navigators(experiment: Experiment) -> tuple[str, ...]:
    """Return the learned navigators in the navigation table of `experiment`."""
    return (
        LEARNED_NAVIGATORS
        if experiment.preset.whole_table
        else (*NAVIGATORS, UNWEIGHTED_PREFIX + PRIMARY_NAVIGATOR)
    )


def list_models(experiment: Experiment) -> list[str]:
    """Return all model names, starting with those that `PRIMARY_NAVIGATOR` needs."""
    primary_models = ["pointnet", experiment.preset.judge, PRIMARY_NAVIGATOR]
    return list(
        dict.fromkeys(
            [*primary_models, *IMAGE_ENCODER_VARIANTS, *ANSWERERS, *list_navigators(experiment)]
        )
    )


def ensure_trained(experiment: Experiment, name: str) -> CheckpointMetadata:
    """Train the model `name` if it is missing, and return its validated metadata."""
    if experiment.workers.shard[1] > 1:
        raise ParameterError(
            "--shard applies only to `dataset` and `eval`. Use --scheduler, or torchrun."
        )
    process_group = join_process_group()
    with process_group.run_leader_first():
        _ = experiment.dataset
    needs_selection = name in LEARNED_NAVIGATORS and experiment.preset.candidates > 1
    for dependency in (*get_encoder_names(name), *[experiment.preset.judge] * needs_selection):
        ensure_trained(experiment, dependency)
    is_missing = not experiment.checkpoints.get_path(name).exists()
    # Every process must check for the file before the leader writes it.
    process_group.wait_for_all()
    if is_missing:
        if process_group.is_leader:
            print(f"Training {name}", file=sys.stderr)
        _TRAINERS[name](experiment, name)
        process_group.wait_for_all()
    return experiment.checkpoints.read_metadata(name, **experiment.get_expected_metadata(name))
