"""What `--view` adds to a command. Without that option, viser is not imported."""

import multiprocessing
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from eqa_lab.episode_runner import EpisodeRunner, run_episode
from eqa_nav.job import JobType
from eqa_nav.jobs.mission import Mission
from eqa_nav.jobs.question import QuestionModels
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings


@contextmanager
def _lingering() -> Iterator[None]:
    print("The page stays open for more jobs. Ctrl-C ends it.", file=sys.stderr, flush=True)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def open_episode_runner(
    arguments: Namespace, settings: Settings, task: Callable[[str], Mission] | None = None
) -> Iterator[EpisodeRunner]:
    """Give the function to run episodes with. After the block, the page takes jobs until Ctrl-C.

    `task` makes a task's mission from its text, for the simulator of the last episode.
    """
    if not arguments.view:
        yield run_episode
        return
    from eqa_lab.view.in_process import Orders, WatchedRobot
    from eqa_lab.view.page import open_page

    robot = settings[Robot]
    orders = Orders()
    question = QuestionModels(settings).create_mission
    with open_page(arguments.port, orders, robot) as page:
        watched_robot = WatchedRobot(page, orders)
        yield watched_robot.run_episode
        with _lingering():
            watched_robot.serve({JobType.ASK: question, **({JobType.TASK: task} if task else {})})


def _watch_quietly(settings: Settings, port: int) -> None:
    from eqa_lab.view.graph import serve_graph_view

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    serve_graph_view(settings, port)


@contextmanager
def open_graph_view(arguments: Namespace, settings: Settings) -> Iterator[None]:
    """Serve the page for the graph that this process joins, and after the block until Ctrl-C."""
    if not arguments.view:
        yield
        return
    context = multiprocessing.get_context("spawn")
    viewer = context.Process(target=_watch_quietly, args=(settings, arguments.port), daemon=True)
    viewer.start()
    try:
        yield
        with _lingering():
            viewer.join()
    finally:
        viewer.terminate()
