"""Section 5's protocol: replay the expert's path, give the agent control, and score the rest."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eqa_lab.eqa.visibility import compute_framing_iou
from eqa_lab.evaluation.model_cache import get_cached_detector, get_cached_simulator
from eqa_lab.evaluation.runner import Record
from eqa_lab.pointcloud_eqa.discrete_environment import (
    AgentConfig,
    DiscreteEnvironment,
    open_environment,
)
from eqa_lab.pointcloud_eqa.mp3d import EqaEpisode
from eqa_lab.pointcloud_eqa.policies import EncoderCache, load_trained_model
from eqa_lab.reports.episode_map import save_episode_map
from eqa_lab.session import Session
from eqa_nav.answering.evidence import JobResult, render_job_result
from eqa_nav.geometry import Pose2D
from eqa_nav.job import Answer
from eqa_nav.pointcloud_eqa.actions import DiscreteAction, choose_baseline_action
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.pointcloud_eqa.features import RECENT_VIEW_COUNT
from eqa_nav.pointcloud_eqa.model_names import (
    ANSWERERS,
    BASELINES,
    LEARNED_NAVIGATORS,
    UNWEIGHTED_PREFIX,
)
from eqa_nav.robot import Robot
from eqa_nav.settings import DetectorParameters, Settings, SimParameters

if TYPE_CHECKING:
    from eqa_nav.pointcloud_eqa.inference import TrainedAnswerer, TrainedNavigator


@dataclass(frozen=True, eq=False)
class EqaTrial:
    """An episode with its precomputed data."""

    episode: EqaEpisode
    blind_answer: str
    path_features: NDArray[np.floating] | None = None  # cached navigator inputs, one per step


@dataclass(frozen=True, eq=False)
class _RolloutResult:
    poses: Sequence[Pose2D]  # from the pose where the agent takes control
    steps: int
    collisions: int
    path_m: float
    reply: JobResult


@dataclass(frozen=True, eq=False)
class PolicyEvaluator:
    """Evaluates one configuration, which is one row of a table."""

    policy: str  # one of the paper's navigators, or a policy for the full stack
    answerer: str | None  # for the paper's navigators; None gives the blind answer
    start_offset: int | None  # actions before the end of the expert's path; None for all of it
    split: str
    agent_config: AgentConfig
    checkpoints: CheckpointStore
    max_actions: int
    settings: Settings

    def build_run_key(self) -> Record:
        """Return every value that determines the results, except the episodes."""
        models = [
            name
            for name in (self.policy, self.answerer)
            if name in (*LEARNED_NAVIGATORS, *ANSWERERS)
        ]
        return {
            **self.settings.values,
            **{"start": self.start_offset, "split": self.split, "rig": asdict(self.agent_config)},
            "max_actions": self.max_actions,
            "weights": {name: self.checkpoints.compute_digest(name) for name in models if name},
        }

    def count_expert_actions(self, episode: EqaEpisode) -> int:
        """Count the expert actions before the agent takes control; 0 if the path is too short."""
        return (
            0 if self.start_offset is None else max(len(episode.actions) - 1 - self.start_offset, 0)
        )

    def score_trial(self, trial: EqaTrial, evidence_path: Path) -> Record:
        """Run `trial`, save its evidence image to `evidence_path`, and return its record."""
        episode = trial.episode
        environment = open_environment(trial.episode.scene, self.split, self.agent_config)
        expert_action_count = self.count_expert_actions(episode)
        run_rollout = (
            self._run_discrete
            if self.policy in (*BASELINES, *LEARNED_NAVIGATORS)
            else self._run_continuous
        )
        rollout = run_rollout(environment, trial, expert_action_count)
        Image.fromarray(rollout.reply.evidence).save(evidence_path)
        save_episode_map(
            evidence_path, environment.truth, rollout.poses, [episode.goal], episode.poses
        )
        distance_field_m = environment.floor.compute_distance_field(
            episode.view or Pose2D(*episode.goal[:2])
        )
        distances_m = [
            float(distance_field_m[environment.floor.find_nearest_cell(pose)])
            for pose in rollout.poses
        ]
        answer = rollout.reply.answer.answer
        return {
            "scene": episode.scene,
            "kind": episode.question_type,
            "question": episode.question,
            "truth": episode.answer,
            "answer": answer or None,
            "confidence": rollout.reply.answer.confidence,
            "explanation": rollout.reply.answer.explanation,
            "correct": answer == episode.answer,
            "blind_correct": trial.blind_answer == episode.answer,
            "path_m": rollout.path_m,
            "steps": rollout.steps,
            "collisions": rollout.collisions,
            "d_0": distances_m[0],
            "d_T": distances_m[-1],
            "d_min": min(distances_m),
            "d_delta": distances_m[0] - distances_m[-1],
            "iou_T": _compute_normalized_iou(
                environment, episode, [*episode.poses[:expert_action_count], *rollout.poses]
            ),
        }

    def _run_continuous(
        self, environment: DiscreteEnvironment, trial: EqaTrial, expert_action_count: int
    ) -> _RolloutResult:
        """Run the full stack with its own camera, without observations from the expert's path."""
        settings = self.settings.with_overrides(scene=environment.scene, memory="")
        episode = trial.episode
        simulator = get_cached_simulator(settings[SimParameters], settings[Robot], self.split)
        session = Session(
            settings,
            simulator=simulator,
            detector=get_cached_detector(settings[DetectorParameters], None),
        )
        result = session.ask(
            episode.question, environment.snap_to_floor(episode.poses[expert_action_count])
        )
        return _RolloutResult(
            result.poses, len(result.poses), result.collisions, result.path_m, result.reply
        )

    def _run_discrete(
        self, environment: DiscreteEnvironment, trial: EqaTrial, expert_action_count: int
    ) -> _RolloutResult:
        episode = trial.episode
        collision_count = 0
        step_count = 0
        if self.policy == "ShortestPath":
            poses = list(episode.poses[expert_action_count:])
            step_count = len(episode.poses) - expert_action_count
        else:
            choose_action = self._create_action_selector(environment, trial, expert_action_count)
            poses = [environment.snap_to_floor(episode.poses[expert_action_count])]
            while step_count < self.max_actions:
                step_count += 1
                if (action := choose_action(poses[-1])) is DiscreteAction.STOP:
                    break
                next_pose = environment.floor.apply_action(
                    poses[-1], action, self.agent_config.sizes
                )
                collision_count += next_pose is None
                poses.append(next_pose or poses[-1])
        answer = self._answer_question(
            environment, trial, [*episode.poses[:expert_action_count], *poses]
        )
        job_result = render_job_result(answer, None, environment.render_frame(poses[-1]).color)
        path_m = sum(map(Pose2D.distance_to, poses, poses[1:]))
        return _RolloutResult(poses, step_count, collision_count, path_m, job_result)

    def _create_action_selector(
        self, environment: DiscreteEnvironment, trial: EqaTrial, expert_action_count: int
    ) -> Callable[[Pose2D], DiscreteAction]:
        episode = trial.episode
        if self.policy in BASELINES:
            rng = random.Random(f"{episode.scene} {episode.episode_id}")
            return lambda _: choose_baseline_action(self.policy, rng)
        navigator: TrainedNavigator = load_trained_model(self.checkpoints, self.policy)
        encoder_cache = EncoderCache(environment, self.checkpoints, navigator.encoders)
        previous_action = None
        navigator.start_episode(navigator.encode_question(episode.question))
        is_recurrent = self.policy.removeprefix(UNWEIGHTED_PREFIX).startswith("M")
        cached_features = trial.path_features
        for step in range(
            0 if is_recurrent else max(expert_action_count - RECENT_VIEW_COUNT, 0),
            expert_action_count,
        ):
            view = (
                encoder_cache.get_vector(episode.poses[step])
                if cached_features is None
                else cached_features[step]
            )
            navigator.choose_action(view, previous_action)
            previous_action = episode.actions[step]

        def choose_action(pose: Pose2D) -> DiscreteAction:
            nonlocal previous_action
            previous_action = action = navigator.choose_action(
                encoder_cache.get_vector(pose), previous_action
            )
            return action

        return choose_action

    def _answer_question(
        self, environment: DiscreteEnvironment, trial: EqaTrial, poses: Sequence[Pose2D]
    ) -> Answer:
        question = trial.episode.question
        if self.answerer is None:
            answer_text = trial.blind_answer
            return Answer(
                "",
                question,
                answer_text,
                0.0,
                f"No answerer is trained; the usual is {answer_text}.",
            )
        model: TrainedAnswerer = load_trained_model(self.checkpoints, self.answerer)
        encoder_cache = EncoderCache(environment, self.checkpoints, model.encoders)
        get_features = (
            encoder_cache.compute_full_features
            if model.view_count == 1
            else encoder_cache.get_pooled_features
        )
        views = [get_features(pose) for pose in poses[max(len(poses) - model.view_count, 0) :]]
        answer_text, probability = model.predict_answer(question, views)
        return Answer(
            "", question, answer_text, probability, f"{self.answerer} says {answer_text}."
        )


def _compute_normalized_iou(
    environment: DiscreteEnvironment, episode: EqaEpisode, poses: Sequence[Pose2D]
) -> float:
    target = environment.find_target(episode)
    if not (
        target
        and episode.view
        and (best_iou := compute_framing_iou(environment.truth, target, episode.view))
    ):
        return math.nan
    return min(
        max(
            compute_framing_iou(environment.truth, target, pose)
            for pose in poses[-RECENT_VIEW_COUNT:]
        )
        / best_iou,
        1.0,
    )
