"""Launch files run under ROS's own Python, which has only what package.xml declares."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import restricted_launch

PROJECT_ROOT = Path(__file__).parents[2]


def evaluate_launch_file(path):
    arguments = ("question:=Where is the sofa?", "bag:=recording")
    command = [sys.executable, restricted_launch.__file__, path, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("path", sorted(PROJECT_ROOT.glob("launch/*.py")), ids=lambda p: p.name)
def test_launch_file_needs_only_declared_packages(path):
    process = evaluate_launch_file(path)
    assert process.returncode == 0, process.stderr
    executables = json.loads(process.stdout)
    assert {"supervisor_node.py", "asker_node.py"} <= set(executables)
    assert all((PROJECT_ROOT / "nodes" / name).is_file() for name in executables)


def test_undeclared_import_is_detected(tmp_path):
    path = tmp_path / "bad.launch.py"
    path.write_text("import eqa_nav.language.parser")
    assert "does not declare rapidfuzz" in evaluate_launch_file(path).stderr
