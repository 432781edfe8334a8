"""What a method is given at one size of the frames, and what it hands back."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from sureflow._runtime.threads import run
from sureflow.flow import Bools, Floats, Flow
from sureflow.frames import FramePair, as_pair
from sureflow.imaging.filters import interleaved
from sureflow.imaging.level import Bytes
from sureflow.imaging.planes import Planes, zero_planes
from sureflow.imaging.pyramid import load_coverage, load_frames, new_pyramid
from sureflow.imaging.warp import warp_step

_SAMPLES = 4096
_SMALLEST_SIDE = 12  # px, of the coarsest level by default


class Stage(NamedTuple):
    """Two frames, and the motion between them that is already accounted for."""

    frames: Bytes
    """(2, H, W). The second has been pulled back along `prior`."""
    seen: Bools
    """The pixels that are usable in both of these."""
    prior: Planes
    """u and v from the coarser levels; zero in the papers' own form."""
    threads: int

    def seen_around(self, size: int) -> Bools:
        """Where all of a `size` x `size` window is seen. An even window starts at its pixel."""
        if self.seen.all():
            return self.seen
        whole: Bools = ndimage.minimum_filter(self.seen, size, origin=size % 2 - 1)
        return whole


class Estimate(NamedTuple):
    flow: Planes
    """u and v in all, the prior included."""
    boundaries: Bools | None = None
    covariance: Floats | None = None
    measured: Bools | None = None
    """Where the method stands by its vectors; None if it does everywhere."""

    def as_flow(self, pair: FramePair, threads: int) -> Flow:
        usable = pair.valid
        valid = usable if self.measured is None else self.measured & (usable is None or usable)
        fields = {
            "repeated": pair.repeated,
            "valid": valid,
            "boundaries": self.boundaries,
            "covariance": self.covariance,
        }
        return Flow.deferred(interleaved(self.flow, threads), fields.get)


def load_stages(pair: FramePair, levels: int | None, threads: int) -> list[Stage]:
    """The frames at halving sizes, finest first, with nothing known of their motion."""
    levels = levels or max((min(pair.shape) // _SMALLEST_SIDE).bit_length(), 1)
    pyramid = new_pyramid(pair.shape, levels)
    run(load_frames(pair, pyramid), threads)
    seen: list[Bools] = [np.ones((level.height, level.width), bool) for level in pyramid]
    if pair.valid is not None:
        coverage = new_pyramid(pair.shape, levels)
        run(load_coverage(pair.valid, coverage), threads)
        seen = [_covered(level.frames[0]) for level in coverage]
    return [
        Stage(level.frames, usable, zero_planes(2, usable.shape), threads)
        for level, usable in zip(pyramid, seen, strict=True)
    ]


def single_stage(first: ArrayLike, second: ArrayLike, mask: ArrayLike | None = None) -> Stage:
    """The frames at full size, for work on one thread."""
    return load_stages(as_pair(first, second, mask), levels=1, threads=1)[0]


def with_prior(stage: Stage, prior: Planes) -> Stage:
    """Pull the second frame back along `prior`, so that only what that misses is left to find."""
    vectors = interleaved(prior, stage.threads)

    def pulled(image: Bytes) -> Bytes:
        warped = np.empty(image.shape, np.uint8)
        run([warp_step(image, vectors, warped)], stage.threads)
        return warped

    (height, width), (u, v) = prior.shape, prior.inside
    seen = stage.seen & _within(u, np.arange(width)) & _within(v, np.arange(height)[:, None])
    if not stage.seen.all():
        seen &= _covered(pulled(stage.seen * np.uint8(255)))
    first, second = stage.frames[0], pulled(stage.frames[1])
    return Stage(np.stack([first, _as_bright(second, first, seen)]), seen, prior, stage.threads)


def sampled(values: NDArray[Any], seen: Bools) -> NDArray[Any]:
    """A few thousand of the values that are seen, spread over the frame."""
    every = seen.size // _SAMPLES | 1
    return np.asarray(values.flat[::every][seen.flat[::every]])


def _as_bright(image: Bytes, other: Bytes, seen: Bools) -> Bytes:
    """Remove the change of exposure that is left, which is plain once the frames are aligned."""
    changes = sampled(other, seen).astype(int) - sampled(image, seen)
    offset = round(np.median(changes)) if changes.size else 0
    return np.clip(np.arange(256) + offset, 0, 255).astype(np.uint8)[image] if offset else image


def _covered(coverage: Bytes) -> Bools:
    return coverage > 191  # three quarters, so that scattered holes leave coarse levels usable


def _within(shift: Floats, start: NDArray[Any]) -> Bools:
    low = (-0.5 - start).astype(np.float32)
    within: Bools = (shift >= low) & (shift <= low + start.size)
    return within
