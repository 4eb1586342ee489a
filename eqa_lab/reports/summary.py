"""Saves and prints the summary and the HTML report of a finished evaluation."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence

from eqa_lab.evaluation.results import (
    RUN_METADATA_FILE,
    Record,
    RunResults,
    read_json_object,
)
from eqa_lab.evaluation.runner import EvaluationRun, write_run_file


def report_evaluation(
    arguments: Namespace, run: EvaluationRun, summaries: Sequence[Record], text: str
) -> None:
    """Save `summaries` and the HTML report, and print `summaries` as JSON lines, or `text`."""
    from eqa_lab.reports.page import render_report_page

    shard_index, shard_count = arguments.shard
    shard_suffix = f"-shard-{shard_index}-of-{shard_count}" if shard_count > 1 else ""
    report_path = run.directory / f"report{shard_suffix}.html"
    rows = [
        {**summary, "folder": str(run.directory), "report": str(report_path)}
        for summary in summaries
    ]
    write_run_file(
        run.directory / f"summary{shard_suffix}.json", json.dumps(rows, indent=1).encode()
    )
    print(
        "\n".join(map(json.dumps, rows) if arguments.json else [text, f"  Report: {report_path}"])
    )
    records = dict(zip(run.task_indices, run.records, strict=True))
    results = RunResults(
        run.directory, read_json_object(run.directory / RUN_METADATA_FILE), records
    )
    write_run_file(report_path, render_report_page(results, summaries).encode(errors="replace"))
    if shard_suffix:
        print("That is one shard. Once all have ended, run it without --shard.", file=sys.stderr)
