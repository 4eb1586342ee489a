"""The 3D half of the page, in `map`."""

import itertools
import math
from collections import deque

import cv2
import numpy as np
import viser
from numpy.typing import NDArray

from eqa_lab.view.displayed_objects import DisplayedObject
from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.mapping.costmap import LETHAL, UNKNOWN
from eqa_nav.mapping.scene import Scene
from eqa_nav.perception.cloud import build_colored_cloud
from eqa_nav.robot import Robot
from eqa_nav.voxels import compute_voxel_keys

LAYERS = ("Cloud", "Costmap", "Frontiers", "Path", "Objects", "Rooms")
_VOXEL = 0.05
_CUT = 1.7
_RANGE = 5.0  # m; what is above the cut would hide the rooms
_MAX_POINTS = 600_000  # Past this the oldest go.
_FREE = (70, 78, 92)
_COSTLY = (150, 96, 170)
_OBSTACLE = (235, 235, 240)
_FRONTIER = (80, 230, 140)
_PATH = (255, 210, 60)
_BODY = (255, 255, 255)
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_EDGES = _CORNERS[[(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]]


def frontier_cells(scene: Scene) -> NDArray[np.bool_]:
    """Mark the roomy floor that borders on floor not yet measured."""
    cost = scene.costmap.cost
    kernel = np.ones((3, 3), np.uint8)
    unknown = cv2.morphologyEx((cost == UNKNOWN).view(np.uint8), cv2.MORPH_OPEN, kernel)
    return cv2.dilate(unknown, kernel).astype(bool) & (cost != UNKNOWN) & (cost < 60)


class SceneView:
    """Each layer is one branch of viser's scene tree, which the user can hide."""

    def __init__(self, scene: viser.SceneApi, robot: Robot) -> None:
        self._scene = scene
        self.layers = {name: scene.add_frame(f"/{name}", show_axes=False) for name in LAYERS}
        self._chunks: deque[tuple[viser.PointCloudHandle, set[int]]] = deque()
        self._voxels: set[int] = set()
        self._serials = itertools.count()
        self._labels: dict[tuple[str, str, tuple[float, ...]], viser.LabelHandle] = {}
        angles = np.linspace(0, math.tau, 25)
        ring = np.column_stack([np.cos(angles), np.sin(angles)])
        outline = robot.radius * np.vstack([ring, (0, 0)])
        self._robot = self._lines("/Robot", outline, _BODY)

    def _lines(
        self, name: str, way: NDArray[np.float64], color: tuple[int, int, int]
    ) -> viser.LineSegmentsHandle:
        points = np.pad(way, ((0, 0), (0, 1)), constant_values=0.1)
        segments = np.stack([points[:-1], points[1:]], axis=1)
        return self._scene.add_line_segments(name, segments, color, thickness=0.05)

    def forget(self) -> None:
        """Drop the cloud, when the frame that it was gathered in is no longer the map's."""
        while self._chunks:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        handle, voxels = self._chunks.popleft()
        self._voxels -= voxels
        handle.remove()

    def add_view(self, frame: Frame, map_from_odom: Transform) -> None:
        """Send the points that fall in voxels which have none yet."""
        cloud = build_colored_cloud(frame, _VOXEL)
        near = np.linalg.norm(cloud["xyz"] - frame.odom_from_camera.translation, axis=1) < _RANGE
        cloud = cloud[near & (cloud["xyz"][:, 2] < _CUT) & (cloud["xyz"][:, 2] > _VOXEL)]
        points = map_from_odom.transform_points(cloud["xyz"])
        keys = compute_voxel_keys(points, _VOXEL)
        new = {key: row for row, key in enumerate(keys.tolist()) if key not in self._voxels}
        if rows := list(new.values()):
            handle = self._scene.add_point_cloud(
                f"/Cloud/{next(self._serials)}",
                points[rows],
                cloud["bgra"][rows, 2::-1],
                point_size=_VOXEL,
                point_shading="flat",
                precision="float32",
            )
            self._chunks.append((handle, set(new)))
            self._voxels.update(new)
        while len(self._voxels) > _MAX_POINTS:
            self._drop_oldest()

    def show_robot(self, pose: Pose2D) -> None:
        """Move the footprint."""
        self._robot.position = pose.x, pose.y, 0.0
        self._robot.wxyz = math.cos(pose.yaw / 2), 0.0, 0.0, math.sin(pose.yaw / 2)

    def show_path(self, path: NDArray[np.float64] | None) -> None:
        """Draw the (N, 2) planned path."""
        self._lines("/Path/planned", np.empty((0, 2)) if path is None else path, _PATH)

    def show_scene(self, scene: Scene, things: list[DisplayedObject]) -> None:
        """Draw the costmap with its frontiers, and the objects and rooms."""
        costmap = scene.costmap
        cost = costmap.cost
        size = np.array(costmap.cost.shape[::-1]) * costmap.resolution
        share = cost[..., None].clip(0) / LETHAL
        cells = np.dstack([(1 - share) * _FREE + share * _COSTLY, 255 * (cost != UNKNOWN)])
        cells[cost == LETHAL, :3] = _OBSTACLE
        x, y = (costmap.origin + size / 2).tolist()
        self._scene.add_image(
            "/Costmap/cells",
            cells.astype(np.uint8),
            *size.tolist(),
            position=(x, y, 0.0),
            cast_shadow=False,
            receive_shadow=False,
        )
        edge = costmap.cells_to_positions(np.argwhere(frontier_cells(scene)))
        edge = np.pad(edge, ((0, 0), (0, 1)), constant_values=0.03)
        self._scene.add_point_cloud("/Frontiers/cells", edge, _FRONTIER, point_size=0.07)
        edges = np.array([thing.center + _EDGES * thing.size for thing in things])
        colors = np.repeat([thing.color for thing in things], 2 * len(_EDGES), axis=0)
        self._scene.add_line_segments(
            "/Objects/boxes",
            edges.reshape(-1, 2, 3),
            colors.reshape(-1, 2, 3).astype(np.uint8),
            thickness=0.02,
        )
        self._label(
            [("Objects", t.name, (*t.center[:2], t.center[2] + t.size[2] / 2)) for t in things]
            + [
                ("Rooms", r.kind.upper(), (*r.position, 2.2))
                for r in scene.rooms
                if r.confidence > 0.5
            ]
        )

    def _label(self, labels: list[tuple[str, str, tuple[float, ...]]]) -> None:
        """Send only the labels that have changed or moved."""
        wanted = {(layer, text, tuple(np.round(at, 1).tolist())) for layer, text, at in labels}
        for key in self._labels.keys() - wanted:
            self._labels.pop(key).remove()
        for layer, text, at in wanted - self._labels.keys():
            self._labels[layer, text, at] = self._scene.add_label(
                f"/{layer}/{next(self._serials)}",
                text,
                position=np.array(at),
                anchor="bottom-center",
                font_screen_scale=1.0 if layer == "Rooms" else 0.7,
            )
