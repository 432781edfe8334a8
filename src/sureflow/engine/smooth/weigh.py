"""Decide how far to trust each measurement, and where surfaces end, from the flow so far."""

from __future__ import annotations

from sureflow._runtime.jit import inline, kernel, variable
from sureflow._runtime.simd import Lanes, clamp, load, rint, store
from sureflow._runtime.simd.rough import rough_exp2, rough_log2
from sureflow._runtime.threads import Crew, band_rows, bands_of, member
from sureflow.engine.cues import log_across, log_contrast, log_jump, log_length
from sureflow.engine.layout import (
    CARRY,
    COST,
    DOWN,
    FLOW,
    GAIN,
    HOLD,
    MASS,
    MATCH_CUES,
    MEAN,
    RIGHT,
    ROUND_TRIP,
    SUPPORT,
    TRUST,
    USABLE,
    Grid,
    centres,
    groups,
    load_vector,
    ring_mean,
    room,
    row_within,
    seal,
)
from sureflow.engine.match.features import shift_cost
from sureflow.engine.networks import Network, activate, output
from sureflow.flow import Floats
from sureflow.imaging.level import Bytes, Level

_BAND = 4  # rows of cells
_NEAR, _FAR = variable(1), variable(3)  # cells
_FLOW_CUES = 16
CELL_CUES = MATCH_CUES + _FLOW_CUES


@kernel
def weigh(
    crew: Crew, level: Level, features: Bytes, grid: Grid, sides: int, scratch: Floats, net: Network
) -> None:
    """Fill GAIN, then TRUST, HOLD, RIGHT, DOWN and CARRY. `scratch` is a row of cues a thread."""
    rows, cues = grid.planes.shape[1], scratch[member(crew)]
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    u, v = load_vector(cells, y, FLOW, x)
                    cost = shift_cost(level, features, side, y, x, rint(u), rint(v)) + 16
                    store(cells, (y, GAIN, x), rough_log2(cost / (load(cells, (y, COST, x)) + 16)))
                seal(cells, y, GAIN, GAIN, grid.columns)
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                cell_cues(level, grid, side, y, cues)
                for x in groups(grid.columns):
                    units = activate(net, cues, x)
                    trust = rough_exp2(output(net, units, 0)) * load(cells, (y, USABLE, x))
                    store(cells, (y, TRUST, x), trust)
                    store(cells, (y, HOLD, x), rough_exp2(output(net, units, 1)))
                    store(cells, (y, RIGHT, x), 1 / (1 + rough_exp2(output(net, units, 2))))
                    store(cells, (y, DOWN, x), 1 / (1 + rough_exp2(output(net, units, 3))))
                    store(cells, (y, CARRY, x), 2 / (1 + rough_exp2(output(net, units, 4))))
                seal(cells, y, TRUST, TRUST, grid.columns)


@inline
def cell_cues(level: Level, grid: Grid, side: int, y: int, cues: Floats) -> None:
    """Fill (CELL_CUES, pitch) with what is known of a row's matches and of its flow so far."""
    cells = grid.planes[side]
    below = row_within(cells, y + 1)
    for x in groups(grid.columns):
        u, v = load_vector(cells, y, FLOW, x)
        mean_u, mean_v = load_vector(cells, y, MEAN, x)
        centre_x, centre_y = centres(grid, y, x)
        fresh = (
            log_length(mean_u - u, mean_v - v),
            log_across(cells, y, x, mean_u - u, mean_v - v),
            load(cells, (y, GAIN, x)),
            clamp(room(level, centre_x + u, centre_y + v), -4, 4),
            rough_log2(load(cells, (y, MASS, x)) + 1e-6),
            rough_log2(load(cells, (y, SUPPORT, x)) + 1e-3),
            ring_mean(cells, y, ROUND_TRIP, x, _NEAR),
            *_toward(cells, y, x, y, x + 1),
            *_toward(cells, y, x, below, x),
            ring_mean(cells, y, ROUND_TRIP, x, _FAR),
            ring_mean(cells, y, GAIN, x, _NEAR),
            ring_mean(cells, y, GAIN, x, _FAR),
        )
        for k in range(MATCH_CUES):
            store(cues, (k, x), load(cells, (y, ROUND_TRIP + k, x)))
        for k in range(_FLOW_CUES):
            store(cues, (MATCH_CUES + k, x), fresh[k])


@inline
def _toward(cells: Floats, y: int, x: int, next_y: int, next_x: int) -> tuple[Lanes, Lanes, Lanes]:
    return (
        log_contrast(cells, y, x, next_y, next_x),
        log_jump(cells, FLOW, y, x, next_y, next_x),
        log_jump(cells, MEAN, y, x, next_y, next_x),
    )
