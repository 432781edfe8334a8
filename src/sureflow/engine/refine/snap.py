"""Where a boundary runs between nodes, give each pixel the vector of one side, not a blend."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import ONE, ZERO, inline, kernel
from sureflow._runtime.simd import (
    LANES,
    Lanes,
    anywhere,
    cast,
    full,
    interleave,
    join,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    where,
)
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.engine.layout import FLOW, GREY, MARGIN, Grid, groups, load_vector, row_within
from sureflow.flow import Floats
from sureflow.imaging.level import BORDER, Level

# A boundary is a step of at least this many of the level's px, and this share of the speed.
_LEAST_STEP, _LEAST_SHARE = 1.0, 0.08
_GREY_SPREAD = 12.0  # grey levels between a pixel and a node at which the node's vote is halved
_BAND = 8  # rows of nodes


@inline
def step_between(nodes: Floats, y: int, x: int, right: int, down: int) -> Lanes:
    """How far the flow steps to the next node, beyond the slope on either side.

    A zoom or a turn has the same slope everywhere, so it makes no step.
    """
    du, dv = difference(nodes, y, x, right, down)
    before_u, before_v = difference(nodes, y - 2 * down, x - 2 * right, right, down)
    after_u, after_v = difference(nodes, y + 2 * down, x + 2 * right, right, down)
    beyond = minimum(abs(du - before_u) + abs(dv - before_v), abs(du - after_u) + abs(dv - after_v))
    return minimum(beyond, abs(du) + abs(dv))


@inline
def difference(nodes: Floats, y: int, x: int, right: int, down: int) -> tuple[Lanes, Lanes]:
    """The next node's vector less this one's."""
    u, v = load_vector(nodes, row_within(nodes, y), FLOW, x)
    next_u, next_v = load_vector(nodes, row_within(nodes, y + down), FLOW, x + right)
    return next_u - u, next_v - v


@kernel
def snap(crew: Crew, finest: Level, grid: Grid, size: int, out: Floats) -> None:
    """Rewrite the squares between four nodes that a boundary crosses. `out` is (H, W * 2)."""
    nodes, scale = grid.planes[0], size / grid.step
    rows = (finest.height - size // 2) // size
    columns = (finest.width - size // 2 - max(4 - size, 0)) // size
    for band in bands_of(crew, max(rows, 0), _BAND):
        for y in band_rows(band, rows, _BAND):
            for x in groups(columns):
                u, v = load_vector(nodes, y, FLOW, x)
                least = maximum((abs(u) + abs(v)) * _LEAST_SHARE, _LEAST_STEP)
                du, dv = difference(nodes, y, x, ONE, ONE)
                rise_u, rise_v = difference(nodes, y, x + 1, -ONE, ONE)
                if not anywhere(abs(du) + abs(dv) + abs(rise_u) + abs(rise_v) > 2 * least):
                    continue
                steps = full(0, np.float32)
                for k in range(2):
                    steps = maximum(steps, step_between(nodes, y + k, x, ONE, ZERO))
                    steps = maximum(steps, step_between(nodes, y, x + k, ZERO, ONE))
                for lane in range(min(LANES, MARGIN + columns - x)):
                    if steps[lane] > least[lane]:
                        _snap_square(finest, nodes, y, x + lane, size, scale, out)


@inline
def _snap_square(
    finest: Level, nodes: Floats, y: int, x: int, size: int, scale: float, out: Floats
) -> None:
    """Each pixel takes the median of the four vectors, weighted by nearness in place and in grey.

    The lanes are four pixels of two rows.
    """
    us, vs, greys = (
        _corners(nodes, y, FLOW, x),
        _corners(nodes, y, FLOW + 1, x),
        _corners(nodes, y, GREY, x),
    )
    top, left = y * size + size // 2, (x - MARGIN) * size + size // 2
    for down in range(0, size, 2):
        below = (cast(lane_numbers() >> 2, np.float32) + (down + 0.5)) * (1 / size)
        for right in range(0, size, 4):
            beside = (cast(lane_numbers() & 3, np.float32) + (right + 0.5)) * (1 / size)
            row, column = BORDER + top + down, BORDER + left + right
            rows = (
                load(finest.pixels, (0, row, column), 4),
                load(finest.pixels, (0, row + 1, column), 4),
            )
            grey = cast(join(rows[0], rows[1]), np.float32)
            votes = (
                vote(grey - greys[0]) * (1 - beside) * (1 - below),
                vote(grey - greys[1]) * beside * (1 - below),
                vote(grey - greys[2]) * (1 - beside) * below,
                vote(grey - greys[3]) * beside * below,
            )
            u = v = least = full(np.inf, np.float32)
            for k in range(4):
                apart = abs(us - us[k]) + abs(vs - vs[k])
                total = (
                    votes[0] * apart[0]
                    + votes[1] * apart[1]
                    + votes[2] * apart[2]
                    + votes[3] * apart[3]
                )
                u, v = where(total < least, us[k], u), where(total < least, vs[k], v)
                least = minimum(total, least)
            pairs, mine = interleave(u, v) * scale, lane_numbers() < 2 * size
            upper, lower = (top + down, 2 * (left + right)), (top + down + 1, 2 * (left + right))
            store(out, upper, where(mine, pairs[:8], load(out, upper)))
            store(out, lower, where(mine, pairs[8:], load(out, lower)))


@inline
def _corners(nodes: Floats, y: int, plane: int, x: int) -> Lanes:
    return join(load(nodes, (y, plane, x), 2), load(nodes, (y + 1, plane, x), 2))


@inline
def vote(contrast: Lanes) -> Lanes:
    """The weight of a node for a pixel that differs from it by so many grey levels."""
    return 1 / (contrast * contrast + _GREY_SPREAD**2)
