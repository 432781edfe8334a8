"""An edge-aware recursive filter that sums eight quantities over each cell's surroundings.

A cell's values reach another scaled by the product of the ties on the way there: along the row,
then along the column. The cost does not depend on how far they reach.
"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import LANES, Lanes, full, load, store, transpose
from sureflow._runtime.threads import Crew, bands
from sureflow.engine.layout import DOWN, MARGIN, RIGHT, Grid
from sureflow.engine.networks import tiled
from sureflow.flow import Floats

TILE = LANES * LANES  # eight quantities of a group of eight cells


def sums_shape(sides: int, rows: int, columns: int) -> tuple[int, int, int, int]:
    """Sums are kept by side, group of columns and row."""
    return sides, -(-columns // LANES), rows, TILE


def line_shape(rows: int, columns: int) -> tuple[int, int]:
    """One thread's scratch, for a row of cells or a column of tiles."""
    return 3, max(-(-columns // LANES), rows) * TILE


@inline
def offer(line: Floats, x: int, tile: Lanes) -> None:
    """Put the quantities of the group at `x` into the row that `spread_row` will filter."""
    store(line, (0, (x - MARGIN) * LANES), transpose(tile))


@inline
def spread_row(line: Floats, cells: Floats, y: int, columns: int, sums: Floats) -> None:
    """Filter the offered row in both directions, into row `y` of `sums`."""
    rightward = leftward = full(0, np.float32)
    for ahead in range(columns):  # two independent chains hide each other's latency
        behind = columns - 1 - ahead
        rightward += load(line, (0, ahead * LANES))
        store(line, (1, ahead * LANES), rightward)
        rightward *= load(cells, (y, RIGHT, MARGIN + ahead), 1)[0]
        store(line, (2, behind * LANES), leftward)
        leftward += load(line, (0, behind * LANES))
        leftward *= load(cells, (y, RIGHT, MARGIN + behind - 1), 1)[0]
    for beyond in range(columns, len(sums) * LANES):
        store(line, (1, beyond * LANES), rightward)
        store(line, (2, beyond * LANES), full(0, np.float32))
    for group in range(len(sums)):
        total = load(line, (1, group * TILE), TILE) + load(line, (2, group * TILE), TILE)
        store(sums, (group, y, 0), transpose(total))


@inline
def spread_columns(crew: Crew, line: Floats, grid: Grid, sides: int, sums: Floats) -> None:
    """A phase that filters the sums up and down, in place."""
    strips = sums.shape[1]
    for task in bands(crew, sides * strips):
        side, strip = task // strips, task % strips
        _spread_column(line, grid.planes[side], MARGIN + strip * LANES, sums[side, strip])


@inline
def _spread_column(line: Floats, cells: Floats, x: int, column: Floats) -> None:
    carried = full(0, np.float32, TILE)
    for y in range(len(column)):
        store(line, (0, y * TILE), carried)
        carried = (carried + load(column, (y, 0), TILE)) * tiled(load(cells, (y, DOWN, x)))
    carried = full(0, np.float32, TILE)
    for y in range(len(column) - 1, -1, -1):
        carried = load(column, (y, 0), TILE) + carried * tiled(load(cells, (y, DOWN, x)))
        store(column, (y, 0), carried + load(line, (0, y * TILE), TILE))
