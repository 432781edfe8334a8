"""Write one vector for each pixel: interpolated within a surface, never across a boundary."""

from __future__ import annotations

import numpy as np

from sureflow.engine.grid import FLOW, MARGIN, Grid, groups, load_vector, row_within
from sureflow.flow import Floats
from sureflow.jit import inline, kernel
from sureflow.simd import (
    LANES,
    Lanes,
    cast,
    full,
    interleave,
    lane_numbers,
    load,
    rint,
    store,
    store_clipped,
    view,
    where,
)
from sureflow.threads import Crew, bands_of, member

_BAND = 8


def rows_shape(columns: int, size: int) -> tuple[int, int]:
    """One thread's scratch: two rows of cells widened to pixels, and one as (u, v) pairs."""
    return 3, 2 * size * (columns + 3 * LANES)


@kernel
def expand(crew: Crew, grid: Grid, size: int, jump: float, scratch: Floats, out: Floats) -> None:
    """Fill `out`, given as (H, W * 2), from cells of `size` pixels."""
    cells, wide = grid.planes[0], scratch[member(crew)]
    gaps = len(cells) + 1  # gap g lies between the centres of rows g - 1 and g
    for band in bands_of(crew, gaps, _BAND):
        for gap in range(band * _BAND - 1, min((band + 1) * _BAND, gaps)):
            _widen(
                cells,
                row_within(cells, gap),
                grid.columns,
                size,
                size / grid.step,
                jump,
                wide,
                gap & 1,
            )
            if gap < band * _BAND:
                continue
            top = gap * size - size // 2
            for y in range(max(top, 0), min(top + size, len(out))):
                share = full((y - top + 0.5) / size, np.float32)
                for x in range(0, out.shape[1], LANES):
                    upper, lower = (
                        load(wide, (1 - (gap & 1), x + size)),
                        load(wide, (gap & 1, x + size)),
                    )
                    store_clipped(out, (y, x), _between(upper, lower, share, jump))


@inline
def _between(one: Lanes, other: Lanes, share: Lanes, jump: float) -> Lanes:
    return one + (other - one) * where(abs(other - one) > jump, rint(share), share)


@inline
def _widen(
    cells: Floats,
    y: int,
    columns: int,
    size: int,
    scale: float,
    jump: float,
    wide: Floats,
    slot: int,
) -> None:
    for x in groups(columns + 2):
        u, v = load_vector(cells, y, FLOW, x - 1)
        store(wide, (2, 2 * (x - MARGIN)), interleave(u, v) * scale)
    for part in range(0, size, 4):
        share = (cast(lane_numbers() >> 1, np.float32) + (part + 0.5)) * (1 / size)
        for gap in range(columns + 1):
            left, right = _pair(wide, gap), _pair(wide, gap + 1)
            store(wide, (slot, 2 * (gap * size + part)), _between(left, right, share, jump))


@inline
def _pair(wide: Floats, column: int) -> Lanes:
    return view(full(view(load(wide, (2, 2 * column), 2), np.int64)[0], np.int64, 4), np.float32)
