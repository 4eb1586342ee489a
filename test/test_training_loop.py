"""The shared training loop."""

from dataclasses import replace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from eqa_lab.training import loop
from eqa_lab.training.loop import TrainingSchedule, fit_model
from eqa_nav.errors import InputFileError

SCHEDULE = TrainingSchedule(epochs=4, batch_size=8, learning_rate=0.05)


def train_model(directory, schedule=SCHEDULE, dropout=0.2, fail_at=None, identity=None):
    torch.manual_seed(0)
    x = torch.randn(37, 3)
    y = x.sum(1, keepdim=True)
    calls = []
    model = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 1))

    def compute_loss(indices):
        calls.append(indices)
        if len(calls) == fail_at:
            raise KeyboardInterrupt
        return ((model(x[indices]) - y[indices]) ** 2).mean()

    def validate_model():
        return {"loss": ((model(x) - y) ** 2).mean()}

    return (
        fit_model(model, compute_loss, len(x), validate_model, schedule, directory, identity),
        model,
        len(calls),
    )


def test_fit_model_resumes_with_identical_weights_and_log(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_INTERVAL_S", -1.0)
    history, reference, _ = train_model(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        train_model(tmp_path / "b", fail_at=8)
    resumed_history, resumed, batch_count = train_model(tmp_path / "b")
    assert batch_count == 20 - 7
    assert resumed_history == history and history[-1]["loss"] < history[0]["loss"] / 2
    assert torch.equal(resumed[1].weight, reference[1].weight)
    logged = EventAccumulator(str(tmp_path / "b")).Reload().Scalars("train/loss")
    assert sorted(event.step for event in logged) == list(range(1, 21))
    assert train_model(tmp_path / "b")[2] == 0


def test_fit_model_is_independent_of_chunk_size(tmp_path):
    reference = train_model(tmp_path / "a", dropout=0.0)[1]
    chunked = train_model(tmp_path / "b", replace(SCHEDULE, chunk=3), dropout=0.0)[1]
    assert torch.allclose(reference[1].weight, chunked[1].weight, atol=1e-5)


def test_fit_model_rejects_directory_of_another_run(tmp_path):
    train_model(tmp_path, identity={"data": "one"})
    with pytest.raises(InputFileError, match="its data is 'one', not 'two'"):
        train_model(tmp_path, identity={"data": "two"})
