"""Answers from the best views, with a vision-language model."""

import re
from dataclasses import replace

import numpy as np
from PIL import Image

from eqa_nav.answering.candidates import (
    AnswerCandidate,
    is_confident_candidate,
    rank_candidates,
    rivals,
)
from eqa_nav.answering.counting import PRESENT
from eqa_nav.answering.object_attributes import best_view
from eqa_nav.answering.raw_answer import RawAnswer, unknown
from eqa_nav.answering.relations import corners
from eqa_nav.answering.vlm import VisionModel
from eqa_nav.camera import Frame
from eqa_nav.errors import JobAbortedError
from eqa_nav.language.normalization import split_options
from eqa_nav.language.noun_phrases import COLOR_NAMES, get_canonical_name
from eqa_nav.language.object_priors import (
    PRIOR_COLORS,
    ROOM_TYPES,
    TOP_STATE_CATEGORIES,
    get_object_prior,
)
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.mapping.scene import ObjectView, Scene, ViewProvider
from eqa_nav.perception.color_naming import COLORS

_CLEAR_VIEW = 0.3  # the quality from which a state can be made out
_DECIDED = 0.6  # the model's chance below which a state is left unknown
_YES_OR_NO = r"\W*(is|are|was|were|do|does|did|can|could|has|have|will|would|should)\b"
_AROUND = r"(?i)\b(object|thing|item|between|above|next|near|behind)"
_NAME_IT = "What is the object in the middle of this picture?"
_FAINT = (0.025, 0.08)
_SECOND_OPINIONS = 2  # the least belief, otherwise and for a tally; how many
_DOUBTFUL_COLOR = 0.33
_COLOR_VIEWS = 3  # a raw confidence, and the views that are then shown
_WHOLE = (0.0, 0.0, 1.0, 1.0)
_WORKTOP = 0.9  # m
_MOSAIC = 4  # views


def _frame(views: ViewProvider, view: ObjectView) -> Frame:
    if (frame := views(view.view)) is None:
        raise JobAbortedError("The memory did not give the view that the answer needs.")
    return frame


def _cropped(frame: Frame, box: tuple[float, ...], margin: float) -> Image.Image:
    """Cut out a square round the box, so that the model's few pixels go to the thing."""
    image = Image.fromarray(frame.color)
    low, high = np.reshape(box, (2, 2)) * image.size
    side = np.minimum(max((1 + 2 * margin) * (high - low).max(), 96), image.size)
    corner = np.clip((low + high - side) / 2, 0, image.size - side)
    return image.crop(tuple(np.rint([*corner, *(corner + side)]).astype(int).tolist()))


def _ask(model: VisionModel, image: Image.Image, question: Question) -> tuple[str, float]:
    stem = split_options(question.text)[0]
    yes_or_no = ("yes", "no") if re.match(_YES_OR_NO, stem, re.IGNORECASE) else ()
    return model.ask(image, stem, question.options or yes_or_no)


def _pixels(view: ObjectView) -> float:
    left, top, right, bottom = view.box
    return (right - left) * (bottom - top)


def with_second_opinion(
    question: Question, scene: Scene, views: ViewProvider, model: VisionModel
) -> Scene:
    """Have the model name the doubtful candidates, and believe in those that it calls the target.

    It is asked what it sees, since it does badly when asked whether it sees the thing.
    """
    ranked = rank_candidates(scene, question)
    tallying = question.kind in (QuestionType.EXISTS, QuestionType.COUNT)
    enough = (lambda c: c.probability >= PRESENT) if tallying else is_confident_candidate
    if not ranked or (question.kind is not QuestionType.COUNT and any(map(enough, ranked))):
        return scene
    doubtful = [c for c in ranked if c.probability > _FAINT[tallying] and c.match < PRESENT]
    index = scene.things.index(question.target)
    confirmed = {}
    for candidate in doubtful[:_SECOND_OPINIONS]:
        item = candidate.scene_object
        view = max(item.views, key=_pixels)  # The model needs detail more than a whole outline.
        name, chance = model.ask(_cropped(_frame(views, view), view.box, 0.1), _NAME_IT, ())
        if get_canonical_name(name) in (
            question.target,
            *get_object_prior(question.target).member_categories,
        ):
            matches = (
                *item.matches[:index],
                max(0.7 * chance, PRESENT),
                *item.matches[index + 1 :],
            )
            confirmed[item] = replace(item, matches=matches)
    return replace(scene, objects=tuple(confirmed.get(item, item) for item in scene.objects))


def verify_color_answer(
    found: RawAnswer,
    question: Question,
    ranked: list[AnswerCandidate],
    views: ViewProvider,
    model: VisionModel,
) -> RawAnswer:
    """Where the pixels leave a colour in doubt, as on a cluttered top, give the model half the say.

    It is shown several views, since on any one it may name the colour of what stands beside.
    """
    if found.confidence > _DOUBTFUL_COLOR or question.claim or question.options:
        return found
    fitting = rivals(ranked)
    shown = sorted(
        ((c.probability * view.quality, view) for c in fitting for view in c.scene_object.views),
        key=lambda pair: -pair[0],
    )[:_COLOR_VIEWS]
    chances = np.average(
        [c.scene_object.color_chances for c in fitting], 0, [c.probability**2 for c in fitting]
    )
    showing: dict[str, ObjectView] = {}
    for _, view in shown:
        said, chance = _ask(model, _cropped(_frame(views, view), view.box, 0.15), question)
        if (color := COLOR_NAMES.get(said.rpartition(" ")[2])) in COLORS:
            chances[COLORS.index(color)] += chance / max(len(shown), 2)
            showing.setdefault(color, view)
    weighed = chances * np.where(np.array(COLORS) == PRIOR_COLORS.get(question.target), 2, 1)
    color = COLORS[weighed.argmax()]
    if color == found.answer or color not in showing:
        return found
    explanation = (
        f"The {question.subject} looks {color} to the model, though partly {found.answer}."
    )
    return RawAnswer(
        color, float(chances[weighed.argmax()]) / 2, explanation, showing[color], "model"
    )


def state(
    question: Question,
    scene: Scene,
    found: AnswerCandidate,
    views: ViewProvider,
    model: VisionModel,
) -> RawAnswer:
    """Answer only from a view taken for this job, with the deciding part in it."""
    item = found.scene_object
    name = question.subject
    view = max(
        (v for v in item.views if v.view >= scene.fresh_from), key=lambda v: v.quality, default=None
    )
    if view is None or view.quality < _CLEAR_VIEW:
        return unknown(f"I cannot see the {name} well enough just now.", view)
    low, high = corners(item)
    top = high[2] if low[2] > 0.5 else min(high[2], _WORKTOP)  # A box takes in taps and pans too.
    if item.label in TOP_STATE_CATEGORIES and top > scene.mount.height - 0.05:
        return unknown(f"I cannot see the top of the {name}: my camera is too low.", view)
    answer, chance = _ask(model, _cropped(_frame(views, view), view.box, 0.15), question)
    if chance < _DECIDED:
        return unknown(f"I see the {name}, but cannot tell.", view)
    return RawAnswer(answer, found.probability * chance, f"I looked at the {name} just now.", view)


def of_a_thing(
    question: Question,
    scene: Scene,
    found: AnswerCandidate,
    views: ViewProvider,
    model: VisionModel,
) -> RawAnswer:
    """Show the model the thing: closely for its looks, or with its surroundings."""
    view = best_view(found.scene_object, scene)
    around = question.kind is not QuestionType.ATTRIBUTE or re.search(_AROUND, question.text)
    answer, chance = _ask(
        model, _cropped(_frame(views, view), view.box, 0.9 if around else 0.15), question
    )
    explanation = f"The vision-language model says so, from my view of the {question.subject}."
    return RawAnswer(answer, found.probability * chance, explanation, view, "model")


def _best_matching(question: Question, scene: Scene) -> list[ObjectView]:
    """Rank views by any sign of the thing, then by how much of the named room they show."""
    scores = np.linspace(0, 0.01, len(scene.viewpoints))
    for item in scene.objects:
        here = item.room_chances[ROOM_TYPES.index(question.room)] if question.room else 1.0
        for view in item.views:
            scores[view.view] += 0.02 * here * item.confidence
    for candidate in rank_candidates(scene, question)[:_MOSAIC]:
        scores[candidate.scene_object.views[0].view] += 5 * candidate.probability
    ages = {view.view: view.age for item in scene.objects for view in item.views}
    return [
        ObjectView(i, _WHOLE, 1.0, ages.get(i, 0.0)) for i in np.argsort(-scores)[:_MOSAIC].tolist()
    ]


def of_anything(
    question: Question, scene: Scene, views: ViewProvider, model: VisionModel
) -> RawAnswer:
    """Show the model the best-matching views in one picture."""
    if not (best := _best_matching(question, scene)):
        return unknown("I have seen nothing.")
    tiles = [_frame(views, view).color for view in (best if len(best) == _MOSAIC else best[:1])]
    height, width = tiles[0].shape[:2]
    mosaic = Image.new("RGB", (2 * width, 2 * height) if tiles[1:] else (width, height))
    for index, tile in enumerate(tiles):
        mosaic.paste(Image.fromarray(tile), (index % 2 * width, index // 2 * height))
    answer, chance = _ask(model, mosaic, question)
    explanation = "The vision-language model says so, from the views that match best."
    return RawAnswer(answer, 0.5 * chance, explanation, best[0], "model")
