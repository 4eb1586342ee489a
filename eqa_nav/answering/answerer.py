"""Answers from object memory where geometry settles it, else from the views, or says why not."""

from dataclasses import replace

import humanize

from eqa_nav.answering import vlm_answers
from eqa_nav.answering.calibration import calibrated
from eqa_nav.answering.candidates import is_confident_candidate, rank_candidates
from eqa_nav.answering.comparison import compare, which
from eqa_nav.answering.counting import count, exists
from eqa_nav.answering.coverage import SearchCoverage, compute_search_coverage
from eqa_nav.answering.evidence import JobResult, render_job_result
from eqa_nav.answering.object_attributes import about_one_thing, not_found
from eqa_nav.answering.raw_answer import RawAnswer, map_to_answer_options, unknown
from eqa_nav.answering.vlm import VisionModel, create_vision_model
from eqa_nav.job import Answer, AnswerStatus, Job
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.mapping.scene import OBSERVED_UNLIT, UNOBSERVED, Scene, ViewProvider
from eqa_nav.settings import AnswerParameters, MemoryParameters, Settings

_FROM_MEMORY = (
    QuestionType.COLOR,
    QuestionType.LOCATION,
    QuestionType.SUPPORT,
    QuestionType.NEIGHBOR,
)
_IN_A_RECORDING = 0.8  # how much of a recording's place counts as seen


class Answerer:
    """Keep one for many questions: it holds the model."""

    def __init__(self, settings: Settings, model: VisionModel | None = None) -> None:
        self._model = model or create_vision_model(settings[AnswerParameters])
        self._recorded = settings[MemoryParameters].thorough

    def answer_question(
        self, job: Job, question: Question, scene: Scene | None, views: ViewProvider
    ) -> JobResult:
        """Answer, with the view that shows it. `job.note` says why the search ended."""
        if scene is None:
            found = not_found(question, job.note)
            answer = Answer(job.job_id, question.text, "", 0.0, found.explanation, found.status)
            return render_job_result(answer, None)
        found = self.compute_raw_answer(question, scene, views, job.note)
        notes = [scene.note]
        if (view := found.evidence) is not None and view.view < scene.fresh_from:
            notes.insert(0, f"That is from memory: I saw it {humanize.naturaltime(view.age)}.")
        confidence = (
            calibrated(found.basis or question.kind, found.confidence) if found.answer else 0.0
        )
        explanation = " ".join(filter(None, [found.explanation, *notes]))
        is_empty = found.status is AnswerStatus.ANSWERED and not found.answer
        status = AnswerStatus.UNKNOWN if is_empty else found.status
        answer = Answer(job.job_id, question.text, found.answer, confidence, explanation, status)
        frame = views(view.view) if view else None
        return (
            render_job_result(answer, scene, frame.color, view.box)
            if view and frame
            else render_job_result(answer, scene)
        )

    def compute_raw_answer(
        self, question: Question, scene: Scene, views: ViewProvider, why: str
    ) -> RawAnswer:
        """Work the answer out, with its confidence still raw."""
        for part in question.parts:
            scene = vlm_answers.with_second_opinion(part, scene, views, self._model)
        if question.kind in (QuestionType.EXISTS, QuestionType.COUNT):
            found = (exists if question.kind is QuestionType.EXISTS else count)(
                question, scene, self._coverage(scene, question)
            )
            offered = (
                map_to_answer_options({found.answer: 1.0}, question) if question.options else {}
            )
            return replace(
                found, answer=max(offered, key=offered.__getitem__, default=found.answer)
            )
        if question.needs_survey:
            return self._which_is_commoner(question, scene)
        if question.kind is QuestionType.ROOM and (here := _this_room(scene)):
            return here
        ranked = [
            [c for c in rank_candidates(scene, part) if is_confident_candidate(c)]
            for part in question.parts
        ]
        if question.kind in (QuestionType.OPEN, QuestionType.ROOM) and not any(ranked):
            return vlm_answers.of_anything(question, scene, views, self._model)
        if (
            question.room
            and ranked == [[]]
            and not any(r.kind == question.room and r.confidence > 0.5 for r in scene.rooms)
        ):
            # The user says that there is such a room, so one of the rooms has been misnamed.
            anywhere = self.compute_raw_answer(replace(question, room=""), scene, views, why)
            doubt = f"{anywhere.explanation} I could not tell which room is the {question.room}."
            return replace(
                anywhere, confidence=0.5 * anywhere.confidence, explanation=doubt, basis="misnamed"
            )
        for part, found_for_part in zip(question.parts, ranked, strict=True):
            if not found_for_part:
                return not_found(part, why)
        if question.kind is QuestionType.COMPARE:
            return compare(question, scene, [each[0] for each in ranked])
        if question.kind is QuestionType.STATE:
            return vlm_answers.state(question, scene, ranked[0][0], views, self._model)
        settled = (
            about_one_thing(question, scene, ranked[0]) if question.kind in _FROM_MEMORY else None
        )
        if settled and question.kind is QuestionType.COLOR:
            return vlm_answers.verify_color_answer(settled, question, ranked[0], views, self._model)
        return settled or vlm_answers.of_a_thing(question, scene, ranked[0][0], views, self._model)

    def _coverage(self, scene: Scene, question: Question) -> SearchCoverage:
        """A question about a recording is about what it shows, so only darkness leaves a gap."""
        if not self._recorded:
            return compute_search_coverage(scene, question)
        shown = scene.looked[scene.looked != UNOBSERVED]
        dark = not len(shown) or (shown == OBSERVED_UNLIT).mean() > 0.25
        return SearchCoverage(
            _IN_A_RECORDING, "much of the recording is too dark to see" if dark else ""
        )

    def _which_is_commoner(self, question: Question, scene: Scene) -> RawAnswer:
        a, b = (count(part, scene, self._coverage(scene, part)) for part in question.parts)
        explanation = " ".join(
            f"{name.capitalize()}: {c.explanation}"
            for name, c in zip(question.things, (a, b), strict=True)
        )
        if not (a.answer.isdigit() and b.answer.isdigit()):
            return unknown(explanation)
        answer = which(question, float(int(a.answer) > int(b.answer)))[0]
        if a.answer == b.answer:
            answer = "no" if question.claim else "neither"
        return RawAnswer(
            answer, a.confidence * b.confidence, explanation, a.evidence, QuestionType.COUNT
        )


def _this_room(scene: Scene) -> RawAnswer | None:
    if not scene.viewpoints:
        return None
    region = scene.regions[
        scene.costmap.position_to_cell(scene.viewpoints[-1].x, scene.viewpoints[-1].y)
    ]
    rooms = [r for r in scene.rooms if r.region == region] or sorted(
        scene.rooms, key=lambda r: -r.area
    )
    if rooms and rooms[0].confidence > 1 / 3:
        return RawAnswer(
            rooms[0].kind, rooms[0].confidence, f"From what is in it, this is the {rooms[0].kind}."
        )
    return None
