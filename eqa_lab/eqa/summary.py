"""Aggregates episode records into the reported metrics."""

from collections.abc import Sequence
from typing import Any

from eqa_lab.evaluation.confidence_intervals import bootstrap_mean

_MIN_CONFIDENCE = 0.8  # An answer at or above this confidence counts as confident.


def _count_confident_answers(records: Sequence[dict[str, Any]]) -> dict[str, int]:
    answered = [record for record in records if record["answer"]]
    confident_outcomes = [
        record["correct"] for record in answered if record["confidence"] >= _MIN_CONFIDENCE
    ]
    return {
        "answered": len(answered),
        "confident": len(confident_outcomes),
        "confident_right": sum(confident_outcomes),
    }


def summarize_eqa_records(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return each metric, its interval under `intervals`, and the accuracy by question type."""

    def get_column(key: str, question_type: str | None = None) -> list[float]:
        return [record[key] for record in records if question_type in (None, record["kind"])]

    metrics = {
        "accuracy": bootstrap_mean(get_column("correct")),
        "blind_accuracy": bootstrap_mean(get_column("blind_correct")),
        "path_m": bootstrap_mean(get_column("path_m")),
        "d_T": bootstrap_mean(get_column("d_T")),
        "iou_T": bootstrap_mean(get_column("iou_T")),
        "collision_rate": bootstrap_mean(get_column("collisions"), get_column("steps")),
        "collided": bootstrap_mean(
            [collision_count > 0 for collision_count in get_column("collisions")]
        ),
    }
    metrics_by_type = {}
    for question_type in sorted({record["kind"] for record in records}):
        (accuracy, interval), (blind_accuracy, _) = (
            bootstrap_mean(get_column(key, question_type)) for key in ("correct", "blind_correct")
        )
        metrics_by_type[question_type] = {
            "episodes": len(get_column("correct", question_type)),
            "accuracy": accuracy,
            "interval": interval,
            "blind_accuracy": blind_accuracy,
            **_count_confident_answers(
                [record for record in records if record["kind"] == question_type]
            ),
        }
    return {
        "episodes": len(records),
        "homes": len({record["scene"] for record in records}),
        **{name: value for name, (value, _) in metrics.items()},
        "intervals": {name: interval for name, (_, interval) in metrics.items()},
        **_count_confident_answers(records),
        "kinds": metrics_by_type,
    }


def format_eqa_summary(summary: dict[str, Any]) -> str:
    """Format `summary` for a terminal."""
    lines = [
        f"{summary['policy']}: {summary['episodes']} episodes in {summary['homes']} "
        "homes, with 90% intervals"
    ]
    for name, (low, high) in summary["intervals"].items():
        lines.append(f"  {name:<16}{summary[name]:7.3f}  [{low:.3f}, {high:.3f}]")
    for question_type, row in summary["kinds"].items():
        low, high = row["interval"]
        lines.append(
            f"  {question_type:<16}{row['accuracy']:7.3f}  [{low:.3f}, {high:.3f}]"
            f"  blind {row['blind_accuracy']:.3f}, {row['episodes']} episodes"
        )
    lines.append(
        f"  {summary['confident']} of {summary['answered']} answers had confidence "
        f"{_MIN_CONFIDENCE} or more, and {summary['confident_right']} of those were right"
    )
    return "\n".join(lines)
