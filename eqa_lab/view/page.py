"""The whole page, drawn from snapshots of the robot, wherever that runs."""

import os
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import viser
from numpy.typing import NDArray

from eqa_lab.view.camera import camera_picture
from eqa_lab.view.displayed_objects import DisplayedObject, things_in
from eqa_lab.view.panel import Panel, Remote
from eqa_lab.view.scene_view import SceneView
from eqa_lab.view.server import open_local_server
from eqa_nav.answering.evidence import JobResult
from eqa_nav.camera import Frame
from eqa_nav.geometry import Pose2D, Transform
from eqa_nav.mapping.scene import Scene
from eqa_nav.perception.keyframes import KeyframeSelector
from eqa_nav.robot import Robot

_PERIOD = 0.25  # s between drawings, at least
_REST = 4  # times a drawing's own cost, so that watching takes a fifth of a core at most


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The robot at one moment. A part that is the very object drawn last is not sent again."""

    job: str = ""  # its text
    status: str = ""
    stopped: bool = False
    outcome: JobResult | str = ""  # of the last job
    pose: Pose2D | None = None  # the base in odom
    frame: Frame | None = None
    scene: Scene | None = None
    path: NDArray[np.float64] | None = None  # (N, 2), in map
    route_costmap: NDArray[np.float32] | None = None
    plan: tuple[str, ...] = ()


class Page:
    """Ask whether a drawing is `due` before going to the cost of a snapshot."""

    def __init__(self, server: viser.ViserServer, remote: Remote, robot: Robot) -> None:
        self._server = server
        self._world = SceneView(server.scene, robot)
        self._panel = Panel(server.gui, remote, self._world.layers)
        self._drawn = Snapshot()
        self._next = 0.0
        self._things = list[DisplayedObject]()
        self._views = KeyframeSelector(dense=False)
        self.url = f"http://127.0.0.1:{server.get_port()}"
        server.initial_camera.position = (-4, 0, 8)
        server.initial_camera.look_at = (0.5, 0, 0)

    @property
    def due(self) -> bool:
        """Whether enough time has passed since the last drawing."""
        return time.monotonic() >= self._next

    def forget(self) -> None:
        """Drop what was gathered in a map that is no longer the robot's."""
        self._world.forget()
        self._views = KeyframeSelector(dense=False)

    def draw(self, now: Snapshot) -> None:
        """Send what has changed."""
        began = time.thread_time()
        old = self._drawn
        world = self._world
        panel = self._panel
        panel.show_status(now.job, now.status, now.stopped)
        panel.show_plan(now.plan)
        if now.outcome is not old.outcome:
            panel.show_outcome(now.outcome)
        if now.route_costmap is not old.route_costmap:
            panel.show_route_costmap(now.route_costmap)
        if now.path is not old.path:
            world.show_path(now.path)
        if now.scene is not None and now.scene is not old.scene:
            if old.scene is not None and old.scene.epoch != now.scene.epoch:
                self.forget()
            self._things = things_in(now.scene)
            world.show_scene(now.scene, self._things)
        correction = now.scene.map_from_odom if now.scene else Pose2D()
        if now.pose is not None:
            world.show_robot(correction @ now.pose)
        if (frame := now.frame) is not None and (frame, now.scene) != (old.frame, old.scene):
            map_from_odom = Transform.from_pose(correction)
            panel.show_camera(camera_picture(frame, map_from_odom, self._things))
            if self._views.select_frame(frame.viewpoint, frame.intrinsics.horizontal_fov):
                world.add_view(frame, map_from_odom)
        self._drawn = now
        self._next = time.monotonic() + min(max(_PERIOD, _REST * (time.thread_time() - began)), 1)


@contextmanager
def open_page(port: int, remote: Remote, robot: Robot) -> Iterator[Page]:
    """Serve the page and say where. At a desktop's terminal, open it too."""
    with open_local_server(port) as server:
        page = Page(server, remote, robot)
        print(f"The live view is at {page.url}", file=sys.stderr, flush=True)
        if sys.stdout.isatty() and {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            webbrowser.open(page.url)
        yield page
