"""Resolves the parameters to a selection of the paper's models, without importing torch."""

from dataclasses import asdict, dataclass

from eqa_nav.errors import InputError
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.pointcloud_eqa.actions import ActionSizes
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.pointcloud_eqa.model_names import (
    BASELINES,
    LEARNED_NAVIGATORS,
    find_model_name,
    get_encoder_names,
    resolve_answerer_name,
)
from eqa_nav.settings import PaperParameters


@dataclass(frozen=True)
class ModelSelection:
    """Models whose checkpoints exist and are compatible.

    An empty `navigator` or `answerer` means that no model of the paper fills that role.
    """

    navigator: str
    answerer: str
    checkpoints: CheckpointStore
    action_sizes: ActionSizes
    max_actions: int

    @classmethod
    def from_parameters(cls, policy: str, parameters: PaperParameters) -> "ModelSelection":
        """Resolve `policy` and `parameters`, and validate the selected checkpoints."""
        uses_memory = parameters.answerer.strip().lower() == "memory"
        selection = cls(
            find_model_name(policy, (*BASELINES, *LEARNED_NAVIGATORS)) or "",
            "" if uses_memory else resolve_answerer_name(parameters.answerer),
            CheckpointStore.from_parameter(parameters.paper_weights),
            ActionSizes(parameters.forward_step, parameters.turn_step),
            parameters.max_actions,
        )
        if selection.navigator in LEARNED_NAVIGATORS:
            selection.checkpoints.read_metadata(
                selection.navigator, actions=asdict(selection.action_sizes)
            )
        if selection.answerer:
            selection.checkpoints.read_metadata(selection.answerer)
        return selection

    @property
    def encoders(self) -> tuple[str, ...]:
        """The encoders that the models need."""
        return get_encoder_names(self.navigator, self.answerer)

    def format_question(self, question: Question) -> str:
        """Return `question` in the wording of the training data.

        Raise InputError if a learned answerer is selected and does not support the question.
        """
        is_simple = not (question.claim or question.options or question.others or question.color)
        if is_simple and question.kind is QuestionType.COLOR:
            room = f" in the {question.room}" if question.room else ""
            return f"What color is the {question.target}{room}?"
        if is_simple and question.kind is QuestionType.LOCATION:
            return f"What room is the {question.target} located in?"
        if self.answerer:
            raise InputError(
                f"{self.answerer} only says what color a thing is, or what room it is in. "
                "For other questions, set answerer=memory."
            )
        return question.text
