"""A two-room apartment of colored boxes, and a detector that classifies objects by hue."""

import cv2
import numpy as np

from eqa_lab.session import Session
from eqa_nav.perception.detector import Proposals
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings
from sim_bridge.builtin.scene import Scene, box
from sim_bridge.builtin.world import BuiltinSimulator
from support.box_scenes import SMALL_IMAGE_SETTINGS, create_box_walls

APARTMENT_SETTINGS = Settings(SMALL_IMAGE_SETTINGS | {"detector_head": False})
OBJECT_COLORS = {
    "sofa": (0.8, 0.05, 0.05),
    "bed": (0.1, 0.25, 0.85),
    "suitcase": (0.9, 0.8, 0.05),
    "desk": (0.05, 0.6, 0.1),
    "laptop": (0.5, 0.1, 0.8),
    "door": (0.05, 0.75, 0.75),
}
APARTMENT_OBJECTS = {
    "sofa": ((-1.9, -1.9, 0), (0.1, -1.1, 0.8)),
    "desk": ((0.2, 1.3, 0), (1.5, 1.95, 0.7)),
    "laptop": ((0.7, 1.4, 0.7), (1.05, 1.65, 0.92)),
    "suitcase": ((-1.8, 0.9, 0), (-1.45, 1.4, 0.7)),
    "bed": ((3.9, -1.95, 0), (5.9, -0.6, 0.55)),
}
CLOSED_DOOR_OBJECTS = {"door": ((2.42, 0, 0), (2.5, 0.95, 2.0))}
# A pixel belongs to an object if its HSV color exceeds these thresholds.
_MIN_HUE_COSINE = 0.97
_MIN_SATURATION = 0.5
_MIN_VALUE = 0.1
_MIN_AREA_PX = 25  # Smaller components are not detected.


def create_apartment_simulator(objects=APARTMENT_OBJECTS, max_x=6.0, dark_from_x=99, robot=None):
    """Create a living room around the origin, and a bedroom behind a doorway at x = 2.5.

    The bedroom's floor and walls are black if `dark_from_x` is less than `max_x`.
    """
    parts = [
        *create_box_walls(-2, -2, max_x, 2),
        box((2.45, -2, 0), (2.55, 0, 2.5)),
        box((2.45, 0.95, 0), (2.55, 2, 2.5)),
        box((-2, -2, -0.1), (2.5, 2, 0)),
        box((2.5, -2, -0.1), (max_x, 2, 0), [0.02 if dark_from_x < max_x else 0.8] * 3),
        *(box(*bounds, OBJECT_COLORS[name.split("#")[0]]) for name, bounds in objects.items()),
    ]
    if dark_from_x < max_x:
        parts.append(box((max_x - 0.02, -2, 0), (max_x, 2, 2.5), [0.02] * 3))
        parts += [box((2.56, y, 0), (max_x, y + 0.02, 2.5), [0.02] * 3) for y in (-2, 1.98)]
    return BuiltinSimulator(Scene(parts), robot or APARTMENT_SETTINGS[Robot])


class ColorDetector:
    def __init__(self, parameters=None):
        colors = np.array([list(OBJECT_COLORS.values())], "f4")
        self._hues = cv2.cvtColor(colors, cv2.COLOR_RGB2HSV)[0, :, 0]

    def propose(self, color):
        hue, saturation, value = cv2.split(
            cv2.cvtColor(color.astype("f4") / 255, cv2.COLOR_RGB2HSV)
        )
        boxes = [(0, 0, 1, 1)]
        class_indices = [15]
        for class_index, class_hue in enumerate(self._hues):
            mask = (
                (np.cos(np.radians(hue - class_hue)) > _MIN_HUE_COSINE)
                & (saturation > _MIN_SATURATION)
                & (value > _MIN_VALUE)
            )
            for x, y, width, height, area in cv2.connectedComponentsWithStats(mask.astype("u1"))[2][
                1:
            ]:
                if area > _MIN_AREA_PX:
                    boxes.append(
                        np.array([x, y, x + width, y + height]) / np.tile(hue.shape[::-1], 2)
                    )
                    class_indices.append(class_index)
        embeddings = 10 * np.eye(16, dtype="f2")[class_indices]
        return Proposals(np.array(boxes, "f4"), embeddings, np.full(len(class_indices), -9, "f4"))

    def embed(self, names):
        return np.array(
            [
                [name == class_name for class_name in [*OBJECT_COLORS, *[None] * 10]]
                for name in names
            ],
            "f4",
        )


def create_apartment_session(simulator=None, **overrides):
    model = overrides.pop("model", None)
    return Session(
        APARTMENT_SETTINGS,
        detector=ColorDetector(),
        simulator=simulator or create_apartment_simulator(),
        model=model,
        **{"start": "0,0,0"} | overrides,
    )
