"""Tiny fitted networks, run on eight cells at once: cues, 16 rectified units, a few outputs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureflow._runtime.jit import inline
from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import LANES, Lanes, join, load, maximum
from sureflow.flow import Floats

UNITS = 16
_ALL = UNITS * LANES
_HALF = _ALL // 2  # half of the units fill half of the registers


class Network(NamedTuple):
    """Weights with each one repeated for every lane. The last row of `hidden` is its bias."""

    hidden: Floats
    output: Floats
    bias: Floats


def new_network(hidden: ArrayLike, output: ArrayLike) -> Network:
    """From (cues + 1, UNITS) and (UNITS + 1, outputs) weights, each with its bias last."""
    last = np.asarray(output, np.float32)
    return Network(_repeated(hidden), _repeated(last[:-1].T), _repeated(last[-1:].T))


def _repeated(weights: ArrayLike) -> Floats:
    repeated = np.repeat(weights, LANES, axis=1)
    copy = aligned(repeated.shape)
    copy[:] = repeated
    return copy


@inline
def activate(network: Network, cues: Floats, x: int) -> Lanes:
    """The hidden units for the group at `x` in a row of cues, given as (cues, pitch)."""
    return join(_half(network.hidden, cues, x, 0), _half(network.hidden, cues, x, _HALF))


@inline
def _half(hidden: Floats, cues: Floats, x: int, first: int) -> Lanes:
    total = load(hidden, (len(hidden) - 1, first), _HALF)
    for cue in range(len(hidden) - 1):
        total += tiled(load(cues, (cue, x))) * load(hidden, (cue, first), _HALF)
    return maximum(total, 0)


@inline
def output(network: Network, units: Lanes, which: int) -> Lanes:
    """One output from the hidden units."""
    terms = units * load(network.output, (which, 0), _ALL)
    terms64 = terms[:64] + terms[64:]
    terms32 = terms64[:32] + terms64[32:]
    terms16 = terms32[:16] + terms32[16:]
    return terms16[:8] + terms16[8:] + load(network.bias, (which, 0))


@inline
def tiled(lanes: Lanes) -> Lanes:
    """Eight copies of a group."""
    return join(lanes, lanes, lanes, lanes, lanes, lanes, lanes, lanes)
