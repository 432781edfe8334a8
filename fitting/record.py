"""Run the engine on generated scenes, and note what each of its networks was given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import ndimage

from fitting.example import PLACES, SHAPE, Example, outside
from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import LANES, anywhere, full, store, where
from sureflow._runtime.threads import run, unrolled
from sureflow.engine import layout as planes
from sureflow.engine.layout import MARGIN, Grid
from sureflow.engine.presets import PRESETS
from sureflow.engine.refine.relax import NODE_CUES, node_cues, tie
from sureflow.engine.refine.sharpen import CANDIDATES, SIDE_CUES, blend, sharpen, side_cues
from sureflow.engine.smooth.weigh import CELL_CUES, cell_cues, weigh
from sureflow.engine.temporal.fuse import FUSE_CUES, MOVES, fuse, fuse_cues
from sureflow.engine.temporal.track import Track
from sureflow.engine.uncertainty.evidence import keep_evidence
from sureflow.engine.uncertainty.judge import JUDGE_CUES, SHAPES, judge_cues
from sureflow.engine.uncertainty.supply import Fields
from sureflow.engine.weights import Weights
from sureflow.frames import as_pair
from sureflow.imaging.level import Level

# One network's view of a grid: (rows, columns, ...) arrays by name.
Sample: TypeAlias = dict[str, np.ndarray]
# Runs an example, and yields each network that was used with its sample.
Watcher: TypeAlias = Callable[[Example, Track], Iterator[tuple[object, Sample]]]

ERROR_FLOOR = 0.04  # px: easier scenes than this count no more
_CROP = (48, 96)  # cells
_CHOICES = (24, 40)  # samples of `sharpen` from each scene, and the nodes in each
_PRESET_TURNS = ("balanced", "fast", "balanced", "accurate", "balanced")


def record(
    watch: Watcher,
    examples: list[Example],
    weights: Weights,
    rng: np.random.Generator,
    turns: tuple[str, ...] = _PRESET_TURNS,
) -> dict[str, list[Sample]]:
    """Samples for each network by name, from scenes that take turns with the presets."""
    tracks = {name: Track(SHAPE, preset, 1, False, weights) for name, preset in PRESETS.items()}
    names = {id(network): name for name, network in weights.networks.items()}
    samples = defaultdict(list)
    for example in examples:
        for network, sample in watch(example, tracks[rng.choice(turns)]):
            samples[names[id(network)]].append(_cropped(sample, rng))
    return samples


def watch_solving(example: Example, track: Track) -> Iterator[tuple[object, Sample]]:
    """The networks of `weigh`, `sharpen` and `tie`."""
    vectors = np.empty_like(example.truth)
    steps = unrolled(track.steps(as_pair(example.first, example.second), vectors))
    for step in steps:
        if step[0] is sharpen:
            yield from ((step[-1], sample) for sample in _choices(example, *step[1:4]))
        run([step], 1)
        if step[0] is weigh:
            level, grid = step[1], step[3]
            cues = _cues(_cell_rows, grid, CELL_CUES, level, grid)
            sample = {"cues": cues, "slope": grid.read(planes.SLOPE, 4).copy()}
        elif step[0] is tie:
            level, grid = track.levels[track.detail_level], track.nodes
            sample = {"cues": _cues(_node_rows, grid, NODE_CUES, grid)}
        else:
            continue
        sample |= {
            "flow": grid.read(planes.FLOW, 2).copy(),
            "mean": grid.read(planes.MEAN, 2).copy(),
            "shape": grid.read(planes.SHAPE, 2).copy(),
            "usable": grid.read(planes.USABLE).copy(),
        }
        run([next(steps)], 1)
        yield step[-1], sample | _target(example, grid, SHAPE[1] // level.width)


def _choices(example: Example, level: Level, cells: Grid, nodes: Grid) -> Iterator[Sample]:
    """Some of the nodes where `sharpen` has a say, and the error of each of their candidates."""
    rows, groups = nodes.planes.shape[1], nodes.columns // LANES
    found = np.empty((rows, groups, SIDE_CUES + 2, CANDIDATES * LANES), np.float32)
    near = np.empty((rows, groups * LANES), np.float32)
    _side_rows(level, cells, nodes, found, near)
    found = found.reshape(rows, groups, -1, CANDIDATES, LANES).transpose(0, 1, 4, 3, 2)
    places, target = np.argwhere(near), _target(example, nodes, SHAPE[1] // level.width)
    parts, size = _CHOICES
    for part in range(parts if len(places) else 0):
        y, x = places[(np.arange(size) * parts + part) * len(places) // (size * parts)].T
        cues, vectors = np.split(found[y, x // LANES, x % LANES], [SIDE_CUES], axis=-1)
        misses = np.linalg.norm(vectors - target["truth"][y, x, None], axis=-1)
        yield {"cues": cues, "costs": misses * target["weight"][y, x] * near.mean()}


def watch_fusing(example: Example, track: Track) -> Iterator[tuple[object, Sample]]:
    """The network of `fuse`, on the last pair of a clip."""
    track.tone, vectors = None, np.empty_like(example.truth)
    for k, frames in enumerate(pairwise((*example.earlier, example.first))):
        run(track.next_steps(as_pair(*frames), vectors, 1.0 if k else None), 1)
    steps = list(unrolled(track.next_steps(as_pair(example.first, example.second), vectors, 1.0)))
    at, cells = [step[0] for step in steps].index(fuse), track.grids[track.search_level]
    run(steps[:at], 1)
    cues = _cues(_fuse_rows, cells, FUSE_CUES + 2 * MOVES, cells, track.gaps)
    sample = {"cues": cues[..., :FUSE_CUES], "moves": cues[..., FUSE_CUES:]}
    target = _target(example, cells, 2**track.search_level)
    yield steps[at][-1], sample | target | {"flow": cells.read(planes.FLOW, 2)}


def watch_judging(example: Example, track: Track) -> Iterator[tuple[object, Sample]]:
    """The network of `judge`. Each node answers for one of its pixels."""
    vectors = np.empty_like(example.truth)
    evidence, keeping = keep_evidence(track)
    run(track.steps(as_pair(example.first, example.second), vectors) + keeping, 1)
    fields, size = Fields(track, evidence, as_pair(example.first, example.second)), track.node_size
    arguments = fields.level, fields.evidence, *fields.signs()
    cues = _cues(_judge_rows, track.nodes, JUDGE_CUES + 2 * SHAPES, *arguments)
    places = np.indices(cues.shape[:2])
    pixels = tuple(places * size + places[::-1] // 4 % size)
    steps = sum(np.abs(np.diff(example.truth, axis=k, append=np.nan)).sum(-1) > 1 for k in (0, 1))
    covered = example.occluded & ~outside(PLACES + example.truth)
    bordering = ndimage.maximum_filter(steps > 0, 2 * size + 3)
    sample = {
        "cues": cues[..., :JUDGE_CUES],
        "shapes": cues[..., JUDGE_CUES:],
        "miss": (vectors - example.truth)[pixels] * track.nodes.step / size,
        "marks": np.stack([covered[pixels], bordering[pixels]], -1),
    }
    # The loss has no neighbourhood, so small scattered samples mix more scenes into each batch.
    stride = len(cues) // 12
    for start in range(0, 1 if example.kind == "edges" else stride, stride // 4):
        part = np.s_[start::stride, (start * 3 + 1) % stride :: stride]
        yield fields.network, {name: values[part] for name, values in sample.items()}
    if example.kind in ("edges", "figures"):  # or their few telling nodes would count for nothing
        order = np.argsort(track.nodes.read(planes.ENERGY), axis=None)[::-1]
        for start in range(2):
            part = np.unravel_index(order[start::2][: 12 * 24].reshape(12, 24), cues.shape[:2])
            yield fields.network, {name: values[part] for name, values in sample.items()}


def _target(example: Example, grid: Grid, shrink: int) -> Sample:
    """The truth at the cells' centres, never a mixture of two surfaces, and the loss's weight."""
    size = grid.step * shrink
    before, after = (example.truth[at::size, at::size] for at in (size // 2 - 1, size // 2))
    alike = np.abs(after - before).sum(-1, keepdims=True) < 1
    truth = np.where(alike, (before + after) / 2, after) / shrink
    # The loss is nearly a ratio to the scene's error, so that no hard scene dominates.
    error = np.linalg.norm(grid.read(planes.FLOW, 2) - truth, axis=-1).mean()
    return {"truth": truth, "weight": np.full_like(truth[..., :1], (error + ERROR_FLOOR) ** -0.8)}


def _cropped(sample: Sample, rng: np.random.Generator) -> Sample:
    """A random part, no larger than a batch needs."""
    spare = np.maximum(np.subtract(sample["cues"].shape[:2], _CROP), 0)
    top, left = np.clip(rng.integers(-spare // 4, spare * 5 // 4 + 1), 0, spare)
    part = np.s_[top : top + _CROP[0], left : left + _CROP[1]]
    return {name: np.array(values[part], np.float32, order="C") for name, values in sample.items()}


def _cues(fill: Callable, grid: Grid, count: int, *arguments: object) -> np.ndarray:
    cues = np.empty((grid.planes.shape[1], count, grid.planes.shape[3]), np.float32)
    fill(*arguments, cues)
    return cues[..., MARGIN : MARGIN + grid.columns].transpose(0, 2, 1)


@kernel
def _cell_rows(level, grid, cues):
    for y in range(len(cues)):
        cell_cues(level, grid, 0, y, cues[y])


@kernel
def _node_rows(grid, cues):
    for y in range(len(cues)):
        node_cues(grid, y, cues[y])


@kernel
def _side_rows(level, cells, nodes, cues, marks):
    for y in range(cues.shape[0]):
        for group in range(cues.shape[1]):
            x = MARGIN + group * LANES
            near = blend(cells, nodes, y, x)
            store(marks, (y, x - MARGIN), where(near, full(1, np.float32), 0))
            if anywhere(near):
                side_cues(level, cells, nodes, y, x, cues[y, group])


@kernel
def _fuse_rows(grid, gaps, cues):
    for y in range(len(cues)):
        fuse_cues(grid, gaps, y, cues[y])


@kernel
def _judge_rows(level, evidence, signs, averages, cues):
    for y in range(len(cues)):
        judge_cues(level, evidence, signs, averages, y, cues[y])
