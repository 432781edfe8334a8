"""The surfaces in a view: how fast each grows, and whether it is in the way."""

from __future__ import annotations

import numpy as np

from sureflow.analysis.collision.growth import fit_growths
from sureflow.analysis.collision.rates import smoothed_rates
from sureflow.analysis.collision.surfaces import find_surfaces
from sureflow.analysis.collision.view import Lattice, View
from sureflow.analysis.collision.way import Way
from sureflow.analysis.samples import Indices
from sureflow.flow import Bools, Doubles


class Scenery:
    """The surfaces of a view, or of a region of it, according to the smoothed flow.

    Each public array has an entry for each surface. Places are in ideal pixels.
    """

    def __init__(self, view: View, region: Lattice | None) -> None:
        self.view, self.region, self.way = view, region, Way(view, given=region is not None)
        self.lattice = samples, pixels = region or view.whole
        members, self._bounds = find_surfaces(samples, self.cells(pixels))
        self._members = Lattice(samples.only(members), pixels.take(members, axis=0))
        self.growths = fit_growths(samples, members, self._bounds, rounds=2)
        self.rates = smoothed_rates(self.growths, samples.step, view.doubt())
        self.foci = self.growths.foci()
        self._standing, self.on_course = self.way.entered_by(
            self._members.samples, self._bounds, self.foci
        )
        self.standing = self._counted(self._standing)
        """How many of its samples will enter the way."""
        first, last = (
            end.reduceat(self._members.pixels, self._bounds[:-1])
            for end in (np.minimum, np.maximum)
        )
        self.boxes: Indices = np.hstack([first, last - first + 1]).astype(np.intp)
        """x, y, width and height, in the frame's own px."""

    def cells(self, pixels: Doubles) -> Indices:
        """The column and row of the nearest sample."""
        steps: Doubles = (pixels - self.lattice.pixels[0]) / self.lattice.samples.step
        return np.rint(steps).astype(np.intp)

    def pixels_of(self, k: int) -> Doubles:
        return self._members.pixels[self._bounds[k] : self._bounds[k + 1]]

    def anchor(self, k: int) -> Doubles:
        """The pixel in the middle of a surface's part in the way, or else of all of it."""
        pixels, standing = self.pixels_of(k), self._standing[self._bounds[k] : self._bounds[k + 1]]
        middle: Doubles = (pixels[standing] if standing.any() else pixels).mean(axis=0)
        return middle

    def ahead(self) -> int | None:
        """The surface that fills most of the region, or of what lies around the heading."""
        counts = self._counted(self.way.ahead(self._members.samples))
        return int(counts.argmax()) if counts.any() else None

    def _counted(self, chosen: Bools) -> Indices:
        counts: Indices = np.add.reduceat(chosen, self._bounds[:-1], dtype=np.intp)
        return counts
