"""The paper's discrete actions on a base with a controller and a guard."""

import math

import pytest
from support.box_scenes import (
    SMALL_IMAGE_SETTINGS,
    SOFA_COLOR_QUESTION,
    NullDetector,
    create_room_simulator,
)

from eqa_lab.session import Session
from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D
from eqa_nav.pointcloud_eqa import online_policy
from eqa_nav.pointcloud_eqa.actions import ActionSizes, DiscreteAction
from eqa_nav.settings import Settings
from sim_bridge.builtin.scene import box


def create_session(simulator, **values):
    return Session(
        Settings(SMALL_IMAGE_SETTINGS | values), simulator=simulator, detector=NullDetector()
    )


@pytest.mark.parametrize("action_sizes", [ActionSizes(), ActionSizes(0.25, 30.0)])
def test_discrete_policy_reaches_the_commanded_pose(monkeypatch, action_sizes):
    actions = [DiscreteAction(value) for value in (0, 0, 0, 1, 1, 1, 0, 0, 2, 0, 3)]
    action_iterator = iter(actions)
    expected = Pose2D()
    monkeypatch.setattr(online_policy, "choose_baseline_action", lambda *_: next(action_iterator))
    episode = create_session(create_room_simulator(), policy="Random", **vars(action_sizes)).ask(
        SOFA_COLOR_QUESTION, Pose2D()
    )
    for action in actions:
        expected = action_sizes.apply_action(expected, action)
    assert episode.poses[-1].distance_to(expected) < 0.15 * 6 * action_sizes.forward_step
    assert abs(episode.poses[-1].turn_to(expected)) < math.radians(4.5)


def test_forward_baseline_stops_before_an_obstacle():
    simulator = create_room_simulator(box((1.6, -2, 0), (1.8, 2, 1.5)))
    episode = create_session(simulator, policy="fwd", max_actions=17).ask(
        SOFA_COLOR_QUESTION, Pose2D()
    )
    assert episode.collisions == 0 and 1.1 < episode.poses[-1].x < 1.42
    assert "Fwd took 17 actions" in episode.reply.answer.explanation


def test_discrete_policy_rejects_shortest_path():
    with pytest.raises(ParameterError, match="reads the ground-truth map"):
        create_session(create_room_simulator(), policy="ShortestPath")
