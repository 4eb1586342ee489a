"""AI2-THOR's preconditions and effects, with TEACh's extensions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqa_nav.tasks.interaction import Effect, InteractionStatus, TaskAction
from eqa_nav.tasks.object_types import DRAIN_TYPES, KNIFE_TYPES, get_display_name, get_sliced_type
from sim_bridge.household.placement import can_hold_object, find_free_positions
from sim_bridge.household.simulated_object import SimulatedObject

SLICE_NUMBERS = {  # the numeric suffixes of the slices' IDs
    "Apple": range(3),
    "Bread": range(1, 9),
    "Egg": range(1),
    "Lettuce": range(7),
    "Potato": range(8),
    "Tomato": range(7),
}
_MAX_FAUCET_DISTANCE_M = 0.5  # Horizontal distance within which a faucet fills a basin.


class _PreconditionError(Exception):
    def __init__(self, status: InteractionStatus, message: str, blocking_type: str = "") -> None:
        self.effect = Effect(status, message, in_the_way=blocking_type)


def _check_precondition(
    condition: object, message: str, status: InteractionStatus = InteractionStatus.FAILED
) -> None:
    if not condition:
        raise _PreconditionError(status, message)


class HouseholdState:
    """The state of every object, independent of the robot's pose."""

    def __init__(self, objects: Iterable[SimulatedObject]) -> None:
        self.objects = {sim_object.id: sim_object for sim_object in objects}
        basins = [sim_object for sim_object in self if sim_object.object_type.endswith("Basin")]
        basins += [
            other
            for other in self
            if other.object_type in DRAIN_TYPES[:4] and self.resolve_basin(other) is other
        ]
        for sim_object in self:
            if sim_object.parent in self.objects:
                sim_object.parent = self.resolve_basin(self.objects[sim_object.parent]).id
            if sim_object.object_type == "Faucet" and basins and not sim_object.controls:
                basin = min(basins, key=lambda other: other.compute_distance(sim_object.center))
                sim_object.controls = (
                    basin.id
                    if basin.compute_distance(sim_object.center[:2]) < _MAX_FAUCET_DISTANCE_M
                    else ""
                )

    def __iter__(self) -> Iterator[SimulatedObject]:
        return (
            sim_object for sim_object in list(self.objects.values()) if not sim_object.is_removed
        )

    @property
    def held_object(self) -> SimulatedObject | None:
        """The object in the gripper, if any."""
        return next((sim_object for sim_object in self if sim_object.held), None)

    def get_enclosing_receptacles(self, sim_object: SimulatedObject) -> list[SimulatedObject]:
        """Return the receptacles that `sim_object` is in or on, innermost first."""
        chain: list[SimulatedObject] = []
        while (receptacle := self.objects.get(sim_object.parent)) and receptacle not in chain:
            chain.append(sim_object := receptacle)
        return chain

    def get_contents(self, receptacle: SimulatedObject) -> list[SimulatedObject]:
        """Return all objects in or on `receptacle`, at any nesting depth."""
        return [
            sim_object
            for sim_object in self
            if sim_object.parent and receptacle in self.get_enclosing_receptacles(sim_object)
        ]

    def is_hidden(self, sim_object: SimulatedObject) -> bool:
        """Return whether `sim_object` is inside a closed receptacle."""
        return any(
            receptacle.hides_contents for receptacle in self.get_enclosing_receptacles(sim_object)
        )

    def resolve_basin(self, sim_object: SimulatedObject) -> SimulatedObject:
        """Return the basin of a sink or bathtub, or else `sim_object` itself."""
        return self.objects.get(f"{sim_object.id}|{sim_object.object_type}Basin", sim_object)

    def move_object(self, sim_object: SimulatedObject, center: ArrayLike) -> None:
        """Move `sim_object` to `center` (world frame), together with its contents."""
        offset = np.asarray(center) - sim_object.center
        for moved_object in [sim_object, *self.get_contents(sim_object)]:
            moved_object.center = moved_object.center + offset

    def apply_action(
        self,
        action: TaskAction,
        sim_object: SimulatedObject,
        gripper_position: ArrayLike,
        force: bool = False,
    ) -> Effect:
        """Apply `action` to `sim_object`.

        A placed object goes to the free position nearest to `gripper_position` (world frame).
        `force` is AI2-THOR's `forceAction`, which ignores closed doors and full receptacles.
        Recorded episodes need it.
        """
        display_name = get_display_name(sim_object.object_type)
        reported_object = sim_object
        try:
            _check_precondition(
                force or not self.is_hidden(sim_object),
                f"I see no {display_name}.",
                InteractionStatus.NOT_FOUND,
            )
            match action:
                case TaskAction.PICKUP:
                    self._pick_up_object(sim_object)
                case TaskAction.PLACE:
                    reported_object = self._place_held_object(
                        sim_object, np.asarray(gripper_position), force
                    )
                case TaskAction.OPEN | TaskAction.CLOSE:
                    self._set_open_state(sim_object, action is TaskAction.OPEN)
                case TaskAction.TOGGLE_ON | TaskAction.TOGGLE_OFF:
                    self._set_power_state(sim_object, action is TaskAction.TOGGLE_ON)
                case TaskAction.SLICE:
                    self._slice_object(sim_object)
                case TaskAction.POUR:
                    self._pour_liquid(sim_object)
        except _PreconditionError as error:
            if error.effect.status is InteractionStatus.NOT_FOUND:
                return error.effect
            return replace(
                error.effect,
                object_id=sim_object.id,
                position=sim_object.get_object_state().position,
            )
        self._run_appliances()
        return Effect(
            InteractionStatus.DONE, "", sim_object.id, reported_object.get_object_state().position
        )

    def _pick_up_object(self, sim_object: SimulatedObject) -> None:
        _check_precondition(
            "move" in sim_object.affordances,
            f"The {get_display_name(sim_object.object_type)} cannot be picked up.",
        )
        _check_precondition(self.held_object is None, "The hand is full.")
        sim_object.held = True
        sim_object.parent = ""
        sim_object.simbot_properties |= {"simbotPickedUp": 1, "simbotLastParentReceptacle": None}

    def _place_held_object(
        self, target: SimulatedObject, gripper_position: NDArray[np.float64], force: bool
    ) -> SimulatedObject:
        held_object = self.held_object
        receptacle = self.resolve_basin(target)
        display_name = get_display_name(target.object_type)
        if held_object is None:
            raise _PreconditionError(InteractionStatus.FAILED, "The hand is empty.")
        is_compatible = (
            receptacle is not held_object
            and held_object not in self.get_enclosing_receptacles(receptacle)
            and can_hold_object(receptacle, held_object)
        )
        _check_precondition(
            is_compatible,
            f"The {get_display_name(held_object.object_type)} does not go in or on the "
            f"{display_name}.",
        )
        _check_precondition(
            force or not receptacle.hides_contents, f"The {display_name} is closed."
        )
        positions = find_free_positions(receptacle, held_object, () if force else self)
        if not len(positions):
            movable_objects = [
                other
                for other in self
                if other.parent == receptacle.id and "move" in other.affordances
            ]
            largest_type = (
                max(movable_objects, key=lambda other: other.size[:2].prod()).object_type
                if movable_objects
                else ""
            )
            raise _PreconditionError(
                InteractionStatus.FULL,
                f"There is no room in or on the {display_name}.",
                largest_type,
            )
        self.move_object(
            held_object,
            positions[np.linalg.norm(positions[:, :2] - gripper_position[:2], axis=1).argmin()],
        )
        held_object.held = False
        held_object.parent = receptacle.id
        held_object.simbot_properties["simbotLastParentReceptacle"] = target.id
        return held_object

    def _set_open_state(self, sim_object: SimulatedObject, requested_state: bool) -> None:
        display_name = get_display_name(sim_object.object_type)
        _check_precondition("open" in sim_object.affordances, f"The {display_name} does not open.")
        _check_precondition(
            sim_object.open != requested_state,
            f"The {display_name} was that way already.",
            InteractionStatus.ALREADY,
        )
        _check_precondition(
            not (requested_state and sim_object.on and sim_object.object_type == "Microwave"),
            f"The {display_name} is running.",
        )
        sim_object.open = requested_state

    def _set_power_state(self, sim_object: SimulatedObject, requested_state: bool) -> None:
        sim_object = next(
            (
                other
                for other in self
                if other.controls == sim_object.id and other.object_type == "StoveKnob"
            ),
            sim_object,
        )
        display_name = get_display_name(sim_object.object_type)
        _check_precondition(
            "switch" in sim_object.affordances, f"The {display_name} has no switch."
        )
        _check_precondition(
            sim_object.on != requested_state,
            f"The {display_name} was that way already.",
            InteractionStatus.ALREADY,
        )
        _check_precondition(
            not (requested_state and sim_object.open and sim_object.object_type == "Microwave"),
            f"The {display_name} is open.",
        )
        sim_object.on = requested_state

    def _slice_object(self, sim_object: SimulatedObject) -> None:
        _check_precondition(
            "slice" in sim_object.affordances and sim_object.object_type in SLICE_NUMBERS,
            "That cannot be sliced.",
        )
        knife = self.held_object
        _check_precondition(
            knife and knife.object_type in KNIFE_TYPES, "Slicing needs a knife in hand."
        )
        slice_type = get_sliced_type(sim_object.object_type)
        for index, number in enumerate(SLICE_NUMBERS[sim_object.object_type]):
            slice_object = SimulatedObject.from_type(
                f"{sim_object.id}|{slice_type}_{number}", slice_type, sim_object.center
            )
            slice_object.center[2] = sim_object.low[2] + (index + 0.5) * slice_object.size[2]
            slice_object.parent = sim_object.parent
            slice_object.cooked = sim_object.cooked
            slice_object.boiled = sim_object.boiled
            slice_object.simbot_properties = dict(sim_object.simbot_properties)
            slice_object.instance = sim_object.instance
            self.objects[slice_object.id] = slice_object
        sim_object.is_removed = True

    def _pour_liquid(self, target: SimulatedObject) -> None:
        source = self.held_object
        is_drain = target.object_type in DRAIN_TYPES
        if source is None or "fill" not in source.affordances or source is target:
            raise _PreconditionError(
                InteractionStatus.FAILED, "The hand holds nothing to pour from."
            )
        _check_precondition(
            is_drain or "fill" in target.affordances,
            f"Nothing pours into the {get_display_name(target.object_type)}.",
        )
        _check_precondition(
            source.liquid,
            "It is empty.",
            InteractionStatus.ALREADY if is_drain else InteractionStatus.FAILED,
        )
        if not is_drain:
            _fill_container(target, source.liquid)
        source.liquid = ""
        source.simbot_properties["simbotIsFilledWithCoffee"] = False

    def _run_appliances(self) -> None:
        for appliance in self:
            if not (appliance.on or appliance.object_type == "Fridge"):
                continue
            for sim_object in self.get_contents(self.objects.get(appliance.controls, appliance)):
                is_empty = "fill" in sim_object.affordances and not sim_object.liquid
                if appliance.object_type == "Fridge":
                    sim_object.cold = True
                elif appliance.object_type == "Faucet":
                    sim_object.dirty = False
                    if is_empty:
                        _fill_container(sim_object, "water")
                elif appliance.object_type == "CoffeeMachine" and is_empty:
                    _fill_container(sim_object, "coffee")
                elif appliance.object_type in ("Microwave", "StoveKnob", "Toaster"):
                    self._heat_object(sim_object)

    def _heat_object(self, sim_object: SimulatedObject) -> None:
        sim_object.cold = False
        if "cook" in sim_object.affordances or sim_object.object_type == "Egg":
            sim_object.cooked = sim_object.simbot_properties["simbotIsCooked"] = True
            if any(receptacle.liquid for receptacle in self.get_enclosing_receptacles(sim_object)):
                sim_object.boiled = sim_object.simbot_properties["simbotIsBoiled"] = True


def _fill_container(sim_object: SimulatedObject, liquid: str) -> None:
    sim_object.liquid = liquid
    sim_object.simbot_properties[f"simbotIsFilledWith{liquid.title()}"] = True
