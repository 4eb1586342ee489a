"""Classifies the color of a set of pixels as one of the eleven basic English terms, or beige."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor
from scipy.special import softmax

# sRGB samples of each color in indoor photographs. Model-labelled.
_REFERENCE_COLORS = {
    "black": "050505 141414 222224 2e2e2e 1c1e26 38383a",
    "gray": "505052 666666 7c7c7e 909092 a2a2a2 6c747c 84807a",
    "white": "c4c4c4 dcdcdc f4f4f4 d8d4ca f0eadc ccd2d8",
    "beige": "dcc8a8 e8d8c0 c8b498 f0dcbc d4c0ac",
    "red": "c81e1e a01c1c 781418 d83c34 5c1418 a83434 8c2030 882c40",
    "orange": "f08018 dc6c14 f49838 e86428 c86414",
    "yellow": "f0d820 dcbc28 f4e468 c8ac20 e4d47c b8a028",
    "green": "28a038 1c6428 70b848 587830 8cbc8c 203c20 486848 2c8060 a0c878 343c24",
    "blue": "2050c8 18285c 4888d0 90b8e0 305c8c 141c3c 48a8c8 28707c 5c7ca4 2c4490",
    "purple": "7030a0 481c68 9868c0 682868 b094d0 684088",
    "pink": "f090b0 e85c98 f0b8c8 d07890 d83888 c898a4",
    "brown": (
        "784824 503018 986838 b08858 38241a 885030 c4a070 6c5038 a86c30 5c3428 24180e 4c3e34 705c4c"
    ),
}
COLORS = tuple(_REFERENCE_COLORS)
_SOFTMAX_TEMPERATURE = 3.0  # In Lab units.
_MAX_SAMPLE_COUNT = 150
_MAX_MATERIAL_COUNT = 4
_WHITE_LEVEL = 215  # Intensity, of 255, to which the highlights are scaled.
_HIGHLIGHT_PERCENTILE = 97
_MAX_EXPOSURE_GAIN = 1.5
_LIGHTNESS_SCALE = 0.7  # These three define the space in which palette distances are measured.
_CHROMA_SCALE = 1.8
_CHROMA_COMPRESSION = 15
_CHROMATICITY_SIGMA = 0.13  # Variation within one material.
_LOG_LIGHTNESS_SIGMA = 0.3
_MIN_FOREGROUND_WEIGHT = 0.25  # Weight of a pixel that matches the background.
_MIN_MATERIAL_SIMILARITY = 0.3  # Needed to join a material's cluster.


def _rgb_to_lab(rgb: NDArray[np.floating]) -> NDArray[np.float32]:
    """Convert `rgb`, (N, 3) sRGB values from 0 to 1, to Lab."""
    return cv2.cvtColor(rgb.astype(np.float32)[None], cv2.COLOR_RGB2Lab)[0].astype(np.float32)


def _compress_lab(lab: NDArray[np.float32]) -> NDArray[np.float32]:
    """Compress lightness and high chroma, which vary with illumination more than hue does."""
    chroma = np.hypot(lab[:, 1], lab[:, 2])[:, None]
    return np.hstack(
        [
            _LIGHTNESS_SCALE * lab[:, :1],
            lab[:, 1:] * _CHROMA_SCALE / np.sqrt(1 + chroma / _CHROMA_COMPRESSION),
        ]
    )


_HEX_CODES = [codes.split() for codes in _REFERENCE_COLORS.values()]
_PALETTE = _compress_lab(
    _rgb_to_lab(
        np.array([ImageColor.getrgb(f"#{code}") for codes in _HEX_CODES for code in codes]) / 255
    )
)
_PALETTE_OFFSETS = np.cumsum([0, *map(len, _HEX_CODES[:-1])])


def compute_exposure_gain(image: NDArray[np.uint8]) -> float:
    """Return the factor that scales the brightest surfaces of a dim `image` up to white."""
    return float(
        np.clip(
            _WHITE_LEVEL
            / max(np.percentile(image[::8, ::8].max(axis=2), _HIGHLIGHT_PERCENTILE), 1),
            1.0,
            _MAX_EXPOSURE_GAIN,
        )
    )


def _compute_material_similarity(
    lab_a: NDArray[np.float32], lab_b: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Score from 0 to 1 whether each pair of Lab colors is one material under different light."""
    lab_a, lab_b = (
        np.hstack(
            [
                lab[:, 1:] / (lab[:, :1] + 16) / _CHROMATICITY_SIGMA,
                np.log(lab[:, :1] + 16) / _LOG_LIGHTNESS_SIGMA,
            ]
        )
        for lab in (lab_a, lab_b)
    )
    return np.exp(
        lab_a @ lab_b.T - 0.5 * (lab_a**2).sum(axis=1)[:, None] - 0.5 * (lab_b**2).sum(axis=1)
    )


def compute_color_fractions(
    pixels: NDArray[np.uint8],
    weights: NDArray[np.floating],
    background_pixels: NDArray[np.uint8],
    gain: float,
) -> NDArray[np.float64]:
    """Return the fraction of an object that has each of `COLORS`.

    `pixels` (N, 3) and `background_pixels` (M, 3) are RGB samples on and around the object,
    `weights` is (N,), and `gain` is the exposure gain.

    The pixels are clustered into a few materials, each classified by its brighter pixels. A
    material that also surrounds the object has less weight, since it may be background.
    """
    stride = len(pixels) // _MAX_SAMPLE_COUNT + 1
    lab, background_lab = (
        _rgb_to_lab(np.minimum(rgb * (gain / 255), 1))
        for rgb in (pixels[::stride], background_pixels)
    )
    similarity = _compute_material_similarity(lab, lab)
    foreground_similarity = similarity.mean(axis=1)
    weights = weights[::stride] * (
        _MIN_FOREGROUND_WEIGHT
        + foreground_similarity
        / (
            foreground_similarity
            + 2 * _compute_material_similarity(lab, background_lab).mean(axis=1)
        )
    )
    fractions = np.full(len(COLORS), 1e-9)
    for _ in range(_MAX_MATERIAL_COUNT):
        members = np.flatnonzero(
            (similarity[(similarity @ weights).argmax()] > _MIN_MATERIAL_SIMILARITY) & (weights > 0)
        )
        if not len(members):
            break
        members = members[np.argsort(lab[members, 0])]
        lit_indices = members[len(members) // 2 : len(members) * 9 // 10 + 1]
        distances = np.linalg.norm(
            _PALETTE - _compress_lab(lab[lit_indices].mean(axis=0, keepdims=True)), axis=1
        )
        fractions += weights[members].sum() * softmax(
            -np.minimum.reduceat(distances, _PALETTE_OFFSETS) / _SOFTMAX_TEMPERATURE
        )
        weights[members] = 0
    return fractions / fractions.sum()
