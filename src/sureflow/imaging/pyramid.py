"""A pair of frames as 8-bit grey images of halving size, each with a border of repeated pixels."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow.imaging.tone import LUMA, Tone
from sureflow.jit import inline, kernel
from sureflow.simd import (
    Lanes,
    cast,
    clamp,
    full,
    load,
    load_clipped,
    store,
    to_float,
    view,
    where,
)
from sureflow.threads import Crew, band_rows, bands_of

Bytes: TypeAlias = NDArray[np.uint8]

BORDER = 16  # px on each side, and more on the right up to a whole number of vectors
_BAND = 32  # rows


class Level(NamedTuple):
    """Pixel (x, y) of frame `side` is `pixels[side, BORDER + y, BORDER + x]`."""

    pixels: Bytes
    height: int
    width: int


def padded_shape(height: int, width: int) -> tuple[int, int, int]:
    """The shape of a level's `pixels`."""
    return 2, height + 2 * BORDER, -(-width // 32) * 32 + 2 * BORDER


@kernel
def quantise(crew: Crew, rows: NDArray[Any], tone: Tone, level: Level, side: int) -> None:
    """Fill one side of the finest level from a frame, given as (H, W * channels)."""
    image, channels = level.pixels[side], rows.shape[1] // level.width
    for band in bands_of(crew, level.height, _BAND):
        for y in band_rows(band, level.height, _BAND):
            for x in range(0, level.width, 16):
                value = (_grey(rows, y, x, channels) - tone.centre) * tone.scale
                grey = _compress(cast(value, np.float32)) * tone.levels + (tone.base + 0.5)
                whole = cast(clamp(grey, 0, 255), np.int32)
                store(image, (BORDER + y, BORDER + x), cast(whole, np.uint8))
            extend_row(image, y, level.height, level.width)


@inline
def _grey(rows: NDArray[Any], y: int, x: int, channels: int) -> Lanes:
    if channels == 1:
        return to_float(load_clipped(rows, (y, x), 16))
    if channels == 3:
        rgb = load_clipped(rows, (y, 3 * x), 48)
        red, green, blue = rgb[0::3], rgb[1::3], rgb[2::3]
    else:
        rgba = load_clipped(rows, (y, 4 * x), 64)
        red, green, blue = rgba[0::4], rgba[1::4], rgba[2::4]
    middle = to_float(green)  # differences from green keep a grey pixel's value exactly
    return middle + (to_float(red) - middle) * LUMA[0] + (to_float(blue) - middle) * LUMA[2]


@inline
def _compress(value: Lanes) -> Lanes:
    """The curve of `Tone`. A float's bits, read as an integer, are a piecewise straight log2."""
    size = cast(view(abs(value) + 1, np.int32) - (127 << 23), np.float32) * 2.0**-23
    return where(value < 0, -size, size)


@kernel
def halve(crew: Crew, fine: Level, coarse: Level) -> None:
    """Filter by (1, 3, 3, 1) / 8 each way and keep every second pixel."""
    for band in bands_of(crew, coarse.height, _BAND):
        for side in range(2):
            source, target = fine.pixels[side], coarse.pixels[side]
            for y in band_rows(band, coarse.height, _BAND):
                top = BORDER + 2 * y - 1
                for x in range(0, coarse.width, 16):
                    left = BORDER + 2 * x - 1
                    outer = _halved_row(source, top, left) + _halved_row(source, top + 3, left)
                    inner = _halved_row(source, top + 1, left) + _halved_row(source, top + 2, left)
                    mean = (outer + inner * 3 + 32) >> 6
                    store(target, (BORDER + y, BORDER + x), cast(mean, np.uint8))
                extend_row(target, y, coarse.height, coarse.width)


@inline
def _halved_row(image: Bytes, y: int, x: int) -> Lanes:
    left = view(load(image, (y, x), 32), np.uint16)
    right = view(load(image, (y, x + 2), 32), np.uint16)
    return (left & 255) + (right >> 8) + ((left >> 8) + (right & 255)) * 3


@inline
def extend_row(image: Bytes, y: int, height: int, width: int) -> None:
    """Repeat a finished row's end pixels into the border, and the first or last row beyond."""
    row, pitch = BORDER + y, image.shape[1]
    store(image, (row, 0), full(image[row, BORDER], np.uint8, 16))
    last = full(image[row, BORDER + width - 1], np.uint8, 16)
    for x in range(BORDER + width, pitch, 16):
        store(image, (row, min(x, pitch - 16)), last)
    if y == 0 or y == height - 1:
        for beyond in range(0 if y == 0 else row, row + 1 + (BORDER if y == height - 1 else 0)):
            for x in range(0, pitch, 32):
                store(image, (beyond, x), load(image, (row, x), 32))
