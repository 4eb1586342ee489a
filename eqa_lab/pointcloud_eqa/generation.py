"""Sections 3.2 and 4.3: a home's questions, each with its starts and the expert's paths."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from eqa_lab.eqa.questions import (
    PAPER_QUESTION_TYPES,
    LabeledQuestion,
    generate_unambiguous_questions,
    requires_observation,
)
from eqa_lab.eqa.visibility import BestView, list_reachable_positions
from eqa_lab.pointcloud_eqa.discrete_environment import (
    AgentConfig,
    DiscreteEnvironment,
    open_environment,
)
from eqa_lab.pointcloud_eqa.expert import ExpertPath
from eqa_lab.pointcloud_eqa.mp3d import EqaEpisode
from eqa_lab.pointcloud_eqa.presets import DataPreset
from eqa_nav.geometry import Pose2D

# Kelly's 22 colors of maximum contrast and the paper's two additions. Kelly's purplish pink and
# deep yellowish brown are named pink and brown, so the first 11 are the colors of generated homes.
ANSWER_COLORS = (
    *("white", "black", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink"),
    *("brown", "light blue", "buff", "yellowish pink", "violet", "orange yellow", "purplish red"),
    *("greenish yellow", "reddish brown", "yellow green", "reddish orange", "olive green"),
    *("off-white", "slate gray"),
)
_ATTEMPTS_PER_START = 30  # Candidate start poses that are tried for each required start.
_START_SPACING_M = 0.1  # Grid spacing of the candidate start positions.
_MIN_IOU = 0.002  # Below this, the best view shows only one or two pixels of the target.


def create_episode(
    environment: DiscreteEnvironment,
    episode_id: str,
    question: LabeledQuestion,
    view: BestView | None,
    path: ExpertPath,
) -> EqaEpisode:
    """Create an episode from `question` and the expert's `path` to its best `view`, if any."""
    target = question.target
    (poses, actions) = path
    assert target
    x, y, z = (np.add(target.low, target.high) / 2).tolist()
    return EqaEpisode(
        *(
            episode_id,
            environment.scene,
            poses[0],
            0.0,
            question.text,
            question.answer,
            question.question_type,
        ),
        *(str(target.instance), (x, y, z), target.category),
        "" if target.room is None else environment.truth.rooms[target.room].room_type,
        view.pose if view else None,
        poses,
        actions,
    )


def _interleave_questions(
    environment: DiscreteEnvironment, rng: np.random.Generator
) -> Iterator[LabeledQuestion]:
    pool = list(generate_unambiguous_questions(environment.truth.objects, environment.truth.rooms))
    pool = [pool[i] for i in rng.permutation(len(pool)) if requires_observation(pool[i])]
    questions_by_type = [
        [question for question in pool if question.question_type == question_type]
        for question_type in PAPER_QUESTION_TYPES
    ]
    return (
        question
        for row in itertools.zip_longest(*questions_by_type)
        for question in row
        if question
    )


def _sample_paths(
    environment: DiscreteEnvironment, goal: Pose2D, preset: DataPreset, rng: np.random.Generator
) -> Iterator[ExpertPath]:
    xy = list_reachable_positions(environment.expert.clearance_plan, _START_SPACING_M)
    step_m = environment.agent_config.sizes.forward_step
    distances_m = environment.floor.compute_distance_field(goal)
    step_counts = (
        np.array(
            [distances_m[environment.floor.find_nearest_cell(Pose2D(x, y))] for x, y in xy.tolist()]
        )
        / step_m
    )
    # Turns are a large fraction of a path's actions, so nearer starts are also candidates.
    xy = xy[(step_counts > preset.shortest_path / 3) & (step_counts < preset.longest_path)]
    for x, y in rng.permutation(xy)[: _ATTEMPTS_PER_START * preset.starts].tolist():
        path = environment.expert.find_path(Pose2D(x, y, rng.uniform(-math.pi, math.pi)), goal)
        if path and preset.shortest_path < len(path[1]) <= preset.longest_path:
            yield path


def generate_home_episodes(
    preset: DataPreset, agent_config: AgentConfig, home: tuple[str, int]
) -> list[EqaEpisode]:
    """Return the episodes of `home`, a (split, seed) pair, grouped by question.

    The result is deterministic for a seed.
    """
    split, seed = home
    environment = open_environment(f"home:{seed}", split, agent_config)
    rng = np.random.default_rng(seed)
    episodes = list[EqaEpisode]()
    used_subjects = set()
    for question in _interleave_questions(environment, rng):
        if len(episodes) == preset.questions * preset.starts:
            break
        subject = question.target, question.question_type == "location"
        if question.target is None or subject in used_subjects:
            continue
        used_subjects.add(subject)
        view = environment.expert.find_best_view(question.target)
        if view is None or view.iou < _MIN_IOU:
            continue
        paths = list(
            itertools.islice(_sample_paths(environment, view.pose, preset, rng), preset.starts)
        )
        if len(paths) == preset.starts:
            for path in paths:
                episodes.append(
                    create_episode(environment, f"{seed}-{len(episodes)}", question, view, path)
                )
    return episodes
