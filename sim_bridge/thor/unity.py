"""Wraps AI2-THOR's `Controller` in the few calls that the backend needs."""

import contextlib
import os
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from eqa_nav.errors import SimulatorError
from eqa_nav.robot import Robot
from sim_bridge.interactive import MAX_INTERACTION_RANGE_M
from sim_bridge.json_file import JsonObject, read_json
from sim_bridge.procthor.house import parse_house
from sim_bridge.scene_names import ThorScene

GRID_SIZE_M = 0.1  # Spacing of the reachable positions.


class UnityController(Protocol):
    """The subset of `ai2thor.controller.Controller` that the backend uses."""

    last_event: Any

    def step(self, action: str, **arguments: Any) -> Any:
        """Send an action, and return its event."""

    def reset(self, scene: Any) -> Any:
        """Reload `scene`."""

    def stop(self) -> None:
        """Stop Unity."""


class UnityClient:
    """A running scene. Any failure of Unity itself stops it and raises SimulatorError."""

    def __init__(self, controller: UnityController, scene: str | JsonObject) -> None:
        self._controller = controller
        self.scene = scene
        self.close = weakref.finalize(self, _stop_controller, controller)

    @property
    def metadata(self) -> JsonObject:
        """The state after the latest action."""
        return self._controller.last_event.metadata

    def send_action(self, action: str, **arguments: object) -> Any:
        """Send `action` and return its event, whose metadata reports success or failure."""
        return self._call_controller(action, lambda: self._controller.step(action, **arguments))

    def send_checked_action(self, action: str, **arguments: object) -> Any:
        """Send `action` and return its event. Stop Unity and raise SimulatorError if it fails."""
        event = self.send_action(action, **arguments)
        if not event.metadata["lastActionSuccess"]:
            self.close()
            raise SimulatorError(f"AI2-THOR rejected {action}: {event.metadata['errorMessage']}")
        return event

    def reload_scene(self) -> None:
        """Restore the scene's initial state."""
        self._call_controller("Reset", lambda: self._controller.reset(self.scene))

    def _call_controller(self, action: str, function: Callable[[], Any]) -> Any:
        if not self.close.alive:
            raise SimulatorError("AI2-THOR has stopped. Open the scene again.")
        try:
            return function()
        except Exception as error:  # Crashes, timeouts and bad arguments raise different types.
            self.close()
            raise SimulatorError(
                f"AI2-THOR failed during {action}, and was stopped: {error!r}."
            ) from error


def start_unity(source: ThorScene, robot: Robot) -> UnityClient:
    """Start AI2-THOR, which downloads its build on first use."""
    scene = _read_house(source.scene) if isinstance(source.scene, Path) else source.scene
    from ai2thor.controller import Controller as ThorController
    from ai2thor.platform import CloudRendering

    lacks_display = sys.platform == "linux" and not os.environ.get("DISPLAY")
    headless = lacks_display if source.headless is None else source.headless
    # Construct in two steps, so that Unity can still be stopped if loading the scene fails.
    controller = ThorController.__new__(ThorController)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # It prints download progress.
            controller.__init__(
                scene=scene,
                platform=CloudRendering if headless else None,
                width=robot.image_width,
                height=robot.image_height,
                gridSize=GRID_SIZE_M,
                snapToGrid=False,
                visibilityDistance=MAX_INTERACTION_RANGE_M,
                makeAgentsVisible=False,
                renderDepthImage=True,
                renderInstanceSegmentation=True,
            )
    except Exception as error:
        _stop_controller(controller)
        cause = " ".join(str(error).split())[:300] or repr(error)
        raise SimulatorError(f"AI2-THOR could not open {source.scene}: {cause}") from error
    return UnityClient(controller, scene)


def _read_house(path: Path) -> JsonObject:
    parse_house(data := read_json(path), str(path))
    return data


def _stop_controller(controller: UnityController) -> None:
    with contextlib.suppress(Exception):  # After a crash, parts of it are gone already.
        controller.stop()
