"""The whole pipeline at toy size, through the command line."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.toy_experiment import get_shared_output_directory, run_toy_command

from eqa_lab.pointcloud_eqa.generation import ANSWER_COLORS
from eqa_lab.pointcloud_eqa.hypothesis_tests import evaluate_hypothesis
from eqa_lab.pointcloud_eqa.mp3d import read_mp3d
from eqa_lab.pointcloud_eqa.presets import load_preset
from eqa_lab.pointcloud_eqa.tables import compute_correlations
from eqa_nav.errors import ParameterError
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.pointcloud_eqa.model_names import ANSWERERS, BASELINES, NAVIGATORS


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    output_directory = get_shared_output_directory(tmp_path_factory)
    return output_directory / "paper-toy", run_toy_command(output_directory, "train", "paper")


def test_train_paper_trains_every_model_and_prints_every_table(experiment):
    directory, rows = experiment

    def select_rows(name, key, **filters):
        return {
            row[key]: row for row in rows if row["table"] == name and filters.items() <= row.items()
        }

    navigation = select_rows("navigation", "policy", start=30)
    assert set(navigation) == {*NAVIGATORS, *BASELINES, "NoIW-M+PC+Q"}
    assert "M+PC+Q" in select_rows("navigation", "policy", start=50)
    assert select_rows("navigation", "policy", start=10)["ShortestPath"]["d_0"] <= 1.2
    expert = navigation["ShortestPath"]  # The last ten actions may all be turns.
    assert expert["d_T"] < 0.1 < expert["d_0"] <= 3.2 and expert["iou_T"] > 0.6
    assert expert["collision_rate"] == 0
    for row in navigation.values():
        assert row["d_0"] == navigation["ShortestPath"]["d_0"]
        assert row["d_delta"] == pytest.approx(row["d_0"] - row["d_T"])
        assert row["d_min"] <= min(row["d_0"], row["d_T"])
    assert set(select_rows("answering", "answerer")) == set(ANSWERERS)
    assert {"shallow-cnn", "resnet-ae", "resnet", "pointnet"} < set(
        select_rows("perception", "model")
    )
    assert len(select_rows("correlations", "policy")) == 18
    assert "Inflection weighting helps" in select_rows("findings", "finding")
    assert "| M+PC+RGB+Q " in (directory / "tables" / "navigation.md").read_text()
    assert list((directory / "training" / "m+pc+q").glob("events.out.tfevents.*"))
    assert read_mp3d(directory / "data" / "val.json.gz").vocabulary.answers[:24] == ANSWER_COLORS


def test_eval_runs_a_trained_policy_on_the_frozen_questions(experiment, tmp_path):
    weights = f"paper_weights={experiment[0] / 'weights'}"
    options = ["--set", weights, "--set", "answerer=attention+PC+Q", "--set", "max_actions=3"]
    (row,) = run_toy_command(
        tmp_path, "eval", "eqa", "--policy", "m+pc+q", "--start", 10, "--episodes", 1, *options
    )
    assert (row["policy"], row["answerer"], row["episodes"]) == ("M+PC+Q", "attention+PC+Q", 1)
    assert row["d_0"] <= 1.2 and row["path_m"] <= 0.31


def test_dataset_is_identical_when_sharded(experiment, tmp_path):
    assert run_toy_command(tmp_path, "dataset", "--shard", "1/3") == []
    assert [row["episodes"] for row in run_toy_command(tmp_path, "dataset")] == [4, 4, 4]
    for path in (experiment[0] / "data").iterdir():
        assert (tmp_path / "paper-toy" / "data" / path.name).read_bytes() == path.read_bytes()


def test_dataset_import_reports_incompatible_data(experiment, tmp_path, capsys):
    def run_failing_command(*arguments):
        assert run_toy_command(tmp_path, *arguments) == 2
        return capsys.readouterr().err

    source = shutil.copytree(experiment[0] / "data", tmp_path / "source")
    assert "forward_step of 0.1, not 0.25" in run_failing_command(
        "dataset", "--import", source, "--set", "forward_step=0.25"
    )
    for path in source.glob("*.gz"):
        content = json.loads(gzip.decompress(path.read_bytes()))
        content["answer_vocab"]["word_list"].append("tan")
        path.write_text(json.dumps(content))
    assert [
        row["episodes"] for row in run_toy_command(tmp_path, "dataset", "--import", source)
    ] == [4, 4, 4]
    assert "`eqa-nav train paper" in run_failing_command("table", "perception")
    shutil.copytree(experiment[0] / "weights", tmp_path / "paper-toy" / "weights")
    assert "list of answers lacks 'tan'" in run_failing_command("table", "answering")
    assert "turn_step is 9.0, not 30.0" in run_failing_command(
        "train", "pointnet", "--set", "turn_step=30"
    )


def test_torchrun_matches_the_single_process_loss(experiment, tmp_path):
    # A file rendezvous and the workers' own store open no port except on loopback.
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    rendezvous_options = [
        "--rdzv-backend=c10d",
        "--rdzv-conf=store_type=file",
        "--local-addr=127.0.0.1",
    ]
    command = ["eqa-nav", "train", "navigator", "M+Q", "--preset=toy", "--json", "--workers=1"]
    path_options = ["--out", tmp_path, "--dataset", experiment[0] / "data"]
    result = subprocess.run(
        [*torchrun, *rendezvous_options, *command, *path_options],
        env=os.environ | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"},
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert result.returncode == 0, result.stderr
    single_process_metrics = CheckpointStore(experiment[0] / "weights").read_metadata("M+Q").figures
    assert json.loads(result.stdout)["loss"] == pytest.approx(
        single_process_metrics["loss"], abs=1e-4
    )


def test_preset_file_overrides_its_base(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("base: Paper\r\nmemory_rate: 1e-3\r\n", "utf-8-sig")
    name, preset = load_preset(str(path))
    assert (name, preset.memory_rate, preset.points, preset.starts) == ("mine", 1e-3, 16384, 15)
    for text, expected_message in [
        ("point: 9", "Try points"),
        ("points: x", "like"),
        ("points: 9", "from 64"),
    ]:
        path.write_text(text)
        with pytest.raises(ParameterError, match=expected_message):
            load_preset(str(path))


def test_correlations_cluster_similar_navigators():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 50))
    rows = compute_correlations({"a": a, "b": b, "like a": a + 0.2 * noise, "still": np.ones(50)})
    rows = {row["policy"]: row for row in rows}
    assert rows["a"]["cluster"] == rows["like a"]["cluster"] != rows["b"]["cluster"]
    assert rows["a"]["b"] == pytest.approx(np.corrcoef(a, b)[0, 1]) and rows["a"]["still"] is None


@pytest.mark.parametrize(
    ("deltas", "expected"),
    [([-1, -2, -1], "holds"), ([1, 2, 1], "is reversed"), ([-3, 2, -1], "is undecided")],
)
def test_hypothesis_requires_an_interval_that_excludes_zero(deltas, expected):
    treatment, control = (
        [[{"scene": str(i), "d_T": scale * delta} for i, delta in enumerate(deltas)]]
        for scale in (1, 0)
    )
    assert evaluate_hypothesis("nearer", treatment, control, "d_T", -1)["verdict"] == expected
