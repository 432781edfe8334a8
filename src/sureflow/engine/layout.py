"""Grids of square cells, with one plane of float32 values for each quantity.

Kernels take eight cells of a row at a time. Each row has a margin on both sides, so that a load of
neighbours needs no test; `seal` fills it with the row's end values.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow._runtime.jit import inline, variable
from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import (
    LANES,
    Lanes,
    cast,
    clamp,
    full,
    gather,
    interleave,
    lane_numbers,
    load,
    minimum,
    store,
)
from sureflow.flow import Doubles, Floats
from sureflow.imaging.level import BORDER, Level

MARGIN = 8  # cells
REACH = 8  # px beyond the frame that a patch may lie
RING = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, 1), (-1, 1), (1, -1))  # right, down

# Planes of every grid. A vector takes two in a row, and lengths are in the pixels of its level.
FLOW = variable(0)  # the estimate
MEAN = variable(2)  # the measurement
GREY = variable(4)  # brightness at the cell's centre
SHAPE = variable(5)  # xx and xy of the measurement's precision, scaled so that yy = 1 - xx
ENERGY = variable(7)  # mean squared gradient of the patch
RESIDUAL = variable(8)  # mean squared difference that the measurement leaves
USABLE = variable(9)  # 0 if the match lies outside the frame, up to 1
TRUST = variable(10)  # the scale of the measurement's precision
RIGHT = variable(11)  # how strongly the cell is tied to its neighbour on the right...
DOWN = variable(12)  # ...and to the one below
NODE_PLANES = 13

# Further planes of the cells that search.
MASS = variable(13)  # all the precision that reached the cell...
SUPPORT = variable(14)  # ...and the share of it that came from measurements
SLOPE = variable(15)  # du/dx, dv/dx, du/dy, dv/dy
HOLD = variable(19)  # precision of the estimate so far
MATCH = variable(20)  # the best whole-pixel shift
INHERITED = variable(22)  # the coarser level's measurement
COST = variable(24)  # the match's sum of differences
PAST = variable(25)  # in a clip, the last flow, carried along with the motion
CARRY = variable(27)  # how much of the slope to apply when filling from afar
GAIN = variable(28)  # how much better the match is than the flow so far
ROUND_TRIP = variable(29)  # the first of the cues that `cluster` gathers
MATCH_CUES = 13
CELL_PLANES = 29 + MATCH_CUES


class Grid(NamedTuple):
    """Cell (x, y) holds `planes[side, y, plane, MARGIN + x]`. Side 1 is the backward flow."""

    planes: Floats
    columns: int
    step: int
    """A cell's side, in the pixels of its level."""

    def read(self, plane: int, count: int = 1, side: int = 0) -> Floats:
        """`count` planes without their margins, as a (rows, columns, count) view."""
        planes = self.planes[side, :, plane : plane + count, MARGIN : MARGIN + self.columns]
        return planes.transpose(0, 2, 1)

    def interpolate(self, plane: int, count: int, x: Doubles, y: Doubles) -> Doubles:
        """(N, count): some planes between the cells, whose centres lie at whole x and y."""
        values = self.read(plane, count)
        x, y = np.clip(x, 0, self.columns - 1)[:, None], np.clip(y, 0, len(values) - 1)[:, None]
        left, right, top, bottom = (
            rounded(place[:, 0]).astype(np.intp)
            for place in (x, y)
            for rounded in (np.floor, np.ceil)
        )
        upper = values[top, left] + (values[top, right] - values[top, left]) * (x % 1)
        lower = values[bottom, left] + (values[bottom, right] - values[bottom, left]) * (x % 1)
        return np.asarray(upper + (lower - upper) * (y % 1), np.float64)


def new_grid(level: Level, step: int, planes: int, sides: int = 1, brief: bool = False) -> Grid:
    """A grid over a level, with values not yet set."""
    rows, columns = -(-level.height // step), -(-level.width // step)
    pitch = -(-columns // LANES) * LANES + 3 * MARGIN
    return Grid(aligned((sides, rows, planes, pitch), brief=brief), columns, step)


@inline
def groups(columns: int) -> range:
    """Where each group of eight cells starts in a row."""
    return range(MARGIN, MARGIN + columns, LANES)


@inline
def column_numbers(x: int) -> Lanes:
    """The columns of the group that starts at `x`, as float32."""
    return cast(lane_numbers() + (x - MARGIN), np.float32)


@inline
def centres(grid: Grid, y: int, x: int) -> tuple[Lanes, Lanes]:
    """The pixel coordinates of a group's centres."""
    half = (grid.step - 1) / 2
    return column_numbers(x) * grid.step + half, full(y * grid.step + half, np.float32)


@inline
def room(level: Level, x: Lanes, y: Lanes) -> Lanes:
    """How far points lie inside the frame, in pixels; negative outside it."""
    return minimum(minimum(x, (level.width - 1) - x), minimum(y, (level.height - 1) - y)) + 0.5


@inline
def patch_offsets(level: Level, side: int, left: Lanes, top: Lanes) -> Lanes:
    """Where patches of up to 8x8 px start in the level's memory, once moved to within reach."""
    _, rows, pitch = level.pixels.shape
    x = cast(clamp(left, -REACH, level.width), np.int32)
    y = cast(clamp(top, -REACH, level.height), np.int32)
    return y * pitch + x + ((side * rows + BORDER) * pitch + BORDER)


@inline
def load_vector(planes: Floats, y: int, plane: int, x: int) -> tuple[Lanes, Lanes]:
    return load(planes, (y, plane, x)), load(planes, (y, plane + 1, x))


@inline
def store_vector(planes: Floats, y: int, plane: int, x: int, u: Lanes, v: Lanes) -> None:
    store(planes, (y, plane, x), u)
    store(planes, (y, plane + 1, x), v)


@inline
def nearest(grid: Grid, column: Lanes, row: Lanes) -> Lanes:
    """Where the cells nearest to some points lie in memory, within one side and plane."""
    _, rows, planes, pitch = grid.planes.shape
    across = cast(clamp(column + 0.5, 0, grid.columns - 1), np.int32)
    return cast(clamp(row + 0.5, 0, rows - 1), np.int32) * (planes * pitch) + across + MARGIN


@inline
def gather_vector(grid: Grid, plane: int, places: Lanes, side: int = 0) -> tuple[Lanes, Lanes]:
    """The vectors of the cells that `nearest` found."""
    u = gather(grid.planes, (side, 0, plane, 0), places)
    return u, gather(grid.planes, (side, 0, plane + 1, 0), places)


@inline
def seal(planes: Floats, y: int, first: int, last: int, columns: int) -> None:
    """Repeat the end values of a row into its margins, in the planes from `first` to `last`."""
    end = MARGIN + columns
    for plane in range(first, last + 1):
        store(planes, (y, plane, 0), full(planes[y, plane, MARGIN], np.float32))
        store(planes, (y, plane, end), full(planes[y, plane, end - 1], np.float32, 16))


@inline
def row_within(planes: Floats, y: int) -> int:
    """The nearest row that exists."""
    return min(max(y, 0), len(planes) - 1)


@inline
def ring_mean(planes: Floats, y: int, plane: int, x: int, radius: int) -> Lanes:
    """The mean of eight cells `radius` away, which is at most MARGIN."""
    above, below = row_within(planes, y - radius), row_within(planes, y + radius)
    total = load(planes, (above, plane, x)) + load(planes, (below, plane, x))
    for column in (x - radius, x + radius):
        total += load(planes, (above, plane, column)) + load(planes, (below, plane, column))
        total += load(planes, (y, plane, column))
    return total * 0.125


@inline
def repeated(coarse: Floats, y: int, plane: int, x: int) -> Lanes:
    """A grid of half the density at a fine group: the cell that each lane lies in. `x` is even."""
    cells = load(coarse, (row_within(coarse, y >> 1), plane, (x + MARGIN) >> 1), 4)
    return interleave(cells, cells)


@inline
def interpolated(coarse: Floats, y: int, plane: int, x: int) -> Lanes:
    """As `repeated`, but bilinear."""
    left, other = ((x + MARGIN) >> 1) - 1, row_within(coarse, (y >> 1) + 2 * (y & 1) - 1)
    near = load(coarse, (y >> 1, plane, left))
    cells = near + (load(coarse, (other, plane, left)) - near) * 0.25
    own = interleave(cells[1:5], cells[1:5])
    return own + (interleave(cells[0:4], cells[2:6]) - own) * 0.25
