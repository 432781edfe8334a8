"""Camus's matching, with Zelek's threshold and fill (section 2)."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import gather, load_clipped, where
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of, run
from sureflow.flow import Floats
from sureflow.imaging.filters import reseal
from sureflow.imaging.level import Bytes
from sureflow.imaging.planes import BAND, WIDE, Planes, columns, get, new_planes, put
from sureflow.papers.methods.gradient_test import BLANK_WALL, gradient_test
from sureflow.papers.methods.laplace import OPEN, bridge_rows
from sureflow.papers.methods.matching import (
    Ints,
    Matcher,
    Matches,
    by_rank,
    match,
    new_matcher,
    noise_level,
)
from sureflow.papers.methods.options import SumDifference
from sureflow.papers.methods.stage import Estimate, Stage


def sum_difference(stage: Stage, options: SumDifference) -> Estimate:
    """Take each patch's best displacement where it is reliable, and fill in along the rows."""
    matcher = new_matcher(
        stage.frames, options.patch, options.radius, options.squared, stage.threads
    )
    matches, flow = match(matcher), new_planes(2, stage.seen.shape)
    kinds = patch_classes(stage, matcher, matches, options.reliability)
    choose = _displace, stage.prior, by_rank(matcher).astype(np.float32), matches.rank, kinds, flow
    run([choose, *fill_along_rows(flow, kinds)], stage.threads)
    return Estimate(flow)


def patch_classes(stage: Stage, matcher: Matcher, matches: Matches, multiple: float) -> Bytes:
    """Each patch's class, by the gradients that are `multiple` times the estimated noise."""
    seen = stage.seen_around(matcher.patch)
    return gradient_test(matcher, multiple * noise_level(matcher, matches, seen), seen)


def fill_along_rows(flow: Planes, kinds: Bytes) -> list[Step]:
    """Steps that solve Laplace's equation across the blank walls of each row, in place."""
    gaps = np.empty(kinds.shape, np.int32)
    return [(_open_gaps, kinds, gaps), (bridge_rows, flow.inside, gaps), (reseal, flow)]


@kernel
def _open_gaps(crew: Crew, kinds: Bytes, gaps: Ints) -> None:
    height, width = kinds.shape
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in range(width):
                gaps[y, x] = OPEN if kinds[y, x] == BLANK_WALL else 0
            gaps[y, 0] = gaps[y, -1] = 0  # Dirichlet bounds: an end with no vector keeps the prior


@kernel
def _displace(
    crew: Crew, prior: Planes, shifts: Floats, ranks: Ints, kinds: Bytes, flow: Planes
) -> None:
    for band in bands_of(crew, len(ranks), BAND):
        for y in band_rows(band, len(ranks), BAND):
            for x in columns(flow):
                kept = load_clipped(kinds, (y, x), WIDE) != BLANK_WALL
                rank = where(kept, load_clipped(ranks, (y, x), WIDE), 0)
                for k in range(2):
                    put(flow, k, y, x, get(prior, k, y, x) + gather(shifts, (k, 0), rank))
