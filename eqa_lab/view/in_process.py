"""The page for a robot that runs in this process."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from eqa_lab.episode_runner import Episode, run_episode
from eqa_lab.view.page import Page, Snapshot
from eqa_nav.errors import EqaNavError, InputError, RuntimeFault
from eqa_nav.geometry import Velocity
from eqa_nav.job import JobType
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.robot import Robot
from sim_bridge.simulator import SIMULATION_PERIOD_S, Simulator

Missions = Mapping[JobType, Callable[[str], Mission]]
_POLL = 0.1  # s
_STOPPED = "Stopped from the page."


class Orders:
    """A `Remote` that keeps what the page asks for until the robot's next step."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[JobType, str]] = SimpleQueue()
        self.ending = ""
        self.stopped = False

    def start_job(self, kind: JobType, text: str) -> None:
        """Ask a question or give a task."""
        self.jobs.put((kind, text))

    def cancel_job(self) -> None:
        """End the running job."""
        self.ending = "Cancelled."

    def set_emergency_stop(self, engaged: bool) -> None:
        """End the running job, and take no other until this is released."""
        self.stopped = engaged
        if engaged:
            self.ending = _STOPPED


class WatchedRobot:
    """Runs episodes while drawing them and heeding the page."""

    def __init__(self, page: Page, orders: Orders) -> None:
        self._page = page
        self._orders = orders
        self._now = Snapshot()
        self._last: tuple[Simulator, JobPipeline, Robot] | None = None

    def _show(self, **changes: Any) -> None:
        self._now = replace(self._now, stopped=self._orders.stopped, **changes)
        self._page.draw(self._now)

    def _look(
        self, simulator: Simulator, stack: JobPipeline, mission: Mission, **changes: Any
    ) -> None:
        self._show(
            pose=simulator.odometry,
            frame=simulator.observe(),
            scene=stack.scene,
            route_costmap=getattr(mission, "route_costmap", None),
            plan=tuple(getattr(mission, "plan_lines", ())),
            **changes,
        )

    def run_episode(
        self,
        simulator: Simulator,
        stack: JobPipeline,
        robot: Robot,
        mission: Mission,
        on_step: Callable[[str, float], object] = lambda status, path_m: None,
    ) -> Episode:
        """Do as `eqa_lab.episode_runner.run_episode` does. While the stop is set, wait."""
        orders = self._orders
        while orders.stopped:
            self._show()
            time.sleep(_POLL)
        if self._last is not None and self._last[1] is not stack:
            self._page.forget()
        self._last = (simulator, stack, robot)
        orders.ending = ""
        self._show(job=mission.text, status="Starting", outcome="")

        def step(status: str, path_m: float) -> None:
            on_step(status, path_m)
            if orders.ending or orders.stopped:
                stack.cancel_job(orders.ending or _STOPPED)
            while not orders.jobs.empty():
                orders.jobs.get()
                self._show(outcome="The robot is busy. Cancel its job, or wait.")
            if self._page.due:
                self._look(simulator, stack, mission, status=status, path=stack.controller.path)

        episode = run_episode(simulator, stack, robot, mission, step)
        self._look(simulator, stack, mission, job="", status="", path=None, outcome=episode.reply)
        return episode

    def serve(self, missions: Missions) -> None:
        """Take jobs from the page, with the last episode's robot and memory, until interrupted."""
        while self._last is not None:
            self._show()
            try:
                kind, text = self._orders.jobs.get(timeout=_POLL)
            except Empty:
                continue
            try:
                if self._orders.stopped:
                    raise RuntimeFault("Release the stop first.")
                if kind not in missions:
                    raise InputError("This robot has no hand. Start it with eqa-nav do --view.")
                self._last[0].step(
                    Velocity(), 10 * SIMULATION_PERIOD_S
                )  # It has come to rest meanwhile.
                self.run_episode(*self._last, missions[kind](text))
            except EqaNavError as error:
                self._show(job="", status="", outcome=str(error))
