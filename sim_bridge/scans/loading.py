"""Converts a mesh file to a scene: z up, one storey, with its floor at z = 0."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Transform
from sim_bridge.builtin.renderer import RayCaster
from sim_bridge.builtin.scene import MeshPart, Scene
from sim_bridge.scans.color_labels import classify_mesh_color
from sim_bridge.scans.floor_detection import FloorCandidates, SurfaceSampler
from sim_bridge.scans.floor_repair import create_floor_patches, flatten_floor, is_scanned
from sim_bridge.scans.mesh_reader import read_mesh
from sim_bridge.scans.storeys import detect_floor_heights, select_storey
from sim_bridge.scene_names import MeshFile
from sim_bridge.simulator import GroundTruthObject, GroundTruthRoom

_MAX_EXTENT_M = 100.0  # Along any axis.
_MIN_EXTENT_M = 1.0  # A smaller mesh cannot contain a floor.
_MAX_OFFSET_M = 1000.0  # From the origin. float32 is too coarse beyond it.
_MAX_CEILING_HEIGHT_M = 6.5  # Higher rooms are more likely measured in feet.
_CROP_BELOW_M = 1.5  # Geometry is retained down to this depth below the floor.
_CROP_ABOVE_M = 8.0  # Geometry is retained up to this height on the top storey.
_FLOOR_TOLERANCE_M = 0.1  # Points this near a storey's floor height belong to that floor.
_STOREY_MARGIN_M = 0.05  # Tolerance at the bottom and top of a storey.
_GLTF_Y_UP_WEIGHT = 1.5  # Preference for the up axis that glTF specifies.
_HORIZONTAL_AREA_WEIGHT = 1e-3  # Weight of any horizontal surface in an up axis's score.
_MIN_TILT_RAD = 1e-3  # A smaller tilt is not corrected.
_MAX_ROOM_DISTANCE_M = 0.3  # An object's center must be this near a room to belong to it.
# The world-from-file rotation for each up axis.
_UP_AXIS_ROTATIONS = {
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "x": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
    "-x": [[0, 1, 0], [0, 0, -1], [-1, 0, 0]],
}


def load_mesh(source: MeshFile) -> Scene:
    """Read a mesh file, find its floor, and label the nodes named `<category>_<n>`."""
    parts, categories = read_mesh(source.path)
    parts = [replace(part, corners=part.corners * (source.scale or 1.0)) for part in parts]
    _check_size(source, parts)
    up_axis, candidates = _select_up_axis(source, SurfaceSampler(Scene(parts).corners))
    world_from_file = _compute_leveling_transform(
        np.array(_UP_AXIS_ROTATIONS[up_axis], float), candidates
    )
    points = world_from_file.transform_points(candidates.points)
    floor_heights_m = detect_floor_heights(points[:, 2], candidates.point_area_m2)
    storey_index = _select_storey(source, floor_heights_m, up_axis)
    _check_ceiling(
        source,
        candidates.headroom_m[
            np.abs(points[:, 2] - floor_heights_m[storey_index]) < _FLOOR_TOLERANCE_M
        ],
    )
    world_from_file.matrix[2, 3] -= floor_heights_m[storey_index]
    storey_height_m = (
        floor_heights_m[storey_index + 1] - floor_heights_m[storey_index]
        if storey_index + 1 < len(floor_heights_m)
        else _CROP_ABOVE_M
    )
    parts = [part.apply_transform(world_from_file) for part in parts]
    parts = flatten_floor(parts, world_from_file.transform_points(candidates.points))
    parts = [
        cropped_part for part in parts if (cropped_part := _crop_to_storey(part, storey_height_m))
    ]
    corners = Scene(parts).corners
    backdrop = [_create_backdrop(corners)] if is_scanned(corners) else []
    return _build_labeled_scene([*parts, *create_floor_patches(parts), *backdrop], categories)


def _check_size(source: MeshFile, parts: list[MeshPart]) -> None:
    min_corner = np.min([part.corners.min(axis=(0, 1)) for part in parts], axis=0)
    max_corner = np.max([part.corners.max(axis=(0, 1)) for part in parts], axis=0)
    if not np.isfinite([min_corner, max_corner]).all():
        raise InputFileError(f"{source.path} has coordinates that are not finite.")
    if (extent_m := (max_corner - min_corner).max()) > _MAX_EXTENT_M:
        raise InputFileError(
            f"{source.path} spans {extent_m:.0f} m, but the limit is {_MAX_EXTENT_M:g} m. "
            "If it is not in meters, append @scale=0.01 for centimeters, or @scale=0.001 for "
            "millimeters."
        )
    if extent_m < _MIN_EXTENT_M:
        raise InputFileError(
            f"{source.path} spans only {extent_m:.2g} m, so it has no floor. "
            "If it is not in meters, append @scale=METERS_PER_UNIT to the scene name."
        )
    if np.abs([min_corner, max_corner]).max() > _MAX_OFFSET_M:
        raise InputFileError(
            f"{source.path} must lie within {_MAX_OFFSET_M:g} m of its origin. Center it."
        )


def _select_up_axis(source: MeshFile, sampler: SurfaceSampler) -> tuple[str, FloorCandidates]:
    """Select the up axis with the most floor area. glTF's y wins unless z is clearly better."""
    candidates_by_axis = {
        up_axis: sampler.find_floor_candidates(np.array(_UP_AXIS_ROTATIONS[up_axis][2], float))
        for up_axis in ([source.up] if source.up else "yz")
    }
    axis_weights = {"y": _GLTF_Y_UP_WEIGHT if source.path.suffix.lower() == ".glb" else 1.0}
    # With wrong units no ceiling height is plausible, so the largest horizontal area decides.
    up_axis = max(
        candidates_by_axis,
        key=lambda up_axis: (
            axis_weights.get(up_axis, 1.0)
            * (
                candidates_by_axis[up_axis].floor_area_m2
                + _HORIZONTAL_AREA_WEIGHT
                * len(candidates_by_axis[up_axis].points)
                * candidates_by_axis[up_axis].point_area_m2
            )
        ),
    )
    return up_axis, candidates_by_axis[up_axis]


def _compute_leveling_transform(
    rotation_matrix: NDArray[np.float64], candidates: FloorCandidates
) -> Transform:
    """Return `world_from_file`: `rotation_matrix` (3, 3), then a correction of the scan's tilt."""
    upright_from_file = Transform.from_parts(np.zeros(3), Rotation.identity())
    upright_from_file.matrix[:3, :3] = rotation_matrix
    if not len(candidates.points):
        return upright_from_file
    normal = np.median(candidates.normals @ rotation_matrix.T, axis=0)
    tilt_correction = Rotation.align_vectors([0, 0, 1], normal)[0]
    if tilt_correction.magnitude() < _MIN_TILT_RAD:
        return upright_from_file
    pivot = np.median(upright_from_file.transform_points(candidates.points), axis=0)
    return (
        Transform.from_parts(pivot - tilt_correction.apply(pivot), tilt_correction)
        @ upright_from_file
    )


def _select_storey(source: MeshFile, floor_heights_m: list[float], up_axis: str) -> int:
    if not floor_heights_m:
        raise InputFileError(
            f"{source.path} has no floor: no horizontal surface has headroom with up={up_axis}. "
            "Append @up=AXIS to the scene name if that axis is wrong."
        )
    return select_storey(floor_heights_m, source.storey, source.height, str(source.path))


def _check_ceiling(source: MeshFile, headroom_m: NDArray[np.float32]) -> None:
    finite_headroom_m = headroom_m[np.isfinite(headroom_m)]
    ceiling_height_m = (
        np.median(finite_headroom_m) if 2 * len(finite_headroom_m) > len(headroom_m) else 0.0
    )
    if source.scale is None and ceiling_height_m > _MAX_CEILING_HEIGHT_M:
        raise InputFileError(
            f"The rooms of {source.path} are {ceiling_height_m:.0f} m high, so it is probably "
            "not in meters. Append @scale=0.3048 for feet, or @scale=1 if the height is correct."
        )


def _crop_to_storey(part: MeshPart, storey_height_m: float) -> MeshPart | None:
    """Remove the triangles of other storeys from `part`. Return None if nothing remains."""
    heights_m = part.corners[..., 2]
    retained_mask = (heights_m.max(axis=1) > -_CROP_BELOW_M) & (
        heights_m.min(axis=1) < storey_height_m + _STOREY_MARGIN_M
    )
    if (
        part.instance
        and not (
            (heights_m > -_STOREY_MARGIN_M) & (heights_m < storey_height_m - _STOREY_MARGIN_M)
        ).any()
    ):
        return None
    if retained_mask.all() or not retained_mask.any():
        return part if retained_mask.any() else None
    return replace(
        part,
        corners=part.corners[retained_mask],
        color=np.asarray(part.color)[retained_mask] if np.ndim(part.color) > 1 else part.color,
        normals=None if part.normals is None else part.normals[retained_mask],
        uv=None if part.uv is None else part.uv[retained_mask],
    )


def _create_backdrop(corners: NDArray[np.float32]) -> MeshPart:
    """Enclose a scan in a plain shell, so that its gaps do not look like a depth camera fault."""
    points = corners[:, 0, :2]
    outline = shapely.Polygon(points[ConvexHull(points).vertices]).buffer(0.3, join_style="mitre")
    ring = shapely.get_coordinates(outline.simplify(0.05))
    heights_m = -_CROP_BELOW_M, max(float(corners[..., 2].max()) + 0.1, 2.6)
    shell = np.concatenate([np.c_[ring, np.full(len(ring), height_m)] for height_m in heights_m])
    return MeshPart(shell[ConvexHull(shell).simplices], (0.75, 0.75, 0.75))


def _build_labeled_scene(parts: list[MeshPart], categories: list[str]) -> Scene:
    """Compute each object's box and labels. A `<room type> floor` defines a room instead."""
    parts_by_instance: dict[int, list[MeshPart]] = defaultdict(list)
    for part in parts:
        parts_by_instance[part.instance].append(part)
    floor_instances = {
        instance_id
        for instance_id in parts_by_instance
        if instance_id and categories[instance_id - 1].endswith(" floor")
    }
    outlines = {
        instance_id: _compute_outline(Scene(parts_by_instance[instance_id]).corners)
        for instance_id in sorted(floor_instances)
    }
    outlines = {
        instance_id: outline for instance_id, outline in outlines.items() if not outline.is_empty
    }
    rooms = tuple(
        GroundTruthRoom(
            categories[instance_id - 1].removesuffix(" floor"), tuple(outline.exterior.coords[:-1])
        )
        for instance_id, outline in outlines.items()
    )
    if (
        not (object_instances := sorted(parts_by_instance.keys() - floor_instances - {0}))
        and not rooms
    ):
        return Scene(parts)
    objects = []
    scene_caster = RayCaster(Scene(parts).corners)
    for instance in object_instances:
        corners = Scene(parts_by_instance[instance]).corners
        min_corner = corners.min(axis=(0, 1))
        max_corner = corners.max(axis=(0, 1))
        room_distances_m = shapely.distance(
            shapely.Point((min_corner + max_corner)[:2] / 2), list(outlines.values())
        )
        room_index = (
            int(room_distances_m.argmin())
            if rooms and room_distances_m.min() < _MAX_ROOM_DISTANCE_M
            else None
        )
        category = categories[instance - 1]
        color = classify_mesh_color(parts_by_instance[instance], scene_caster)
        objects.append(
            GroundTruthObject(
                instance,
                category,
                color,
                room_index,
                tuple(min_corner.tolist()),
                tuple(max_corner.tolist()),
            )
        )
    parts = [
        replace(part, instance=0) if part.instance in floor_instances else part for part in parts
    ]
    return Scene(parts, tuple(objects), rooms)


def _compute_outline(corners: NDArray[np.float32]) -> shapely.Polygon:
    """Return the largest polygon of the floor projection of the triangles `corners` (T, 3, 3)."""
    triangles = shapely.polygons(corners[..., :2])
    projection = shapely.union_all(triangles[shapely.area(triangles) > 1e-8]).buffer(0.001)
    return max(
        shapely.get_parts(projection.simplify(0.01)), key=shapely.area, default=shapely.Polygon()
    )
