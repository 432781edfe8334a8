"""Smooth a plane of cells within the frame's edges (the domain transform's recursive filter)."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, full, sqrt
from sureflow._runtime.simd.rough import rough_exp2
from sureflow._runtime.threads import Crew, Step, band_rows, bands, bands_of
from sureflow.analysis.objects.cells import rows_of
from sureflow.imaging.planes import BAND, WIDE, Planes, columns, get, new_planes, put

_REACH = 0.9  # of a cell's value that passes to a neighbour of its own colour
_EDGE = 8.0  # grey levels of difference that halve this
_ROUNDS = 2


def smoothing_steps(colour: Planes, odds: Planes) -> list[Step]:
    """Smooth `odds` in place."""
    links = new_planes(2, colour.shape)
    return [(_link, colour, links), *[(_smooth, links, odds)] * _ROUNDS]


@kernel
def _link(crew: Crew, colour: Planes, links: Planes) -> None:
    """How freely odds pass between each cell and its neighbours to the right and below."""
    last = colour.values.shape[1] - 1
    for y in rows_of(crew, colour):
        for x in columns(colour):
            across = down = full(0, np.float32, WIDE)
            for k in range(3):
                step = get(colour, k, y, x + 1) - get(colour, k, y, x)
                drop = get(colour, k, min(y + 1, last), x) - get(colour, k, y, x)
                across, down = across + step * step, down + drop * drop
            put(links, 0, y, x, _linked(across))
            put(links, 1, y, x, _linked(down))


@inline
def _linked(squares: Lanes) -> Lanes:
    return rough_exp2(sqrt(squares / 3) / -_EDGE) * _REACH


@kernel
def _smooth(crew: Crew, links: Planes, odds: Planes) -> None:
    """One round, along rows and then columns. It squares `links` for the next."""
    height, values, across = odds.values.shape[1], odds.values[0], links.values[0]
    for band in bands_of(crew, height, BAND):
        # Rows are the inner loop, so that no step waits for the one before.
        for x in range(WIDE + 1, WIDE + odds.width):
            for y in band_rows(band, height, BAND):
                values[y, x] += across[y, x - 1] * (values[y, x - 1] - values[y, x])
        for x in range(WIDE + odds.width - 2, WIDE - 1, -1):
            for y in band_rows(band, height, BAND):
                values[y, x] += across[y, x] * (values[y, x + 1] - values[y, x])
    for strip in bands(crew, len(columns(odds))):
        x = strip * WIDE
        for y in range(1, height):
            _draw_towards(odds, y, y - 1, x, get(links, 1, y - 1, x))
        for y in range(height - 2, -1, -1):
            _draw_towards(odds, y, y + 1, x, get(links, 1, y, x))
        for y in range(height):
            for k in range(2):
                put(links, k, y, x, get(links, k, y, x) * get(links, k, y, x))


@inline
def _draw_towards(odds: Planes, y: int, other: int, x: int, link: Lanes) -> None:
    own = get(odds, 0, y, x)
    put(odds, 0, y, x, own + (get(odds, 0, other, x) - own) * link)
