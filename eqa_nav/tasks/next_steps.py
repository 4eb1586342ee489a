"""Predicts the remaining steps of the latest instructions in a task in progress."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.special import softmax

from eqa_nav.tasks.interaction import PlanStep, TaskAction
from eqa_nav.tasks.next_step_features import CUE_COUNT, DialogFeatures
from eqa_nav.tasks.object_types import OBJECT_TYPES, is_valid_step
from eqa_nav.tasks.planner_interface import Conversation
from eqa_nav.tasks.planner_weights import open_task_weights

VALID_STEPS = [
    (action, object_type)
    for action in TaskAction
    for object_type in OBJECT_TYPES
    if is_valid_step(action, object_type)
]
NEXT_STEP_STOP_INDEX = len(VALID_STEPS)
STEP_ACTION_INDICES = np.array([list(TaskAction).index(action) for action, _ in VALID_STEPS])
STEP_TYPE_INDICES = np.array([OBJECT_TYPES.index(object_type) for _, object_type in VALID_STEPS])
WORD_WEIGHT = 0.5  # Relative to 1 for a step feature.
_SAMPLE_COUNT = 64
_MAX_PLAN_LENGTH = 20
_MIN_EDIT_DISTANCE_GAIN = 0.05  # Mean edits that an inserted step must save.


def compute_step_logits(weights: Mapping[str, Any], hidden: Any, cues: Any) -> Any:
    """Return the logits of every step except stop.

    `hidden` is (N, width) and `cues` is (N, types, CUE_COUNT), both arrays or both tensors.
    """
    gates = (hidden @ weights["gates"] + weights["gate_bias"]).reshape(
        -1, len(TaskAction), CUE_COUNT
    )
    cue_logits = gates @ cues.swapaxes(1, 2) + (hidden @ weights["actions"])[:, :, None]
    return (hidden @ weights["steps"])[:, :NEXT_STEP_STOP_INDEX] + cue_logits[
        :, STEP_ACTION_INDICES, STEP_TYPE_INDICES
    ]


def _compute_median_plan(plans: Sequence[tuple[int, ...]], first_step: int) -> tuple[int, ...]:
    """Extend `first_step` by greedy insertions that minimize the mean edit distance to `plans`."""
    steps = sorted(set().union(*plans))
    best_plan = tuple[int, ...]()
    distance = np.inf
    candidates: list[tuple[int, ...]] = [(first_step,)]
    while True:
        distances = cdist(candidates, plans, scorer=Levenshtein.distance).mean(axis=1)
        if distances.min() >= distance - _MIN_EDIT_DISTANCE_GAIN:
            return best_plan
        best_plan = candidates[distances.argmin()]
        distance = distances.min()
        candidates = [
            (*best_plan[:index], step, *best_plan[index:])
            for index in range(1, len(best_plan) + 1)
            for step in steps
        ]


class NextStepModel:
    """Samples plans from a small network that predicts the distribution of the next step."""

    def __init__(self, weights: Mapping[str, NDArray], feature_names: Sequence[str]) -> None:
        self._weights = weights
        self._feature_indices = {
            feature_name: row for row, feature_name in enumerate(feature_names)
        }

    def predict_plan(self, conversation: Conversation) -> list[PlanStep]:
        """Return the median of the sampled plans, constrained to start with the likeliest step."""
        dialog_features = DialogFeatures(
            [utterance.text for utterance in conversation.dialog], conversation.history or ()
        )
        get_probabilities = cache(lambda plan: self._compute_probabilities(dialog_features, plan))
        rng = np.random.default_rng(0)
        samples = []
        for _ in range(_SAMPLE_COUNT):
            plan: tuple[int, ...] = ()
            while (
                len(plan) < _MAX_PLAN_LENGTH
                and (step := rng.choice(NEXT_STEP_STOP_INDEX + 1, p=get_probabilities(plan)))
                != NEXT_STEP_STOP_INDEX
            ):
                plan = (*plan, int(step))
            samples.append(plan)
        return [
            VALID_STEPS[index]
            for index in _compute_median_plan(samples, int(get_probabilities(()).argmax()))
        ]

    def _compute_probabilities(
        self, dialog_features: DialogFeatures, plan: tuple[int, ...]
    ) -> NDArray[np.float64]:
        word_features, step_features, cues = dialog_features.compute_features(
            [VALID_STEPS[index] for index in plan]
        )
        sums = [
            self._weights["features"][
                sorted(
                    {
                        self._feature_indices[feature_name]
                        for feature_name in feature_names
                        if feature_name in self._feature_indices
                    }
                )
            ].sum(0)
            for feature_names in (word_features, step_features)
        ]
        hidden = np.maximum(WORD_WEIGHT * sums[0] + sums[1], 0)[None]
        stop_logit = (hidden @ self._weights["steps"])[0, NEXT_STEP_STOP_INDEX] if plan else -np.inf
        return softmax(
            np.append(compute_step_logits(self._weights, hidden, cues[None]), stop_logit).astype(
                float
            )
        )


@cache
def load_next_step_model(weights_path: str = "") -> NextStepModel:
    """Load the model from `weights_path`, or the packaged weights if it is ""."""
    with open_task_weights("next_steps", weights_path) as (weights, metadata):
        return NextStepModel(weights, metadata["features"])
