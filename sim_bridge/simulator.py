"""The simulator interface for the robot, and the ground-truth interface for evaluators."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.geometry import Pose2D, Velocity

SIMULATION_PERIOD_S = 0.2  # Interval between simulated frames.


@dataclass(frozen=True)
class GroundTruthObject:
    """A labeled object, in the world frame."""

    instance: int  # its ID in an instance image; 0 is the building
    category: str  # lowercase common name: "coffee table"
    color: str | None  # name of the paint that covers most of the object, if any
    room: int | None  # index into the scene's rooms
    low: tuple[float, float, float]  # corners of the axis-aligned box
    high: tuple[float, float, float]


@dataclass(frozen=True)
class GroundTruthRoom:
    """A labeled room, in the world frame."""

    room_type: str  # "living room"
    outline: tuple[tuple[float, float], ...]

    @classmethod
    def from_bounds(
        cls, room_type: str, min_x: float, min_y: float, max_x: float, max_y: float
    ) -> "GroundTruthRoom":
        """Create an axis-aligned rectangular room from its bounds in meters."""
        return cls(room_type, ((min_x, min_y), (max_x, min_y), (max_x, max_y), (min_x, max_y)))


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Valid positions of the robot's center.

    Cell [row, column] starts at `origin + (column, row) * resolution_m`.
    """

    clearance_m: NDArray[np.float32]  # (rows, columns), meters to the nearest obstacle
    reachable: NDArray[np.bool_]  # the largest connected region on which the robot fits
    origin: tuple[float, float]
    resolution_m: float

    def downsample_grid(self, cell_size_m: float) -> "FloorPlan":
        """Return a floor plan subsampled to cells about `cell_size_m` apart."""
        stride = max(round(cell_size_m / self.resolution_m), 1)
        origin_x, origin_y = (
            coordinate - (stride - 1) * self.resolution_m / 2 for coordinate in self.origin
        )
        clearance = self.clearance_m[::stride, ::stride]
        reachable = self.reachable[::stride, ::stride]
        return FloorPlan(clearance, reachable, (origin_x, origin_y), stride * self.resolution_m)


def is_position_reachable(floor_plan: FloorPlan, x: float, y: float) -> bool:
    """Return whether the robot's center can be at (`x`, `y`) in the world frame."""
    row, column = (
        (y - floor_plan.origin[1]) / floor_plan.resolution_m,
        (x - floor_plan.origin[0]) / floor_plan.resolution_m,
    )
    row_count, column_count = floor_plan.reachable.shape
    return (
        0 <= row < row_count
        and 0 <= column < column_count
        and bool(floor_plan.reachable[int(row), int(column)])
    )


class GroundTruth(Protocol):
    """Ground truth, for evaluators. Robot code must not read it."""

    @property
    def objects(self) -> tuple[GroundTruthObject, ...]:
        """The labeled objects."""

    @property
    def rooms(self) -> tuple[GroundTruthRoom, ...]:
        """The labeled rooms; empty if the scene has no room labels."""

    @property
    def floor_plan(self) -> FloorPlan:
        """The valid robot positions."""

    @property
    def pose(self) -> Pose2D:
        """The base pose in the world frame."""

    @property
    def path_length_m(self) -> float:
        """The distance driven since the last reset."""

    @property
    def collision_count(self) -> int:
        """The number of steps with a collision since the last reset."""

    def render_instances(self, pose: Pose2D, stride: int = 1) -> NDArray[np.int32]:
        """Render the instance ID image with the base at `pose` (world frame).

        Only every `stride`-th row and column is rendered.
        """


class Simulator(Protocol):
    """A robot in a scene."""

    @property
    def truth(self) -> GroundTruth:
        """The ground truth, for evaluators only."""

    @property
    def time(self) -> float:
        """Seconds since the last reset."""

    @property
    def odometry(self) -> Pose2D:
        """The base pose in `odom`, whose origin is the pose at the last reset."""

    @property
    def velocity(self) -> Velocity:
        """The velocity that the wheel encoders report."""

    def reset_robot(self, start: Pose2D | None = None) -> None:
        """Put the robot at rest at `start` (world frame), or at the default start pose if None."""

    def step(self, command: Velocity, seconds: float) -> None:
        """Drive at `command` for `seconds`."""

    def observe(self) -> Frame:
        """Render an RGB-D frame."""

    def observe_depth(self, stride: int) -> DepthFrame:
        """Render the depth of `observe().strided(stride)` at a fraction of the cost."""
