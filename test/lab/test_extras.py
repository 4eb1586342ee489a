"""Only training and `--scheduler` need the packages of the optional extras."""

import json
import os
import subprocess
import sys

import pytest

from eqa_lab.cli import main

OPTIONAL_PACKAGES = ("dask", "distributed", "tensorboard")
_IMPORT_AND_EVALUATE_SCRIPT = """
import importlib, pkgutil, sys
import eqa_lab
from eqa_lab.cli import main

for module in pkgutil.walk_packages(eqa_lab.__path__, "eqa_lab."):
    try:
        importlib.import_module(module.name)
    except ImportError as error:
        if not (error.name or "").startswith(("rclpy", "eqa_nav")):  # ROS may be absent.
            raise
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("argv", "expected_extras"),
    [
        (["eval", "tasks", "--scheduler", "unused"], "cluster"),
        (["dataset", "--scheduler", "unused"], "cluster"),
        (["train", "pointnet"], "train"),
        (["train", "bart", "--data", "unused"], "train"),
        (["train", "paper", "--scheduler", "unused"], "train,cluster"),
    ],
)
def test_cli_reports_missing_extra_before_any_work(
    argv, expected_extras, tmp_path, monkeypatch, capsys
):
    for package in OPTIONAL_PACKAGES:
        monkeypatch.setitem(sys.modules, package, None)
    assert main([*argv, "--out", str(tmp_path)]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert f'pip install ".[{expected_extras}]"' in message and "./run" in message
    assert not list(tmp_path.iterdir())


def test_modules_import_and_local_workers_run_without_extras(tmp_path):
    for package in OPTIONAL_PACKAGES:  # These shadow the installed packages, in workers too.
        (tmp_path / f"{package}.py").write_text(f"raise SystemExit('{package} was imported')")
    python_path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    argv = ["eval", "tasks", "--episodes", "2", "--workers", "2", "--json", "--out", tmp_path]
    output = subprocess.check_output(
        [sys.executable, "-c", _IMPORT_AND_EVALUATE_SCRIPT, *argv],
        env=os.environ | {"PYTHONPATH": python_path},
    )
    assert json.loads(output)["episodes"] == 2
