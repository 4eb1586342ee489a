"""The AI2-THOR backend, against recorded episodes and a rendered room."""

import gzip
import importlib.util
import json
import math

import numpy as np
import pytest
from fakes.thor import RenderingController, ReplayController, create_thor_object

from eqa_nav.errors import DependencyError, SimulatorError
from eqa_nav.geometry import Pose2D, Velocity
from eqa_nav.robot import Robot
from eqa_nav.tasks.interaction import Interaction, InteractionStatus, TaskAction
from sim_bridge.interactive import InteractiveSimulator
from sim_bridge.scenes import check_scene
from sim_bridge.thor.backend import ThorSimulator
from sim_bridge.thor.unity import UnityClient

ROBOT = Robot(image_width=64, image_height=48)
RECORDED_ACTIONS = {  # Each recorded action, with the expected state of its object afterward.
    "PickupObject": (TaskAction.PICKUP, "held", True),
    "PutObject": (TaskAction.PLACE, "held", False),
    "OpenObject": (TaskAction.OPEN, "open", True),
    "CloseObject": (TaskAction.CLOSE, "open", False),
    "ToggleObjectOn": (TaskAction.TOGGLE_ON, "on", True),
    "ToggleObjectOff": (TaskAction.TOGGLE_OFF, "on", False),
}


def action_to_offset(action):
    """Convert a recorded move to an offset in the base frame, where y points left."""
    distance_m = action.get("moveMagnitude", 0)
    turn_rad = math.radians(action.get("degrees", 0))
    return {
        "MoveAhead": Pose2D(distance_m),
        "MoveLeft": Pose2D(0, distance_m),
        "RotateLeft": Pose2D(yaw=turn_rad),
        "RotateRight": Pose2D(yaw=-turn_rad),
    }[action["action"]]


def replay_episode(rows):
    # The recordings have no reachable positions, so use a grid over the scene's bounds.
    corners = np.array(rows[0]["metadata"]["sceneBounds"]["cornerPoints"])
    xs, zs = (np.arange(corners[:, axis].min(), corners[:, axis].max(), 0.1) for axis in (0, 2))
    recording = ReplayController(rows, [{"x": x, "y": 0.9, "z": z} for x in xs for z in zs])
    sim = ThorSimulator(UnityClient(recording, "recorded"), ROBOT)
    for index, row in enumerate(rows):
        action = row["action"]
        agent = row["metadata"]["agent"]
        held_ids = [
            object_state.id for object_state in sim.get_object_states() if object_state.held
        ]
        if index == 0:
            pass
        elif action["action"] in RECORDED_ACTIONS:
            action_type, field, value = RECORDED_ACTIONS[action["action"]]
            assert (
                sim.perform_action(action_type, action["objectId"]).status is InteractionStatus.DONE
            )
            changed_id = held_ids[0] if action_type is TaskAction.PLACE else action["objectId"]
            assert (
                getattr(
                    next(
                        object_state
                        for object_state in sim.get_object_states()
                        if object_state.id == changed_id
                    ),
                    field,
                )
                is value
            )
        elif action["action"] == "DropHandObject":  # not one of the eight interactions
            recording.step("DropHandObject")
            assert held_ids and not any(
                object_state.held for object_state in sim.get_object_states()
            )
        else:
            sim.move(action_to_offset(action))
        assert (recording.row_index, sim.truth.collision_count) == (index, 0)
        pose = sim.truth.pose
        yaw = math.radians(agent["rotation"]["y"])
        assert (pose.x, -pose.y) == pytest.approx((agent["position"]["z"], agent["position"]["x"]))
        assert math.remainder(pose.yaw + yaw, math.tau) == pytest.approx(0, abs=1e-5)
        assert_object_states(sim, row["metadata"], yaw)


def assert_object_states(sim, metadata, yaw):
    object_states = {object_state.id: object_state for object_state in sim.get_object_states()}
    agent_position = metadata["agent"]["position"]
    for thor_object in metadata["objects"]:
        if thor_object["objectType"] == "Floor":
            continue
        object_state = object_states[thor_object["objectId"]]
        center = thor_object["axisAlignedBoundingBox"]["center"]
        dx = center["x"] - agent_position["x"]
        dz = center["z"] - agent_position["z"]
        forward_m = dx * math.sin(yaw) + dz * math.cos(yaw)
        right_m = dx * math.cos(yaw) - dz * math.sin(yaw)
        assert object_state.position == pytest.approx((forward_m, -right_m, center["y"]), abs=0.02)
        keys = "isPickedUp", "isOpen", "isToggled", "isDirty", "isCooked", "isFilledWithLiquid"
        state = (
            object_state.held,
            object_state.open,
            object_state.on,
            object_state.dirty,
            object_state.cooked,
            bool(object_state.liquid),
        )
        assert state == tuple(thor_object[key] for key in keys)
        receptacle_ids = {
            key for key in thor_object["parentReceptacles"] or () if not key.startswith("Floor|")
        }
        assert (
            object_state.parent in receptacle_ids
            if receptacle_ids and not object_state.held
            else not object_state.parent
        )
        if object_state.held:
            assert abs(object_state.position[1]) < object_state.position[0] < 1, (
                "a held object must be in front"
            )


def test_thor_replay_matches_recorded_poses_and_states(shared):
    paths = sorted((shared / "data/thor/events").iterdir())
    assert len(paths) == 12
    for path in paths:
        replay_episode(
            [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
        )


def create_simulator(*thor_objects):
    controller = RenderingController(64, 48, thor_objects)
    sim = ThorSimulator(UnityClient(controller, "FloorPlan1"), ROBOT)
    sim.reset_robot(Pose2D(2.0, 0.2, math.pi / 2))
    return sim, controller


def test_thor_interaction_requires_visible_reachable_object_near_aim_point():
    sim, controller = create_simulator()
    assert isinstance(sim, InteractiveSimulator)
    (cabinet,) = sim.get_object_states()
    assert cabinet.position == pytest.approx((1.4, 0, 0.45), abs=1e-6)
    assert (
        sim.execute_interaction(Interaction(TaskAction.OPEN, "Cabinet", "", (1, 2, 0))).status
        is InteractionStatus.NOT_FOUND
    )
    assert (
        sim.execute_interaction(Interaction(TaskAction.CLOSE, "Cabinet")).status
        is InteractionStatus.ALREADY
    )
    sim.reset_robot(Pose2D(2.0, 0.2, -math.pi / 2))
    assert (
        sim.execute_interaction(Interaction(TaskAction.OPEN, "Cabinet")).status
        is InteractionStatus.NOT_FOUND
    )
    sim.reset_robot(Pose2D(2.0, -1.0, math.pi / 2))
    assert (
        sim.execute_interaction(Interaction(TaskAction.OPEN, "Cabinet")).status
        is InteractionStatus.OUT_OF_REACH
    )
    assert not controller.sent_actions
    assert sim.teleport_to_object(cabinet.id) and not sim.teleport_to_object("Sofa|0")
    first_pose = sim.truth.pose
    assert sim.teleport_to_object(cabinet.id, 1) and sim.truth.pose.distance_to(first_pose) > 0.3
    effect = sim.execute_interaction(
        Interaction(TaskAction.OPEN, "Cabinet", "", sim.get_object_states()[0].position)
    )
    assert (effect.status, effect.object_id) == (InteractionStatus.DONE, cabinet.id)
    assert controller.sent_actions == [
        ("OpenObject", {"objectId": cabinet.id, "forceAction": True})
    ]


def test_thor_slice_requires_knife_and_pour_fills_then_empties():
    bread = create_thor_object("Bread", (-1, 1, 2), sliceable=True, visible=True)
    plant = create_thor_object("HousePlant", (-1.1, 1, 2), canFillWithLiquid=True, visible=True)
    mug = create_thor_object(
        "Mug", (0, 1, 2), isPickedUp=True, isFilledWithLiquid=True, fillLiquid="coffee"
    )
    sim, controller = create_simulator(bread, plant, mug)
    assert "knife" in sim.execute_interaction(Interaction(TaskAction.SLICE, "Bread")).message
    assert "closed" in sim.execute_interaction(Interaction(TaskAction.PLACE, "Cabinet")).message
    assert (
        sim.execute_interaction(Interaction(TaskAction.POUR, "HousePlant")).status
        is InteractionStatus.DONE
    )
    assert [
        (name, arguments["objectId"], arguments.get("fillLiquid"))
        for name, arguments in controller.sent_actions
    ] == [
        ("FillObjectWithLiquid", plant["objectId"], "coffee"),
        ("EmptyLiquidFromObject", mug["objectId"], None),
    ]
    sim, controller = create_simulator(
        bread, create_thor_object("Knife", (0, 1, 2), isPickedUp=True)
    )
    assert (
        sim.execute_interaction(Interaction(TaskAction.SLICE, "Bread")).status
        is InteractionStatus.DONE
    )
    assert controller.sent_actions[0][0] == "SliceObject"


def test_thor_full_receptacle_reports_blocking_object():
    egg = create_thor_object("Egg", (-1.1, 1, 2), pickupable=True)
    pan = create_thor_object(
        "Pan", (-1, 1, 2), receptacle=True, visible=True, receptacleObjectIds=["Egg|-1.1"]
    )
    sim, controller = create_simulator(
        egg, pan, create_thor_object("Apple", (0, 1, 2), isPickedUp=True)
    )
    controller.error_message = "No valid positions to place object found"
    effect = sim.execute_interaction(Interaction(TaskAction.PLACE, "Pan"))
    assert (effect.status, effect.in_the_way) == (InteractionStatus.FULL, "Egg")


def test_thor_crash_is_reported_and_stops_unity(monkeypatch):
    def raise_timeout(*_, **__):
        raise TimeoutError("no reply")

    sim, controller = create_simulator()
    monkeypatch.setattr(controller, "step", raise_timeout)
    with pytest.raises(SimulatorError, match=r"TeleportFull.*no reply"):
        sim.step(Velocity(0.1, 0.0), 0.2)
    assert controller.stopped


@pytest.mark.skipif(importlib.util.find_spec("ai2thor") is not None, reason="ai2thor is installed")
def test_check_scene_reports_missing_ai2thor_with_install_command():
    with pytest.raises(DependencyError, match="pip install ai2thor"):
        check_scene("thor:FloorPlan1")
