"""The flow of scenery that lies off the camera's plane: plane plus parallax.

What a homography leaves of a still point's flow lies on a line through the epipole, and its length
tells the point's depth. The epipole and the range of depths are taken from the rim of the view,
which is mostly scenery. What strays from its line, or from that range, moves by itself.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import cast, clamp, gather
from sureflow._runtime.threads import Crew, Step
from sureflow.analysis.objects.cells import CELL, rows_of, source
from sureflow.analysis.potential import lengths
from sureflow.flow import Bools, Doubles, Floats
from sureflow.imaging.planes import Planes, columns, get, put

_LEAST_POINTS, _MOST_POINTS = 8, 200
_TRIALS = 40
_ASTRAY = 0.1  # of its length, by which a vector may miss its line
_TRAVELLING = 0.25  # of the rim: so much parallax is no object that is coming into view
_SLIGHT, _UNEVEN = (
    0.3,
    3.0,
)  # parallax that needs no such proof: of the camera's flow; its deviation
_RATE = 0.3  # the newest frame's part in the share of the rim that shows parallax
_BEYOND = 1.25  # times the rim's range of depths, which the middle of the view may have
_DEPTHS = 24  # bins of that range


class Rim(NamedTuple):
    """The outermost cells that both frames show, as far as their flow matched."""

    places: NDArray[np.intp]
    """(2, N): rows and columns."""
    taken: Bools
    """Whether each was on or beside an object."""
    size: int
    """Counting those that did not match."""


class Parallax(NamedTuple):
    """Places are in cells, and a depth is parallax over the way to the epipole."""

    epipole: tuple[float, float, float] = (1.0, 0.0, 0.0)
    low: float = 0.0
    high: float = 0.0
    """The range of depths at the rim, with the plane's own."""
    moves: Floats = np.zeros(_DEPTHS, np.float32)
    """For each bin of it, the way to the nearest depth that the rim shows."""
    share: float = 0.0
    """Of the rim that has lately shown parallax."""


def find_parallax(
    flow: Floats, plane: Floats, noise: float, rim: Rim, share: float | None
) -> Parallax:
    """From the (2, rows, columns) flow, the camera's part of it, and the last frame's `share`."""
    planar = plane[:, *rim.places]
    vectors, points = flow[:, *rim.places] - planar, rim.places[::-1] + planar / CELL
    # A camera that only turns moves the whole view nearly alike.
    unevenness = float(np.sqrt(plane[:, ::8, ::8].var(axis=(1, 2)).sum()))
    slight = lengths(vectors) < _SLIGHT * lengths(planar) + _UNEVEN * unevenness
    used = (lengths(vectors) > 3 * noise) & (slight | ~rim.taken)
    if np.count_nonzero(used) < _LEAST_POINTS:
        return Parallax()
    points, vectors, middle = points[:, used], vectors[:, used], np.array(flow.shape[:0:-1]) / 2
    (across, down, ahead), agree = _fit_epipole(
        (points - middle[:, None]) / middle.max(), vectors, noise
    )
    now = np.count_nonzero(agree) / rim.size
    share = now if share is None else share + _RATE * (now - share)
    if max(now, share) < _TRAVELLING:
        agree &= slight[used]
    if np.count_nonzero(agree) < _LEAST_POINTS:
        return Parallax(share=share)
    ahead /= middle.max()
    epipole = np.array([across, down]) + ahead * middle
    lines = epipole[:, None] - ahead * points[:, agree]
    depths = (vectors[:, agree] * lines).sum(axis=0) / ((lines**2).sum(axis=0) + 1e-12)
    low, high = min(float(depths.min()), 0.0), max(float(depths.max()), 0.0)
    x, y = epipole.tolist()
    return Parallax((x, y, float(ahead)), low, high, _moves(depths, low, high), share)


def parallax_step(
    flow: Planes, plane: Planes, parallax: Parallax, likely: Planes, possible: Planes
) -> Step:
    """Fill in the scenery's flow: the nearest to `flow` that depth allows, in two strengths.

    Any depth in the range is `possible`, but only those that the rim shows are `likely`.
    """
    return _add_parallax, flow, plane, parallax, likely, possible


def _fit_epipole(points: Doubles, vectors: Floats, noise: float) -> tuple[Doubles, Bools]:
    """The homogeneous point that most vectors' lines pass through, and which do (RANSAC)."""
    (x, y), (u, v) = points.astype(float), vectors.astype(float)
    lines = np.array([-v, u, x * v - y * u]) / (noise + _ASTRAY * np.hypot(u, v))

    def misses(epipoles: Doubles, some: slice) -> tuple[Doubles, Doubles]:
        across, down, ahead = epipoles.T[..., None]
        away = np.sqrt((across - ahead * x[some]) ** 2 + (down - ahead * y[some]) ** 2) + 1e-12
        return epipoles @ lines[:, some] / away, away

    # Pairs that lie a fair way apart, and single vectors for a camera that travels sideways.
    one = np.arange(_TRIALS) * len(x) // _TRIALS
    trials = np.cross(lines[:, one].T, lines[:, np.roll(one, _TRIALS // 3)].T)
    trials[::4] = np.array([u, v, 0 * u]).T[one[::4]]
    trials[~trials.any(axis=1), 0] = 1
    judges = slice(None, None, len(x) // _MOST_POINTS + 1)
    epipole = trials[(1 / (1 + misses(trials, judges)[0] ** 2)).sum(axis=1).argmax()]
    for _ in range(2):
        miss, away = misses(epipole, slice(None))
        weighted = lines / ((1 + miss**2) * (away + away.mean() / 10))
        epipole = np.linalg.eigh(weighted @ weighted.T)[1][:, 0]
    return epipole, abs(misses(epipole, slice(None))[0]) < 2


def _moves(depths: Doubles, low: float, high: float) -> Floats:
    step = (high - low) / (_DEPTHS - 1)
    counts = np.bincount(np.rint((depths - low) / step).astype(np.intp), minlength=_DEPTHS)
    counts[round(-low / step)] = len(depths)
    away = np.flatnonzero(counts > len(depths) / 100) - np.arange(_DEPTHS)[:, None]
    moves: Floats = (away[np.arange(_DEPTHS), abs(away).argmin(axis=1)] * step).astype(np.float32)
    return moves


@kernel
def _add_parallax(
    crew: Crew, flow: Planes, plane: Planes, parallax: Parallax, likely: Planes, possible: Planes
) -> None:
    (across, down, ahead), low, high = parallax.epipole, parallax.low, parallax.high
    per_bin = (_DEPTHS - 1) / (high - low or 1)
    for y in rows_of(crew, flow):
        for x in columns(flow):
            (from_x, from_y), u, v = source(plane, y, x), get(plane, 0, y, x), get(plane, 1, y, x)
            line_u, line_v = across - from_x * ahead, down - from_y * ahead
            along = (get(flow, 0, y, x) - u) * line_u + (get(flow, 1, y, x) - v) * line_v
            depth = along / (line_u * line_u + line_v * line_v + 1e-12)
            depth = clamp(depth, _BEYOND * low, _BEYOND * high)
            which = cast(clamp((depth - low) * per_bin + 0.5, 0, _DEPTHS - 1), np.int32)
            moved = depth + gather(parallax.moves, (0,), which)
            for k, (planar, line) in enumerate(((u, line_u), (v, line_v))):
                put(possible, k, y, x, planar + depth * line)
                put(likely, k, y, x, planar + moved * line)
