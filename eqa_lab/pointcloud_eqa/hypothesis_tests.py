"""Tests the findings of section 5.2 on an experiment's results, as paired differences."""

from collections.abc import Iterator, Sequence

import numpy as np

from eqa_lab.evaluation.confidence_intervals import compute_paired_difference
from eqa_lab.evaluation.runner import Record
from eqa_lab.pointcloud_eqa.pipeline import PRIMARY_NAVIGATOR
from eqa_lab.pointcloud_eqa.results import MAIN_START_OFFSET, ExperimentResults
from eqa_nav.pointcloud_eqa.model_names import NAVIGATORS, UNWEIGHTED_PREFIX, get_encoder_names

_LOWER = -1
_HIGHER = 1
ModelRecords = Sequence[Sequence[Record]]  # several models' records of the same episodes


def _average_metric(rows: ModelRecords, metric: str) -> list[float]:
    def get_metric(record: Record) -> float:
        if metric == "collision_rate":
            return record["collisions"] / record["steps"]
        return record["correct" if metric == "accuracy" else metric]

    return np.mean([[get_metric(record) for record in row] for row in rows], axis=0).tolist()


def evaluate_hypothesis(
    claim: str, treatment: ModelRecords, control: ModelRecords, metric: str, direction: int
) -> Record:
    """Test whether `treatment` has a lower (`direction` -1) or higher (1) mean than `control`.

    The result is undecided unless the whole confidence interval is on one side of zero.
    """
    scenes = [record["scene"] for record in treatment[0]]
    difference, interval = compute_paired_difference(
        _average_metric(control, metric), _average_metric(treatment, metric), scenes
    )
    signs = set(np.sign(interval or [0.0]) * direction)
    return {
        "finding": claim,
        "measure": metric,
        "difference": difference,
        "intervals": {"difference": interval},
        "verdict": "holds" if signs == {1} else "is reversed" if signs == {-1} else "is undecided",
    }


def _generate_hypotheses(
    results: ExperimentResults,
) -> Iterator[tuple[str, list[str], list[str], str, int]]:
    def filter_by_encoders(*encoders: str) -> list[str]:
        return [name for name in NAVIGATORS if get_encoder_names(name) == encoders]

    reactive, memory = (
        [name for name in NAVIGATORS if name[0] == architecture] for architecture in "RM"
    )
    blind = filter_by_encoders()
    point_only = filter_by_encoders("pointnet")
    image_only = filter_by_encoders("resnet")
    point_and_image = filter_by_encoders("pointnet", "resnet")
    visual = point_only + image_only + point_and_image
    rows = results.list_policies(MAIN_START_OFFSET)
    weighted = [name for name in memory if UNWEIGHTED_PREFIX + name in rows]
    unweighted = [UNWEIGHTED_PREFIX + name for name in weighted]
    with_question = [name for name in memory if name in visual and name.endswith("+Q")]
    without_question = [name.removesuffix("+Q") for name in with_question]
    visual_reactive = [name for name in reactive if name in visual]
    for baseline in ("Fwd", "Random"):
        yield (
            f"{baseline} ends nearer than R with vision",
            [baseline],
            visual_reactive,
            "d_T",
            _LOWER,
        )
    for metric, direction in (("d_T", _LOWER), ("iou_T", _HIGHER)):
        yield (
            f"{PRIMARY_NAVIGATOR} beats Random",
            [PRIMARY_NAVIGATOR],
            ["Random"],
            metric,
            direction,
        )
        yield "Inflection weighting helps", weighted, unweighted, metric, direction
        yield "Memory helps", memory, reactive, metric, direction
    yield "Vision helps the gaze", visual, blind, "iou_T", _HIGHER
    yield "Vision avoids collisions", visual, blind, "collision_rate", _LOWER
    yield "Vision hurts the distance", visual, blind, "d_T", _HIGHER
    yield "The question helps", with_question, without_question, "iou_T", _HIGHER
    yield (
        "Points avoid collisions better than RGB",
        point_only,
        image_only,
        "collision_rate",
        _LOWER,
    )
    yield "RGB frames the target better than points", image_only, point_only, "iou_T", _HIGHER
    yield "PC+RGB beats either", point_and_image, point_only + image_only, "collision_rate", _LOWER
    yield "PC+RGB beats either", point_and_image, point_only + image_only, "iou_T", _HIGHER


def evaluate_findings(results: ExperimentResults) -> Iterator[Record]:
    """Yield the result of each navigation hypothesis at 30 actions, then that of the answerers."""
    for claim, treatment, control, metric, direction in _generate_hypotheses(results):
        groups = [
            [results.get_navigation_records(name) for name in names]
            for names in (treatment, control)
        ]
        yield evaluate_hypothesis(claim, groups[0], groups[1], metric, direction)
    visual = results.answerer
    blind = results.find_best_blind_answerer()
    groups = [[results.compute_answer_records(name, "test")] for name in (visual, blind)]
    yield evaluate_hypothesis(f"{visual} beats {blind}", groups[0], groups[1], "accuracy", _HIGHER)
