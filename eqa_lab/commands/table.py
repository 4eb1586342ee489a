"""`eqa-nav table`: evaluates an experiment's trained models, and prints the paper's tables."""

import json
from argparse import Namespace
from collections.abc import Sequence

from eqa_lab.output import create_output_directory
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_lab.pointcloud_eqa.results import ExperimentResults
from eqa_lab.pointcloud_eqa.tables import TABLE_BUILDERS
from eqa_nav.errors import ParameterError
from eqa_nav.settings import Settings


def print_tables(experiment: Experiment, names: Sequence[str], as_json: bool) -> None:
    """Print the tables in `names`, and save each as Markdown in the `tables` directory."""
    results = ExperimentResults(experiment)
    for name in names:
        tables = list(TABLE_BUILDERS[name](results))
        text = "\n".join(table.to_markdown() for table in tables)
        (create_output_directory(experiment.directory / "tables") / f"{name}.md").write_text(text)
        rows = (json.dumps({"table": name} | row) for table in tables for row in table.rows)
        print("\n".join(rows) if as_json else text, flush=True)


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Print the named tables, or all tables if none is named."""
    if unknown_names := [name for name in arguments.names if name.lower() not in TABLE_BUILDERS]:
        raise ParameterError(
            f"Unknown table {unknown_names[0]!r}. Choose from {', '.join(TABLE_BUILDERS)}."
        )
    names = [name.lower() for name in arguments.names or TABLE_BUILDERS]
    print_tables(Experiment(arguments, settings), names, arguments.json)
