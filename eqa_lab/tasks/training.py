"""Trains the next-step model, the E.T. models and BART."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, embedding_bag
from tqdm import tqdm

from eqa_lab.tasks.dialogue_file import DialogueRow
from eqa_lab.training.loop import TrainingSchedule, create_decay_schedule, fit_model
from eqa_nav.errors import InputFileError
from eqa_nav.tasks import episodic_transformer, next_steps
from eqa_nav.tasks.episodic_transformer import EpisodicConfig, EpisodicTransformer, TaskTrace
from eqa_nav.tasks.next_step_features import CUE_COUNT, DialogFeatures
from eqa_nav.tasks.object_types import OBJECT_TYPES

TrainedModel = tuple[nn.Module, dict[str, Any]]  # a model and the metadata needed to rebuild it
_VALIDATION_INTERVAL = 16  # One game in this many is held out to select the best epoch.
_VALIDATION_BATCH_SIZE = 32
_FALLBACK_VALIDATION_COUNT = 64  # Training examples used if no game is held out.
_IGNORE_INDEX = -100  # Target value that cross_entropy ignores.
# Next-step model.
_MAX_TARGET_STEPS = 13  # Training targets per row.
_FIRST_STEP_WEIGHT = 2.0  # The first step is the hardest, and all later steps depend on it.
_MIN_FEATURE_GAME_COUNT = 4  # Features that occur in fewer games are dropped.
_INITIAL_WEIGHT_SCALE = 0.03
_WORD_DROPOUT = 0.4
_STEP_DROPOUT = 0.1
_HIDDEN_DROPOUT = 0.3
# E.T. models.
_MIN_WORD_COUNT = 8  # Rarer words are excluded from the vocabulary.
_RANDOM_WINDOW_PROBABILITY = 0.3  # Of training on a later window of a long trace.
# BART: limits on the target tokens of one row.
_PAPER_MAX_TARGET_TOKENS = 600
_DEFAULT_MAX_TARGET_TOKENS = 17


def _get_dialog_texts(row: DialogueRow) -> list[str]:
    return [utterance.text for utterance in row.conversation.dialog]


def _fit_model(
    model: nn.Module,
    compute_loss: Callable[[list[int]], Tensor],
    game_ids: Sequence[str],
    schedule: TrainingSchedule,
    checkpoint_directory: Path,
    identity: dict[str, Any],
) -> float:
    """Fit on examples split by game, and return the best validation loss."""
    held_out_mask = [
        zlib.crc32(game_id.encode()) % _VALIDATION_INTERVAL == 0 for game_id in game_ids
    ]
    train_indices, validation_indices = (
        [index for index, is_held_out in enumerate(held_out_mask) if is_held_out == expected_flag]
        for expected_flag in (False, True)
    )
    validation_indices = validation_indices or train_indices[:_FALLBACK_VALIDATION_COUNT]

    def compute_validation_loss() -> dict[str, float]:
        batches = [
            validation_indices[start : start + _VALIDATION_BATCH_SIZE]
            for start in range(0, len(validation_indices), _VALIDATION_BATCH_SIZE)
        ]
        return {
            "loss": sum(float(compute_loss(batch)) * len(batch) for batch in batches)
            / len(validation_indices)
        }

    history = fit_model(
        model,
        lambda batch: compute_loss([train_indices[index] for index in batch]),
        len(train_indices),
        compute_validation_loss,
        schedule,
        checkpoint_directory,
        identity,
    )
    return min(metrics["loss"] for metrics in history)


def train_next_step_model(
    rows: Sequence[DialogueRow], checkpoint_directory: Path, epochs: int | None
) -> TrainedModel:
    """Fit the default planner's next-step model. `epochs=None` selects the default."""
    step_indices = {step: index for index, step in enumerate(next_steps.VALID_STEPS)}
    examples = []
    game_ids = []
    for row in tqdm(rows, "Features", mininterval=5):
        dialog_features = DialogFeatures(_get_dialog_texts(row), row.conversation.history or ())
        future = row.future or ()
        targets = [*(step_indices.get(step) for step in future), next_steps.NEXT_STEP_STOP_INDEX][
            :_MAX_TARGET_STEPS
        ]
        for step_count, target in enumerate(targets):
            if target is not None:
                examples.append(
                    (
                        *dialog_features.compute_features(future[:step_count]),
                        target,
                        1.0 if step_count else _FIRST_STEP_WEIGHT,
                    )
                )
                game_ids.append(row.game_id)
    feature_game_pairs = {
        (name, game_id)
        for (word_features, step_features, *_), game_id in zip(examples, game_ids, strict=True)
        for name in word_features + step_features
    }
    names = sorted(
        name
        for name, game_count in Counter(name for name, _ in feature_game_pairs).items()
        if game_count >= _MIN_FEATURE_GAME_COUNT
    )
    feature_indices = {name: index for index, name in enumerate(names)}
    width = 128
    bags = [
        [
            torch.tensor(
                sorted({feature_indices[name] for name in part if name in feature_indices}),
                dtype=torch.long,
            )
            for part in example[:2]
        ]
        for example in examples
    ]
    shapes = {
        "features": (len(names), width),
        "steps": (width, next_steps.NEXT_STEP_STOP_INDEX + 1),
        "actions": (width, len(episodic_transformer.ACTIONS)),
        "gates": (width, len(episodic_transformer.ACTIONS) * CUE_COUNT),
        "gate_bias": (len(episodic_transformer.ACTIONS) * CUE_COUNT,),
    }
    model = nn.ParameterDict(
        {name: _INITIAL_WEIGHT_SCALE * torch.randn(shape) for name, shape in shapes.items()}
    )

    def compute_loss(batch: list[int]) -> Tensor:
        device = model["steps"].device
        total = 0
        for part, (weight, dropout_rate) in enumerate(
            ((next_steps.WORD_WEIGHT, _WORD_DROPOUT), (1.0, _STEP_DROPOUT))
        ):
            ids = [bags[index][part] for index in batch]
            offsets = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0).to(device)
            flat_ids = torch.cat(ids).to(device)
            weights = dropout(
                torch.full(flat_ids.shape, weight, device=device), dropout_rate, model.training
            )
            total += embedding_bag(
                flat_ids, model["features"], offsets, mode="sum", per_sample_weights=weights
            )
        hidden = dropout(torch.relu(total), _HIDDEN_DROPOUT, model.training)
        cues, targets, example_weights = (
            torch.from_numpy(np.array([examples[index][part] for index in batch])).to(device)
            for part in (2, 3, 4)
        )
        scores = [
            next_steps.compute_step_logits(model, hidden, cues.float()),
            hidden @ model["steps"][:, -1:],
        ]
        return (
            cross_entropy(torch.cat(scores, 1), targets, reduction="none") * example_weights
        ).mean()

    schedule = create_decay_schedule(len(examples), epochs or 6, 128, 5e-3, weight_decay=0.1)
    return model, {
        "features": names,
        "loss": _fit_model(model, compute_loss, game_ids, schedule, checkpoint_directory, {}),
    }


def get_episodic_config(preset: str, hierarchical: bool) -> EpisodicConfig:
    """Return the paper's model size, or one that trains in minutes on one core."""
    sizes = (768, 12, 512, 200, 224) if preset == "paper" else (96, 4, 48, 24, 112)
    return EpisodicConfig(*sizes, hierarchical)


def train_episodic_model(
    rows: Sequence[DialogueRow],
    demonstrations: Sequence[TaskTrace],
    config: EpisodicConfig,
    preset: str,
    checkpoint_directory: Path,
    epochs: int | None,
) -> TrainedModel:
    """Fit an E.T. model on human `rows` together with rendered `demonstrations`."""
    traces = [_row_to_trace(row, config) for row in tqdm(rows, "Rows", mininterval=5)] + list(
        demonstrations
    )
    game_ids = [row.game_id for row in rows] + [
        f"demonstration {index}" for index in range(len(demonstrations))
    ]
    counts = Counter(
        word for trace in traces for word in episodic_transformer.split_words(trace.texts)
    )
    model = EpisodicTransformer(
        config, sorted(word for word, count in counts.items() if count >= _MIN_WORD_COUNT)
    )

    def compute_loss(batch: list[int]) -> Tensor:
        windows = [_select_window(traces[index], config.steps, model.training) for index in batch]
        action_logits, type_logits = model([trace for trace, _ in windows])
        expected = torch.full((*action_logits.shape[:2], 2), _IGNORE_INDEX)
        for batch_index, (trace, targets) in enumerate(windows):
            end = min(len(trace.image_features), config.steps)
            expected[batch_index, end - len(targets) : end] = torch.tensor(targets)
        expected = expected.to(action_logits.device).flatten(0, 1)
        return cross_entropy(action_logits.flatten(0, 1), expected[:, 0]) + cross_entropy(
            type_logits.flatten(0, 1), expected[:, 1]
        )

    if preset == "paper":
        decay_interval = (
            10 * len(traces) * (_VALIDATION_INTERVAL - 1) // _VALIDATION_INTERVAL // 3 + 1
        )
        schedule = TrainingSchedule(
            epochs or 20, 3, 1e-4, decay=0.1, decay_every=decay_interval, weight_decay=0.33
        )
    else:
        schedule = create_decay_schedule(
            len(traces), epochs or 6, 16, 2e-3, warmup=50, weight_decay=0.1, max_gradient=1.0
        )
    metadata: dict[str, Any] = {"shape": asdict(config), "vocabulary": model.vocabulary}
    return model, metadata | {
        "loss": _fit_model(
            model, compute_loss, game_ids, schedule, checkpoint_directory, metadata["shape"]
        )
    }


def _row_to_trace(row: DialogueRow, config: EpisodicConfig) -> TaskTrace:
    history = row.conversation.history or ()
    steps = [*history, *(row.future or ())]
    image_features = list[episodic_transformer.ImageFeatures]()
    for path in row.images:
        try:
            image = None if path is None else np.asarray(Image.open(path).convert("RGB"))
        except OSError as error:
            raise InputFileError(f"Cannot read the image {path}: {error}.") from None
        image_features.append(
            None
            if image is None
            else episodic_transformer.load_image_encoder(config.backbone, config.image_side)(image)
        )
    return TaskTrace(
        _get_dialog_texts(row),
        steps,
        image_features + [None] * (len(steps) + 1 - len(image_features)),
        len(history),
    )


def _select_window(
    trace: TaskTrace, max_steps: int, randomize: bool
) -> tuple[TaskTrace, list[tuple[int, int]]]:
    """Truncate `trace` to the model's context, and return it with the targets of its last steps."""
    targets = [
        (
            episodic_transformer.ACTIONS.index(action),
            OBJECT_TYPES.index(object_type) if object_type in OBJECT_TYPES else _IGNORE_INDEX,
        )
        for action, object_type in trace.steps[trace.history_length :]
    ] + [(episodic_transformer.EPISODIC_STOP_INDEX, _IGNORE_INDEX)]
    target_count = min(len(targets), 2 * max_steps // 3)
    if randomize and target_count < len(targets) and torch.rand(()) < _RANDOM_WINDOW_PROBABILITY:
        target_count = int(torch.randint(target_count, len(targets) + 1, ()))
    end = trace.history_length + target_count
    return replace(
        trace, steps=trace.steps[: end - 1], image_features=trace.image_features[:end]
    ), targets[:target_count][-max_steps:]


def train_bart(
    rows: Sequence[DialogueRow], preset: str, checkpoint_directory: Path, epochs: int | None
) -> TrainedModel:
    """Fine-tune all of BART, or only its top decoder layer on cached frozen-layer outputs."""
    from eqa_nav.tasks.bart import BART_STOP_TOKEN, BartConfig, BartPlanner, encode_steps

    is_paper_preset = preset == "paper"
    model = BartPlanner(
        BartConfig(1024, 200, 0) if is_paper_preset else BartConfig(48, 6, 1)
    ).eval()
    targets = [
        [*encode_steps(row.future or ()), BART_STOP_TOKEN][
            : _PAPER_MAX_TARGET_TOKENS if is_paper_preset else _DEFAULT_MAX_TARGET_TOKENS
        ]
        for row in rows
    ]

    def run_frozen_layers(index: int) -> tuple[Tensor, ...]:
        prompt = model.build_prompt(rows[index].conversation.history or ())
        return model.run_frozen_layers(_get_dialog_texts(rows[index]), prompt + targets[index][:-1])

    with torch.no_grad():
        cached_outputs = (
            []
            if is_paper_preset
            else [
                run_frozen_layers(index)
                for index in tqdm(range(len(rows)), "Frozen layers", mininterval=5)
            ]
        )

    def compute_loss(batch: list[int]) -> Tensor:
        device = model.head.bias.device
        losses = []
        for index in batch:
            expected = torch.tensor(targets[index], device=device)
            inputs = [
                part.to(device)
                for part in (cached_outputs[index] if cached_outputs else run_frozen_layers(index))
            ]
            losses.append(cross_entropy(model(*inputs)[-len(expected) :], expected))
        return torch.stack(losses).mean()

    if is_paper_preset:
        schedule = TrainingSchedule(epochs or 20, 8, 5e-5, warmup=500, weight_decay=0.01, chunk=2)
    else:
        schedule = create_decay_schedule(
            len(rows), epochs or 3, 8, 6e-4, warmup=20, weight_decay=0.01, max_gradient=1.0
        )
    # `fit` checkpoints every parameter that it receives, so the frozen layers are excluded.
    trained_modules = (
        model if is_paper_preset else nn.ModuleList([model.bart.decoder.layers[-1], model.head])
    )
    metadata = {"reach": asdict(model.reach)}
    return model, metadata | {
        "loss": _fit_model(
            trained_modules,
            compute_loss,
            [row.game_id for row in rows],
            schedule,
            checkpoint_directory,
            metadata["reach"],
        )
    }
