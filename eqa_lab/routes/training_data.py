"""Renders and labels training examples for both networks, in one directory per home.

A home provides one taught route and queries near it at arbitrary headings. Each query is paired
with anchors toward goals ahead, behind and to the side.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.routes.demonstrator import PAPER_FOLLOWER_ROBOT, render_view, sample_route_endpoints
from eqa_lab.routes.protocol import OracleLocalizer, RouteHome, poses_to_positions
from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Velocity
from eqa_nav.routes.encoder import PatchEncoder
from eqa_nav.routes.patches import PatchGrid, compute_patch_points
from eqa_nav.routes.place_recognition import get_submap_indices
from eqa_nav.routes.planner_interface import transform_path
from eqa_nav.routes.propagation import (
    PROPAGATION_WINDOW_SIZE,
    QUERY_ORDER_INDEX,
    PropagationMap,
    compute_frame_order,
)
from eqa_nav.routes.route import open_route
from eqa_nav.routes.waypoints import (
    CONTEXT_FRAME_COUNT,
    MAX_CONTROLLER_STEP_M,
    MAX_CONTROLLER_TURN_RAD,
    WAYPOINT_COUNT,
    WAYPOINT_SPACING_M,
    resize_for_controller,
)
from eqa_nav.routes.writer import RouteWriter
from eqa_nav.settings import RouteParameters
from eqa_nav.storage.cache import get_cached_directory
from sim_bridge.builtin.world import BuiltinSimulator
from sim_bridge.simulator import is_position_reachable

TRAINING_PATCH_GRID = PatchGrid(PAPER_FOLLOWER_ROBOT.image_width, PAPER_FOLLOWER_ROBOT.image_height)
_VERSION = 2
_MAX_TAUGHT_FRAMES = 40  # Per route.
_GOALS_PER_QUERY = 8
_CONTROLLER_GOALS_PER_QUERY = 3  # Those that also get waypoint labels.
_LOW_RESOLUTION_ROBOT = replace(PAPER_FOLLOWER_ROBOT, image_width=170, image_height=128)
_REVERSED_QUERY_PROBABILITY = 0.2  # Of a query that faces against the route.
_GOAL_ANCHOR_PROBABILITY = 0.35  # Of an anchor that is the goal itself.
_POSE_ANCHOR_PROBABILITY = 0.2  # The part of that probability in which the goal is a frame's pose.
_LAST_FRAME_ANCHOR_PROBABILITY = 0.75  # Of a window anchored in its last frame, not its first.


def _sample_query_pose(
    floor: GroundTruthFloor, taught_poses: list[Pose2D], rng: np.random.Generator
) -> Pose2D:
    pose = taught_poses[rng.integers(len(taught_poses))]
    perturbed_xy = poses_to_positions([pose]) + rng.normal(0, rng.choice([0.2, 0.5]), 2)
    x, y = floor.grid.cells_to_positions(
        np.ravel(floor.cost_field.snap_to_passable(perturbed_xy))
    ).tolist()
    yaw_offset_rad = math.pi * (rng.random() < _REVERSED_QUERY_PROBABILITY) + rng.normal(
        0, rng.choice([0.35, 0.9])
    )
    return Pose2D(x, y, pose.yaw) @ Pose2D(yaw=yaw_offset_rad)


def _render_context(
    context_simulator: BuiltinSimulator, pose: Pose2D, rng: np.random.Generator
) -> list[NDArray]:
    """Render the frames before `pose` along a random arc that is independent of the goal.

    One third of the sequences have the spacing of a robot's keyframes.
    """
    step = Velocity(
        rng.uniform(0, MAX_CONTROLLER_STEP_M),
        rng.uniform(-MAX_CONTROLLER_TURN_RAD, MAX_CONTROLLER_TURN_RAD),
    )
    images = []
    stride = rng.choice([1, 1, 6])
    for _ in range(CONTEXT_FRAME_COUNT - 1):
        previous_pose = pose.advanced(step, -float(stride))
        pose = (
            previous_pose
            if is_position_reachable(context_simulator.floor_plan, previous_pose.x, previous_pose.y)
            else pose
        )
        images.append(resize_for_controller(render_view(context_simulator, pose).color))
    return images[::-1]


def _compute_waypoints(
    floor: GroundTruthFloor, pose: Pose2D, goal: NDArray[np.float64]
) -> NDArray[np.float64]:
    path = transform_path(floor.plan_smooth_path((pose.x, pose.y), goal), pose.inverse())
    arc_length_m = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    waypoint_distances_m = WAYPOINT_SPACING_M * np.arange(WAYPOINT_COUNT + 1)
    x, y = (np.interp(waypoint_distances_m, arc_length_m, axis) for axis in path.T)
    headings = np.arctan2(np.diff(y), np.diff(x))
    return np.column_stack([x[1:], y[1:], np.cos(headings), np.sin(headings)])


_ImageCell = tuple[int, int, int]  # (image index, row, column)


class _CostLabeler:
    """Holds the 3D position of every cell of every image. The route's frames come first."""

    def __init__(
        self,
        floor: GroundTruthFloor,
        views: Sequence[Frame],
        frame_count: int,
        rng: np.random.Generator,
    ) -> None:
        self._floor = floor
        self._rng = rng
        self.points = np.array([compute_patch_points(view) for view in views])
        self.access_points = np.array(
            [
                floor.cost_field.find_access_points(points, view.viewpoint)
                for points, view in zip(self.points, views, strict=True)
            ]
        )
        self.get_costs = cache(self._compute_costs)
        random_goals = [
            self._sample_cell(int(frame_index)) for frame_index in rng.integers(frame_count, size=4)
        ]
        self._goals = [
            self._get_pose_cell(0),
            *[self._get_pose_cell(frame_count - 1)] * 4,
            *random_goals,
        ]

    def _compute_costs(self, goal_cell: _ImageCell) -> NDArray[np.float32]:
        goal = (
            self.points[goal_cell]
            if np.isfinite(self.points[goal_cell]).all()
            else np.r_[self.access_points[goal_cell], 0]
        )
        return self._floor.cost_field.compute_costs(
            self.points, self.access_points, goal, self.access_points[goal_cell]
        )

    def sample_anchor(self, submap: list[int]) -> _ImageCell:
        """Select an anchor as the robot does, on true costs to a distant goal, or a goal cell."""
        rng = self._rng
        if (sample := rng.random()) < _GOAL_ANCHOR_PROBABILITY:
            frame_index = int(rng.choice([submap[-1], rng.choice(submap)]))
            return (
                self._get_pose_cell(frame_index)
                if sample < _POSE_ANCHOR_PROBABILITY
                else self._sample_cell(frame_index)
            )
        costs = TRAINING_PATCH_GRID.pad_costs(
            self.get_costs(self._goals[rng.integers(len(self._goals))])[submap]
        )
        anchor = PropagationMap(costs, np.zeros(0), 0, (0, 0), TRAINING_PATCH_GRID).select_anchor(
            range(len(submap))
        )
        return submap[anchor.frame_index], *TRAINING_PATCH_GRID.get_unpadded_cell(anchor.cell)

    def _sample_cell(self, frame_index: int) -> _ImageCell:
        rows, columns = TRAINING_PATCH_GRID.shape
        return (
            frame_index,
            int(self._rng.integers(rows // 3, rows)),
            int(self._rng.integers(columns)),
        )

    @staticmethod
    def _get_pose_cell(frame_index: int) -> _ImageCell:
        return frame_index, TRAINING_PATCH_GRID.shape[0] - 1, TRAINING_PATCH_GRID.shape[1] // 2


def _write_examples(seed: int, split: str, query_count: int, directory: Path) -> None:
    home = RouteHome(seed, split)
    rng = np.random.default_rng(seed)
    floor = home.floor
    context_simulator = BuiltinSimulator(home.scene, _LOW_RESOLUTION_ROBOT)
    taught_poses = floor.plan_teach_poses(
        [*sample_route_endpoints(floor, rng), sample_route_endpoints(floor, rng)[0]]
    )[:_MAX_TAUGHT_FRAMES]
    poses = [_sample_query_pose(floor, taught_poses, rng) for _ in range(query_count)]
    query_views = [render_view(home.follower, pose) for pose in poses]
    views = [render_view(home.teacher, pose) for pose in taught_poses] + query_views
    writer = RouteWriter(directory / "images")
    labeler = _CostLabeler(floor, views, len(taught_poses), rng)
    for view in views:
        writer.add_color(view.color)
    rows: list[tuple] = []

    def add_example(
        frame_indices: list[int],
        anchor_cell: _ImageCell,
        query: int = -1,
        has_waypoints: bool = False,
    ) -> None:
        images = frame_indices
        order = compute_frame_order(frame_indices, anchor_cell[0])
        waypoints = np.zeros((WAYPOINT_COUNT, 4))
        if query >= 0:
            images = [len(taught_poses) + query, *frame_indices]
            order = [QUERY_ORDER_INDEX, *order]
        if has_waypoints:
            waypoints = _compute_waypoints(floor, poses[query], labeler.access_points[anchor_cell])
        anchor = (order.index(0), *anchor_cell[1:])
        costs = labeler.get_costs(anchor_cell)[images]
        rows.append((images, order, anchor, costs, query if has_waypoints else -1, waypoints))

    for goal_index, (query, pose) in itertools.product(range(_GOALS_PER_QUERY), enumerate(poses)):
        nearest = OracleLocalizer(taught_poses, lambda pose=pose: pose).retrieve_frames([])  # type: ignore[misc]
        submap = (
            sorted(nearest)
            if goal_index
            else list(get_submap_indices(nearest[0], len(taught_poses)))
        )
        add_example(
            submap, labeler.sample_anchor(submap), query, goal_index < _CONTROLLER_GOALS_PER_QUERY
        )
    for first in rng.integers(
        len(taught_poses) - PROPAGATION_WINDOW_SIZE + 1, size=query_count * _GOALS_PER_QUERY // 4
    ).tolist():
        anchor_frame = first + (PROPAGATION_WINDOW_SIZE - 1) * int(
            rng.random() < _LAST_FRAME_ANCHOR_PROBABILITY
        )
        add_example(
            list(range(first, first + PROPAGATION_WINDOW_SIZE)),
            labeler.sample_anchor([anchor_frame]),
        )
    names = ("images", "order", "anchors", "costs", "queries", "waypoints")
    arrays = dict(zip(names, zip(*rows, strict=True), strict=True)) | {
        "points": [
            view.camera_from_odom.transform_points(points)
            for view, points in zip(views, labeler.points, strict=True)
        ],
        "cameras": [view.odom_from_camera.matrix for view in views],
        "contexts": [
            [*_render_context(context_simulator, pose, rng), resize_for_controller(view.color)]
            for pose, view in zip(poses, query_views, strict=True)
        ],
    }
    for name, array in arrays.items():
        np.save(directory / f"{name}.npy", np.array(array))


def render_examples(root_directory: Path, query_count: int, home: tuple[int, str]) -> Path:
    """Return the directory of examples for `home`, (seed, split), rendering it if not cached."""
    seed, split = home
    directory = root_directory.absolute() / f"v{_VERSION}-{split}-{seed}-{query_count}"
    return get_cached_directory(
        str(directory),
        lambda output_directory: _write_examples(seed, split, query_count, output_directory),
    )


def encode_examples(directory: Path, model: str = RouteParameters.route_encoder) -> Path:
    """Return the file of a home's DINOv2 tokens, computing it if not cached."""

    def write_tokens(output_directory: Path) -> None:
        images = open_route(directory / "images")
        encoder = PatchEncoder(model)
        np.save(
            output_directory / "tokens.npy",
            [encoder(images.read_color(i)) for i in range(images.frame_count)],
        )

    return get_cached_directory(str(directory / "encoded"), write_tokens) / "tokens.npy"
