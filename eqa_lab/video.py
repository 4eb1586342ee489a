"""Records a video of an episode: the camera image beside the map."""

from pathlib import Path
from typing import Self

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.map_image import render_map_image
from eqa_nav.mapping.scene import Scene

_PANEL_SIZE_PX = 512
_HEADER_HEIGHT_PX = 64
_FPS = 15
_BACKGROUND_COLOR = (24, 24, 28)


class VideoWriter:
    """Streams frames to an H.264 file, so memory use does not grow with the duration."""

    def __init__(self, path: Path, question: str) -> None:
        self._question = question
        self._trajectory: list[Pose2D] = []
        self._font = ImageFont.load_default(18)
        size = 2 * _PANEL_SIZE_PX, _PANEL_SIZE_PX + _HEADER_HEIGHT_PX
        self._writer = imageio_ffmpeg.write_frames(
            str(path),
            size,
            fps=_FPS,
            quality=6,
            ffmpeg_log_level="error",
            output_params=["-preset", "veryfast"],
        )

    def __enter__(self) -> Self:
        self._writer.send(None)
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def add_frame(
        self,
        color: NDArray[np.uint8],
        scene: Scene | None,
        pose: Pose2D | None,
        status: str,
        duration_s: float = 0,
    ) -> None:
        """Append the (H, W, 3) RGB image `color`, repeated for `duration_s` (0: a single frame).

        `pose` is the base pose in the odom frame; None leaves the trajectory unchanged.
        """
        if scene is not None and pose is not None:
            self._trajectory.append(scene.map_from_odom @ pose)
        canvas = Image.new(
            "RGB", (2 * _PANEL_SIZE_PX, _PANEL_SIZE_PX + _HEADER_HEIGHT_PX), _BACKGROUND_COLOR
        )
        canvas.paste(
            ImageOps.pad(
                Image.fromarray(color), (_PANEL_SIZE_PX, _PANEL_SIZE_PX), color=_BACKGROUND_COLOR
            ),
            (0, _HEADER_HEIGHT_PX),
        )
        canvas.paste(
            Image.fromarray(render_map_image(scene, _PANEL_SIZE_PX, self._trajectory)),
            (_PANEL_SIZE_PX, _HEADER_HEIGHT_PX),
        )
        draw = ImageDraw.Draw(canvas)
        draw.text((12, 8), self._question, "white", self._font)
        draw.text((12, 34), status, (255, 200, 0), self._font)
        for _ in range(max(round(duration_s * _FPS), 1)):
            self._writer.send(canvas.tobytes())
