"""The paper's metrics, overall and by task."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from eqa_lab.evaluation.confidence_intervals import bootstrap_mean
from eqa_lab.evaluation.results import Record
from eqa_nav.tasks.interaction import PlanStep
from eqa_nav.tasks.object_types import is_valid_step

_MEAN_METRICS = (
    "edit_distance",
    "edit_distance_by_truth",
    "edit_distance_by_plan",
    "first_step_right",
)


def compare_plans(plan: Sequence[PlanStep], ground_truth: Sequence[PlanStep]) -> Record:
    """Compare `plan` with `ground_truth`. Steps match only if both action and type are equal.

    A length of 0 counts as 1 in the normalized distances.
    """
    distance = Levenshtein.distance(list(plan), list(ground_truth))
    return {
        "edit_distance": distance,
        "edit_distance_by_truth": distance / max(len(ground_truth), 1),
        "edit_distance_by_plan": distance / max(len(plan), 1),
        "first_step_right": list(plan[:1]) == list(ground_truth[:1]),
        "plan_length": len(plan),
        "valid_count": sum(is_valid_step(*step) for step in plan),
    }


def _estimate_metric(
    name: str, records: Sequence[Record], numerator_key: str, denominator_key: str = ""
) -> Record:
    denominators = [record[denominator_key] for record in records] if denominator_key else None
    mean, interval = bootstrap_mean([record[numerator_key] for record in records], denominators)
    return {name: round(mean, 4), f"{name}_interval": [round(bound, 4) for bound in interval]}


def summarize_plans(records: Sequence[Record]) -> Record:
    """Average the records that `compare_plans` returned."""
    metrics = _estimate_metric("valid_steps", records, "valid_count", "plan_length")
    for name in _MEAN_METRICS:
        metrics |= _estimate_metric(name, records, name)
    return metrics


def summarize_task_records(records: Sequence[Record]) -> Record:
    """Return SR, GC and the plan metrics, overall and under `by_task`."""

    def compute_metrics(selected: Sequence[Record]) -> Record:
        return {
            "episodes": len(selected),
            **_estimate_metric("success_rate", selected, "success"),
            **_estimate_metric(
                "goal_condition_rate", selected, "conditions_gained", "conditions_unmet_at_first"
            ),
            **summarize_plans(selected),
        }

    task_names = sorted({record["task"] for record in records})
    by_task = {
        name: compute_metrics([record for record in records if record["task"] == name])
        for name in task_names
    }
    solved_at_start_count = sum(not record["conditions_unmet_at_first"] for record in records)
    return compute_metrics(records) | {"solved_at_start": solved_at_start_count, "by_task": by_task}


def format_task_summary(summary: Record) -> str:
    """Format `summary` as a table."""
    lines = [
        f"{summary['planner']}, {summary['execution']}, objects: {summary['objects']}",
        f"  {'':26}   n    SR (90%)       GC (90%)        edit /truth /plan valid",
    ]
    for name, row in {"All": summary, **summary["by_task"]}.items():
        rates = [
            "{:4.0%} ({:4.0%},{:5.0%})".format(row[metric_name], *row[f"{metric_name}_interval"])
            for metric_name in ("success_rate", "goal_condition_rate")
        ]
        edits = " ".join(f"{row[metric_name]:5.2f}" for metric_name in _MEAN_METRICS[:3])
        lines.append(
            f"  {name:26}{row['episodes']:4} {' '.join(rates)} {edits} {row['valid_steps']:5.0%}"
        )
    return "\n".join(lines)
