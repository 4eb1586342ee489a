"""Decides which candidates for a question's target need another view, and takes those views."""

import math
from collections.abc import Generator
from dataclasses import dataclass, field

import numpy as np

from eqa_nav.answering.candidates import (
    AnswerCandidate,
    compute_room_probabilities,
    rank_candidates,
)
from eqa_nav.answering.relations import compute_support_probabilities
from eqa_nav.geometry import Pose2D
from eqa_nav.language.object_priors import FIXED_CATEGORIES
from eqa_nav.language.question import Question, QuestionType
from eqa_nav.mapping.dijkstra import DijkstraResult
from eqa_nav.mapping.relevance import compute_vicinity_mask
from eqa_nav.mapping.scene import SceneObject
from eqa_nav.motion import Intent
from eqa_nav.navigation.exploration import FrontierExplorer
from eqa_nav.navigation.frontiers import FrontierMap
from eqa_nav.navigation.script import Situation, Step
from eqa_nav.navigation.search_config import FrontierSearchConfig
from eqa_nav.navigation.viewpoint_selection import compute_viewing_distance, select_close_view
from eqa_nav.robot import Robot


@dataclass
class _CandidateState:
    """The inspection history of the candidate object at one position."""

    position: tuple[float, ...]
    view_poses: list[Pose2D] = field(default_factory=list)
    room_view_count: int = 0
    aborted_approach_count: int = 0
    is_exhausted: bool = False


class CandidateInspector:
    """The inspections for one part of a question. It drives through `explorer`."""

    def __init__(
        self,
        robot: Robot,
        question: Question,
        state: Situation,
        config: FrontierSearchConfig,
        explorer: FrontierExplorer,
    ) -> None:
        self._robot = robot
        self._question = question
        self._state = state
        self._config = config
        self._explorer = explorer
        self._candidate_states: list[_CandidateState] = []

    def is_target_found(self) -> bool:
        """Return whether the best candidate is probable enough to end the search."""
        ranked = rank_candidates(self._state.scene, self._question)
        return (
            bool(ranked)
            and not self._question.needs_survey
            and ranked[0].probability >= self._required_belief
        )

    @property
    def _required_belief(self) -> float:
        if self._question.kind is QuestionType.EXISTS:
            return self._config.accept_belief
        # Each stored view represents search distance that yielded no better candidate.
        searched_m = (
            self._explorer.path_length_m
            + self._config.distance_per_stored_view_m * self._state.scene.fresh_from
        )
        belief = np.interp(
            searched_m,
            (self._config.belief_decay_start_m, self._config.belief_decay_end_m),
            (self._config.accept_belief, self._config.final_accept_belief),
        )
        return float(belief) * (
            self._config.relational_belief_factor if self._question.others else 1
        )

    def _get_candidate_state(self, scene_object: SceneObject) -> _CandidateState:
        tolerance_m = self._config.association_distance_m + max(scene_object.extent[:2]) / 3
        for candidate_state in self._candidate_states:
            if math.dist(candidate_state.position, scene_object.position) < tolerance_m:
                return candidate_state
        self._candidate_states.append(_CandidateState(scene_object.position))
        return self._candidate_states[-1]

    def _needs_close_view(self, candidate: AnswerCandidate) -> bool:
        scene_object = candidate.scene_object
        candidate_state = self._get_candidate_state(candidate.scene_object)
        question = self._question
        is_stored = any(view.view < self._state.scene.fresh_from for view in scene_object.views)
        is_resolved = candidate.match >= (
            max(self._required_belief, self._config.min_stored_match)
            if is_stored
            else self._config.accept_belief
        )
        if question.kind is QuestionType.COLOR:
            is_resolved &= max(scene_object.color_chances) > (
                self._config.min_stored_color_probability
                if is_stored and not candidate_state.view_poses
                else self._config.min_color_probability
            )
        elif question.kind is QuestionType.SUPPORT:
            is_resolved &= (
                max(
                    compute_support_probabilities(scene_object, self._state.scene).values(),
                    default=0,
                )
                > self._config.min_support_probability
            )
        if candidate_state.is_exhausted or (
            is_resolved and self._has_sufficient_views(scene_object)
        ):
            return False
        return len(candidate_state.view_poses) < (
            1 if is_resolved or question.needs_survey else self._config.max_close_view_count
        )

    def _has_sufficient_views(self, scene_object: SceneObject) -> bool:
        """Return whether no view is needed: position and state need one from the current job.

        Stored views are sufficient for appearance.
        """
        question_type = self._question.kind
        first_job_view_id = self._state.scene.fresh_from
        stored_quality = max(
            (view.quality for view in scene_object.views if view.view < first_job_view_id),
            default=0.0,
        )
        job_view_qualities = [
            view.quality for view in scene_object.views if view.view >= first_job_view_id
        ]
        if (
            question_type in (QuestionType.EXISTS, QuestionType.COUNT)
            and scene_object.confidence > self._config.certain_label_confidence
            and len(scene_object.views) > 1
        ):
            return bool(job_view_qualities) or scene_object.label in FIXED_CATEGORIES
        if question_type in (QuestionType.LOCATION, QuestionType.SUPPORT):
            return stored_quality > 0 and (
                bool(job_view_qualities) or scene_object.label in FIXED_CATEGORIES
            )
        return (
            question_type
            not in (
                QuestionType.STATE,
                QuestionType.NEIGHBOR,
                QuestionType.EXISTS,
                QuestionType.COUNT,
            )
            and stored_quality > self._config.sufficient_view_quality
        )

    def _needs_room_view(self, candidate: AnswerCandidate) -> bool:
        scene_object = candidate.scene_object
        if (
            self._get_candidate_state(scene_object).room_view_count
            >= self._config.max_room_view_count
            or candidate.match < self._config.min_room_check_match
        ):
            return False
        if self._question.room:
            return (
                self._config.min_in_room_probability
                < candidate.in_room
                < self._config.room_likely_confidence
            )
        asks_location = self._question.kind is QuestionType.LOCATION
        is_room_known = (
            max(compute_room_probabilities(scene_object, self._question.target).values())
            >= self._config.room_certain_confidence
        )
        is_stored = scene_object.views[0].view < self._state.scene.fresh_from
        return asks_location and not (
            is_room_known and (is_stored or self._get_candidate_state(scene_object).room_view_count)
        )

    def has_candidate(self) -> bool:
        """Return whether a candidate needs a view before exploration continues."""
        return self.select_candidate(self._config.min_inspection_belief) is not None

    def select_candidate(self, min_belief: float) -> AnswerCandidate | None:
        """Return the most probable candidate that needs a view, unless a better one is resolved.

        A close view requires a belief of at least `min_belief`.
        """
        for candidate in rank_candidates(self._state.scene, self._question):
            needs_view = candidate.probability >= min_belief and self._needs_close_view(candidate)
            if needs_view or self._needs_room_view(candidate):
                return candidate
            if candidate.probability >= self._required_belief and not self._question.needs_survey:
                break
        return None

    def inspect_candidate(
        self, candidate: AnswerCandidate, cost_field: DijkstraResult
    ) -> Generator[Step, None, None]:
        """Take a close view of `candidate` if it needs one, or else a view of its room."""
        if self._needs_close_view(candidate):
            yield from self._take_close_view(candidate, cost_field)
        else:
            yield from self._take_room_view(candidate.scene_object, cost_field)

    def _take_room_view(
        self, scene_object: SceneObject, cost_field: DijkstraResult
    ) -> Generator[Step, None, None]:
        state = self._state
        candidate_state = self._get_candidate_state(scene_object)
        candidate_state.room_view_count += 1
        frontiers = FrontierMap(
            state.scene,
            self._robot,
            self._explorer.visited_poses,
            detection_range_m=self._config.room_check_range_m,
        )
        viewpoint = frontiers.select_best_viewpoint(
            state.pose, cost_field, compute_vicinity_mask(state.scene, scene_object), None
        )
        if viewpoint is None or viewpoint.utility < self._config.min_room_check_utility:
            candidate_state.room_view_count = self._config.max_room_view_count
        else:
            yield from self._explorer.visit_pose(
                viewpoint.pose, f"finding out what room the {self._question.target} is in"
            )

    def _take_close_view(
        self, candidate: AnswerCandidate, cost_field: DijkstraResult
    ) -> Generator[Step, None, None]:
        state = self._state
        scene_object = candidate.scene_object
        candidate_state = self._get_candidate_state(scene_object)
        name = self._question.target
        pose = select_close_view(
            state.scene, scene_object, cost_field, self._robot, candidate_state.view_poses
        )
        if pose is None:
            candidate_state.is_exhausted = True
            return
        # A view from too far is not counted, since a closer pose may have become reachable.
        is_too_far = (
            math.dist((pose.x, pose.y), scene_object.position[:2])
            > compute_viewing_distance(scene_object, state.scene.mount)
            + self._config.view_distance_tolerance_m
        )
        is_repeated = any(
            pose.distance_to(visited_pose) < self._config.repeated_pose_distance_m
            for visited_pose in self._explorer.visited_poses
        )
        stamp = state.scene.stamp
        for step in self._explorer.visit_pose(
            pose, f"taking a close look at what may be the {name}"
        ):
            if state.scene.stamp != stamp and step.intent is Intent.GO:
                stamp = state.scene.stamp
                ranked = rank_candidates(state.scene, self._question)
                matching = [
                    other
                    for other in ranked
                    if self._get_candidate_state(other.scene_object) is candidate_state
                ]
                # The candidate has disappeared, or is now resolved.
                if not matching or not self._needs_close_view(matching[0]):
                    candidate_state.aborted_approach_count += 1
                    candidate_state.is_exhausted = (
                        candidate_state.aborted_approach_count
                        > self._config.max_aborted_approach_count
                    )
                    return
                if (
                    not self._question.needs_survey
                    and self._get_candidate_state(ranked[0].scene_object) is not candidate_state
                    and ranked[0].probability
                    > max(
                        candidate.probability + self._config.switch_belief_margin,
                        self._config.accept_belief,
                    )
                ):
                    candidate_state.view_poses.append(pose)
                    return
            yield step
        if is_repeated or not is_too_far:
            candidate_state.view_poses.append(pose)
