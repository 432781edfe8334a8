"""The steps of a fit to one region's constraint lines, which a table holds a row each."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import NDArray

from sureflow._runtime.jit import inline, variable
from sureflow.analysis.algebra import Pair, Symmetric, along, inverted, sandwich, times
from sureflow.analysis.blurred import read_blurred
from sureflow.analysis.samples import Indices
from sureflow.flow import Doubles

STRIDE = 1.0  # px: the longest step
_EXACTNESS = 0.002  # px: what the blur's cut tails leave
_LEAST_INFORMATION = 0.02  # of what the slopes seem to hold, where noise is all that there is
_BLOCK, BLOCKS = 20, 4  # px along a side of the jackknife's blocks, and how many along a side
_UNSEEN = 1.25  # times the variance, since the weights too come from the noisy frames
_PRIOR_BLOCKS = 2  # what the residuals' own size is worth beside the scatter between blocks

# The table's columns. The first frame and the second have three each: the grey and its slopes.
X, Y, U, V, _CHANGE, _WEIGHT, COLUMNS = 0, 1, 2, 3, 4, 5, 12
OURS, THEIRS = variable(6), variable(9)


@inline
def read_lines(
    image: NDArray[Any], taps: Doubles, table: Doubles, patches: Indices, column: int, planar: bool
) -> None:
    """Fill `OURS` or `THEIRS` with the grey and its slopes, less what the lighting may give."""
    start, moved = 0, column == THEIRS
    for k, row in enumerate(table):
        x, y = row[X] + moved * row[U], row[Y] + moved * row[V]
        row[column], row[column + 1], row[column + 2] = read_blurred(image, taps, x, y)
        if k + 1 == len(table) or patches[k + 1] != patches[k]:
            _flatten(table[start : k + 1], column, planar)
            start = k + 1


@inline
def _flatten(patch: Doubles, first: int, planar: bool) -> None:
    """Take the mean, or the best plane, out of three columns."""
    x = y = xx = xy = yy = 0.0
    for row in patch:
        x, y = x + row[X], y + row[Y]
    x, y = x / len(patch), y / len(patch)
    for row in patch:
        dx, dy = row[X] - x, row[Y] - y
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    inverse = inverted((xx + 1, xy, yy + 1))
    for column in range(first, first + 3):
        mean = by_x = by_y = 0.0
        for row in patch:
            value = row[column]
            mean, by_x, by_y = (
                mean + value,
                by_x + value * (row[X] - x),
                by_y + value * (row[Y] - y),
            )
        mean, (by_x, by_y) = mean / len(patch), times(inverse, (planar * by_x, planar * by_y))
        for row in patch:
            row[column] -= mean + by_x * (row[X] - x) + by_y * (row[Y] - y)


@inline
def fit_bends(table: Doubles, planar: bool) -> tuple[tuple[Pair, Pair], float]:
    """The slopes of u and of v where there is texture, and how far the vectors stray from them."""
    usual = 1e-300
    for row in table:
        row[_WEIGHT] = row[OURS + 1] ** 2 + row[OURS + 2] ** 2
        usual += row[_WEIGHT] / len(table)
    mass = x = y = u = v = 0.0
    for row in table:
        weight = row[_WEIGHT] = row[_WEIGHT] / (row[_WEIGHT] + usual)
        mass, x, y = mass + weight, x + weight * row[X], y + weight * row[Y]
        u, v = u + weight * row[U], v + weight * row[V]
    x, y, u, v = x / mass, y / mass, u / mass, v / mass
    xx = xy = yy = ux = uy = vx = vy = stray = 0.0
    for row in table:
        wx, wy = row[_WEIGHT] * (row[X] - x), row[_WEIGHT] * (row[Y] - y)
        xx, xy, yy = xx + wx * (row[X] - x), xy + wx * (row[Y] - y), yy + wy * (row[Y] - y)
        ux, uy, vx, vy = ux + wx * row[U], uy + wy * row[U], vx + wx * row[V], vy + wy * row[V]
    inverse = inverted((xx + mass, xy, yy + mass))
    of_u, of_v = (
        times(inverse, (planar * ux, planar * uy)),
        times(inverse, (planar * vx, planar * vy)),
    )
    for row in table:
        dx, dy = row[X] - x, row[Y] - y
        stray += row[_WEIGHT] * abs(row[U] - u - of_u[0] * dx - of_u[1] * dy)
        stray += row[_WEIGHT] * abs(row[V] - v - of_v[0] * dx - of_v[1] * dy)
    return (of_u, of_v), stray / (2 * mass)


@inline
def weigh_lines(table: Doubles, spread: float) -> None:
    """Give the second frame the first's contrast, and fill in the change and Cauchy's weights.

    Where the vectors differ by `spread`, strong texture says no more about their mean than weak.
    """
    ours = theirs = scale = 0.0
    for row in table:
        ours, theirs = ours + row[OURS] ** 2, theirs + row[THEIRS] ** 2
    gain = math.sqrt(ours / theirs)
    for row in table:
        for column in range(THEIRS, THEIRS + 3):
            row[column] *= gain
        row[_CHANGE] = row[THEIRS] - row[OURS]
        slope = (abs(row[OURS + 1]) + abs(row[OURS + 2])) / 2
        scale += (abs(row[_CHANGE]) + _EXACTNESS * slope) / len(table)
    for row in table:
        x, y = _slope(row)
        variance = scale**2 + spread**2 * (x * x + y * y)
        row[_WEIGHT] = 1 / (variance * (1 + (row[_CHANGE] / (3 * scale)) ** 2))


@inline
def take_step(table: Doubles) -> tuple[Symmetric, Symmetric, Pair, float]:
    """Move all the vectors by one step.

    Returns the information that the slopes seem to hold, the inverse of what they do hold, the
    step, and the share of the one in the other.
    """
    xx = xy = yy = real_xx = real_xy = real_yy = xt = yt = 0.0
    for row in table:
        (x, y), weight = _slope(row), row[_WEIGHT]
        xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
        xt, yt = xt + weight * x * row[_CHANGE], yt + weight * y * row[_CHANGE]
        # Noise in the slopes would pass for texture and damp every step; the frames share none.
        our_x, our_y = weight * row[OURS + 1], weight * row[OURS + 2]
        real_xx, real_yy = real_xx + our_x * row[THEIRS + 1], real_yy + our_y * row[THEIRS + 2]
        real_xy += (our_x * row[THEIRS + 2] + our_y * row[THEIRS + 1]) / 2
    ridge = 1e-9 * (xx + yy)
    apparent = xx + ridge, xy, yy + ridge
    inverse = _floored_inverse((real_xx, real_xy, real_yy), apparent)
    u, v = times(inverse, (xt, yt))
    u, v = min(max(u, -STRIDE), STRIDE), min(max(v, -STRIDE), STRIDE)
    for row in table:
        row[U], row[V] = row[U] - u, row[V] - v
    return apparent, inverse, (u, v), (real_xx + real_yy) / (xx + yy)


@inline
def mean_at(
    table: Doubles, apparent: Symmetric, slopes: tuple[Pair, Pair], centre: Doubles
) -> Pair:
    """The vector at the centre, which is the mean however unevenly the texture lies.

    Each line passes through its own pixel's vector. This leaves its miss in the change's column.
    """
    (of_u, of_v), pull_x, pull_y = slopes, 0.0, 0.0
    for row in table:
        (x, y), dx, dy = _slope(row), row[X] - centre[0], row[Y] - centre[1]
        offset = x * (row[U] - of_u[0] * dx - of_u[1] * dy) + y * (
            row[V] - of_v[0] * dx - of_v[1] * dy
        )
        pull_x, pull_y = pull_x + row[_WEIGHT] * x * offset, pull_y + row[_WEIGHT] * y * offset
        row[_CHANGE] = offset - row[_CHANGE]
    u, v = times(inverted(apparent), (pull_x, pull_y))
    for row in table:
        x, y = _slope(row)
        row[_CHANGE] -= x * u + y * v
    return u, v


@inline
def mean_errors(
    table: Doubles,
    apparent: Symmetric,
    inverse: Symmetric,
    shift: Pair,
    sharing: float,
    blocks: Doubles,
) -> tuple[Symmetric, float]:
    """The mean's covariance and its degrees of freedom, pooled as in `correlated_errors`."""
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for row in table:
        left, right = min(left, row[X]), max(right, row[X])
        top, bottom = min(top, row[Y]), max(bottom, row[Y])
    width, height = right - left + 1, bottom - top + 1
    columns, rows = min(max(width // _BLOCK, 2), BLOCKS), min(max(height // _BLOCK, 2), BLOCKS)
    blocks[:], level = 0.0, 0.0
    for row in table:
        (x, y), weight = _slope(row), row[_WEIGHT]
        miss = row[_CHANGE] + x * shift[0] + y * shift[1]
        at = int((row[X] - left) * columns / width) * BLOCKS + int((row[Y] - top) * rows / height)
        for k, value in enumerate((x * x, x * y, y * y, x * miss, y * miss)):
            blocks[at, k] += weight * value
        level += weight * miss * miss / len(table)
    xx = xy = yy = squares = 0.0
    for block in blocks:
        rest = apparent[0] - block[0], apparent[1] - block[1], apparent[2] - block[2]
        u, v = times(inverted(rest), (block[3], block[4]))
        xx, xy, yy = xx + u * u, xy + u * v, yy + v * v
        squares += ((block[0] + block[2]) / (apparent[0] + apparent[2])) ** 2
    freedom, plain = max(1 / squares - 1, 0.0), inverted(apparent)
    own, seen = _PRIOR_BLOCKS * level * sharing, freedom**2 / (freedom + 1)
    pooled = own * plain[0] + seen * xx, own * plain[1] + seen * xy, own * plain[2] + seen * yy
    xx, xy, yy = sandwich(inverse, sandwich(apparent, pooled))
    share = _UNSEEN / (_PRIOR_BLOCKS + freedom)
    return (
        xx * share + _EXACTNESS**2,
        xy * share,
        yy * share + _EXACTNESS**2,
    ), _PRIOR_BLOCKS + freedom


@inline
def _slope(row: Doubles) -> Pair:
    return (row[OURS + 1] + row[THEIRS + 1]) / 2, (row[OURS + 2] + row[THEIRS + 2]) / 2


@inline
def _floored_inverse(information: Symmetric, apparent: Symmetric) -> Symmetric:
    """Where noise is all that there is, the information may come out as zero or less."""
    angle = math.atan2(2 * information[1], information[0] - information[2]) / 2
    c, s = math.cos(angle), math.sin(angle)
    one = 1 / max(along(information, c, s), _LEAST_INFORMATION * along(apparent, c, s))
    other = 1 / max(along(information, -s, c), _LEAST_INFORMATION * along(apparent, -s, c))
    return one * c * c + other * s * s, (one - other) * c * s, one * s * s + other * c * c
