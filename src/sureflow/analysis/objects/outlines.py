"""From cells to pixels: each pixel at an object's edge sides with the cells that it looks like."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, cast, full, gather, minimum, where
from sureflow.analysis.objects.cells import CELL, MIDDLE, Labels, grown, pixel_offsets
from sureflow.analysis.objects.picture import Picture, level
from sureflow.flow import Bools
from sureflow.imaging.planes import WIDE, Planes

_SPREAD = 3.0  # px...
_TOLERANCE = (
    12.0  # ...and grey levels, at which a cell's weight for a pixel has fallen to a quarter
)

_AREA, _SUM_X, _SUM_Y, _LEFT, _TOP, _RIGHT, _BOTTOM = range(7)


class Outline(NamedTuple):
    """One object's pixels."""

    area: int
    centre: tuple[float, float]
    box: tuple[int, int, int, int]


def draw_outlines(
    pixels: NDArray[Any],
    valid: Bools | None,
    picture: Picture,
    belief: Planes,
    owners: Labels,
    ids: list[int],
) -> tuple[Labels, list[Outline | None]]:
    """The id at each pixel, and each id's outline. `owners` has places in `ids`, from 1."""
    labels = np.zeros(pixels.shape[:2], np.int32)
    sums = np.zeros((len(ids) + 1, 7), np.int64)
    sums[:, [_LEFT, _TOP]] = max(labels.shape)
    frame = pixels, picture.levels.black, picture.levels.scale
    usable = np.ones((0, 0), bool) if valid is None else valid
    names = np.array([0, *ids], np.int32)
    _draw(*frame, usable, picture.colour, belief, owners, grown(owners > 0), names, labels, sums)
    return labels, [
        Outline(area, (x / area, y / area), (left, top, right - left + 1, bottom - top + 1))
        if area
        else None
        for area, x, y, left, top, right, bottom in sums[1:].tolist()
    ]


@kernel
def _draw(
    pixels: NDArray[Any],
    black: float,
    scale: float,
    valid: Bools,
    colour: Planes,
    belief: Planes,
    owners: Labels,
    near: Bools,
    names: Labels,
    labels: Labels,
    sums: NDArray[np.int64],
) -> None:
    (height, width), (rows, columns) = labels.shape, owners.shape
    for top in range(0, height, CELL):
        row = min(top // CELL, rows - 1)
        for left in range(0, width, CELL):
            column = min(left // CELL, columns - 1)
            if not near[row, column]:
                continue
            whose = full(owners[row, column], np.int32, WIDE)
            if not _is_inner(owners, row, column):
                colours = _read_cell(pixels, top, left, black, scale)
                whose = _sides(colours, colour, belief, owners, row, column)
            for y in range(top, min(top + CELL, height)):
                for x in range(left, min(left + CELL, width)):
                    owner = whose[(y - top) * CELL + x - left]
                    if owner > 0 and (not valid.size or valid[y, x]):
                        labels[y, x] = names[owner]
                        _count(sums[owner], x, y)


@inline
def _is_inner(owners: Labels, row: int, column: int) -> bool:
    rows, columns = owners.shape
    for y in range(max(row - 1, 0), min(row + 2, rows)):
        for x in range(max(column - 1, 0), min(column + 2, columns)):
            if not owners[y, x]:
                return False
    return True


@inline
def _read_cell(
    pixels: NDArray[Any], top: int, left: int, black: float, scale: float
) -> tuple[Lanes, Lanes, Lanes]:
    (height, width, channels), (x, y) = pixels.shape, pixel_offsets()
    at = (minimum(y + top, height - 1) * width + minimum(x + left, width - 1)) * channels
    return (
        level(gather(pixels, (0, 0, 0), at), black, scale),
        level(gather(pixels, (0, 0, min(1, channels - 1)), at), black, scale),
        level(gather(pixels, (0, 0, min(2, channels - 1)), at), black, scale),
    )


@inline
def _sides(
    colours: tuple[Lanes, Lanes, Lanes],
    colour: Planes,
    belief: Planes,
    owners: Labels,
    row: int,
    column: int,
) -> Lanes:
    """Joint bilateral upsampling of the belief. An object's pixel goes to its weightiest cell."""
    (rows, columns), (across, down) = owners.shape, pixel_offsets()
    votes = heaviest = full(0, np.float32, WIDE)
    whose = full(0, np.int32, WIDE)
    for y in range(max(row - 1, 0), min(row + 2, rows)):
        for x in range(max(column - 1, 0), min(column + 2, columns)):
            dx = cast(across, np.float32) - ((x - column) * CELL + MIDDLE)
            dy = cast(down, np.float32) - ((y - row) * CELL + MIDDLE)
            unlike = full(0, np.float32, WIDE)
            for k in range(3):
                step = colours[k] - colour.values[k, y, WIDE + x]
                unlike += step * step
            weight = 1 / (
                ((dx * dx + dy * dy) / _SPREAD**2 + 1) * (unlike / (3 * _TOLERANCE**2) + 1)
            )
            weight *= weight
            votes += weight * belief.values[0, y, WIDE + x]
            if owners[y, x] > 0:
                whose = where(weight > heaviest, owners[y, x], whose)
                heaviest = where(weight > heaviest, weight, heaviest)
    return where(votes > 0, whose, 0)


@inline
def _count(sums: NDArray[np.int64], x: int, y: int) -> None:
    sums[_AREA] += 1
    sums[_SUM_X] += x
    sums[_SUM_Y] += y
    sums[_LEFT], sums[_RIGHT] = min(sums[_LEFT], x), max(sums[_RIGHT], x)
    sums[_TOP], sums[_BOTTOM] = min(sums[_TOP], y), max(sums[_BOTTOM], y)
