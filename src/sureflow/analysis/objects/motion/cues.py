"""What the flow and the frames say of each cell: how it moves by itself, and how surely."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, cast, clamp, full, load_clipped, maximum, minimum, where
from sureflow._runtime.threads import Crew, Step
from sureflow.analysis.lookup import lane_places, within
from sureflow.analysis.objects.cells import contrast, rows_of, share, source
from sureflow.analysis.objects.motion.scenery import Scenery
from sureflow.analysis.objects.picture import BLANK
from sureflow.analysis.potential import length
from sureflow.flow import Bools
from sureflow.imaging.planes import WIDE, Planes, columns, get, new_planes, put

_LENS = 0.03  # of the camera's flow: what distortion and a rolling shutter leave over
_DEPTH_ERROR = 0.15  # of the parallax
_EDGE = 2  # cells at the picture's edge, where flow is least sure
_PINNED, _NOISELIKE = 0.75, 0.33  # px a frame; contrast between a mismatch and the noise
_SLOWEST = 0.3  # px a frame
_RIGID, _FLUID = 0.2, 0.35  # mismatch over texture that a solid leaves; the cost of any more


class Cues(NamedTuple):
    """One value for each cell, but for `own`."""

    own: Planes
    """Its motion since the last frame less the scenery's: u and v, in px."""
    least: Planes
    """The speed that the scenery's own errors can reach. Infinite where nothing can be known."""
    stirring: Planes
    """1 if no depth explains its flow, else 0."""
    support: Planes
    """Up to about 1: how much better the frames match by its flow than by the scenery's."""
    misfit: Planes
    """Below 0 the scenery's flow matches its texture, and above 0 it fails to."""


class Mismatches(NamedTuple):
    """Grey levels by which each cell differs from the last frame, and what to judge that by."""

    by_flow: Planes
    by_scenery: Planes
    texture: Planes
    noise: float
    """What a right vector leaves."""


def cue_steps(
    flow: Planes, scenery: Scenery, seen: Bools, mismatches: Mismatches
) -> tuple[Cues, list[Step]]:
    """The cues, and the steps that fill them."""
    cues = Cues(new_planes(2, flow.shape), *(new_planes(1, flow.shape) for _ in range(4)))
    rows, columns = ((side.start + _EDGE, side.stop - _EDGE) for side in scenery.window)
    flows, least = (
        (flow, scenery.plane, scenery.likely),
        scenery.camera.least_speed,
    )
    return cues, [
        (_split_flow, *flows, seen.view(np.uint8), least, cues),
        (_find_stirring, *flows[:2], scenery.possible, mismatches, rows, columns, cues),
        (_compare, mismatches, cues),
    ]


@inline
def is_known(cues: Cues, y: int, x: int) -> Lanes:
    return get(cues.least, 0, y, x) < np.inf


@inline
def speeds(vectors: Planes, y: int, x: int) -> Lanes:
    return length(get(vectors, 0, y, x), get(vectors, 1, y, x))


@inline
def _apart(one: Planes, other: Planes, y: int, x: int) -> Lanes:
    return length(get(one, 0, y, x) - get(other, 0, y, x), get(one, 1, y, x) - get(other, 1, y, x))


@kernel
def _split_flow(
    crew: Crew,
    flow: Planes,
    plane: Planes,
    scenery: Planes,
    seen: NDArray[np.uint8],
    slowest: float,
    cues: Cues,
) -> None:
    """Fill `own` and `least`."""
    for y in rows_of(crew, flow):
        for x in columns(flow):
            from_x, from_y = source(scenery, y, x)
            shown = cast(load_clipped(seen, (y, x), WIDE), np.int32) > 0
            known = shown & within(flow, from_x, from_y)
            for k in range(2):
                put(cues.own, k, y, x, where(known, get(scenery, k, y, x) - get(flow, k, y, x), 0))
            errors = speeds(plane, y, x) * _LENS + _apart(scenery, plane, y, x) * _DEPTH_ERROR
            put(cues.least, 0, y, x, where(known, maximum(errors, slowest), np.inf))


@kernel
def _find_stirring(
    crew: Crew,
    flow: Planes,
    plane: Planes,
    possible: Planes,
    mismatches: Mismatches,
    rows: tuple[int, int],
    span: tuple[int, int],
    cues: Cues,
) -> None:
    """What is pinned to the frame does not stir, unless it is something that the camera follows.

    That lies in the middle, or else has the camera's noise. Lettering has more, since the scenery
    shows through, and a logo less.
    """
    height = flow.values.shape[1]
    for y in rows_of(crew, flow):
        inner = full(rows[0] <= y < rows[1], np.float32, WIDE)
        for x in columns(flow):
            at = lane_places(x)
            pinned = speeds(flow, y, x) < minimum(speeds(plane, y, x) / 4, _PINNED)
            pinned &= maximum(abs(at / flow.width - 0.5), abs(y / height - 0.5)) > 0.25
            pinned &= abs(contrast(get(mismatches.by_flow, 0, y, x), mismatches.noise)) > _NOISELIKE
            stirs = (_apart(flow, possible, y, x) > get(cues.least, 0, y, x)) & ~pinned
            stirs &= (at >= span[0]) & (at < span[1])
            put(cues.stirring, 0, y, x, where(stirs, inner, 0))


@kernel
def _compare(crew: Crew, mismatches: Mismatches, cues: Cues) -> None:
    """Fill `support` and `misfit`."""
    by_flow, by_scenery, textures, noise = mismatches
    for y in rows_of(crew, textures):
        for x in columns(textures):
            moved, still = get(by_flow, 0, y, x), get(by_scenery, 0, y, x) + noise
            texture, known = get(textures, 0, y, x), is_known(cues, y, x)
            # A step of under 1 px can change the match only so much.
            support = contrast(still, moved + noise) / clamp(speeds(cues.own, y, x), _SLOWEST, 1)
            # Water and smoke change as they go, so even their own flow matches them badly.
            support -= share(moved / (texture + noise) - _RIGID) * _FLUID
            put(cues.support, 0, y, x, where(known, support * share(texture / BLANK - 0.25), 0))
            fails = maximum(contrast(still, texture / 2 + 2 * noise), 0) * 2
            put(cues.misfit, 0, y, x, where(known, fails - share((texture + noise) / still - 1), 0))
