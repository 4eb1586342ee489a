"""The default policy: search the target's likely locations, take a close view, then stop."""

from collections.abc import Generator
from enum import Enum, auto

import numpy as np

from eqa_nav.answering.coverage import compute_detection_range, compute_search_coverage
from eqa_nav.geometry import Pose2D
from eqa_nav.language.object_priors import UNIQUE_ROOM_TYPES
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.navigation.candidate_inspection import CandidateInspector
from eqa_nav.navigation.exploration import FrontierExplorer, has_fallback_candidate
from eqa_nav.navigation.goal_approach import approach_goal
from eqa_nav.navigation.path_planner import compute_cost_field
from eqa_nav.navigation.script import Script, Situation, Step, look_around
from eqa_nav.navigation.search_config import FrontierSearchConfig
from eqa_nav.robot import Robot

_DEFAULT_CONFIG = FrontierSearchConfig()


class SearchOutcome(Enum):
    """Why the search for one part of a question ended."""

    TARGET_FOUND = auto()
    ROOM_COVERED = auto()  # All of the room in which to count was observed.
    EXHAUSTED = auto()  # No viewpoint, candidate or path budget remains.


def _describe_outcome(outcome: SearchOutcome, question: Question) -> str:
    match outcome:
        case SearchOutcome.TARGET_FOUND:
            return "I found it"
        case SearchOutcome.ROOM_COVERED:
            return f"I looked all over the {question.room}"
        case SearchOutcome.EXHAUSTED:
            return "I looked everywhere that I could reach"


class FrontierSearch:
    """The search for one question. If `guided` is false, all unexplored cells have equal weight."""

    def __init__(
        self,
        robot: Robot,
        question: Question,
        state: Situation,
        guided: bool = True,
        config: FrontierSearchConfig = _DEFAULT_CONFIG,
    ) -> None:
        self._robot = robot
        self._full_question = question
        self._state = state
        self._is_guided = guided
        self._config = config
        self._visited_poses: list[Pose2D] = []  # Shared by all parts of the question.
        self._scan_count = 0

    def generate_steps(self) -> Script:
        """Yield each step, and return the termination reason."""
        while True:  # A change of the map frame invalidates every plan.
            epoch = self._state.scene.epoch
            script = self._search_parts()
            self._visited_poses = []
            try:
                while self._state.scene.epoch == epoch:
                    yield next(script)
            except StopIteration as stop:
                return stop.value
            self._scan_count = min(self._scan_count, 1)

    def _search_parts(self) -> Script:
        state = self._state
        parts = self._full_question.parts
        if parts and all(map(self._is_answerable_from_memory, parts)):
            return "I remember it"
        while not self._scan_count or (
            self._scan_count < self._config.max_initial_scan_count and self._is_enclosed()
        ):
            yield from look_around(state)
            self._scan_count += 1
        reason = "I looked around"
        for part in parts:
            outcome = yield from self._find_target(part)
            reason = _describe_outcome(outcome, part)
            if outcome is not SearchOutcome.TARGET_FOUND and not part.needs_survey:
                break
        if not parts and self._full_question.room:
            yield from self._visit_room()
        return reason

    def _is_enclosed(self) -> bool:
        """Return whether almost no floor is reachable, as after frames were lost in the scan."""
        path_costs = compute_cost_field(
            self._state.scene.costmap, self._state.pose, self._robot.radius
        ).cost
        return bool(
            path_costs[np.isfinite(path_costs)].max() < self._config.min_reachable_distance_m
        )

    def _begin_search(
        self, question: Question, detection_range_m: float
    ) -> tuple[FrontierExplorer, CandidateInspector]:
        explorer = FrontierExplorer(
            self._robot,
            question,
            self._state,
            self._config,
            self._is_guided,
            self._visited_poses,
            detection_range_m,
        )
        return explorer, CandidateInspector(
            self._robot, question, self._state, self._config, explorer
        )

    def _is_answerable_from_memory(self, part: Question) -> bool:
        _, inspector = self._begin_search(
            part, compute_detection_range(part.target, self._state.scene)
        )
        return inspector.is_target_found() and not inspector.has_candidate()

    def _find_target(self, question: Question) -> Generator[Step, None, SearchOutcome]:
        state = self._state
        config = self._config
        explorer, inspector = self._begin_search(
            question, compute_detection_range(question.target, state.scene)
        )
        is_counting = question.tallying
        while (
            question.kind is not QuestionType.OPEN
            or explorer.path_length_m < config.open_question_budget_m
        ):
            cost_field = compute_cost_field(state.scene.costmap, state.pose, self._robot.radius)
            if (candidate := inspector.select_candidate(config.min_inspection_belief)) is not None:
                yield from inspector.inspect_candidate(candidate, cost_field)
            elif inspector.is_target_found():
                return SearchOutcome.TARGET_FOUND
            elif (
                is_counting
                and question.room in UNIQUE_ROOM_TYPES
                and not compute_search_coverage(state.scene, question).coverage_failure
            ):
                return SearchOutcome.ROOM_COVERED
            elif (viewpoint := explorer.select_viewpoint(cost_field)) is not None:
                yield from explorer.explore_viewpoint(viewpoint, inspector.has_candidate)
            elif explorer.first_view_id < state.scene.fresh_from and not has_fallback_candidate(
                state.scene, question
            ):
                # The target may have been moved to an area that earlier jobs observed.
                explorer.first_view_id = state.scene.fresh_from
            elif question.needs_survey:
                break
            elif (candidate := inspector.select_candidate(config.min_fallback_belief)) is not None:
                yield from inspector.inspect_candidate(candidate, cost_field)
            elif (
                explorer.detection_range_m > config.second_pass_range_m
                and explorer.path_length_m < config.second_pass_max_path_m
                and not is_counting
            ):
                explorer.detection_range_m = config.second_pass_range_m
            else:
                break
        return SearchOutcome.EXHAUSTED

    def _visit_room(self) -> Generator[Step, None, None]:
        """Explore until the named room is identified, then scan it."""
        state = self._state
        explorer, inspector = self._begin_search(
            self._full_question, self._config.room_search_range_m
        )
        while not (
            rooms := [
                room
                for room in state.scene.rooms
                if room.kind == self._full_question.room
                and room.confidence > self._config.room_likely_confidence
            ]
        ):
            if (
                viewpoint := explorer.select_viewpoint(
                    compute_cost_field(state.scene.costmap, state.pose, self._robot.radius)
                )
            ) is None:
                return
            yield from explorer.explore_viewpoint(viewpoint, inspector.has_candidate)
        yield from approach_goal(
            state, self._robot, Pose2D(*rooms[0].position), f"going to the {rooms[0].kind}"
        )
        yield from look_around(state)
