"""The paper's tables, as rows of JSON and as Markdown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from eqa_lab.evaluation.confidence_intervals import bootstrap_mean
from eqa_lab.evaluation.runner import Record
from eqa_lab.pointcloud_eqa.hypothesis_tests import evaluate_findings
from eqa_lab.pointcloud_eqa.results import MAIN_START_OFFSET, START_OFFSETS, ExperimentResults
from eqa_lab.pointcloud_eqa.summary import summarize_paper_metrics
from eqa_lab.pointcloud_eqa.train_images import IMAGE_ENCODER_VARIANTS
from eqa_lab.pointcloud_eqa.train_pointnet import HEAD_LOSS_WEIGHTS
from eqa_nav.pointcloud_eqa.model_names import ANSWERERS, BASELINES, NAVIGATORS

_CLUSTER_CORRELATION = 0.5  # the correlation at which two navigators are linked
_SEGMENTATION_METRICS = ("PA", "MPA", "MIOU")


@dataclass(frozen=True)
class ResultTable:
    """A table whose `rows` may have more keys than the displayed `columns`."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Record]
    digits: int = 3

    def to_markdown(self) -> str:
        """Format the table, with each confidence interval after its value."""

        def format_cell(row: Record, column: str) -> str:
            value = row.get(column)
            interval = row.get("intervals", {}).get(column)
            if not isinstance(value, float):
                return "" if value is None else str(value)
            interval_text = " ({:.2f}, {:.2f})".format(*interval) if interval else ""
            return f"{value:.{self.digits}f}{interval_text}"

        cells = [
            list(self.columns),
            *([format_cell(row, column) for column in self.columns] for row in self.rows),
        ]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
        return "\n".join([f"## {self.title}", "", *lines, ""])


def _build_navigation_tables(results: ExperimentResults) -> Iterator[ResultTable]:
    columns = ("d_0", "d_T", "d_min", "d_delta", "collision_rate", "iou_T", "accuracy")
    for start_offset in START_OFFSETS:
        rows = [
            {
                "policy": policy,
                "start": start_offset,
                **summarize_paper_metrics(results.get_navigation_records(policy, start_offset)),
            }
            for policy in results.list_policies(start_offset)
        ]
        title = (
            f"Navigation from {start_offset} actions: {rows[0]['episodes']} test episodes, "
            f"answered by {results.answerer}; blind accuracy {rows[0]['blind_accuracy']:.3f}"
        )
        yield ResultTable(title, ("policy", *columns), rows)


def _build_answering_tables(results: ExperimentResults) -> Iterator[ResultTable]:
    rows = []
    for name in ANSWERERS:
        row: Record = {"answerer": name, "intervals": {}, "episodes": {}}
        for split in ("validation", "test"):
            correct = [record["correct"] for record in results.compute_answer_records(name, split)]
            row[split], row["intervals"][split] = bootstrap_mean(correct)
            row["episodes"][split] = len(correct)
        rows.append(row)
    title = "Top-1 after the shortest path: {validation} validation and {test} test episodes"
    yield ResultTable(title.format(**rows[0]["episodes"]), ("answerer", "validation", "test"), rows)


def _build_perception_tables(results: ExperimentResults) -> Iterator[ResultTable]:
    for title, names, losses in (
        (
            "Image encoders (the paper's Table 2)",
            list(IMAGE_ENCODER_VARIANTS),
            ("color", "depth", "segmentation"),
        ),
        ("PointNet++", ["pointnet"], tuple(HEAD_LOSS_WEIGHTS)),
    ):
        metrics_by_model = {name: results.read_metadata(name).figures for name in names}
        last_metrics = metrics_by_model[names[-1]]
        columns = ("loss", *losses, *_SEGMENTATION_METRICS)
        rows = [
            {"model": name, **{column: metrics[column] for column in columns}}
            for name, metrics in (metrics_by_model | {"constant": last_metrics["constant"]}).items()
        ]
        yield ResultTable(
            f"{title}: {last_metrics['frames']} validation frames", ("model", *columns), rows, 4
        )


def compute_correlations(distances: dict[str, Sequence[float]]) -> list[Record]:
    """Return Pearson's r between models, ordered and numbered by single-linkage clusters.

    `distances` holds each model's final distance per episode. The correlation is None for a model
    whose distances are constant.
    """
    names = list(distances)
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.corrcoef(list(distances.values()))
    dissimilarities = (1 - np.nan_to_num(matrix)).clip(0)[np.triu_indices(len(names), 1)]
    tree = hierarchy.linkage(dissimilarities, "single")
    clusters = hierarchy.fcluster(tree, 1 - _CLUSTER_CORRELATION, "distance").tolist()
    order = hierarchy.leaves_list(tree)
    return [
        {"policy": names[i], "cluster": clusters[i]}
        | {names[j]: None if np.isnan(matrix[i, j]) else float(matrix[i, j]) for j in order}
        for i in order
    ]


def _build_correlation_tables(results: ExperimentResults) -> Iterator[ResultTable]:
    names = (*NAVIGATORS, *BASELINES[:2])
    rows = compute_correlations(
        {name: [row["d_T"] for row in results.get_navigation_records(name)] for name in names}
    )
    yield ResultTable(
        f"Correlation of d_T from {MAIN_START_OFFSET} actions", list(rows[0]), rows, 2
    )


def _build_finding_tables(results: ExperimentResults) -> Iterator[ResultTable]:
    columns = ("finding", "measure", "difference", "verdict")
    yield ResultTable(
        "The paper's findings here, bootstrapped by home", columns, list(evaluate_findings(results))
    )


TABLE_BUILDERS: dict[str, Callable[[ExperimentResults], Iterator[ResultTable]]] = {
    "perception": _build_perception_tables,
    "answering": _build_answering_tables,
    "navigation": _build_navigation_tables,
    "correlations": _build_correlation_tables,
    "findings": _build_finding_tables,
}
