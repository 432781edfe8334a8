"""Split each cell in four. Near a boundary, each part takes the side that it matches (Schunck)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.engine.features import patch_offsets
from sureflow.engine.grid import (
    FLOW,
    GREY,
    Grid,
    column_numbers,
    groups,
    interpolated,
    repeated,
    seal,
    store_vector,
)
from sureflow.imaging.level import Bytes, Level
from sureflow.jit import inline, kernel
from sureflow.simd import (
    Lanes,
    anywhere,
    cast,
    full,
    gather_words,
    minimum,
    patch_differences,
    rint,
    where,
)
from sureflow.threads import Crew, band_rows, bands_of

_BAND = 8
_SIDES = ((0, 0), (-2, 0), (2, 0), (0, -2), (0, 2), (-4, -4), (4, 4), (4, -4), (-4, 4))


class SharpenWeights(NamedTuple):
    jump: float
    """Difference in px between neighbours above which there may be a boundary."""
    smooth: float
    """The interpolated vector's cost is multiplied by this."""
    grey: float
    """Cost of each grey level between the part and the cell that it copies."""
    distance: float
    """Cost of each step to that cell."""
    hidden: float
    """No match costs more than this, since the part may be hidden in the second frame."""


@kernel
def sharpen(
    crew: Crew, level: Level, features: Bytes, parent: Grid, grid: Grid, weights: SharpenWeights
) -> None:
    """Fill the FLOW plane of `grid`, which is twice as dense as `parent`."""
    scale, inset = 2 * grid.step / parent.step, (grid.step - 4) // 2
    coarse, cells = parent.planes[0], grid.planes[0]
    for band in bands_of(crew, len(cells), _BAND):
        for y in band_rows(band, len(cells), _BAND):
            for x in groups(grid.columns):
                u = interpolated(coarse, y, FLOW, x) * scale
                v = interpolated(coarse, y, FLOW + 1, x) * scale
                spread = abs(repeated(coarse, y, FLOW, x + 2) - repeated(coarse, y, FLOW, x - 2))
                spread += abs(repeated(coarse, y + 2, FLOW, x) - repeated(coarse, y - 2, FLOW, x))
                spread += abs(
                    repeated(coarse, y, FLOW + 1, x + 2) - repeated(coarse, y, FLOW + 1, x - 2)
                )
                spread += abs(
                    repeated(coarse, y + 2, FLOW + 1, x) - repeated(coarse, y - 2, FLOW + 1, x)
                )
                near = spread * scale > weights.jump
                if anywhere(near):
                    left = column_numbers(x) * grid.step + inset
                    top = full(y * grid.step + inset, np.float32)
                    ours = patch_offsets(level, 0, left, top)
                    grey = _grey(level, ours)
                    best = full(1e9, np.float32)
                    try_u, try_v, extra, factor = u, v, full(0, np.float32), weights.smooth
                    for k in range(len(_SIDES) + 1):
                        if k:
                            right, down = _SIDES[k - 1]
                            try_u = repeated(coarse, y + down, FLOW, x + right) * scale
                            try_v = repeated(coarse, y + down, FLOW + 1, x + right) * scale
                            extra = (
                                abs(repeated(coarse, y + down, GREY, x + right) - grey)
                                * weights.grey
                            )
                            extra += (abs(right) + abs(down)) * weights.distance
                            factor = 1.0
                        theirs = patch_offsets(level, 1, left + rint(try_u), top + rint(try_v))
                        sums = patch_differences(features, ours, theirs, features.shape[2], 4, 8)
                        cost = minimum(cast(sums, np.float32), weights.hidden) * factor + extra
                        better = (cost < best) & near
                        u, v, best = (
                            where(better, try_u, u),
                            where(better, try_v, v),
                            minimum(cost, best),
                        )
                store_vector(cells, y, FLOW, x, u, v)
            seal(cells, y, FLOW, FLOW + 1, grid.columns)


@inline
def _grey(level: Level, patches: Lanes) -> Lanes:
    total = full(0, np.int32)
    for row in range(1, 3):
        word = cast(gather_words(level.pixels, (0, row, 1), patches >> 1), np.int32)
        total += (word & 255) + (word >> 8 & 255)
    return cast(total, np.float32) * 0.25
