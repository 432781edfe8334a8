"""The colour of a surface."""

from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow.flow import Floats
from sureflow.synthetic.motion import Pair
from sureflow.synthetic.patterns import Pattern, Samples, fractal

Colour: TypeAlias = float | tuple[float, float, float] | NDArray[np.floating]

RELIEF_SCALE = np.float32(16)  # px of surface per px of the relief's tile


@dataclass(frozen=True)
class Texture:
    """A pattern in colour. Colours are grey or (R, G, B), from 0 for black to 1 for white.

    Parameters
    ----------
    pattern : Pattern, optional
        The detail; without it the surface is plain.
    colour, contrast : colour
        The mean, and what one unit of the pattern adds to it.
    shading : colour
        Deviation of a smooth change of colour over the surface.
    patchiness : float
        Deviation of a smooth change of contrast, as a share. At 1, parts are blank.
    offset : (x, y)
        Which part of the pattern lies at the surface's origin, so that layers can share one.
    """

    pattern: Pattern | None = None
    colour: Colour = 0.5
    contrast: Colour = 0.15
    shading: Colour = 0
    patchiness: float = 0
    offset: Pair = (0, 0)

    def paint(self, at: Samples) -> Floats:
        """RGB with shape (3, N) at N points."""
        at = at._replace(x=at.x + self.offset[0], y=at.y + self.offset[1])
        detail = relief = np.zeros_like(at.x)
        if self.patchiness or np.any(self.shading):
            relief = _relief().sample(Samples(*(length / RELIEF_SCALE for length in at)))
        if self.pattern is not None:
            detail = self.pattern.sample(at) * np.clip(1 + self.patchiness * relief, 0, 1.5)
        rgb: Floats = _rgb(self.colour) + _rgb(self.contrast) * detail + _rgb(self.shading) * relief
        return rgb


@cache
def _relief() -> Pattern:
    return fractal(np.random.default_rng(0), slope=0.7, size=128)


def _rgb(colour: Colour) -> Floats:
    return np.full(3, colour, np.float32)[:, None]
