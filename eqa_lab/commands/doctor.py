"""`eqa-nav doctor`: diagnoses the topics of a robot or a bag, and suggests fixes."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from eqa_lab.launcher import require_ros
from eqa_nav.diagnostics.checks import CheckResult, SensorDiagnostics
from eqa_nav.errors import SensorDataError
from eqa_nav.robot import Robot
from eqa_nav.sensors.bag import BagReader
from eqa_nav.sensors.transform_buffer import TransformBuffer
from eqa_nav.settings import GuardParameters, Settings


def _check_bag(path: Path, settings: Settings) -> list[CheckResult]:
    bag = BagReader(path, settings)
    transform_buffer = TransformBuffer()
    diagnostics = SensorDiagnostics(
        bag.topic_config, settings[Robot], settings[GuardParameters], transform_buffer
    )
    for topic, arrival_time, message in bag.read_camera_messages(transform_buffer):
        diagnostics.add_message(topic, arrival_time, message)
    return list(diagnostics.run_checks(driving=False))


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Print every check, and raise SensorDataError if any failed."""
    if arguments.bag:
        checks = _check_bag(arguments.bag, settings)
    else:
        require_ros()
        from eqa_nav.ros.live_checks import run_live_checks

        checks = run_live_checks(settings, arguments.seconds)
    for check in checks:
        text = f"{'ok  ' if check.ok else 'FAIL'}  {check.check:<13}{check.detail}"
        print(json.dumps(asdict(check)) if arguments.json else text)
    if failed_checks := [check for check in checks if not check.ok]:
        raise SensorDataError(
            f"{len(failed_checks)} of {len(checks)} checks failed. "
            f"The first: {failed_checks[0].detail}"
        )
