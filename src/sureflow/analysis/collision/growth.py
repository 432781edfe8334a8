"""How fast groups of samples grow, whatever their slant.

Without rotation, a point at x moves by g (x - e), where e is the focus of expansion and g is one
over the frames that are left. So the flow's gradient is g I + (x - e) grad(g)'. Across the flow
it stretches by g alone. Along the flow it stretches by g on a surface that faces the camera, and by
2 g on one that lies along its path, such as the ground.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, bands, member, run
from sureflow.analysis.algebra import solve_in_place
from sureflow.analysis.fitting import FINEST, OUTLIER
from sureflow.analysis.samples import Indices, Samples
from sureflow.flow import Doubles

OBLIQUE = 0.85  # the slant beyond which a surface is taken to lie along the path

_STIFF = 1e4  # how firmly a similarity is held to its form
_UNKNOWNS = 6  # u, its x and y slopes, and the same for v


class Growths(NamedTuple):
    """An array with a value for each group; NaN if it has too few samples."""

    x: Doubles
    y: Doubles
    u: Doubles
    v: Doubles
    """The vector at the centre (x, y)."""
    radius: Doubles
    rate: Doubles
    """g: the growth in size for each frame."""
    rate_variance: Doubles
    """As if the samples were independent and their covariance were right."""
    slant: Doubles
    """0 if it faces the camera, and 1 if it lies along the path."""
    slant_variance: Doubles
    misfit: Doubles
    """The residuals' usual square along an axis, as a share of that covariance."""

    def foci(self) -> Doubles:
        """(N, 2): each group's own focus of expansion, which is where the camera will pass."""
        rate = np.where(self.rate == 0, np.nan, self.rate)
        return np.column_stack([self.x - self.u / rate, self.y - self.v / rate])


def fit_growths(
    samples: Samples,
    members: Indices,
    bounds: Indices,
    rounds: int,
    threads: int = 1,
    facing: bool = False,
) -> Growths:
    """Group k is `members[bounds[k] : bounds[k + 1]]`. Each round plays down what strays.

    If they are taken as `facing` the camera, their slant is not fitted.
    """
    results = np.full((len(Growths._fields), len(bounds) - 1), np.nan)
    scratch = np.empty((threads, _UNKNOWNS, _UNKNOWNS + 1)), np.empty((len(members), 8))
    covariance = samples.covariance.reshape(-1, 4)
    arguments = samples.points, samples.vectors, covariance, members, bounds, rounds, facing
    run([(_fit_all, *arguments, *scratch, results)], threads)
    return Growths(*results)


@kernel
def _fit_all(
    crew: Crew,
    points: Doubles,
    vectors: Doubles,
    covariance: Doubles,
    members: Indices,
    bounds: Indices,
    rounds: int,
    facing: bool,
    systems: Doubles,
    tables: Doubles,
    results: Doubles,
) -> None:
    system = systems[member(crew)]
    for group in bands(crew, len(bounds) - 1):
        start, end = bounds[group], bounds[group + 1]
        if end - start < _UNKNOWNS:
            continue
        table = tables[start:end]
        x, y, radius = _gather(points, vectors, covariance, members[start:end], table)
        rate = variance = slant = slant_variance = misfit = 0.0
        if not facing:
            misfit = _fit(table, system, rounds, False)
            rate, variance, slant, slant_variance = _stretches(table, system)
        if slant < OBLIQUE:  # then it grows alike in all directions, which all count
            misfit = _fit(table, system, rounds, True)
            rate, variance = system[1, -1], system[1, 1]
        place = x, y, system[0, -1], system[3, -1], radius
        for k, value in enumerate((*place, rate, variance, slant, slant_variance, misfit)):
            results[k, group] = value


@inline
def _fit(table: Doubles, system: Doubles, rounds: int, similar: bool) -> float:
    """Solve for an affine flow, or one that is a similarity. Returns the misfit."""
    misfit = 1.0
    for _ in range(rounds):
        _add_up(table, system)
        stiffness = similar * _STIFF * (system[1, 1] + system[5, 5])
        for one, other, sign in ((1, 5, -1), (2, 4, 1)):
            system[one, one] += stiffness
            system[other, other] += stiffness
            system[one, other] += sign * stiffness
            system[other, one] += sign * stiffness
        solve_in_place(system)
        misfit = _reweigh(table, system)
    return misfit


@inline
def _gather(
    points: Doubles, vectors: Doubles, covariance: Doubles, members: Indices, table: Doubles
) -> tuple[float, float, float]:
    """Fill rows of x and y from the centre, u, v, the precision's xx, xy and yy, and a weight.

    Returns the centre, and the radius of gyration.
    """
    x = y = squares = 0.0
    for k in members:
        x, y = x + points[k, 0], y + points[k, 1]
    x, y = x / len(members), y / len(members)
    for at, k in enumerate(members):
        xx, xy, yy = covariance[k, 0] + FINEST**2, covariance[k, 1], covariance[k, 3] + FINEST**2
        scale, row = 1 / max(xx * yy - xy * xy, 1e-6 * xx * yy), table[at]
        row[0], row[1], row[2], row[3] = (
            points[k, 0] - x,
            points[k, 1] - y,
            vectors[k, 0],
            vectors[k, 1],
        )
        row[4], row[5], row[6], row[7] = yy * scale, -xy * scale, xx * scale, 1.0
        squares += row[0] * row[0] + row[1] * row[1]
    return x, y, math.sqrt(squares / len(members))


@inline
def _add_up(table: Doubles, system: Doubles) -> None:
    """The normal equations: a 3x3 block of moments for each entry of the precision."""
    for block in range(3):
        one = x = y = xx = xy = yy = 0.0
        for row in table:
            weight = row[4 + block] * row[7]
            wx, wy = weight * row[0], weight * row[1]
            one, x, y = one + weight, x + wx, y + wy
            xx, xy, yy = xx + wx * row[0], xy + wx * row[1], yy + wy * row[1]
        top, left = 3 * (block // 2), 3 * ((block + 1) // 2)
        for k, value in enumerate((one, x, y, x, xx, xy, y, xy, yy)):
            system[top + k // 3, left + k % 3] = system[left + k % 3, top + k // 3] = value
    for axis in range(2):
        one = x = y = 0.0
        for row in table:
            pull = (row[4 + axis] * row[2] + row[5 + axis] * row[3]) * row[7]
            one, x, y = one + pull, x + pull * row[0], y + pull * row[1]
        system[3 * axis, -1], system[3 * axis + 1, -1], system[3 * axis + 2, -1] = one, x, y
    for k in range(_UNKNOWNS):  # a direction without information gets a huge variance
        system[k, k] += 1e-9 * (1 + system[k, k])


@inline
def _reweigh(table: Doubles, system: Doubles) -> float:
    """Set Cauchy's weights. Returns the residuals' usual square along an axis."""
    u, v, roots, mass = system[0:3, -1], system[3:6, -1], 0.0, 0.0
    for row in table:
        miss_u = row[2] - u[0] - u[1] * row[0] - u[2] * row[1]
        miss_v = row[3] - v[0] - v[1] * row[0] - v[2] * row[1]
        square = row[4] * miss_u**2 + 2 * row[5] * miss_u * miss_v + row[6] * miss_v**2
        roots, mass, row[7] = roots + row[7] * math.sqrt(abs(square)), mass + row[7], square
    usual = (roots / mass) ** 2 * 2 / math.pi + 1e-12
    for row in table:
        row[7] = 1 / (1 + row[7] / (OUTLIER * usual))
    return usual


@inline
def _stretches(table: Doubles, system: Doubles) -> tuple[float, float, float, float]:
    """The stretch across the flow and the slant, each with its variance."""
    u, v = system[0, -1] + 1e-12, system[3, -1]
    squared = u * u + v * v
    cc, cs, ss = u * u / squared, u * v / squared, v * v / squared
    across, variance = _combined(system, (0.0, ss, -cs, 0.0, -cs, cc))
    excess, excess_variance = _combined(system, (0.0, cc - ss, 2 * cs, 0.0, 2 * cs, ss - cc))
    reach = 0.0
    for row in table:
        reach += (row[0] * u + row[1] * v) ** 2 / (squared * len(table))
    if squared < (across + excess / 2) ** 2 * reach or across == 0:
        return across, variance, 0.0, 0.0  # it lies around its own focus, so across the path
    return across, variance, excess / across, excess_variance / across**2


@inline
def _combined(system: Doubles, shares: tuple[float, ...]) -> tuple[float, float]:
    """A weighted sum of the unknowns, and its variance."""
    value = variance = 0.0
    for row in range(_UNKNOWNS):
        value += shares[row] * system[row, -1]
        for column in range(_UNKNOWNS):
            variance += shares[row] * system[row, column] * shares[column]
    return value, variance
