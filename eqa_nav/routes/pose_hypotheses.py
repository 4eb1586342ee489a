"""Coarse hypotheses for the robot's pose in a route, from image features and vertical surfaces."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, gaussian_filter1d, maximum_filter1d

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.surfaces import bin_normals, subsample_surfaces, transform_surfaces

_FEATURE_IMAGE_WIDTH_PX = 400  # pixels
_MAX_DESCRIPTOR_RATIO = 0.85  # Lowe's ratio test.
_INLIER_DISTANCE_M = 0.12  # m
_MIN_INLIERS = 4
_CELL_SIZE_M = 0.1  # m
_NORMAL_BIN_COUNT = 8
_YAW_CANDIDATE_COUNT = 6
_POSITIONS_PER_YAW = 3
_MAX_SURFACES = 500
_MAX_KEYPOINTS = 300  # SIFT keypoints per image.
_SIFT_CONTRAST_THRESHOLD = 0.02  # Half of OpenCV's default.
_RANSAC_SAMPLE_COUNT = 4000  # Pairs of matches drawn.
_MIN_BASELINE_M = 0.4  # Between the two matches of a RANSAC sample.
_MAX_RANSAC_HYPOTHESES = 300  # Valid samples that are scored.
_YAW_SMOOTHING_DEG = 1.5  # Standard deviation for smoothing the yaw correlation.
_YAW_PEAK_WINDOW_DEG = 15  # Non-maximum suppression window for yaw.
_SCORE_BLUR_SIGMA = (0.45, 0.9, 0.9)  # Along the normal bin, x and y axes, in cells.
_FREE_CLEARANCE_M = 0.2  # Surfaces are penalized where the taught clearance exceeds this.
_SUPPRESSION_RADIUS_M = 0.45  # Non-maximum suppression radius for positions.


def _extract_features(frames: Sequence[Frame]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return SIFT keypoints that have depth: (N, 3) positions and (N, 128) descriptors."""
    sift = cv2.SIFT.create(_MAX_KEYPOINTS, contrastThreshold=_SIFT_CONTRAST_THRESHOLD)
    points = [np.empty((0, 3), np.float32)]
    descriptors = [np.empty((0, 128), np.float32)]
    for frame in frames:
        scale = min(_FEATURE_IMAGE_WIDTH_PX / frame.intrinsics.width, 1.0)
        gray = cv2.cvtColor(frame.color, cv2.COLOR_RGB2GRAY)
        gray = cv2.resize(gray, None, None, scale, scale, cv2.INTER_AREA)
        keypoints, frame_descriptors = sift.detectAndCompute(gray, None)
        if keypoints:
            u, v = (np.array([keypoint.pt for keypoint in keypoints]) / scale).astype(int).T
            camera_points = frame.intrinsics.compute_rays()[v, u] * frame.depth[v, u, None]
            points.append(
                frame.odom_from_camera.transform_points(camera_points)[camera_points[:, 2] > 0]
            )
            descriptors.append(frame_descriptors[camera_points[:, 2] > 0])
    return np.vstack(points), np.vstack(descriptors)


class FeatureMatches:
    """Pairs of live and taught points with matching descriptors and equal heights."""

    def __init__(self, live_frames: Sequence[Frame], taught_frames: Sequence[Frame]) -> None:
        points, descriptors = _extract_features(live_frames)
        pairs = []
        for frame in taught_frames:
            taught_points, taught_descriptors = _extract_features([frame])
            if len(taught_points) > 1 and len(points):
                pairs += [
                    (points[best.queryIdx], taught_points[best.trainIdx])
                    for best, second in cv2.BFMatcher().knnMatch(descriptors, taught_descriptors, 2)
                    if best.distance < _MAX_DESCRIPTOR_RATIO * second.distance
                ]
        matches = np.array(pairs, np.float64).reshape(-1, 2, 3)
        matches = matches[np.abs(matches[:, 0, 2] - matches[:, 1, 2]) < _INLIER_DISTANCE_M]
        self._live_points = matches[:, 0]
        self._taught_points = matches[:, 1]

    def count_inliers(self, route_from_map: Pose2D) -> int:
        """Count the distinct live points that are inliers under `route_from_map`."""
        residuals = (
            Transform.from_pose(route_from_map).transform_points(self._live_points)
            - self._taught_points
        )
        inliers = self._live_points[np.linalg.norm(residuals, axis=1) < _INLIER_DISTANCE_M]
        return len(np.unique(np.floor(inliers / _INLIER_DISTANCE_M), axis=0))

    def estimate_poses(self) -> list[Pose2D]:
        """Return the best `route_from_map` from two-point RANSAC, or none if inliers are few."""
        if len(self._live_points) < _MIN_INLIERS:
            return []
        live, taught = (
            points[:, 0] + 1j * points[:, 1] for points in (self._live_points, self._taught_points)
        )
        first, second = np.random.default_rng(0).integers(len(live), size=(2, _RANSAC_SAMPLE_COUNT))
        live_baseline = live[second] - live[first]
        taught_baseline = taught[second] - taught[first]
        valid_samples = np.flatnonzero(
            (abs(live_baseline) > _MIN_BASELINE_M)
            & (abs(abs(live_baseline) - abs(taught_baseline)) < _INLIER_DISTANCE_M)
        )[:_MAX_RANSAC_HYPOTHESES]
        if not len(valid_samples):
            return []
        rotations = np.exp(
            1j * np.angle(taught_baseline[valid_samples] / live_baseline[valid_samples])
        )
        translations = taught[first[valid_samples]] - rotations * live[first[valid_samples]]
        inliers = (
            abs(rotations[:, None] * live + translations[:, None] - taught) < _INLIER_DISTANCE_M
        )
        best = inliers.sum(axis=1).argmax()
        pose = Pose2D(
            translations[best].real, translations[best].imag, float(np.angle(rotations[best]))
        )
        return [pose] if self.count_inliers(pose) >= _MIN_INLIERS else []


def _deduplicate_surfaces(surfaces: NDArray[np.float32]) -> NDArray[np.float32]:
    """Keep one point per floor cell and normal bin, so that a wall is weighted by its length."""
    cells = np.floor(surfaces[:, :2] / _CELL_SIZE_M).astype(np.int64) @ [1 << 24, _NORMAL_BIN_COUNT]
    return surfaces[
        np.unique(cells + bin_normals(surfaces, _NORMAL_BIN_COUNT), return_index=True)[1]
    ]


def _find_yaw_candidates(
    live: NDArray[np.float32], taught: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Return the rotations in radians that best align the histograms of surface normals."""
    live_spectrum, taught_spectrum = (
        np.fft.rfft(np.sqrt(np.bincount(bin_normals(surfaces, 360), minlength=360)))
        for surfaces in (live, taught)
    )
    correlation = gaussian_filter1d(
        np.fft.irfft(taught_spectrum * live_spectrum.conj()), _YAW_SMOOTHING_DEG, mode="wrap"
    )
    peaks = np.flatnonzero(
        correlation == maximum_filter1d(correlation, _YAW_PEAK_WINDOW_DEG, mode="wrap")
    )
    return np.radians(peaks[np.argsort(-correlation[peaks])[:_YAW_CANDIDATE_COUNT]])


def find_surface_poses(
    live: NDArray[np.float32],
    base: Pose2D,
    taught: NDArray[np.float32],
    costmap: Costmap,
    positions: NDArray[np.float64],
) -> list[Pose2D]:
    """Return hypotheses for `route_from_map`, best first, with the base at (N, 2) `positions`.

    `live` surfaces and `base` are in the map frame; the rest is in the route frame. A live surface
    scores where a `taught` one has the same normal, and is penalized where `costmap` is free.
    """
    if not (len(live) and len(taught) and len(positions)):
        return []
    centered_from_map = Pose2D(-base.x, -base.y)
    live = _deduplicate_surfaces(transform_surfaces(live, centered_from_map))
    taught = _deduplicate_surfaces(taught)
    yaws_rad = _find_yaw_candidates(live, taught)
    live = subsample_surfaces(live, _MAX_SURFACES)
    max_range_m = float(np.linalg.norm(live[:, :2], axis=1).max()) + 2 * _CELL_SIZE_M
    grid_origin = positions.min(axis=0) - max_range_m
    width, height = ((np.ptp(positions, axis=0) + 2 * max_range_m) / _CELL_SIZE_M).astype(int) + 2
    x, y = np.rint((taught[:, :2] - grid_origin) / _CELL_SIZE_M).astype(int).T
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    score_grid = np.zeros((_NORMAL_BIN_COUNT, width, height), np.float32)
    score_grid[bin_normals(taught, _NORMAL_BIN_COUNT)[inside], x[inside], y[inside]] = 1
    score_grid = np.minimum(3 * gaussian_filter(score_grid, _SCORE_BLUR_SIGMA, mode="wrap"), 1)
    score_grid -= (
        costmap.interpolate_clearance(
            grid_origin + _CELL_SIZE_M * np.moveaxis(np.indices(score_grid.shape[1:]), 0, 2)
        )
        > _FREE_CLEARANCE_M
    )
    position_indices = np.rint((positions - grid_origin) / _CELL_SIZE_M).astype(int) @ [height, 1]
    hypotheses = []
    for yaw_rad in yaws_rad.tolist():
        rotated = transform_surfaces(live, Pose2D(yaw=yaw_rad))
        offsets = np.rint(rotated[:, :2] / _CELL_SIZE_M).astype(int) @ [height, 1]
        offsets += bin_normals(rotated, _NORMAL_BIN_COUNT) * width * height
        scores = score_grid.ravel()[position_indices[:, None] + offsets].sum(axis=1)
        for _ in range(_POSITIONS_PER_YAW):
            best = positions[scores.argmax()]
            hypotheses.append(
                (float(scores.max()), Pose2D(best[0], best[1], yaw_rad) @ centered_from_map)
            )
            scores[np.linalg.norm(positions - best, axis=1) < _SUPPRESSION_RADIUS_M] = -np.inf
    return [
        pose
        for score, pose in sorted(hypotheses, key=lambda hypothesis: -hypothesis[0])
        if score > 0
    ]
