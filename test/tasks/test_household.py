"""Household dynamics and scorers, compared with AI2-THOR and TEACh recordings."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.kitchen_scenes import create_kitchen_metadata, open_kitchen

from eqa_lab.tasks.edh import build_initial_objects
from eqa_lab.tasks.edh_scoring import score_state_changes
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D
from eqa_nav.tasks.interaction import Interaction, InteractionStatus, TaskAction
from eqa_nav.tasks.object_types import is_valid_step
from sim_bridge.household.dynamics import HouseholdState
from sim_bridge.household.ithor import parse_ithor_objects

RECORDED_ACTIONS = {
    "PickupObject": TaskAction.PICKUP,
    "PutObject": TaskAction.PLACE,
    "DropHandObject": TaskAction.PLACE,
    "OpenObject": TaskAction.OPEN,
    "CloseObject": TaskAction.CLOSE,
    "ToggleObjectOn": TaskAction.TOGGLE_ON,
    "ToggleObjectOff": TaskAction.TOGGLE_OFF,
}


def run_script(world, script):
    steps = (step.split() for step in script.split(","))
    return [
        world.apply_action(TaskAction(action), world.objects[object_id], (0, 0)).status
        for action, object_id in steps
    ]


def test_world_reproduces_recorded_state_changes(shared):
    def get_states(simulated_objects):
        return {
            simulated_object.id: (
                simulated_object.held,
                simulated_object.open,
                simulated_object.on,
                simulated_object.dirty,
                simulated_object.cooked,
                simulated_object.liquid,
                simulated_object.cold,
            )
            for simulated_object in simulated_objects
        }

    event_count = 0
    for path in (shared / "data/thor/events").iterdir():
        events = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
        world = HouseholdState(parse_ithor_objects(events[0]))
        event_count = event_count + len(events)
        floor_id = next(
            simulated_object.id
            for simulated_object in world
            if simulated_object.object_type == "Floor"
        )
        for event in events[1:]:
            held = world.held_object
            request = event["action"]
            if action := RECORDED_ACTIONS.get(request["action"]):
                target = world.objects[request.get("objectId", floor_id)]
                assert (
                    world.apply_action(action, target, (0, 0), force=True).status
                    is InteractionStatus.DONE
                )
            assert get_states(world) == get_states(parse_ithor_objects(event)), (path.name, request)
            if action is TaskAction.PLACE:
                (row,) = (
                    metadata
                    for metadata in event["metadata"]["objects"]
                    if metadata["objectId"] == held.id
                )
                assert held.parent in row["parentReceptacles"]
    assert event_count == 108


def test_edh_scorer_matches_recorded_condition_counts(shared):
    paths = list((shared / "data/teach/edh_instances").iterdir())
    assert len(paths) == 33
    for data in (json.loads(path.read_text()) for path in paths):
        initial_objects = build_initial_objects(
            [], data["init_state_diff"]["objects"], data["driver_action_history"]
        )
        score = score_state_changes(
            HouseholdState(initial_objects), data["state_changes"]["objects"]
        )
        assert score.total_count == data["expected_init_goal_conditions_total"]


@pytest.mark.parametrize(
    ("script", "expected_status"),
    [
        ("Pickup Mug", InteractionStatus.NOT_FOUND),
        ("Pickup Toaster", InteractionStatus.FAILED),
        ("Slice Bread", InteractionStatus.FAILED),
        ("Pickup Knife, Pickup Plate", InteractionStatus.FAILED),
        ("Pickup Plate, Place SinkBasin", InteractionStatus.FULL),
        ("Pickup Plate, Place Cabinet", InteractionStatus.FAILED),
        ("Pickup Plate, Place Toaster", InteractionStatus.FAILED),
        ("ToggleOn Microwave, Open Microwave", InteractionStatus.FAILED),
        ("Open Microwave, ToggleOn Microwave", InteractionStatus.FAILED),
        ("ToggleOff Faucet", InteractionStatus.ALREADY),
    ],
)
def test_world_checks_action_preconditions(script, expected_status):
    *previous, final_status = run_script(
        HouseholdState(parse_ithor_objects(create_kitchen_metadata())), script
    )
    assert final_status is expected_status and set(previous) <= {InteractionStatus.DONE}


def test_world_washes_mug_and_fills_only_empty_mug_with_coffee():
    world = HouseholdState(parse_ithor_objects(create_kitchen_metadata(["Pan"])))
    mug = world.objects["Mug"]
    run_script(world, "Open Cabinet, Pickup Mug, Place SinkBasin, ToggleOn Faucet")
    run_script(world, "Pickup Mug, Place CoffeeMachine, ToggleOn CoffeeMachine")
    assert (mug.dirty, mug.liquid) == (False, "water")
    run_script(world, "Pickup Mug, Pour SinkBasin, Place CoffeeMachine")
    assert mug.liquid == "coffee"


@given(st.lists(st.tuples(st.sampled_from(TaskAction), st.integers(0, 99)), max_size=80))
def test_world_is_unchanged_by_failed_step_and_holds_at_most_one_object(steps):
    world = HouseholdState(parse_ithor_objects(create_kitchen_metadata()))
    for action, index in steps:
        choices = [
            simulated_object
            for simulated_object in world
            if is_valid_step(action, simulated_object.object_type)
        ] or list(world)
        previous = [simulated_object.get_object_state() for simulated_object in world]
        if (
            world.apply_action(action, choices[index % len(choices)], (0, 0)).status
            is not InteractionStatus.DONE
        ):
            assert [simulated_object.get_object_state() for simulated_object in world] == previous
        assert sum(simulated_object.held for simulated_object in world) <= 1
        assert all(
            simulated_object not in world.get_enclosing_receptacles(simulated_object)
            for simulated_object in world
        )


def test_simulator_enforces_range_and_visibility():
    simulator = open_kitchen()
    mug = simulator.household_state.objects["Mug"]
    open_request = Interaction(TaskAction.OPEN, "Cabinet", "Cabinet")
    simulator.reset_robot(Pose2D(-1.0, -0.9))
    assert simulator.execute_interaction(open_request).status is InteractionStatus.OUT_OF_REACH
    simulator.reset_robot(Pose2D(0.2, -0.9))
    assert mug.instance not in simulator.render_instances(simulator.pose, 2)
    assert simulator.execute_interaction(open_request).status is InteractionStatus.DONE
    assert mug.instance in simulator.render_instances(simulator.pose, 2)
    misaimed_request = Interaction(TaskAction.PICKUP, "Mug", position=(1.3, 1.0, 0.2))
    assert simulator.execute_interaction(misaimed_request).status is InteractionStatus.NOT_FOUND
    aimed_request = Interaction(TaskAction.PICKUP, "Mug", position=(1.3, 0.2, 0.2))
    assert simulator.execute_interaction(aimed_request).object_id == "Mug"
    assert mug.instance not in simulator.render_instances(simulator.pose, 2)


def test_ithor_reader_reports_index_of_invalid_object():
    scene = create_kitchen_metadata()
    scene["Cabinet"]["axisAlignedBoundingBox"]["size"]["x"] = float("nan")
    with pytest.raises(InputFileError, match="Object 3"):
        parse_ithor_objects(scene)
