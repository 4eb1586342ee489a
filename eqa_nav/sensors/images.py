"""Decodes `Image` and `CompressedImage` messages in the encodings that drivers use."""

import struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from eqa_nav.camera import check_image_size
from eqa_nav.errors import SensorDataError

# For each encoding: the channel count and the OpenCV conversion to RGB.
_COLOR_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8uc3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
}
_DEPTH_ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth: the format, then inverse depth's A and B.
_MAX_DEPTH_M = 65.5  # Some drivers mark missing depth with 65535 mm.


def is_depth_image(message: Any) -> bool:
    """Return whether `message` has a depth encoding."""
    if hasattr(message, "format"):
        return "compresseddepth" in message.format.lower()
    return message.encoding.lower() in _DEPTH_ENCODINGS


def is_color_image(message: Any) -> bool:
    """Return whether `message` is a color image, as opposed to depth or infrared."""
    if hasattr(message, "format"):
        return not is_depth_image(message) and "mono" not in message.format
    return message.encoding.lower() in _COLOR_ENCODINGS


def get_pixel_array(message: Any, dtype_code: str, channel_count: int) -> NDArray[Any]:
    """View the `Image` `message` as (H, W, `channel_count`), with row padding and byte order."""
    dtype = np.dtype(dtype_code).newbyteorder(">" if message.is_bigendian else "<")
    data = np.frombuffer(message.data, np.uint8)
    pixel_bytes = dtype.itemsize * channel_count
    if message.step < message.width * pixel_bytes or len(data) < message.step * message.height:
        raise SensorDataError(
            f"A {message.width}x{message.height} {message.encoding} image with a step of "
            f"{message.step} cannot be {len(data)} bytes long."
        )
    shape = (message.height, message.width, channel_count)
    strides = (message.step, pixel_bytes, dtype.itemsize)
    return np.ndarray(shape, dtype, data, strides=strides)


def _decompress_image(data: NDArray[np.uint8], flags: int, format_name: str) -> NDArray[Any]:
    image = cv2.imdecode(data, flags) if len(data) else None
    if image is None:
        raise SensorDataError(f"A compressed image of format {format_name!r} could not be decoded.")
    check_image_size(image.shape[1], image.shape[0])
    return image


def decode_color(message: Any) -> NDArray[np.uint8]:
    """Decode `message` to (H, W, 3) RGB."""
    if hasattr(message, "format"):
        bgr = _decompress_image(
            np.frombuffer(message.data, np.uint8), cv2.IMREAD_COLOR, message.format
        )
        return np.ascontiguousarray(
            bgr if message.format.endswith("compressed rgb8") else bgr[..., ::-1]
        )
    if message.encoding.lower() not in _COLOR_ENCODINGS:
        raise SensorDataError(
            f"Color is encoded as {message.encoding!r}. Use one of {', '.join(_COLOR_ENCODINGS)}."
        )
    check_image_size(message.width, message.height)
    channel_count, conversion = _COLOR_ENCODINGS[message.encoding.lower()]
    image = np.ascontiguousarray(get_pixel_array(message, "u1", channel_count))
    return image if conversion is None else np.asarray(cv2.cvtColor(image, conversion), np.uint8)


def decode_depth(message: Any) -> NDArray[np.float32]:
    """Decode `message` to (H, W) meters, with NaN where there is no measurement."""
    if hasattr(message, "format"):
        raw = _decompress_depth(message)
    elif message.encoding.lower() in _DEPTH_ENCODINGS:
        check_image_size(message.width, message.height)
        raw = get_pixel_array(message, _DEPTH_ENCODINGS[message.encoding.lower()], 1)[..., 0]
    else:
        raise SensorDataError(f"Depth is encoded as {message.encoding!r}. Use 16UC1 or 32FC1.")
    depth_m = raw.astype(np.float32)
    if raw.dtype.kind == "u":
        depth_m /= 1000
    depth_m[~((depth_m > 0) & (depth_m < _MAX_DEPTH_M))] = np.nan
    return depth_m


def _decompress_depth(message: Any) -> NDArray[Any]:
    data = np.frombuffer(message.data, np.uint8)
    if not is_depth_image(message) or len(data) <= _DEPTH_HEADER.size:
        raise SensorDataError(
            f"Depth in format {message.format!r} cannot be read. Use its /compressedDepth topic."
        )
    _, quantization_a, quantization_b = _DEPTH_HEADER.unpack_from(data.data)
    payload = data[_DEPTH_HEADER.size :]
    if message.format.lower().endswith("rvl"):
        from eqa_nav.sensors.rvl import decode_rvl  # Lazy: most nodes do not need numba.

        raw = decode_rvl(payload)
    else:
        raw = _decompress_image(payload, cv2.IMREAD_UNCHANGED, message.format)
    if raw.dtype != np.uint16 or raw.ndim != 2:
        raise SensorDataError(
            f"Depth in format {message.format!r} is not a single-channel 16-bit image."
        )
    if message.format.lower().startswith("32fc1"):
        return np.divide(
            quantization_a,
            raw - np.float32(quantization_b),
            out=np.zeros(raw.shape, np.float32),
            where=raw > 0,
        )
    return raw
