"""Zelek's eq. 3 by running sums: how well each patch matches at each displacement.

Lanes hold displacements rather than pixels. So sums run both down the columns and along the rows
in whole vectors, a patch's size costs nothing, and only one row of sums is held at a time.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import (
    LANES,
    Lanes,
    cast,
    full,
    interleave,
    join,
    load,
    maximum,
    minimum,
    store,
    store_clipped,
)
from sureflow._runtime.threads import Crew, band_rows, bands_of, member, run
from sureflow.flow import Bools
from sureflow.imaging.level import Bytes
from sureflow.papers.methods.stage import sampled

Ints: TypeAlias = NDArray[np.int32]
# A sum shifted left, over its displacement's rank by speed: the least is the slowest best match.
# They have 32 bits where that is enough, else 64.
Keys: TypeAlias = NDArray[np.signedinteger[Any]]

_RUN = 4  # pixels at a time
_RUN_LANES = _RUN * LANES
LEAST_NOISE = 0.5  # what rounding to whole grey levels leaves


class Matcher(NamedTuple):
    """Two frames and the scratch to compare them. Displacements come in groups of `LANES`."""

    frames: Bytes
    """With repeated pixels around them, as far as any patch is displaced."""
    shape: tuple[int, int]
    patch: int
    radius: int
    squared: bool
    band: int
    """Rows in a band. Each band starts its sums afresh."""
    shifts: Ints
    """(2, groups, LANES): u and v of each displacement."""
    ranks: Keys
    """(groups, LANES): 0 for the slowest, and so on."""
    rank_bits: int
    unused: int
    """The rank and the key of lanes beyond the search, above all others."""
    columns: Ints
    """(threads, groups, pixels * LANES): sums over one column of a patch."""
    keys: Keys
    """(threads, groups, pixels * LANES): for the row in hand."""


class Matches(NamedTuple):
    """For each pixel, as (H, W)."""

    rank: Ints
    """Of the best displacement; the slowest, among equals."""
    best: Ints
    """Its sum."""


def new_matcher(frames: Bytes, patch: int, radius: int, squared: bool, threads: int) -> Matcher:
    """Prepare to compare (2, H, W) frames at displacements of up to `radius` along each axis."""
    reach, width, side = patch // 2 + radius, frames.shape[2], 2 * radius + 1
    v, u = np.mgrid[:side, : -(-side // LANES) * LANES].reshape(2, -1, LANES) - radius
    rank_bits = (side * side).bit_length()
    key = np.int32 if (patch * patch * 255 ** (1 + squared) + 1) << rank_bits < 2**31 else np.int64
    unused = int(np.iinfo(key).max)
    speeds = np.where(u > radius, unused, u * u + v * v)
    ranks = speeds.argsort(axis=None, kind="stable").argsort().reshape(u.shape)
    return Matcher(
        frames=np.pad(frames, [(0, 0), (reach, reach), (reach, reach + 2 * LANES + _RUN)], "edge"),
        shape=(frames.shape[1], width),
        patch=patch,
        radius=radius,
        squared=squared,
        band=max(60, 8 * patch),
        shifts=np.array([u, v], np.int32),
        ranks=np.where(u > radius, unused, ranks).astype(key),
        rank_bits=rank_bits,
        unused=unused,
        columns=aligned((threads, len(u), (width + patch + _RUN) * LANES), np.int32),
        keys=aligned((threads, len(u), (width + _RUN) * LANES), key),
    )


def by_rank(matcher: Matcher) -> Ints:
    """(2, count): u and v of every displacement, slowest first."""
    order = matcher.ranks.argsort(axis=None)[: (2 * matcher.radius + 1) ** 2]
    return matcher.shifts.reshape(2, -1).take(order, axis=1)


def match(matcher: Matcher) -> Matches:
    """Find each patch's best displacement."""
    matches = Matches(*np.empty((2, *matcher.shape), np.int32))
    run([(_match, matcher, matches)], len(matcher.keys))
    return matches


def noise_level(matcher: Matcher, matches: Matches, seen: Bools) -> float:
    """The difference in grey levels that a right match leaves: that of the median best match."""
    sample = sampled(matches.best, seen)
    typical = float(np.median(sample)) if sample.size else 0.0
    each = typical / matcher.patch**2
    return max(math.sqrt(each) if matcher.squared else each, LEAST_NOISE)


@inline
def sum_row(matcher: Matcher, thread: int, y: int, least: bool) -> None:
    """Leave row `y` in `matcher.keys[thread]`. Call it for each row of a band in turn.

    With `least`, only each lane's least key is kept, as the first group's; that stays in cache.
    """
    patch, width, span = matcher.patch, matcher.shape[1], matcher.patch * LANES
    for group in range(len(matcher.ranks)):
        columns, keys = matcher.columns[thread, group], matcher.keys[thread, 0 if least else group]
        shift = matcher.shifts[0, group, 0], matcher.shifts[1, group, 0]
        if y % matcher.band == 0:
            columns[:] = 0
            for row in range(y, y + patch):
                for x in range(0, width + patch - 1, _RUN):
                    entering = _differences(matcher, shift, row, x)
                    _slide(matcher, columns, x, entering, full(0, np.int16, _RUN_LANES))
        else:
            for x in range(0, width + patch - 1, _RUN):
                entering = _differences(matcher, shift, y + patch - 1, x)
                _slide(matcher, columns, x, entering, _differences(matcher, shift, y - 1, x))
        total, ranks = full(0, np.int32), load(matcher.ranks, (group, 0))
        for at in range(0, span, LANES):
            total += load(columns, (at,))
        ranks = join(ranks, ranks, ranks, ranks)
        for at in range(0, width * LANES, _RUN_LANES):
            steps = load(columns, (at + span,), _RUN_LANES) - load(columns, (at,), _RUN_LANES)
            second = total + steps[:8]
            third = second + steps[8:16]
            fourth = third + steps[16:24]
            sums, total = join(total, second, third, fourth), fourth + steps[24:]
            key = cast(sums, keys.dtype) << matcher.rank_bits | ranks
            if least and group:
                key = minimum(key, load(keys, (at,), _RUN_LANES))
            store(keys, (at,), key)


@inline
def sum_at(matcher: Matcher, keys: Keys, x: int, u: int, v: int) -> int:
    """One pixel's sum at one displacement, from a thread's keys; -1 beyond the search."""
    radius = matcher.radius
    if max(abs(u), abs(v)) > radius:
        return -1
    lane = (v + radius) * (2 * radius // LANES + 1) * LANES + u + radius
    return int(keys[lane // LANES, x * LANES + lane % LANES]) >> matcher.rank_bits


@inline
def _slide(matcher: Matcher, columns: Ints, x: int, entering: Lanes, leaving: Lanes) -> None:
    """Add φ of eq. 3 for the row that enters the columns, less φ for the row that leaves."""
    change = cast(entering - leaving, np.int32)
    if matcher.squared:
        change *= cast(entering + leaving, np.int32)
    store(columns, (x * LANES,), load(columns, (x * LANES,), _RUN_LANES) + change)


@inline
def _differences(matcher: Matcher, shift: tuple[int, int], y: int, x: int) -> Lanes:
    """Absolute differences for a run of pixels, and the group that starts at (u, v) = `shift`."""
    frames, y, x = matcher.frames, y + matcher.radius, x + matcher.radius
    ours, row = load(frames, (0, y, x), _RUN), load(frames, (1, y + shift[1], x + shift[0]), 16)
    ours = _doubled(_doubled(_doubled(ours)))
    theirs = join(row[0:8], row[1:9], row[2:10], row[3:11])
    return cast(maximum(ours, theirs) - minimum(ours, theirs), np.int16)


@inline
def _doubled(lanes: Lanes) -> Lanes:
    return interleave(lanes, lanes)


@kernel
def _match(crew: Crew, matcher: Matcher, matches: Matches) -> None:
    (height, width), keys, bits = matches.rank.shape, matcher.keys[member(crew)], matcher.rank_bits
    for band in bands_of(crew, height, matcher.band):
        for y in band_rows(band, height, matcher.band):
            sum_row(matcher, member(crew), y, least=True)
            for x in range(0, width, _RUN):
                best = _least_of_eight(load(keys, (0, x * LANES), _RUN_LANES))
                store_clipped(matches.rank, (y, x), cast(best & (1 << bits) - 1, np.int32))
                store_clipped(matches.best, (y, x), cast(best >> bits, np.int32))


@inline
def _least_of_eight(lanes: Lanes) -> Lanes:
    fours = minimum(lanes[0::2], lanes[1::2])
    twos = minimum(fours[0::2], fours[1::2])
    return minimum(twos[0::2], twos[1::2])
