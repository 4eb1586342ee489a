"""Exceptions whose messages are written for users.

Each message names the cause and, where there is one, the remedy. The command line prints it and
exits with status 2. Any other exception is a bug.
"""


class EqaNavError(Exception):
    """Base class. Catch it only where errors are reported; raise one of its subclasses."""


class InputError(EqaNavError):
    """The user's input is invalid, so the same call will fail again."""


class ParameterError(InputError):
    """A parameter, command-line option or function argument has an invalid value."""


class PluginError(ParameterError):
    """A `MODULE:NAME` parameter does not name a usable callable."""


class InputFileError(InputError):
    """An input file or directory is missing, unreadable, corrupt or in an unsupported format."""


class SensorDataError(InputError):
    """An image, calibration or transform from a driver or a bag is invalid."""


class RuntimeFault(EqaNavError):
    """Valid input could not be processed because of the state of the machine or the robot."""


class DependencyError(RuntimeFault):
    """A required package, program, model or download is unavailable."""


class StorageError(RuntimeFault):
    """An output file or directory cannot be written or locked."""


class ModelServerError(RuntimeFault):
    """The user's model server is unreachable or returned an unusable response."""


class SimulatorError(RuntimeFault):
    """An external simulator failed to start, crashed or stopped responding."""


class GraphError(RuntimeFault):
    """The ROS graph is unreachable, or one of its nodes failed."""


class RobotBusyError(RuntimeFault):
    """A job was submitted while another job owns the base."""


class JobAbortedError(RuntimeFault):
    """A job ended before it produced a result."""


def summarize_exception(error: BaseException) -> str:
    """Return the first line of the message of `error`, or its type name if it has none."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
