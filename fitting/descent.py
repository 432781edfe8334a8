"""Fit one network to recorded samples by gradient descent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from fitting.losses import COVERAGE, ellipses
from fitting.record import Sample
from sureflow.engine.networks import UNITS
from sureflow.engine.uncertainty.judge import SHAPES

_BATCH_CELLS = 20_000
_BATCH_SAMPLES = 32
_OPTIMISER = optax.chain(optax.zero_nans(), optax.clip_by_global_norm(1.0), optax.scale_by_adam())


def untrained(cues: int, outputs: int) -> dict[str, list]:
    """A network whose outputs are all zero."""
    return {
        "hidden": np.zeros((cues + 1, UNITS)).tolist(),
        "output": np.zeros((UNITS + 1, outputs)).tolist(),
    }


def descend(
    network: dict[str, list],
    samples: list[Sample],
    loss: Callable,
    steps: int,
    rate: float,
    rng: np.random.Generator,
) -> dict[str, list]:
    """The network after `steps` batches, with the learning rate falling from `rate` to zero."""
    cues = np.concatenate(
        [each["cues"][::4, ::4].reshape(-1, len(network["hidden"]) - 1) for each in samples]
    )
    centre, spread = cues.mean(axis=0), cues.std(axis=0) + 0.1
    hidden = np.array(network["hidden"])
    hidden = np.vstack([hidden[:-1] * spread[:, None], hidden[-1] + centre @ hidden[:-1]])
    if not hidden.any():
        hidden = rng.normal(0, len(hidden) ** -0.5, hidden.shape)
    layers = jnp.array(hidden, jnp.float32), jnp.array(network["output"], jnp.float32)
    state = _OPTIMISER.init(layers)

    by_shape = defaultdict(list)
    for sample in samples:
        by_shape[sample["cues"].shape[:2]].append(sample)
    shapes = list(by_shape)
    for step in range(steps):
        shape = shapes[step % len(shapes)]
        size = min(_BATCH_CELLS // (shape[0] * shape[1]), _BATCH_SAMPLES)
        chosen = [by_shape[shape][k] for k in rng.integers(len(by_shape[shape]), size=size)]
        batch = {name: np.stack([each[name] for each in chosen]) for name in chosen[0]}
        pace = rate * min(step / 30, 1 - step / steps)
        layers, state = _step(loss, layers, state, batch, centre, spread, pace)

    hidden = np.array(layers[0][:-1]) / spread[:, None]
    hidden = np.vstack([hidden, layers[0][-1] - centre @ hidden])
    return {"hidden": _rounded(hidden), "output": _rounded(np.array(layers[1]))}


def calibrated(network: dict[str, list], samples: list[Sample]) -> dict[str, list]:
    """A judging network with its ellipses scaled to hold the truth as often as they should."""
    hidden, output = (np.array(network[name], np.float32) for name in ("hidden", "output"))
    distances = [ellipses(_forward(hidden, output, each["cues"]), each)[2] for each in samples]
    output[-1, : SHAPES + 1] += np.log2(np.quantile(distances, COVERAGE))
    return network | {"output": _rounded(output)}


def _forward(hidden, output, cues):
    return (jax.nn.relu(cues @ hidden[:-1] + hidden[-1]) @ output[:-1] + output[-1]).clip(-30, 30)


@partial(jax.jit, static_argnums=0)
def _step(loss, layers, state, batch, centre, spread, pace):
    def total(layers):
        outputs = _forward(*layers, (batch["cues"] - centre) / spread)
        return loss(outputs, batch) + 2e-5 * (outputs**2).mean()

    change, state = _OPTIMISER.update(jax.grad(total)(layers), state)
    return jax.tree.map(lambda layer, step: layer - pace * step, layers, change), state


def _rounded(weights: np.ndarray) -> list:
    return [[float(f"{weight:.4g}") for weight in row] for row in weights]
