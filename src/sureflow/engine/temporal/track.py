"""A workspace that lives on from one pair of frames to the next."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sureflow._runtime.memory import aligned
from sureflow._runtime.threads import Script, Step, run
from sureflow.engine.layout import PAST, new_grid
from sureflow.engine.match.search import Particle
from sureflow.engine.plan import Workspace
from sureflow.engine.presets import Preset
from sureflow.engine.temporal.denoise import denoise, noise_level
from sureflow.engine.temporal.drift import drift
from sureflow.engine.temporal.fuse import FUSE_CUES, GAP_PLANES, MOVES, fuse, recall
from sureflow.engine.weights import Weights
from sureflow.flow import Floats
from sureflow.frames import FramePair
from sureflow.imaging.pyramid import quantising
from sureflow.imaging.tone import Tone, choose_tones, continued

_QUIET = 2.5  # grey levels of noise below which averaging frames is not worth its time
_MOST_AVERAGED = 4  # frames


class Track(Workspace):
    """Solves each pair after the one before it, whose second frame is this one's first."""

    def __init__(
        self, shape: tuple[int, int], preset: Preset, threads: int, masked: bool, weights: Weights
    ) -> None:
        super().__init__(shape, preset, threads, masked, weights)
        level, cells = self.levels[self.search_level], self.grids[self.search_level]
        self.gaps = new_grid(level, cells.step, GAP_PLANES)
        self.pace = np.ones(1, np.float32)
        self.tone: Tone | None = None  # of the frame that side 1 holds
        self._averaged = 1  # frames that side 0 is the mean of
        cues = aligned((threads, FUSE_CUES + 2 * MOVES, cells.planes.shape[3]))
        # Averaging changes the first frame too, so its coarser levels are made afresh.
        afresh = [int(k < self.search_level) for k in range(len(self.levels))]
        self._deriving = Script(self.derive([1] * len(self.levels))), Script(self.derive(afresh))
        following: list[Step] = [
            *((drift, self.grids[k], self.pace) for k in self.features if k > self.search_level),
            *self.solve_cells(_with_past(preset)),
            (recall, level, cells, self.nodes, self.gaps, self.pace),
            (fuse, cells, self.gaps, cues, weights.networks["fuse"]),
        ]
        self.following = Script(following + self.refining)

    def next_steps(self, pair: FramePair, vectors: Floats, pace: float | None) -> list[Step]:
        """As `steps`. `pace` is this interval over the last one, or None to leave the past out."""
        self.pace[0] = pace or 1.0
        solving = self.solving if pace is None else self.following
        return [*self._load_next(pair, related=pace is not None), (solving,), *self.write(vectors)]

    def _load_next(self, pair: FramePair, related: bool) -> list[Step]:
        """Keep the last frame's pyramid, unless its grey levels no longer suit."""
        tones = choose_tones(pair)
        tone = continued(self.tone, *tones) if self.tone and pair.valid is None else None
        self.tone, averaged, self._averaged = tone or tones[1], self._averaged, 1
        if tone is None:
            return self.load(pair, tones)
        noise = noise_level(self.nodes) if related else 0.0
        noisy = noise > _QUIET
        if noisy:
            self._averaged = min(averaged + 1, _MOST_AVERAGED)
            level, share = self.levels[self.detail_level], 1 - 1 / self._averaged
            run([(denoise, level, self.nodes, share, noise)], self.threads)
        features = [] if noisy else list(self.features.values())
        for sides in (*(level.pixels for level in self.levels), *features):
            sides[0] = sides[1]
        return [quantising(pair.second, tone, self.levels[0], 1), (self._deriving[noisy],)]


def _with_past(preset: Preset) -> Preset:
    """On the coarser levels, the past replaces a particle from the parent's neighbours."""
    finest, *coarser = preset.sweeps
    swapped = [((*first[:2], Particle(PAST), *first[3:]), *rest) for first, *rest in coarser]
    return replace(preset, sweeps=(finest, *swapped))
