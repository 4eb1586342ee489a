"""`eqa-nav train next-steps | et | et_hierarchical | et_mask | bart`."""

import json
import random
from argparse import Namespace

import torch

from eqa_lab.output import create_numbered_file, create_output_directory
from eqa_lab.tasks import training
from eqa_lab.tasks.teach_dataset import read_training_rows
from eqa_lab.training.distributed import join_process_group
from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings
from eqa_nav.tasks.planner_weights import save_task_weights

_PAPER_DEMONSTRATION_COUNT = 2000  # Default of --demonstrations with --preset paper.
_CPU_DEMONSTRATION_COUNT = 48  # Default with --preset cpu.


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Train one model, resuming an interrupted run, and write its weights to a new file."""
    name = arguments.model.replace("-", "_")
    preset = arguments.preset
    epoch_count = arguments.epochs
    name = name.removesuffix("_mask")
    if any(value is not None and value < 1 for value in (arguments.rows, epoch_count)):
        raise ParameterError(
            f"--rows and --epochs must be at least 1, got rows={arguments.rows} and "
            f"epochs={epoch_count}."
        )
    rows = read_training_rows(arguments.data)
    rows = random.Random(0).sample(rows, min(arguments.rows or len(rows), len(rows)))
    if not rows:
        raise InputFileError(f"No row of {arguments.data} contains a step to train on.")
    checkpoint_directory = create_output_directory(arguments.out) / f"{name}-{preset}"
    torch.manual_seed(0)
    if name == "next_steps":
        model, metadata = training.train_next_step_model(rows, checkpoint_directory, epoch_count)
    elif name == "bart":
        model, metadata = training.train_bart(rows, preset, checkpoint_directory, epoch_count)
    else:
        from eqa_lab.tasks.demonstrations import load_demonstrations

        model_config = training.get_episodic_config(preset, name == "et_hierarchical")
        default_count = (
            _PAPER_DEMONSTRATION_COUNT if preset == "paper" else _CPU_DEMONSTRATION_COUNT
        )
        demonstration_count = default_count if arguments.shown is None else arguments.shown
        with join_process_group().run_leader_first():
            cache_directory = create_output_directory(arguments.out / "demonstrations")
            demonstration_data = load_demonstrations(
                demonstration_count,
                model_config,
                settings[Robot],
                arguments.scenes,
                cache_directory,
            )
        model, metadata = training.train_episodic_model(
            rows, demonstration_data, model_config, preset, checkpoint_directory, epoch_count
        )
    if join_process_group().is_leader:
        path = create_numbered_file(arguments.out, f"task_{name}", ".safetensors")
        trained_parameters = {
            key: parameter.detach().cpu().numpy()
            for key, parameter in model.named_parameters()
            if parameter.requires_grad
        }
        save_task_weights(path, name, trained_parameters, metadata)
        result = {"model": name, "rows": len(rows), "loss": metadata["loss"], "weights": str(path)}
        text = f"Held-out loss {metadata['loss']:.3f}. Use it with --weights {path}"
        print(json.dumps(result) if arguments.json else text)
