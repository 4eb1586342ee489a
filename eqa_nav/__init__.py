"""The code that runs on the robot."""

from pkgutil import extend_path

# The generated msg, srv and action modules live in the colcon install, under this same name.
__path__ = extend_path(__path__, __name__)
