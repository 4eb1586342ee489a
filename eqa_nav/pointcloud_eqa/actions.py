"""The paper's four actions."""

import math
import random
from dataclasses import dataclass
from enum import IntEnum

from eqa_nav.geometry import Pose2D


class DiscreteAction(IntEnum):
    """Numbered as in MP3D-EQA's paths, which differ from Habitat's general action ids."""

    FORWARD = 0
    LEFT = 1
    RIGHT = 2
    STOP = 3


@dataclass(frozen=True)
class ActionSizes:
    """The translation or rotation of each action. Field names are stored in checkpoints."""

    forward_step: float = 0.1  # m
    turn_step: float = 9.0  # degrees

    def apply_action(self, pose: Pose2D, action: DiscreteAction) -> Pose2D:
        """Return the pose that results from `action` at `pose`, ignoring collisions."""
        turn_rad = math.radians(self.turn_step) * (
            (action == DiscreteAction.LEFT) - (action == DiscreteAction.RIGHT)
        )
        return pose @ Pose2D(self.forward_step * (action == DiscreteAction.FORWARD), 0.0, turn_rad)


def choose_baseline_action(name: str, rng: random.Random) -> DiscreteAction:
    """Choose the action of the baseline `name`, "Fwd" or "Random". Neither returns STOP."""
    return (
        DiscreteAction.FORWARD
        if name == "Fwd"
        else rng.choice(list(DiscreteAction)[: DiscreteAction.STOP])
    )
