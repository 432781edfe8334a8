"""Mark the pixels that the second frame hides, or that have left it."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import LANES, anywhere, minimum
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.engine.layout import FLOW, MARGIN, Grid, centres, groups, load_vector
from sureflow.flow import Bools, Floats

_HIDDEN_ODDS = np.float32(-1.6)  # about one in six, where the F-measure on generated scenes peaks
_BAND = 8  # rows of nodes


@kernel
def mark_occluded(crew: Crew, odds: Floats, grid: Grid, size: int, out: Bools) -> None:
    """From each pixel's log-odds of being covered, and the flow of nodes `size` px apart."""
    nodes, scale, (height, width) = grid.planes[0], size / grid.step, out.shape
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            for row in band_rows(y, height, size):
                for column in range(width):
                    out[row, column] = odds[row, column] > _HIDDEN_ODDS
            for x in groups(grid.columns):
                (u, v), (centre_x, centre_y) = load_vector(nodes, y, FLOW, x), centres(grid, y, x)
                to_x, to_y = (centre_x + u) * scale, (centre_y + v) * scale
                if not anywhere(
                    minimum(minimum(to_x, width - to_x), minimum(to_y, height - to_y)) < size
                ):
                    continue
                for lane in range(LANES):
                    for row in band_rows(y, height, size):
                        inside = -0.5 <= row + v[lane] * scale <= height - 0.5
                        for column in band_rows(x - MARGIN + lane, width, size):
                            stays = inside and -0.5 <= column + u[lane] * scale <= width - 0.5
                            out[row, column] |= not stays
