"""Zelek's Condensation (section 4): a particle filter over the displacement of each cell."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureflow._runtime.threads import run
from sureflow.flow import Bools, Floats
from sureflow.frames import FramePair
from sureflow.imaging.filters import add_enlarged
from sureflow.imaging.level import Bytes
from sureflow.imaging.planes import Planes, as_planes, zero_planes
from sureflow.papers.methods.gradient_test import APERTURE, BLANK_WALL, gradient_test
from sureflow.papers.methods.matching import LEAST_NOISE, new_matcher
from sureflow.papers.methods.options import Condensation
from sureflow.papers.methods.stage import Estimate, Stage, load_stages
from sureflow.papers.methods.tracking.samples import CELL, MARGIN, PATCH, Source, draw, select

_AT_REST: Floats = np.zeros((1, 1, 1, 2), np.float32)
_ONE_MOTION = 1.0  # px: samples this near to the middle one stand for the same hypothesis
_MAJORITY = 2 / 3  # of the samples, that a hypothesis needs before it is valid
_LEAST_VARIANCE = 0.015  # px², since a few samples can agree by chance
_WIDEN = 5.0  # on the covariance, for the hypotheses that were never drawn


class ParticleFilter:
    """Carries the samples of every cell, at every level, from one pair of frames to the next."""

    def __init__(self, options: Condensation) -> None:
        self.samples: list[Floats] = []
        """The posterior at each level, finest first."""
        self._options, self._pairs = options, 0

    def advance(self, pair: FramePair, pace: float, threads: int) -> Estimate:
        """Take a pair that spans `pace` times as long as the last one."""
        options, past, coarser = self._options, self.samples, _AT_REST
        keys = np.random.default_rng([options.seed, self._pairs])
        self.samples, self._pairs = [], self._pairs + 1
        for stage in reversed(load_stages(pair, options.levels, threads)):
            cells = _Cells(stage, options, keys)
            cells.predict(coarser, past.pop() if past else None, pace)
            kinds = cells.weigh()
            for kind in (APERTURE, BLANK_WALL):  # in space, before the samples move on in time
                cells.propagate(kinds < kind, kinds == kind)
            coarser = cells.posterior
            self.samples.insert(0, coarser)
        return _summary(coarser, _enclosed(kinds != BLANK_WALL), stage)


class _Cells:
    """One level's samples, on their way from the prior to the posterior."""

    def __init__(self, stage: Stage, options: Condensation, keys: np.random.Generator) -> None:
        self._stage, self._options, self._keys = stage, options, keys
        margins = [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)]
        self._frames = np.pad(stage.frames, margins, "edge").astype(np.float32)
        self._all = np.ones(stage.seen[::CELL, ::CELL].shape, bool)
        self._least = np.empty(self._all.shape, np.float32)
        self._carried = round(options.samples * (1 - options.fresh))
        self._radius, self._diffusion = float(options.radius), float(options.diffusion)
        self._prior = np.empty((*self._all.shape, options.samples, 2), np.float32)
        self.posterior = np.empty_like(self._prior)

    def predict(self, coarser: Floats, past: Floats | None, pace: float) -> None:
        """Draw the prior: the past after drift and diffusion, and the window for the rest."""
        here = np.indices(self._all.shape)
        window = Source(coarser, _places(here / 2 - 0.25), 1.0, 2.0, self._radius)
        self._draw(window, self._options.samples, self._all)
        if past is not None:
            upstream = _places(here - np.moveaxis(_middle(past), -1, 0)[::-1] / CELL)
            self._draw(Source(past, upstream, 1.5, pace, self._diffusion), self._carried, self._all)

    def weigh(self) -> Bytes:
        """Find the posterior of eq. 10, and return each cell's class."""
        self._select(self._all)
        stage, size = self._stage, PATCH + 1
        seen = stage.seen_around(size)
        sums = self._least[_at_cells(seen)]
        noise = max(float(np.median(sums)) / PATCH**2 if sums.size else 0.0, LEAST_NOISE)
        matcher = new_matcher(stage.frames, size, 1, False, stage.threads)
        return _at_cells(gradient_test(matcher, self._options.min_gradient * noise, seen))

    def propagate(self, givers: Bools, takers: Bools) -> None:
        """Weigh each taker again, with the nearest giver's posterior as its prior (section 5)."""
        if givers.any() and takers.any():
            nearest = _places(
                ndimage.distance_transform_edt(~givers, return_distances=False, return_indices=True)
            )
            window = Source(self.posterior, nearest, 0.0, 1.0, self._radius)
            self._draw(window, self._options.samples, takers)
            self._draw(window._replace(reach=self._diffusion), self._carried, takers)
            self._select(takers)

    def _draw(self, source: Source, count: int, cells: Bools) -> None:
        run([(draw, source, count, cells, self._key(), self._prior)], self._stage.threads)

    def _select(self, cells: Bools) -> None:
        threads = self._stage.threads
        scratch = np.empty((threads, self._options.samples + 16), np.float32)  # a cache line apart
        inputs = self._frames, self._prior, cells, self._key()
        run([(select, *inputs, scratch, self._least, self.posterior)], threads)

    def _key(self) -> np.uint64:
        return self._keys.integers(2**64, dtype=np.uint64)


def _places(cells: NDArray[Any]) -> Floats:
    return cells.astype(np.float32, order="C")


def _at_cells(image: NDArray[Any]) -> NDArray[Any]:
    """The pixel at the middle of each cell, or the last one of a cell that is cut short."""
    rows, columns = (np.minimum(np.arange(0, n, CELL) + CELL // 2, n - 1) for n in image.shape)
    return np.asarray(image[np.ix_(rows, columns)])


def _middle(samples: Floats) -> Floats:
    """Each cell's median. Unlike the mean, it never lies between two hypotheses."""
    return np.stack([np.sort(samples[..., k])[..., samples.shape[2] // 2] for k in (0, 1)], -1)


def _enclosed(marked: Bools) -> Bools:
    """The cells that have a marked one at or beyond them both ways, in their row or column."""

    def along_rows(cells: Bools) -> Bools:
        return (cells.cumsum(1) > 0) & (cells[:, ::-1].cumsum(1) > 0)[:, ::-1]

    return along_rows(marked) | along_rows(marked.T).T


def _summary(samples: Floats, informed: Bools, stage: Stage) -> Estimate:
    """The mean of the leading hypothesis, and the spread of all the samples about it."""
    middle, count = _middle(samples), samples.shape[2]
    u, v = (samples[..., k] - middle[..., k, None] for k in (0, 1))
    leading = u * u + v * v < _ONE_MOTION**2
    votes = leading.sum(axis=2, dtype=np.float32)
    mean_u, mean_v = (np.vecdot(each, leading) / np.maximum(votes, 1) for each in (u, v))
    u, v = u - mean_u[..., None], v - mean_v[..., None]
    uu, uv, vv = (np.vecdot(a, b) * (_WIDEN / count) for a, b in ((u, u), (u, v), (v, v)))
    decided = informed & (votes >= _MAJORITY * count)
    fields = [middle[..., 0] + mean_u, middle[..., 1] + mean_v, decided]
    fields += [uu + _LEAST_VARIANCE, uv, uv, vv + _LEAST_VARIANCE]
    dense = _enlarged(as_planes(np.array(fields)), stage)
    covariance = np.stack(list(dense.inside[3:]), axis=-1).reshape(*dense.shape, 2, 2)
    flow = Planes(dense.values[:2], dense.width)
    return Estimate(flow, covariance=covariance, measured=dense.inside[2] > 0.5)


def _enlarged(cells: Planes, stage: Stage) -> Planes:
    """From cells to pixels, in two bilinear doublings."""
    half = zero_planes(len(cells.values), stage.seen[::2, ::2].shape)
    full = zero_planes(len(cells.values), stage.seen.shape)
    run([(add_enlarged, cells, half, 1.0), (add_enlarged, half, full, 1.0)], stage.threads)
    return full
