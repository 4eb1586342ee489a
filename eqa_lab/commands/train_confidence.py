"""`eqa-nav train confidence`: explores validation homes, caching each, and fits the calibration."""

import json
from argparse import Namespace
from functools import partial

import yaml

from eqa_lab.evaluation.workers import map_in_parallel
from eqa_lab.output import create_numbered_file, create_output_directory
from eqa_lab.training.confidence import collect_home_answers, fit_calibration_table
from eqa_nav.errors import ParameterError
from eqa_nav.settings import Settings
from sim_bridge.splits import FIRST_SEED_BY_SPLIT

_MAX_HOME_COUNT = 1000  # Upper bound of --homes.
_FIRST_VALIDATION_SEED = FIRST_SEED_BY_SPLIT["validation"]
_FILE_HEADER = (
    "# Slope and offset of the log odds, by kind of answer. Made by `eqa-nav train confidence`.\n"
)


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Write the calibration table, and a JSON file of the answers on which it was fitted."""
    if not 1 <= arguments.homes <= _MAX_HOME_COUNT:
        raise ParameterError(f"--homes must be from 1 to {_MAX_HOME_COUNT}, got {arguments.homes}.")
    output_directory = create_output_directory(arguments.out)
    seeds = range(_FIRST_VALIDATION_SEED, _FIRST_VALIDATION_SEED + arguments.homes)
    rows_by_home = map_in_parallel(
        partial(collect_home_answers, settings.with_overrides(detector_threads=1)),
        seeds,
        arguments.workers,
        "Homes",
    )
    rows = [row for home_rows in rows_by_home for row in home_rows]
    path = create_numbered_file(output_directory, "calibration", ".yaml")
    path.write_text(
        _FILE_HEADER + yaml.safe_dump(fit_calibration_table(rows), default_flow_style=None)
    )
    path.with_suffix(".json").write_text(json.dumps(rows))
    print(json.dumps({"table": str(path), "answers": len(rows)}) if arguments.json else path)
