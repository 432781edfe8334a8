"""Gather the evidence on each match: do its neighbours (Schunck) and the reverse match agree?"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import ONE, inline, kernel
from sureflow._runtime.simd import Lanes, clamp, full, gather, load, minimum, store
from sureflow._runtime.simd.rough import rough_log2
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.engine.cues import log_length, patch_cues
from sureflow.engine.layout import (
    COST,
    MATCH,
    MATCH_CUES,
    MEAN,
    RING,
    ROUND_TRIP,
    SLOPE,
    Grid,
    centres,
    column_numbers,
    gather_vector,
    groups,
    load_vector,
    nearest,
    room,
    row_within,
    seal,
)
from sureflow.engine.match.features import shift_cost
from sureflow.flow import Floats
from sureflow.imaging.level import Bytes, Level

_BAND = 4  # rows of cells


@kernel
def cluster(crew: Crew, level: Level, features: Bytes, grid: Grid, sides: int) -> None:
    """Fill the planes of cues that start at ROUND_TRIP."""
    rows = grid.planes.shape[1]
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    u, v = load_vector(cells, y, MATCH, x)
                    mean_u, mean_v = load_vector(cells, y, MEAN, x)
                    ux, vx = load_vector(cells, y, SLOPE, x)
                    uy, vy = load_vector(cells, y, SLOPE + 2, x)
                    centre_x, centre_y = centres(grid, y, x)
                    cues = (
                        *_reverse_match(grid, side, y, x),
                        rough_log2(load(cells, (y, COST, x)) + 16),
                        rough_log2(shift_cost(level, features, side, y, x, u + 2, v + 2) + 16),
                        *patch_cues(cells, y, x),
                        *_votes(cells, y, x, ONE),
                        _votes(cells, y, x, 3 * ONE)[1],
                        log_length(mean_u - u, mean_v - v),
                        log_length(4 * (abs(ux) + abs(uy)), 4 * (abs(vx) + abs(vy))),
                        clamp(room(level, centre_x + u, centre_y + v), -2, 6),
                    )
                    for k in range(MATCH_CUES):
                        store(cells, (y, ROUND_TRIP + k, x), cues[k])
                seal(cells, y, ROUND_TRIP, ROUND_TRIP + MATCH_CUES - 1, grid.columns)


@inline
def _votes(cells: Floats, y: int, x: int, radius: int) -> tuple[Lanes, Lanes]:
    """How many of eight neighbours lie on one plane with the cell: closely, and roughly."""
    u, v = load_vector(cells, y, MEAN, x)
    ux, vx = load_vector(cells, y, SLOPE, x)
    uy, vy = load_vector(cells, y, SLOPE + 2, x)
    close = rough = full(16, np.float32)
    for across, along in RING:
        right, down = across * radius, along * radius
        their_u, their_v = load_vector(cells, row_within(cells, y + down), MEAN, x + right)
        distance = abs(their_u - u - ux * (4 * right) - uy * (4 * down))
        distance += abs(their_v - v - vx * (4 * right) - vy * (4 * down))
        close -= minimum(distance * 3, 2)
        rough -= minimum(distance * 0.6, 2)
    return close * 0.5, rough * 0.5


@inline
def _reverse_match(grid: Grid, side: int, y: int, x: int) -> tuple[Lanes, Lanes]:
    """Where the match lands: how far the other frame's match fails to lead back, and its cost."""
    u, v = load_vector(grid.planes[side], y, MATCH, x)
    landing = nearest(grid, column_numbers(x) + u * 0.25, v * 0.25 + y)
    back_u, back_v = gather_vector(grid, MATCH, landing, 1 - side)
    du, dv, cost = u + back_u, v + back_v, gather(grid.planes, (1 - side, 0, COST, 0), landing)
    return rough_log2(du * du + dv * dv + 0.5), rough_log2(cost + 16)
