"""The shapes of surfaces, centred on their origins, with anti-aliased edges."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sureflow.errors import InputError
from sureflow.flow import Bools, Floats
from sureflow.synthetic.motion import Pair
from sureflow.synthetic.patterns import LENS_BLUR, Pattern, Samples


@dataclass(frozen=True)
class Outline(ABC):
    """Base of the shapes. Each has a width and a height in px."""

    width: float
    height: float

    def __post_init__(self) -> None:
        if not (self.width > 0 and self.height > 0):
            raise InputError(f"an outline needs a positive size, not {self.width}x{self.height}")

    @property
    def reach(self) -> Pair:
        """How far the shape can extend from the origin along x and y."""
        return self.width / 2, self.height / 2

    @abstractmethod
    def coverage(self, at: Samples) -> Floats:
        """The share of each pixel that the shape fills; NaN where a sample is NaN."""

    def contains(self, x: Floats, y: Floats) -> Bools:
        """Which points lie on the shape."""
        point = np.full_like(x, 1e-3)
        return self.coverage(Samples(x, y, point, point)) > 0.5


class Rectangle(Outline):
    """A rectangle. Its sides may be thinner than a pixel, or infinite."""

    def coverage(self, at: Samples) -> Floats:
        across, down = self.reach
        return _band(at.x, across, at.dx) * _band(at.y, down, at.dy)


EVERYWHERE = Rectangle(math.inf, math.inf)


@dataclass(frozen=True)
class Blob(Outline):
    """An ellipse, made lumpy by `lobes`: (share of the radius, phase) for 2, 3, ... lobes."""

    lobes: tuple[Pair, ...] = ()

    @property
    def reach(self) -> Pair:
        swell = 1 + sum(abs(share) for share, _ in self.lobes)
        return swell * self.width / 2, swell * self.height / 2

    def coverage(self, at: Samples) -> Floats:
        across, down = self.width / 2, self.height / 2
        x, y = at.x / across, at.y / down
        angle = np.arctan2(y, x)
        rim = np.ones_like(angle)
        for count, (share, phase) in enumerate(self.lobes, start=2):
            rim += share * np.cos(count * angle + phase)
        pixel = np.hypot(np.cos(angle) * at.dx / across, np.sin(angle) * at.dy / down)
        return _band(np.hypot(x, y), rim, pixel)


@dataclass(frozen=True, kw_only=True)
class Foliage(Blob):
    """A blob that is see-through wherever `stencil` is 0 rather than 1."""

    stencil: Pattern

    def coverage(self, at: Samples) -> Floats:
        coverage = super().coverage(at)
        inside = coverage > 0
        if inside.any():
            coverage[inside] *= self.stencil.sample(Samples(*(each[inside] for each in at)))
        return coverage


def _band(position: Floats, reach: float | Floats, pixel: Floats) -> Floats:
    """The interval from -reach to reach, seen through the lens."""
    sharpness = 0.85 / LENS_BLUR / pixel  # makes tanh a close and quick stand-in for erf
    edges = np.tanh((reach + position) * sharpness) + np.tanh((reach - position) * sharpness)
    share: Floats = edges / 2
    return share
