"""Separates the object in a box from the wall behind it and the surface under it."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame

_MIN_CREASE_CURVATURE = 0.2  # Change in the slope of inverse depth, 1/m per unit of tangent.
_EDGE_WEIGHT = 0.4  # Of pixels on creases and edges.
_MIN_PIXEL_COUNT = 6
_NOISE_FACTOR = 2.5  # The noise threshold is this multiple of the next percentile of curvature.
_NOISE_PERCENTILE = 60
_MIN_VALID_FRACTION = 0.15  # Of the depth pixels in a box.
_BOX_PADDING_RATIO = 0.06
_MIN_CONTAINED_FRACTION = 0.75  # Fraction of a foreground surface that lies in the padded box.
_MIN_HEIGHT_M = 0.04  # Lower points are floor.
_MIN_FOREGROUND_FRACTION = 0.06  # With less foreground weight, the object is treated as flat.
_MIN_FLAT_CENTER_WEIGHT = 0.45  # Selects the center of a flat object's box.
_DEPTH_QUANTILE = 0.4  # Weighted quantile that defines the object's depth.
_DEPTH_TOLERANCE_RATIO = 0.55  # Depth tolerance, relative to the box's size in meters.
_MIN_DEPTH_TOLERANCE_M = 0.1
_MAX_DEPTH_TOLERANCE_M = 1.3


class SurfaceSegmentation:
    """A view segmented into smooth surfaces. One that extends far outside a box is background."""

    def __init__(self, frame: DepthFrame) -> None:
        self._frame = frame
        inverse_depth = 1 / frame.depth  # linear across the image on any plane
        curvature = np.zeros_like(inverse_depth)
        curvature[1:-1] = np.abs(np.diff(inverse_depth, 2, axis=0))
        curvature[:, 1:-1] = np.maximum(
            curvature[:, 1:-1], np.abs(np.diff(inverse_depth, 2, axis=1))
        )
        valid_curvature = curvature[np.isfinite(curvature)]
        noise_threshold = (
            _NOISE_FACTOR * np.percentile(valid_curvature[::7], _NOISE_PERCENTILE)
            if len(valid_curvature)
            else 0.0
        )
        smooth_mask = curvature < max(_MIN_CREASE_CURVATURE / frame.intrinsics.fx, noise_threshold)
        self._labels = np.asarray(
            cv2.connectedComponents(smooth_mask.view(np.uint8), connectivity=4)[1], np.int32
        )
        self._areas = np.bincount(self._labels.ravel())

    def extract_foreground(
        self, box: NDArray[np.float32]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]] | None:
        """Return the rows, columns and weights of the object's pixels; None with too little depth.

        `box` is left, top, right, bottom, as fractions of the image.
        """
        height, width = self._labels.shape
        left, top, right, bottom = box * (width, height, width, height)
        window = np.s_[round(top) : round(bottom), round(left) : round(right)]
        depth = self._frame.depth[window]
        labels = self._labels[window]
        valid_mask = np.isfinite(depth)
        if valid_mask.sum() < max(_MIN_PIXEL_COUNT, _MIN_VALID_FRACTION * valid_mask.size):
            return None
        v, u = (np.linspace(-1, 1, pixel_count) for pixel_count in depth.shape)
        center_weights = np.exp(-(v[:, None] ** 2 + u**2))
        padding_px = math.ceil(_BOX_PADDING_RATIO * max(depth.shape))
        padded = self._labels[
            max(round(top) - padding_px, 0) : round(bottom) + padding_px,
            max(round(left) - padding_px, 0) : round(right) + padding_px,
        ]
        contained_mask = (
            np.bincount(padded.ravel(), minlength=len(self._areas))
            > _MIN_CONTAINED_FRACTION * self._areas
        )
        contained_mask[0] = True  # creases and edges
        above_floor_mask = self._frame.points[window][..., 2] > _MIN_HEIGHT_M
        weights = (
            center_weights
            * (valid_mask & above_floor_mask & contained_mask[labels])
            * np.where(labels, 1, _EDGE_WEIGHT)
        )
        # The object is coplanar with its background, such as a rug or a picture.
        if weights.sum() < _MIN_FOREGROUND_FRACTION * center_weights.sum():
            weights = center_weights**3 * valid_mask * (center_weights > _MIN_FLAT_CENTER_WEIGHT)
        rows, columns = np.nonzero(weights)
        if len(rows) < _MIN_PIXEL_COUNT:
            return None
        depth = depth[rows, columns]
        weights = weights[rows, columns]
        order = np.argsort(depth)
        object_depth_m = depth[
            order[np.searchsorted(weights[order].cumsum(), _DEPTH_QUANTILE * weights.sum())]
        ]
        box_size_m = max(right - left, bottom - top) * object_depth_m / self._frame.intrinsics.fx
        inlier_mask = np.abs(depth - object_depth_m) < np.clip(
            _DEPTH_TOLERANCE_RATIO * box_size_m, _MIN_DEPTH_TOLERANCE_M, _MAX_DEPTH_TOLERANCE_M
        )
        return (
            rows[inlier_mask] + round(top),
            columns[inlier_mask] + round(left),
            weights[inlier_mask],
        )
