"""Estimates and tracks the robot's pose in a route.

An in-place rotation overlaps the taught views at any heading, so following a route backward is no
harder than forward. Pose hypotheses are refined by ICP and verified by projecting the live points
into the taught images, and vice versa.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.icp import refine_transform
from eqa_nav.mapping.relocalization import AmbiguityConfig, select_verified_pose
from eqa_nav.mapping.surfaces import extract_vertical_surfaces
from eqa_nav.routes.pose_hypotheses import FeatureMatches, find_surface_poses
from eqa_nav.routes.route import Route
from eqa_nav.voxels import select_voxel_representatives

MAX_START_OFFSET_M = 2.0  # Search radius around the route for the start pose.
_NEIGHBORHOOD_RADIUS_M = 5.0  # Taught frames within this distance are compared.
_CLOUD_VOXEL_SIZE_M = 0.15  # For downsampling colored clouds.
_MAX_DEPTH_M = 5.0  # More distant points are ignored.
_GOLDEN_RATIO_CONJUGATE = (5**0.5 - 1) / 2
_MAX_SURFACE_HYPOTHESES = 8
_MAX_FEATURE_FRAMES = 6
# Of a hypothesis, from standard deviations in m, m and rad.
_PRIOR_INFORMATION = np.diag(np.array([0.1, 0.1, 0.04]) ** -2)
_MIN_INLIER_COUNT = 150
_MAX_CONFLICT_FRACTION = 0.1
_MIN_COLOR_MATCH_FRACTION = 0.75
_AMBIGUITY_CONFIG = AmbiguityConfig(distinct_distance_m=0.5, min_score_ratio=1.1)
_SURFACE_VOXEL_SIZE_M = 0.08  # For downsampling vertical surfaces.
_MAX_POINT_HEIGHT_M = 2.2  # Higher points are ignored.
_MIN_DEPTH_M = 0.2  # Closer points are not verified.
_DEPTH_TOLERANCE_M = 0.05  # Depth tolerance at zero depth.
_RELATIVE_DEPTH_TOLERANCE = 0.03  # Additional tolerance per meter of depth.
_FREE_SPACE_MARGIN = 1.5  # Multiple of the depth tolerance beyond which a point conflicts.
_COLOR_OFFSET = 30  # Added to 8-bit channels to stabilize the ratios of dark colors.
_MAX_WHITE_BALANCE_SHIFT = 0.05  # Log ratio per channel.
_MAX_CHROMA_DIFFERENCE = 0.12  # Range of the channels' log ratios for matching colors.
_MAX_BRIGHTNESS_DIFFERENCE = 0.3  # Mean log ratio for matching colors.
_FLOOR_HEIGHT_M = 0.1  # Lower points are floor.
_CONFLICT_PENALTY = 3  # Score per conflicting point.
_FEATURE_REWARD = 5  # Score per feature inlier.
_MAX_REWARDED_FEATURES = 40  # Further feature inliers add no score.
_FULL_RELAXATION_FEATURES = 30  # Feature inliers at which the validity limits are most relaxed.
_MAX_REFERENCE_VIEWS = 64  # Taught views that supply surfaces for global registration.
_MAX_VERIFICATION_VIEWS = 20  # Taught views that verify one hypothesis.
_MAX_TRACKING_VIEWS = 24  # Taught views used in one refinement.
_MAX_ICP_POINTS = 700  # Live surfaces are subsampled to this count.


@dataclass(frozen=True, eq=False)
class _CoarseView:
    """A downsampled frame with cached derived data."""

    frame: Frame

    @classmethod
    def from_frame(cls, frame: Frame) -> "_CoarseView":
        coarse = frame.subsample_for_mapping()
        stride = frame.intrinsics.mapping_stride
        color = cv2.blur(frame.color, (2 * stride + 1, 2 * stride + 1))[::stride, ::stride].astype(
            np.uint8
        )
        return cls(Frame(coarse.depth, coarse.intrinsics, coarse.odom_from_camera, 0.0, color))

    @cached_property
    def surfaces(self) -> NDArray[np.float32]:
        return _downsample_points(extract_vertical_surfaces(self.frame), _SURFACE_VOXEL_SIZE_M)

    @cached_property
    def cloud(self) -> NDArray[np.float32]:
        """Position and color, (N, 6)."""
        frame = self.frame
        colored_points = np.dstack([frame.points, frame.color])[::2, ::2][
            frame.depth[::2, ::2] < _MAX_DEPTH_M
        ]
        return _downsample_points(
            colored_points[colored_points[:, 2] < _MAX_POINT_HEIGHT_M], _CLOUD_VOXEL_SIZE_M
        )

    @cached_property
    def min_depth(self) -> NDArray[np.float32]:
        """The minimum depth around each pixel; zero next to missing depth."""
        eroded = cv2.erode(np.nan_to_num(self.frame.depth), np.ones((5, 5), np.uint8))
        return np.asarray(eroded, np.float32)


def _downsample_points(points: NDArray, voxel_size_m: float) -> NDArray[np.float32]:
    return points[select_voxel_representatives(points, voxel_size_m)]


def _sample_evenly(indices: Sequence[int], max_count: int) -> list[int]:
    """Sample by the golden-ratio sequence, which is stable under small changes to `indices`."""
    return sorted(
        sorted(indices, key=lambda index: index * _GOLDEN_RATIO_CONJUGATE % 1)[:max_count]
    )


def _merge_clouds(views: Sequence[_CoarseView]) -> NDArray[np.float32]:
    return _downsample_points(np.vstack([view.cloud for view in views]), _CLOUD_VOXEL_SIZE_M)


@dataclass(frozen=True)
class ProjectionAgreement:
    """The consistency of a point cloud with the images into which it was projected."""

    inlier_count: int  # Non-floor points that lie on an observed surface.
    conflict_count: int  # Points in observed free space.
    color_match_fraction: float  # Of the points on an observed surface, floor included.

    def __add__(self, other: "ProjectionAgreement") -> "ProjectionAgreement":
        inlier_count = self.inlier_count + other.inlier_count
        conflict_count = self.conflict_count + other.conflict_count
        return ProjectionAgreement(
            inlier_count,
            conflict_count,
            (self.color_match_fraction + other.color_match_fraction) / 2,
        )

    @property
    def conflict_fraction(self) -> float:
        """The fraction of the evaluated points that conflict."""
        return self.conflict_count / max(self.inlier_count + self.conflict_count, 1)

    @property
    def score(self) -> float:
        """A score that increases with the size and consistency of the overlap."""
        return (
            self.inlier_count * self.color_match_fraction**3
            - _CONFLICT_PENALTY * self.conflict_count
        )


def _compute_agreement(
    cloud: NDArray[np.float32], views_from_cloud: Pose2D, views: Sequence[_CoarseView]
) -> ProjectionAgreement:
    points = Transform.from_pose(views_from_cloud).transform_points(cloud[:, :3])
    on_surface, in_free_space = np.zeros((2, len(points)), bool)
    colors = np.zeros((len(points), 3), np.float32)
    for view in views:
        frame = view.frame
        intrinsics = view.frame.intrinsics
        x, y, z = frame.camera_from_odom.transform_points(points).T
        u, v = (
            focal * coordinate / np.maximum(z, 0.1) + principal + 0.5
            for focal, coordinate, principal in (
                (intrinsics.fx, x, intrinsics.cx),
                (intrinsics.fy, y, intrinsics.cy),
            )
        )
        visible = np.flatnonzero(
            (z > _MIN_DEPTH_M)
            & (z < _MAX_DEPTH_M)
            & (u >= 0)
            & (u < intrinsics.width)
            & (v >= 0)
            & (v < intrinsics.height)
        )
        pixel = (v[visible].astype(int), u[visible].astype(int))
        z = z[visible]
        tolerance_m = _DEPTH_TOLERANCE_M + _RELATIVE_DEPTH_TOLERANCE * z
        hit = np.abs(frame.depth[pixel] - z) < tolerance_m
        on_surface[visible[hit]] = True
        colors[visible[hit]] = frame.color[pixel][hit]
        in_free_space[visible[view.min_depth[pixel] > z + _FREE_SPACE_MARGIN * tolerance_m]] = True
    if not on_surface.any():
        return ProjectionAgreement(0, int(in_free_space.sum()), 0.0)
    log_ratio = np.log(
        (colors[on_surface] + _COLOR_OFFSET) / (cloud[on_surface, 3:] + _COLOR_OFFSET)
    )
    # Compensate for any exposure difference and for a small white balance difference.
    median_ratio = np.median(log_ratio, axis=0)
    log_ratio -= median_ratio.mean() + (median_ratio - median_ratio.mean()).clip(
        -_MAX_WHITE_BALANCE_SHIFT, _MAX_WHITE_BALANCE_SHIFT
    )
    color_matches = (np.ptp(log_ratio, axis=1) < _MAX_CHROMA_DIFFERENCE) & (
        np.abs(log_ratio.mean(axis=1)) < _MAX_BRIGHTNESS_DIFFERENCE
    )
    above_floor = points[:, 2] > _FLOOR_HEIGHT_M
    return ProjectionAgreement(
        int((on_surface & above_floor).sum()),
        int((in_free_space & ~on_surface).sum()),
        float(color_matches.mean()),
    )


@dataclass(frozen=True)
class _RouteEvidence:
    """The evidence for one pose in the route."""

    agreement: ProjectionAgreement
    feature_inlier_count: int

    @property
    def score(self) -> float:
        """The agreement score plus a reward for feature inliers."""
        return self.agreement.score + _FEATURE_REWARD * min(
            self.feature_inlier_count, _MAX_REWARDED_FEATURES
        )

    @property
    def is_valid(self) -> bool:
        """Whether the pose is reliable enough to drive on.

        Feature inliers relax the limits, to tolerate changes in lighting or furniture.
        """
        agreement = self.agreement
        relaxation = min(self.feature_inlier_count / _FULL_RELAXATION_FEATURES, 1.0)
        return (
            agreement.inlier_count >= _MIN_INLIER_COUNT
            and agreement.conflict_fraction <= _MAX_CONFLICT_FRACTION * (1 + relaxation)
            and agreement.color_match_fraction >= _MIN_COLOR_MATCH_FRACTION * (1 - relaxation / 2)
        )


class RouteRegistrar:
    """Registers frames, posed in the robot's map frame, to a route that has depth."""

    def __init__(self, route: Route, costmap: Costmap) -> None:
        self._route = route
        self._costmap = costmap
        self._positions = route.positions
        self._get_taught_view = lru_cache(256)(
            lambda index: _CoarseView.from_frame(route.read_frame(index))
        )

    def estimate_pose(
        self, frames: Sequence[Frame], base: Pose2D, candidate_frames: Sequence[int]
    ) -> Pose2D | None:
        """Return `route_from_map`, or None if no pose is valid or the best one is ambiguous.

        `frames` are taken at one position, `base`. `candidate_frames` are indices of taught frames.
        """
        views = [_CoarseView.from_frame(frame) for frame in frames]
        live_surfaces = _downsample_points(
            np.vstack([view.surfaces for view in views]), _SURFACE_VOXEL_SIZE_M
        )
        cloud = _merge_clouds(views)
        matches = FeatureMatches(
            [frames[i] for i in _sample_evenly(range(len(frames)), _MAX_FEATURE_FRAMES)],
            [self._route.read_frame(index) for index in candidate_frames[:_MAX_FEATURE_FRAMES]],
        )
        centers = self._positions[list(candidate_frames)]
        lattice = np.moveaxis(np.mgrid[-1:1:41j, -1:1:41j], 0, 2).reshape(-1, 2)
        lattice = MAX_START_OFFSET_M * lattice[np.linalg.norm(lattice, axis=1) <= 1]
        positions = np.unique((centers[:, None] + lattice).reshape(-1, 2).round(1), axis=0)
        reference_surfaces = self._merge_surfaces(
            self._get_nearby_views(centers, _MAX_REFERENCE_VIEWS)
        )
        hypotheses = find_surface_poses(
            live_surfaces, base, reference_surfaces, self._costmap, positions
        )[:_MAX_SURFACE_HYPOTHESES]

        def verify_pose(pose: Pose2D) -> _RouteEvidence | None:
            route_from_base = pose @ base
            taught_views = self._get_nearby_views(
                np.array([[route_from_base.x, route_from_base.y]]), _MAX_VERIFICATION_VIEWS
            )
            if not taught_views:
                return None
            agreement = _compute_agreement(cloud, pose, taught_views)
            agreement += _compute_agreement(_merge_clouds(taught_views), pose.inverse(), views[::2])
            evidence = _RouteEvidence(agreement, matches.count_inliers(pose))
            return evidence if evidence.is_valid else None

        best = select_verified_pose(
            [*matches.estimate_poses(), *hypotheses],
            base,
            lambda pose: refine_transform(
                pose, live_surfaces, base, reference_surfaces, _PRIOR_INFORMATION, _MAX_ICP_POINTS
            ),
            verify_pose,
            _AMBIGUITY_CONFIG,
        )
        return best.reference_from_source if best else None

    def refine_pose(
        self, frame: Frame, base: Pose2D, route_from_map: Pose2D
    ) -> tuple[Pose2D, ProjectionAgreement]:
        """Refine `route_from_map` with `frame`, and measure its agreement with the taught views."""
        view = _CoarseView.from_frame(frame)
        route_from_base = route_from_map @ base
        if not (
            taught_views := self._get_nearby_views(
                np.array([[route_from_base.x, route_from_base.y]]), _MAX_TRACKING_VIEWS
            )
        ):
            return route_from_map, ProjectionAgreement(0, 0, 0.0)
        pose = refine_transform(
            route_from_map,
            view.surfaces,
            base,
            self._merge_surfaces(taught_views),
            _PRIOR_INFORMATION,
            _MAX_ICP_POINTS,
        )
        return pose, _compute_agreement(_merge_clouds(taught_views), pose.inverse(), [view])

    def _get_nearby_views(
        self, positions: NDArray[np.float64], max_count: int
    ) -> list[_CoarseView]:
        nearby_indices = np.flatnonzero(
            KDTree(positions).query(self._positions)[0] < _NEIGHBORHOOD_RADIUS_M
        )
        return [
            self._get_taught_view(index)
            for index in _sample_evenly(nearby_indices.tolist(), max_count)
        ]

    @staticmethod
    def _merge_surfaces(views: Sequence[_CoarseView]) -> NDArray[np.float32]:
        return _downsample_points(
            np.vstack([view.surfaces for view in views]), _SURFACE_VOXEL_SIZE_M
        )
