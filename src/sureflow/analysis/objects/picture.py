"""A frame as the object tracker sees it: grey pixels, and each cell's colour and texture."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, cast, clamp, full, load_clipped, store, to_float
from sureflow._runtime.threads import Crew, run
from sureflow.analysis.objects.cells import CELL, grid_shape, patch, rows_of, total
from sureflow.flow import Bools, Floats
from sureflow.imaging.filters import blur_step
from sureflow.imaging.planes import WIDE, Planes, columns, new_planes, put, seal

WHITE = 255.0  # the grey level of the brightest thing of late; the darkest has 0
POOLING = 0.8  # cells: the deviation of the window over which texture and mismatch are taken
BLANK = 1.5  # grey levels of texture that compression can hold still or drag along

_SAMPLES = 1024
_SPECKS = 4  # of them at each end, which may be hot or dead pixels
_LEAST_STEPS = 200  # of an integer type from black to white, lest rounding pass for texture
_MOST_GAIN = 6  # times the frame's own range, that the levels may span
_GLARE = 16 * WHITE  # further from the range than this, a value is cut off
_BLUR = 0.7  # px, against noise


class Levels(NamedTuple):
    """The values of the frames that count as black and white."""

    black: float
    white: float

    @property
    def scale(self) -> float:
        return WHITE / (self.white - self.black or 1)

    @property
    def zero(self) -> float:
        """The grey level of no light, which a change of exposure leaves as it is."""
        return -self.black * self.scale if self.black >= 0 else -WHITE


class Picture(NamedTuple):
    """All in grey levels."""

    levels: Levels
    grey: Planes
    """For each pixel, slightly blurred."""
    colour: Planes
    """Each cell's red, green and blue."""
    texture: Planes
    """The deviation of the grey within and around each cell."""


class Exposure(NamedTuple):
    """What turns earlier grey levels into this frame's: a gain and an offset for each colour."""

    gain: Floats
    offset: Floats


def read_picture(
    pixels: NDArray[Any], valid: Bools | None, levels: Levels | None, threads: int
) -> Picture:
    """From a checked frame. The earlier frames' `levels` widen to hold its values."""
    shape, cells = (pixels.shape[0], pixels.shape[1]), grid_shape(pixels.shape)
    levels = _widened(levels, pixels, valid)
    picture = Picture(levels, new_planes(1, shape), new_planes(3, cells), new_planes(1, cells))
    sharp, deviations = new_planes(1, shape), new_planes(1, cells)
    rows = pixels.reshape(len(pixels), -1)
    steps = [
        (_convert, rows, levels.black, levels.scale, sharp, picture.colour),
        blur_step(sharp, picture.grey, _BLUR, threads),
        (_measure_texture, picture.grey, deviations),
        blur_step(deviations, picture.texture, POOLING, threads),
    ]
    run(steps, threads)
    return picture


def exposure_change(before: Floats, then: Levels, after: Floats, now: Levels) -> Exposure:
    """From the (3, N) colours of the same places at two times; few of them need be right."""
    gain = np.full(3, now.scale / then.scale, np.float32)
    offset = (then.black - now.black) * now.scale
    if before.size:
        lit = before * gain[0] + (offset - now.zero)
        ratios = (abs(after - now.zero) + 1) / (abs(lit) + 1)
        light = np.partition(ratios, ratios.shape[1] // 2)[:, ratios.shape[1] // 2]
    else:
        light = np.ones(3, np.float32)
    return Exposure(gain * light, np.float32(offset - now.zero) * light + np.float32(now.zero))


def _widened(levels: Levels | None, pixels: NDArray[Any], valid: Bools | None) -> Levels:
    step = max(math.isqrt(pixels.shape[0] * pixels.shape[1] // _SAMPLES), 1)
    some = pixels[::step, ::step, :3]
    some = some if valid is None else some[valid[::step, ::step]]
    values = np.sort(some, axis=None, kind="stable")  # a radix sort, for bytes
    specks = _SPECKS * len(values) // _SAMPLES
    black, white = (float(values[specks]), float(values[~specks])) if len(values) else (0.0, 0.0)
    if pixels.dtype.kind != "f":
        white = max(white, black + min(_LEAST_STEPS, _MOST_GAIN * (white - black)))
    if levels:
        wide = Levels(min(black, levels.black), max(white, levels.white))
        if wide.white - wide.black <= _MOST_GAIN * (white - black):  # else a flash would blind it
            return wide
    return Levels(black, white)


@kernel
def _convert(
    crew: Crew, rows: NDArray[Any], black: float, scale: float, grey: Planes, colour: Planes
) -> None:
    height, last = len(rows), colour.values.shape[1] - 1
    channels = rows.shape[1] // grey.width
    for row in rows_of(crew, colour):
        top = row * CELL
        for x in columns(grey):
            reds = greens = blues = full(0, np.float32, WIDE)
            for y in range(top, height if row == last else top + CELL):
                red, green, blue = _read_colours(rows, y, x, channels, black, scale)
                put(grey, 0, y, x, (red + green + blue) * (1 / 3))
                if y < top + CELL:
                    reds, greens, blues = reds + red, greens + green, blues + blue
            for k, sums in enumerate((reds, greens, blues)):
                means = (sums[0::4] + sums[1::4] + sums[2::4] + sums[3::4]) * (1 / CELL**2)
                store(colour.values, (k, row, WIDE + x // CELL), means)
        for y in range(top, height if row == last else top + CELL):
            seal(grey, 0, y)
        for k in range(3):
            seal(colour, k, row)


@inline
def _read_colours(
    rows: NDArray[Any], y: int, x: int, channels: int, black: float, scale: float
) -> tuple[Lanes, Lanes, Lanes]:
    if channels == 1:
        red = green = blue = load_clipped(rows, (y, x), 16)
    elif channels == 3:
        rgb = load_clipped(rows, (y, 3 * x), 48)
        red, green, blue = rgb[0::3], rgb[1::3], rgb[2::3]
    else:
        rgba = load_clipped(rows, (y, 4 * x), 64)
        red, green, blue = rgba[0::4], rgba[1::4], rgba[2::4]
    return level(red, black, scale), level(green, black, scale), level(blue, black, scale)


@inline
def level(values: Lanes, black: float, scale: float) -> Lanes:
    """A frame's values as grey levels."""
    return cast(clamp((to_float(values) - black) * scale, -_GLARE, _GLARE), np.float32)


@kernel
def _measure_texture(crew: Crew, grey: Planes, out: Planes) -> None:
    for row in rows_of(crew, out):
        for column in range(out.width):
            out.values[0, row, WIDE + column] = spread(patch(grey, row * CELL, column * CELL), 0.0)
        seal(out, 0, row)


@inline
def spread(values: Lanes, shading: float) -> float:
    """The root mean square, in which the mean has only the weight `shading`."""
    mean, square = total(values) / CELL**2, total(values * values) / CELL**2
    return math.sqrt(max(square - (1 - shading) * mean * mean, 0.0))
