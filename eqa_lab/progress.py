"""Prints the robot's status to standard error."""

import sys

_PRINT_INTERVAL_M = 3  # Path length after which an unchanged status is printed again.


class ProgressPrinter:
    """Prints a line when the status changes, and every few meters."""

    def __init__(self) -> None:
        self.status = ""
        self._last_printed_path_m = 0.0

    def __call__(self, status: str, path_m: float) -> None:
        """Record the latest `status` (empty: none) and the path length so far, `path_m`."""
        if status and (
            status != self.status or path_m - self._last_printed_path_m > _PRINT_INTERVAL_M
        ):
            self.status = status
            self._last_printed_path_m = path_m
            print(f"{path_m:5.1f} m  {status}", file=sys.stderr, flush=True)
