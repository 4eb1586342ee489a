import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

from eqa_lab.cli import main
from eqa_lab.eqa.episodes import generate_eqa_tasks
from eqa_lab.eqa.visibility import compute_target_distances, has_line_of_sight
from eqa_lab.question_file import read_questions
from eqa_lab.reference import render_parameter_reference
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from eqa_nav.settings import get_config_directory
from sim_bridge.scenes import open_scene

SOFA_QUESTION = "What color is the sofa?"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.glb").write_bytes(b"glTF" + bytes(40))
    (tmp_path / "rows.jsonl").write_text(
        f'{{"question": "{SOFA_QUESTION}"}}\n{{"question": "!!!"}}\n'
    )


@pytest.mark.parametrize(
    ("argv", "expected_message"),
    [
        (["ask", "", "--scene", "home:1"], "empty"),
        (["demo", "???"], "no words"),
        (["launch", "sim", "question:=???"], "no words"),
        (["ask", SOFA_QUESTION, "--scene", "missing.glb"], "no scene file"),
        (["demo", "--scene", "broken.glb"], "broken.glb"),
        (["ask", SOFA_QUESTION, "--scene", "home:1", "--set", "start=0,0,0"], "cannot start"),
        (["ask", SOFA_QUESTION, "--scene", "home:1", "--set", "start=1,2"], "three numbers"),
        (["ask", "--questions", "rows.jsonl", "--scene", "home:1"], "line 2"),
        (["ask", "--questions", "none.jsonl", "--scene", "home:1"], "Cannot read"),
        (["ask", SOFA_QUESTION, "--bag", "nothing"], "no bag"),
        (["ask", SOFA_QUESTION], "--scene"),
        (["launch", "sim", "max_sped:=1"], "Did you mean max_speed"),
        (["launch", "sim", "max_speed:=9"], "from 0.01 to 1.0"),
        (["launch", "sim", "max_speed:=nan"], "from 0.01 to 1.0"),
        (["launch", "sim", "rviz:=perhaps"], "true or false"),
        (["eval", "eqa", "--policy", "psychic"], "frontier"),
        (["eval", "eqa", "--robot", "roomba"], "turtlebot4"),
        (["eval", "eqa", "--episodes", "0"], "at least 1"),
    ],
)
def test_cli_reports_invalid_input_in_one_line_with_status_2(capsys, argv, expected_message):
    assert main(argv) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert err.count("\n") == 1
    assert expected_message in err


def test_cli_names_model_that_fails_to_download(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    argv = ["ask", SOFA_QUESTION, "--scene", "home:1", "--set", "detector_model=nobody/nothing"]
    completed_process = subprocess.run(["eqa-nav", *argv], capture_output=True, text=True)
    assert completed_process.returncode == 2
    assert "'nobody/nothing' could not be downloaded" in completed_process.stderr
    assert "Traceback" not in completed_process.stderr


def test_read_questions_normalizes_bom_line_endings_and_case(tmp_path):
    path = tmp_path / "q.jsonl"
    path.write_bytes(
        b'\xef\xbb\xbf\r\n{"Question":" Where? ","START":[1,"2",0.5],"answers": "Blue"}\r\n \r\n'
    )
    (row,) = read_questions(path)
    assert (row.question, row.start, row.answers) == ("Where?", Pose2D(1, 2, 0.5), ("blue",))


def test_demo_reports_fallback_without_ros(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert (
        main(
            [
                "demo",
                "Where is the stove?",
                "--scene",
                "home:1001",
                "--json",
                "--set",
                "policy=spin",
            ]
        )
        == 0
    )
    out, err = capsys.readouterr()
    assert "one process" in err
    assert (json.loads(out)["answer"], json.loads(out)["nodes"]) == ("kitchen", [])


def test_episodes_start_far_from_target_without_line_of_sight():
    selected_tasks = list(itertools.islice(generate_eqa_tasks(1000, "validation"), 6))
    assert [task.question.question_type for task in selected_tasks] == [
        "color",
        "color_room",
        "location",
    ] * 2
    assert selected_tasks[:2] == list(itertools.islice(generate_eqa_tasks(1000, "validation"), 2))
    for task in selected_tasks:
        truth = open_scene(task.scene, Robot(), task.split).truth
        start_pose = task.start
        assert (
            compute_target_distances(
                task.question.target, np.array([[start_pose.x, start_pose.y]])
            )[0]
            >= 4
        )
        assert not has_line_of_sight(truth, task.question.target, start_pose.x, start_pose.y)


def test_eval_eqa_reports_metrics_and_resumes(capsys, tmp_path):
    argv = ["eval", "eqa", "--split", "validation", "--episodes", "2", "--noise", "--json"]
    assert main(argv) == 0
    first_summary = json.loads(capsys.readouterr().out)
    modification_times = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("0*.json")}
    assert (first_summary["episodes"], first_summary["collided"], len(modification_times)) == (
        2,
        0,
        2,
    )
    assert first_summary["accuracy"] >= 0.5
    assert 0 < first_summary["iou_T"] <= 1
    assert main(argv) == 0
    assert json.loads(capsys.readouterr().out) == first_summary
    assert all(path.stat().st_mtime_ns == mtime_ns for path, mtime_ns in modification_times.items())


def test_parameter_reference_is_up_to_date():
    assert (
        get_config_directory().parent / "docs/parameters.md"
    ).read_text() == render_parameter_reference()
