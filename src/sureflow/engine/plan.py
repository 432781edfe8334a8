"""The engine's path from frames to flow: its buffers, and the kernels that fill them in turn."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import LANES
from sureflow._runtime.threads import Script, Step
from sureflow.engine.layout import CELL_PLANES, FLOW, MATCH, NODE_PLANES, Grid, new_grid
from sureflow.engine.match.consistency import cluster
from sureflow.engine.match.features import describe, features_shape
from sureflow.engine.match.lucas_kanade import MeasureWeights, measure
from sureflow.engine.match.search import SearchWeights, inherit, search
from sureflow.engine.presets import TOP_SWEEPS, Preset
from sureflow.engine.refine.expand import expansion
from sureflow.engine.refine.median import median
from sureflow.engine.refine.relax import NODE_CUES, relax, tie
from sureflow.engine.refine.sharpen import CANDIDATES, SIDE_CUES, sharpen
from sureflow.engine.refine.snap import snap
from sureflow.engine.smooth.domain_transform import line_shape, sums_shape
from sureflow.engine.smooth.masking import SHRINK, discount
from sureflow.engine.smooth.propagate import propagate
from sureflow.engine.smooth.slopes import SlopeWeights, fit_slopes
from sureflow.engine.smooth.weigh import CELL_CUES, weigh
from sureflow.engine.weights import Weights
from sureflow.flow import Floats
from sureflow.frames import FramePair
from sureflow.imaging.pyramid import halvings, load_coverage, load_frames, new_pyramid
from sureflow.imaging.tone import Tone, choose_tones

_CELL = 4  # px
_LEAST_SHARED = 4_000  # px: a smaller level is solved sooner by one thread than by several
_TOP_SIDE = 48  # px: the coarsest level is no longer than this, so its search can try everything


class Workspace:
    """All that the engine needs for frames of one size. One call can use it at a time."""

    def __init__(
        self, shape: tuple[int, int], preset: Preset, threads: int, masked: bool, weights: Weights
    ) -> None:
        self.threads, self.weights = threads, weights
        count = _level_count(shape)
        # A frame too small for the preset's levels is solved at its own size.
        skipped = max(preset.search_level - max(count - 2, 0), 0)
        self.search_level = preset.search_level - skipped
        self.detail_level = max(preset.detail_level - skipped, 0)
        self.levels = new_pyramid(shape, count)
        self.coverage = new_pyramid(shape, count + SHRINK) if masked else None
        self.features = {
            k: aligned(features_shape(self.levels[k]), np.uint8)
            for k in range(self.search_level, count)
        }
        self.grids = {
            k: new_grid(self.levels[k], _CELL, CELL_PLANES, sides=2)
            for k in range(self.search_level, count)
        }
        self.grids[count] = new_grid(self.levels[-1], 2 * _CELL, CELL_PLANES, sides=2)
        self.grids[count].planes[:] = 0  # above the top, nothing moves and nothing is known
        step = _CELL // 2 << self.search_level - self.detail_level
        self.nodes = new_grid(self.levels[self.detail_level], step, NODE_PLANES)
        self.node_size = step << self.detail_level  # in the frames' own pixels

        self.loading = Script(self.derive([0] * count))
        self.refining = list(self._refine(preset))
        self.solving = Script(self.solve_cells(preset) + self.refining)

    def steps(self, pair: FramePair, vectors: Floats) -> list[Step]:
        """The steps that write the flow between `pair` into `vectors`."""
        return [*self.load(pair, choose_tones(pair)), (self.solving,), *self.write(vectors)]

    def load(self, pair: FramePair, tones: tuple[Tone, Tone]) -> list[Step]:
        """From frames to their pyramid and features."""
        steps = load_frames(pair, self.levels[:1], tones)
        if pair.valid is not None and self.coverage is not None:
            steps += load_coverage(pair.valid, self.coverage)
        return [*steps, (self.loading,)]

    def derive(self, first_sides: list[int]) -> list[Step]:
        """From the finest level to the others and the features, each from its `first_sides[k]`."""
        knee = round(self.weights.constants["features"]["knee"])
        steps: dict[int, list[Step]] = {}
        for k, (level, side) in enumerate(zip(self.levels, first_sides, strict=True)):
            steps[k] = halvings(self.levels[max(k - 1, 0) : k + 1], side)
            if k in self.features:
                steps[k].append((describe, level, self.features[k], side, knee))
        return self._shared_out(steps)

    def solve_cells(self, preset: Preset) -> list[Step]:
        """From the features to the finest cells' flow, coarse to fine."""
        return self._shared_out(
            {k: list(self._solve_level(k, preset)) for k in reversed(self.features)}
        )

    def write(self, vectors: Floats) -> list[Step]:
        """From the nodes to the pixels."""
        size, nodes = self.node_size, self.nodes
        return [
            expansion(nodes, size, FLOW, size / nodes.step, vectors, self.threads),
            (snap, self.levels[0], nodes, size, vectors.reshape(len(vectors), -1)),
        ]

    def _shared_out(self, by_level: dict[int, list[Step]]) -> list[Step]:
        """The levels' steps in turn, with those of the small levels on one thread."""
        steps: list[Step] = []
        for small, levels in groupby(by_level, self._is_small):
            together = [step for k in levels for step in by_level[k]]
            steps += [(Script(together, alone=True),)] if small else together
        return steps

    def _is_small(self, k: int) -> bool:
        return self.levels[k].height * self.levels[k].width < _LEAST_SHARED

    def _solve_level(self, k: int, preset: Preset) -> Iterator[Step]:
        """Search both ways, then measure and propagate: at the finest level, only forwards."""
        level, features, grid = self.levels[k], self.features[k], self.grids[k]
        constants, networks = self.weights.constants, self.weights.networks
        sides, rows = 1 if k == self.search_level else 2, grid.planes.shape[1]
        sums = aligned(sums_shape(sides, rows, grid.columns))
        lines = aligned((self.threads, *line_shape(rows, grid.columns)))
        cues = aligned((self.threads, CELL_CUES, grid.planes.shape[3]))
        above = k - self.search_level
        sweeps, rounds = preset.sweeps[: above + 1][-1], preset.rounds[: above + 1][-1]

        yield inherit, self.grids[k + 1], grid
        for sweep, particles in enumerate(TOP_SWEEPS if level is self.levels[-1] else sweeps):
            table = np.array(particles, np.int64)
            yield search, level, features, grid, table, sweep, SearchWeights(**constants["search"])
        yield measure, level, grid, sides, MATCH, MeasureWeights(**constants["measure_cells"])
        yield cluster, level, features, grid, sides
        for turn in range(rounds):
            network = networks["later_rounds" if turn else "first_round"]
            yield weigh, level, features, grid, sides, cues, network
            yield from self._discount(k, grid, sides)
            yield propagate, grid, sides, sums, lines
        if k > self.search_level:
            yield fit_slopes, grid, sums, lines, SlopeWeights(**constants["slopes"])

    def _refine(self, preset: Preset) -> Iterator[Step]:
        """Split the finest cells into nodes, and settle those on the detail level's pixels."""
        k, nodes = self.detail_level, self.nodes
        cues = aligned((self.threads, NODE_CUES, nodes.planes.shape[3]))
        level, cells = self.levels[k], self.grids[self.search_level]
        constants, network = self.weights.constants, self.weights.networks[f"nodes_{nodes.step}px"]
        sides = aligned((self.threads, SIDE_CUES + 2, CANDIDATES * LANES))
        yield sharpen, level, cells, nodes, sides, self.weights.networks[f"sides_{nodes.step}px"]
        for _ in range(preset.refinements):
            yield median, nodes
            yield measure, level, nodes, 1, FLOW, MeasureWeights(**constants["measure_nodes"])
            yield tie, nodes, cues, network
            yield from self._discount(k, nodes, 1)
            yield relax, nodes, preset.relaxations

    def _discount(self, k: int, grid: Grid, sides: int) -> Iterator[Step]:
        if self.coverage is not None:
            yield discount, self.coverage[k + SHRINK], grid, sides, np.empty(1, np.uint8)


def _level_count(shape: tuple[int, int]) -> int:
    """Halve until the long side is short, but leave a long strip a few rows."""
    by_length = ((max(shape) - 1) // _TOP_SIDE).bit_length()
    return 1 + min(by_length, max((min(shape) // 4).bit_length() - 1, 3))
