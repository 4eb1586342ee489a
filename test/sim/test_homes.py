"""Properties of generated homes."""

import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest

from eqa_nav.errors import ParameterError
from eqa_nav.robot import Robot
from sim_bridge.furniture.catalogue import SPLITS, load_catalog, load_split_models
from sim_bridge.homes import describe_home, get_seed_split
from sim_bridge.scenes import open_scene

SEEDS = [first_seed + offset for first_seed in (0, 1000, 2000) for offset in range(40)]


@pytest.fixture(scope="module")
def homes():
    return [describe_home(seed) for seed in SEEDS]


def contains_point(room, x, y):
    (min_x, min_y), _, (max_x, max_y), _ = room.outline
    return (min_x <= x) & (x <= max_x) & (min_y <= y) & (y <= max_y)


def test_home_seeds_map_to_splits():
    splits = [get_seed_split(seed) for seed in (0, 999, 1000, 1999, 2000)]
    assert splits == ["test", "test", "validation", "validation", "train"]
    with pytest.raises(ParameterError, match="0 or more"):
        get_seed_split(-1)


def test_furniture_splits_are_disjoint_for_roles_with_three_models():
    for role, row in load_catalog().items():
        split_counts = Counter(
            model.name for split in SPLITS for model in load_split_models(split)[role]
        )
        assert set(split_counts.values()) == ({1} if len(row["models"]) >= 3 else {3})
        assert all(load_split_models(split)[role] for split in SPLITS)


def test_describe_home_split_overrides_furniture():
    assert describe_home(2000, "train") == describe_home(2000) != describe_home(2000, "test")
    with pytest.raises(ParameterError, match="test, validation, train"):
        describe_home(0, "dev")


def test_homes_have_three_to_eight_rooms_and_one_sofa(homes):
    assert {len(rooms) for _, rooms in homes} == set(range(3, 9))
    for objects, rooms in homes:
        assert {"living room", "kitchen", "bedroom"} <= {room.room_type for room in rooms}
        assert [
            rooms[true_object.room].room_type
            for true_object in objects
            if true_object.category == "sofa"
        ] == ["living room"]
        assert 40 < sum(np.ptp(room.outline, axis=0).prod() for room in rooms) < 145


def test_home_objects_are_inside_their_rooms_and_do_not_overlap(homes):
    for objects, rooms in homes:
        for true_object in objects:
            assert contains_point(rooms[true_object.room], *true_object.low[:2])
            assert contains_point(rooms[true_object.room], *true_object.high[:2])
        solid_objects = [true_object for true_object in objects if true_object.category != "rug"]
        for first, second in itertools.combinations(solid_objects, 2):
            if first.room == second.room:
                x, y, z = np.minimum(first.high, second.high) - np.maximum(first.low, second.low)
                stacked = (first.low[2] > 0) != (second.low[2] > 0) and z < 0.09
                assert min(x, y, z) < 1e-5 or stacked, (first, second)


def test_home_object_category_determines_neither_color_nor_room(homes):
    color_counts = defaultdict(Counter)
    room_counts = defaultdict(Counter)
    for objects, rooms in homes:
        for true_object in objects:
            color_counts[true_object.category][true_object.color] += 1
            room_counts[true_object.category][rooms[true_object.room].room_type] += 1
    for category in ("sofa", "bed", "desk", "chair", "refrigerator", "vase"):
        assert len(color_counts[category]) >= 6 and None not in color_counts[category]
        assert max(color_counts[category].values()) < 0.4 * color_counts[category].total()
    for category in ("desk", "plant", "piano", "laptop", "bookshelf", "washing machine"):
        assert len(room_counts[category]) >= 3
        assert max(room_counts[category].values()) < 0.7 * room_counts[category].total()


@pytest.mark.parametrize("seed", SEEDS[::10])
def test_home_matches_description_and_wide_robot_reaches_every_room(seed):
    truth = open_scene(f"home:{seed}", Robot(radius=0.36)).truth
    assert (truth.objects, truth.rooms) == describe_home(seed)
    plan = truth.floor_plan
    x, y = (np.argwhere(plan.reachable)[:, ::-1] * plan.resolution_m + plan.origin).T
    for room in truth.rooms:
        assert contains_point(room, x, y).sum() * plan.resolution_m**2 > 0.7
        assert room.room_type != "living room" or not contains_point(
            room, truth.pose.x, truth.pose.y
        )
