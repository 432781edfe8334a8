"""Run the engine on generated scenes, and note what each of its networks was given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from fitting.example import Example
from sureflow.engine import grid as planes
from sureflow.engine.grid import MARGIN
from sureflow.engine.presets import PRESETS
from sureflow.engine.relax import node_cues, tie
from sureflow.engine.weigh import cell_cues, weigh
from sureflow.engine.weights import Weights
from sureflow.engine.workspace import Workspace
from sureflow.frames import as_pair
from sureflow.jit import kernel
from sureflow.threads import run

# One network's view of a grid: (rows, columns, ...) arrays by name.
Sample: TypeAlias = dict[str, np.ndarray]

_CROP = (48, 96)  # cells
ERROR_FLOOR = 0.04  # px: easier scenes than this count no more
_PRESET_TURNS = ("balanced", "fast", "balanced", "accurate", "balanced")


def record(
    examples: list[Example], weights: Weights, rng: np.random.Generator
) -> dict[str, list[Sample]]:
    """Samples for each network by name, from scenes that take turns with the presets."""
    spaces = {
        name: Workspace(examples[0].first.shape, preset, 1, False, weights)
        for name, preset in PRESETS.items()
    }
    names = {id(network): name for name, network in weights.networks.items()}
    samples = defaultdict(list)
    for example in examples:
        for network, sample in _watch(example, spaces[rng.choice(_PRESET_TURNS)]):
            samples[names[id(network)]].append(cropped(sample, rng))
    return samples


def _watch(example: Example, space: Workspace) -> Iterator[tuple[object, Sample]]:
    vectors = np.empty_like(example.truth)
    steps = iter(space.steps(as_pair(example.first, example.second), vectors))
    for step in steps:
        run([step], 1)
        if step[0] is weigh:
            _, level, features, grid, _, scratch, network = step
            cues = np.empty((grid.planes.shape[1], *scratch.shape[1:]), np.float32)
            _all_cell_cues(level, features, grid, cues)
        elif step[0] is tie:
            _, grid, scratch, network = step
            level = space.levels[space.detail_level]
            cues = np.empty((grid.planes.shape[1], *scratch.shape[1:]), np.float32)
            _all_node_cues(grid, cues)
        else:
            continue
        shrink = example.first.shape[1] // level.width
        sample = {
            "cues": cues[..., MARGIN : MARGIN + grid.columns].transpose(0, 2, 1),
            "flow": grid.read(planes.FLOW, 2).copy(),
            "mean": grid.read(planes.MEAN, 2).copy(),
            "shape": grid.read(planes.SHAPE, 2).copy(),
            "usable": grid.read(planes.USABLE).copy(),
            "truth": at_centres(example.truth, grid.step * shrink) / shrink,
        }
        if step[0] is weigh:
            sample["slope"] = grid.read(planes.SLOPE, 4).copy()
        run([next(steps)], 1)
        # Dividing by the scene's error makes the loss a ratio, so that no hard scene dominates.
        error = np.linalg.norm(grid.read(planes.FLOW, 2) - sample["truth"], axis=-1).mean()
        sample["weight"] = np.full_like(sample["usable"], 1 / (error + ERROR_FLOOR))
        yield network, sample


def at_centres(vectors: np.ndarray, size: int) -> np.ndarray:
    """The flow at the centres of cells of `size` px, never a mixture of two surfaces."""
    before, after = (vectors[at::size, at::size] for at in (size // 2 - 1, size // 2))
    return np.where(np.abs(after - before).sum(-1, keepdims=True) < 1, (before + after) / 2, after)


def cropped(sample: Sample, rng: np.random.Generator) -> Sample:
    """A random part, no larger than a batch needs."""
    spare = np.maximum(np.subtract(sample["cues"].shape[:2], _CROP), 0)
    top, left = np.clip(rng.integers(-spare // 4, spare * 5 // 4 + 1), 0, spare)
    part = np.s_[top : top + _CROP[0], left : left + _CROP[1]]
    return {name: np.array(values[part], np.float32, order="C") for name, values in sample.items()}


@kernel
def _all_cell_cues(level, features, grid, cues):
    for y in range(len(cues)):
        cell_cues(level, features, grid, 0, y, cues[y])


@kernel
def _all_node_cues(grid, cues):
    for y in range(len(cues)):
        node_cues(grid, y, cues[y])
