"""Renders a route costmap as an image."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.routes.patches import PatchCosts

_CELL_SIZE_PX = 16


def render_costmap_image(costs: PatchCosts) -> NDArray[np.uint8]:
    """Render (16, 16) `costs` as RGB, from yellow (lowest cost) to purple.

    Cells are upscaled to blocks so that an image viewer's interpolation does not blur them.
    """
    intensity = 255 - 255 * (costs - costs.min()) / (np.ptp(costs) + 1e-6)
    colored = cv2.applyColorMap(intensity.astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
    return np.asarray(colored.repeat(_CELL_SIZE_PX, axis=0).repeat(_CELL_SIZE_PX, axis=1), np.uint8)
