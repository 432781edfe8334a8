"""What patches are compared by: compressed gradients, which lighting changes little."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import (
    Lanes,
    cast,
    clamp,
    lane_numbers,
    load,
    patch_differences,
    store,
    view,
)
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.engine.layout import MARGIN, REACH, column_numbers, patch_offsets
from sureflow.imaging.level import BORDER, Bytes, Level

_BAND = 32


def features_shape(level: Level) -> tuple[int, int, int]:
    """As the level's pixels, with two bytes for each: the x and y gradients."""
    sides, rows, pitch = level.pixels.shape
    return sides, rows, 2 * pitch


@kernel
def describe(crew: Crew, level: Level, features: Bytes, first_side: int, knee: int) -> None:
    """Fill `features` from Sobel gradients, eight times as steep below `knee` as above."""
    rows = level.height + 2 * REACH
    for band in bands_of(crew, rows, _BAND):
        for side in range(first_side, 2):
            image = level.pixels[side]
            for row in band_rows(band, rows, _BAND):
                y = row + BORDER - REACH
                for x in range(BORDER - REACH, image.shape[1] - REACH, 16):
                    falling = _grey(image, y + 1, x + 1) - _grey(image, y - 1, x - 1)
                    rising = _grey(image, y - 1, x + 1) - _grey(image, y + 1, x - 1)
                    across = _grey(image, y, x + 1) - _grey(image, y, x - 1)
                    down = _grey(image, y + 1, x) - _grey(image, y - 1, x)
                    along_x = _compress(2 * across + falling + rising, knee)
                    along_y = _compress(2 * down + falling - rising, knee)
                    store(features, (side, y, 2 * x), view(along_x | along_y << 8, np.uint8))


@inline
def _grey(image: Bytes, y: int, x: int) -> Lanes:
    return cast(load(image, (y, x), 16), np.int16)


@inline
def _compress(gradient: Lanes, knee: int) -> Lanes:
    return clamp(2 * clamp(gradient, -knee, knee) + (gradient >> 2) + 128, 0, 255)


@inline
def shift_cost(
    level: Level, features: Bytes, side: int, y: int, x: int, u: Lanes, v: Lanes
) -> Lanes:
    """The sum of differences over the 8x8 patches of a group of 4 px cells, at whole shifts.

    Every second row is enough, since each feature spans three.
    """
    left, top = column_numbers(x) * 4 - 2, 4 * y - 2 + (y & 1)
    first = ((side * features.shape[1] + BORDER + top) * level.pixels.shape[2] + BORDER - 2) * 2
    ours = lane_numbers() * 8 + (first + 8 * (x - MARGIN))
    theirs = 2 * patch_offsets(level, 1 - side, left + u, v + top)
    return cast(patch_differences(features, ours, theirs, 2 * features.shape[2], 4, 16), np.float32)
