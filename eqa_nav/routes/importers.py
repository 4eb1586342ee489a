"""Creates a route from an image directory or a bag."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from eqa_nav.errors import EqaNavError, InputFileError, SensorDataError
from eqa_nav.routes.recorder import RouteRecorder
from eqa_nav.routes.route import MAX_ROUTE_FRAMES, Route, read_image
from eqa_nav.routes.writer import RouteWriter
from eqa_nav.sensors.bag import BagReader
from eqa_nav.sensors.synchronizer import MAX_FRAME_SIDE_PX, FrameSynchronizer
from eqa_nav.sensors.transform_buffer import TransformBuffer

ROUTE_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm")


def _get_natural_sort_key(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    # Timestamps such as 12.25 and 12.5 sort as decimal numbers, not as version numbers.
    if len(parts) >= 5 and parts[-3] == "." and not parts[-1]:
        parts[-2] = parts[-2].ljust(12, "0")
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def list_images(image_directory: Path) -> list[Path]:
    """List the images in natural order (`9.png` before `10.png`), skipping hidden files."""
    try:
        paths = [
            path
            for path in image_directory.expanduser().iterdir()
            if path.suffix.lower() in ROUTE_IMAGE_SUFFIXES and not path.name.startswith(".")
        ]
    except OSError as error:
        raise InputFileError(
            f"The directory {image_directory} cannot be read: {error.strerror}."
        ) from None
    if not paths:
        raise InputFileError(
            f"The directory {image_directory} contains no images "
            f"({', '.join(ROUTE_IMAGE_SUFFIXES)})."
        )
    if len(paths) > MAX_ROUTE_FRAMES:
        raise InputFileError(
            f"{image_directory} has {len(paths)} images; the maximum for a route is "
            f"{MAX_ROUTE_FRAMES}."
        )
    return sorted(paths, key=_get_natural_sort_key)


@contextmanager
def _discard_on_error(writer: RouteWriter) -> Iterator[None]:
    try:
        yield
    except EqaNavError:
        writer.discard_route()
        raise


def import_images(
    image_directory: Path, writer: RouteWriter, progress_callback: Callable[[], object]
) -> Route:
    """Import every image as a frame. The route has no depth."""
    paths = list_images(image_directory)
    size = None
    with _discard_on_error(writer):
        for path in paths:
            image = read_image(path)
            size = size or image.size
            if image.size != size:
                raise InputFileError(
                    f"The images differ in size: {paths[0].name} is {size[0]}x{size[1]}, and "
                    f"{path.name} is {image.width}x{image.height}."
                )
            if image.mode.startswith(("I", "F")):
                raise InputFileError(
                    f"{path} has mode {image.mode}: over 8 bits per pixel, like depth. "
                    "Use color images."
                )
            downscaled = image.convert("RGB").reduce(math.ceil(max(size) / MAX_FRAME_SIDE_PX))
            writer.add_color(np.asarray(downscaled))
            progress_callback()
        return writer.finish_route()


def import_bag(
    bag: BagReader, writer: RouteWriter, progress_callback: Callable[[], object]
) -> Route:
    """Record a route from `bag`, selecting frames as for a live robot."""
    transform_buffer = TransformBuffer()
    recorder = RouteRecorder(writer)
    synchronizer = FrameSynchronizer(bag.topic_config, transform_buffer)

    def record_captures(flush: bool) -> None:
        for capture in synchronizer.pop_captures(flush):
            recorder.add_reading(capture.base, capture.register_frame)
            progress_callback()

    with _discard_on_error(writer):
        for topic, _, message in bag.read_camera_messages(transform_buffer):
            synchronizer.add_message(topic, message)
            record_captures(flush=False)
        record_captures(flush=True)
        if not writer.frame_count:
            raise SensorDataError(f"No frame of the bag can be used. {synchronizer.fault}")
        return recorder.finish_route()
