"""The shared training loop: seeded, resumable, logged to TensorBoard, and `torchrun`-aware."""

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from eqa_lab.output import create_output_directory
from eqa_lab.training.distributed import ProcessGroup, join_process_group
from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.storage.metadata_diff import describe_metadata_differences
from eqa_nav.storage.weights import open_weights, write_tensors

_FORMAT_VERSION = 1
_SAVE_INTERVAL_S = 120.0  # Maximum training time that is lost if the process is killed.
_FINAL_RATE_FRACTION = 0.1  # Of the initial learning rate, at the end of a decay schedule.
_RESTART_REMEDY = "Train in another directory, or delete this one."

LossFunction = Callable[[list[int]], Tensor | Mapping[str, Tensor]]
TrainingMetrics = dict[str, float]


@dataclass(frozen=True)
class TrainingSchedule:
    """The AdamW settings. With a `weight_decay` of 0, the optimizer is Adam.

    Field names are stored in the training state, and compared when a run resumes.
    """

    epochs: int
    batch_size: int  # over all processes together
    learning_rate: float
    seed: int = 0
    decay: float = 1.0  # multiplies the rate every `decay_every` batches
    decay_every: int = 1
    warmup: int = 0  # batches over which the rate rises from zero
    weight_decay: float = 0.0
    max_gradient: float = 0.0  # norm; 0 for no clipping
    chunk: int = 0  # maximum examples in one backward pass; 0 for no limit
    keep_every_epoch: bool = False  # else only the best epoch's weights stay on disk

    def compute_learning_rate(self, step: int) -> float:
        """Return the learning rate for the zero-based batch index `step`."""
        warmup_fraction = min((step + 1) / (self.warmup + 1), 1.0)
        return self.learning_rate * warmup_fraction * self.decay ** (step // self.decay_every)


def create_decay_schedule(
    example_count: int, epochs: int, batch_size: int, learning_rate: float, **schedule_options: Any
) -> TrainingSchedule:
    """Create a schedule whose rate decays exponentially to a tenth of `learning_rate`."""
    return TrainingSchedule(
        epochs,
        batch_size,
        learning_rate,
        decay=_FINAL_RATE_FRACTION ** (batch_size / max(example_count * epochs, batch_size)),
        **schedule_options,
    )


def get_epoch_weights_path(directory: Path, epoch: int) -> Path:
    """Return the path of the weights after the zero-based `epoch`."""
    return directory / f"epoch-{epoch:04d}.safetensors"


def read_epoch_weights(directory: Path, epoch: int) -> dict[str, Tensor]:
    """Read the weights after the zero-based `epoch`."""
    path = get_epoch_weights_path(directory, epoch)
    with open_weights(path, "a weights file of this run", "torch", _RESTART_REMEDY) as file:
        return file.read_tensors()


def find_best_epoch(history: list[TrainingMetrics]) -> int:
    """Return the epoch with the lowest validation loss."""
    return int(np.argmin([metrics["loss"] for metrics in history]))


def fit_model(
    model: nn.Module,
    compute_loss: LossFunction,
    example_count: int,
    validate_model: Callable[[], Mapping[str, float]],
    schedule: TrainingSchedule,
    directory: Path,
    identity: Mapping[str, Any] | None = None,
) -> list[TrainingMetrics]:
    """Train `model`, resuming from `directory`. Return each epoch's validation metrics.

    `compute_loss` takes indices below `example_count` and returns their mean loss, or named terms
    of which "loss" is minimized. It must put its inputs on `join_process_group().device`, where the
    model is moved. `validate_model` runs without gradients after each epoch; the model ends with
    the weights that gave its lowest "loss". Seed torch before building the model. `identity` holds
    any other JSON values that determine the result: if `directory` was started with different
    values, InputFileError is raised.
    """
    if example_count < 1:
        raise ParameterError(
            f"There is nothing to train {directory.name} on: "
            f"example_count is {example_count}. Use more data."
        )
    process_group = join_process_group()
    model.to(process_group.device)
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trainable, weight_decay=schedule.weight_decay, fused=True)
    run_config = {
        "format": _FORMAT_VERSION,
        "examples": example_count,
        **asdict(schedule),
        **(identity or {}),
    }
    # A finished run can be extended, unless its decay depends on the epoch count.
    del run_config["epochs"]
    state = _TrainingState(
        create_output_directory(directory) / "state.safetensors", model, optimizer, run_config
    )
    batch_count = math.ceil(example_count / schedule.batch_size)
    process_group.wait_for_all()
    if len(state.history) < schedule.epochs:
        from torch.utils.tensorboard import SummaryWriter  # Requires the `train` extra.

        writer = (
            SummaryWriter(str(directory), purge_step=state.step + 1)
            if process_group.is_leader
            else None
        )
        step_count = schedule.epochs * batch_count
        last_save_time = time.monotonic()
        steps = range(state.step, step_count)
        for step in tqdm(
            steps,
            directory.name,
            step_count,
            initial=state.step,
            mininterval=5,
            disable=not process_group.is_leader,
        ):
            epoch, batch_index = divmod(step, batch_count)
            order = np.random.default_rng([schedule.seed, epoch]).permutation(example_count)
            batch_indices = order[batch_index * schedule.batch_size :][
                : schedule.batch_size
            ].tolist()
            terms = _run_optimizer_step(
                model, optimizer, compute_loss, batch_indices, schedule, step, process_group
            )
            metrics = {f"train/{name}": value for name, value in terms.items()}
            state.step = step + 1
            epoch_ended = batch_index == batch_count - 1
            if epoch_ended:
                state.history.append(_run_validation(model, validate_model, process_group))
                metrics |= {f"validation/{key}": value for key, value in state.history[-1].items()}
            if writer is None:
                continue
            for name, value in metrics.items():
                writer.add_scalar(name, value, state.step)
            if epoch_ended or time.monotonic() - last_save_time > _SAVE_INTERVAL_S:
                writer.flush()
                state.save_checkpoint(epoch_ended, schedule.keep_every_epoch)
                last_save_time = time.monotonic()
        if writer:
            writer.close()
    process_group.wait_for_all()
    model.load_state_dict(read_epoch_weights(directory, find_best_epoch(state.history)))
    model.eval()
    return state.history


def _run_optimizer_step(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    compute_loss: LossFunction,
    batch_indices: list[int],
    schedule: TrainingSchedule,
    step: int,
    process_group: ProcessGroup,
) -> TrainingMetrics:
    """Take one step on the mean loss of the whole batch, across all processes and chunks."""
    torch.manual_seed(
        int(np.random.default_rng([schedule.seed, step, process_group.rank]).integers(2**62))
    )
    model.train()
    (group,) = optimizer.param_groups
    group["lr"] = schedule.compute_learning_rate(step)
    # The all-reduce needs the same set of gradients in every process.
    for parameter in group["params"]:
        parameter.grad = torch.zeros_like(parameter)
    local_indices = batch_indices[process_group.rank :: process_group.size]
    chunk_size = schedule.chunk or len(batch_indices)
    means = {"loss": torch.zeros((), device=process_group.device)}
    for start in range(0, len(local_indices), chunk_size):
        chunk_indices = local_indices[start : start + chunk_size]
        terms = compute_loss(chunk_indices)
        fraction = len(chunk_indices) / len(batch_indices)
        terms = terms if isinstance(terms, Mapping) else {"loss": terms}
        (terms["loss"] * fraction).backward()
        for name, value in terms.items():
            means[name] = means.get(name, 0) + value.detach().float() * fraction
    process_group.sum_tensors([means["loss"], *(parameter.grad for parameter in group["params"])])
    if not means["loss"].isfinite():
        raise ParameterError(
            f"The loss is {means['loss']} at batch {step}. Lower the learning rate."
        )
    if schedule.max_gradient:
        nn.utils.clip_grad_norm_(group["params"], schedule.max_gradient)
    optimizer.step()
    # Terms other than "loss" are logged from this process's examples only.
    local_scale = len(batch_indices) / max(len(local_indices), 1)
    return {
        name: float(value) * (1 if name == "loss" else local_scale) for name, value in means.items()
    }


def _run_validation(
    model: nn.Module, validate_model: Callable[[], Mapping[str, float]], process_group: ProcessGroup
) -> TrainingMetrics:
    if process_group.size > 1:  # Running statistics come from each process's own examples.
        buffers = [buffer for name, buffer in model.named_buffers() if "running_" in name]
        process_group.sum_tensors([buffer.div_(process_group.size) for buffer in buffers])
    model.eval()
    with torch.no_grad():
        return {name: float(value) for name, value in validate_model().items()}


class _TrainingState:
    """The state needed to resume a run, in one file that is replaced atomically."""

    def __init__(
        self,
        path: Path,
        model: nn.Module,
        optimizer: torch.optim.Optimizer,
        run_config: dict[str, Any],
    ) -> None:
        self._path = path
        self._model = model
        self._optimizer = optimizer
        self._run_config = json.loads(json.dumps(run_config))
        self.step = 0
        self.history: list[TrainingMetrics] = []
        if path.exists():
            self._load_checkpoint()

    def _load_checkpoint(self) -> None:
        with open_weights(self._path, "a training state", "torch", _RESTART_REMEDY) as file:
            run_config, self.step, self.history = json.loads(file.header["run"])
            if mismatch := describe_metadata_differences(dict(run_config), self._run_config):
                raise InputFileError(
                    f"{self._path.parent} holds another run: {mismatch}. {_RESTART_REMEDY}"
                )
            tensors = file.read_tensors()
            weights = {key: tensors.pop(key) for key in self._model.state_dict()}
            state = self._optimizer.state_dict()
            for key, tensor in tensors.items():
                _, index, name = key.split("/")
                state["state"].setdefault(int(index), {})[name] = tensor
        self._model.load_state_dict(weights)
        self._optimizer.load_state_dict(state)

    def save_checkpoint(self, epoch_ended: bool, keep_every_epoch: bool) -> None:
        directory = self._path.parent
        weights = self._model.state_dict()
        latest_epoch = len(self.history) - 1
        if epoch_ended and (keep_every_epoch or find_best_epoch(self.history) == latest_epoch):
            write_tensors(get_epoch_weights_path(directory, latest_epoch), weights, {})
        moments = {
            f"optimizer/{index}/{name}": tensor
            for index, values in self._optimizer.state_dict()["state"].items()
            for name, tensor in values.items()
        }
        run_json = json.dumps([self._run_config, self.step, self.history])
        write_tensors(self._path, weights | moments, {"run": run_json})
        if epoch_ended and not keep_every_epoch:
            for epoch in range(find_best_epoch(self.history)):
                get_epoch_weights_path(directory, epoch).unlink(missing_ok=True)
