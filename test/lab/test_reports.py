import csv
import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support.toy_episodes import run_toy_episode, run_toy_evaluation

import eqa_nav
from eqa_lab.cli import main
from eqa_lab.evaluation.confidence_intervals import bootstrap_mean, compute_paired_difference
from eqa_lab.evaluation.provenance import list_model_names


def test_report_is_self_contained_and_sorts_failures_by_frequency(tmp_path):
    page = (run_toy_evaluation(tmp_path)[0] / "report.html").read_text()
    assert re.findall(r'id="episode-(\d+)"', page)[:4] == ["4", "8", "0", "1"]
    assert re.search(r"0\.750\n\[0\.\d+, 0\.\d+\]", page)
    assert page.count("data:image/jpeg") == 12
    assert page.count("data:image/svg") == 2
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    assert not re.search("<(b|i|script)>|<img src=x", page)


def test_paired_difference_resamples_by_scene():
    episode_differences = np.repeat(np.random.default_rng(0).normal(size=10), 16)
    mean, (low, high) = compute_paired_difference(
        np.zeros(160), episode_differences, np.repeat(range(10), 16)
    )
    assert mean == pytest.approx(episode_differences.mean())
    assert (high - low) / np.ptp(bootstrap_mean(episode_differences)[1]) == pytest.approx(
        4, rel=0.15
    )
    assert compute_paired_difference([0, 1, np.nan], [1, 3, 0], ["a", "a", "b"]) == (1.5, None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "expected"), [([], 0), ([3], 3), ([True] * 5, 1), ([0, 0], 0), ([np.nan] * 2, 0)]
)
def test_bootstrap_mean_gives_zero_width_interval_without_variance(values, expected):
    assert bootstrap_mean(values) == (expected, [expected, expected])


def test_bootstrap_mean_is_seeded_and_matches_normal_interval():
    values = np.random.default_rng(1).normal(size=400)
    mean, interval = bootstrap_mean(values)
    half_width = 1.645 * values.std() / 20
    assert interval == pytest.approx([mean - half_width, mean + half_width], abs=0.005)
    assert bootstrap_mean(values) == (mean, interval)


def test_compare_pairs_common_episodes(tmp_path, capsys):
    base_directory = run_toy_evaluation(tmp_path)[0]
    longer_directory = run_toy_evaluation(
        tmp_path, partial(run_toy_episode, extra_path_m=2), 9, "far"
    )[0]
    capsys.readouterr()
    argv = [
        "compare",
        str(base_directory),
        str(longer_directory),
        "--by",
        "kind",
        "--out",
        str(tmp_path),
    ]
    assert main([*argv, "--json"]) == 0
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    rows_by_metric = {row["measure"]: row for row in rows if row["group"] == "all"}
    assert [
        rows_by_metric["path_m"][key] for key in ("low", "difference", "high")
    ] == pytest.approx([2] * 3)
    assert (rows_by_metric["path_m"]["episodes"], rows_by_metric["d_T"]["episodes"]) == (9, 8)
    assert "head.safetensors@" in rows_by_metric["correct"]["run_models"]
    table = list(csv.DictReader((tmp_path / "comparison-1.csv").read_text().splitlines()))
    assert {row["group"] for row in table} == {"all", "'=odd", "even_%"}
    assert table[0]["base_commit"] == rows[0]["base_commit"]
    assert r"even\_\% & path\_m & 5 & 3 &" in (tmp_path / "comparison-1.tex").read_text()
    assert main(argv) == 0
    assert "[+2.000, +2.000]" in capsys.readouterr().out


def test_compare_rejects_mismatched_episodes_and_corrupt_records(tmp_path, capsys):
    base_directory = run_toy_evaluation(tmp_path, episode_count=2)[0]
    other_directory = run_toy_evaluation(
        tmp_path, lambda task, evidence_path: run_toy_episode(task + 1, evidence_path), 2, "other"
    )[0]
    assert main(["compare", str(base_directory), str(other_directory)]) == 2
    assert "episode 0 is 'Question 0?'" in capsys.readouterr().err
    (other_directory / "0001.json").write_text("{")
    assert main(["compare", str(base_directory), str(other_directory)]) == 2
    assert "0001.json is corrupt" in capsys.readouterr().err


def test_list_model_names_covers_all_models_in_source():
    root = Path(eqa_nav.__file__).parents[1]
    code = "".join(path.read_text() for path in root.glob("eqa_*/**/*.py"))
    source_model_names = re.findall(
        r'"((?:google|facebook|microsoft|HuggingFace\w*)/[\w.-]+)"', code
    )
    assert list_model_names({}) == sorted(set(source_model_names))
    assert "mine/owl" in list_model_names({"detector_model": "mine/owl"})
