"""Plann3r's four tasks and metrics in a generated home. The home's seed fixes its episodes."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.routes.demonstrator import (
    PAPER_FOLLOWER_ROBOT,
    PAPER_TEACHER_ROBOT,
    render_view,
    sample_route_endpoints,
    teach_route,
)
from eqa_nav.errors import ParameterError
from eqa_nav.geometry import Pose2D
from eqa_nav.routes.place_recognition import SUBMAP_SIZE, PlaceMatch
from eqa_nav.routes.route import ROUTE_VERSION, Route, compute_polyline_length, open_route
from eqa_nav.routes.writer import RouteWriter
from eqa_nav.storage.cache import get_cached_directory
from sim_bridge.builtin.world import BuiltinSimulator
from sim_bridge.homes.assembly import build_home
from sim_bridge.simulator import GroundTruthObject

ROUTE_TASKS = ("imitate", "reverse", "alt_goal", "shortcut")
MAX_ROUTE_STEPS = 300
_START_DISTANCE_M = 5.0  # Geodesic distance from the start to the goal.
_REVERSE_START_DISTANCE_M = 6.0
_START_TOLERANCE_M = 1.0  # On both start distances.
_MIN_ALT_GOAL_OFFSET_M = 1.5  # From the route to an alternative goal.
_MIN_SHORTCUT_SAVING_M = 2.0  # Relative to the taught path.
_MASK_STRIDE_PX = 4
_MIN_VISIBLE_FRACTION = 0.005  # Of an image, for an object to count as visible.
_MAX_SAMPLING_ATTEMPTS = 20
_FALLBACK_SEED_OFFSET = 1_000_000  # Added to the seed of a home in which the tasks do not fit.
_SUCCESS_RADIUS_M = 1  # Maximum final geodesic distance to the goal.
_MAX_HOME_ATTEMPTS = 8  # The requested home and its fallbacks.


@dataclass(frozen=True, eq=False)
class RouteTrial:
    """One episode, in the scene frame. The robot receives only `destination_text`."""

    taught_poses: Sequence[Pose2D]
    frame_count: int  # Number of route frames available to the robot.
    destination_text: str
    start: Pose2D
    goal: NDArray[np.float64]
    scales_success_radius: bool = False  # The success radius grows with a start distance over 5 m.


def compute_route_metrics(
    start_distance_m: float,
    final_distance_m: float,
    path_length_m: float,
    scales_success_radius: bool,
) -> dict[str, float]:
    """Return success, SPL and SSPL.

    `start_distance_m` (d0) and `final_distance_m` (dT) are geodesic distances to the goal.
    """
    success = final_distance_m <= _SUCCESS_RADIUS_M + scales_success_radius * max(
        start_distance_m - _START_DISTANCE_M, 0
    )
    efficiency = start_distance_m / max(start_distance_m, path_length_m + final_distance_m)
    progress = max(1 - final_distance_m / start_distance_m, 0)
    return {
        "success": success,
        "spl": success * efficiency,
        "sspl": 1.0 if success else progress * efficiency,
    }


def poses_to_positions(poses: Sequence[Pose2D]) -> NDArray[np.float64]:
    """Return the (N, 2) positions of `poses`."""
    return np.array([(pose.x, pose.y) for pose in poses])


class OracleLocalizer:
    """The paper's localizer: the indices of the eight frames nearest to the true position."""

    def __init__(self, taught_poses: Sequence[Pose2D], get_true_pose: Callable[[], Pose2D]) -> None:
        self._taught_positions = poses_to_positions(taught_poses)
        self._get_true_pose = get_true_pose

    def retrieve_frames(self, colors: Sequence[NDArray[np.uint8]]) -> list[int]:
        """Return the nearest frame indices, nearest first. `colors` is ignored."""
        distances = np.linalg.norm(
            self._taught_positions - poses_to_positions([self._get_true_pose()]), axis=1
        )
        return np.argsort(distances, kind="stable")[:SUBMAP_SIZE].tolist()

    def track_frame(self, color: NDArray[np.uint8]) -> PlaceMatch:
        """Return the nearest frames in time order. `color` is ignored."""
        nearest = self.retrieve_frames([color])
        return PlaceMatch(nearest[0], tuple(sorted(nearest)))


class RouteHome:
    """A generated home with a simulator for each of the paper's two cameras."""

    def __init__(self, seed: int, split: str) -> None:
        self.seed = seed
        self.scene = build_home(seed, split)
        self.teacher = BuiltinSimulator(self.scene, PAPER_TEACHER_ROBOT)
        self.follower = BuiltinSimulator(self.scene, PAPER_FOLLOWER_ROBOT)
        self.floor = GroundTruthFloor.create_for_routes(self.follower.floor_plan)

    @cached_property
    def trials(self) -> dict[str, RouteTrial]:
        """One episode per task; empty if the home is too small."""
        rng = np.random.default_rng(self.seed)
        attempts = (self._sample_trials(rng) for _ in range(_MAX_SAMPLING_ATTEMPTS))
        return next(filter(None, attempts), {})

    def load_route(self, trial: RouteTrial) -> Route:
        """Load the route of `trial` from the cache, teaching it first if necessary."""
        first_image = render_view(self.teacher, trial.taught_poses[0]).color
        content = (
            repr(trial.taught_poses).encode(),
            first_image.tobytes(),
            self.floor.clearance.tobytes(),
        )

        def write_route(directory: Path) -> None:
            teach_route(self.teacher, trial.taught_poses, RouteWriter(directory))

        cache_key = hashlib.sha256(b"".join(content)).hexdigest()[:16]
        route = open_route(
            get_cached_directory(f"taught-routes-v{ROUTE_VERSION}/{cache_key}", write_route)
        )
        return route.truncate_after(trial.frame_count - 1)

    def _find_start_index(
        self, poses: Sequence[Pose2D], goal: NDArray[np.float64], distance_m: float
    ) -> int | None:
        distance_errors_m = np.abs(
            self.floor.compute_grid_distances(goal, poses_to_positions(poses)) - distance_m
        )
        return (
            int(distance_errors_m.argmin())
            if distance_errors_m.min() < _START_TOLERANCE_M
            else None
        )

    def _sample_trials(self, rng: np.random.Generator) -> dict[str, RouteTrial]:
        start_xy, end_xy = sample_route_endpoints(self.floor, rng)
        taught_poses = self.floor.plan_teach_poses([start_xy, end_xy])
        forward_start = self._find_start_index(taught_poses, end_xy, _START_DISTANCE_M)
        reverse_start = self._find_start_index(taught_poses, start_xy, _REVERSE_START_DISTANCE_M)
        if forward_start is None or reverse_start is None:
            return {}
        masks = np.array(
            [self.teacher.render_instances(pose, _MASK_STRIDE_PX) for pose in taught_poses]
        )
        for index in rng.permutation(len(self.teacher.objects)):
            alt_goal = self._create_alt_goal_trial(self.teacher.objects[index], taught_poses, masks)
            if alt_goal and (
                shortcut := self._create_shortcut_trial(start_xy, alt_goal.goal, end_xy)
            ):
                reversed_pose = taught_poses[reverse_start] @ Pose2D(yaw=math.pi)
                return {
                    "imitate": RouteTrial(
                        taught_poses, len(taught_poses), "end", taught_poses[forward_start], end_xy
                    ),
                    "reverse": RouteTrial(
                        taught_poses, len(taught_poses), "start", reversed_pose, start_xy
                    ),
                    "alt_goal": alt_goal,
                    "shortcut": shortcut,
                }
        return {}

    def _create_alt_goal_trial(
        self,
        scene_object: GroundTruthObject,
        taught_poses: Sequence[Pose2D],
        masks: NDArray[np.int32],
    ) -> RouteTrial | None:
        """Target the center of `scene_object` in the frame where it is most visible."""
        visible_fractions = (masks == scene_object.instance).mean(axis=(1, 2))
        if (
            visible_fractions[frame_index := int(visible_fractions.argmax())]
            < _MIN_VISIBLE_FRACTION
            or scene_object.room is None
        ):
            return None
        room_outline = np.array(self.teacher.rooms[scene_object.room].outline, np.float32)
        candidates = self.floor.list_positions(0.0)
        distances_m = np.linalg.norm(
            candidates - np.add(scene_object.low, scene_object.high)[:2] / 2, axis=1
        )
        nearest = (candidates[i] for i in distances_m.argsort())
        goal = next(
            (
                point
                for point in nearest
                if cv2.pointPolygonTest(room_outline, tuple(point), False) > 0
            ),
            None,
        )
        if (
            goal is None
            or self.floor.compute_grid_distances(goal, poses_to_positions(taught_poses)).min()
            < _MIN_ALT_GOAL_OFFSET_M
        ):
            return None
        if (
            start := self._find_start_index(
                taught_poses[: frame_index + 1], goal, _START_DISTANCE_M
            )
        ) is None:
            return None
        pixels = np.argwhere(masks[frame_index] == scene_object.instance)
        y, x = (
            _MASK_STRIDE_PX * pixels[np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()]
        )
        return RouteTrial(
            taught_poses,
            frame_index + 1,
            f"pixel:{frame_index},{x},{y}",
            taught_poses[start],
            goal,
            scales_success_radius=True,
        )

    def _create_shortcut_trial(self, *stops: NDArray[np.float64]) -> RouteTrial | None:
        """Teach a route through the alternative goal, and start before that detour."""
        taught_poses = self.floor.plan_teach_poses(stops)
        outbound_poses = self.floor.plan_teach_poses(stops[:2])
        if (start := self._find_start_index(outbound_poses, stops[-1], _START_DISTANCE_M)) is None:
            return None
        direct_distance_m = self.floor.compute_geodesic_distance(
            poses_to_positions(taught_poses)[start], stops[-1]
        )
        if (
            compute_polyline_length(poses_to_positions(taught_poses[start:]))
            < direct_distance_m + _MIN_SHORTCUT_SAVING_M
        ):
            return None
        return RouteTrial(taught_poses, len(taught_poses), "end", taught_poses[start], stops[-1])


def load_route_home(seed: int, split: str) -> RouteHome:
    """Return the home for `seed`, or a fallback home if the tasks do not fit in it."""
    homes = (
        RouteHome(candidate_seed, split)
        for candidate_seed in range(
            seed, seed + _MAX_HOME_ATTEMPTS * _FALLBACK_SEED_OFFSET, _FALLBACK_SEED_OFFSET
        )
    )
    if (home := next((home for home in homes if home.trials), None)) is None:
        raise ParameterError(f"The tasks fit neither home {seed} nor any of its fallback homes.")
    return home
