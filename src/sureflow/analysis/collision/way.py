"""The way ahead, and what will enter it.

Flow gives no lengths, so the way is measured against each surface. It reaches down to the surface's
foot, as for a camera on a vehicle, and is as wide as the camera is high above that.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.analysis.collision.ground import find_ground
from sureflow.analysis.collision.view import View
from sureflow.analysis.samples import Indices, Samples
from sureflow.flow import Bools, Doubles

_HALF_WIDTH, _HEADROOM, _LOWEST = 0.5, 0.1, 0.3  # of the camera's height
_NEAR = 1.5  # steps of the view's lattice from the focus, within which anything is in the way
_LEAST_INSIDE = 4  # samples
_AHEAD = 0.06  # of the focal length around the heading, which shows what lies ahead


class Entering(NamedTuple):
    """The result of `Way.entered_by`."""

    standing: Bools
    """For each sample: whether it will enter the way, and is not the ground."""
    on_course: Bools
    """For each surface: whether enough of it does."""


class Way:
    """Places are in ideal pixels. If it is `given` as a region, all that stands there counts."""

    def __init__(self, view: View, given: bool) -> None:
        samples, self._given = view.whole.samples, given
        (x, y), self._near = samples.points.T, _NEAR * samples.step
        self._extent = (x.min(), y.min()), (x.max(), y.max())
        self._reach, (focus, deviation) = _AHEAD * view.camera.focal_length, view.heading()
        self._heading = (focus if deviation.max() < self._reach else 0 * focus).clip(*self._extent)
        self._ground = find_ground(samples, self._heading)

    @property
    def far_rate(self) -> float:
        """The growth of the ground about eight camera heights ahead; 0 if none is seen."""
        return 0.0 if self._ground is None else float(self._ground.plane[2] * 2 * self._reach)

    def ahead(self, samples: Samples) -> Bools:
        """Which samples lie around the heading."""
        x, y = abs(samples.points - self._heading).T
        return np.asarray(self._given | (x < self._reach) & (y < self._reach))

    def entered_by(self, samples: Samples, bounds: Indices, foci: Doubles) -> Entering:
        """For samples that come surface by surface, and each surface's own focus of expansion."""
        starts, sizes = bounds[:-1], np.diff(bounds)
        inside, tall = np.ones(samples.count, bool), np.ones(len(sizes), bool)
        if not self._given:
            # A focus beyond what is seen is held at the edge: what reaches that far may go on.
            x, y = samples.points.T - foci.clip(*self._extent).T.repeat(sizes, axis=1)
            foot = np.maximum(np.maximum.reduceat(y, starts), 0)
            height = foot.repeat(sizes)
            inside = abs(x) < np.maximum(_HALF_WIDTH * height, self._near)
            inside &= -y < _HEADROOM * height + self._near
            top = np.minimum.reduceat(np.where(inside, y, np.inf), starts)
            tall = foot - top + samples.step > _LOWEST * foot
        standing = inside if self._ground is None else inside & ~self._ground.holds(samples)
        count, total = (np.add.reduceat(each, starts, dtype=np.intp) for each in (standing, inside))
        return Entering(standing, tall & (count >= _LEAST_INSIDE) & (2 * count > total))
