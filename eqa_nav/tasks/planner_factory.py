"""Creates a planner by name, for execution in a scene or for offline planning."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from eqa_nav.errors import ParameterError
from eqa_nav.settings import ORACLE_PLANNER_NAMES, TaskParameters
from eqa_nav.tasks.goal_parser import parse_task
from eqa_nav.tasks.interaction import Interaction, PlanStep, TaskAction
from eqa_nav.tasks.next_steps import load_next_step_model
from eqa_nav.tasks.object_types import KNIFE_TYPES
from eqa_nav.tasks.offline_planning import plan_offline
from eqa_nav.tasks.partial_plan import FailureHistory, InfeasiblePlanError, PartialPlan
from eqa_nav.tasks.planner_interface import (
    Conversation,
    Decision,
    DecisionType,
    HouseholdPlanner,
    TaskProgress,
)
from eqa_nav.tasks.search_planner import SearchPlanner
from eqa_nav.tasks.transition_model import (
    get_held_object,
    is_action_applicable,
    is_effect_satisfied,
)

ImageSource = Callable[[], NDArray[np.uint8] | None]  # returns the latest RGB image, if any
_PLAN_FINISHED = Decision(DecisionType.DONE, "The plan has ended.")


class ScriptedPlanner:
    """Follows a fixed plan from BART or an oracle, regardless of the results."""

    def __init__(self, steps: Sequence[Interaction]) -> None:
        self._steps = steps

    def decide_next_step(self, progress: TaskProgress) -> Decision:
        """Return the next step of the plan."""
        step_index = len(progress.attempts)
        return (
            Decision(DecisionType.ACT, step=self._steps[step_index])
            if step_index < len(self._steps)
            else _PLAN_FINISHED
        )


class ContinuationPlanner:
    """The default for a task in progress: predicts steps and searches for their preconditions."""

    def __init__(self, steps: Sequence[PlanStep]) -> None:
        self._predicted_steps = list(steps)
        self._plan = list[Interaction]()

    def decide_next_step(self, progress: TaskProgress) -> Decision:
        """Return the next step, skipping predicted steps that are satisfied or infeasible."""
        while self._predicted_steps and not self._plan:
            partial_plan = PartialPlan(progress.object_states, FailureHistory(), lambda _: False)
            try:
                _append_with_preconditions(partial_plan, *self._predicted_steps.pop(0))
            except InfeasiblePlanError:
                continue
            self._plan = partial_plan.steps
        return Decision(DecisionType.ACT, step=self._plan.pop(0)) if self._plan else _PLAN_FINISHED


def _append_with_preconditions(
    partial_plan: PartialPlan, action: TaskAction, object_type: str
) -> None:
    def is_already_served(object_id: str) -> bool:
        receptacle = partial_plan.state.get(partial_plan.state[object_id].parent)
        return (
            action is TaskAction.PICKUP
            and receptacle is not None
            and receptacle.object_type in ("Plate", "Bowl")
        )

    candidates = [
        object_state
        for object_state in partial_plan.list_usable_objects(object_type)
        if not is_effect_satisfied(action, object_state)
    ]
    if not candidates or (
        action in (TaskAction.PLACE, TaskAction.POUR) and not get_held_object(partial_plan.state)
    ):
        return
    object_id = min(
        candidates,
        key=lambda candidate: (
            is_already_served(candidate.id),
            math.hypot(*candidate.position[:2]),
        ),
    ).id
    tool_ids = (
        [partial_plan.list_usable_objects(*KNIFE_TYPES)[0].id] if action is TaskAction.SLICE else []
    )
    partial_plan.achieve_subgoal(
        lambda state: object_id in state and is_action_applicable(state, action, state[object_id]),
        object_id,
        *tool_ids,
    )
    partial_plan.append_step(action, object_id)


class EpisodicPlanner:
    """Queries an E.T. model for one step at a time, with the camera image after each step."""

    def __init__(
        self, parameters: TaskParameters, conversation: Conversation, get_image: ImageSource
    ) -> None:
        from eqa_nav.tasks.episodic_transformer import ImageFeatures, load_episodic_model

        self._model = load_episodic_model(parameters.task_planner, parameters.task_weights)
        self._masked = parameters.task_planner == "et_mask"
        self._get_image = get_image
        self._texts = [utterance.text for utterance in conversation.dialog]
        self._steps = list(conversation.history or ())
        self._history_length = len(conversation.history or ())
        self._image_features: list[ImageFeatures] = [None] * self._history_length

    def predict_next_step(self) -> PlanStep | None:
        """Predict a step and append it to the history. Return None to stop."""
        from eqa_nav.tasks.episodic_transformer import TaskTrace, load_image_encoder

        image = self._get_image()
        config = self._model.shape
        self._image_features.append(
            None if image is None else load_image_encoder(config.backbone, config.image_side)(image)
        )
        trace = TaskTrace(self._texts, self._steps, self._image_features, self._history_length)
        if step := self._model.predict_next_step(trace, self._masked):
            self._steps.append(step)
        return step

    def decide_next_step(self, progress: TaskProgress) -> Decision:
        """Return the next predicted step."""
        step = self.predict_next_step()
        return Decision(DecisionType.ACT, step=Interaction(*step)) if step else _PLAN_FINISHED


def predict_plan(parameters: TaskParameters, conversation: Conversation) -> list[PlanStep]:
    """Return a plan from the conversation alone, without a scene."""
    match parameters.task_planner:
        case name if name in ORACLE_PLANNER_NAMES:
            raise ParameterError(
                f"task_planner={name!r} needs the ground-truth plan, "
                "which only `eqa-nav eval tasks` provides."
            )
        case "search" if conversation.history is None:
            return plan_offline(parse_task(conversation.dialog), conversation.dialog)
        case "search":
            return load_next_step_model(parameters.task_weights).predict_plan(conversation)
        case "bart":
            from eqa_nav.tasks.bart import load_bart

            texts = [utterance.text for utterance in conversation.dialog]
            history = conversation.history or ()
            return load_bart(parameters.task_weights).predict_plan(
                texts, history, parameters.max_steps
            )
    planner = EpisodicPlanner(parameters, conversation, lambda: None)
    steps = zip(range(parameters.max_steps), iter(planner.predict_next_step, None), strict=False)
    return [step for _, step in steps]


def make_planner(
    parameters: TaskParameters, conversation: Conversation, get_image: ImageSource
) -> HouseholdPlanner:
    """Return the planner for one task in a scene."""
    if parameters.task_planner.startswith("et"):
        return EpisodicPlanner(parameters, conversation, get_image)
    if parameters.task_planner != "search":
        return ScriptedPlanner(
            [Interaction(*step) for step in predict_plan(parameters, conversation)]
        )
    if conversation.history is None:
        return SearchPlanner()
    return ContinuationPlanner(predict_plan(parameters, conversation))
