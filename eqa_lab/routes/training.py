"""Trains Plann3r's planner and controller on rendered examples."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import tqdm

from eqa_lab.routes.planner_loss import compute_planner_loss
from eqa_lab.routes.training_data import TRAINING_PATCH_GRID, encode_examples
from eqa_lab.training.distributed import join_process_group
from eqa_lab.training.loop import TrainingMetrics, create_decay_schedule, find_best_epoch, fit_model
from eqa_nav.routes.controller_network import ControllerNetwork, compute_controller_loss
from eqa_nav.routes.network_weights import load_route_weights
from eqa_nav.routes.planner_network import PlannerNetwork
from eqa_nav.routes.propagation import PROPAGATION_WINDOW_SIZE
from eqa_nav.storage.cache import get_cached_directory

_MAX_VALIDATION_EXAMPLES = 256  # For the planner, evenly spaced.
_REDUCED_FRAME_COUNT = 3  # Frames per example in most planner batches.
_FULL_WINDOW_PROBABILITY = 0.05  # Of a planner batch with all nine frames.
_MIRROR_SIGNS = np.array([-1, 1, 1, 1], np.float32)
_PLANNER_BATCH_SIZE = 4  # For training.
_PLANNER_LEARNING_RATE = 2e-3  # Peak value.
_CONTROLLER_BATCH_SIZE = 32  # For training.
_CONTROLLER_LEARNING_RATE = 1e-3  # Peak value.


class RouteExamples:
    """The training examples of several homes. Each home takes 25 MB of memory."""

    def __init__(self, directories: Sequence[Path], queries_only: bool = False) -> None:
        self.index = [
            (directory, row)
            for directory in directories
            for row, query in enumerate(_load_array(directory, "queries"))
            if query >= 0 or not queries_only
        ]

    def build_planner_batch(
        self,
        indices: Sequence[int],
        frame_count: int = PROPAGATION_WINDOW_SIZE,
        mirror: bool = False,
    ) -> list[Tensor]:
        """Return tokens, anchors, order, costs, points, and transforms from the anchor's camera.

        With a smaller `frame_count`, the first frame and the anchor's frame are kept and the others
        are sampled at random.
        """
        rows = []
        for directory, row in (self.index[i] for i in indices):
            anchor_slot, anchor_row, anchor_column = _load_array(directory, "anchors")[row]
            shuffled_slots = [0, anchor_slot, *torch.randperm(PROPAGATION_WINDOW_SIZE).tolist()]
            selected_slots = sorted(list(dict.fromkeys(shuffled_slots))[:frame_count])
            images, order, costs = (
                _load_array(directory, name)[row, selected_slots]
                for name in ("images", "order", "costs")
            )
            tokens = _load_tokens(directory)[images]
            anchor_slot = selected_slots.index(anchor_slot)
            points, cameras = (
                _load_array(directory, name)[images].astype(np.float32)
                for name in ("points", "cameras")
            )
            camera_from_anchor = np.linalg.solve(cameras, cameras[None, anchor_slot])
            if mirror and torch.rand(()) < 0.5:
                tokens, costs, points = (
                    array[:, :, ::-1] for array in (tokens, costs, points * _MIRROR_SIGNS[:3])
                )
                camera_from_anchor = camera_from_anchor * np.outer(_MIRROR_SIGNS, _MIRROR_SIGNS)
                anchor_column = costs.shape[2] - 1 - anchor_column
            rows.append(
                (
                    tokens,
                    np.array([anchor_slot, anchor_row, anchor_column]),
                    order,
                    costs,
                    points,
                    camera_from_anchor,
                )
            )
        tokens, *rest = _stack_rows(rows)
        return [tokens.float(), *rest]

    def build_controller_batch(
        self, indices: Sequence[int], predicted: Mapping[Path, NDArray], mirror: bool
    ) -> list[Tensor]:
        """Return images, costmaps and waypoints. With `mirror`, half are flipped horizontally."""
        rows = []
        for directory, row in (self.index[i] for i in indices):
            images = _load_array(directory, "contexts")[_load_array(directory, "queries")[row]]
            costs = (
                predicted[directory][row] if predicted else _load_array(directory, "costs")[row, 0]
            )
            waypoints = _load_array(directory, "waypoints")[row].astype(np.float32)
            if mirror and torch.rand(()) < 0.5:
                images = images[:, :, ::-1]
                costs = costs[:, ::-1]
                waypoints[:, 1::2] = -waypoints[:, 1::2]
            rows.append((images, TRAINING_PATCH_GRID.pad_costs(costs), waypoints))
        return _stack_rows(rows)


@cache
def _load_tokens(directory: Path) -> NDArray:
    return np.load(encode_examples(directory))


@cache
def _load_array(directory: Path, name: str) -> NDArray:
    return np.load(directory / f"{name}.npy")


def _stack_rows(rows: Sequence[tuple[NDArray, ...]]) -> list[Tensor]:
    columns = (np.array(column) for column in zip(*rows, strict=True))
    return [torch.from_numpy(column).to(join_process_group().device) for column in columns]


def _average_metrics(
    compute_terms: Callable[[list[int]], Mapping[str, Tensor]], indices: range, batch_size: int
) -> TrainingMetrics:
    batches = [list(indices[i : i + batch_size]) for i in range(0, len(indices), batch_size)]
    batch_totals = [
        {name: float(value) * len(batch) for name, value in compute_terms(batch).items()}
        for batch in batches
    ]
    return {
        name: sum(totals[name] for totals in batch_totals) / len(indices)
        for name in batch_totals[0]
    }


def train_planner(
    home_directories: Sequence[Path],
    validation_directories: Sequence[Path],
    epoch_count: int,
    output_directory: Path,
) -> tuple[nn.Module, TrainingMetrics]:
    """Return the planner at its best epoch, and that epoch's validation metrics."""
    torch.manual_seed(0)
    network = PlannerNetwork()
    train = RouteExamples(home_directories)
    validation = RouteExamples(validation_directories)

    def compute_terms(examples: RouteExamples, indices: list[int]) -> dict[str, Tensor]:
        frame_count = (
            _REDUCED_FRAME_COUNT
            if network.training and torch.rand(()) > _FULL_WINDOW_PROBABILITY
            else PROPAGATION_WINDOW_SIZE
        )
        batch = examples.build_planner_batch(indices, frame_count, network.training)
        output = network(*batch[:3])
        costs = batch[3]
        true_costs = costs[:, 0].flatten(1)
        selected_cost = true_costs.gather(1, output.costs[:, 0].flatten(1).argmin(1, keepdim=True))[
            :, 0
        ]
        # Extra meters for the cell with the lowest predicted cost, and for a random cell.
        regrets = {
            "regret": selected_cost - true_costs.amin(1),
            "blind_regret": true_costs.mean(1) - true_costs.amin(1),
        }
        losses = compute_planner_loss(output, batch[1], *batch[3:])
        return losses | {name: regret.mean() for name, regret in regrets.items()}

    sample = range(0, len(validation.index), len(validation.index) // _MAX_VALIDATION_EXAMPLES + 1)
    history = fit_model(
        network,
        lambda indices: compute_terms(train, indices),
        len(train.index),
        lambda: _average_metrics(lambda indices: compute_terms(validation, indices), sample, 2),
        create_decay_schedule(
            len(train.index),
            epoch_count,
            _PLANNER_BATCH_SIZE,
            _PLANNER_LEARNING_RATE,
            warmup=100,
            weight_decay=0.05,
            max_gradient=1.0,
        ),
        output_directory,
        {"homes": [home.name for home in home_directories]},
    )
    return network, history[find_best_epoch(history)]


def predict_costmaps(home_directories: Sequence[Path], weights_path: Path) -> dict[Path, NDArray]:
    """Run a trained planner on each home's queries. Results are cached per set of weights."""
    network = load_route_weights(PlannerNetwork(), weights_path).to(join_process_group().device)
    cache_key = f"predicted-{hashlib.sha256(weights_path.read_bytes()).hexdigest()[:12]}"
    costmaps = {}
    for home in tqdm(home_directories, "Predicting costmaps", mininterval=5):

        def write_costs(output_directory: Path, home: Path = home) -> None:
            examples = RouteExamples([home], queries_only=True)  # Queries are a home's first rows.
            with torch.inference_mode():
                inputs = (examples.build_planner_batch([i])[:3] for i in range(len(examples.index)))
                costs = [network(*batch)[0][0, 0].expm1().cpu().numpy() for batch in inputs]
            np.save(output_directory / "costs.npy", costs)

        costmaps[home] = np.load(
            get_cached_directory(str(home / cache_key), write_costs) / "costs.npy"
        )
    return costmaps


def train_controller(
    home_directories: Sequence[Path],
    validation_directories: Sequence[Path],
    epoch_count: int,
    output_directory: Path,
    predicted: Mapping[Path, NDArray],
    initial_network: nn.Module | None = None,
) -> tuple[nn.Module, TrainingMetrics]:
    """Train on ground-truth costmaps, or on `predicted` ones if it is not empty.

    Training continues from `initial_network` unless it is None.
    """
    torch.manual_seed(0)
    network = initial_network or ControllerNetwork()
    train = RouteExamples(home_directories, True)
    validation = RouteExamples(validation_directories, True)

    def compute_terms(examples: RouteExamples, indices: list[int]) -> dict[str, Tensor]:
        images, costs, target = examples.build_controller_batch(
            indices, predicted, network.training
        )
        waypoints = network(images, costs)
        bearing, true_bearing = (
            torch.atan2(points[:, -1, 1], points[:, -1, 0])
            for points in (waypoints.detach(), target)
        )
        return {
            "loss": compute_controller_loss(waypoints, target),
            "bearing_error": (bearing - true_bearing).cos().acos().mean(),
            "blind_bearing_error": true_bearing.abs().mean(),  # Baseline: drive straight.
        }

    history = fit_model(
        network,
        lambda indices: compute_terms(train, indices),
        len(train.index),
        lambda: _average_metrics(
            lambda indices: compute_terms(validation, indices), range(len(validation.index)), 64
        ),
        create_decay_schedule(
            len(train.index),
            epoch_count,
            _CONTROLLER_BATCH_SIZE,
            _CONTROLLER_LEARNING_RATE,
            warmup=20,
            weight_decay=0.05,
            max_gradient=2.0,
        ),
        output_directory,
        {"homes": [home.name for home in home_directories]},
    )
    return network, history[find_best_epoch(history)]
