"""Turn the signs around each node into a covariance and the odds of occlusion and of a boundary.

The covariance is a sum of shapes that each explain one kind of error, in amounts that a fitted
network chooses: a circle; the aperture, long where the texture does not pin the flow down; the
scatter of the vectors nearby and further off, long towards the other surface; and the speed.
"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import ONE, ZERO, inline, kernel, variable
from sureflow._runtime.simd import Lanes, clamp, full, load, maximum, store
from sureflow._runtime.simd.rough import rough_exp2, rough_log2
from sureflow._runtime.threads import Crew, band_rows, bands_of, member
from sureflow.engine.cues import log_length
from sureflow.engine.layout import (
    ENERGY,
    FLOW,
    MARGIN,
    RING,
    Grid,
    centres,
    groups,
    interpolated,
    load_vector,
    ring_mean,
    room,
    row_within,
    seal,
)
from sureflow.engine.networks import Network, activate, output
from sureflow.engine.uncertainty.evidence import (
    AVERAGES,
    CELL_MASS,
    CELL_SUPPORT,
    CELL_TRUST,
    SIGNS,
    STRUCTURE,
    WIDE_SIGNS,
    Evidence,
)
from sureflow.flow import Floats
from sureflow.imaging.level import Level

# The planes of the verdict.
COVARIANCE = variable(0)  # xx, xy, xy, yy
TRACE = variable(4)
HIDDEN = variable(5)  # log-odds that the node is covered in the second frame...
BORDERING = variable(6)  # ...and that a boundary passes nearby
VERDICT_PLANES = 7

SHAPES = 4  # beside the circle; each has a trace of 1, and takes two rows after the cues
LEAST_VARIANCE = 2e-5  # px²
_POOLED_CUES = 3 * SIGNS + WIDE_SIGNS + AVERAGES
_OTHER_CUES = 11
JUDGE_CUES = _POOLED_CUES + _OTHER_CUES
_BAND = 4  # rows of nodes


@kernel
def judge(
    crew: Crew,
    level: Level,
    evidence: Evidence,
    signs: Floats,
    averages: Floats,
    verdict: Grid,
    scratch: Floats,
    net: Network,
) -> None:
    """Fill `verdict`, in the pixels of the nodes' level. `scratch` holds a row of cues a thread."""
    found, cues = verdict.planes[0], scratch[member(crew)]
    for band in bands_of(crew, len(found), _BAND):
        for y in band_rows(band, len(found), _BAND):
            judge_cues(level, evidence, signs, averages, y, cues)
            for x in groups(verdict.columns):
                units = activate(net, cues, x)
                circle = rough_exp2(output(net, units, ZERO)) + LEAST_VARIANCE
                xx, xy, trace = circle * 0.5, full(0, np.float32), circle
                for k in range(SHAPES):
                    amount = rough_exp2(output(net, units, k + 1))
                    xx += amount * load(cues, (JUDGE_CUES + 2 * k, x))
                    xy += amount * load(cues, (JUDGE_CUES + 2 * k + 1, x))
                    trace += amount
                xx, trace = xx + trace * 5e-4, trace * 1.001  # so that float32 keeps it invertible
                hidden, bordering = output(net, units, SHAPES + 1), output(net, units, SHAPES + 2)
                results = xx, xy, xy, trace - xx, trace, hidden, bordering
                for k in range(VERDICT_PLANES):
                    store(found, (y, k, x), results[k])
            seal(found, y, COVARIANCE, BORDERING, verdict.columns)


@inline
def judge_cues(
    level: Level, evidence: Evidence, signs: Floats, averages: Floats, y: int, cues: Floats
) -> None:
    """Fill (JUDGE_CUES + 2 * SHAPES, pitch) for a row of nodes."""
    grid, cells = evidence.nodes, evidence.cells
    nodes = grid.planes[0]
    near = 4 // grid.step  # nodes; so the rings are 4 and 12 px away on any grid
    middle, far = 3 * near, MARGIN * ONE
    for k in range(SIGNS):
        for x in groups(grid.columns):
            store(cues, (3 * k, x), load(signs, (y, k, x)))
            store(cues, (3 * k + 1, x), ring_mean(signs, y, k, x, near))
            store(cues, (3 * k + 2, x), ring_mean(signs, y, k, x, middle))
            if k < WIDE_SIGNS:
                store(cues, (3 * SIGNS + k, x), ring_mean(signs, y, k, x, far))
    for k in range(AVERAGES):
        for x in groups(grid.columns):
            store(cues, (3 * SIGNS + WIDE_SIGNS + k, x), full(averages[k], np.float32))
    for x in groups(grid.columns):
        u, v = load_vector(nodes, y, FLOW, x)
        centre_x, centre_y = centres(grid, y, x)
        close, wide = _scatter(nodes, y, x, near), _scatter(nodes, y, x, middle)
        xx, xy, yy = _structure(signs, y, x)
        others = (
            rough_log2(close[0] + close[2]),
            rough_log2(wide[0] + wide[2]),
            rough_log2(xx + yy),
            rough_log2(maximum(xx * yy - xy * xy, 0) / (xx + yy) + 1e-3),
            rough_log2(load(nodes, (y, ENERGY, x)) + 0.02),
            log_length(u, v),
            clamp(room(level, centre_x + u, centre_y + v) * 0.25, -6, 3),
            clamp(room(level, centre_x, centre_y) * 0.125, 0, 4),
            rough_log2(interpolated(cells, y, CELL_TRUST, x) + 1e-6),
            rough_log2(interpolated(cells, y, CELL_MASS, x) + 1e-6),
            rough_log2(interpolated(cells, y, CELL_SUPPORT, x) + 1e-3),
            *_unit(yy, -xy, xx),
            *_unit(close[0], close[1], close[2]),
            *_unit(wide[0], wide[1], wide[2]),
            *_unit(u * u + 1e-3, u * v, v * v + 1e-3),
        )
        for k in range(_OTHER_CUES + 2 * SHAPES):
            store(cues, (_POOLED_CUES + k, x), others[k])


@inline
def _structure(signs: Floats, y: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """The gradients' second moments around the node."""
    xx = xy = yy = full(0, np.float32)
    for radius in range(3):
        xx += ring_mean(signs, y, STRUCTURE, x, radius)
        xy += ring_mean(signs, y, STRUCTURE + 1, x, radius)
        yy += ring_mean(signs, y, STRUCTURE + 2, x, radius)
    return xx + 1e-3, xy, yy + 1e-3


@inline
def _scatter(nodes: Floats, y: int, x: int, radius: int) -> tuple[Lanes, Lanes, Lanes]:
    """The second moments of the differences from eight vectors `radius` nodes away."""
    u, v = load_vector(nodes, y, FLOW, x)
    xx, xy, yy = full(1e-4, np.float32), full(0, np.float32), full(1e-4, np.float32)
    for right, down in RING:
        du, dv = load_vector(nodes, row_within(nodes, y + down * radius), FLOW, x + right * radius)
        du, dv = du - u, dv - v
        xx, xy, yy = xx + du * du, xy + du * dv, yy + dv * dv
    return xx, xy, yy


@inline
def _unit(xx: Lanes, xy: Lanes, yy: Lanes) -> tuple[Lanes, Lanes]:
    per_trace = 1 / (xx + yy)
    return xx * per_trace, xy * per_trace
