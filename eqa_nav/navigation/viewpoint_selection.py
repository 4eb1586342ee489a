"""Selects the pose for a close, well-framed view of an object."""

import math
from collections.abc import Sequence

import numpy as np

from eqa_nav.camera import Mount
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.dijkstra import DijkstraResult
from eqa_nav.mapping.scene import Scene, SceneObject
from eqa_nav.navigation.frontiers import sample_reachable_cells
from eqa_nav.navigation.visibility import compute_visible_fraction
from eqa_nav.robot import Robot

_IMAGE_FILL_FRACTION = 0.5  # Of the image width.
_DRIVING_COST_PER_M = 0.07  # A view at twice or half the ideal distance costs 1.
_MIN_VIEWING_DISTANCE_M = 0.75
_MAX_VIEWING_DISTANCE_M = 3.2
_USABLE_HALF_FOV_FRACTION = 0.45  # Of the vertical field of view.
_MAX_ELEVATION_RAD = 1.4
_SPACING_CELLS = 3  # Between candidate positions.
_MIN_DISTANCE_RATIO = 0.6  # Relative to the ideal distance.
_MAX_EXCESS_DISTANCE_M = 2.5  # Beyond the ideal distance.
_MIN_VIEW_SEPARATION_M = 0.55  # From earlier close views.
_BOX_MARGIN_M = 0.03  # Cells this close to the object do not occlude it.
_SAMPLE_EXTENT_FRACTION = 0.6  # Part of the box whose corners are tested for visibility.
_OCCLUSION_COST_WEIGHT = 2.5
_BEARING_COST_WEIGHT = 0.5  # Penalizes deviation from the bearing of the best view.


def compute_viewing_distance(scene_object: SceneObject, mount: Mount) -> float:
    """Return the distance in meters at which the object fills half the image width.

    The distance is increased until the object's top and bottom are in view.
    """
    width_m = max(scene_object.extent[:2])
    distances_m = [
        _MIN_VIEWING_DISTANCE_M,
        width_m / 2 / (_IMAGE_FILL_FRACTION * math.tan(mount.horizontal_fov / 2))
        + min(scene_object.extent[:2]) / 4,
    ]
    half_fov_rad = _USABLE_HALF_FOV_FRACTION * mount.vertical_fov
    bottom, top = (
        scene_object.position[2] + sign * scene_object.extent[2] / 2 - mount.height
        for sign in (-1, 1)
    )
    for height_offset_m, elevation_rad in (
        (top, half_fov_rad - mount.tilt),
        (-bottom, half_fov_rad + mount.tilt),
    ):
        if elevation_rad > 0:
            distances_m.append(
                height_offset_m / math.tan(min(elevation_rad, _MAX_ELEVATION_RAD))
                + min(scene_object.extent[:2]) / 2
            )
    return min(max(distances_m), _MAX_VIEWING_DISTANCE_M)


def select_close_view(
    scene: Scene,
    scene_object: SceneObject,
    cost_field: DijkstraResult,
    robot: Robot,
    previous_poses: Sequence[Pose2D],
) -> Pose2D | None:
    """Return the best reachable camera pose away from `previous_poses`, or None."""
    costmap = scene.costmap
    center = np.array(scene_object.position[:2])
    ideal_distance_m = compute_viewing_distance(scene_object, scene.mount)
    cells = sample_reachable_cells(scene, cost_field, robot, spacing_cells=_SPACING_CELLS)
    offsets = center - costmap.cells_to_positions(cells)
    distances_m = np.linalg.norm(offsets, axis=1)
    valid_mask = (distances_m > _MIN_DISTANCE_RATIO * ideal_distance_m) & (
        distances_m < ideal_distance_m + _MAX_EXCESS_DISTANCE_M
    )
    for pose in previous_poses:
        valid_mask &= (
            np.linalg.norm(costmap.cells_to_positions(cells) - (pose.x, pose.y), axis=1)
            > _MIN_VIEW_SEPARATION_M
        )
    if not valid_mask.any():
        return None
    cells = cells[valid_mask]
    offsets = offsets[valid_mask]
    distances_m = distances_m[valid_mask]
    headings = np.arctan2(offsets[:, 1], offsets[:, 0])

    # The object was detected from this side, so it is unoccluded even if mounted on a wall.
    best_viewpoint = scene.viewpoints[scene_object.views[0].view]
    best_bearing_rad = math.atan2(center[1] - best_viewpoint.y, center[0] - best_viewpoint.x)
    half_extent = np.array(scene_object.extent[:2]) / 2
    opaque = scene.opaque.copy()
    (top, left) = costmap.position_to_cell(*(center - half_extent - _BOX_MARGIN_M))
    (bottom, right) = costmap.position_to_cell(*(center + half_extent + _BOX_MARGIN_M))
    opaque[top : bottom + 1, left : right + 1] = False
    corners = center + _SAMPLE_EXTENT_FRACTION * half_extent * [
        (0, 0),
        (1, 1),
        (1, -1),
        (-1, 1),
        (-1, -1),
    ]
    visible_fractions = compute_visible_fraction(
        opaque, cells, np.column_stack(costmap.positions_to_cells(corners))
    )
    bearing_deviation = 1 - np.cos(headings - best_bearing_rad)
    cost = (
        np.abs(np.log2(distances_m / ideal_distance_m))
        + _OCCLUSION_COST_WEIGHT * (1 - visible_fractions)
        + _BEARING_COST_WEIGHT * bearing_deviation**2
        + _DRIVING_COST_PER_M * cost_field.cost[tuple(cells.T)]
    )
    best_index = cost.argmin()
    if visible_fractions[best_index] == 0:
        return None
    x, y = costmap.cells_to_positions(cells[best_index]).tolist()
    return Pose2D(x, y, float(headings[best_index]))
