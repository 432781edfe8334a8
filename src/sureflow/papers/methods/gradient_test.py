"""Zelek's test for blank walls (section 5): in how many directions does a patch have gradients?"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import LANES, Lanes, cast, full, load, sqrt, store, store_clipped
from sureflow._runtime.threads import Crew, band_rows, bands_of, member, run
from sureflow.flow import Bools
from sureflow.imaging.level import Bytes
from sureflow.imaging.planes import Three
from sureflow.papers.methods.matching import Ints, Matcher

PEAK, APERTURE, BLANK_WALL = range(3)  # the number of directions left open


def gradient_test(matcher: Matcher, floor: float, seen: Bools) -> Bytes:
    """The best class that each patch can have, if gradients under `floor` are taken for noise.

    `floor` is in grey levels a pixel, as the root mean square along one direction. A patch
    that is not `seen` is a blank wall.
    """
    kinds, threads = np.empty(matcher.shape, np.uint8), len(matcher.keys)
    scratch = np.empty((threads, 3, matcher.shape[1] + matcher.patch + 2 * LANES), np.int32)
    run([(_test, matcher, (2.0 * floor * (matcher.patch - 1)) ** 2, scratch, kinds)], threads)
    np.copyto(kinds, BLANK_WALL, where=~seen)
    return kinds


@kernel
def _test(crew: Crew, matcher: Matcher, limit: float, scratch: Ints, kinds: Bytes) -> None:
    """Count the eigenvalues under `limit` of the gradients' products, summed inside each patch."""
    (height, width), cells, sums = kinds.shape, matcher.patch - 1, scratch[member(crew)]
    for band in bands_of(crew, height, matcher.band):
        sums[:] = 0
        for row in range(band * matcher.band, band * matcher.band + cells - 1):
            _add_row(matcher, row, sums, 1)
        for y in band_rows(band, height, matcher.band):
            _add_row(matcher, y + cells - 1, sums, 1)
            for x in range(0, width, LANES):
                xx, xy, yy = _along_row(sums, x, cells)
                middle, apart = (xx + yy) * 0.5, sqrt((xx - yy) * (xx - yy) * 0.25 + xy * xy)
                weak = cast(middle + apart < limit, np.int32)
                weak += cast(middle - apart < limit, np.int32)
                store_clipped(kinds, (y, x), cast(weak, np.uint8))
            _add_row(matcher, y, sums, -1)


@inline
def _add_row(matcher: Matcher, row: int, sums: Ints, sign: int) -> None:
    """Add Ex², Ex Ey and Ey² over each 2x2 cell of a row, with the gradients doubled."""
    frame, y = matcher.frames[0], row + matcher.radius
    for x in range(0, matcher.shape[1] + matcher.patch - 2, LANES):
        left = x + matcher.radius
        falling = _greys(frame, y + 1, left + 1) - _greys(frame, y, left)
        rising = _greys(frame, y, left + 1) - _greys(frame, y + 1, left)
        ex, ey = falling + rising, falling - rising
        store(sums, (0, x), load(sums, (0, x)) + ex * ex * sign)
        store(sums, (1, x), load(sums, (1, x)) + ex * ey * sign)
        store(sums, (2, x), load(sums, (2, x)) + ey * ey * sign)


@inline
def _greys(frame: Bytes, y: int, x: int) -> Lanes:
    return cast(load(frame, (y, x)), np.int32)


@inline
def _along_row(sums: Ints, x: int, cells: int) -> Three:
    xx = xy = yy = full(0, np.float32)
    for at in range(x, x + cells):
        xx += cast(load(sums, (0, at)), np.float32)
        xy += cast(load(sums, (1, at)), np.float32)
        yy += cast(load(sums, (2, at)), np.float32)
    return xx, xy, yy
