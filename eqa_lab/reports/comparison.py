"""Paired differences between two runs of the same episodes."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eqa_lab.evaluation.confidence_intervals import compute_paired_difference
from eqa_lab.evaluation.results import Record, RunResults, get_episode_title
from eqa_nav.errors import ParameterError


@dataclass(frozen=True)
class MetricDifference:
    """The difference in one metric, over the episodes for which both runs have it."""

    base: str
    run: str
    group: str  # "all", or a value of the grouping key.
    measure: str
    episodes: int
    scenes: int
    base_mean: float
    run_mean: float
    difference: float  # run_mean - base_mean
    low: float | None  # Bounds of the 90% interval; None for a single scene.
    high: float | None


def _describe_episode(record: Record) -> str:
    return f"{get_episode_title(record)!r} in {record.get('scene')}"


def _pair_records(base: RunResults, run: RunResults) -> list[tuple[Record, Record]]:
    indices = sorted(base.records.keys() & run.records.keys())
    if not indices:
        raise ParameterError(f"{base.name} and {run.name} have no episode in common.")
    for index in indices:
        base_episode = _describe_episode(base.records[index])
        run_episode = _describe_episode(run.records[index])
        if base_episode != run_episode:
            raise ParameterError(
                f"These runs cannot be paired: episode {index} is {base_episode} for "
                f"{base.name}, but {run_episode} for {run.name}."
            )
    return [(base.records[index], run.records[index]) for index in indices]


def compute_run_differences(
    base: RunResults, run: RunResults, group_key: str | None = None
) -> Iterator[MetricDifference]:
    """Compare each common metric over all episodes, then for each value of `group_key`."""
    pairs = _pair_records(base, run)
    groups = [("all", pairs)]
    if group_key:
        if not any(group_key in base_record for base_record, _ in pairs):
            raise ParameterError(
                f"--by {group_key!r} is not a record key. The keys are {', '.join(pairs[0][0])}."
            )
        for value in sorted({str(base_record.get(group_key)) for base_record, _ in pairs}):
            groups.append((value, [pair for pair in pairs if str(pair[0].get(group_key)) == value]))
    metrics = [metric for metric in base.metric_keys if metric in run.metric_keys]
    for (group, members), metric in itertools.product(groups, metrics):
        values = np.array([[record.get(metric) for record in pair] for pair in members], float)
        valid_mask = np.isfinite(values).all(axis=1)
        if valid_mask.any():
            scenes = np.array([str(base_record.get("scene")) for base_record, _ in members])[
                valid_mask
            ].tolist()
            base_values, run_values = values[valid_mask].T
            mean_difference, interval = compute_paired_difference(base_values, run_values, scenes)
            low, high = interval or (None, None)
            yield MetricDifference(
                base=base.name,
                run=run.name,
                group=group,
                measure=metric,
                episodes=len(scenes),
                scenes=len(set(scenes)),
                base_mean=float(base_values.mean()),
                run_mean=float(run_values.mean()),
                difference=mean_difference,
                low=low,
                high=high,
            )
