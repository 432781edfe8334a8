"""A workspace that lives on from one pair of frames to the next."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sureflow.engine.grid import FLOW, PAST, new_grid
from sureflow.engine.presets import Preset
from sureflow.engine.search import Particle
from sureflow.engine.tracking.drift import drift
from sureflow.engine.tracking.fuse import FUSE_CUES, MEMORY_PLANES, MOVES, fuse, recall
from sureflow.engine.weights import Weights
from sureflow.engine.workspace import Workspace
from sureflow.flow import Floats
from sureflow.frames import FramePair
from sureflow.imaging.level import aligned
from sureflow.imaging.pyramid import load_second
from sureflow.imaging.tone import Tone, choose_tones, continued
from sureflow.threads import Step


class Track(Workspace):
    """Solves each pair after the one before it, whose second frame is this one's first."""

    def __init__(
        self, shape: tuple[int, int], preset: Preset, threads: int, masked: bool, weights: Weights
    ) -> None:
        super().__init__(shape, preset, threads, masked, weights)
        level, nodes = self.levels[self.detail_level], self.nodes
        self.memory = new_grid(level, nodes.step, MEMORY_PLANES)
        self.pace = np.ones(1, np.float32)
        self.tone: Tone | None = None  # of the frame that side 1 holds
        cues = aligned((threads, FUSE_CUES + 2 * MOVES, nodes.planes.shape[3]))
        self.following: list[Step] = [
            *((drift, self.grids[k], self.pace) for k in self.features),
            *self.plan(_with_past(preset)),
            (recall, level, nodes, self.memory, self.pace),
            (fuse, nodes, self.memory, cues, weights.networks[f"fuse_{nodes.step}px"]),
        ]

    def next_steps(self, pair: FramePair, vectors: Floats, pace: float | None) -> list[Step]:
        """As `steps`. `pace` is this interval over the last one, or None to leave the past out."""
        if pace is not None:
            self.pace[0] = pace
            self.memory.planes[:, :, FLOW : FLOW + 2] = self.nodes.planes[:, :, FLOW : FLOW + 2]
        solving = self.solving if pace is None else self.following
        return [*self._load_next(pair), *solving, *self.write(vectors)]

    def _load_next(self, pair: FramePair) -> list[Step]:
        """Keep the last frame's pyramid, unless its grey levels no longer suit."""
        tones = choose_tones(pair)
        tone = continued(self.tone, *tones) if self.tone and pair.valid is None else None
        self.tone = tone or tones[1]
        if tone is None:
            return self.load(pair, tones)
        for sides in (*(level.pixels for level in self.levels), *self.features.values()):
            sides[0] = sides[1]
        return [*load_second(pair.second, tone, self.levels), *self.describe(first_side=1)]


def _with_past(preset: Preset) -> Preset:
    """The past is one more particle, and so good that each level can search as the finer one did."""
    sweeps = (preset.sweeps[0], *preset.sweeps)
    past = Particle(PAST)
    return replace(
        preset, sweeps=tuple(((*each[0][:2], past, *each[0][2:]), *each[1:]) for each in sweeps)
    )
