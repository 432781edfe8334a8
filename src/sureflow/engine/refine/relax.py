"""Settle the finest grid between its measurements and its neighbours, but not across boundaries.

The flow minimises the measurements' Mahalanobis distances plus the tied neighbours' squared
differences, by over-relaxed sweeps. A fitted network sets the trust and the ties.
"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import LANES, full, load, store
from sureflow._runtime.simd.rough import rough_exp2
from sureflow._runtime.threads import Crew, band_rows, bands, bands_of, member
from sureflow.engine.cues import log_across, log_contrast, log_jump, patch_cues
from sureflow.engine.layout import (
    DOWN,
    FLOW,
    MARGIN,
    MEAN,
    RIGHT,
    SHAPE,
    TRUST,
    USABLE,
    Grid,
    groups,
    load_vector,
    row_within,
    seal,
    store_vector,
)
from sureflow.engine.networks import Network, activate, output
from sureflow.flow import Floats

NODE_CUES = 12
_OVERSHOOT = 1.5
_BAND = 6  # rows of nodes


@kernel
def tie(crew: Crew, grid: Grid, scratch: Floats, net: Network) -> None:
    """Fill the planes TRUST, RIGHT and DOWN. `scratch` holds one row of cues a thread."""
    nodes, cues = grid.planes[0], scratch[member(crew)]
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            node_cues(grid, y, cues)
            for x in groups(grid.columns):
                units = activate(net, cues, x)
                trust = rough_exp2(output(net, units, 0)) * load(nodes, (y, USABLE, x))
                store(nodes, (y, TRUST, x), trust)
                store(nodes, (y, RIGHT, x), rough_exp2(output(net, units, 1)))
                store(
                    nodes,
                    (y, DOWN, x),
                    rough_exp2(output(net, units, 2)) * min(len(nodes) - 1 - y, 1),
                )
            store(nodes, (y, RIGHT, 0), full(0, np.float32))
            store(nodes, (y, RIGHT, MARGIN + grid.columns - 1), full(0, np.float32))


@inline
def node_cues(grid: Grid, y: int, cues: Floats) -> None:
    """Fill (NODE_CUES, pitch) with what is known of a row's patches and of its flow so far."""
    nodes = grid.planes[0]
    above, below = row_within(nodes, y - 1), row_within(nodes, y + 1)
    for x in groups(grid.columns):
        u, v = load_vector(nodes, y, FLOW, x)
        mean_u, mean_v = load_vector(nodes, y, MEAN, x)
        fresh = (
            *patch_cues(nodes, y, x),
            log_across(nodes, y, x, mean_u - u, mean_v - v),
            log_jump(nodes, FLOW, y, x, y, x - 1),
            log_jump(nodes, FLOW, y, x, above, x),
            log_contrast(nodes, y, x, y, x + 1),
            log_jump(nodes, FLOW, y, x, y, x + 1),
            log_jump(nodes, MEAN, y, x, y, x + 1),
            log_contrast(nodes, y, x, below, x),
            log_jump(nodes, FLOW, y, x, below, x),
            log_jump(nodes, MEAN, y, x, below, x),
        )
        for k in range(NODE_CUES):
            store(cues, (k, x), fresh[k])


@kernel
def relax(crew: Crew, grid: Grid, rounds: int) -> None:
    """Update the FLOW plane, by two sweeps a round."""
    nodes = grid.planes[0]
    count = -(-len(nodes) // _BAND)
    for turn in range(2 * rounds):
        parity = turn % 2  # a band's neighbours hold still while it moves
        for pair in bands(crew, (count + 1 - parity) // 2):
            for _ in range(2):
                for y in band_rows(2 * pair + parity, len(nodes), _BAND):
                    _sweep(nodes, y, grid.columns)


@inline
def _sweep(nodes: Floats, y: int, columns: int) -> None:
    above, below = row_within(nodes, y - 1), row_within(nodes, y + 1)
    left_u, left_v = load_vector(nodes, y, FLOW, MARGIN - 1)
    for x in groups(columns):
        u, v = load_vector(nodes, y, FLOW, x)
        right_u, right_v = load_vector(nodes, y, FLOW, x + 1)
        up_u, up_v = load_vector(nodes, above, FLOW, x)
        down_u, down_v = load_vector(nodes, below, FLOW, x)
        left, right = load(nodes, (y, RIGHT, x - 1)), load(nodes, (y, RIGHT, x))
        up, down = load(nodes, (above, DOWN, x)) * (y - above), load(nodes, (y, DOWN, x))
        force_u = (
            left * (left_u - u) + right * (right_u - u) + up * (up_u - u) + down * (down_u - u)
        )
        force_v = (
            left * (left_v - v) + right * (right_v - v) + up * (up_v - v) + down * (down_v - v)
        )

        trust, (shape_xx, shape_xy) = load(nodes, (y, TRUST, x)), load_vector(nodes, y, SHAPE, x)
        xx, xy, yy = shape_xx * trust, shape_xy * trust, (1 - shape_xx) * trust
        mean_u, mean_v = load_vector(nodes, y, MEAN, x)
        force_u += xx * (mean_u - u) + xy * (mean_v - v)
        force_v += xy * (mean_u - u) + yy * (mean_v - v)
        # A row moves all at once, so only the pull from above and below may be overshot.
        ties = (left + right) * (1.1 * _OVERSHOOT) + up + down + trust * 1e-3 + 1e-9
        xx, yy = xx + ties, yy + ties
        step = _OVERSHOOT / (xx * yy - xy * xy)

        # Loaded before the store below, which it would otherwise have to wait for.
        left_u, left_v = load_vector(nodes, y, FLOW, x + LANES - 1)
        u += (yy * force_u - xy * force_v) * step
        v += (xx * force_v - xy * force_u) * step
        store_vector(nodes, y, FLOW, x, u, v)
    seal(nodes, y, FLOW, FLOW + 1, columns)
