"""The protocol of simulators that support object manipulation."""

from typing import Protocol, runtime_checkable

from eqa_nav.tasks.interaction import Effect, Interaction, ObjectState
from sim_bridge.simulator import Simulator

MAX_INTERACTION_RANGE_M = 1.5  # From the base to an object's nearest side, as in AI2-THOR.
AIM_TOLERANCE_M = 0.6  # Maximum distance from an interaction's position to the object's box.


@runtime_checkable
class InteractiveSimulator(Simulator, Protocol):
    """A simulator with a manipulator. All positions are in the current base frame."""

    def execute_interaction(self, step: Interaction) -> Effect:
        """Apply `step` to the object with its ID, or else the nearest object of its type.

        The object must be visible, within `AIM_TOLERANCE_M` of `step.position` and within
        `MAX_INTERACTION_RANGE_M` of the base.
        """

    def get_object_states(self) -> tuple[ObjectState, ...]:
        """Return the ground-truth state of every object, including hidden ones."""

    def teleport_to_object(self, object_id: str, attempt: int = 0) -> bool:
        """Teleport the robot in front of an object. Return False if no pose is found.

        Each value of `attempt` selects a different pose. For evaluators only.
        """
