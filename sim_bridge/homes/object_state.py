"""Turns on a television in a built home."""

import random
from dataclasses import replace

import numpy as np

from sim_bridge.builtin.scene import Scene, compute_area_vectors, create_textured_quad
from sim_bridge.homes import textures
from sim_bridge.simulator import GroundTruthObject

_MIN_SCREEN_AREA_FRACTION = 0.1  # A screen triangle's area, relative to the box's front face.


def turn_on_screen(scene: Scene, screen: GroundTruthObject) -> Scene:
    """Return `scene` with an emissive image on the large face of `screen` that faces the room."""
    assert screen.room is not None
    low = np.array(screen.low)
    high = np.array(screen.high)
    axis = int((high - low)[:2].argmin())
    room_direction = np.sign(np.mean(scene.rooms[screen.room].outline, axis=0)[axis] - low[axis])
    corners = np.concatenate(
        [part.corners for part in scene.parts if part.instance == screen.instance]
    )
    areas = np.abs(compute_area_vectors(corners)[:, axis])
    depths = room_direction * corners[:, :, axis].mean(axis=1)
    is_large = areas > _MIN_SCREEN_AREA_FRACTION * np.delete(high - low, axis).prod()
    face = corners[is_large][depths[is_large].argmax()] if is_large.any() else np.array([low, high])
    origin = face.min(axis=0)
    size = np.ptp(face, axis=0)
    origin = origin + 0.03 * size
    size = 0.94 * size
    origin[axis] = room_direction * ((room_direction * face[:, axis]).max() + 0.004)
    image = textures.generate_landscape_texture(random.Random(screen.instance))
    screen_quad = create_textured_quad(origin, size * np.eye(3)[1 - axis], (0, 0, size[2]), image)
    return replace(
        scene, parts=[*scene.parts, replace(screen_quad, instance=screen.instance, emissive=True)]
    )
