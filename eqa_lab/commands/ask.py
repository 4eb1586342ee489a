"""`eqa-nav ask`: answers questions in one process, without ROS."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from tqdm import tqdm

from eqa_lab.episode_runner import Episode, EpisodeRunner
from eqa_lab.output import create_output_directory, report_answer
from eqa_lab.question_file import QuestionRow, read_questions
from eqa_lab.session import Session
from eqa_lab.view.command_integration import open_episode_runner
from eqa_nav.answering.answerer import Answerer
from eqa_nav.errors import EqaNavError, InputError, ParameterError
from eqa_nav.jobs.bag_pipeline import answer_from_memory, load_bag_into_memory
from eqa_nav.jobs.policy_factory import resolve_model_selection
from eqa_nav.language.parser import parse_question
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.sensors.bag import BagReader
from eqa_nav.settings import DetectorParameters, Settings


def _validate_rows(rows: list[QuestionRow], validate_row: Callable[[QuestionRow], object]) -> None:
    """Validate all `rows` before any is run, so that a long file does not fail partway."""
    for row in rows:
        try:
            validate_row(row)
        except EqaNavError as error:
            raise InputError(f"{row.source_location}{error}") from None


def _answer_in_scene(
    rows: list[QuestionRow], session: Session, runner: EpisodeRunner
) -> Iterator[Episode]:
    _validate_rows(rows, lambda row: session.simulator.reset_robot(row.start))
    for row in rows:
        yield session.ask(row.question, row.start, quiet=False, run=runner)


def _answer_from_bag(
    rows: list[QuestionRow], settings: Settings, bag_path: Path
) -> Iterator[Episode]:
    if resolve_model_selection(settings).answerer:
        raise ParameterError(
            "The paper's answerers need a robot's final views, so the answerer parameter cannot "
            "be used with --bag."
        )
    bag = BagReader(bag_path, settings)
    settings = Settings({"thorough": True} | settings.values)
    answerer = Answerer(settings)
    frame_count = bag.message_counts[bag.topic_config.depth_topic]
    with closing(SceneMemory(settings, create_detector(settings[DetectorParameters]))) as memory:
        with tqdm(total=frame_count, desc="Frames", leave=False, delay=2) as progress_bar:
            load_bag_into_memory(bag, settings, memory, progress_bar.update)
        for row in rows:
            yield Episode(answer_from_memory(memory, answerer, row.question), (), 0.0, 0)


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Answer each question. Without `--memory`, each episode starts with an empty memory."""
    rows = (
        read_questions(arguments.questions)
        if arguments.questions
        else [QuestionRow(arguments.text)]
    )
    _validate_rows(rows, lambda row: parse_question(row.question))
    if arguments.bag and arguments.view:
        raise ParameterError(
            "--view cannot be used with --bag. Use eqa-nav launch bag and eqa-nav view bag."
        )
    output_directory = create_output_directory(arguments.out)
    correct_flags = list[bool]()
    with ExitStack() as exit_stack:
        if arguments.bag:
            episodes = _answer_from_bag(rows, settings, arguments.bag)
        else:  # The session must outlive the live view, whose jobs also update the memory.
            session = exit_stack.enter_context(Session(settings))
            episodes = _answer_in_scene(
                rows, session, exit_stack.enter_context(open_episode_runner(arguments, settings))
            )
        for row, episode in zip(rows, episodes, strict=True):
            score_fields = {"correct": episode.answer.answer in row.answers} if row.answers else {}
            report_answer(
                episode.reply,
                output_directory,
                arguments.json,
                episode.path_m,
                episode.collisions,
                **score_fields,
            )
            correct_flags += score_fields.values()
        if correct_flags:
            print(f"{sum(correct_flags)} of {len(correct_flags)} right", file=sys.stderr)
