"""One vector for a whole region, where the constraint lines of its interior cross.

A flow is smoothed across outlines, and drawn towards rest where the light is dim, so its mean over
a region reads low. The lines are measured afresh in the frames, starting from the flow. The frames
may differ by a gain, as in bleaching, and by a ramp in each patch, as under an uneven lamp.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import kernel
from sureflow._runtime.threads import Crew, bands, member, run
from sureflow.analysis.blurred import BLUR, REACH, TAPS
from sureflow.analysis.fitting import Errors, Model
from sureflow.analysis.groups import Groups, grouped
from sureflow.analysis.line_fit import (
    BLOCKS,
    COLUMNS,
    OURS,
    STRIDE,
    THEIRS,
    U,
    V,
    X,
    Y,
    fit_bends,
    mean_at,
    mean_errors,
    read_lines,
    take_step,
    weigh_lines,
)
from sureflow.analysis.samples import Indices, Samples
from sureflow.flow import Bools, Doubles
from sureflow.frames import FramePair

LEAST_LINES = 9
RIM = 2  # px of a region that its surroundings blur into

_SHARED = math.sqrt(2 * math.pi) * BLUR  # px over which blurred noise is shared
_SETTLED = 0.02  # px
_LEAST_PLANE = 150  # px; a smaller region is taken to move as one, and to be evenly lit


class Means(NamedTuple):
    """Each group's mean vector and its errors; NaN if unknown."""

    vectors: Doubles
    covariance: Doubles
    freedom: Doubles


def interior(region: Bools) -> Bools:
    """A region less its rim, or as much of the rim as it can spare."""
    for _ in range(RIM):
        inner = np.zeros_like(region)
        rows = region[:-2] & region[1:-1] & region[2:]
        inner[1:-1, 1:-1] = rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]
        if np.count_nonzero(inner) < LEAST_LINES:
            break
        region = inner
    return region


def crossing(
    pair: FramePair, samples: Samples, model: Model, passes: int
) -> tuple[Doubles, Errors] | None:
    """As `crossings` for one region, at the model's centre; None if the frames show too little."""
    x, y = samples.points.T.astype(np.intp)
    groups, order = grouped(x, y, 0 * x, np.array([samples.step]), model.centre[None].astype(float))
    (vector,), (covariance,), (freedom,) = crossings(
        pair, groups, samples.vectors[order], passes, as_one=model.name == "translation"
    )
    return None if np.isnan(freedom) else (vector, Errors(covariance, float(freedom)))


def crossings(
    pair: FramePair,
    groups: Groups,
    vectors: Doubles,
    passes: int,
    threads: int = 1,
    as_one: bool = False,
) -> Means:
    """Start from a vector for each of the groups' pixels.

    Each of the `passes` is a step of Newton's method. They end early once the mean has settled.
    The mean is by area, unless each group moves `as_one`, so that its best texture may decide.
    """
    inside = np.ones(len(vectors), bool)
    for places, motion, length in zip(
        (groups.y, groups.x), vectors.T[::-1], pair.shape, strict=True
    ):
        ends = places + motion
        inside &= (np.minimum(places, ends) >= REACH) & (
            np.maximum(places, ends) < length - REACH - 1
        )
    groups, vectors = groups.only(inside), vectors.compress(inside, axis=0)
    results = np.full((len(groups.steps), 7), np.nan)
    tables = np.empty((threads, groups.sizes.max(initial=0), COLUMNS))
    scratch = tables, np.empty((threads, BLOCKS**2, 5))
    arguments = pair.first, pair.second, TAPS, groups, groups.bounds, vectors, passes, as_one
    run([(_cross_all, *arguments, *scratch, results)], threads)
    return Means(results[:, :2], results[:, 2:6].reshape(-1, 2, 2), results[:, 6])


@kernel
def _cross_all(
    crew: Crew,
    first: NDArray[Any],
    second: NDArray[Any],
    taps: Doubles,
    groups: Groups,
    bounds: Indices,
    vectors: Doubles,
    passes: int,
    as_one: bool,
    tables: Doubles,
    blocks: Doubles,
    results: Doubles,
) -> None:
    for group in bands(crew, len(results)):
        start, end, step = bounds[group], bounds[group + 1], groups.steps[group]
        if end - start < LEAST_LINES:
            continue
        table, patches = tables[member(crew), : end - start], groups.patch[start:end]
        for k, row in enumerate(table):
            row[X], row[Y] = groups.x[start + k], groups.y[start + k]
            row[U], row[V] = vectors[start + k, 0], vectors[start + k, 1]
        planar = not as_one and (end - start) * step * step >= _LEAST_PLANE
        read_lines(first, taps, table, patches, OURS, planar)
        slopes, spread = fit_bends(table, planar)
        for _ in range(passes):
            read_lines(second, taps, table, patches, THEIRS, planar)
            weigh_lines(table, 0.0 if as_one else spread)
            apparent, inverse, shift, agreement = take_step(table)
            moved = max(abs(shift[0]), abs(shift[1]))
            if not moved >= _SETTLED:
                break
        sharing = min(max((_SHARED / step) ** 2, 1.0), end - start)
        if moved < STRIDE and agreement > math.sqrt(sharing / (end - start)):  # the frames match
            found = results[group]
            found[0], found[1] = mean_at(table, apparent, slopes, groups.centres[group])
            covariance, freedom = mean_errors(
                table, apparent, inverse, shift, sharing, blocks[member(crew)]
            )
            found[2], found[3], found[5] = covariance
            found[4], found[6] = found[3], freedom
