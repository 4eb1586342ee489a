"""Resolves the `policy` parameter to a policy."""

from eqa_nav.errors import ParameterError
from eqa_nav.language.question import Question
from eqa_nav.navigation.frontier_search import FrontierSearch
from eqa_nav.navigation.script import Policy, Script, Situation, look_around
from eqa_nav.plugins import load_plugin
from eqa_nav.pointcloud_eqa.model_names import BASELINES, LEARNED_NAVIGATORS, resolve_navigator_name
from eqa_nav.pointcloud_eqa.model_selection import ModelSelection
from eqa_nav.robot import Robot
from eqa_nav.settings import PaperParameters, PolicyParameters, Settings

SEARCH_POLICY_NAMES = ("frontier", "unguided", "spin")


def _scan_in_place(robot: Robot, question: Question, state: Situation) -> Script:
    yield from look_around(state)
    return "I only looked around from where I stand"


def resolve_model_selection(settings: Settings) -> ModelSelection:
    """Return the paper's models that `settings` selects. Raise an error for an unknown name."""
    policy_name = settings[PolicyParameters].policy
    if ":" not in policy_name:
        resolve_navigator_name(policy_name, (*SEARCH_POLICY_NAMES, *BASELINES, *LEARNED_NAVIGATORS))
    return ModelSelection.from_parameters(policy_name, settings[PaperParameters])


def resolve_policy(name: str) -> Policy:
    """Return the built-in search policy `name`, or import it if it is MODULE:NAME.

    `resolve_model_selection` resolves the paper's navigators.
    """
    if ":" in name:
        return load_plugin("policy", name, "the robot, question and situation")
    match name.strip().lower():
        case "frontier":
            return lambda robot, question, state: FrontierSearch(
                robot, question, state
            ).generate_steps()
        case "unguided":
            return lambda robot, question, state: FrontierSearch(
                robot, question, state, guided=False
            ).generate_steps()
        case "spin":
            return _scan_in_place
    raise ParameterError(f"Unknown policy {name!r}. Choose frontier, unguided or spin.")


def is_search_policy(name: str) -> bool:
    """Return whether `name` is a built-in search or a plugin, not one of the paper's navigators."""
    return name.strip().lower() in SEARCH_POLICY_NAMES or ":" in name
