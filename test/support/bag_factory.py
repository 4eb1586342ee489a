"""Creates bags from the external recordings, and compares costmaps."""

import subprocess
import sys

import numpy as np
from scipy.spatial import KDTree

from eqa_nav.mapping.costmap import LETHAL

VALID_BAG_STYLES = [
    "realsense",
    "zed",
    "compressed",
    "compressed_float",
    "padded",
    "p_only",
    "sideways",
    "half_depth",
    "offset_depth",
    "jittered",
    "namespaced",
]
_CELL_TOLERANCE_M = 0.0501  # One cell, plus rounding error.


def make_bag(
    shared_directory, output_directory, style="realsense", storage="mcap", recording="kitchen"
):
    path = output_directory / f"{recording}-{style}-{storage}"
    command = [
        sys.executable,
        shared_directory / "tools/make_bag.py",
        shared_directory / "data/recordings" / recording,
        path,
    ]
    subprocess.run([*command, "--style", style, "--storage", storage], check=True)
    return path


def compute_obstacle_agreement(first_costmap, second_costmap):
    """Return the smaller of the two fractions of obstacles within 5 cm of the other costmap's."""
    first, second = (
        costmap.cells_to_positions(np.argwhere(costmap.cost == LETHAL))
        for costmap in (first_costmap, second_costmap)
    )
    return min(
        (KDTree(reference).query(query)[0] < _CELL_TOLERANCE_M).mean()
        for reference, query in ((first, second), (second, first))
    )
