"""Adds a functional kitchen and manipulable objects to a generated home."""

import random
from collections import defaultdict

import numpy as np

from eqa_nav.tasks.object_types import get_traits
from sim_bridge.builtin.scene import MeshPart
from sim_bridge.homes.assembly import build_home
from sim_bridge.homes.furniture_instances import FurnitureInstance
from sim_bridge.homes.plan import get_seed_split, plan_home
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.randomization import add_missing_objects
from sim_bridge.household.simulated_object import SimulatedObject, get_object_design
from sim_bridge.household.simulator import Household

_OBJECT_TYPES = {
    "armchair": "ArmChair",
    "bathtub": "BathtubBasin",
    "bed": "Bed",
    "chair": "Chair",
    "chest of drawers": "Dresser",
    "coffee table": "CoffeeTable",
    "desk": "Desk",
    "dining table": "DiningTable",
    "floor lamp": "FloorLamp",
    "kitchen cabinet": "Cabinet",
    "nightstand": "SideTable",
    "plant": "HousePlant",
    "refrigerator": "Fridge",
    "sink": "SinkBasin",
    "sofa": "Sofa",
    "stool": "Stool",
    "table lamp": "DeskLamp",
    "television": "Television",
    "toilet": "Toilet",
    "trash can": "GarbageCan",
    "tv stand": "TVStand",
}
_REQUIRED_TYPES = (
    "CoffeeMachine Toaster HousePlant Mug Mug Plate Plate Bowl Cup Pot Pan Knife Bread Tomato "
    "Lettuce Potato Apple Egg Fork Fork Spoon Spatula DishSponge SaltShaker RemoteControl "
    "RemoteControl Newspaper Book TissueBox Watch KeyChain Pillow Box Candle AlarmClock Cloth"
)
_COUNTERTOP_HEIGHT_M = 0.88
# Furniture without an object type is removed if its base is in this height range.
_SURFACE_OBJECT_MIN_Z_M = 0.3
_SURFACE_OBJECT_MAX_Z_M = 1.05


def build_interactive_home(seed: int, split: str | None = None) -> Household:
    """Build `home:SEED` with its small objects replaced by stateful ones."""
    scene = build_home(seed, split)
    plan = plan_home(seed, split)
    parts: dict[int, list[MeshPart]] = defaultdict(list)
    for part in scene.parts:
        parts[part.instance].append(part)
    static_parts = parts[0]
    custom_parts = {}
    objects = list[SimulatedObject]()
    for instance, (_, furniture) in enumerate(plan.furniture, 1):
        category = furniture.model.category
        object_type = _OBJECT_TYPES.get(category)
        id_suffix = f"|{instance}"
        if category == "stove":
            objects += _create_cooktop_objects(furniture, id_suffix)
        if (
            object_type == "Cabinet"
            and furniture.z
            and not any(sim_object.object_type == "Microwave" for sim_object in objects)
        ):
            objects.append(
                SimulatedObject.from_type(
                    f"Microwave{id_suffix}",
                    "Microwave",
                    (furniture.x, furniture.y, 1.4),
                    furniture.quarter_turns,
                )
            )
        elif object_type:
            objects += (created := _create_furniture_objects(furniture, object_type, id_suffix))
            custom_parts[created[0].id] = parts[instance]
            custom_parts |= {extra.id: [] for extra in created[1:]}
        elif not _SURFACE_OBJECT_MIN_Z_M < furniture.z < _SURFACE_OBJECT_MAX_Z_M or category in (
            "towel",
            "picture",
        ):
            static_parts += parts[instance]
    custom_parts |= {
        sim_object.id: [] for sim_object in objects if sim_object.object_type.startswith("Stove")
    }
    household_state = HouseholdState(objects)
    add_missing_objects(household_state, _REQUIRED_TYPES.split(), random.Random(f"stock {seed}"))
    return Household(
        household_state, static_parts, scene.rooms, split or get_seed_split(seed), custom_parts
    )


def _create_furniture_objects(
    furniture: FurnitureInstance, object_type: str, id_suffix: str
) -> list[SimulatedObject]:
    """Return the object for `furniture`, then any countertop or faucet in its model."""
    footprint = furniture.footprint
    support_z = furniture.z + furniture.model.support_height_m
    center = np.array([furniture.x, furniture.y, (furniture.z + furniture.max_z) / 2])
    size = np.array(
        [
            footprint.max_x - footprint.min_x,
            footprint.max_y - footprint.min_y,
            furniture.model.size[2],
        ]
    )
    sim_object = SimulatedObject(
        object_type + id_suffix,
        object_type,
        center,
        size,
        get_traits(object_type),
        furniture.quarter_turns,
    )
    if object_type == "Cabinet" and not furniture.z:
        countertop = SimulatedObject.from_type(
            f"CounterTop{id_suffix}",
            "CounterTop",
            (furniture.x, furniture.y, support_z - 0.01),
            furniture.quarter_turns,
        )
        countertop.size = np.array([*size[:2], 0.02])
        return [sim_object, countertop]
    if object_type.endswith("Basin"):
        rim_z = min(furniture.max_z, _COUNTERTOP_HEIGHT_M)
        sim_object.center[2] = rim_z - 0.08
        sim_object.size = np.array([*(0.75 * size[:2]), 0.16])
        sim_object.support_height_m = rim_z - (0.08 if object_type == "SinkBasin" else 0.3)
        faucet_position = center[:2] - sim_object.forward_direction * (size[:2] / 2 - 0.12)
        faucet = SimulatedObject.from_type(
            f"Faucet{id_suffix}", "Faucet", (*faucet_position, rim_z + 0.1), furniture.quarter_turns
        )
        faucet.controls = sim_object.id
        return [sim_object, faucet]
    if "hold" in sim_object.affordances and "shelf" not in get_object_design(object_type):
        sim_object.support_height_m = support_z
    return [sim_object]


def _create_cooktop_objects(stove: FurnitureInstance, id_suffix: str) -> list[SimulatedObject]:
    objects = []
    for sign in (-1, 1):
        support_z = stove.model.support_height_m
        burner_pose = FurnitureInstance(stove.model, None, sign * 0.2, 0.05).apply_transform(
            stove.x, stove.y, stove.quarter_turns
        )
        knob_pose = FurnitureInstance(
            stove.model, None, sign * 0.2, stove.depth / 2
        ).apply_transform(stove.x, stove.y, stove.quarter_turns)
        burner = SimulatedObject.from_type(
            f"StoveBurner{id_suffix}|{sign}",
            "StoveBurner",
            (burner_pose.x, burner_pose.y, support_z),
            burner_pose.quarter_turns,
        )
        knob = SimulatedObject.from_type(
            f"StoveKnob{id_suffix}|{sign}",
            "StoveKnob",
            (knob_pose.x, knob_pose.y, support_z - 0.06),
            burner_pose.quarter_turns,
        )
        knob.controls = burner.id
        objects += [burner, knob]
    return objects
