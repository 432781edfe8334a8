"""Take the say away from cells that rest on masked pixels."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, cast, clamp, gather, load, store
from sureflow._runtime.threads import Crew, band_rows, bands, bands_of
from sureflow.engine.layout import HOLD, MEAN, TRUST, Grid, centres, groups, load_vector, seal
from sureflow.imaging.level import BORDER, Bytes, Level

SHRINK = 2  # levels between a grid's own and the coverage whose pixels span about one patch
_BAND = 16  # rows of cells


@kernel
def discount(crew: Crew, coverage: Level, grid: Grid, sides: int, best: Bytes) -> None:
    """Scale TRUST steeply with the share of valid pixels at both ends of the match, and HOLD too.

    Shares count against the level's best, so that a mask with holes everywhere leaves a say.
    `best` is scratch for that one number.
    """
    _, rows, planes, _ = grid.planes.shape
    for _ in bands(crew, 1):
        best[0] = 1
        for y in range(BORDER, BORDER + coverage.height):
            for x in range(BORDER, BORDER + coverage.width):
                best[0] = max(best[0], coverage.pixels[0, y, x])
    for band in bands_of(crew, rows, _BAND):
        per_best = 1 / best[0]
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    centre_x, centre_y = centres(grid, y, x)
                    u, v = load_vector(cells, y, MEAN, x)
                    here = _weight(coverage, centre_x, centre_y, per_best)
                    there = _weight(coverage, centre_x + u, centre_y + v, per_best)
                    store(cells, (y, TRUST, x), load(cells, (y, TRUST, x)) * here * there)
                    if planes > HOLD:
                        store(
                            cells, (y, HOLD, x), load(cells, (y, HOLD, x)) * (here * there + 1e-4)
                        )
                seal(cells, y, TRUST, TRUST, grid.columns)


@inline
def _weight(coverage: Level, x: Lanes, y: Lanes, per_best: float) -> Lanes:
    column = cast(clamp((x + 0.5) * 0.5**SHRINK, 0, coverage.width - 1), np.int32)
    row = cast(clamp((y + 0.5) * 0.5**SHRINK, 0, coverage.height - 1), np.int32)
    offsets = row * coverage.pixels.shape[2] + column
    share = cast(gather(coverage.pixels, (0, BORDER, BORDER), offsets), np.float32) * per_best
    return share * share * share
