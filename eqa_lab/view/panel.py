"""The page's side panel: the controls, and what the robot says."""

from collections.abc import Mapping, Sequence
from functools import partial
from html import escape
from typing import Protocol

import numpy as np
import viser
from numpy.typing import NDArray

from eqa_nav.answering.evidence import JobResult
from eqa_nav.job import MAX_JOB_TEXT_LENGTH, JobType
from eqa_nav.routes.costmap_image import render_costmap_image

_BLANK = np.zeros((1, 1, 3), np.uint8)


class Remote(Protocol):
    """What the buttons call. They call from the server's threads, and must not be kept waiting."""

    def start_job(self, kind: JobType, text: str) -> None:
        """Ask a question or give a task."""

    def cancel_job(self) -> None:
        """End the running job."""

    def set_emergency_stop(self, engaged: bool) -> None:
        """Stop the robot until this is released."""


class _Words:
    """Lines of plain text. This is the only way that words get onto the panel."""

    def __init__(self, gui: viser.GuiApi, name: str) -> None:
        self._handle = gui.add_html("")
        self._name = name

    def show(self, lines: Sequence[str], bold: int | None = None) -> None:
        """Replace the lines."""
        body = "".join(
            f'<div style="font-weight:{700 if place == bold else 400}">{escape(line[:600])}</div>'
            for place, line in enumerate(lines)
        )
        style = "padding:0 .75em .5em;font-size:14px;overflow-wrap:anywhere"
        self._handle.content = (
            f'<div id="{self._name}" style="{style}">{body}</div>' if body else ""
        )


def _toggle(layer: viser.FrameHandle, event: viser.GuiEvent) -> None:
    layer.visible = event.target.value


class Panel:
    """The stop comes first, so that nothing which appears later moves it."""

    def __init__(
        self, gui: viser.GuiApi, remote: Remote, layers: Mapping[str, viser.FrameHandle]
    ) -> None:
        self._remote = remote
        gui.add_button("Stop the robot", color="red").on_click(
            lambda _: remote.set_emergency_stop(True)
        )
        self._text = gui.add_text("Say", "", multiline=True, hint="A question, or a task")
        gui.add_button("Ask the question").on_click(lambda _: self._start(JobType.ASK))
        gui.add_button("Give the task").on_click(lambda _: self._start(JobType.TASK))
        gui.add_button("Cancel the job", color="gray").on_click(lambda _: remote.cancel_job())
        self._release = gui.add_button("Release the stop", color="orange", visible=False)
        self._release.on_click(lambda _: remote.set_emergency_stop(False))
        self._status = _Words(gui, "status")
        self._plan = _Words(gui, "plan")
        self._answer = _Words(gui, "answer")
        self._pictures = {
            label: gui.add_image(_BLANK, label=label, format="jpeg", visible=False)
            for label in ("Evidence", "Camera", "Route costmap")
        }
        with gui.add_folder("Layers", expand_by_default=False):
            for name, layer in layers.items():
                gui.add_checkbox(name, True).on_update(partial(_toggle, layer))

    def _start(self, kind: JobType) -> None:
        self._remote.start_job(kind, self._text.value.strip()[: MAX_JOB_TEXT_LENGTH + 1])

    def _picture(self, label: str, image: NDArray[np.uint8] | None) -> None:
        if image is not None:
            self._pictures[label].image = image
        self._pictures[label].visible = image is not None

    def show_status(self, job: str, status: str, stopped: bool) -> None:
        """Say what the robot is doing."""
        self._release.visible = stopped
        state = "The emergency stop is set." if stopped else status or "Ready."
        self._status.show([state, job] if job else [state], bold=0)

    def show_plan(self, steps: Sequence[str]) -> None:
        """List a task's steps."""
        self._plan.show(steps)

    def show_outcome(self, outcome: JobResult | str) -> None:
        """Show how the last job ended: its reply, or else why it has none."""
        if isinstance(outcome, str):
            self._answer.show([outcome] if outcome else [])
            self._picture("Evidence", None)
            return
        said = outcome.answer
        verdict = f"{said.answer} ({said.confidence:.0%})" if said.answer else "No answer"
        self._answer.show([said.question, verdict, said.explanation], bold=1)
        self._picture("Evidence", outcome.evidence)

    def show_camera(self, picture: NDArray[np.uint8]) -> None:
        """Show an RGB image."""
        self._picture("Camera", picture)

    def show_route_costmap(self, costs: NDArray[np.float32] | None) -> None:
        """Show the route planner's costs over the image, if a route is being followed."""
        self._picture("Route costmap", None if costs is None else render_costmap_image(costs))
