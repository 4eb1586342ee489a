"""End-to-end tests of the `plan`, `do`, `eval tasks` and `train` commands."""

import json

import pytest
import torch
from support.kitchen_scenes import create_kitchen_metadata

from eqa_lab.cli import main
from eqa_lab.tasks.teach_dataset import read_training_rows
from eqa_nav.settings import ORACLE_PLANNER_NAMES, TASK_PLANNER_NAMES
from eqa_nav.tasks.episodic_transformer import EpisodicConfig, EpisodicTransformer, TaskTrace
from eqa_nav.tasks.interaction import TaskAction
from eqa_nav.tasks.object_types import OBJECT_TYPES, is_valid_step

ROW = {"dialog": [["Driver", "hi"], ["Commander", "Make coffee. The mug is in the fridge"]]}


@pytest.fixture
def cli(capsys, tmp_path):
    def run_command(*arguments):
        status = main([*map(str, arguments), "--json", "--out", str(tmp_path / "out")])
        stdout, stderr = capsys.readouterr()
        return (
            [json.loads(line) for line in stdout.splitlines()] if status == 0 else (status, stderr)
        )

    return run_command


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_plan_accepts_any_case_line_ending_and_bom(cli, tmp_path):
    (expected,) = cli("plan", "--dialogues", write_rows(tmp_path / "clean.jsonl", ROW))
    assert expected["task_name"] == "Coffee" and expected["steps"][0] == ["Open", "Fridge"]
    (tmp_path / "messy").write_bytes(f"\r\n{json.dumps(ROW).upper()}\r\n\r\n".encode("utf-8-sig"))
    assert cli("plan", "--dialogues", tmp_path / "messy") == [expected]
    (tmp_path / "mac").write_bytes(f"{json.dumps(ROW)}\r".encode() * 2)
    assert cli("plan", "--dialogues", tmp_path / "mac") == [expected] * 2


@pytest.mark.parametrize("speaker", ["Driver.", "driver:", "<ROBOT>", "\uff24river"])
def test_plan_recognizes_speaker_despite_punctuation_and_width(cli, tmp_path, speaker):
    rows = [
        {"dialog": [*ROW["dialog"], [name, "shall I water the plant"]]}
        for name in ("Driver", speaker, "Commander")
    ]
    expected, actual, commander_plan = cli("plan", "--dialogues", write_rows(tmp_path / "a", *rows))
    assert actual == expected != commander_plan


def test_plan_assumes_required_object_count(cli):
    assert cli("plan", "put the knife in the drawer")[0]["steps"].count(["Pickup", "Knife"]) == 1
    assert cli("plan", "fry 2 eggs")[0]["steps"].count(["Slice", "Egg"]) == 2


def test_plan_ignores_tasks_in_robot_prompt(cli, tmp_path):
    dialog = [["Commander", "hello"]]
    (clarification,) = cli("plan", "--dialogues", write_rows(tmp_path / "a", {"dialog": dialog}))
    dialog += [["Driver", clarification["message"]], ["Commander", "no"]]
    (line,) = cli("plan", "--dialogues", write_rows(tmp_path / "b", {"dialog": dialog}))
    assert "coffee" in clarification["message"] and line["steps"] == []


@pytest.mark.parametrize(
    "invalid_row", [{"dialog": "hi"}, ROW | {"history": [["Throw", "Mug"]]}, 7]
)
def test_plan_reports_line_number_of_invalid_row(cli, tmp_path, invalid_row):
    status, message = cli(
        "plan", "--dialogues", write_rows(tmp_path / "rows.jsonl", ROW, invalid_row)
    )
    assert status == 2 and "line 2" in message


def test_do_drives_and_satisfies_goal_conditions(cli, tmp_path):
    scene = write_rows(tmp_path / "kitchen.json", create_kitchen_metadata(["Knife"]))
    (line,) = cli("do", "wash the mug", "--scene", scene, "--objects", "known")
    assert line["success"] and ["ToggleOn", "Faucet"] in line["steps"]
    assert line["path_m"] > 0.3 and not line["collisions"]
    status, message = cli("do", "make toast", "--scene", scene, "--objects", "known")
    assert status == 2 and "no knife" in message


def test_eval_scores_against_label_and_skips_rows_without_parameters(cli, tmp_path):
    labels = [("Coffee", []), ("Water Plant", []), ("Salad", None)]
    rows = [ROW | {"task_name": name, "task_params": params} for name, params in labels]
    path = write_rows(tmp_path / "rows.jsonl", *rows)
    (summary,) = cli("eval", "tasks", "--dialogues", path, "--workers", 1, "--first-home", 2000)
    assert (summary["episodes"], summary["success_rate"]) == (2, 0.5)
    assert summary["by_task"]["Coffee"]["goal_condition_rate"] == 1


def test_eval_runs_every_planner_from_same_initial_state(cli, tmp_path):
    path = write_rows(tmp_path / "rows.jsonl", ROW | {"task_name": "Coffee", "task_params": []})
    options = ["--dialogues", path, "--workers", 1, "--first-home", 2000, "--set", "max_failures=4"]
    rows = cli("eval", "tasks", *options, "--planner", "all", "--execution", "assisted")
    success = {row["planner"]: row["success_rate"] for row in rows}
    assert set(success) == {*TASK_PLANNER_NAMES, *ORACLE_PLANNER_NAMES} - {"bart"}
    assert success["search"] == success["coref_oracle"] == 1
    assert not any(row["solved_at_start"] for row in rows)


def test_masked_planner_returns_only_valid_steps(cli):
    (plan,) = cli("plan", "Make coffee in the mug", "--planner", "et_mask")
    assert plan["steps"] and all(
        is_valid_step(TaskAction(action), object_type) for action, object_type in plan["steps"]
    )


def test_training_rows_include_data_set_images(shared, tmp_path):
    source = shared / "data/teach/edh_instances/0ad40b7b0e0cc45d_3a73.edh2.json"
    data = json.loads(source.read_text())
    instance_directory = tmp_path / "edh_instances" / "train"
    image = tmp_path / "images" / "train" / data["game_id"] / data["driver_images_future"][0]
    for parent in (instance_directory, image.parent):
        parent.mkdir(parents=True)
    write_rows(instance_directory / source.name, data)
    image.touch()
    (row,) = read_training_rows(tmp_path)
    assert row.future == ((TaskAction.PICKUP, "Mug"), (TaskAction.PLACE, "CoffeeMachine"))
    assert row.images == (None, None, image, None)


@pytest.mark.parametrize("hierarchical", [False, True])
def test_transformer_is_causal_and_mask_keeps_steps_valid(hierarchical):
    torch.manual_seed(0)
    model = EpisodicTransformer(EpisodicConfig(16, 2, 8, 8, 32, hierarchical), ["coffee"]).eval()
    steps = [(TaskAction.PICKUP, "Mug"), (TaskAction.PLACE, "Sink")]
    short_trace, long_trace = (
        TaskTrace(["coffee"], steps[:step_count], [None] * (step_count + 1), 1)
        for step_count in (1, 2)
    )
    for short_logits, long_logits in zip(model([short_trace]), model([long_trace]), strict=True):
        torch.testing.assert_close(short_logits, long_logits[:, :2], atol=1e-5, rtol=0)
    model.action_head.bias.data[0] = model.kind_head.bias.data[OBJECT_TYPES.index("Faucet")] = 99
    assert model.predict_next_step(long_trace, masked=False) == (TaskAction.PICKUP, "Faucet")
    assert model.predict_next_step(long_trace, masked=True)[0] in (
        TaskAction.TOGGLE_ON,
        TaskAction.TOGGLE_OFF,
    )


@pytest.mark.parametrize(
    ("model", "planner", "extra_arguments"),
    [("next-steps", "search", []), ("et", "et_mask", ["--demonstrations", 0])],
)
def test_plan_uses_trained_weights(cli, tmp_path, model, planner, extra_arguments):
    steps_by_instruction = {
        "open the fridge": [["Open", "Fridge"]],
        "take the mug": [["Pickup", "Mug"]],
    }
    rows = [
        {"dialog": [text], "history": [], "future": steps}
        for text, steps in steps_by_instruction.items()
    ]
    training_path = write_rows(tmp_path / "train.jsonl", *rows * 32)
    (trained,) = cli("train", model, "--data", training_path, "--epochs", 25, *extra_arguments)
    dialogues_path = write_rows(tmp_path / "rows.jsonl", *rows)
    lines = cli(
        "plan", "--dialogues", dialogues_path, "--planner", planner, "--weights", trained["weights"]
    )
    assert [line["steps"] for line in lines] == list(steps_by_instruction.values())
