"""The coarse grid on which objects are found, as fine as the flow's own detail."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

CELL = 4  # px


def centres(length: int) -> NDArray[np.intp]:
    """The pixel that stands for each cell along an axis. The last cell may be cut short."""
    return np.minimum(np.arange(0, length, CELL) + CELL // 2, length - 1)


def to_cells(field: NDArray[Any]) -> NDArray[Any]:
    """Sample an (H, W, ...) field at the cells' centres."""
    places = _places(field.shape[0], field.shape[1])
    cells: NDArray[Any] = field.reshape(-1, *field.shape[2:]).take(places, axis=0)
    return cells


@lru_cache(maxsize=2)
def _places(height: int, width: int) -> NDArray[np.intp]:
    return centres(height)[:, None] * width + centres(width)


def to_pixels(cells: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Repeat each cell over its pixels."""
    return cells.repeat(CELL, axis=1).repeat(CELL, axis=0)[: shape[0], : shape[1]]


def widened(cells: NDArray[Any], radius: int) -> NDArray[Any]:
    """The greatest value within `radius` cells. On so small a grid, shifts beat SciPy's filter."""
    wide = cells.copy()
    for lines in (wide, wide.T):
        reach = 0
        while step := min(reach + 1, radius - reach):
            np.maximum(lines[step:], lines[:-step], out=lines[step:])
            np.maximum(lines[:-step], lines[step:], out=lines[:-step])
            reach += step
    return wide
