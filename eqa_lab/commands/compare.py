"""`eqa-nav compare`: paired differences between evaluations, as a table, CSV and LaTeX."""

import json
import sys
from argparse import Namespace

from eqa_lab.evaluation.results import read_results
from eqa_lab.output import create_numbered_file, create_output_directory
from eqa_lab.reports.comparison import compute_run_differences
from eqa_lab.reports.tables import (
    comparison_to_csv,
    comparison_to_dicts,
    comparison_to_latex,
    comparison_to_text,
)
from eqa_nav.errors import ParameterError
from eqa_nav.settings import Settings


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Compare each run with the base run."""
    runs = [read_results(directory) for directory in (arguments.base, *arguments.runs)]
    if len({results.name for results in runs}) < len(runs):
        raise ParameterError(
            "Run directories label the rows, so their names must be unique, got "
            f"{', '.join(results.name for results in runs)}. Rename one."
        )
    rows = [
        row for other in runs[1:] for row in compute_run_differences(runs[0], other, arguments.by)
    ]
    if not rows:
        raise ParameterError("These runs have no metric in common.")
    output_directory = create_output_directory(arguments.out)
    lines = (
        map(json.dumps, comparison_to_dicts(rows, runs))
        if arguments.json
        else [comparison_to_text(rows, runs)]
    )
    print(*lines, sep="\n")
    for suffix, format_table in ((".csv", comparison_to_csv), (".tex", comparison_to_latex)):
        path = create_numbered_file(output_directory, "comparison", suffix)
        path.write_text(format_table(rows, runs), "utf-8", newline="")
        print(f"Wrote {path}", file=sys.stderr)
