"""`eqa-nav train route-planner` and `route-controller`. Both resume an interrupted run."""

import hashlib
import json
from argparse import Namespace
from functools import partial

from eqa_lab.evaluation.workers import map_in_parallel
from eqa_lab.output import create_output_directory
from eqa_lab.routes.training import predict_costmaps, train_controller, train_planner
from eqa_lab.routes.training_data import encode_examples, render_examples
from eqa_lab.training.distributed import join_process_group
from eqa_nav.errors import ParameterError
from eqa_nav.routes.network_weights import (
    find_route_weights,
    get_route_weights_filename,
    save_route_weights,
)
from eqa_nav.settings import RouteParameters, Settings
from eqa_nav.storage.atomic_write import write_atomically
from sim_bridge.splits import FIRST_SEED_BY_SPLIT

_TRAINING_HOMES_PER_VALIDATION_HOME = 15


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Render the missing examples, train, and write the weights to OUT/routes."""
    if min(arguments.homes, arguments.epochs, arguments.queries) < 1:
        raise ParameterError(
            f"--homes, --epochs and --queries must each be at least 1, got {arguments.homes}, "
            f"{arguments.epochs} and {arguments.queries}."
        )
    output_directory = create_output_directory(arguments.out / "routes")
    process_group = join_process_group()
    epoch_count = arguments.epochs
    uses_predicted_costmaps = (
        arguments.network == "controller" and arguments.costmaps == "predicted"
    )
    parameters = settings[RouteParameters]
    planner_path = (
        output_directory / get_route_weights_filename("planner")
        if uses_predicted_costmaps
        else None
    )
    if planner_path and process_group.is_leader and not planner_path.exists():
        source_path = find_route_weights("planner", parameters.route_weights)
        write_atomically(planner_path, source_path.read_bytes())
    seeds_and_splits = [
        (FIRST_SEED_BY_SPLIT["train"] + index, "train") for index in range(arguments.homes)
    ]
    seeds_and_splits += [
        (FIRST_SEED_BY_SPLIT["validation"] + index, "validation")
        for index in range(arguments.homes // _TRAINING_HOMES_PER_VALIDATION_HOME + 1)
    ]
    with process_group.run_leader_first():
        render_home = partial(render_examples, output_directory / "examples", arguments.queries)
        home_directories = map_in_parallel(
            render_home, seeds_and_splits, arguments.workers, "Rendering homes"
        )
        if arguments.network == "planner" or planner_path:
            map_in_parallel(
                partial(encode_examples, model=parameters.route_encoder),
                home_directories,
                arguments.workers,
                "Encoding homes",
            )
        predicted_costmaps = (
            predict_costmaps(home_directories, planner_path) if planner_path else {}
        )
    training_homes = home_directories[: arguments.homes]
    validation_homes = home_directories[arguments.homes :]
    if arguments.network == "planner":
        network, metrics = train_planner(
            training_homes, validation_homes, epoch_count, output_directory / "planner"
        )
    else:
        network, metrics = train_controller(
            training_homes, validation_homes, epoch_count, output_directory / "controller-true", {}
        )
    if planner_path:
        checkpoint_directory = (
            output_directory
            / f"controller-{hashlib.sha256(planner_path.read_bytes()).hexdigest()[:12]}"
        )
        network, metrics = train_controller(
            training_homes,
            validation_homes,
            epoch_count,
            checkpoint_directory,
            predicted_costmaps,
            network,
        )
    if process_group.is_leader:
        save_route_weights(
            network, path := output_directory / get_route_weights_filename(arguments.network)
        )
        text = ", ".join(f"{name} {value:.3f}" for name, value in metrics.items())
        text = f"{path}\n  validation: {text}\n  Use it with --set route_weights={output_directory}"
        print(json.dumps({"weights": str(path), **metrics}) if arguments.json else text)
