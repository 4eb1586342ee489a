"""Client for the worker process that runs Habitat."""

import contextlib
import json
import mmap
import os
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from eqa_nav.errors import DependencyError, RuntimeFault, SimulatorError
from sim_bridge.availability import HABITAT_INSTALL_HINT

REPLY_TIMEOUT_S = 300.0  # Applies to every request. Loading a large scan is the slowest.
_EXIT_TIMEOUT_S = 5  # Wait for the exit status of a worker that closed its socket.
_LOG_TAIL_BYTES = 2000  # Length of the log tail that is read for an error message.
_SHARED_MEMORY_BYTES = 64 * 2**20  # Fits the largest image. Pages are allocated on write.
_INTERPRETER_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")


class HabitatWorkerClient:
    """Starts worker.py, and terminates it on `close`, garbage collection or any failure.

    The shared memory is anonymous, so no resource outlives the two processes.
    """

    def __init__(self, python: str) -> None:
        self._python = python
        environment = {"MAGNUM_LOG": "quiet", "HABITAT_SIM_LOG": "quiet", **os.environ}
        if python != sys.executable:
            environment = {
                name: value
                for name, value in environment.items()
                if name not in _INTERPRETER_VARIABLES
            }
        client_socket, worker_socket = socket.socketpair()
        client_socket.settimeout(REPLY_TIMEOUT_S)
        with contextlib.ExitStack() as exit_stack, worker_socket:
            self._stream = exit_stack.enter_context(
                exit_stack.enter_context(client_socket).makefile("rb")
            )
            self._socket = client_socket
            self._log_file = exit_stack.enter_context(tempfile.TemporaryFile())
            memory_directory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
            memory_file = exit_stack.enter_context(tempfile.TemporaryFile(dir=memory_directory))
            memory_file.truncate(_SHARED_MEMORY_BYTES)
            self._memory = mmap.mmap(memory_file.fileno(), 0)
            inherited_fds = worker_socket.fileno(), memory_file.fileno()
            try:
                self.process = subprocess.Popen(
                    [python, str(Path(__file__).with_name("worker.py")), *map(str, inherited_fds)],
                    stdin=subprocess.DEVNULL,
                    stdout=self._log_file,
                    stderr=self._log_file,
                    pass_fds=inherited_fds,
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                raise DependencyError(
                    f"Cannot run python={python}: {error}. {HABITAT_INSTALL_HINT}"
                ) from error
            exit_stack.callback(_kill_process_group, self.process)
            self.close = weakref.finalize(self, exit_stack.pop_all().close)

    def call_method(self, method_name: str, **arguments: object) -> Any:
        """Call `HabitatWorker.<method_name>(**arguments)` in the worker and return its result."""
        if not self.close.alive:
            raise SimulatorError("Habitat has stopped. Open the scene again.")
        try:
            self._socket.sendall(
                json.dumps({"call": method_name, "arguments": arguments}).encode() + b"\n"
            )
            line = self._stream.readline()
        except TimeoutError:
            self._close_and_raise(
                f"Habitat gave no reply to `{method_name}` in {REPLY_TIMEOUT_S:g} s, "
                "and was stopped."
            )
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            self._close_and_raise(
                f"Habitat's process died during `{method_name}` ({self._describe_exit()})."
            )
        reply = json.loads(line)
        if reply.get("missing"):
            self._close_and_raise(
                f"{self._python} has no habitat-sim ({reply['error']}). {HABITAT_INSTALL_HINT}",
                DependencyError,
            )
        if "error" in reply:
            self._close_and_raise(f"Habitat failed during `{method_name}`: {reply['error']}.")
        return reply["result"]

    def read_array(self, reply: dict[str, Any]) -> NDArray[Any]:
        """Copy the image that `reply` describes from shared memory. `reply` must be the latest."""
        return np.ndarray(reply["shape"], reply["dtype"], self._memory).copy()

    def _describe_exit(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_EXIT_TIMEOUT_S)
        exit_status = self.process.returncode
        exit_reason = (
            signal.strsignal(-exit_status)
            if exit_status and exit_status < 0
            else f"status {exit_status}"
        )
        self._log_file.seek(max(self._log_file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
        log_tail = " / ".join(
            self._log_file.read().decode(errors="replace").strip().splitlines()[-3:]
        )
        return f"{exit_reason}; last output: {log_tail}" if log_tail else str(exit_reason)

    def _close_and_raise(
        self, message: str, error_type: type[RuntimeFault] = SimulatorError
    ) -> NoReturn:
        self.close()
        raise error_type(message)


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """Kill the worker and anything its wrapper script started. It has no state to save."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
