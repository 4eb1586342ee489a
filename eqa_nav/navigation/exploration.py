"""Drives to the frontier viewpoints that are most likely to reveal a question's target."""

from collections.abc import Callable, Generator

import numpy as np

from eqa_nav.answering.candidates import is_confident_candidate, rank_candidates
from eqa_nav.geometry import Pose2D
from eqa_nav.language.question import Question
from eqa_nav.mapping.dijkstra import DijkstraResult
from eqa_nav.mapping.relevance import compute_question_relevance
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import Intent
from eqa_nav.navigation.frontiers import FrontierMap, ScoredViewpoint
from eqa_nav.navigation.path_planner import compute_cost_field
from eqa_nav.navigation.script import Situation, Step, go_and_look
from eqa_nav.navigation.search_config import FrontierSearchConfig
from eqa_nav.robot import Robot


def has_fallback_candidate(scene: Scene, question: Question) -> bool:
    """Return whether there is a candidate to answer about if no better one is found."""
    ranked = rank_candidates(scene, question)
    return not question.tallying and any(map(is_confident_candidate, ranked))


class FrontierExplorer:
    """The exploration for one part of a question. It appends to `visited_poses` (in map)."""

    def __init__(
        self,
        robot: Robot,
        question: Question,
        state: Situation,
        config: FrontierSearchConfig,
        guided: bool,
        visited_poses: list[Pose2D],
        detection_range_m: float,
    ) -> None:
        self._robot = robot
        self._question = question
        self._state = state
        self._config = config
        self._is_guided = guided
        self.visited_poses = visited_poses
        self.detection_range_m = detection_range_m
        self.first_view_id = 0  # Earlier views do not count as observations.
        self.path_length_m = 0.0

    def visit_pose(self, pose: Pose2D, reason: str) -> Generator[Step, None, None]:
        """Drive to `pose` (in map) and take a view, adding to `path_length_m`."""
        for step in go_and_look(self._state, pose, reason):
            previous_pose = self._state.pose
            yield step
            self.path_length_m += previous_pose.distance_to(self._state.pose)
        self.visited_poses.append(pose)

    def select_viewpoint(
        self, cost_field: DijkstraResult, current: Pose2D | None = None
    ) -> ScoredViewpoint | None:
        """Return the best viewpoint, or None. `current` is the viewpoint being driven to."""
        scene = self._state.scene
        uniform_relevance = np.ones(scene.opaque.shape, np.float32)
        relevance = (
            compute_question_relevance(scene, self._question)
            if self._is_guided
            else uniform_relevance
        )
        frontiers = FrontierMap(
            scene, self._robot, self.visited_poses, self.detection_range_m, self.first_view_id
        )
        viewpoint = frontiers.select_best_viewpoint(
            self._state.pose, cost_field, relevance, current
        )
        # The path to unexplored space may lead through an irrelevant room.
        if viewpoint is None and not has_fallback_candidate(scene, self._question):
            frontiers = FrontierMap(
                scene, self._robot, self.visited_poses, self._config.transit_range_m
            )
            viewpoint = frontiers.select_best_viewpoint(
                self._state.pose, cost_field, uniform_relevance, current
            )
        return viewpoint

    def explore_viewpoint(
        self, viewpoint: ScoredViewpoint, has_candidate: Callable[[], bool]
    ) -> Generator[Step, None, None]:
        """Drive to `viewpoint`, until `has_candidate()` is true or another viewpoint is better."""
        state = self._state
        latest_viewpoints = state.scene.viewpoints[-1:]
        for step in self.visit_pose(
            viewpoint.pose, f"searching for the {self._question.target or self._question.room}"
        ):
            if state.scene.viewpoints[-1:] != latest_viewpoints and step.intent is Intent.GO:
                latest_viewpoints = state.scene.viewpoints[-1:]
                if has_candidate():
                    return
                cost_field = compute_cost_field(state.scene.costmap, state.pose, self._robot.radius)
                best_viewpoint = self.select_viewpoint(cost_field, viewpoint.pose)
                if best_viewpoint is None or best_viewpoint.pose != viewpoint.pose:
                    return
            yield step
