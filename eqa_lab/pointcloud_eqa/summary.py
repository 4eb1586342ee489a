"""The paper's metrics for a run."""

from collections.abc import Sequence

from eqa_lab.eqa.summary import summarize_eqa_records
from eqa_lab.evaluation.confidence_intervals import bootstrap_mean
from eqa_lab.evaluation.runner import Record

_DISTANCE_METRICS = ("d_0", "d_min", "d_delta")


def summarize_paper_metrics(records: Sequence[Record]) -> Record:
    """Return the question answering summary of `records`, with the paper's other distances."""
    summary = summarize_eqa_records(records)
    for name in _DISTANCE_METRICS:
        summary[name], summary["intervals"][name] = bootstrap_mean(
            [record[name] for record in records]
        )
    return summary
