"""`eqa-nav eval eqa --benchmark`: runs an external benchmark and lists protocol deviations."""

import math
import textwrap
from argparse import Namespace
from collections.abc import Sequence

from eqa_lab.eqa.summary import format_eqa_summary, summarize_eqa_records
from eqa_lab.evaluation.runner import Record, run_episodes
from eqa_lab.external_benchmarks.benchmark import START_OFF_FLOOR_CAUSE, ExternalBenchmark
from eqa_lab.reports.summary import report_evaluation
from eqa_nav.errors import ParameterError
from eqa_nav.jobs.policy_factory import is_search_policy
from eqa_nav.settings import PolicyParameters, Settings

# Metrics that a benchmark may lack, each with the record key from which it is computed.
_OPTIONAL_METRICS = {
    "path_m": "path_m",
    "d_T": "d_T",
    "iou_T": "iou_T",
    "collision_rate": "collisions",
    "collided": "collisions",
}


def _prepare_benchmark(arguments: Namespace, settings: Settings) -> ExternalBenchmark:
    if arguments.benchmark == "mp3d-eqa":
        from eqa_lab.external_benchmarks import mp3d_eqa

        return mp3d_eqa.prepare_benchmark(arguments, settings)
    policy = settings[PolicyParameters].policy
    if arguments.start != "random" or not is_search_policy(policy):
        raise ParameterError(
            f"--start {arguments.start} with policy {policy!r} needs expert paths, "
            "which only mp3d-eqa has."
        )
    from eqa_lab.external_benchmarks import hm_eqa, open_eqa

    module = hm_eqa if arguments.benchmark == "hm-eqa" else open_eqa
    return module.prepare_benchmark(arguments, settings)


def _summarize_records(records: Sequence[Record]) -> Record:
    """Return the standard EQA summary, without the metrics that were not measured."""
    defaults = {
        "steps": 0,
        "confidence": 0.0,
        **dict.fromkeys(_OPTIONAL_METRICS.values(), math.nan),
    }
    summary = summarize_eqa_records([defaults | record for record in records])
    for metric, key in _OPTIONAL_METRICS.items():
        if all(math.isnan(record.get(key, math.nan)) for record in records):
            del summary[metric], summary["intervals"][metric]
    return summary


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Evaluate one policy on one benchmark."""
    benchmark = _prepare_benchmark(arguments, settings)
    name = arguments.benchmark
    evaluation = run_episodes(
        arguments, name, benchmark.run_key, benchmark.cases, benchmark.score_case
    )
    deviations = list(benchmark.departures)
    if (episode_count := len(evaluation.records)) < benchmark.question_count:
        deviations.insert(
            0, f"Only {episode_count} of its {benchmark.question_count} questions were run."
        )
    if off_floor_count := sum(
        record.get("cause") == START_OFF_FLOOR_CAUSE for record in evaluation.records
    ):
        deviations.insert(
            0, f"{off_floor_count} of the starts were off the floor, and count as wrong."
        )
    metadata = {"benchmark": name, "policy": settings[PolicyParameters].policy}
    summary = metadata | _summarize_records(evaluation.records) | {"departures": deviations}
    lines = [f"{name}, {format_eqa_summary(summary)}", "  Departures from its protocol:"]
    lines += [
        textwrap.fill(deviation, 100, initial_indent="  - ", subsequent_indent="    ")
        for deviation in deviations
    ]
    if arguments.shard[1] == 1:
        output_path = benchmark.write_results(
            evaluation.directory,
            dict(zip(evaluation.task_indices, evaluation.records, strict=True)),
        )
        summary["output"] = str(output_path)
        lines.append(f"  In the benchmark's format: {output_path}")
    report_evaluation(arguments, evaluation, [summary], "\n".join(lines))
