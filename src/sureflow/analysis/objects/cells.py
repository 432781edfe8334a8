"""The grid of cells on which objects are found, and what its kernels share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import Lanes, clamp, join, lane_numbers, load, maximum
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.analysis.lookup import lane_places
from sureflow.flow import Bools
from sureflow.imaging.planes import BAND, WIDE, Planes, around, get

CELL = 4  # px along a side, so that a cell's pixels fill one vector
MIDDLE = (CELL - 1) / 2  # px from a cell's first pixel to its centre

Labels: TypeAlias = NDArray[np.int32]


def grid_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """Rows and columns of whole cells. The last ones also stand for any pixels left over."""
    return max(shape[0] // CELL, 1), max(shape[1] // CELL, 1)


def at_centres(field: NDArray[Any]) -> NDArray[Any]:
    """A view of an (H, W, ...) field at a middle pixel of each cell."""
    top, left = (min(CELL // 2, side - 1) for side in field.shape[:2])
    rows, columns = grid_shape(field.shape)
    return field[top::CELL, left::CELL][:rows, :columns]


def grown(cells: Bools) -> Bools:
    """With their eight neighbours. On so small a grid, shifts beat SciPy's filters."""
    wide = cells.copy()
    for lines in (wide, wide.T):
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return wide


def quantile(values: NDArray[Any], share: float) -> float:
    """The value that this share of them lie under; 0 if there are none. NumPy's own is slow."""
    place = int(share * len(values))
    return float(np.partition(values, place)[place]) if len(values) else 0.0


@inline
def rows_of(crew: Crew, planes: Planes) -> Iterator[int]:
    """This thread's share of the rows. The loop over it must run to its end."""
    height = planes.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):  # noqa: UP028 (Numba lacks `yield from`)
            yield y


@inline
def source(flow: Planes, y: int, x: int) -> tuple[Lanes, Lanes]:
    """The column and row that a flow in px leads to, for each cell."""
    return lane_places(x) + get(flow, 0, y, x) / CELL, y + get(flow, 1, y, x) / CELL


@inline
def pixel_offsets() -> tuple[Lanes, Lanes]:
    """The x and y within a cell of each lane of a `patch`."""
    across = lane_numbers()[:4]
    down = across * 0
    return join(across, across, across, across), join(down, down + 1, down + 2, down + 3)


@inline
def patch(grey: Planes, y: int, x: int) -> Lanes:
    """A cell's worth of pixels, from the pixel (x, y) on."""
    last = grey.values.shape[1] - 1
    return join(
        load(grey.values, (0, min(max(y, 0), last), WIDE + x), CELL),
        load(grey.values, (0, min(max(y + 1, 0), last), WIDE + x), CELL),
        load(grey.values, (0, min(max(y + 2, 0), last), WIDE + x), CELL),
        load(grey.values, (0, min(max(y + 3, 0), last), WIDE + x), CELL),
    )


@inline
def shifted_patch(grey: Planes, y: float, x: float) -> Lanes:
    """As `patch`, between pixels. A place outside the frame is moved to its edge."""
    y, x = min(max(y, 0.0), grey.values.shape[1] - 1.0), min(max(x, 0.0), grey.width - 1.0)
    top, left = int(y), int(x)
    upper, lower = patch(grey, top, left), patch(grey, top + 1, left)
    upper += (patch(grey, top, left + 1) - upper) * (x - left)
    lower += (patch(grey, top + 1, left + 1) - lower) * (x - left)
    return upper + (lower - upper) * (y - top)


@inline
def total(lanes: Lanes) -> float:
    """Of 16 lanes."""
    eight = lanes[:8] + lanes[8:]
    four = eight[:4] + eight[4:]
    two = four[:2] + four[2:]
    sum_of_all: float = two[0] + two[1]
    return sum_of_all


@inline
def sum_around(planes: Planes, y: int, x: int) -> Lanes:
    """Over each cell's 3x3 neighbourhood, in the first plane."""
    (a, b, c), (d, e, f), (g, h, i) = around(planes, 0, y, x)
    return a + b + c + d + e + f + g + h + i


@inline
def greatest_around(planes: Planes, y: int, x: int) -> Lanes:
    """As `sum_around`."""
    above, beside, below = around(planes, 0, y, x)
    greatest = beside[1]
    for each in above + beside + below:
        greatest = maximum(greatest, each)
    return greatest


@inline
def share(lanes: Lanes) -> Lanes:
    """Held between 0 and 1."""
    return clamp(lanes, 0, 1)


@inline
def contrast(one: Lanes, other: Lanes) -> Lanes:
    """From -1 to 1, for positive lanes: half their log ratio, levelling off beyond 3 to 1."""
    return (one - other) / (one + other)
