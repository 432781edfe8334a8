"""The surfaces in a view: how fast each grows, and whether it is in the way."""

from __future__ import annotations

import math

import numpy as np

from sureflow.analysis.collision.ground import find_ground
from sureflow.analysis.collision.growth import OBLIQUE, fit_growths
from sureflow.analysis.collision.rates import LIKELY, Rates, measured_rates, smoothed_rates
from sureflow.analysis.collision.surfaces import LEAST_SAMPLES, find_surfaces
from sureflow.analysis.collision.view import Lattice, View
from sureflow.analysis.samples import Indices
from sureflow.flow import Bools, Doubles

# Flow gives no lengths, so the way is measured against each surface. It reaches down to the
# surface's foot, as for a camera on a vehicle. These are shares of the camera's height above that.
_HALF_WIDTH, _HEADROOM, _LOWEST = 0.5, 0.1, 0.3
_NEAR = 1.5  # samples from the focus, within which anything is in the way
_LEAST_INSIDE = 4  # samples
_AHEAD = 0.06  # of the focal length around the heading, which shows what lies ahead
_MEASUREMENTS, _REGION_MEASUREMENTS = 1400, 2400
_FINEST_STEP = 2  # px between measurements
_SAME, _SURELY = 0.2, 2.4  # a part agrees with the whole within this share, or so many deviations
_LEAST_PART = 0.125  # of the whole, for a part to make the time longer


class Scenery:
    """The surfaces of a view, or of a region in which all that stands is in the way.

    Each public array has an entry for each surface. Places are in ideal pixels.
    """

    def __init__(self, view: View, region: Lattice | None) -> None:
        self._view, self._lattice, self._is_region = view, region or view.whole, region is not None
        samples, pixels = self._lattice
        self._step = samples.step
        self._members, bounds = find_surfaces(samples, self._cells(pixels))
        self._starts, self.sizes = bounds[:-1], np.diff(bounds)
        self._x, self._y = samples.points.take(self._members, axis=0).T
        growths = fit_growths(samples, self._members, bounds, rounds=2)
        self.rates = smoothed_rates(growths, samples.step, view.doubt())
        rate = np.where(growths.rate == 0, np.nan, growths.rate)
        self.offsets = np.column_stack([growths.u / rate, growths.v / rate])
        """To its centre from its own focus of expansion, which is where the camera will pass."""
        self.foci = np.column_stack([growths.x, growths.y]) - self.offsets
        self.boxes = self._boxes(pixels.take(self._members, axis=0))
        """x, y, width and height, in the frame's own px."""

        x, y = view.whole.samples.points.T
        self._extent = (x.min(), y.min()), (x.max(), y.max())
        self._heading, self._reach = self._expected_heading(), _AHEAD * view.camera.focal_length
        ground = find_ground(view.whole.samples, self._heading)
        self.far_rate = 0.0 if ground is None else float(ground.plane[2] * 2 * self._reach)
        """The growth of the ground about eight camera heights ahead, if it is seen."""
        self._inside, tall = self._corridor()
        flat = np.False_ if ground is None else ground.holds(samples)[self._members]
        self.standing = self._count(self._inside & ~flat)
        """How many of its samples will enter the way, the ground aside."""
        mostly = 2 * self.standing > self._count(self._inside)
        self.on_course = tall & mostly & (self.standing >= _LEAST_INSIDE)
        self.in_way = self.on_course & ~self.rates.oblique()

    def ahead(self) -> int | None:
        """The surface that fills most of the region, or of what lies around the heading."""
        x, y = self._heading
        near = (abs(self._x - x) < self._reach) & (abs(self._y - y) < self._reach)
        counts = self.sizes if self._is_region else self._count(near)
        return int(counts.argmax()) if counts.any() else None

    def pieces_of(self, k: int) -> Bools:
        """A surface, and those that touch it and move as it does: noise cuts a wall into many."""
        rate, reach = self.rates.rate, np.hypot(*self.offsets.T)
        doubt = np.maximum(self.rates.deviation, self.rates.deviation[k])
        alike = abs(rate - rate[k]) < np.minimum(LIKELY * doubt, _SAME * abs(rate[k]))
        alike &= abs(self.rates.slant) < OBLIQUE / 2
        alike &= np.hypot(*(self.foci - self.foci[k]).T) < _SAME * (reach + reach[k]) + self._step
        corners, pieces = self.boxes[:, :2], np.arange(len(rate)) == k
        ends = corners + self.boxes[:, 2:] + self._step
        for _ in range(2):
            touching = (corners < ends[pieces].max(axis=0)) & (corners[pieces].min(axis=0) < ends)
            pieces |= alike & touching.all(axis=1)
        return np.asarray(pieces)

    def remeasured(self, k: int) -> Rates:
        """One surface's rates, from what was measured before smoothing if the flow has that.

        All its pieces, or the whole region, give the closer figure. The part that is in the way
        counts instead if it surely differs.
        """
        span = slice(self._starts[k], self._starts[k] + self.sizes[k])
        part = self._members[span][self._inside[span]]
        whole = np.arange(self._lattice.samples.count)
        if not self._is_region:
            whole = self._members[self.pieces_of(k).repeat(self.sizes)]
        rates = self._rates_of(whole, part)
        (rate, own), deviation = rates.rate, rates.deviation[1]
        differs = abs(own - rate) > max(_SAME * abs(rate), _SURELY * deviation)
        counts = own > rate or len(part) > _LEAST_PART * len(whole)
        stands_out = rates.upright().tolist() == [False, True] and own > _SURELY * deviation
        return rates.only(slice(1, 2) if (differs and counts) or stands_out else slice(0, 1))

    def _rates_of(self, whole: Indices, part: Indices) -> Rates:
        smoothed = fit_growths(self._lattice.samples, *_groups(whole, part), rounds=2)
        measured, doubt = self._view.measured(*self._finer(whole)), self._view.doubt()
        if measured is None or measured.samples.count < LEAST_SAMPLES:
            return smoothed_rates(smoothed, self._step, doubt)
        samples, pixels = measured
        column, row = self._cells(np.vstack([self._lattice.pixels[part], pixels])).T
        cells = row * (np.ptp(column) + 1) + column
        inside = np.flatnonzero(np.isin(cells[len(part) :], cells[: len(part)], kind="table"))
        growths = fit_growths(samples, *_groups(np.arange(samples.count), inside), rounds=3)
        return measured_rates(growths, samples.step, smoothed, self._step, doubt)

    def _cells(self, pixels: Doubles) -> Indices:
        """The column and row of the nearest sample."""
        steps: Doubles = (pixels - self._lattice.pixels[0]) / self._step
        return np.rint(steps).astype(np.intp)

    def _count(self, chosen: Bools) -> Indices:
        counts: Indices = np.add.reduceat(chosen, self._starts, dtype=np.intp)
        return counts

    def _boxes(self, pixels: Doubles) -> Indices:
        first, last = (end.reduceat(pixels, self._starts) for end in (np.minimum, np.maximum))
        return np.hstack([first, last - first + 1]).astype(np.intp)

    def _in_view(self, places: Doubles) -> Doubles:
        inside: Doubles = places.clip(*self._extent)
        return inside

    def _expected_heading(self) -> Doubles:
        """Straight ahead, unless the flow shows otherwise."""
        focus, deviation = self._view.heading()
        known = deviation.max() < _AHEAD * self._view.camera.focal_length
        return self._in_view(focus if known else np.zeros(2))

    def _corridor(self) -> tuple[Bools, Bools]:
        """Which members will enter the way, and whether each surface stands high enough."""
        if self._is_region:
            return np.ones(len(self._members), bool), np.ones(len(self.sizes), bool)
        # A focus beyond what is seen is held at the edge: what reaches that far may go on.
        focus_x, focus_y = self._in_view(self.foci).T.repeat(self.sizes, axis=1)
        x, y, step = self._x - focus_x, self._y - focus_y, self._step
        foot = np.maximum(np.maximum.reduceat(y, self._starts), 0)
        height, near = foot.repeat(self.sizes), _NEAR * step
        inside = abs(x) < np.maximum(_HALF_WIDTH * height, near)
        inside &= -y < _HEADROOM * height + near
        top = np.minimum.reduceat(np.where(inside, y, np.inf), self._starts)
        return inside, foot - top + step > _LOWEST * foot

    def _finer(self, members: Indices) -> tuple[Doubles, int]:
        """Pixels all over some samples' cells, and about how far apart they are."""
        most = _REGION_MEASUREMENTS if self._is_region else _MEASUREMENTS
        step, stride = self._step, -(-len(members) // most)
        across = max(min(math.isqrt(most // len(members)), -(-step // _FINEST_STEP)), 1)
        offsets = (np.indices((across, across)).reshape(2, -1).T - (across - 1) / 2) * step / across
        pixels = (self._lattice.pixels[members[::stride], None] + offsets).reshape(-1, 2)
        return pixels, round(step * stride**0.5 / across)


def _groups(*groups: Indices) -> tuple[Indices, Indices]:
    """The members and the bounds that `fit_growths` takes."""
    return np.concatenate(groups), np.cumsum([0, *map(len, groups)])
