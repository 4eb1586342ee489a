"""`eqa-nav train head`: renders training homes, caching each, and fits the detector's head."""

import json
from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqa_lab.evaluation.workers import map_in_parallel
from eqa_lab.output import create_numbered_file, create_output_directory
from eqa_lab.training.head_dataset import generate_home_examples
from eqa_nav.errors import ParameterError
from eqa_nav.perception.detector import OwlDetector, prepare_model
from eqa_nav.settings import DetectorParameters, Settings
from eqa_nav.storage.cache import get_cached_directory
from sim_bridge.splits import FIRST_SEED_BY_SPLIT

_TRAINING_HOMES_PER_VALIDATION_HOME = 8
_FIRST_TRAINING_SEED = FIRST_SEED_BY_SPLIT["train"]
_FIRST_VALIDATION_SEED = FIRST_SEED_BY_SPLIT["validation"] + 100
_get_detector = cache(OwlDetector)


def _load_examples(parameters: DetectorParameters, seed: int) -> dict[str, NDArray]:
    def write_examples(directory: Path) -> None:
        arrays: dict[str, Any] = generate_home_examples(seed, _get_detector(parameters))
        np.savez(directory / "examples.npz", **arrays)

    cache_path = (
        prepare_model(parameters.detector_model)
        / f"head-examples-{parameters.detector_patches}"
        / str(seed)
    )
    return dict(np.load(get_cached_directory(str(cache_path), write_examples) / "examples.npz"))


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Train the classifier head, and print its metrics on the validation homes."""
    from eqa_lab.training.head_fit import compute_mean_average_precisions, fit_head

    if arguments.homes < 1:
        raise ParameterError(f"--homes must be at least 1, got {arguments.homes}.")
    parameters = settings.with_overrides(detector_threads=1)[DetectorParameters]
    output_directory = create_output_directory(arguments.out)
    prepare_model(parameters.detector_model)
    validation_seeds = range(
        _FIRST_VALIDATION_SEED,
        _FIRST_VALIDATION_SEED + arguments.homes // _TRAINING_HOMES_PER_VALIDATION_HOME + 1,
    )
    seeds = [
        *validation_seeds,
        *range(_FIRST_TRAINING_SEED, _FIRST_TRAINING_SEED + arguments.homes),
    ]
    examples_by_home = map_in_parallel(
        partial(_load_examples, parameters), seeds, arguments.workers, "Homes"
    )
    validation, training = (
        {
            key: np.concatenate([examples[key] for examples in split_examples])
            for key in examples_by_home[0]
        }
        for split_examples in (
            examples_by_home[: len(validation_seeds)],
            examples_by_home[len(validation_seeds) :],
        )
    )
    head = fit_head(parameters.detector_model, training, validation)
    path = create_numbered_file(output_directory, "head", ".safetensors")
    head.save_weights(path)
    metrics = {
        "weights": str(path),
        "boxes": len(training["label"]),
        **compute_mean_average_precisions(head, validation),
    }
    print(
        json.dumps(metrics)
        if arguments.json
        else "\n".join(f"{key}: {value}" for key, value in metrics.items())
    )
