"""Answers about one thing from object memory: its colour, room, support or neighbours."""

from eqa_nav.answering.candidates import AnswerCandidate, compute_room_probabilities, rivals
from eqa_nav.answering.raw_answer import RawAnswer, map_to_answer_options, unknown
from eqa_nav.answering.relations import compute_support_probabilities, related
from eqa_nav.job import AnswerStatus
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.mapping.scene import ObjectView, Scene, SceneObject
from eqa_nav.perception.color_naming import COLORS

_MIN_ROOM_CHANCE = 0.33  # A room with no clue in it stays below this.
_MIN_NEIGHBOR_CHANCE = 0.15


def best_view(item: SceneObject, scene: Scene) -> ObjectView:
    """Return the clearest view, preferring this job's own."""
    return max(item.views, key=lambda v: v.quality + 0.4 * (v.view >= scene.fresh_from))


def not_found(question: Question, why: str) -> RawAnswer:
    """Say that the thing was not seen, and why the search ended."""
    explanation = f"Not found: I saw no {question.subject}, and {why}."
    return RawAnswer("", 0.0, explanation, status=AnswerStatus.TARGET_NOT_FOUND)


def readings(item: SceneObject, question: Question, scene: Scene) -> dict[str, float]:
    """Return the chance of each answer, if this object is the one."""
    match question.kind:
        case QuestionType.LOCATION:
            return compute_room_probabilities(item, question.target)
        case QuestionType.SUPPORT:
            return compute_support_probabilities(item, scene)
        case QuestionType.NEIGHBOR:
            return related(question.relation, item, scene)
    return dict(zip(COLORS, item.color_chances, strict=True))


def _likeliest(chances: dict[str, float]) -> tuple[str, float]:
    return max(chances.items(), key=lambda pair: pair[1], default=("", 0.0))


def _surroundings(item: SceneObject, scene: Scene) -> list[str]:
    found = (
        ("on", compute_support_probabilities(item, scene)),
        ("next to", related("next to", item, scene)),
    )
    return [f"{how} the {_likeliest(what)[0]}" for how, what in found if _likeliest(what)[1] > 0.4]


def _sentence(subject: str, item: SceneObject, question: Question, scene: Scene) -> str:
    chances = readings(item, question, scene)
    said = _likeliest(chances)[0]
    match question.kind:
        case QuestionType.LOCATION:
            return f"{subject} is {', '.join([f'in the {said}', *_surroundings(item, scene)])}."
        case QuestionType.SUPPORT:
            return f"{subject} is on the {said}."
        case QuestionType.NEIGHBOR:
            names = sorted(
                (n for n in chances if chances[n] > 0.4 or n == said), key=lambda n: -chances[n]
            )
            return f"{question.relation.capitalize()} {subject.lower()}: {', '.join(names)}."
    return f"{subject} is {said}."


def about_one_thing(
    question: Question, scene: Scene, ranked: list[AnswerCandidate]
) -> RawAnswer | None:
    """Answer from the candidates, of which there is at least one. None leaves it to the model."""
    # Where several fit, such as the chairs round a table, those that were seen best have most say.
    fitting = rivals(ranked)
    said = [
        _likeliest(map_to_answer_options(readings(c.scene_object, question, scene), question))
        for c in fitting
    ]
    votes = [
        c.probability**2 * chance * sum(v.quality for v in c.scene_object.views[:4]) + 1e-9
        for c, (_, chance) in zip(fitting, said, strict=True)
    ]
    tallies = [
        sum(vote for vote, (other, _) in zip(votes, said, strict=True) if other == answer)
        for answer, _ in said
    ]
    index = max(range(len(fitting)), key=lambda i: (tallies[i], votes[i]))
    best = fitting[index]
    (answer, chance) = said[index]
    view = best_view(best.scene_object, scene)
    if question.kind is QuestionType.LOCATION and chance < _MIN_ROOM_CHANCE:
        beside = _surroundings(best.scene_object, scene)
        seen = " ".join([question.subject, *beside[:1]])
        explanation = f"I saw the {seen}, but cannot tell what room it is in."
        asks_for_room = "room" in question.text.lower() or question.claim or question.options
        if not beside or asks_for_room:
            return unknown(explanation, view)
        return RawAnswer(beside[0], 0.5 * best.probability, explanation, view, QuestionType.SUPPORT)
    if (chance < _MIN_NEIGHBOR_CHANCE and question.kind is not QuestionType.COLOR) or not answer:
        return None
    subject = f"{'The' if best.probability >= 0.5 else 'What may be the'} {question.subject}"
    explanation = _sentence(subject, best.scene_object, question, scene)
    differing = sorted({a for a, _ in said if a and a != answer})
    if differing:
        explanation += f" {len(fitting)} things fit; for another, the answer is {differing[0]}."
    elif len(fitting) > 1:
        explanation += f" {len(fitting)} things fit."
    confidence = best.probability * chance * tallies[index] / sum(votes)
    return RawAnswer(answer, confidence, explanation, view)
