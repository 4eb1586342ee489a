"""Robust point-to-plane ICP in x, y and yaw, with a Gaussian prior on the pose.

A direction that the surfaces do not constrain, such as along a featureless corridor, keeps its
initial value.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.surfaces import subsample_surfaces, transform_surfaces

MIN_MATCH_COUNT = 40  # With fewer correspondences, the pose is left unchanged.
# Residual scale of the robust weights, per ICP iteration.
_ROBUST_SCALES_M = (0.15, 0.08, 0.04, 0.02)
_MIN_SUPPORT = 10.0  # Weighted point count needed to constrain a direction.
_POINT_SIGMA_M = 0.05  # Far above the sensor noise, since neighboring errors are correlated.
_MATCH_RADIUS_M = 0.15  # Correspondence search radius, before the robust scale is added.
_HALF_WEIGHT_DEPTH_M = 3  # Depth at which a point's weight is halved.
# Weights of x, y, z and the normal in the correspondence search. The normal keeps a wall from
# matching its opposite face.
_SEARCH_SCALE = np.array([1, 1, 0.6, 0.3, 0.3], np.float32)


@dataclass(frozen=True, eq=False)
class IcpResult:
    """A corrected base pose, in the frame of the reference points."""

    base: Pose2D
    pose_delta: NDArray[np.float64]  # (3,), the correction to x, y and yaw
    information: NDArray[np.float64]  # (3, 3), of the measurement, without the prior


def run_icp(
    sample: NDArray[np.float32],
    reference_points: NDArray[np.float32],
    base: Pose2D,
    prior_information: NDArray[np.float64],
) -> IcpResult:
    """Correct `base`, from which `sample` was observed, to align `sample` with `reference_points`.

    Both are (N, 6) surfaces in the frame of `base`. `prior_information` is the (3, 3) inverse
    covariance of `base`.
    """
    tree = KDTree(reference_points[:, :5] * _SEARCH_SCALE, balanced_tree=False, compact_nodes=False)
    pivot = Pose2D(base.x, base.y)
    pose_delta = np.zeros(3)
    correction = Pose2D()
    for robust_scale_m in _ROBUST_SCALES_M:
        transformed = transform_surfaces(sample, correction)
        distances, indices = tree.query(
            transformed[:, :5] * _SEARCH_SCALE,
            distance_upper_bound=_MATCH_RADIUS_M + robust_scale_m,
        )
        matched_mask = np.isfinite(distances)
        if matched_mask.sum() < MIN_MATCH_COUNT:
            return IcpResult(base, np.zeros(3), np.zeros((3, 3)))
        transformed = transformed[matched_mask]
        matched_points = reference_points[indices[matched_mask]]
        normals = matched_points[:, 3:5]
        lever_arms = transformed[:, :2] - (pivot.x, pivot.y)
        residuals = ((transformed[:, :2] - matched_points[:, :2]) * normals).sum(axis=1)
        jacobian = np.column_stack(
            [normals, lever_arms[:, 0] * normals[:, 1] - lever_arms[:, 1] * normals[:, 0]]
        )
        weights = (
            1
            / (1 + (residuals / robust_scale_m) ** 2) ** 2
            / (
                1
                + (np.maximum(transformed[:, 5], matched_points[:, 5]) / _HALF_WEIGHT_DEPTH_M) ** 4
            )
        )
        # A direction that few points constrain is probably a mismatch.
        support, axes = np.linalg.eigh((jacobian.T * weights) @ jacobian)
        constrained_axes = axes[:, support > _MIN_SUPPORT]
        weighted_jacobian = (
            constrained_axes @ constrained_axes.T @ (jacobian.T * weights) / _POINT_SIGMA_M**2
        )
        information = weighted_jacobian @ jacobian
        pose_delta -= np.linalg.solve(
            information + prior_information,
            weighted_jacobian @ residuals + prior_information @ pose_delta,
        )
        correction = pivot @ Pose2D(*pose_delta.tolist()) @ pivot.inverse()
    corrected_base = Pose2D(*np.add((base.x, base.y, base.yaw), pose_delta).tolist())
    return IcpResult(corrected_base, pose_delta, information)


def refine_transform(
    reference_from_source: Pose2D,
    surfaces: NDArray[np.float32],
    base: Pose2D,
    reference_points: NDArray[np.float32],
    prior_information: NDArray[np.float64],
    max_sample_count: int,
) -> Pose2D:
    """Refine `reference_from_source` by ICP on at most `max_sample_count` of `surfaces`.

    `surfaces` and `base` are in the source frame. If either point set is empty, the transform is
    returned unchanged.
    """
    if not (len(surfaces) and len(reference_points)):
        return reference_from_source
    sample = transform_surfaces(
        subsample_surfaces(surfaces, max_sample_count), reference_from_source
    )
    result = run_icp(sample, reference_points, reference_from_source @ base, prior_information)
    return result.base @ base.inverse()
