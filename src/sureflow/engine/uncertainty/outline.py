"""Draw thin boundaries: find where they cross between nodes, and join the crossings."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import LANES, Lanes, anywhere, full, load, maximum, store, where
from sureflow._runtime.threads import Crew, band_rows, bands, bands_of
from sureflow.engine.layout import (
    GREY,
    MARGIN,
    USABLE,
    Grid,
    column_numbers,
    groups,
    ring_mean,
    row_within,
)
from sureflow.engine.refine.snap import difference, step_between, vote
from sureflow.engine.uncertainty.judge import BORDERING
from sureflow.flow import Bools, Floats
from sureflow.imaging.level import BORDER, Bytes

# Steps between two nodes, in their level's px, and the log-odds of a boundary that each needs.
_LEAST_STEP, _LEAST_ODDS = 0.5, -1.0  # a step of 1 px may be shared by two gaps
_PLAIN_STEP, _PLAIN_ODDS = 1.5, -3.5
_NONE = -1.0
_BAND = 8  # rows of nodes


@kernel
def outline(
    crew: Crew, image: Bytes, grid: Grid, verdict: Grid, size: int, crossings: Floats, out: Bools
) -> None:
    """Mark boundaries in `out`. `crossings` is scratch: two planes over the nodes."""
    nodes, rows = grid.planes[0], len(crossings)
    for band in bands_of(crew, rows, _BAND):
        for y in band_rows(band, rows, _BAND):
            for down in range(2):
                store(crossings, (y, down, 0), full(_NONE, np.float32))
                for x in groups(grid.columns):
                    found = _crossed(grid, verdict.planes[0], y, x, 1 - down, down)
                    store(crossings, (y, down, x), where(found, full(0, np.float32), _NONE))
                    if anywhere(found):
                        for at in range(x, min(x + LANES, MARGIN + grid.columns)):
                            if crossings[y, down, at] == 0:
                                crossings[y, down, at] = _place(image, nodes, y, at, down, size)
                store(crossings, (y, down, MARGIN + grid.columns), full(_NONE, np.float32))
    for _ in bands(crew, 1):  # lines from neighbouring squares share their end pixels
        for y in range(-1, rows):
            for start in range(MARGIN - 1, MARGIN + grid.columns, LANES):
                if _any_crossing(crossings, y, start):
                    for x in range(start, min(start + LANES, MARGIN + grid.columns)):
                        _join(crossings, y, x, size, out)


@inline
def _crossed(grid: Grid, verdict: Floats, y: int, x: int, right: int, down: int) -> Lanes:
    """Whether the gap to the next node holds a step, and a larger one than the gaps beside it."""
    nodes = grid.planes[0]
    before = _length(nodes, y - down, x - right, right, down)
    own, after = _length(nodes, y, x, right, down), _length(nodes, y + down, x + right, right, down)
    step, beyond = step_between(nodes, y, x, right, down), row_within(nodes, y + down)
    odds = maximum(load(verdict, (y, BORDERING, x)), load(verdict, (beyond, BORDERING, x + right)))
    likely = (step > _LEAST_STEP) & (odds > _LEAST_ODDS)
    plain = (step > _PLAIN_STEP) & (odds > _PLAIN_ODDS)
    # Next to the frame's edge, and to what leaves it, the flow is a guess.
    columns, rim = column_numbers(x), 8 // grid.step
    inside = (columns >= rim) & (columns < grid.columns - rim - right)
    seen = ring_mean(nodes, y, USABLE, x, rim) * (1 if rim <= y < len(nodes) - rim - down else 0)
    return (likely | plain) & (own > before) & (own >= after) & inside & (seen > 0.9)


@inline
def _length(nodes: Floats, y: int, x: int, right: int, down: int) -> Lanes:
    du, dv = difference(nodes, y, x, right, down)
    return abs(du) + abs(dv)


@inline
def _place(image: Bytes, nodes: Floats, y: int, x: int, down: int, size: int) -> int:
    """How many pixels of the gap side with this node, by the vote that `snap` holds."""
    grey, next_grey = nodes[y, GREY, x], nodes[row_within(nodes, y + down), GREY, x + 1 - down]
    top, left = BORDER + y * size + size // 2, BORDER + (x - MARGIN) * size + size // 2
    count = 0
    for k in range(size):
        pixel = np.float32(image[top + k * down, left + k * (1 - down)])
        count += vote(pixel - grey) * (size - k - 0.5) > vote(pixel - next_grey) * (k + 0.5)
    return count


@inline
def _any_crossing(crossings: Floats, y: int, x: int) -> bool:
    """Whether any of eight squares has a crossing on its sides."""
    upper, lower = row_within(crossings, y), row_within(crossings, y + 1)
    across = maximum(load(crossings, (upper, 0, x)), load(crossings, (lower, 0, x)))
    along = maximum(load(crossings, (upper, 1, x)), load(crossings, (upper, 1, x + 1)))
    return anywhere(maximum(across, along) > _NONE)


@inline
def _join(crossings: Floats, y: int, x: int, size: int, out: Bools) -> None:
    """In the square right of and below a node, draw from each crossing to their middle."""
    upper, lower, inner = row_within(crossings, y), row_within(crossings, y + 1), np.float32(size)
    top, bottom = crossings[upper, 0, x], crossings[lower, 0, x]
    left, right = crossings[upper, 1, x], crossings[upper, 1, x + 1]
    if y < 0:
        left = right = np.float32(_NONE)
    if max(top, bottom, left, right) == _NONE:
        return
    edge = np.float32(0)
    points = (top, edge), (bottom, inner), (edge, left), (inner, right)
    count = middle_x = middle_y = edge
    for point_x, point_y in points:
        if min(point_x, point_y) >= 0:
            count, middle_x, middle_y = count + 1, middle_x + point_x, middle_y + point_y
    # A boundary marks the pixel before the step.
    corner_x, corner_y = (x - MARGIN) * size + size // 2 - 1, y * size + size // 2 - 1
    for point_x, point_y in points:
        if min(point_x, point_y) >= 0:
            across, along = middle_x / count - point_x, middle_y / count - point_y
            steps = int(np.ceil(max(abs(across), abs(along))))
            for k in range(steps + 1):
                column = corner_x + int(point_x + across * k / max(steps, 1) + 0.5)
                row = corner_y + int(point_y + along * k / max(steps, 1) + 0.5)
                if 0 <= row < out.shape[0] and 0 <= column < out.shape[1]:
                    out[row, column] = True
