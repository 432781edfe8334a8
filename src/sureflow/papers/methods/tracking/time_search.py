"""Camus's search across time (Zelek's sections 1 and 2).

A shift of one pixel since k frames ago is a speed of 1/k. So n speeds cost n searches of 3x3,
where a search in space would cost (2n + 1)².
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from sureflow._runtime.threads import run
from sureflow.flow import Bools, Floats
from sureflow.frames import CheckedFrame, FramePair, paired
from sureflow.imaging.planes import Planes, as_planes, zero_planes
from sureflow.papers.methods.coarse_to_fine import descend, smoothed
from sureflow.papers.methods.gradient_test import BLANK_WALL, PEAK
from sureflow.papers.methods.matching import Ints, Matcher, Matches, by_rank, match, new_matcher
from sureflow.papers.methods.options import SumDifference, SumDifferenceInTime
from sureflow.papers.methods.stage import Estimate, Stage, load_stages, with_prior
from sureflow.papers.methods.sum_difference import fill_along_rows, patch_classes

_ROUNDING = 0.6  # px by which a best shift can miss: a half, and a little for noise
_LENIENT = 0.5  # reliability for the rough flow, which a fill along rows harms more than noise does


class TimeSearch:
    """Keeps the last n frames, and matches each new one against them all."""

    def __init__(self, options: SumDifferenceInTime) -> None:
        self._options = options
        self._older: list[tuple[CheckedFrame, float]] = []
        """Newest first, each with its delay, in intervals of the last pair."""

    def advance(self, pair: FramePair, pace: float, threads: int) -> Estimate:
        """Take a pair that spans `pace` times as long as the last one."""
        options = self._options
        prior, agreed = _rough_flow(pair, options, threads)
        stage = with_prior(load_stages(pair, 1, threads)[0], prior)
        matcher = new_matcher(stage.frames, options.patch, 1, False, threads)
        matches = match(matcher)
        speeds = _Speeds(_shifts(matcher, matches), matches.best)
        kinds = patch_classes(stage, matcher, matches, options.reliability)

        older = [(frame, 1 + delay / pace) for frame, delay in self._older]
        for frame, delay in older:
            distant = paired(frame, CheckedFrame(pair.second, pair.valid))
            stage = _aligned(load_stages(distant, 1, threads)[0], prior, delay)
            matcher = new_matcher(stage.frames, options.patch, 1, False, threads)
            matches, seen = match(matcher), stage.seen_around(options.patch)
            speeds.consider(_shifts(matcher, matches), matches.best, seen, delay)
        self._older = [(CheckedFrame(pair.first, pair.valid), 1.0), *older][: options.delays - 1]

        flow = as_planes(prior.inside + speeds.best * (kinds != BLANK_WALL))
        run(fill_along_rows(flow, kinds), threads)
        return Estimate(flow, measured=agreed & (kinds == PEAK))


def _rough_flow(
    pair: FramePair, options: SumDifferenceInTime, threads: int
) -> tuple[Planes, Bools]:
    """The motion to about a pixel, and where the matches that it was made from agree with it."""
    if options.levels == 1:
        return zero_planes(2, pair.shape), np.ones(pair.shape, bool)
    in_space = SumDifference(levels=options.levels, patch=options.patch, reliability=_LENIENT)
    ragged = descend(pair, in_space, threads).flow
    flow = smoothed(ragged, threads)
    return flow, ndimage.uniform_filter(np.hypot(*(ragged.inside - flow.inside)), options.patch) < 1


class _Speeds:
    """The best speed so far at each pixel, as the delay grows."""

    def __init__(self, shifts: Floats, sums: Ints) -> None:
        self.best, self._sums = shifts, sums.copy()
        self._low, self._high = shifts - _ROUNDING, shifts + _ROUNDING

    def consider(self, shifts: Floats, sums: Ints, seen: Bools, delay: float) -> None:
        """Take `shifts` / `delay` where it matches better, unless it is an alias.

        Over a long delay, a fast pattern can land on its own likeness and seem slow. But each
        shorter delay has bounded the speed, so one outside those bounds is refused.
        """
        speeds = shifts / delay
        possible = ((self._low <= speeds) & (speeds <= self._high)).all(axis=0)
        better = seen & possible & (sums < self._sums)
        np.copyto(self.best, speeds, where=better)
        np.copyto(self._sums, sums, where=better)
        np.maximum(self._low, speeds - _ROUNDING / delay, out=self._low)
        np.minimum(self._high, speeds + _ROUNDING / delay, out=self._high)


def _shifts(matcher: Matcher, matches: Matches) -> Floats:
    return by_rank(matcher).astype(np.float32).take(matches.rank, axis=1)


def _aligned(distant: Stage, prior: Planes, delay: float) -> Stage:
    """Pull an old frame and the newest along the prior, onto the grid of the last frame but one."""

    def swapped(stage: Stage) -> Stage:
        return stage._replace(frames=stage.frames[::-1])

    backwards = Planes(prior.values * (1 - delay), prior.width)
    return swapped(with_prior(swapped(with_prior(distant, prior)), backwards))
