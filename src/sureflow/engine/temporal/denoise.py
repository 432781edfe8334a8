"""Average the last frame with those before it, along the motion, before it is matched again.

Unlike averaging flows, this assumes nothing about the next motion, so it cannot lag.
"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, cast, clamp, full, gather_words, load, rint, store, view
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.engine.layout import (
    FLOW,
    MARGIN,
    RESIDUAL,
    Grid,
    column_numbers,
    gather_vector,
    groups,
    nearest,
    patch_offsets,
)
from sureflow.engine.refine.sharpen import node_cost
from sureflow.imaging.level import BORDER, Level, extend_row

_BLOCK = 4  # px that move as one
_BAND = 8  # rows of blocks
_ALTERNATE = 0x00FF00FF  # every second byte, with room to multiply by 256
_TOLERANCE = 1.4  # times the noise: the mean difference at which the past's share is halved


def noise_level(nodes: Grid) -> float:
    """The frames' noise in grey levels. `measure` leaves about 0.4 of its variance."""
    residuals = np.sort(nodes.read(RESIDUAL)[:: len(nodes.planes[0]) // 16 + 1, ::4], axis=None)
    return float(np.sqrt(residuals[len(residuals) // 2] / 0.4))


@kernel
def denoise(crew: Crew, level: Level, grid: Grid, share: float, noise: float) -> None:
    """Blend up to `share` of side 0 into side 1, where the nodes' flow makes them match."""
    rows, per_step = -(-level.height // _BLOCK), 1 / grid.step
    for band in bands_of(crew, rows, _BAND):
        for y in band_rows(band, rows, _BAND):
            centre_y = full(y * _BLOCK + 1.5, np.float32)
            for x in groups(-(-level.width // _BLOCK)):
                centre_x = column_numbers(x) * _BLOCK + 1.5
                u = v = full(0, np.float32)
                for _ in range(2):  # the flow is known where it starts, not where it ends
                    column, row = (centre_x - u + 0.5) * per_step, (centre_y - v + 0.5) * per_step
                    u, v = gather_vector(grid, FLOW, nearest(grid, column - 0.5, row - 0.5))
                miss = node_cost(level, centre_x - rint(u), centre_y - rint(v), u, v)
                miss *= miss * (1 / (16 * _TOLERANCE * noise) ** 2)
                sixteenths = _sixteenths(share / (1 + miss * miss))
                _blend(level, y, x, centre_x - 1.5 - u, centre_y - 1.5 - v, sixteenths)
    for band in bands_of(crew, level.height, _BAND * _BLOCK):
        for y in band_rows(band, level.height, _BAND * _BLOCK):
            extend_row(level.pixels[1], y, level.height, level.width)


@inline
def _sixteenths(share: Lanes) -> Lanes:
    return view(cast(clamp(share * 16 + 0.5, 0, 16), np.int32), np.uint32)


@inline
def _blend(level: Level, y: int, x: int, left: Lanes, top: Lanes, share: Lanes) -> None:
    """Mix eight blocks with side 0 at (left, top), bilinearly, two pixels to a lane."""
    whole_left, whole_top = rint(left - 0.5), rint(top - 0.5)
    right, down = _sixteenths(left - whole_left), _sixteenths(top - whole_top)
    source = patch_offsets(level, 0, whole_left, whole_top)
    above_even = above_odd = full(0, np.uint32)
    for row in range(_BLOCK + 1):
        words = gather_words(level.pixels, (0, row, 0), source)
        low, high = cast(words, np.uint32), cast(words >> 16, np.uint32)
        even = _mixed(low & _ALTERNATE, low >> 8 & _ALTERNATE, right)
        odd = _mixed(low >> 8 & _ALTERNATE, high & _ALTERNATE, right)
        if row:
            place = 1, BORDER + y * _BLOCK + row - 1, BORDER + (x - MARGIN) * _BLOCK
            own = view(load(level.pixels, place, 32), np.uint32)
            new_even = _mixed(own & _ALTERNATE, _mixed(above_even, even, down), share)
            new_odd = _mixed(own >> 8 & _ALTERNATE, _mixed(above_odd, odd, down), share)
            store(level.pixels, place, view(new_even | new_odd << 8, np.uint8))
        above_even, above_odd = even, odd


@inline
def _mixed(one: Lanes, other: Lanes, sixteenths: Lanes) -> Lanes:
    # Adding 7 and the lowest bit rounds halves both ways, so that brightness does not creep up.
    total = (one << 4) + (other - one) * sixteenths + 0x00070007 + (one & 0x00010001)
    return total >> 4 & _ALTERNATE
