"""The picture that goes with an answer."""

import textwrap
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from eqa_nav.job import Answer, AnswerStatus, Job
from eqa_nav.mapping.map_image import render_map_image
from eqa_nav.mapping.scene import Scene

NO_EVIDENCE = np.zeros((0, 0, 3), np.uint8)
_LINE = 20  # pixels
_MARK = (255, 200, 0)


@dataclass(frozen=True, eq=False)
class JobResult:
    """An answer and its picture."""

    answer: Answer
    evidence: NDArray[np.uint8]  # (H, W, 3), RGB; NO_EVIDENCE if the job was cut short


def create_failure_result(job: Job, explanation: str, status: AnswerStatus) -> JobResult:
    """Return the result of a job that was rejected or aborted. It has no evidence."""
    answer = Answer(job.job_id, job.text, "", 0.0, explanation, status)
    return JobResult(answer, NO_EVIDENCE)


def ensure_evidence(result: JobResult, scene: Scene | None) -> JobResult:
    """Return `result`, with the captioned map of `scene` as its evidence if it has none."""
    return result if result.evidence.size else render_job_result(result.answer, scene)


def render_job_result(
    answer: Answer,
    scene: Scene | None,
    view: NDArray[np.uint8] | None = None,
    box: tuple[float, ...] = (),
) -> JobResult:
    """Outline the object in its view, or show the map when there is none, and caption it."""
    picture = Image.fromarray(render_map_image(scene) if view is None else view)
    width = max(picture.width, 512)
    picture = picture.resize((width, picture.height * width // picture.width))
    verdict = (
        f"{answer.explanation} ({answer.confidence:.0%})" if answer.answer else answer.explanation
    )
    lines = [
        line
        for text in (answer.question, verdict)
        for line in textwrap.wrap(text, width // 8, max_lines=3)
    ]
    canvas = Image.new("RGB", (width, picture.height + _LINE * len(lines) + 10), (24, 24, 28))
    canvas.paste(picture)
    draw = ImageDraw.Draw(canvas)
    if box and view is not None:
        draw.rectangle((np.array(box) * (picture.size * 2)).tolist(), outline=_MARK, width=3)
    for index, line in enumerate(lines):
        draw.text((8, picture.height + 5 + index * _LINE), line, font=ImageFont.load_default(15))
    return JobResult(answer, np.asarray(canvas))
