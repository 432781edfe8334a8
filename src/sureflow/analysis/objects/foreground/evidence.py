"""Weigh the evidence that each cell near a mover belongs to an object.

Four things speak, each in log odds: the cell's motion, its change from the background, how common
its colour is on the objects and around them, and the belief that the flow brings from the last
frame. A belief is such odds, held between -1 and 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import (
    Lanes,
    add_at,
    cast,
    clamp,
    full,
    gather,
    load_clipped,
    maximum,
    where,
)
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of, run
from sureflow.analysis.lookup import between, interpolated
from sureflow.analysis.objects.cells import Labels, rows_of, share, source, sum_around, total
from sureflow.analysis.objects.foreground.colours import colour_bins, colour_contrasts, faded
from sureflow.analysis.objects.foreground.movers import intrudes
from sureflow.analysis.objects.foreground.smoothing import smoothing_steps
from sureflow.analysis.objects.motion.cell_motion import CellMotion
from sureflow.analysis.objects.motion.cues import Cues, is_known, speeds
from sureflow.analysis.objects.picture import Picture
from sureflow.flow import Floats
from sureflow.imaging.planes import WIDE, Planes, columns, get, new_planes, put, seal

# The most that each kind of evidence adds to the log odds, or takes from them.
_MOVES, _RESTS, _UNEXPLAINED = 2.5, 2.0, 0.7
_BACKGROUND, _COLOUR, _BELIEF = 2.75, 3.0, 0.5
_DOUBT = 0.2  # against a cell of which nothing is known
SUREST = 4.0  # that all of it can come to, either way

_PACE = 0.3  # of the speed of the objects nearby, above which a cell moves with them
_FULL_SUPPORT = 0.25
_UNCHECKED = 0.5  # what flow is worth where the frames can neither support nor refute it
_EXEMPLARY = 0.6  # of their support, above which a cell teaches the objects' colours
_CLUSTER = 4  # seeds among nine cells; fewer are noise
_DECIDED = 0.3  # the least belief either way, once the objects are known


class Evidence(NamedTuple):
    """What speaks for each cell, beside its motion and its colour."""

    seeds: Planes
    change: Planes
    """From the background."""
    belief: Planes


class Foreground(NamedTuple):
    """The result of `weigh_cells`."""

    odds: Planes
    core: Planes
    """2 on clusters of seeds, 1 on the other cells that were an object's, else 0."""
    colours: Floats
    """The histograms, with this frame added."""


class _Blocks(NamedTuple):
    """What the core is like in and around each square of `WIDE` cells."""

    speed: Floats
    """px a frame; negative if there is no core."""
    support: Floats


def no_belief(shape: tuple[int, int]) -> Planes:
    belief = new_planes(1, shape)
    belief.values.fill(-1)
    return belief


def carried_belief(belief: Planes, motion: CellMotion, threads: int) -> Planes:
    """The last frame's belief on this frame's grid."""
    carried = new_planes(1, belief.shape)
    run([(_carry, belief, motion.flow, carried)], threads)
    return carried


def weigh_cells(
    picture: Picture, motion: CellMotion, evidence: Evidence, colours: Floats, threads: int
) -> Foreground:
    """Each cell's log odds of being an object's."""
    cues, shape = motion.cues, picture.colour.shape
    core, bins, odds = (new_planes(1, shape) for _ in range(3))
    sums = np.zeros((4, -(-shape[0] // WIDE), -(-shape[1] // WIDE)), np.float32)
    run([(_sum_blocks, cues, evidence.seeds, evidence.belief, core, sums)], threads)
    count, speed, weight, support = ndimage.uniform_filter(sums, (0, 3, 3), mode="constant")
    speed = np.where(count > 0.01, speed / (abs(count) + 1e-9), -1)
    blocks, colours = _Blocks(speed, support / (abs(weight) + 1e-6)), faded(colours)
    looks = picture.colour, picture.texture, motion.noise
    run([(_count_colours, *looks, cues, evidence.change, core, blocks, bins, colours)], 1)
    weighing = _weigh, cues, blocks, *evidence[1:], bins, colour_contrasts(colours), odds
    run([weighing, *smoothing_steps(picture.colour, odds)], threads)
    return Foreground(odds, core, colours)


def settling_step(odds: Planes, owners: Labels) -> tuple[Planes, Step]:
    """The belief, which is above 0 just where `owners` is not 0, and the step that fills it."""
    belief = new_planes(1, odds.shape)
    return belief, (_settle, odds, owners, belief)


@kernel
def _carry(crew: Crew, belief: Planes, flow: Planes, carried: Planes) -> None:
    for y in rows_of(crew, flow):
        for x in columns(flow):
            from_x, from_y = source(flow, y, x)
            put(carried, 0, y, x, interpolated(belief, 0, between(belief, from_x, from_y)))


@kernel
def _sum_blocks(
    crew: Crew, cues: Cues, seeds: Planes, belief: Planes, core: Planes, sums: Floats
) -> None:
    """Mark the `core`, and sum its cells, their speed, their support and its square."""
    height = core.values.shape[1]
    for band in bands_of(crew, height, WIDE):
        for y in band_rows(band, height, WIDE):
            for x in columns(core):
                seeded = where(sum_around(seeds, y, x) >= _CLUSTER, get(seeds, 0, y, x), 0)
                inside = where(get(belief, 0, y, x) > 0, 1, seeded)
                inside = where(is_known(cues, y, x), inside, 0)
                put(core, 0, y, x, inside + seeded)
                speed = speeds(cues.own, y, x)
                support = maximum(get(cues.support, 0, y, x), 0) * inside
                for k, each in enumerate((inside, inside * speed, support, support * support)):
                    sums[k, band, x // WIDE] += total(each)


@inline
def _pace(cues: Cues, typical: float, y: int, x: int) -> Lanes:
    """From -1 for a cell at rest to 1 for one that keeps up with the objects nearby."""
    speed = speeds(cues.own, y, x)
    return clamp(speed / maximum(get(cues.least, 0, y, x), _PACE * typical) - 1, -1, 1)


@kernel
def _count_colours(
    crew: Crew,
    colour: Planes,
    texture: Planes,
    noise: float,
    cues: Cues,
    change: Planes,
    core: Planes,
    blocks: _Blocks,
    bins: Planes,
    counts: Floats,
) -> None:
    """Add to the histograms of the objects and of their surroundings. For one thread.

    Only what clearly moves teaches the objects' colours, so a mistake cannot confirm itself.
    """
    for y in rows_of(crew, colour):
        for x in columns(colour):
            typical = blocks.speed[y // WIDE, x // WIDE]
            if typical < 0:
                continue
            which = colour_bins(colour, get(texture, 0, y, x) / noise, y, x)
            put(bins, 0, y, x, cast(which, np.float32))
            excess = get(cues.support, 0, y, x) - _EXEMPLARY * blocks.support[y // WIDE, x // WIDE]
            keeps_up, misfit = _pace(cues, typical, y, x) > 0, get(cues.misfit, 0, y, x)
            moves = where(intrudes(get(change, 0, y, x), misfit), 1, share(excess / _FULL_SUPPORT))
            moves = where(keeps_up, moves, 0)
            inside, known = share(get(core, 0, y, x)), is_known(cues, y, x)
            add_at(counts[0], which, inside * moves)
            # Within a plain object nothing changes. Water does, and then teaches the surroundings.
            doubtful = (1 - moves) * where(keeps_up, share(misfit * 2 + 0.25), 1)
            add_at(counts[1], which, where(known, doubtful * (1 - inside * 0.5), 0))


@inline
def _by_motion(cues: Cues, typical: float, y: int, x: int) -> Lanes:
    pace, misfit = _pace(cues, typical, y, x), get(cues.misfit, 0, y, x)
    supported = share(get(cues.support, 0, y, x) / _FULL_SUPPORT)
    moves = share(pace) * maximum(supported, share(1 - 2 * abs(misfit)) * _UNCHECKED)
    # Rest says nothing while the objects rest too.
    active = share(typical / get(cues.least, 0, y, x) * 0.5 - 0.5)
    rests = share(-pace) * share(-misfit) * active
    # What neither flow matches may be a limb that the flow has missed.
    return moves * _MOVES - rests * _RESTS + share(misfit) * _UNEXPLAINED


@kernel
def _weigh(
    crew: Crew,
    cues: Cues,
    blocks: _Blocks,
    change: Planes,
    belief: Planes,
    bins: Planes,
    by_colour: Floats,
    odds: Planes,
) -> None:
    for y in rows_of(crew, odds):
        for x in columns(odds):
            typical = blocks.speed[y // WIDE, x // WIDE]
            if typical < 0:
                put(odds, 0, y, x, full(-SUREST, np.float32, WIDE))
                continue
            evidence = _by_motion(cues, typical, y, x)
            evidence += gather(by_colour, (0,), cast(get(bins, 0, y, x), np.int32)) * _COLOUR
            evidence += get(change, 0, y, x) * _BACKGROUND + get(belief, 0, y, x) * _BELIEF
            put(odds, 0, y, x, clamp(evidence - _DOUBT, -SUREST, SUREST))


@kernel
def _settle(crew: Crew, odds: Planes, owners: Labels, belief: Planes) -> None:
    for y in rows_of(crew, odds):
        for x in columns(odds):
            owned, own = load_clipped(owners, (y, x), WIDE) != 0, get(odds, 0, y, x)
            put(belief, 0, y, x, where(owned, clamp(own, _DECIDED, 1), clamp(own, -1, -_DECIDED)))
        seal(belief, 0, y)
