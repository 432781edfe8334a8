"""Tune the engine's plain constants by an evolution strategy, on its final error."""

from __future__ import annotations

import cma
import numpy as np

from fitting.example import Example
from fitting.record import ERROR_FLOOR
from sureflow._runtime.threads import run
from sureflow.engine.plan import Workspace
from sureflow.engine.presets import PRESETS
from sureflow.engine.weights import Weights
from sureflow.frames import as_pair

_SHARES = {"lighting", "tie", "boundary"}  # constants that lie between 0 and 1
_SPREADS = {"gain": 0.2, "prior": 4, "noise": 2, "damping": 2}
_BATCH = 40


def log_error(stored: dict, examples: list[Example], preset: str = "balanced") -> float:
    """The mean over the examples of the logarithm of each one's endpoint error."""
    space = Workspace(examples[0].first.shape, PRESETS[preset], 1, False, Weights(stored))
    vectors, errors = np.empty_like(examples[0].truth), []
    for example in examples:
        run(space.steps(as_pair(example.first, example.second), vectors), 1)
        miss = (vectors[::3] - example.truth[::3]).view(np.complex64)
        errors.append(np.log(np.abs(miss).mean() + ERROR_FLOOR))
    return float(np.mean(errors))


def evolve(
    stored: dict,
    stages: list[str],
    examples: list[Example],
    generations: int,
    rng: np.random.Generator,
) -> dict:
    """The constants after some generations, each judged on a fresh batch."""
    start = stored["constants"]
    names = [(stage, name) for stage in stages for name in start[stage]]

    def constants(steps: np.ndarray) -> dict:
        moved = {stage: dict(values) for stage, values in start.items()}
        for (stage, name), step in zip(names, steps, strict=True):
            value, factor = start[stage][name], np.exp(step * _SPREADS.get(name, 1))
            if name in _SHARES:
                value = min(value, 0.995)
                factor /= 1 - value + value * factor
            moved[stage][name] = float(f"{value * factor:.3g}")
        return moved

    options = {
        "popsize": 12,
        "verbose": -9,
        "seed": int(rng.integers(1, 2**31)),
        "CMA_diagonal": True,
    }
    strategy, means = cma.CMAEvolutionStrategy(np.zeros(len(names)), 0.35, options), []
    for _ in range(generations):
        batch = [examples[k] for k in rng.choice(len(examples), _BATCH, replace=False)]
        tries = strategy.ask()
        strategy.tell(
            tries, [log_error(stored | {"constants": constants(x)}, batch) for x in tries]
        )
        means.append(strategy.mean.copy())
    return constants(np.mean(means[len(means) * 2 // 3 :], axis=0))
