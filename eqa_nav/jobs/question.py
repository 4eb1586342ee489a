"""The job of answering a question."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from eqa_nav.answering.answerer import Answerer
from eqa_nav.answering.evidence import JobResult
from eqa_nav.answering.vlm import VisionModel
from eqa_nav.job import DetectionTargets, Job, JobType
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.policy_factory import resolve_model_selection, resolve_policy
from eqa_nav.language.parser import parse_question
from eqa_nav.language.question import Question
from eqa_nav.mapping.scene import Scene, ViewProvider
from eqa_nav.navigation.script import Policy, Script, Situation
from eqa_nav.perception.keyframes import LazyKeyframe
from eqa_nav.pointcloud_eqa.online_policy import DiscreteActionPolicy, RecentViews, ViewAnswerer
from eqa_nav.robot import Robot
from eqa_nav.settings import PolicyParameters, Settings

if TYPE_CHECKING:
    from eqa_nav.pointcloud_eqa.inference import ViewEncoders


def get_detection_targets(question: Question) -> DetectionTargets:
    """Return the objects that the scene memory must detect for `question`."""
    return DetectionTargets(question.things, presupposed=not question.tallying)


class QuestionModels:
    """The policy, answerer and encoders that the parameters select.

    Each is loaded once, on first use, so a node holds only the one for its part of the mission.
    `model` and `policy`, if given, override those in `settings`.
    """

    def __init__(
        self, settings: Settings, model: VisionModel | None = None, policy: Policy | None = None
    ) -> None:
        self.robot = settings[Robot]
        self.selection = resolve_model_selection(settings)
        self._settings = settings
        self._vision_model = model
        self._policy_override = policy

    @cached_property
    def policy(self) -> Policy | DiscreteActionPolicy:
        """A search policy, or one of the paper's navigators."""
        if self._policy_override:
            return self._policy_override
        if self.selection.navigator:
            return DiscreteActionPolicy(self.selection)
        return resolve_policy(self._settings[PolicyParameters].policy)

    @cached_property
    def answerer(self) -> Answerer | ViewAnswerer:
        """The answerer that uses the scene memory, or one of the paper's."""
        if self.selection.answerer:
            return ViewAnswerer(self.selection)
        return Answerer(self._settings, self._vision_model)

    @cached_property
    def encoders(self) -> "ViewEncoders":
        """The paper's view encoders."""
        from eqa_nav.pointcloud_eqa.inference import ViewEncoders

        return ViewEncoders(self.selection.checkpoints, self.selection.encoders)

    def validate_models(self) -> None:
        """Load the policy and the answerer now, so that a bad parameter fails before any job."""
        _ = self.policy, self.answerer

    def create_mission(self, text: str) -> "QuestionMission":
        """Parse and encode the question `text`. Raise InputError if it is unsupported."""
        question = parse_question(text)
        self.selection.format_question(question)
        encoding = None
        if self.selection.navigator and isinstance(self.policy, DiscreteActionPolicy):
            encoding = self.policy.encode_question(question)
        return QuestionMission(self, question, encoding, RecentViews())


class QuestionMission(Mission):
    """Searches for what a question asks about, and answers it.

    In the graph, question_encoder creates it, navigation_policy runs its script and answerer
    builds its result. The last two rebuild it from the published question.
    """

    job_type = JobType.ASK

    def __init__(
        self,
        models: QuestionModels,
        question: Question,
        encoding: NDArray[np.float32] | None,
        recent_views: RecentViews,
    ) -> None:
        """Only the paper's navigators need `encoding`, and only its models `recent_views`."""
        self.text = question.text
        self.question = question
        self.encoding = encoding
        self.detection_targets = get_detection_targets(question)
        self._models = models
        self._recent_views = recent_views

    def run_script(self, state: Situation) -> Script:
        """Run the policy."""
        policy = self._models.policy
        if isinstance(policy, DiscreteActionPolicy):
            assert self.encoding is not None
            return policy.run_episode(self.encoding, self._recent_views, state)
        return policy(self._models.robot, self.question, state)

    def add_keyframe(self, keyframe: LazyKeyframe) -> None:
        """Encode a keyframe at rest for the paper's models. In the graph, perception does this."""
        if keyframe.at_rest and self._models.selection.encoders:
            frame = keyframe.get_full_frame()
            features = self._models.encoders.encode_view(frame, keyframe.odom_from_base)
            self._recent_views.append(features)

    def build_result(self, job: Job, scene: Scene | None, views: ViewProvider) -> JobResult:
        """Answer the question."""
        answerer = self._models.answerer
        if isinstance(answerer, ViewAnswerer):
            return answerer.answer_question(job, self.question, scene, self._recent_views)
        return answerer.answer_question(job, self.question, scene, views)
