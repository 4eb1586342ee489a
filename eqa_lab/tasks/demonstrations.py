"""Renders expert demonstrations of generated tasks in training homes, for the E.T. models."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from eqa_lab.tasks.cases import TaskCase, build_task_cases
from eqa_lab.tasks.generation import sample_task
from eqa_lab.tasks.scoring import reduce_camera_resolution
from eqa_lab.tasks.teleport_execution import compute_expert_steps
from eqa_nav.robot import Robot
from eqa_nav.storage.atomic_write import open_atomically, translate_write_errors
from eqa_nav.tasks.episodic_transformer import EpisodicConfig, TaskTrace, load_image_encoder
from eqa_nav.tasks.interaction import TaskAction
from sim_bridge.splits import FIRST_SEED_BY_SPLIT


def load_demonstrations(
    count: int,
    config: EpisodicConfig,
    robot: Robot,
    scene_directory: Path | None,
    cache_directory: Path,
) -> list[TaskTrace]:
    """Return `count` demonstrations, rendering those that are not in `cache_directory` yet.

    `scene_directory=None` selects generated homes instead of iTHOR scenes.
    """
    tasks = [sample_task(FIRST_SEED_BY_SPLIT["train"] + index) for index in range(count)]
    traces = []
    for case in tqdm(
        build_task_cases(tasks, FIRST_SEED_BY_SPLIT["train"], "train", scene_directory),
        "Demonstrations",
        mininterval=5,
    ):
        path = (
            cache_directory
            / f"{'ithor' if scene_directory else 'home'}-{case.seed}-{config.image_side}.npz"
        )
        if not path.exists():
            _render_demonstration(case, config, robot, path)
        with np.load(path) as archive:
            plan = [
                (TaskAction(action), str(object_type)) for action, object_type in archive["steps"]
            ]
            texts = [utterance.text for utterance in case.conversation.dialog]
            traces.append(TaskTrace(texts, plan, list(archive["views"]), 0))
    return traces


def _render_demonstration(case: TaskCase, config: EpisodicConfig, robot: Robot, path: Path) -> None:
    simulator = case.prepare_trial(reduce_camera_resolution(robot)).simulator
    images = []
    steps = compute_expert_steps(
        simulator, case.task, lambda: images.append(simulator.observe().color)
    )
    image_features = np.array(
        list(map(load_image_encoder(config.backbone, config.image_side), images))
    )
    with translate_write_errors(path), open_atomically(path) as file:
        np.savez(
            file,
            views=image_features,
            steps=[(step.action.value, step.object_type) for step in steps],
        )
