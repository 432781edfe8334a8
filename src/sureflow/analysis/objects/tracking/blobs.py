"""A set of foreground cells, and what can be told from it: its box, its motion and its looks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow.analysis.samples import Window
from sureflow.flow import Bools, Doubles, Floats

# What is known of each cell: its place, its colour's bin, its own motion in cells a frame, its
# flow's support, 1 if it is a seed, and up to 1 for how surely it is an object's.
X, Y, COLOUR, U, V, SUPPORT, SEEDED, WEIGHT = FIELDS = range(8)

COLOURS = 96
BANDS = 3  # of an object from top to bottom, each with a histogram of its own
PLACES = 24  # of a profile, from an object's first column or row to its last

_TRIM = 0.02  # of the cells on each side, which a box leaves out


class Box(NamedTuple):
    """In cells, as x + iy. A cell's centre is a whole number."""

    centre: complex
    size: complex

    def window(self, margin: float = 0, scale: int = 1) -> Window:
        """The cells within `margin` of it, or with a `scale` the pixels."""
        middle = (self.centre + (0.5 + 0.5j)) * scale + (0.5 + 0.5j)
        reach = (self.size / 2 + complex(margin, margin)) * scale
        low, high = middle - reach, middle + reach
        rows = slice(max(int(low.imag), 0), max(int(high.imag), 0))
        return rows, slice(max(int(low.real), 0), max(int(high.real), 0))


class Blob:
    """Some cells of a grid whose longer side is `side`."""

    def __init__(self, cells: Floats, side: int) -> None:
        self.cells, self.area, self._side = cells, len(cells), side
        self.profile = np.empty((2, PLACES))
        """The weight of its cells across it, and down it."""
        self.appearance = np.zeros((BANDS, COLOURS))
        """The share of each colour in each band."""
        found = _describe(cells, np.zeros((2, 2, side + 1)), self.profile, self.appearance)
        self.ends, box, self.velocity, self.seeds = found
        """Its first and last column and row, and its mean motion weighted by speed."""
        self.box = Box(*box)

    def __getitem__(self, chosen: Bools) -> Blob:
        return Blob(self.cells.compress(chosen, axis=0), self._side)

    @staticmethod
    def joined(blobs: list[Blob]) -> Blob:
        if len(blobs) == 1:
            return blobs[0]
        return Blob(np.concatenate([each.cells for each in blobs]), blobs[0]._side)

    def touches_edge(self, window: Window) -> bool:
        sides = zip(self.ends, window[::-1], strict=True)
        return any(first <= side.start or last >= side.stop - 1 for (first, last), side in sides)


@inline
def band_of(y: float, centre: complex, size: complex) -> int:
    return int(min(max(((y - centre.imag) / size.imag + 0.5) * BANDS, 0), BANDS - 1))


@kernel
def _describe(
    cells: Floats, lines: Doubles, profile: Doubles, appearance: Doubles
) -> tuple[tuple[tuple[int, int], tuple[int, int]], tuple[complex, complex], complex, int]:
    """`lines` is scratch space for the count and the weight of the cells in each column and row."""
    moment, speeds, seeds = 0j, 1e-9, 0
    for cell in cells:
        for axis in (X, Y):
            lines[axis, 0, int(cell[axis])] += 1
            lines[axis, 1, int(cell[axis])] += cell[WEIGHT]
        speed = (cell[U] ** 2 + cell[V] ** 2) ** 0.5  # so that still cells at the rim have no say
        moment, speeds = moment + complex(cell[U], cell[V]) * speed, speeds + speed
        seeds += cell[SEEDED] > 0
    ends = _ends(lines[X, 0], 0.0), _ends(lines[Y, 0], 0.0)
    for axis, (first, last) in enumerate(ends):
        for k in range(PLACES):
            at, part = divmod(first + k * (last - first) / (PLACES - 1), 1)
            before, after = lines[axis, 1, int(at)], lines[axis, 1, int(at) + 1]
            profile[axis, k] = before + part * (after - before)

    stray = _TRIM * len(cells)
    (left, right), (top, bottom) = _ends(lines[X, 0], stray), _ends(lines[Y, 0], stray)
    centre, size = (
        complex(left + right, top + bottom) / 2,
        complex(right - left + 1, bottom - top + 1),
    )
    for cell in cells:
        appearance[band_of(cell[Y], centre, size), int(cell[COLOUR])] += 1
    for band in appearance:
        count = band.sum() + 1e-9
        for k in range(COLOURS):
            band[k] /= count
    return ends, (centre, size), moment / speeds, seeds


@inline
def _ends(counts: Doubles, stray: float) -> tuple[int, int]:
    """The first and last places, leaving out `stray` cells at each end."""
    first, last = 0, len(counts) - 2
    passed = counts[first]
    while passed <= stray and first < last:
        first += 1
        passed += counts[first]
    passed = counts[last]
    while passed <= stray and first < last:
        last -= 1
        passed += counts[last]
    return first, last
