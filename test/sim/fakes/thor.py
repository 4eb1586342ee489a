"""Two fakes of AI2-THOR's controller: one renders a room, and one replays a recording."""

import copy
import math
from types import SimpleNamespace

import numpy as np

from sim_bridge.builtin.renderer import RayCaster
from sim_bridge.builtin.scene import box

BOOLEAN_FIELDS = """visible receptacle toggleable isToggled canFillWithLiquid isFilledWithLiquid
isDirty isCooked sliceable isSliced openable isOpen pickupable isPickedUp"""
COLORS = np.array([[9, 8, 7], [200, 100, 50]], np.uint8)


def create_vector(values):
    return dict(zip("xyz", values, strict=True))


def create_thor_object(object_type, center, size=(0.1, 0.1, 0.1), **state):
    return {
        **dict.fromkeys(BOOLEAN_FIELDS.split(), False),
        **dict.fromkeys(["fillLiquid", "parentReceptacles", "receptacleObjectIds"]),
        "objectId": f"{object_type}|{center[0]}",
        "objectType": object_type,
        "position": create_vector(center),
        "axisAlignedBoundingBox": {"center": create_vector(center), "size": create_vector(size)},
        **state,
    }


class RenderingController:
    """The room of rooms.py in Unity's left-handed frame. Object actions are only recorded."""

    def __init__(self, width, height, thor_objects=()):
        self.image_size = (width, height)
        self.thor_objects = thor_objects
        self.sent_actions = []
        self.error_message = ""
        room = box((-2, 0, -3), (2, 2.5, 3))
        cabinet = box((-2, 0, 1.5), (-1.2, 0.9, 2.5))
        self.caster = RayCaster(np.concatenate([room.corners, cabinet.corners]))
        self.reset("FloorPlan1")

    def reset(self, scene):
        cabinet = create_thor_object(
            "Cabinet", (-1.6, 0.45, 2), (0.8, 0.9, 1), openable=True, receptacle=True
        )
        self.fov_deg = None
        self.stopped = False
        self.state = {
            "sceneName": f"{scene}_physics",
            "sceneBounds": {
                "center": create_vector((0, 1.25, 0)),
                "size": create_vector((4, 2.5, 6)),
            },
            "agent": {
                "position": create_vector((0.5, 0.901, -1)),
                "rotation": create_vector((0, 0, 0)),
            },
            "objects": [cabinet, *self.thor_objects],
            "inventoryObjects": [
                thor_object for thor_object in self.thor_objects if thor_object["isPickedUp"]
            ],
            "colors": [
                {"name": name, "color": color}
                for name, color in zip(["Wall", cabinet["objectId"]], COLORS.tolist(), strict=True)
            ],
        }
        self.step("Pass")

    def stop(self):
        self.stopped = True

    def step(self, action, **arguments):
        result = {"lastActionSuccess": True, "errorMessage": ""}
        images = {}
        match action:
            case "GetReachablePositions":
                lattice = ((x / 10, 0.901, z / 10) for x in range(-20, 21) for z in range(-30, 31))
                result["actionReturn"] = [
                    create_vector(point)
                    for point in lattice
                    if self.is_reachable(create_vector(point))
                ]
            case "TeleportFull" if arguments["forceAction"] or self.is_reachable(
                arguments["position"]
            ):
                self.state["agent"] = {key: arguments[key] for key in ("position", "rotation")}
            case "TeleportFull":
                result = {"lastActionSuccess": False, "errorMessage": "Collided with: Wall"}
            case "AddThirdPartyCamera":
                self.fov_deg = arguments["fieldOfView"]
            case "UpdateThirdPartyCamera":
                images = self.render_images(arguments["position"], arguments["rotation"])
            case _ if "objectId" in arguments:
                self.sent_actions.append((action, arguments))
                result = {
                    "lastActionSuccess": not self.error_message,
                    "errorMessage": self.error_message,
                }
        self.last_event = SimpleNamespace(metadata={**self.state, **result}, **images)
        return self.last_event

    def is_reachable(self, position):
        is_in_room = abs(position["x"]) <= 1.801 and abs(position["z"]) <= 2.801
        return is_in_room and not (position["x"] < -1.001 and 1.301 < position["z"] < 2.699)

    def render_images(self, position, rotation):
        (width, height), pitch, yaw = self.image_size, *np.radians([rotation["x"], rotation["y"]])
        heading = np.array([math.sin(yaw), 0, math.cos(yaw)])
        right = np.array([math.cos(yaw), 0, -math.sin(yaw)])
        world_up = np.array([0, 1, 0])
        forward = heading * math.cos(pitch) - world_up * math.sin(pitch)
        up = heading * math.sin(pitch) + world_up * math.cos(pitch)
        focal_px = height / 2 / math.tan(math.radians(self.fov_deg) / 2)
        v, u = np.mgrid[:height, :width].reshape(2, -1, 1) + 0.5
        directions = forward + (right * (u - width / 2) + up * (height / 2 - v)) / focal_px
        origins = np.broadcast_to([position[key] for key in "xyz"], directions.shape)
        hits = self.caster.cast_rays(np.hstack([origins, directions]).astype(np.float32))
        image = COLORS[(hits["primitive_ids"] // 12 == 1).astype(int)].reshape(height, width, 3)
        return {
            "third_party_camera_frames": [image],
            "third_party_instance_segmentation_frames": [image],
            "third_party_depth_frames": [hits["t_hit"].reshape(height, width)],
        }


class ReplayController:
    """Returns a recorded event only if the action matches the one that produced it."""

    def __init__(self, rows, reachable_positions):
        self.rows = rows
        self.reachable_positions = reachable_positions
        self.row_index = 0
        self.last_event = SimpleNamespace(metadata=rows[0]["metadata"])

    def stop(self):
        pass

    def step(self, action, **arguments):
        current_metadata = self.last_event.metadata
        if action == "GetReachablePositions":
            return SimpleNamespace(
                metadata={**current_metadata, "actionReturn": self.reachable_positions}
            )
        if action == "AddThirdPartyCamera" or (
            action == "TeleportFull" and is_agent_at(arguments, current_metadata, 1e-4)
        ):
            return self.last_event
        self.row_index += 1
        recorded_action = self.rows[self.row_index]["action"]
        metadata = self.rows[self.row_index]["metadata"]
        if action == "TeleportFull":
            # One episode was recorded with its moves snapped to a grid of 0.1 m.
            assert is_agent_at(arguments, metadata, 0.051), (arguments, metadata["agent"])
        else:
            assert (action, arguments.get("objectId")) == (
                recorded_action["action"],
                recorded_action.get("objectId"),
            )
        self.last_event = SimpleNamespace(metadata=copy.deepcopy(metadata))
        return self.last_event


def is_agent_at(arguments, metadata, tolerance_m):
    agent = metadata["agent"]
    yaw_error_deg = math.remainder(arguments["rotation"]["y"] - agent["rotation"]["y"], 360)
    position_error_m = max(
        abs(arguments["position"][key] - agent["position"][key]) for key in "xyz"
    )
    return abs(yaw_error_deg) < 0.01 and position_error_m < tolerance_m
