"""Carry each cell's last flow along with the motion, as a particle for the next search (Zelek)."""

from __future__ import annotations

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, bands
from sureflow.engine.layout import FLOW, MARGIN, PAST, Grid, groups, load_vector, seal, store_vector
from sureflow.flow import Floats


@kernel
def drift(crew: Crew, grid: Grid, pace: Floats) -> None:
    """Fill both sides' PAST from the last forward FLOW. `pace[0]` is the ratio of intervals."""
    last = grid.planes[0]
    for side in bands(crew, 2):
        cells = grid.planes[side]
        # Forwards, a cell has moved once. Backwards, it starts a frame later and goes back.
        travel, gain = (1 + side * pace[0]) / grid.step, (1 - 2 * side) * pace[0]
        for y in range(len(cells)):
            for x in groups(grid.columns):
                u, v = load_vector(last, y, FLOW, x)
                store_vector(cells, y, PAST, x, u * gain, v * gain)
        for y in range(len(cells)):
            for x in range(MARGIN, MARGIN + grid.columns):
                u, v = last[y, FLOW, x], last[y, FLOW + 1, x]
                _land(cells, grid.columns, x + u * travel, y + v * travel, u * gain, v * gain)
        for y in range(len(cells)):
            seal(cells, y, PAST, PAST + 1, grid.columns)


@inline
def _land(cells: Floats, columns: int, x: float, y: float, u: float, v: float) -> None:
    """The faster of two arrivals stays: the search finds the slower one without help."""
    if MARGIN <= x + 0.5 < MARGIN + columns and 0 <= y + 0.5 < len(cells):
        row, column = int(y + 0.5), int(x + 0.5)
        if abs(u) + abs(v) > abs(cells[row, PAST, column]) + abs(cells[row, PAST + 1, column]):
            cells[row, PAST, column], cells[row, PAST + 1, column] = u, v
