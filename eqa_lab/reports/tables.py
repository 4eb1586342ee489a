"""Formats a comparison as text, CSV and LaTeX, with each run's commit and model revisions."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from eqa_lab.evaluation.results import RunResults
from eqa_lab.reports.comparison import MetricDifference

_HEADER = ("Group", "Measure", "Episodes", "Scenes", "Base", "Run", "Difference", "90% interval")
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"[": "{[}", "]": "{]}"}
)


def _get_run_provenance(results: RunResults) -> dict[str, str]:
    models = results.metadata.get("models", {})
    return {
        "commit": str(results.metadata.get("commit")),
        "models": " ".join(f"{name}@{revision}" for name, revision in models.items()),
    }


def _format_provenance_lines(runs: Sequence[RunResults]) -> list[str]:
    return [
        "{}: commit {commit}; models {models}".format(results.name, **_get_run_provenance(results))
        for results in runs
    ]


def _build_blocks(rows: Sequence[MetricDifference]) -> Iterator[tuple[str, list[tuple[str, ...]]]]:
    """Yield a title and the table cells for each run that is compared with the base run."""
    for (run, base), block in itertools.groupby(rows, lambda row: (row.run, row.base)):
        cells: list[tuple[str, ...]] = [
            (
                *(row.group, row.measure, str(row.episodes), str(row.scenes)),
                *(f"{row.base_mean:.3f}", f"{row.run_mean:.3f}", f"{row.difference:+.3f}"),
                "one scene" if row.low is None else f"[{row.low:+.3f}, {row.high:+.3f}]",
            )
            for row in block
        ]
        yield f"{run} against {base}", cells


def comparison_to_dicts(
    rows: Sequence[MetricDifference], runs: Sequence[RunResults]
) -> list[dict[str, Any]]:
    """Return each of `rows` as a dict, with the provenance of its two runs."""
    provenance_by_run = {results.name: _get_run_provenance(results) for results in runs}
    return [
        asdict(row)
        | {f"base_{key}": value for key, value in provenance_by_run[row.base].items()}
        | {f"run_{key}": value for key, value in provenance_by_run[row.run].items()}
        for row in rows
    ]


def comparison_to_text(rows: Sequence[MetricDifference], runs: Sequence[RunResults]) -> str:
    """Format `rows` as aligned text for a terminal."""
    lines = []
    for title, cells in _build_blocks(rows):
        widths = [max(map(len, column)) for column in zip(_HEADER, *cells, strict=True)]
        row_format = "  ".join(
            f"{{:{'<' if index < 2 else '>'}{width}}}" for index, width in enumerate(widths)
        )
        lines += [title, *(row_format.format(*row) for row in (_HEADER, *cells)), ""]
    return "\n".join([*lines, *_format_provenance_lines(runs)])


def _escape_formula(cell: object) -> object:
    """Prefix `cell` with a quote if a spreadsheet would evaluate it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def comparison_to_csv(rows: Sequence[MetricDifference], runs: Sequence[RunResults]) -> str:
    """Format `rows` as CSV, at full precision."""
    row_dicts = comparison_to_dicts(rows, runs)
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [row_dicts[0], *(map(_escape_formula, row.values()) for row in row_dicts)]
    )
    return buffer.getvalue()


def comparison_to_latex(rows: Sequence[MetricDifference], runs: Sequence[RunResults]) -> str:
    """Format `rows` as one LaTeX table per run. The tables require the booktabs package."""

    def format_row(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(_LATEX_ESCAPES) for cell in cells) + r" \\"

    lines = []
    for title, cells in _build_blocks(rows):
        caption = ". ".join(
            [f"{title}, paired and bootstrapped by scene", *_format_provenance_lines(runs)]
        )
        lines += [
            *(
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{caption.translate(_LATEX_ESCAPES)}.}}",
            ),
            *(r"\begin{tabular}{llrrrrrr}", r"\toprule", format_row(_HEADER), r"\midrule"),
            *map(format_row, cells),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
    return "\n".join(lines)
