"""MP3D-EQA, HM-EQA and OpenEQA, on a generated home written in their layouts."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from benchmark_samples import SEED, write_all_benchmarks

from eqa_lab.cli import main
from eqa_lab.external_benchmarks import hm_eqa
from eqa_lab.external_benchmarks.open_eqa_frames import EpisodeHistory
from eqa_nav.errors import InputFileError
from sim_bridge.homes import describe_home


@pytest.fixture(scope="module")
def sample_dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("benchmarks")
    return root, write_all_benchmarks(root, 1)[0]


@pytest.fixture
def task(sample_dataset, monkeypatch):
    monkeypatch.chdir(sample_dataset[0])
    return sample_dataset[1]


def run_benchmark(capsys, benchmark_name, *extra_arguments):
    assert (
        main(
            [
                "eval",
                "eqa",
                "--benchmark",
                benchmark_name,
                "--workers",
                "1",
                "--json",
                *extra_arguments,
            ]
        )
        == 0
    )
    return json.loads(capsys.readouterr().out)


def test_mp3d_eqa_takes_discrete_actions_with_benchmark_camera(task, capsys):
    summary = run_benchmark(capsys, "mp3d-eqa", "--policy", "Forward")
    options = json.loads(next(Path(summary["folder"]).glob("run.json")).read_text())["options"]
    assert (options["camera_height"], options["camera_tilt"], options["max_actions"]) == (
        1.09,
        0,
        500,
    )
    (row,) = json.loads(Path(summary["output"]).read_text())
    assert row["episode_id"] == "0" and row["distance_to_goal"] == pytest.approx(summary["d_T"])
    assert summary["path_m"] > 0 and any("built-in" in line for line in summary["departures"])


def test_mp3d_eqa_reports_validation_file_that_replaces_test_split(task, tmp_path, capsys):
    def has_split_departure(*options):
        summary = run_benchmark(
            capsys, "mp3d-eqa", "--policy", "Forward", "--data", str(tmp_path), *options
        )
        return any("not the test split" in line for line in summary["departures"])

    shutil.copy("data/datasets/eqa/mp3d/v1/val/val.json.gz", tmp_path)
    assert has_split_departure()
    assert not has_split_departure("--split", "validation")
    shutil.copy(tmp_path / "val.json.gz", tmp_path / "test.json.gz")
    assert not has_split_departure()


def test_hm_eqa_uses_file_start_and_reports_camera_override(task, capsys):
    summary = run_benchmark(capsys, "hm-eqa", "--set", "max_job_time=1", "--set", "image_width=320")
    assert any(line.startswith("image_width is set to 320") for line in summary["departures"])
    assert summary["blind_accuracy"] == pytest.approx(1 / 3) and "d_T" not in summary
    (result,) = pickle.loads(Path(summary["output"]).read_bytes())
    x, _, z = result["step_0"]["pts"]
    assert (x, -z) == pytest.approx((task.start.x, task.start.y), abs=0.05)
    assert result["step_0"]["smx_vlm_pred"].sum() == pytest.approx(1)


def test_open_eqa_answers_from_hm3d_and_scannet_histories(task, capsys):
    summary = run_benchmark(capsys, "openeqa")
    assert json.loads(Path(summary["output"]).read_text()) == [
        {"question_id": f"id-{index}", "answer": task.question.answer} for index in range(2)
    ]
    assert summary["accuracy"] == 1 and "path_m" not in summary


def test_episode_history_reprojects_floor_and_skips_frames_without_pose(task, tmp_path):
    corners = np.array([room.outline for room in describe_home(SEED)[1]]).reshape(-1, 2)
    for source in Path("data/frames").glob("*/*"):
        history_directory = shutil.copytree(source, tmp_path / source.name)
        np.savetxt(min(history_directory.glob("0*.txt")), np.full((4, 4), -np.inf))
        lazy_frames = list(EpisodeHistory(history_directory, "hm3d" in source.name))
        assert len(lazy_frames) == 2
        points = np.concatenate(
            [lazy_frame.load_full_frame().points.reshape(-1, 3) for lazy_frame in lazy_frames]
        )
        assert np.nanpercentile(points[:, 2], 1) == pytest.approx(0, abs=0.02)
        assert (np.nanmin(points[:, :2], axis=0) > corners.min(axis=0) - 0.05).all()
        assert (np.nanmax(points[:, :2], axis=0) < corners.max(axis=0) + 0.05).all()
        (history_directory / "intrinsic_depth.txt").unlink()
        with pytest.raises(InputFileError, match="--rgb-only"):
            EpisodeHistory(history_directory, True)


def test_hm_eqa_reads_spreadsheet_csv_and_maps_answers_to_letters(tmp_path):
    starts = "Scene_Floor,init_x,init_y,init_z,init_angle\r\n1-a_0,1,2,3,0\r\n,,,,\r\n"
    choices = "['(Do not choose this option)', \"\"No, it's off\"\", 'Yes, it is on', 'The attic']"
    rows = f'scene,floor,question,choices,answer\r\n\r\n1-a,0,Is it on?,"{choices}",c\r\n'
    (tmp_path / "scene_init_poses.csv").write_text(starts, "utf-8-sig", newline="")
    (path := tmp_path / "questions.csv").write_text(rows, "utf-8-sig", newline="")
    (case,) = hm_eqa.read_hm_eqa_cases(path)
    assert case.text == "Is it on? A) No, it's off B) Yes, it is on C) The attic"
    assert [
        case.find_option_letter(answer) for answer in ("no, it's off", "yes", "attic", "red", "")
    ] == [
        *"BCD",
        None,
        None,
    ]
    path.write_text(rows.replace("1-a,0", "1-a,1"))
    with pytest.raises(InputFileError, match=r"line 3: .*no start for 1-a_1"):
        hm_eqa.read_hm_eqa_cases(path)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["hm-eqa", "--data", "nowhere"], "no questions.csv"),
        (["hm-eqa", "--scene", "nowhere"], "no scene file"),
        (["hm-eqa", "--start", "10"], "only mp3d-eqa"),
        (["mp3d-eqa", "--data", "data/open-eqa-v0.json"], "not an MP3D-EQA file"),
        (["openeqa", "--scene", "nowhere"], "no *-rgb.png"),
    ],
)
def test_eval_benchmark_reports_invalid_input_before_running(
    task, capsys, arguments, expected_message
):
    assert main(["eval", "eqa", "--benchmark", *arguments]) == 2
    assert expected_message in capsys.readouterr().err
