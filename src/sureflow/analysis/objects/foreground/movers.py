"""Find the cells that are going somewhere, as opposed to still, noisy or swaying."""

from __future__ import annotations

import math
from typing import NamedTuple

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, anywhere, gather, maximum, minimum, where
from sureflow._runtime.threads import Crew, run
from sureflow.analysis.lookup import nearest
from sureflow.analysis.objects.cells import CELL, greatest_around, rows_of, source
from sureflow.analysis.objects.motion.cell_motion import CellMotion
from sureflow.analysis.objects.motion.cues import Cues
from sureflow.analysis.potential import Sums, advanced, dither, length
from sureflow.imaging.planes import Planes, columns, get, new_planes, put, seal, zero_planes

# The potential in px that makes a mover: the first where nothing has swayed of late, and the
# second at most, which a sway of 4 px each way cannot reach. Large frames have larger sways.
_CALM, _RESTLESS, _RESTLESS_SHARE = 2.5, 9.0, 0.009
_KEPT, _KEPT_AT_REST, _SWAY_KEPT = 0.98, 0.95, 0.99  # from one frame to the next
_STIRRED, _CALM_KEPT = 0.5, 0.95  # px of path, without which a place's sway fades faster
_GUST = 2.0  # times the path that a place has wasted, which its next sway may reach
_STRAIGHT, _DIRECT = 0.7, 0.9  # potential over path: of a mover, and for sums to be handed on
_SURE, _INTRUDING = 0.15, 0.6  # a mover needs that support, or this change and misfit


class Movers(NamedTuple):
    """Each cell's motion potential, and what follows from it."""

    sums: Planes
    sway: Planes
    """px of potential that a mover needs at this place."""
    seeds: Planes
    """1 where a cell surely belongs to a mover, else 0."""
    frame: int


def no_movers(shape: tuple[int, int]) -> Movers:
    sway = new_planes(1, shape)
    sway.values.fill(_widest_sway(shape))  # until a place has shown itself calm
    return Movers(zero_planes(3, shape), sway, zero_planes(1, shape), 0)


def find_movers(
    before: Movers, motion: CellMotion, belief: Planes, change: Planes, threads: int
) -> Movers:
    """`belief` is above 0 on objects, and `change` is each cell's from the background."""
    shape, cues = belief.shape, motion.cues
    sums, sway, seeds = (new_planes(count, shape) for count in (3, 1, 1))
    after = Movers(sums, sway, seeds, before.frame + 1)
    shift, widest = dither(before.frame), _widest_sway(shape)
    steps = [
        (_add_motion, before.sums, motion.flow, cues, shift, after.sums),
        (_follow_sway, before.sway, motion.scenery.plane, belief, shift, widest, after),
        (_mark_seeds, cues, change, after),
    ]
    run(steps, threads)
    return after


def _widest_sway(shape: tuple[int, int]) -> float:
    return max(_RESTLESS, _RESTLESS_SHARE * CELL * math.hypot(*shape))


@inline
def intrudes(change: Lanes, misfit: Lanes) -> Lanes:
    """Whether something has just come before the background, as the edge of a plain object does."""
    return (change > _INTRUDING) & (misfit > _INTRUDING)


@kernel
def _add_motion(
    crew: Crew, before: Planes, flow: Planes, cues: Cues, shift: float, after: Planes
) -> None:
    for y in rows_of(crew, flow):
        for x in columns(flow):
            stirs, (from_x, from_y) = get(cues.stirring, 0, y, x), source(flow, y, x)
            u, v = get(cues.own, 0, y, x) * stirs, get(cues.own, 1, y, x) * stirs
            kept = stirs * (_KEPT - _KEPT_AT_REST) + _KEPT_AT_REST
            sums = _caught_up(before, from_x + shift, from_y + shift, u, v, kept)
            for k, each in enumerate(sums):
                put(after, k, y, x, each)


@kernel
def _follow_sway(
    crew: Crew,
    before: Planes,
    plane: Planes,
    belief: Planes,
    shift: float,
    widest: float,
    after: Movers,
) -> None:
    for y in rows_of(crew, plane):
        for x in columns(plane):
            from_x, from_y = source(plane, y, x)
            sway = gather(before.values, (0, 0, 0), nearest(before, from_x + shift, from_y + shift))
            potential = length(get(after.sums, 0, y, x), get(after.sums, 1, y, x))
            path = get(after.sums, 2, y, x)
            wasted = where(get(belief, 0, y, x) < 0, path - potential, 0)
            kept = where(path > _STIRRED, _SWAY_KEPT, path * 0 + _CALM_KEPT)
            put(after.sway, 0, y, x, minimum(maximum(sway * kept, wasted * _GUST), widest))
        seal(after.sway, 0, y)


@kernel
def _mark_seeds(crew: Crew, cues: Cues, change: Planes, movers: Movers) -> None:
    sums = movers.sums
    for y in rows_of(crew, change):
        for x in columns(change):
            u, v = get(cues.own, 0, y, x), get(cues.own, 1, y, x)
            sum_u, sum_v, path = get(sums, 0, y, x), get(sums, 1, y, x), get(sums, 2, y, x)
            potential = length(sum_u, sum_v)
            onward = (sum_u * u + sum_v * v) * 2 > potential * length(u, v)  # within 60 degrees
            seen = get(cues.support, 0, y, x) > _SURE
            seen |= intrudes(get(change, 0, y, x), get(cues.misfit, 0, y, x))
            going = where(onward & (potential > path * _STRAIGHT), get(cues.stirring, 0, y, x), 0)
            far = potential > maximum(greatest_around(movers.sway, y, x), _CALM)
            put(movers.seeds, 0, y, x, where(far & seen, going, 0))
        seal(movers.seeds, 0, y)


@inline
def _caught_up(sums: Planes, x: Lanes, y: Lanes, u: Lanes, v: Lanes, kept: Lanes) -> Sums:
    """The sums from (x, y), or from a cell behind it if those have come further this way.

    Flow reads low on a small thing, which would outrun its sums.
    """
    ours, speed = advanced(sums, x, y, u, v, kept), length(u, v)
    if not anywhere(speed > 0):
        return ours
    across, down = u / (speed + 1e-9), v / (speed + 1e-9)
    behind = advanced(sums, x - across, y - down, u, v, kept)
    come = behind[0] * across + behind[1] * down
    further = come > maximum(length(ours[0], ours[1]), behind[2] * _DIRECT)
    return (
        where(further, behind[0], ours[0]),
        where(further, behind[1], ours[1]),
        where(further, behind[2], ours[2]),
    )
