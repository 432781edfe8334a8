"""Move each node towards what its surface did a frame ago, as far as the new frame allows.

A change of motion is shared by a node's neighbours and noise is not. So a fitted network mixes the
node's own gap from the past with the mean gaps around it, and can drop either.
"""

from __future__ import annotations

import numpy as np

from sureflow.engine.cues import log_across, log_jump, log_length
from sureflow.engine.grid import (
    ENERGY,
    FLOW,
    MARGIN,
    MEAN,
    RESIDUAL,
    TRUST,
    Grid,
    centres,
    column_numbers,
    groups,
    load_vector,
    ring_mean,
    row_within,
    seal,
    store_vector,
)
from sureflow.engine.network import Network, activate, output
from sureflow.engine.sharpen import node_cost
from sureflow.flow import Floats
from sureflow.imaging.level import Level
from sureflow.jit import inline, kernel
from sureflow.simd import Lanes, cast, clamp, gather, load, store
from sureflow.simd.rough import rough_exp2, rough_log2
from sureflow.threads import Crew, band_rows, bands_of, member

# The planes of the memory, after FLOW, which holds the last result.
_GAP = np.int64(2)  # the past less the new flow
_SHORT_GAP = np.int64(4)  # the same, clipped so that it can be averaged
_SIGNS = np.int64(6)  # of the gap's size, the past's cost and the noise; then two more cues
MEMORY_PLANES = 11

FUSE_CUES = 14
MOVES = 3  # each takes two rows after the cues
_NEAR, _FAR = np.int64(2), np.int64(7)  # nodes
_BAND = 6  # rows of nodes


@kernel
def recall(crew: Crew, level: Level, grid: Grid, memory: Grid, pace: Floats) -> None:
    """Look up each node in the last flow, and compare. `pace[0]` is this interval over the last."""
    nodes, kept, per_step = grid.planes[0], memory.planes[0], 1 / grid.step
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            for x in groups(grid.columns):
                u, v = load_vector(nodes, y, FLOW, x)
                # Where the new flow is wrong, as in an occlusion, a first look corrects the second.
                past_u, past_v = u * (1 / pace[0]), v * (1 / pace[0])
                column, row = column_numbers(x) - past_u * per_step, y - past_v * per_step
                past_u, past_v = _last(memory, _offsets(memory, column + 0.5, row + 0.5))
                column, row = column_numbers(x) - past_u * per_step, y - past_v * per_step
                past_u, past_v, roughness = _last_between(memory, column, row)
                past_u, past_v = past_u * pace[0], past_v * pace[0]

                du, dv = past_u - u, past_v - v
                store_vector(kept, y, _GAP, x, du, dv)
                store_vector(kept, y, _SHORT_GAP, x, clamp(du, -3, 3), clamp(dv, -3, 3))
                centre_x, centre_y = centres(grid, y, x)
                cost = node_cost(level, centre_x, centre_y, u, v) + 30
                signs = (
                    log_length(du, dv),
                    rough_log2((node_cost(level, centre_x, centre_y, past_u, past_v) + 30) / cost),
                    rough_log2(load(nodes, (y, RESIDUAL, x)) + 0.02),
                    roughness,
                    log_jump(
                        nodes,
                        FLOW,
                        row_within(nodes, y - 1),
                        x - 1,
                        row_within(nodes, y + 1),
                        x + 1,
                    ),
                )
                for k in range(len(signs)):
                    store(kept, (y, _SIGNS + k, x), signs[k])
            seal(kept, y, _SHORT_GAP, _SIGNS + 2, grid.columns)


@inline
def _offsets(memory: Grid, column: Lanes, row: Lanes) -> Lanes:
    _, rows, planes, pitch = memory.planes.shape
    across = cast(clamp(column, 0, memory.columns - 1), np.int32)
    return cast(clamp(row, 0, rows - 1), np.int32) * (planes * pitch) + across


@inline
def _last(memory: Grid, offsets: Lanes) -> tuple[Lanes, Lanes]:
    u = gather(memory.planes, (0, 0, FLOW, MARGIN), offsets)
    return u, gather(memory.planes, (0, 0, FLOW + 1, MARGIN), offsets)


@inline
def _last_between(memory: Grid, column: Lanes, row: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The last flow on the plane through three nodes around a point, and how they differ."""
    column, row = clamp(column, 0, memory.columns), clamp(row, 0, memory.planes.shape[1])
    right = column - cast(cast(column, np.int32), np.float32)
    down = row - cast(cast(row, np.int32), np.float32)
    u, v = _last(memory, _offsets(memory, column, row))
    right_u, right_v = _last(memory, _offsets(memory, column + 1, row))
    down_u, down_v = _last(memory, _offsets(memory, column, row + 1))
    ux, vx, uy, vy = right_u - u, right_v - v, down_u - u, down_v - v
    roughness = log_length(abs(ux) + abs(uy), abs(vx) + abs(vy))
    return u + ux * right + uy * down, v + vx * right + vy * down, roughness


@kernel
def fuse(crew: Crew, grid: Grid, memory: Grid, scratch: Floats, net: Network) -> None:
    """Update the nodes' FLOW. `scratch` holds one row of cues a thread."""
    nodes, cues = grid.planes[0], scratch[member(crew)]
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            fuse_cues(grid, memory, y, cues)
            for x in groups(grid.columns):
                units = activate(net, cues, x)
                u, v = load_vector(nodes, y, FLOW, x)
                for k in range(MOVES):
                    share = 1 / (1 + rough_exp2(output(net, units, k)))
                    u += share * load(cues, (FUSE_CUES + 2 * k, x))
                    v += share * load(cues, (FUSE_CUES + 2 * k + 1, x))
                store_vector(nodes, y, FLOW, x, u, v)
            seal(nodes, y, FLOW, FLOW + 1, grid.columns)


@inline
def fuse_cues(grid: Grid, memory: Grid, y: int, cues: Floats) -> None:
    """Fill (FUSE_CUES + 2 * MOVES, pitch) for a row of nodes."""
    nodes, kept = grid.planes[0], memory.planes[0]
    for x in groups(grid.columns):
        u, v = load_vector(nodes, y, FLOW, x)
        mean_u, mean_v = load_vector(nodes, y, MEAN, x)
        du, dv = load_vector(kept, y, _GAP, x)
        short_u, short_v = load_vector(kept, y, _SHORT_GAP, x)
        far_u = ring_mean(kept, y, _SHORT_GAP, x, _FAR)
        far_v = ring_mean(kept, y, _SHORT_GAP + 1, x, _FAR)
        near_u = ring_mean(kept, y, _SHORT_GAP, x, _NEAR)
        near_v = ring_mean(kept, y, _SHORT_GAP + 1, x, _NEAR)
        fresh = (
            load(kept, (y, _SIGNS, x)),
            load(kept, (y, _SIGNS + 1, x)),
            load(kept, (y, _SIGNS + 3, x)),
            load(kept, (y, _SIGNS + 4, x)),
            ring_mean(kept, y, _SIGNS, x, _FAR),
            ring_mean(kept, y, _SIGNS + 1, x, _NEAR),
            ring_mean(kept, y, _SIGNS + 2, x, _NEAR),
            rough_log2(load(nodes, (y, ENERGY, x)) + 0.02),
            rough_log2(load(nodes, (y, TRUST, x)) + 1e-3),
            log_across(nodes, y, x, mean_u - u - du, mean_v - v - dv),
            log_length(far_u, far_v),
            log_length(near_u - far_u, near_v - far_v),
            log_length(short_u - near_u, short_v - near_v),
            log_length(u, v),
            *(du, dv, short_u - far_u, short_v - far_v, short_u - near_u, short_v - near_v),
        )
        for k in range(FUSE_CUES + 2 * MOVES):
            store(cues, (k, x), fresh[k])
