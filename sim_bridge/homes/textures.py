"""Procedural textures. Floor and wall textures tile seamlessly."""

import colorsys
import random

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

FLOOR_TEXTURE_PERIOD_M = 2.4  # Distance after which a floor texture repeats.

_WOOD_COLORS = [(196, 160, 116), (168, 124, 82), (128, 90, 60), (208, 184, 148), (160, 144, 126)]
_TILE_COLORS = [(222, 220, 214), (200, 190, 172), (160, 162, 164), (186, 140, 112), (190, 204, 208)]
_CARPET_COLORS = [(190, 178, 158), (156, 156, 160), (140, 150, 164), (172, 160, 150)]
_WALL_COLORS = [
    (240, 238, 232), (236, 228, 210), (222, 222, 220), (208, 220, 228), (212, 222, 204),
    (238, 226, 190), (228, 212, 204), (216, 206, 192), (244, 242, 238),
]  # fmt: skip
_DARK_RUG_LEVEL = 60  # A rug darker than this gets a lighter pattern instead of a darker one.

Texture = NDArray[np.uint8]


def sample_wall_color(rng: random.Random) -> NDArray[np.float64]:
    """Sample a pale wall color, in sRGB from 0 to 1."""
    return np.array(rng.choice(_WALL_COLORS)) / 255


def generate_floor_texture(room_type: str, rng: random.Random) -> Texture:
    """Generate a floor texture that is typical of `room_type`."""
    match room_type:
        case "bathroom" | "laundry room":
            generators = [_generate_tiles]
        case "kitchen" | "hallway":
            generators = [_generate_tiles, _generate_planks]
        case "bedroom" | "office":
            generators = [_generate_planks, _generate_carpet]
        case _:
            generators = [_generate_planks]
    return rng.choice(generators)(rng)


def generate_rug_texture(rgb: ArrayLike, rng: random.Random) -> Texture:
    """Generate a border and a pattern in tones of `rgb` (sRGB from 0 to 1)."""
    y, x = np.abs(np.mgrid[-1:1:256j, -1:1:256j])
    edge = np.maximum(x, y)
    pattern = rng.choice([x + y, x, np.abs(x % 0.4 - 0.2) + np.abs(y % 0.4 - 0.2)])
    motif = np.where(edge > 0.78, (edge > 0.84) & (edge < 0.93), pattern * 5 % 1 < 0.25)
    color = np.asarray(rgb) * 255
    contrast = 18 if color.max() < _DARK_RUG_LEVEL else -0.16 * color
    return _apply_brightness(
        color + motif[..., None] * contrast, 1 + 0.035 * _generate_noise(256, 0.6, rng)
    )


def generate_landscape_texture(rng: random.Random) -> Texture:
    """Generate hills under a sky, for a picture."""
    hue = rng.random()
    sky = np.array(colorsys.hsv_to_rgb(rng.choice([0.08, 0.55, 0.6]), 0.5, 0.9)) * 255
    image = _generate_sky(sky, rng)
    cv2.circle(image, (rng.randrange(20, 108), rng.randrange(18, 44)), 9, (252, 236, 170), -1)
    for layer in range(4):
        rgb = colorsys.hsv_to_rgb((hue - 0.05 * layer) % 1, 0.3 + 0.1 * layer, 0.7 - 0.12 * layer)
        image[_generate_terrain_mask(52 + 18 * layer, 7, rng)] = np.array(rgb) * 255
    return _apply_brightness(image, 1 + 0.05 * _generate_noise(128, (0.7, 2), rng))


def generate_outdoor_texture(rng: random.Random) -> Texture:
    """Generate a bright sky and distant trees, for a window."""
    image = _generate_sky((186, 214, 246), rng)
    tree_mask = _generate_terrain_mask(92, 8, rng)
    image[tree_mask] = (
        np.array([150, 180, 136]) * (1 + 0.1 * _generate_noise(128, 1.5, rng))[..., None]
    )[tree_mask]
    return _apply_brightness(cv2.GaussianBlur(image, (0, 0), 1.0), np.ones((128, 128)))


def _generate_sky(zenith: ArrayLike, rng: random.Random) -> NDArray[np.float64]:
    haze = np.clip(
        np.linspace(0, 1.2, 128)[:, None] + 0.2 * _generate_noise(128, (4, 12), rng), 0, 1
    )
    return np.asarray(zenith) * (1 - haze[..., None]) + 246 * haze[..., None]


def _generate_terrain_mask(
    mean_row: float, amplitude_px: float, rng: random.Random
) -> NDArray[np.bool_]:
    return np.arange(128)[:, None] > mean_row + amplitude_px * _generate_noise(128, (0, 7), rng)[0]


def _generate_planks(rng: random.Random) -> Texture:
    brightness = 1 + 0.045 * _generate_noise(512, (0.6, 9), rng)
    width = rng.choice([16, 32, 32])
    for row in range(0, 512, width):
        strip = brightness[row : row + width]
        for column in (0, 256):
            strip[:, column : column + 256] *= rng.uniform(0.9, 1.08)
            strip[:, column] *= 0.72
        strip[0] *= 0.72
        strip[:] = np.roll(strip, rng.randrange(512), axis=1)
    return _apply_brightness(
        rng.choice(_WOOD_COLORS), brightness.T if rng.random() < 0.5 else brightness
    )


def _generate_tiles(rng: random.Random) -> Texture:
    brightness = 1 + 0.015 * _generate_noise(512, 2.5, rng)
    size_px = rng.choice([64, 64, 128])
    for row in range(0, 512, size_px):
        for column in range(0, 512, size_px):
            brightness[row : row + size_px, column : column + size_px] *= rng.uniform(0.96, 1.03)
    seams = np.arange(512) % size_px < 2
    brightness[seams] = brightness[:, seams] = 0.74
    return _apply_brightness(rng.choice(_TILE_COLORS), brightness)


def _generate_carpet(rng: random.Random) -> Texture:
    brightness = 1 + 0.04 * _generate_noise(512, 0.6, rng) + 0.012 * _generate_noise(512, 4, rng)
    return _apply_brightness(rng.choice(_CARPET_COLORS), brightness)


def _generate_noise(size_px: int, sigma_px: ArrayLike, rng: random.Random) -> NDArray[np.float64]:
    """Return a tileable square of `size_px`, blurred by `sigma_px`, with mean 0 and deviation 1."""
    white_noise = (
        np.frombuffer(rng.randbytes(size_px * size_px), np.uint8).reshape(size_px, size_px) - 127.5
    )
    smooth = ndimage.gaussian_filter(white_noise, sigma_px, mode="wrap", truncate=2.5)
    return smooth / smooth.std()


def _apply_brightness(rgb: ArrayLike, brightness: NDArray[np.float64]) -> Texture:
    image = np.clip(np.asarray(rgb) * brightness[..., None], 0, 255)
    return np.ascontiguousarray(image, np.uint8)
