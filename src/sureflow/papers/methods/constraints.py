"""The constraint line of each pixel: Ex u + Ey v + Et = 0 (Schunck's eq. 1, Zelek's eq. 6)."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, maximum, sqrt, where
from sureflow._runtime.threads import Crew, band_rows, bands_of, run
from sureflow.flow import Floats
from sureflow.imaging.filters import blurred
from sureflow.imaging.planes import BAND, Planes, as_planes, columns, get, new_planes, put, seal
from sureflow.papers.methods.stage import Stage

_NO_DIRECTION = 1e-3  # grey levels a pixel: a gradient this small is rounding error


def derivatives(stage: Stage, prefilter: float = 0.0) -> Planes:
    """Ex, Ey and Et over the 2x2x2 cube that starts at each pixel; zero where it is not seen."""
    frames = as_planes(stage.frames)
    if prefilter:
        frames = blurred(frames, prefilter, stage.threads)
    slopes = new_planes(3, frames.shape)
    run([(_differentiate, frames, slopes)], stage.threads)
    if not stage.seen.all():
        np.copyto(slopes.inside, 0, where=~stage.seen_around(2))
    return slopes


def polar_lines(stage: Stage, prefilter: float = 0.0, min_gradient: float = 0.0) -> Floats:
    """The cosine and sine of each line's angle, and its d, as (3, H, W); zeros for no gradient.

    The lines constrain the whole motion, prior included; only a prior can make d negative.
    """
    lines = derivatives(stage, prefilter)
    run([(_to_polar, lines, stage.prior, float(min_gradient))], stage.threads)
    return lines.inside


@kernel
def _differentiate(crew: Crew, frames: Planes, slopes: Planes) -> None:
    height = frames.values.shape[1]
    # The last row and column have no cube of their own, and take their neighbours'.
    cubes = Planes(slopes.values, max(slopes.width - 1, 1))
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            below = min(y + 1, height - 1)
            above = max(below - 1, 0)
            for x in columns(frames):
                across0, sum0, change0 = _face(frames, above, x)
                across1, sum1, change1 = _face(frames, below, x)
                put(slopes, 0, y, x, (across0 + across1) * 0.25)
                put(slopes, 1, y, x, (sum1 - sum0) * 0.25)
                put(slopes, 2, y, x, (change0 + change1) * 0.25)
            for k in range(3):
                seal(cubes, k, y)


@inline
def _face(frames: Planes, y: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """Over the cube's four corners in one row: right less left, all, and after less before."""
    a, b = get(frames, 0, y, x), get(frames, 0, y, x + 1)
    c, d = get(frames, 1, y, x), get(frames, 1, y, x + 1)
    return (b + d) - (a + c), (a + b) + (c + d), (c + d) - (a + b)


@kernel
def _to_polar(crew: Crew, lines: Planes, prior: Planes, min_gradient: float) -> None:
    height = lines.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in columns(lines):
                ex, ey, et = get(lines, 0, y, x), get(lines, 1, y, x), get(lines, 2, y, x)
                gradient = sqrt(ex * ex + ey * ey)
                inverse = where(gradient > _NO_DIRECTION, 1 / maximum(gradient, _NO_DIRECTION), 0)
                d = where(gradient < min_gradient, 0, abs(et) * inverse)  # eq. 2; section IV-C6
                inverse = where(et > 0, -inverse, inverse)  # eq. 3, whose cases are misprinted
                cos, sin = ex * inverse, ey * inverse
                put(lines, 0, y, x, cos)
                put(lines, 1, y, x, sin)
                put(lines, 2, y, x, d + cos * get(prior, 0, y, x) + sin * get(prior, 1, y, x))
