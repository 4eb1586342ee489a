"""A scene for the paper's discrete agents: rendered from any pose, with no clock and no guard."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqa_lab.eqa.visibility import list_reachable_positions
from eqa_lab.evaluation.ground_truth_floor import MAX_SNAP_DISTANCE_M, GroundTruthFloor
from eqa_lab.pointcloud_eqa.expert import ShortestPathExpert
from eqa_lab.pointcloud_eqa.global_cloud import GlobalCloud
from eqa_lab.pointcloud_eqa.mp3d import EqaEpisode
from eqa_nav.camera import Frame
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.pointcloud_eqa.actions import ActionSizes
from eqa_nav.pointcloud_eqa.clouds import MAX_POINTS, PointCloud, create_cloud_from_depth
from eqa_nav.robot import Robot
from eqa_nav.settings import SimParameters
from sim_bridge.simulator import GroundTruthObject
from sim_bridge.simulator_factory import start_simulator

STRUCTURE_CATEGORIES = ("wall", "floor", "ceiling")
# Points that belong to no object are labeled as floor, wall or ceiling by their height.
_MAX_FLOOR_HEIGHT_M = 0.04
_MIN_CEILING_HEIGHT_M = 2.3
_PANORAMA_SPACING_M = 1.2  # Grid spacing of the panoramas that form the global cloud.


@dataclass(frozen=True)
class AgentConfig:
    """The agent's robot, camera, action sizes and point cloud source.

    Field names are stored in checkpoints and manifests.
    """

    robot: Robot
    sizes: ActionSizes
    clouds: str = "depth"
    points: int = MAX_POINTS
    noise: bool = False

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "AgentConfig":
        """Rebuild an instance from `stored`, the result of `asdict`."""
        parts = {"robot": Robot(**stored["robot"]), "sizes": ActionSizes(**stored["sizes"])}
        return cls(**{**stored, **parts})

    def apply_overrides(self, overrides: Mapping[str, Any]) -> "AgentConfig":
        """Return a copy with the parameters that the user set in `overrides`."""
        robot, sizes = (
            {name: overrides.get(name, value) for name, value in asdict(part).items()}
            for part in (self.robot, self.sizes)
        )
        noise = overrides.get("noise", self.noise)
        return replace(self, robot=Robot(**robot), sizes=ActionSizes(**sizes), noise=noise)


class DiscreteEnvironment:
    """One loaded scene."""

    def __init__(self, scene: str, split: str, agent_config: AgentConfig) -> None:
        self.scene = scene
        self.split = split
        self.agent_config = agent_config
        self._simulator = start_simulator(
            SimParameters(scene, noise=agent_config.noise), agent_config.robot, split
        )
        self.truth = self._simulator.truth
        self.floor = GroundTruthFloor(self.truth.floor_plan)
        self.categories = (
            *STRUCTURE_CATEGORIES,
            *(scene_object.category for scene_object in self.truth.objects),
        )

    @cached_property
    def expert(self) -> ShortestPathExpert:
        """The shortest-path expert for this scene."""
        return ShortestPathExpert(
            self.truth, self.agent_config.robot.radius, self.agent_config.sizes
        )

    def find_target(self, episode: EqaEpisode) -> GroundTruthObject | None:
        """Return the labeled object at `episode.goal`, or None if there is none."""
        goal = np.subtract(episode.goal, (0, 0, episode.elevation_m))
        distances_m = [
            np.linalg.norm(np.add(scene_object.low, scene_object.high) / 2 - goal)
            for scene_object in self.truth.objects
        ]
        return (
            self.truth.objects[np.argmin(distances_m)]
            if distances_m and min(distances_m) < MAX_SNAP_DISTANCE_M
            else None
        )

    def snap_to_floor(self, pose: Pose2D) -> Pose2D:
        """Return the reachable pose nearest to `pose`. Raise InputFileError if it is too far."""
        if (nearest_pose := self.floor.snap_pose(pose)).distance_to(pose) > MAX_SNAP_DISTANCE_M:
            raise InputFileError(
                f"A path passes ({pose.x:.2f}, {pose.y:.2f}), which is off the floor of "
                f"{self.scene}. The data set does not match this scene."
            )
        return nearest_pose

    def render_frame(self, pose: Pose2D) -> Frame:
        """Render the frame at `pose`, with its camera pose in the scene frame."""
        self._simulator.reset_robot(self.snap_to_floor(pose))
        return self._simulator.observe().transform_pose(pose)

    def extract_cloud(self, frame: Frame, pose: Pose2D) -> tuple[PointCloud, NDArray[np.intp]]:
        """Return the cloud, and each point's index in the frame or in the global cloud."""
        if self.agent_config.clouds == "depth":
            return create_cloud_from_depth(frame, pose, self.agent_config.points)
        global_cloud = self.global_cloud
        point_indices = np.random.default_rng(0).permutation(
            global_cloud.find_visible_points(frame)
        )[: self.agent_config.points]
        xyz = (
            Transform.from_pose(pose.inverse())
            .transform_points(global_cloud.xyz[point_indices])
            .astype(np.float32)
        )
        return PointCloud(xyz, global_cloud.rgb[point_indices]), point_indices

    def render_labeled_cloud(self, pose: Pose2D) -> tuple[PointCloud, NDArray[np.uint16]]:
        """Return the cloud at `pose`, and each point's index in `categories`."""
        cloud, point_indices = self.extract_cloud(self.render_frame(pose), pose)
        uses_depth = self.agent_config.clouds == "depth"
        instances = (
            self._render_instances(pose).ravel() if uses_depth else self.global_cloud.instances
        )
        return cloud, self._compute_labels(instances[point_indices], cloud.xyz[:, 2])

    def render_labeled_frame(self, pose: Pose2D) -> tuple[Frame, NDArray[np.uint16]]:
        """Return the frame at `pose`, and each pixel's index in `categories`."""
        frame = self.render_frame(pose)
        return frame, self._compute_labels(self._render_instances(pose), frame.points[..., 2])

    def _render_instances(self, pose: Pose2D) -> NDArray[np.int32]:
        return self.truth.render_instances(self.snap_to_floor(pose))

    def _compute_labels(
        self, instances: NDArray[np.int32], heights_m: NDArray
    ) -> NDArray[np.uint16]:
        labels = (
            (heights_m < _MAX_FLOOR_HEIGHT_M) + 2 * (heights_m > _MIN_CEILING_HEIGHT_M)
        ).astype(np.uint16)
        for label, scene_object in enumerate(self.truth.objects, len(STRUCTURE_CATEGORIES)):
            labels[instances == scene_object.instance] = label
        return labels

    @cached_property
    def global_cloud(self) -> GlobalCloud:
        """The cloud fused from panoramas that cover the floor."""
        heading_count = math.ceil(math.tau / self.agent_config.robot.camera_fov)
        xy = list_reachable_positions(self.floor.plan, _PANORAMA_SPACING_M / 4)
        panorama_indices = np.unique(np.floor(xy / _PANORAMA_SPACING_M), axis=0, return_index=True)[
            1
        ]
        poses = (
            Pose2D(x, y, math.tau * i / heading_count)
            for x, y in xy[panorama_indices].tolist()
            for i in range(heading_count)
        )
        return GlobalCloud.from_views(
            (self.render_frame(pose), self._render_instances(pose)) for pose in poses
        )


open_environment = lru_cache(maxsize=3)(DiscreteEnvironment)
