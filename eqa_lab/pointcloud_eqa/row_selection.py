"""Resolves a command's arguments to one row of the paper's tables."""

import sys
from argparse import Namespace

from eqa_lab.pointcloud_eqa.discrete_environment import AgentConfig
from eqa_lab.pointcloud_eqa.rollout import PolicyEvaluator
from eqa_nav.jobs.policy_factory import resolve_model_selection
from eqa_nav.pointcloud_eqa.model_names import ANSWERERS, LEARNED_NAVIGATORS
from eqa_nav.robot import Robot
from eqa_nav.settings import PolicyParameters, Settings


def create_policy_evaluator(arguments: Namespace, settings: Settings) -> PolicyEvaluator:
    """Create the evaluator for the requested policy, answerer, start offset and camera."""
    model_selection = resolve_model_selection(settings)
    checkpoints = model_selection.checkpoints
    policy = model_selection.navigator or settings[PolicyParameters].policy
    answerer = (
        (model_selection.answerer or checkpoints.find_best_answerer())
        if model_selection.navigator
        else None
    )
    if model_selection.navigator:
        print(f"The answers are those of {answerer or 'the blind baseline'}.", file=sys.stderr)
    # A model uses the camera that it was trained with, unless the settings override it.
    metadata = [
        checkpoints.read_metadata(name)
        for name in (policy, answerer)
        if name and name in (*LEARNED_NAVIGATORS, *ANSWERERS)
    ]
    agent_config = (
        AgentConfig.from_dict(metadata[0].rig)
        if metadata
        else AgentConfig(Robot(), model_selection.action_sizes)
    )
    start_offset = None if arguments.start == "random" else int(arguments.start)
    return PolicyEvaluator(
        *(
            policy,
            answerer,
            start_offset,
            arguments.split,
            agent_config.apply_overrides(settings.values),
        ),
        *(checkpoints, model_selection.max_actions, settings),
    )
