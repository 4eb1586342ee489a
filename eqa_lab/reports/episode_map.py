"""Draws an episode's path on the ground-truth floor plan, with +y up."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eqa_nav.geometry import Pose2D
from sim_bridge.simulator import GroundTruth

_IMAGE_SIZE_PX = 480  # Length of the longer side.
_OBSTACLE_COLOR = (96, 100, 108)
_MARGIN_COLOR = (206, 208, 210)
_FLOOR_COLOR = (246, 246, 242)
_PATH_COLOR = (20, 110, 220)
_REFERENCE_COLOR = (240, 170, 40)
_GOAL_COLOR = (225, 50, 30)
_START_COLOR = (30, 150, 70)


def save_episode_map(
    evidence_path: Path,
    truth: GroundTruth,
    poses: Sequence[Pose2D],
    goals: Sequence[Sequence[float]] = (),
    reference_poses: Sequence[Pose2D] = (),
) -> None:
    """Write `STEM-map.png` in the directory of `evidence_path`.

    `poses`, `reference_poses` and `goals` are in the scene frame. Each goal starts with x and y, in
    meters.
    """
    floor_plan = truth.floor_plan
    cells = np.full((*floor_plan.reachable.shape, 3), _OBSTACLE_COLOR, np.uint8)
    cells[floor_plan.clearance_m > floor_plan.resolution_m] = _MARGIN_COLOR
    cells[floor_plan.reachable] = _FLOOR_COLOR
    pixels_per_cell = _IMAGE_SIZE_PX / max(cells.shape)
    height, width = (round(cell_count * pixels_per_cell) for cell_count in cells.shape[:2])
    canvas = Image.fromarray(cells[::-1]).resize((width, height), Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(canvas)
    pixels_per_m = pixels_per_cell / floor_plan.resolution_m

    def project_point(x: float, y: float) -> tuple[float, float]:
        return (x - floor_plan.origin[0]) * pixels_per_m, height - (
            y - floor_plan.origin[1]
        ) * pixels_per_m

    for room in truth.rooms:
        center = project_point(*np.mean(room.outline, axis=0))
        draw.text(
            center,
            room.room_type,
            _OBSTACLE_COLOR,
            ImageFont.load_default(12),
            "mm",
            stroke_width=2,
            stroke_fill=_FLOOR_COLOR,
        )
    for path, color in ((reference_poses, _REFERENCE_COLOR), (poses, _PATH_COLOR)):
        if len(path) > 1:
            draw.line([project_point(pose.x, pose.y) for pose in path], color, 3)
    for goal in goals:
        draw.circle(project_point(goal[0], goal[1]), 7, outline=_GOAL_COLOR, width=3)
    if poses:
        draw.circle(project_point(poses[0].x, poses[0].y), 5, _START_COLOR)
        arrow_vertices = [
            poses[-1] @ Pose2D(x, y) for x, y in ((0.3, 0), (-0.15, 0.18), (-0.15, -0.18))
        ]
        draw.polygon(
            [project_point(pose.x, pose.y) for pose in arrow_vertices], _PATH_COLOR, "white"
        )
    canvas.quantize(64).save(
        evidence_path.with_name(f"{evidence_path.stem}-map.png"), optimize=True
    )
