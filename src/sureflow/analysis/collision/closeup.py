"""Look closely at the few surfaces that matter.

Smoothing flattens growth where texture is weak, and blends a slow obstacle with what lies behind
it. So this starts again from what was measured before smoothing, if the flow has that. It takes
turns to fit a growth, and to find the rectangle whose measurements speak best for it.
"""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, bands, run
from sureflow.analysis.algebra import along
from sureflow.analysis.collision.growth import Growths, fit_growths
from sureflow.analysis.collision.rates import Rates, measured_rates, smoothed_rates
from sureflow.analysis.collision.scenery import Scenery
from sureflow.analysis.collision.surfaces import LEAST_SAMPLES
from sureflow.analysis.collision.view import Lattice
from sureflow.analysis.fitting import FINEST
from sureflow.analysis.samples import Indices, Samples
from sureflow.flow import Bools, Doubles

Box: TypeAlias = tuple[int, int, int, int]

_MEASUREMENTS, _REGION_MEASUREMENTS = 1400, 2400
_FINEST_STEP = 2  # px between measurements
_MARGIN = 0.05  # of the surfaces' size, around them
_ROUNDS = 2
_RELIEF = 0.05  # of a vector: how far the surface's own may stray, since its depth varies
_OTHER, _OTHER_SHARE = 0.35, 0.1  # px, and of a vector: how far those of other things stray
_MOST_SAY = 1.5  # nats that one measurement may speak for or against


class Outlined(NamedTuple):
    """One surface, looked at closely."""

    rates: Rates
    box: Box
    on_course: bool


class Closeup:
    """The measurements around some surfaces of a scenery, or all over its region."""

    def __init__(self, scenery: Scenery, surfaces: list[int]) -> None:
        self._scenery, view = scenery, scenery.view
        self._smoothed, most = scenery.lattice, _REGION_MEASUREMENTS
        if scenery.region is None:
            boxes = scenery.boxes[surfaces]
            first, last = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
            margin = _MARGIN * (last - first).min()
            near = _within(scenery.lattice.pixels, first - margin, last + margin)
            self._smoothed, most = scenery.lattice.only(near), _MEASUREMENTS
        measured = view.measured(*_finer(self._smoothed, most))
        self._close = self._smoothed
        if measured is not None and measured.samples.count >= LEAST_SAMPLES:
            self._close = measured
        cells = scenery.cells(self._close.pixels)
        self._corner = np.array([each.min() for each in cells.T])
        self._cells = cells - self._corner
        self._size = np.array([each.max() + 1 for each in self._cells.T])

    def outline(self, k: int) -> Outlined | None:
        """Start from one of the surfaces; None if too little is measured there."""
        scenery, samples = self._scenery, self._close.samples
        anchor = (scenery.cells(scenery.anchor(k)) - self._corner).clip(0, self._size - 1)
        members, found = self._members_of(k), np.zeros(4)
        for _ in range(_ROUNDS):
            if len(members) < LEAST_SAMPLES:
                return None
            growth, sums = _fitted(samples, members, facing=True), np.zeros(self._size[::-1] + 1)
            model = np.concatenate(
                [growth.x, growth.y, growth.u, growth.v, growth.rate, growth.misfit]
            )
            run([(_best_rectangle, *samples[:3], self._cells, model, anchor, sums, found)], 1)
            members = np.flatnonzero(_within(self._cells, found[:2], found[2:]))
        return self._described(members) if len(members) >= LEAST_SAMPLES else None

    def _members_of(self, k: int) -> Indices:
        """The measurements on a surface. A region's main surface starts with all of them."""
        scenery = self._scenery
        if scenery.region is not None and k == scenery.ahead():
            return np.arange(len(self._cells))
        own = np.zeros(self._size, bool)
        own[*(scenery.cells(scenery.pixels_of(k)) - self._corner).clip(0, self._size - 1).T] = True
        return np.flatnonzero(own[*self._cells.T])

    def _described(self, members: Indices) -> Outlined:
        (samples, pixels), scenery, step = self._close, self._scenery, self._smoothed.samples.step
        growth, doubt = _fitted(samples, members), scenery.view.doubt()
        x, y = pixels.take(members, axis=0).T
        first, last = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        inside = np.flatnonzero(_within(self._smoothed.pixels, first - step / 2, last + step / 2))
        if self._close is self._smoothed:
            rates = smoothed_rates(growth, step, doubt)
        else:
            smoothed = _fitted(self._smoothed.samples, inside, facing=True)
            rates = measured_rates(growth, samples.step, smoothed, step, doubt)
        left, top, width, height = map(int, (*first, *(last - first + 1)))
        return Outlined(rates, (left, top, width, height), self._is_on_course(inside, growth))

    def _is_on_course(self, inside: Indices, growth: Growths) -> bool:
        if not len(inside):
            return False
        samples, bounds = self._smoothed.samples.only(inside), np.array([0, len(inside)])
        return bool(self._scenery.way.entered_by(samples, bounds, growth.foci()).on_course[0])


def _fitted(samples: Samples, members: Indices, facing: bool = False) -> Growths:
    rounds = 2 if facing else 3
    return fit_growths(samples, members, np.array([0, len(members)]), rounds, facing=facing)


def _within(places: Doubles | Indices, first: Doubles, end: Doubles) -> Bools:
    x, y = places.T
    return np.asarray((first[0] <= x) & (x < end[0]) & (first[1] <= y) & (y < end[1]))


def _finer(lattice: Lattice, most: int) -> tuple[Doubles, int]:
    """About `most` pixels all over the samples' cells, and how far apart they are."""
    step, count = lattice.samples.step, lattice.samples.count
    each = min(most / count, (step / _FINEST_STEP) ** 2)
    # The R2 sequence (Roberts, 2018) spreads any number of places evenly over a cell.
    numbers = np.arange(int(each * count))
    offsets = np.outer(numbers, (0.754878, 0.569840))
    offsets = (offsets - np.floor(offsets) - 0.5) * step
    centres = lattice.pixels.take((numbers / each).astype(np.intp), axis=0)
    return centres + offsets, round(step / each**0.5)


@kernel
def _best_rectangle(
    crew: Crew,
    points: Doubles,
    vectors: Doubles,
    covariance: Doubles,
    cells: Indices,
    model: Doubles,
    anchor: Indices,
    sums: Doubles,
    found: Doubles,
) -> None:
    """Of the rectangles of cells that hold the `anchor`, that with the greatest sum of evidence.

    `sums` is zeros, with a spare row and column. `found` gets the left, top, right and bottom.
    """
    for _ in bands(crew, 1):
        for k in range(len(points)):
            sums[cells[k, 1] + 1, cells[k, 0] + 1] += _evidence(
                points[k], vectors[k], covariance[k], model
            )
        height, width = sums.shape
        for y in range(1, height):
            row = 0.0
            for x in range(1, width):
                row += sums[y, x]
                sums[y, x] = sums[y - 1, x] + row
        best = -math.inf
        for top in range(anchor[1] + 1):
            for bottom in range(anchor[1] + 1, height):
                left, least = _extreme(sums[bottom], sums[top], range(anchor[0] + 1), -1.0)
                right, most = _extreme(sums[bottom], sums[top], range(anchor[0] + 1, width), 1.0)
                if most + least > best:
                    found[0], found[1], found[2], found[3] = left, top, right, bottom
                    best = most + least


@inline
def _extreme(lower: Doubles, upper: Doubles, columns: range, sign: float) -> tuple[int, float]:
    """The column at which the difference times `sign` is greatest, and that value."""
    best, most = 0, -math.inf
    for x in columns:
        if sign * (lower[x] - upper[x]) > most:
            best, most = x, sign * (lower[x] - upper[x])
    return best, most


@inline
def _evidence(point: Doubles, vector: Doubles, covariance: Doubles, model: Doubles) -> float:
    """The log odds that a measurement is of the surface, not of something else. A blank gives 0."""
    rate, misfit, squared = model[4], model[5], vector[0] ** 2 + vector[1] ** 2
    u = vector[0] - model[2] - rate * (point[0] - model[0])
    v = vector[1] - model[3] - rate * (point[1] - model[1])
    own, other = FINEST**2 * misfit + _RELIEF**2 * squared, _OTHER**2 + _OTHER_SHARE**2 * squared
    xx, xy, yy = (
        covariance[0, 0] * misfit + own,
        covariance[0, 1] * misfit,
        covariance[1, 1] * misfit + own,
    )
    near, far = xx * yy - xy * xy, (xx + other) * (yy + other) - xy * xy
    squares = along((yy + other, -xy, xx + other), u, v) / far - along((yy, -xy, xx), u, v) / near
    odds = (squares + math.log(far / near)) / 2
    return min(odds, _MOST_SAY) if odds > -_MOST_SAY else -_MOST_SAY
