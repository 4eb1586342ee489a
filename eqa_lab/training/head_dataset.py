"""Labeled boxes from renders of a generated home, for training the detector's head."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_lab.eqa.visibility import list_reachable_positions
from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.job import DetectionTargets
from eqa_nav.language.object_priors import CATEGORY_ALIASES
from eqa_nav.perception.box_lifting import BoxLifter, compute_box_iou
from eqa_nav.perception.classifier_head import compute_head_features
from eqa_nav.perception.detector import Detector
from eqa_nav.perception.label_scoring import LabelScorer
from eqa_nav.robot import Robot
from sim_bridge.scenes import open_scene
from sim_bridge.simulator import GroundTruth

_VIEWS_PER_HOME = 20
# Limits on a box's overlap with a ground-truth box. Boxes between them are ambiguous and skipped.
_MIN_POSITIVE_OVERLAP = 0.45
_MAX_NEGATIVE_OVERLAP = 0.3
_POSITION_SPACING_M = 0.1  # Grid spacing of the candidate camera positions.
_MAX_POSE_ATTEMPTS = 40  # Candidate positions that are tried for each object.
# An object is visible if it covers more than _MIN_VISIBLE_PX pixels of the subsampled instance
# image, plus _VISIBLE_PX_PER_RAD2 times its squared angular size.
_MIN_VISIBLE_PX = 6
_VISIBLE_PX_PER_RAD2 = 250
_AUGMENTED_FRACTION = 1 / 3  # Of the frames.
# These occur in every home, and also appear in the views of other objects.
_COMMON_CATEGORIES = {
    "picture",
    "kitchen cabinet",
    "chair",
    "plant",
    "television",
    "rug",
    "nightstand",
    "sink",
}


def _sample_robot(seed: int, rng: np.random.Generator) -> Robot:
    """Return the default robot for two of three seeds, else a camera 0.25 to 1.4 m high."""
    if seed % 3:
        return Robot()
    height_m = rng.choice([0.25, rng.uniform(0.5, 1.4)])
    return Robot(
        camera_height=float(height_m),
        camera_tilt=0.45 * (height_m - 0.25),
        camera_fov=rng.uniform(0.75, 1.4),
    )


def _sample_poses(truth: GroundTruth, robot: Robot, rng: np.random.Generator) -> Iterator[Pose2D]:
    """Yield a view of one object per category, rare ones first, at 1 or 1.9 times a base range."""
    xy = list_reachable_positions(truth.floor_plan, _POSITION_SPACING_M, 0.25)
    object_by_category = {
        truth.objects[i].category: truth.objects[i] for i in rng.permutation(len(truth.objects))
    }
    for scene_object in sorted(
        object_by_category.values(), key=lambda candidate: candidate.category in _COMMON_CATEGORIES
    )[:_VIEWS_PER_HOME]:
        center = np.add(scene_object.low, scene_object.high)[:2] / 2
        size_m = np.subtract(scene_object.high, scene_object.low).max()
        target_distance_m = (
            np.clip(1.2 * size_m, 0.8, 2.2)
            * rng.choice([1, 1, 1.9])
            / math.sqrt(math.tan(robot.camera_fov / 2))
        )
        distances_m = np.linalg.norm(xy - center, axis=1)
        for index in np.argsort(
            np.abs(distances_m - target_distance_m) + 0.5 * rng.random(len(xy))
        )[:_MAX_POSE_ATTEMPTS]:
            (x, y) = xy[index]
            (dx, dy) = center - xy[index]
            pose = Pose2D(x, y, math.atan2(dy, dx) + rng.normal(0, 0.1 * robot.camera_fov))
            min_area_px = (
                _MIN_VISIBLE_PX + _VISIBLE_PX_PER_RAD2 * (size_m / distances_m[index]) ** 2
            )
            if (truth.render_instances(pose, 4) == scene_object.instance).sum() > min_area_px:
                yield pose
                break


def _augment_frame(frame: Frame, rng: np.random.Generator) -> Frame:
    """Add a real camera's blur, noise, exposure and desaturation to a third of the frames."""
    if rng.random() > _AUGMENTED_FRACTION:
        return frame
    color = cv2.GaussianBlur(frame.color.astype(np.float32), (0, 0), rng.uniform(0.4, 1.2))
    color += rng.uniform(0, 0.6) * (color.mean(axis=2, keepdims=True) - color)
    color = color * rng.uniform(0.6, 1.1) * rng.uniform(0.93, 1.07, 3) + rng.normal(
        0, 3, color.shape
    )
    return replace(frame, color=color.clip(0, 255).astype(np.uint8))


def generate_home_examples(seed: int, detector: Detector) -> dict[str, NDArray]:
    """Return each box's `inputs`, `evidence` and `label`: a category index, or -1 for none."""
    rng = np.random.default_rng(seed)
    robot = _sample_robot(seed, rng)
    vocabulary = LabelScorer(detector, None, DetectionTargets())
    simulator = open_scene(f"home:{seed}", robot)
    rows = []
    truth = simulator.truth
    for pose in list(_sample_poses(truth, robot, rng)):
        simulator.reset_robot(pose)
        frame = _augment_frame(simulator.observe(), rng)
        instances = truth.render_instances(pose)
        proposals = detector.propose(frame.color)
        visible_objects = [
            scene_object
            for scene_object in truth.objects
            if (instances == scene_object.instance).any()
        ]
        boxes = np.array(
            [
                cv2.boundingRect((instances == scene_object.instance).view(np.uint8))
                for scene_object in visible_objects
            ],
            float,
        )
        boxes[:, 2:] += boxes[:, :2]
        boxes /= np.tile(instances.shape[::-1], 2)
        if segments := BoxLifter(partial(replace, frame), proposals).extract_segments(
            vocabulary.score_proposals(proposals)
        ):
            for segment, evidence in zip(
                segments, vocabulary.compute_evidence(segments, proposals), strict=True
            ):
                overlaps = compute_box_iou(segment.box[None], boxes)[0]
                label = vocabulary.names.index(
                    CATEGORY_ALIASES[visible_objects[overlaps.argmax()].category]
                )
                if not _MAX_NEGATIVE_OVERLAP < overlaps.max() < _MIN_POSITIVE_OVERLAP:
                    rows.append(
                        (
                            compute_head_features(segment, proposals),
                            evidence,
                            label if overlaps.max() >= _MIN_POSITIVE_OVERLAP else -1,
                        )
                    )
    return {
        name: np.array(column)
        for name, column in zip(
            ("inputs", "evidence", "label"), zip(*rows, strict=True), strict=True
        )
    }
