"""Selects a route's frames during teleoperation and transforms them into the route frame."""

from collections.abc import Callable

from eqa_nav.camera import Frame
from eqa_nav.errors import SensorDataError
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.drift_correction import DriftCorrector
from eqa_nav.mapping.surfaces import SurfaceMap
from eqa_nav.routes.route import Route
from eqa_nav.routes.writer import RouteWriter

FRAME_SPACING_M = 0.25  # Translation between frames.
FRAME_SPACING_RAD = 0.26  # Rotation between frames.
_FINAL_SPACING_FRACTION = 0.2  # Of both spacings, for the final frame.
_MAX_ODOMETRY_JUMP_M = 2.0  # Between consecutive readings.


class RouteRecorder:
    """Receives every reading and writes a frame after sufficient motion."""

    def __init__(self, writer: RouteWriter) -> None:
        self.writer = writer
        self._surfaces = SurfaceMap()
        self._drift_corrector = DriftCorrector(Pose2D(), Pose2D())
        self._start_from_odom: Pose2D | None = None
        self._last_written_pose: Pose2D | None = None
        self._latest_reading: tuple[Pose2D, Callable[[], Frame]] | None = None

    def add_reading(self, base: Pose2D, get_frame: Callable[[], Frame]) -> None:
        """Add the `base` pose in `odom`. `get_frame` is called only if the frame is written."""
        if (
            self._latest_reading
            and (jump_m := base.distance_to(self._latest_reading[0])) > _MAX_ODOMETRY_JUMP_M
        ):
            raise SensorDataError(
                f"Odometry jumped by {jump_m:.1f} m after frame {self.writer.frame_count - 1}."
            )
        self._latest_reading = base, get_frame
        self._write_if_moved(1.0)

    def finish_route(self) -> Route:
        """Write the frame at the final pose and finalize the route."""
        self._write_if_moved(_FINAL_SPACING_FRACTION)
        return self.writer.finish_route()

    def _write_if_moved(self, spacing_fraction: float) -> None:
        if self._latest_reading is None:
            return
        base, get_frame = self._latest_reading
        last_pose = self._last_written_pose
        if (
            last_pose
            and max(
                last_pose.distance_to(base) / FRAME_SPACING_M,
                abs(last_pose.turn_to(base)) / FRAME_SPACING_RAD,
            )
            < spacing_fraction
        ):
            return
        self._last_written_pose = base
        self._start_from_odom = self._start_from_odom or base.inverse()
        frame = get_frame().transform_pose(self._start_from_odom)
        base = self._start_from_odom @ base
        correction = self._drift_corrector.register_frame(
            frame.subsample_for_mapping(), base, self._surfaces
        )
        self._surfaces.add_frame(frame.subsample_for_mapping().transform_pose(correction))
        self.writer.add_frame(frame.transform_pose(correction), correction @ base)
