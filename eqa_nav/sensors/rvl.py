"""Wilson's run-length, variable-length (RVL) depth coding, as written by compressedDepth."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from eqa_nav.camera import check_image_size
from eqa_nav.errors import SensorDataError


@njit(cache=True, nogil=True)
def _decode_varints(words: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Decode `words` by nibbles, high first. Each has three value bits and a continuation bit."""
    numbers = np.empty(8 * len(words), np.int64)
    count = 0
    value = 0
    shift = 0
    for word in words:
        for position in range(28, -4, -4):
            value |= (word >> position & 7) << min(shift, 32)
            shift += 3
            if not word >> position & 8:
                numbers[count] = value
                count = count + 1
                value = 0
                shift = 0
    return numbers[:count]


@njit(cache=True, nogil=True)
def _expand_runs(image: NDArray[np.uint16], numbers: NDArray[np.int64]) -> bool:
    """Expand runs of zeros and of zigzag deltas into the flat `image`. Return whether they fit."""
    read_index = pixel_index = depth = 0
    while pixel_index < len(image) and read_index + 2 <= len(numbers):
        pixel_index = pixel_index + numbers[read_index]
        run_length = numbers[read_index + 1]
        read_index = read_index + 2
        if pixel_index + run_length > len(image) or read_index + run_length > len(numbers):
            return False
        for code in numbers[read_index : read_index + run_length]:
            depth += (code >> 1) ^ -(code & 1)
            image[pixel_index] = depth
            pixel_index += 1
        read_index += run_length
    return pixel_index == len(image)


def decode_rvl(data: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Decode `data`, which contains the width, the height and the coded pixels."""
    words = np.frombuffer(data.tobytes(), "<u4", len(data) // 4)
    if len(words) > 2:
        check_image_size(int(words[0]), int(words[1]))
        image = np.zeros((words[1], words[0]), np.uint16)
        if _expand_runs(image.ravel(), _decode_varints(words[2:])):
            return image
    raise SensorDataError("An RVL depth image is damaged.")
