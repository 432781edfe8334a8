"""Take the say away from measurements that rest on masked pixels."""

from __future__ import annotations

import numpy as np

from sureflow.engine.grid import MEAN, USABLE, Grid, centres, groups, load_vector
from sureflow.imaging.level import BORDER, Level
from sureflow.jit import inline, kernel
from sureflow.simd import Lanes, cast, clamp, gather, load, store
from sureflow.threads import Crew, band_rows, bands_of

SHRINK = 2  # levels between a grid's own and the coverage whose pixels span about one patch
_BAND = 16  # rows of cells


@kernel
def discount(crew: Crew, coverage: Level, grid: Grid, sides: int) -> None:
    """Scale the USABLE plane steeply with the share of valid pixels at both ends of the match."""
    rows = grid.planes.shape[1]
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    centre_x, centre_y = centres(grid, y, x)
                    u, v = load_vector(cells, y, MEAN, x)
                    share = _share(coverage, centre_x, centre_y)
                    share *= _share(coverage, centre_x + u, centre_y + v)
                    share *= share
                    store(cells, (y, USABLE, x), load(cells, (y, USABLE, x)) * share * share)


@inline
def _share(coverage: Level, x: Lanes, y: Lanes) -> Lanes:
    column = cast(clamp((x + 0.5) * 0.5**SHRINK, 0, coverage.width - 1), np.int32)
    row = cast(clamp((y + 0.5) * 0.5**SHRINK, 0, coverage.height - 1), np.int32)
    offsets = row * coverage.pixels.shape[2] + column
    return cast(gather(coverage.pixels, (0, BORDER, BORDER), offsets), np.float32) * (1 / 255)
