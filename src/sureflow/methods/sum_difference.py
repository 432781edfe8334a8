"""Camus's matching, with Zelek's threshold and fill (section 2)."""

from __future__ import annotations

import numpy as np

from sureflow.flow import Bools, Floats
from sureflow.imaging.filters import reseal
from sureflow.imaging.level import Bytes
from sureflow.imaging.planes import BAND, WIDE, Planes, columns, get, new_planes, put
from sureflow.jit import kernel
from sureflow.methods.gradient_test import BLANK_WALL, gradient_test
from sureflow.methods.laplace import OPEN, bridge_rows
from sureflow.methods.matching import (
    Ints,
    Matcher,
    Matches,
    by_rank,
    match,
    new_matcher,
    noise_level,
)
from sureflow.methods.options import SumDifference
from sureflow.methods.stage import Estimate, Stage
from sureflow.simd import gather, load_clipped, where
from sureflow.threads import Crew, band_rows, bands_of, run


def sum_difference(stage: Stage, options: SumDifference) -> Estimate:
    """Take each patch's best displacement where it is reliable, and fill in along the rows."""
    matcher = new_matcher(
        stage.frames, options.patch, options.radius, options.squared, stage.threads
    )
    matches, flow = match(matcher), new_planes(2, stage.seen.shape)
    reliable = patch_classes(stage, matcher, matches, options.reliability) != BLANK_WALL
    shifts = by_rank(matcher).astype(np.float32)
    choose = _displace, stage.prior, shifts, matches.rank, reliable.view(np.uint8), flow
    run([choose], stage.threads)
    return Estimate(filled_along_rows(flow, reliable, stage.threads))


def patch_classes(stage: Stage, matcher: Matcher, matches: Matches, multiple: float) -> Bytes:
    """Each patch's class, by the gradients that are `multiple` times the estimated noise."""
    seen = stage.seen_around(matcher.patch)
    return gradient_test(matcher, multiple * noise_level(matcher, matches, seen), seen)


def filled_along_rows(flow: Planes, reliable: Bools, threads: int) -> Planes:
    """Solve Laplace's equation between the reliable vectors of each row, in place."""
    gaps = ~reliable * np.int32(OPEN)
    gaps[:, [0, -1]] = 0  # Dirichlet bounds: an end without a vector keeps the prior
    run([(bridge_rows, flow.inside, gaps), (reseal, flow)], threads)
    return flow


@kernel
def _displace(
    crew: Crew, prior: Planes, shifts: Floats, ranks: Ints, reliable: Bytes, flow: Planes
) -> None:
    for band in bands_of(crew, len(ranks), BAND):
        for y in band_rows(band, len(ranks), BAND):
            for x in columns(flow):
                kept = load_clipped(reliable, (y, x), WIDE) > 0
                rank = where(kept, load_clipped(ranks, (y, x), WIDE), 0)
                for k in range(2):
                    put(flow, k, y, x, get(prior, k, y, x) + gather(shifts, (k, 0), rank))
