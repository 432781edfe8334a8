"""Gauss-Newton descent on a camera's heading and rotation.

Once the rotation is undone, every vector points away from the focus of expansion, whatever the
depth. So the fit minimises each vector's part across that line (Bruss and Horn, 1983). For a camera
that only turns, it minimises the part along the line too.

Lengths are in nominal focal lengths, from the principal point.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import LANES, full, load, sqrt, store
from sureflow._runtime.simd.rough import rough_log2
from sureflow._runtime.threads import Crew, bands
from sureflow.analysis.algebra import solve_in_place, total
from sureflow.flow import Doubles, Floats

# A motion's parameters. The heading is in stereographic coordinates, the shift is what the rotation
# does at the principal point, and the curvature is the nominal focal length over the true, squared.
HEADING, SHIFT, ROLL, CURVATURE, PARAMETERS = 0, 2, 4, 5, 6
# The rows of the samples.
X, Y, U, V, NOISE, ROWS = 0, 1, 2, 3, 4, 5

FIXED = 1e30  # the precision of what may not change

_CURVATURES = 0.01, 16.0  # a field of view from about 7 to 135 degrees
_NEAREST = 0.02  # from the focus: closer in, the line's direction means little


@kernel
def descend(
    crew: Crew,
    samples: Floats,
    motions: Doubles,
    priors: Doubles,
    slacks: Doubles,
    parts: int,
    terms: Floats,
    system: Doubles,
    costs: Doubles,
) -> None:
    """Improve each of the `motions` by a step for each of the `slacks`, which widen the noise.

    `priors` damps each parameter, or makes it `FIXED`. With 2 `parts`
    the camera only turns. Each motion gets its mean cost. `terms` is left with the last motion's
    weighted Jacobian and residuals, and `system` with its covariance. For one thread.
    """
    for _ in bands(crew, 1):
        for k in range(len(motions)):
            motion = motions[k]
            for slack in slacks:
                costs[k] = _linearise(samples, motion, slack, parts, terms)
                _add_up(terms, parts * samples.shape[1], system)
                for row in range(PARAMETERS):
                    system[row, row] += priors[row]
                if priors[CURVATURE] < FIXED:  # it is drawn to the nominal one
                    system[CURVATURE, PARAMETERS] += priors[CURVATURE] * (1 - motion[CURVATURE])
                solve_in_place(system)
                for row in range(PARAMETERS):
                    motion[row] += system[row, PARAMETERS]
                motion[CURVATURE] = min(max(motion[CURVATURE], _CURVATURES[0]), _CURVATURES[1])


def steadied(motion: Doubles, x: Any, y: Any) -> tuple[Any, Any]:
    """Where points of the second frame would be had the camera not turned; arrays or lanes."""
    curvature = motion[CURVATURE]
    # Half of the rotation vector, in Cayley's form and in units that leave out the focal length.
    a, b, c = motion[SHIFT + 1] / 2, -motion[SHIFT] / 2, -motion[ROLL] / 2
    gain = 2 / (1 + curvature * (a * a + b * b) + c * c)
    p, q, r = -y * c + b, x * c - a, (y * a - x * b) * curvature
    depth = (r + (q * a - p * b) * curvature) * gain + 1
    return (x + (p + r * b - q * c) * gain) / depth, (y + (q + p * c - r * a) * gain) / depth


_steadied = inline(steadied)


@inline
def _linearise(samples: Floats, motion: Doubles, slack: float, parts: int, terms: Floats) -> float:
    """Fill `terms`, with the weights of Cauchy noise. Returns the mean cost in bits."""
    count, cost = samples.shape[1], full(0, np.float32)
    east, south, curvature = motion[HEADING], motion[HEADING + 1], motion[CURVATURE]
    forward = 1 - (east * east + south * south) / 4
    for k in range(0, count, LANES):
        x, y = load(samples, (X, k)), load(samples, (Y, k))
        to_x, to_y = _steadied(motion, x + load(samples, (U, k)), y + load(samples, (V, k)))
        u, v, out_x, out_y = to_x - x, to_y - y, x * forward - east, y * forward - south
        squared = out_x * out_x + out_y * out_y
        inverse = 1 / sqrt(squared + 1e-12)
        nx, ny = -out_y * inverse, out_x * inverse
        across, along = u * nx + v * ny, u * ny - v * nx
        spread = load(samples, (NOISE, k)) + slack + across * across + along * along * (parts - 1)
        cost += rough_log2(spread)
        root, swing = 1 / sqrt(spread), along / sqrt(squared + _NEAREST**2)
        for part in range(parts):
            at, reach = part * count + k, x * nx + y * ny
            bend = (to_x * nx + to_y * ny) * root
            store(terms, (HEADING, at), -(nx + reach * (east / 2)) * swing * root)
            store(terms, (HEADING + 1, at), -(ny + reach * (south / 2)) * swing * root)
            store(terms, (SHIFT, at), nx * root + to_x * bend * curvature)
            store(terms, (SHIFT + 1, at), ny * root + to_y * bend * curvature)
            store(terms, (ROLL, at), (to_x * ny - to_y * nx) * root)
            store(terms, (CURVATURE, at), (to_x * motion[SHIFT] + to_y * motion[SHIFT + 1]) * bend)
            store(terms, (PARAMETERS, at), (u * nx + v * ny) * root)
            nx, ny = ny, -nx
    return total(cost) / int(count)


@inline
def _add_up(terms: Floats, count: int, system: Doubles) -> None:
    """The normal equations."""
    for row in range(PARAMETERS):
        for column in range(row, PARAMETERS + 1):
            products = full(0, np.float32)
            for k in range(0, count, LANES):
                products += load(terms, (row, k)) * load(terms, (column, k))
            system[row, column] = total(products)
        for column in range(row):
            system[row, column] = system[column, row]
        system[row, row] *= 1 + 1e-5  # what float32 may have lost
