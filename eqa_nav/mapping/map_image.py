"""Renders a top-down image of the map, with +y up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import LETHAL, UNKNOWN
from eqa_nav.mapping.scene import Scene

_UNKNOWN_COLOR = (58, 62, 70)
_FURNITURE_COLOR = (128, 122, 116)
_WALL_COLOR = (16, 16, 20)
_FLOOR_COLORS = np.array(
    [
        (240, 240, 236),
        (214, 230, 245),
        (244, 228, 206),
        (218, 238, 214),
        (238, 218, 232),
        (242, 240, 200),
    ],
    np.uint8,
)
_TRAJECTORY_COLOR = (20, 110, 220)
_TARGET_COLOR = (230, 60, 30)
_OBJECT_COLOR = (70, 70, 70)
_MIN_TARGET_PROBABILITY = 0.5  # Objects and rooms below these thresholds are not drawn.
_MIN_OBJECT_CONFIDENCE = 0.7
_MIN_ROOM_CONFIDENCE = 0.6
_MIN_ROOM_AREA_M2 = 2


def render_map_image(
    scene: Scene | None, size_px: int = 512, trajectory: Sequence[Pose2D] = ()
) -> NDArray[np.uint8]:
    """Draw floor, obstacles, rooms, objects and `trajectory` in an RGB square of side `size_px`.

    `trajectory` is in the map frame. The image is blank if `scene` is None.
    """
    canvas = Image.new("RGB", (size_px, size_px), _UNKNOWN_COLOR)
    if scene is None:
        return np.asarray(canvas)
    costmap = scene.costmap
    cell_colors = _FLOOR_COLORS[scene.regions % len(_FLOOR_COLORS)]
    cell_colors[costmap.cost == UNKNOWN] = _UNKNOWN_COLOR
    cell_colors[costmap.cost == LETHAL] = _FURNITURE_COLOR
    cell_colors[scene.opaque] = _WALL_COLOR
    pixels_per_cell = size_px / max(costmap.cost.shape)
    height, width = (round(cell_count * pixels_per_cell) for cell_count in costmap.cost.shape)
    left, top = (size_px - width) // 2, (size_px - height) // 2
    canvas.paste(
        Image.fromarray(cell_colors[::-1]).resize((width, height), Image.Resampling.NEAREST),
        (left, top),
    )
    pixels_per_m = pixels_per_cell / costmap.resolution

    def position_to_pixel(x: float, y: float) -> tuple[float, float]:
        return (
            left + (x - costmap.origin[0]) * pixels_per_m,
            top + height - (y - costmap.origin[1]) * pixels_per_m,
        )

    draw = ImageDraw.Draw(canvas)

    def draw_label(
        text: str, pixel: tuple[float, float], color: tuple[int, ...], font_size: int
    ) -> None:
        font = ImageFont.load_default(font_size)
        draw.text(pixel, text, color, font, anchor="mb", stroke_width=2, stroke_fill="white")

    if len(trajectory) > 1:
        draw.line([position_to_pixel(pose.x, pose.y) for pose in trajectory], _TRAJECTORY_COLOR, 2)
    for scene_object in sorted(scene.objects, key=lambda scene_object: scene_object.match):
        pixel = position_to_pixel(*scene_object.position[:2])
        if scene_object.match > _MIN_TARGET_PROBABILITY:
            draw.circle(pixel, 5, _TARGET_COLOR)
            draw_label(scene.target, (pixel[0], pixel[1] - 6), _TARGET_COLOR, 13)
        elif scene_object.confidence > _MIN_OBJECT_CONFIDENCE:
            draw.circle(pixel, 2, _OBJECT_COLOR)
            draw_label(scene_object.label, (pixel[0], pixel[1] - 2), _OBJECT_COLOR, 9)
    for room in scene.rooms:
        if room.confidence > _MIN_ROOM_CONFIDENCE and room.area > _MIN_ROOM_AREA_M2:
            draw_label(room.kind.upper(), position_to_pixel(*room.position), _WALL_COLOR, 11)
    if trajectory:
        robot_marker = [
            trajectory[-1] @ Pose2D(x, y) for x, y in ((0.3, 0), (-0.15, 0.18), (-0.15, -0.18))
        ]
        draw.polygon(
            [position_to_pixel(pose.x, pose.y) for pose in robot_marker], _TRAJECTORY_COLOR, "white"
        )
    return np.asarray(canvas)
