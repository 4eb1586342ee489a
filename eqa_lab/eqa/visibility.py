"""Ground-truth visibility of an object: how well it is framed, and from which positions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.geometry import Pose2D
from sim_bridge.simulator import FloorPlan, GroundTruth, GroundTruthObject

_STRIDE_PX = 4  # Subsampling of the instance image.
_VIEW_SPACING_M = 0.25  # Grid spacing of the candidate viewpoints.
_VIEW_RADIUS_M = 3.0  # Maximum distance from a viewpoint to the object's box.
_HEADING_COUNT = 12  # Headings rendered to test for line of sight.


@dataclass(frozen=True)
class BestView:
    """The pose that frames an object best."""

    pose: Pose2D
    iou: float


def compute_framing_iou(truth: GroundTruth, target: GroundTruthObject, pose: Pose2D) -> float:
    """Return the IoU of the mask of `target`, viewed from the world `pose`, with the paper's box.

    The box is 0.5 by 0.6 of the image, starting at (0.25, 0.25).
    """
    mask = truth.render_instances(pose, _STRIDE_PX) == target.instance
    height, width = mask.shape
    box_mask = mask[
        round(0.25 * height) : round(0.85 * height), round(0.25 * width) : round(0.75 * width)
    ]
    return float(box_mask.sum() / (box_mask.size + mask.sum() - box_mask.sum()))


def list_reachable_positions(
    plan: FloorPlan, spacing_m: float, min_clearance_m: float = 0.0
) -> NDArray[np.float64]:
    """Return the (N, 2) reachable positions with `min_clearance_m` on a grid of `spacing_m`."""
    step_cells = max(round(spacing_m / plan.resolution_m), 1)
    cells = (
        np.argwhere(
            (plan.reachable & (plan.clearance_m >= min_clearance_m))[::step_cells, ::step_cells]
        )
        * step_cells
    )
    return (cells[:, ::-1] + 0.5) * plan.resolution_m + plan.origin


def compute_target_distances(
    target: GroundTruthObject, positions: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the distance in meters from each of `positions` (N, 2) to the box of `target`."""
    return np.linalg.norm(positions - positions.clip(target.low[:2], target.high[:2]), axis=1)


def _generate_views(truth: GroundTruth, target: GroundTruthObject) -> Iterator[BestView]:
    target_x, target_y = ((target.low[axis] + target.high[axis]) / 2 for axis in (0, 1))
    positions = list_reachable_positions(truth.floor_plan, _VIEW_SPACING_M)
    for view_x, view_y in positions[
        compute_target_distances(target, positions) < _VIEW_RADIUS_M
    ].tolist():
        pose = Pose2D(view_x, view_y, math.atan2(target_y - view_y, target_x - view_x))
        if iou := compute_framing_iou(truth, target, pose):
            yield BestView(pose, iou)


def is_observable(truth: GroundTruth, target: GroundTruthObject) -> bool:
    """Return whether `target` is visible from any nearby reachable position."""
    return any(_generate_views(truth, target))


def find_best_view(truth: GroundTruth, target: GroundTruthObject) -> BestView | None:
    """Return the nearby pose facing `target` with the highest IoU, or None if it is not visible."""
    return max(_generate_views(truth, target), key=lambda view: view.iou, default=None)


def has_line_of_sight(truth: GroundTruth, target: GroundTruthObject, x: float, y: float) -> bool:
    """Return whether rotating in place at world (`x`, `y`) would reveal any part of `target`."""
    instance_images = (
        truth.render_instances(Pose2D(x, y, yaw), _STRIDE_PX)
        for yaw in np.arange(_HEADING_COUNT) * math.tau / _HEADING_COUNT
    )
    return any((image == target.instance).any() for image in instance_images)
