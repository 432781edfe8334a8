"""Lattices of pixels in many regions at once, so that one kernel can measure them all."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sureflow.analysis.samples import Indices
from sureflow.flow import Bools, Doubles

_PATCH, _LEAST_PATCH = 24, 6  # px and samples along the side of a patch of smooth lighting


class Groups(NamedTuple):
    """N pixels in G groups, group by group, and in each group patch by patch."""

    x: Indices
    y: Indices
    group: Indices
    patch: Indices
    """A number that changes from one patch to the next."""
    steps: Indices
    """(G,): the px between each group's pixels."""
    centres: Doubles
    """(G, 2): x and y."""

    @property
    def sizes(self) -> Indices:
        return np.diff(self.bounds)

    @property
    def bounds(self) -> Indices:
        """(G + 1,): where each group starts and ends."""
        return self.group.searchsorted(np.arange(len(self.steps) + 1))

    def only(self, chosen: Bools) -> Groups:
        if chosen.all():
            return self
        x, y, group, patch = (each[chosen] for each in self[:4])
        return Groups(x, y, group, patch, self.steps, self.centres)

    def sums(self, values: Doubles | Bools) -> Doubles:
        """(G,): of a value for each pixel."""
        return np.asarray(np.bincount(self.group, values, len(self.steps)), float)

    def spread_over(self, count: int) -> Indices:
        """(G, count): pixels from all over each group, and meaningless for an empty one."""
        shares = (np.arange(count) + np.arange(count) * 0.618034 % 1) / count
        places = self.bounds[:-1, None] + (self.sizes[:, None] * shares).astype(np.intp)
        chosen: Indices = np.minimum(places, len(self.x) - 1)
        return chosen


def grouped(
    x: Indices, y: Indices, group: Indices, steps: Indices, centres: Doubles
) -> tuple[Groups, Indices]:
    """Cut groups into patches of about equal size. Also gives the order that the pixels take."""
    sides, patch = np.maximum(_PATCH, _LEAST_PATCH * steps), group
    for places in (y, x):
        first, last = np.full(len(steps), places.max(initial=0)), np.zeros_like(steps)
        np.minimum.at(first, group, places)
        np.maximum.at(last, group, places)
        spans = np.maximum(last - first, 0) + steps
        counts = np.maximum(np.rint(spans / sides).astype(np.intp), 1)
        patch = (
            patch * counts.max(initial=1) + (places - first[group]) * counts[group] // spans[group]
        )
    order = patch.argsort(kind="stable")
    return Groups(x[order], y[order], group[order], patch[order], steps, centres), order


def tiled(shape: tuple[int, ...], tile: tuple[int, ...], most: int, finest: int = 1) -> Groups:
    """About `most` pixels of each whole tile of (height, width), at least `finest` px apart."""
    rows, columns = shape[0] // tile[0], shape[1] // tile[1]
    step = max(math.ceil(math.sqrt(math.prod(tile) / most)), finest)
    down, across = (np.arange((side - 1) % step // 2, side, step) for side in tile)
    y, x = (each.ravel() for each in np.meshgrid(down, across, indexing="ij"))
    first, _ = grouped(x, y, 0 * x, np.array([step]), np.zeros((1, 2)))
    top, left = np.indices((rows, columns)).reshape(2, -1, 1) * np.reshape(tile, (2, 1, 1))
    return Groups(
        (left + first.x).ravel(),
        (top + first.y).ravel(),
        np.arange(rows * columns).repeat(len(x)),
        np.tile(first.patch, rows * columns),
        np.full(rows * columns, step),
        np.hstack([left + (tile[1] - 1) / 2, top + (tile[0] - 1) / 2]),
    )
