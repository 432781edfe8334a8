"""Turn a frame of any type into 8-bit grey."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, cast, clamp, load_clipped, store, to_float, where
from sureflow._runtime.simd.rough import rough_log2
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.imaging.level import BORDER, Level, extend_row
from sureflow.imaging.tone import LUMA, Tone

_BAND = 32  # rows


@kernel
def quantise(crew: Crew, rows: NDArray[Any], tone: Tone, level: Level, side: int) -> None:
    """Fill one side of the finest level from a frame, given as (H, W * channels)."""
    image, channels = level.pixels[side], rows.shape[1] // level.width
    for band in bands_of(crew, level.height, _BAND):
        for y in band_rows(band, level.height, _BAND):
            if channels == 1:
                for x in range(0, level.width, 32):
                    grey = to_float(load_clipped(rows, (y, x), 32))
                    store(image, (BORDER + y, BORDER + x), _toned(grey, tone))
            else:
                for x in range(0, level.width, 16):
                    grey = _luma(rows, y, x, channels)
                    store(image, (BORDER + y, BORDER + x), _toned(grey, tone))
            extend_row(image, y, level.height, level.width)


@inline
def _luma(rows: NDArray[Any], y: int, x: int, channels: int) -> Lanes:
    if channels == 3:
        rgb = load_clipped(rows, (y, 3 * x), 48)
        red, green, blue = rgb[0::3], rgb[1::3], rgb[2::3]
    else:
        rgba = load_clipped(rows, (y, 4 * x), 64)
        red, green, blue = rgba[0::4], rgba[1::4], rgba[2::4]
    middle = to_float(green)  # differences from green keep a grey pixel's value exactly
    return middle + (to_float(red) - middle) * LUMA[0] + (to_float(blue) - middle) * LUMA[2]


@inline
def _toned(grey: Lanes, tone: Tone) -> Lanes:
    value = cast((grey - tone.centre) * tone.scale, np.float32)
    if tone.bends:
        size = rough_log2(abs(value) + 1)
        value = where(value < 0, -size, size)
    return cast(cast(clamp(value * tone.levels + (tone.base + 0.5), 0, 255), np.int32), np.uint8)
