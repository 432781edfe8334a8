"""Turn each patch's 4x4 constraint lines into a sub-pixel mean and the shape of its precision.

Every pixel gives a line Ex u + Ey v + Et = 0 (Schunck's eq. 1). Their product as fuzzy lines
(Zelek's eq. 7) is a Gaussian: a peak at a corner, a ridge along an edge, flat on a blank wall.

Nothing is interpolated. The frames are compared at the nearest whole-pixel shift, with gradients
from their mean and the filter pair (1, 4, 1) / 6 and (-1, 0, 1) / 2, exact to fourth order.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import (
    Lanes,
    cast,
    clamp,
    full,
    gather_words,
    interleave,
    join,
    load,
    maximum,
    rint,
    store,
    view,
)
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.engine.layout import (
    ENERGY,
    GREY,
    MARGIN,
    MEAN,
    RESIDUAL,
    SHAPE,
    USABLE,
    Grid,
    centres,
    groups,
    load_vector,
    patch_offsets,
    room,
    seal,
    store_vector,
)
from sureflow.flow import Floats
from sureflow.imaging.level import BORDER, Bytes, Level

_BAND = 4  # rows of cells
_LINES = 16
# What the filters multiply Ex and Ey by, and Et.
_SPACE, _TIME = 24, 36


class MeasureWeights(NamedTuple):
    lighting: float
    """Share of a patch's change in mean brightness that is put down to lighting."""
    damping: float
    """Holds the step back along an edge, as a share of the patch's energy."""
    noise: float
    """Holds it back on a blank wall, in squared grey levels."""
    stride: float
    """The longest step in px."""


@kernel
def measure(
    crew: Crew, level: Level, grid: Grid, sides: int, start: int, weights: MeasureWeights
) -> None:
    """Measure each cell near the vector in plane `start`. Cells are 2 or 4 px."""
    rows = grid.planes.shape[1]
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells, ours, theirs = grid.planes[side], level.pixels[side], level.pixels[1 - side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    u, v = load_vector(cells, y, start, x)
                    u, v = rint(u), rint(v)
                    centre_x, centre_y = centres(grid, y, x)
                    landing = patch_offsets(level, 0, centre_x + u - 2.5, centre_y + v - 2.5)
                    corner = BORDER + grid.step // 2 - 3
                    row, column = corner + y * grid.step, corner + (x - MARGIN) * grid.step
                    sums = _sum_lines(ours, row, column, grid.step, theirs, landing)
                    _fit(sums, u, v, weights, cells, y, x)
                    store(cells, (y, GREY, x), centre_grey(ours, row + 2, column + 2, grid.step))
                    seen = clamp(room(level, centre_x + u, centre_y + v), 0, 1)
                    store(cells, (y, USABLE, x), seen)
                seal(cells, y, MEAN, USABLE, grid.columns)


@inline
def _words(image: Bytes, row: int, column: int, step: int) -> Lanes:
    """Four pixels in each lane, for eight cells `step` px apart."""
    if step == 4:
        return view(load(image, (row, column), 32), np.uint32)
    pairs = view(load(image, (row, column), 16), np.uint16)
    return view(interleave(pairs, view(load(image, (row, column + 2), 16), np.uint16)), np.uint32)


@inline
def centre_grey(image: Bytes, row: int, column: int, step: int) -> Lanes:
    """The mean of 2x2 pixels from (column, row), for eight cells `step` px apart."""
    upper, lower = _words(image, row, column, step), _words(image, row + 1, column, step)
    total = (upper & 255) + (upper >> 8 & 255) + (lower & 255) + (lower >> 8 & 255)
    return cast(view(total, np.int32), np.float32) * 0.25


@inline
def _filter_row(
    ours: Bytes, row: int, column: int, step: int, theirs: Bytes, landing: Lanes, down: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Along a row of 6 px: the slope and smoothing of the frames' sum, and their smoothed change.

    A 32-bit lane holds two of a cell's pixels: 1 and 3 in the first eight lanes, then 2 and 4.
    """
    words = gather_words(theirs, (down, 0), landing)
    before = join(
        _words(ours, row + down, column, step), _words(ours, row + down, column + 2, step)
    )
    after = join(cast(words, np.uint32), cast(words >> 16, np.uint32))
    even, their_even = view(before & 0xFF00FF, np.int16), view(after & 0xFF00FF, np.int16)
    odd, their_odd = view(before >> 8 & 0xFF00FF, np.int16), view(after >> 8 & 0xFF00FF, np.int16)
    left, middle, right = _neighbours(their_even + even, their_odd + odd)
    change_left, change, change_right = _neighbours(their_even - even, their_odd - odd)
    return right - left, left + 4 * middle + right, change_left + 4 * change + change_right


@inline
def _neighbours(even: Lanes, odd: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Pixels 0 2 1 3, 1 3 2 4 and 2 4 3 5, from pixels 0 2 2 4 and 1 3 3 5."""
    return join(even[:16], odd[:16]), join(odd[:16], even[16:]), join(even[16:], odd[16:])


@inline
def _dot(one: Lanes, other: Lanes) -> Lanes:
    """For each cell, the sum of products over its four pixels in a row."""
    first = cast(one[:16], np.int32) * cast(other[:16], np.int32)
    second = cast(one[16:], np.int32) * cast(other[16:], np.int32)
    return (first[0::2] + first[1::2]) + (second[0::2] + second[1::2])


@inline
def _sum_lines(
    ours: Bytes, row: int, column: int, step: int, theirs: Bytes, landing: Lanes
) -> tuple[Lanes, ...]:
    """The sums of Ex, Ey and Et over each patch, and of their products."""
    xx = xy = yy = xt = yt = tt = full(0, np.int32)
    sum_x = sum_y = sum_t = full(0, np.int16, 32)
    slope0, sum0, change0 = slope1, sum1, change1 = sum_x, sum_x, sum_x
    for down in range(6):
        slope2, sum2, change2 = _filter_row(ours, row, column, step, theirs, landing, down)
        if down >= 2:
            ex, ey, et = slope0 + 4 * slope1 + slope2, sum2 - sum0, change0 + 4 * change1 + change2
            xx, xy, yy = xx + _dot(ex, ex), xy + _dot(ex, ey), yy + _dot(ey, ey)
            xt, yt, tt = xt + _dot(ex, et), yt + _dot(ey, et), tt + _dot(et, et)
            sum_x, sum_y, sum_t = sum_x + ex, sum_y + ey, sum_t + (et >> 1)  # halved to fit
        slope0, sum0, change0, slope1, sum1, change1 = slope1, sum1, change1, slope2, sum2, change2
    one = full(1, np.int16, 32)
    return xx, xy, yy, xt, yt, tt, _dot(sum_x, one), _dot(sum_y, one), _dot(sum_t, one + 1)


@inline
def _fit(
    sums: tuple[Lanes, ...],
    u: Lanes,
    v: Lanes,
    weights: MeasureWeights,
    cells: Floats,
    y: int,
    x: int,
) -> None:
    sum_x, sum_y = cast(sums[6], np.float32), cast(sums[7], np.float32)
    sum_t, share = cast(sums[8], np.float32), weights.lighting / _LINES
    xx = (cast(sums[0], np.float32) - sum_x * sum_x * share) * (1 / (_LINES * _SPACE * _SPACE))
    xy = (cast(sums[1], np.float32) - sum_x * sum_y * share) * (1 / (_LINES * _SPACE * _SPACE))
    yy = (cast(sums[2], np.float32) - sum_y * sum_y * share) * (1 / (_LINES * _SPACE * _SPACE))
    xt = (cast(sums[3], np.float32) - sum_x * sum_t * share) * (1 / (_LINES * _SPACE * _TIME))
    yt = (cast(sums[4], np.float32) - sum_y * sum_t * share) * (1 / (_LINES * _SPACE * _TIME))
    tt = (cast(sums[5], np.float32) - sum_t * sum_t * share) * (1 / (_LINES * _TIME * _TIME))

    energy = maximum(xx + yy, 0)
    ridge = energy * weights.damping + weights.noise
    inverse = 1 / ((xx + ridge) * (yy + ridge) - xy * xy)
    du = clamp((xy * yt - (yy + ridge) * xt) * inverse, -weights.stride, weights.stride)
    dv = clamp((xy * xt - (xx + ridge) * yt) * inverse, -weights.stride, weights.stride)
    residual = tt + du * (2 * xt + du * xx + 2 * dv * xy) + dv * (2 * yt + dv * yy)
    per_energy = 1 / (energy + 2 * ridge)
    store_vector(cells, y, MEAN, x, u + du, v + dv)
    store_vector(cells, y, SHAPE, x, (xx + ridge) * per_energy, xy * per_energy)
    store(cells, (y, ENERGY, x), energy)
    store(cells, (y, RESIDUAL, x), maximum(residual, 0))
