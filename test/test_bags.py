import json
import shutil

import pytest
from support.bag_factory import VALID_BAG_STYLES, compute_obstacle_agreement, make_bag
from support.box_scenes import NullDetector

from eqa_lab.cli import main
from eqa_nav.jobs.bag_pipeline import load_bag_into_memory
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.sensors.bag import BagReader
from eqa_nav.settings import Settings


def build_costmap(path):
    settings = Settings({"thorough": True})
    memory = SceneMemory(settings, NullDetector())
    load_bag_into_memory(BagReader(path, settings), settings, memory)
    shutil.rmtree(path)
    return memory.build_scene().costmap


@pytest.fixture(scope="module")
def reference_costmap(shared, tmp_path_factory):
    return build_costmap(make_bag(shared, tmp_path_factory.mktemp("bag"), storage="sqlite3"))


@pytest.mark.parametrize("style", VALID_BAG_STYLES)
def test_bag_costmap_is_independent_of_driver_style(shared, tmp_path, reference_costmap, style):
    matching_fraction = compute_obstacle_agreement(
        build_costmap(make_bag(shared, tmp_path, style)), reference_costmap
    )
    print(f"\nmap: {style}: {matching_fraction:.3f}")
    assert matching_fraction > 0.97


@pytest.mark.parametrize("command", [["ask", "What color is the sofa?"], ["doctor"]])
@pytest.mark.parametrize(
    ("style", "cause"),
    [("no_intrinsics", "intrinsics"), ("no_tf", "transforms"), ("no_depth", "no depth")],
)
def test_commands_reject_invalid_bag_with_cause(shared, tmp_path, capsys, command, style, cause):
    bag = make_bag(shared, tmp_path, style, recording="lounge")
    assert main([*command, "--bag", str(bag), "--out", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_ask_command_rejects_truncated_bag(shared, tmp_path, capsys, storage):
    bag = make_bag(shared, tmp_path, storage=storage, recording="lounge")
    data_file = max(bag.iterdir(), key=lambda path: path.stat().st_size)
    data_file.write_bytes(data_file.read_bytes()[: data_file.stat().st_size // 2])
    assert main(["ask", "What color is the sofa?", "--bag", str(bag), "--out", str(tmp_path)]) == 2
    assert "truncated" in capsys.readouterr().err


def test_ask_and_doctor_commands_accept_real_recording(shared, tmp_path, capsys):
    bag = str(make_bag(shared, tmp_path, recording="lounge"))
    assert main(["ask", "Where is the couch?", "--bag", bag, "--json", "--out", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["answer"] == "living room"
    assert main(["doctor", "--bag", bag]) == 0
    assert main(["doctor", "--bag", bag, "--set", "base_height=0.1"]) == 2
    assert "set base_height to" in capsys.readouterr().err
