"""The ground under a camera that travels along it.

Its growth is a linear function of the place in the view, and nothing at the focus of expansion.
Smoothing and chance can make a strip of it look upright, but it still lies on that plane.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.analysis.samples import Samples
from sureflow.flow import Bools, Doubles

_WEDGE = 2.5  # camera heights to each side of the path, within which the ground is sought
_LEAST_DIP = 2  # samples below the focus
_LEAST_SAMPLES, _MOST_SAMPLES = 24, 300
_ROUNDS = 3
_UNEVEN = 0.15  # of the growth: what camber, kerbs and errors of the flow leave


class Ground(NamedTuple):
    focus: Doubles
    plane: Doubles
    """The growth at the focus, and its x and y slopes."""

    def holds(self, samples: Samples) -> Bools:
        """Whether each of some steadied samples moves as the ground would there."""
        x, y, growth = _growth_from(self.focus, samples)
        expected = self.plane[0] + self.plane[1] * x + self.plane[2] * y
        alike: Bools = abs(growth - expected) < _UNEVEN * abs(expected)
        return alike & (y > 0)


def find_ground(samples: Samples, focus: Doubles) -> Ground | None:
    """From steadied samples; None if what lies below the focus is not mostly such a plane."""
    x, y = (samples.points - focus).T
    below = np.flatnonzero((y > _LEAST_DIP * samples.step) & (abs(x) < _WEDGE * y))
    if len(below) < _LEAST_SAMPLES:
        return None
    few = samples.only(below[:: len(below) // _MOST_SAMPLES + 1])
    x, y, growth = _growth_from(focus, few)
    # Divided by y, the ground's growth is the same everywhere, and so is its unevenness.
    design, slopes = np.array([1 / y, x / y, np.ones_like(y)]), growth / y
    noise = few.variance / (4 * (x * x + y * y) * y * y) + 1e-18
    order = slopes.argsort()
    votes = (1 / (noise + (_UNEVEN * slopes[order[len(order) // 2]]) ** 2))[order].cumsum()
    plane = np.array([0, 0, slopes[order[votes.searchsorted(votes[-1] / 2)]]])
    noise += (_UNEVEN * plane[2] / 3) ** 2
    for _ in range(_ROUNDS):
        weighted = design * (noise / (noise + (slopes - plane @ design) ** 2 / 2) ** 2)
        plane = np.linalg.solve(weighted @ design.T + 1e-9 * np.eye(3), weighted @ slopes)
    level = abs(plane[0]) < 0.5 * abs(plane[2]) * y.mean() and abs(plane[1]) < abs(plane[2])
    return Ground(focus, plane) if level else None


def _growth_from(focus: Doubles, samples: Samples) -> tuple[Doubles, Doubles, Doubles]:
    """Each sample's x and y from the focus, and its growth if it is at rest."""
    (x, y), (u, v) = (samples.points - focus).T, samples.vectors.T
    return x, y, (u * x + v * y) / (x * x + y * y + 1e-9)
