"""Write one value for each pixel, by interpolating between the nodes."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import (
    LANES,
    Lanes,
    cast,
    full,
    interleave,
    join,
    lane_numbers,
    load,
    store,
    store_clipped,
    view,
)
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of, member
from sureflow.engine.layout import MARGIN, Grid, groups, row_within
from sureflow.flow import Floats

_BAND = 8  # rows of nodes


def expansion(grid: Grid, size: int, first: int, scale: float, out: Floats, threads: int) -> Step:
    """The step that fills (H, W, ...) with 1, 2 or 4 planes of nodes `size` px apart, scaled."""
    count = out[0, 0].size
    scratch = aligned((threads, 3, count * size * (grid.columns + 2 * LANES)))
    return expand, grid, size, first, count, scale, scratch, out.reshape(len(out), -1)


@kernel
def expand(
    crew: Crew,
    grid: Grid,
    size: int,
    first: int,
    count: int,
    scale: float,
    scratch: Floats,
    out: Floats,
) -> None:
    """Widen each row of nodes to pixels, then blend the rows above and below each row of pixels."""
    nodes, wide = grid.planes[0], scratch[member(crew)]
    gaps, skip = len(nodes) + 1, count * size // 2  # gap g lies between the rows g - 1 and g
    for band in bands_of(crew, gaps, _BAND):
        mine = band_rows(band, gaps, _BAND)
        for gap in range(mine.start - 1, mine.stop):
            _pack(nodes, row_within(nodes, gap), grid.columns, first, count, scale, wide[2])
            _widen(wide[2], grid.columns, size, count, wide[gap & 1])
            if gap < mine.start:
                continue
            top, upper, lower = gap * size - size // 2, wide[~gap & 1], wide[gap & 1]
            for y in range(max(top, 0), min(top + size, len(out))):
                share = full((y - top + 0.5) / size, np.float32, 16)
                for x in range(0, out.shape[1], 16):
                    above = load(upper, (skip + x,), 16)
                    store_clipped(
                        out, (y, x), above + (load(lower, (skip + x,), 16) - above) * share
                    )


@inline
def _pack(
    nodes: Floats, y: int, columns: int, first: int, count: int, scale: float, packed: Floats
) -> None:
    """Interleave a row's planes, starting one node left of the frame."""
    for x in groups(columns + 2):
        at, one = count * (x - MARGIN), load(nodes, (y, first, x - 1))
        if count == 1:
            store(packed, (at,), one * scale)
        elif count == 2:
            store(packed, (at,), interleave(one, load(nodes, (y, first + 1, x - 1))) * scale)
        else:
            even = interleave(one, load(nodes, (y, first + 2, x - 1)))
            odd = interleave(load(nodes, (y, first + 1, x - 1)), load(nodes, (y, first + 3, x - 1)))
            store(packed, (at,), interleave(even, odd) * scale)


@inline
def _widen(packed: Floats, columns: int, size: int, count: int, wide: Floats) -> None:
    """Interpolate `size` pixels in each gap. What a store spills into the next gap is replaced."""
    for part in range(0, size * count, LANES):
        share = (cast((lane_numbers() + part) >> count // 2, np.float32) + 0.5) * (1 / size)
        right = _node(packed, 0, count)
        for gap in range(columns + 1):
            left, right = right, _node(packed, gap + 1, count)
            store(wide, (gap * size * count + part,), left + (right - left) * share)


@inline
def _node(packed: Floats, column: int, count: int) -> Lanes:
    """One node's values, repeated to fill the lanes."""
    values = load(packed, (count * column,), 4)
    if count == 1:
        return full(values[0], np.float32)
    if count == 2:
        return view(full(view(values, np.int64)[0], np.int64, 4), np.float32)
    return join(values, values)
