"""The emergency stop, persisted in a file so that it survives a restart."""

import contextlib
from urllib.parse import quote

from platformdirs import user_state_path


class EmergencyStop:
    """A latched stop, engaged until it is released."""

    def __init__(self, robot_name: str) -> None:
        self._path = (
            user_state_path("eqa_nav", ensure_exists=True) / f"estop-{quote(robot_name, safe='')}"
        )
        self.engaged = self._path.exists()

    def set_engaged(self, engaged: bool) -> None:
        """Engage or release the stop. It engages even if the file cannot be written."""
        self.engaged = engaged
        with contextlib.suppress(OSError):
            if engaged:
                self._path.touch()
            else:
                self._path.unlink()
