"""Gather the cells that are likely to be objects' into connected blobs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureflow._runtime.jit import inline, kernel
from sureflow.analysis.objects.cells import CELL, Labels
from sureflow.analysis.objects.foreground.evidence import SUREST, Foreground
from sureflow.analysis.objects.motion.cell_motion import CellMotion
from sureflow.analysis.objects.motion.cues import Cues
from sureflow.analysis.objects.picture import WHITE
from sureflow.analysis.objects.tracking.blobs import (
    COLOUR,
    FIELDS,
    SEEDED,
    SUPPORT,
    WEIGHT,
    Blob,
    U,
    V,
    X,
    Y,
)
from sureflow.flow import Floats
from sureflow.imaging.planes import WIDE, Planes

_LEAST_SEEDS = 3
_LEAST_KEPT = 0.3  # of a blob without seeds, that must have been an object's
_GREYS, _TINTS = 6, (-0.08, 0.06, 0.22)  # bins, and the bounds between those of a chromaticity
_NEIGHBOURS = np.ones((3, 3), bool)

_AREA, _SEEDS, _KEPT, _NEXT = range(4)


def find_blobs(
    foreground: Foreground, colour: Planes, motion: CellMotion
) -> tuple[Labels, dict[int, Blob]]:
    """The groups of likely cells that hold seeds or were objects: a map, and each by its number."""
    odds, core, _ = foreground
    likely = (odds.inside[0] > 0) & motion.seen
    numbers, count = ndimage.label(likely, _NEIGHBOURS)
    counts = np.zeros((count + 1, _NEXT + 1), np.intp)
    cells = np.empty((np.count_nonzero(likely), len(FIELDS)), np.float32)
    _gather(numbers, odds, core, colour, motion.cues, counts, cells)
    return numbers, {
        number: Blob(cells[end - area : end], max(odds.shape))
        for number, (area, seeds, kept, end) in enumerate(counts.tolist())
        if seeds >= _LEAST_SEEDS or kept > max(_LEAST_KEPT * area, _LEAST_SEEDS)
    }


@kernel
def _gather(
    numbers: Labels,
    odds: Planes,
    core: Planes,
    colour: Planes,
    cues: Cues,
    counts: NDArray[np.intp],
    cells: Floats,
) -> None:
    """List the cells group by group (a counting sort), and count each group's."""
    for each in numbers.flat:
        if each:
            counts[each, _AREA] += 1
    for number in range(1, len(counts)):
        counts[number, _NEXT] = counts[number - 1, _NEXT] + counts[number - 1, _AREA]
    for y in range(numbers.shape[0]):
        for x in range(numbers.shape[1]):
            if not numbers[y, x]:
                continue
            group, at = counts[numbers[y, x]], (0, y, WIDE + x)
            cell = cells[group[_NEXT]]
            cell[X], cell[Y], cell[COLOUR] = x, y, _colour_bin(colour, y, x)
            cell[U] = cues.own.values[0, y, WIDE + x] / CELL
            cell[V] = cues.own.values[1, y, WIDE + x] / CELL
            cell[SUPPORT], cell[SEEDED] = cues.support.values[at], core.values[at] > 1
            cell[WEIGHT] = odds.values[at] / SUREST
            group[_SEEDS] += core.values[at] > 1
            group[_KEPT] += core.values[at] > 0
            group[_NEXT] += 1


@inline
def _colour_bin(colour: Planes, y: int, x: int) -> int:
    """Coarse, since one object has few cells, and finer in the dark."""
    red, green, blue = colour.values[:, y, WIDE + x]
    grey = max((red + green + blue) / 3, 0)
    which = int(min(_GREYS * (grey / WHITE) ** 0.5, _GREYS - 1))
    for other in (red, blue):
        which *= len(_TINTS) + 1
        for bound in _TINTS:
            which += other - green > bound * (grey + WHITE / 8)
    return which
