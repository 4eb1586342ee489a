"""Global localization of a few depth frames in a map, without an initial estimate.

2D projections of both are correlated at every heading, and the best poses are refined by ICP. A
pose is accepted only if the frames fit there in 3D, furniture included, and clearly better than at
any other pose.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from eqa_nav.camera import DepthFrame
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.icp import refine_transform
from eqa_nav.mapping.obstacle_grid import GRID_RESOLUTION_M, ObstacleGrid
from eqa_nav.mapping.pose_verification import measure_map_agreement
from eqa_nav.mapping.relocalization import AmbiguityConfig, select_verified_pose
from eqa_nav.mapping.surfaces import (
    SURFACE_VOXEL_SIZE_M,
    crop_surfaces,
    extract_vertical_surfaces,
    transform_surfaces,
)
from eqa_nav.mapping.voxel_integration import FLOOR, compute_layer_mask
from eqa_nav.voxels import select_voxel_representatives

_DOWNSAMPLING_FACTOR = 3
_CELL_SIZE_M = _DOWNSAMPLING_FACTOR * GRID_RESOLUTION_M
_HEIGHT_BANDS_M = ((0.15, 0.9), (1.0, 2.0))  # Furniture, and walls.
_HEADINGS_RAD = np.arange(90) * math.tau / 90
_MAX_RANGE_M = 7.0  # Measured from the latest frame.
_MAX_FRAME_COUNT = 30
_MAX_CANDIDATE_COUNT = 6
_MIN_AGREEING_FRACTION = 0.55  # Of all points.
_MIN_OCCUPIED_CELL_COUNT = 40  # Cells of the 2D projection in which the frames show surfaces.
_MIN_WALL_HEIGHT_M = 1.25  # Higher surfaces count as walls.
_MIN_FURNITURE_MATCH_FRACTION = 0.7  # Of the observed furniture surface.
_MIN_FURNITURE_VOXEL_COUNT = 100  # Lower bound on the denominator of that fraction.
_AMBIGUITY_CONFIG = AmbiguityConfig(distinct_distance_m=0.6, min_score_margin=0.12)
_MAP_BORDER_M = 0.5  # Unknown border around the measured cells.
_PEAK_SUPPRESSION_CELLS = 5  # Radius of non-maximum suppression.
_MAX_SAMPLE_COUNT = 800  # Points used by ICP.
_ICP_PASS_COUNT = 2
_PRIOR_INFORMATION = np.eye(3)  # Of a hypothesis: standard deviations of 1 m and 1 rad.
_REFERENCE_RANGE_M = _MAX_RANGE_M + 1  # Map points within this distance are matched.
_MIN_WALL_DISTANCE_M = 0.15  # Surfaces farther from a wall count as furniture.
_FURNITURE_MATCH_RADIUS_M = 0.11


def _build_score_maps(grid: ObstacleGrid) -> tuple[list[NDArray[np.float32]], NDArray[np.float64]]:
    """Return, per height band, the score of a surface in each cell, and the maps' (x, y) origin."""
    layers, ground, origin = grid.copy_cells(grid.get_measured_window(border_m=_MAP_BORDER_M))
    padding_cells = round(_MAX_RANGE_M / _CELL_SIZE_M)
    score_maps = []

    def downsample_mask(mask: NDArray[np.bool_]) -> NDArray:
        cropped = mask[
            : mask.shape[0] // _DOWNSAMPLING_FACTOR * _DOWNSAMPLING_FACTOR,
            : mask.shape[1] // _DOWNSAMPLING_FACTOR * _DOWNSAMPLING_FACTOR,
        ]
        return cv2.resize(
            cropped.astype(np.float32),
            None,
            None,
            1 / _DOWNSAMPLING_FACTOR,
            1 / _DOWNSAMPLING_FACTOR,
            cv2.INTER_AREA,
        )

    for band in _HEIGHT_BANDS_M:
        occupied = (downsample_mask(layers & compute_layer_mask(*band) != 0) > 0).astype(np.float32)
        dilated = cv2.dilate(occupied, np.ones((3, 3)))
        score = 0.5 * (occupied + dilated) - (1 - dilated) * downsample_mask(ground == FLOOR)
        score_maps.append(np.pad(score, padding_cells).astype(np.float32))
    return score_maps, np.array(origin) - padding_cells * _CELL_SIZE_M


def _find_candidate_poses(
    grid: ObstacleGrid, surfaces: NDArray[np.float32], pivot: Pose2D
) -> list[Pose2D]:
    (score_maps, origin) = _build_score_maps(grid)
    radius_cells = round(_MAX_RANGE_M / _CELL_SIZE_M)
    peaks = []
    bands = [
        surfaces[(surfaces[:, 2] > low) & (surfaces[:, 2] < high)] for low, high in _HEIGHT_BANDS_M
    ]
    for yaw in _HEADINGS_RAD.tolist():
        rotation = Pose2D(yaw=yaw) @ Pose2D(-pivot.x, -pivot.y)
        score = np.zeros(np.subtract(score_maps[0].shape, 2 * radius_cells), np.float32)
        for score_map, band in zip(score_maps, bands, strict=True):
            template = np.zeros((2 * radius_cells + 1, 2 * radius_cells + 1), np.float32)
            columns, rows = (
                np.rint(transform_surfaces(band, rotation)[:, :2] / _CELL_SIZE_M).astype(int)
                + radius_cells
            ).T
            template[rows, columns] = 1
            score += cv2.matchTemplate(score_map, template, cv2.TM_CCORR)
        for _ in range(2):
            _, peak_score, _, cell = cv2.minMaxLoc(score)
            peaks.append(
                (
                    peak_score,
                    Pose2D(
                        *(origin + (np.array(cell) + radius_cells + 0.5) * _CELL_SIZE_M).tolist()
                    )
                    @ rotation,
                )
            )
            cv2.circle(score, cell, _PEAK_SUPPRESSION_CELLS, [-1e9], -1)
    candidates: list[Pose2D] = []
    for _, pose in sorted(peaks, key=lambda peak: -peak[0]):
        if len(candidates) < _MAX_CANDIDATE_COUNT and all(
            _AMBIGUITY_CONFIG.are_poses_distinct(pose @ pivot, candidate @ pivot)
            for candidate in candidates
        ):
            candidates.append(pose)
    return candidates


def _refine_pose(
    candidate: Pose2D,
    surfaces: NDArray[np.float32],
    reference_points: NDArray[np.float32],
    pivot: Pose2D,
) -> Pose2D:
    for _ in range(_ICP_PASS_COUNT):
        nearby_points = crop_surfaces(reference_points, candidate @ pivot, _REFERENCE_RANGE_M)
        candidate = refine_transform(
            candidate, surfaces, pivot, nearby_points, _PRIOR_INFORMATION, _MAX_SAMPLE_COUNT
        )
    return candidate


def _compute_furniture_match(
    surfaces: NDArray[np.float32], reference_points: NDArray[np.float32]
) -> float:
    """Return the fraction of the non-wall `surfaces` that match `reference_points`.

    Walls alone do not distinguish rooms.
    """
    wall_mask = surfaces[:, 2] > _MIN_WALL_HEIGHT_M
    furniture_mask = (
        KDTree(surfaces[wall_mask, :2]).query(surfaces[:, :2])[0] > _MIN_WALL_DISTANCE_M
    )
    scale = np.array([1, 1, 1, 0.1, 0.1], np.float32)
    distances = KDTree(reference_points[:, :5] * scale).query(
        surfaces[furniture_mask, :5] * scale, distance_upper_bound=_FURNITURE_MATCH_RADIUS_M
    )[0]
    return float(np.isfinite(distances).sum() / max(len(distances), _MIN_FURNITURE_VOXEL_COUNT))


def relocalize_frames(
    grid: ObstacleGrid, reference_points: NDArray[np.float32], frames: Sequence[DepthFrame]
) -> Pose2D | None:
    """Return `map_from_frames`, or None if no pose fits or the best pose is ambiguous.

    `reference_points` are the map's (N, 6) vertical surfaces. `frames` are coarse, and posed in a
    common frame of their own.
    """
    pivot = frames[-1].viewpoint
    frames = frames[-_MAX_FRAME_COUNT:]
    surfaces = np.vstack([extract_vertical_surfaces(frame) for frame in frames])
    surfaces = surfaces[
        np.linalg.norm(surfaces[:, :2] - (pivot.x, pivot.y), axis=1) < _MAX_RANGE_M - _CELL_SIZE_M
    ]
    surfaces = surfaces[select_voxel_representatives(surfaces, SURFACE_VOXEL_SIZE_M)]
    if len(np.unique(np.floor(surfaces[:, :2] / _CELL_SIZE_M), axis=0)) < _MIN_OCCUPIED_CELL_COUNT:
        return None
    best = select_verified_pose(
        _find_candidate_poses(grid, surfaces, pivot),
        pivot,
        lambda pose: _refine_pose(pose, surfaces, reference_points, pivot),
        lambda pose: measure_map_agreement(grid, [frame.transform_pose(pose) for frame in frames]),
        _AMBIGUITY_CONFIG,
    )
    if best is None:
        return None
    agreement = best.evidence
    map_from_frames = best.reference_from_source
    is_valid = (
        agreement.agreeing_count > _MIN_AGREEING_FRACTION * agreement.total_count
        and agreement.has_few_conflicts
        and _compute_furniture_match(
            transform_surfaces(surfaces, map_from_frames), reference_points
        )
        > _MIN_FURNITURE_MATCH_FRACTION
    )
    return map_from_frames if is_valid else None
