"""Which of the objects in memory the question is about."""

from dataclasses import dataclass

from eqa_nav.answering.relations import holds, same_object
from eqa_nav.language.object_priors import ROOM_PRIORS, ROOM_TYPES, get_object_prior
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.mapping.scene import Scene, SceneObject
from eqa_nav.perception.color_naming import COLORS

# Below these an answer would be a guess. Less will do if no other name fits the object better.
_MIN_MATCH = 0.25
_MIN_UNRIVALLED_MATCH = 0.1
_MIN_IN_ROOM = 0.12
_RIVAL = 0.6  # of the best belief
_DESCRIPTION_DOUBT = 0.4
_ROOM_DOUBT = 0.04  # the chance that a room is not what it seems


@dataclass(frozen=True)
class AnswerCandidate:
    """An object that may be the one."""

    scene_object: SceneObject
    match: float  # the chance that it is that kind of thing
    in_room: float  # the chance that it is in the room that the question names; 1 if none
    fit: float  # to any colour, or place beside another thing, that the question gives it

    @property
    def probability(self) -> float:
        """The chance that it fits the question."""
        return self.match * self.in_room * self.fit


def is_confident_candidate(candidate: AnswerCandidate) -> bool:
    """Tell whether an answer about it would be more than a guess."""
    unrivalled = candidate.match >= candidate.scene_object.confidence - 1e-6
    least = _MIN_UNRIVALLED_MATCH if unrivalled else _MIN_MATCH
    return candidate.match >= least and candidate.in_room >= _MIN_IN_ROOM


def rivals(ranked: list[AnswerCandidate]) -> list[AnswerCandidate]:
    """Keep the likeliest, and those that fit nearly as well."""
    return [
        candidate for candidate in ranked if candidate.probability >= _RIVAL * ranked[0].probability
    ]


def compute_room_probabilities(item: SceneObject, target: str) -> dict[str, float]:
    """Return the chance of each kind of room, given that this object is the target.

    Where the object's own label has not told the room so already, the target's name does.
    """
    presence = get_object_prior(target).room_probabilities
    counted = item.confidence * (item.label in get_object_prior(target).member_categories)
    weights = item.room_chances * (presence / (presence @ ROOM_PRIORS)) ** (0.4 * (1 - counted))
    return dict(zip(ROOM_TYPES, (weights / weights.sum()).tolist(), strict=True))


def _fit(item: SceneObject, scene: Scene, question: Question) -> float:
    """A description only picks among several, unless it is what the question is about."""
    doubt = (
        0.0 if question.kind in (QuestionType.EXISTS, QuestionType.COUNT) else _DESCRIPTION_DOUBT
    )
    fit = 1.0
    if question.color:
        fit *= doubt + (1 - doubt) * item.color_chances[COLORS.index(question.color)] / max(
            item.color_chances
        )
    if question.others and question.others[0] in scene.things:
        index = scene.things.index(question.others[0])
        anchors = (
            o for o in scene.objects if o is not item and o.matches[index] > _MIN_UNRIVALLED_MATCH
        )
        best = max(
            (
                min(3 * o.matches[index], 1) * holds(question.relation, item, o, scene)
                for o in anchors
            ),
            default=0.0,
        )
        fit *= doubt + (1 - doubt) * best
    return fit


def rank_candidates(scene: Scene, question: Question) -> list[AnswerCandidate]:
    """Rank the objects for a question about one thing, likeliest first, each counted once."""
    if question.target not in scene.things:
        return []
    index = scene.things.index(question.target)
    found = []
    for item in scene.objects:
        if item.matches[index] > 0.02:
            in_room = (
                compute_room_probabilities(item, question.target)[question.room]
                if question.room
                else 1.0
            )
            in_room = _ROOM_DOUBT + (1 - _ROOM_DOUBT) * in_room
            found.append(
                AnswerCandidate(item, item.matches[index], in_room, _fit(item, scene, question))
            )
    distinct: list[AnswerCandidate] = []
    for candidate in sorted(found, key=lambda candidate: -candidate.probability):
        if not any(same_object(candidate.scene_object, other.scene_object) for other in distinct):
            distinct.append(candidate)
    return distinct
