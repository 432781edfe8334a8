"""The papers' test frames, in grey levels. A pair is a (2, H, W) array."""

from __future__ import annotations

import numpy as np

from sureflow.flow import Bools
from sureflow.papers.methods.likelihood import Doubles

DOTS_SQUARE: Bools = np.pad(np.ones((32, 32), bool), 16)
PLAIN_SQUARE: Bools = np.pad(np.ones((20, 20), bool), 20)
PLAIN_MOTION = (1, -1)
WEAVE_PERIOD = 6  # px


def random_dots(seed: int) -> Doubles:
    """Schunck's section IV-D: a square of uniform dots moves 1 px right, under 5% uniform noise."""
    rng = np.random.default_rng(seed)
    frames = np.array([rng.uniform(0, 255, DOTS_SQUARE.shape)] * 2)
    texture = rng.uniform(0, 255, DOTS_SQUARE.sum())
    frames[0, DOTS_SQUARE] = frames[1, np.roll(DOTS_SQUARE, 1, axis=1)] = texture
    return np.clip(frames + rng.uniform(-0.05, 0.05, frames.shape) * 255, 0, 255)


def plain_square(noise: float) -> Doubles:
    """Zelek's figures 3 and 8: a bright square moves up and right, under Gaussian noise."""
    frames = np.where([PLAIN_SQUARE, np.roll(PLAIN_SQUARE, PLAIN_MOTION, axis=(1, 0))], 200, 50)
    rng = np.random.default_rng(round(noise))  # each level of noise is a separate draw
    return frames + rng.normal(0, noise, frames.shape)


def weave(time: int, speed: int, marked: bool = False) -> Doubles:
    """One frame of a pattern that repeats along each row, and moves `speed` px right a frame.

    With `marked`, it carries blotches that do not repeat.
    """
    side, rng = 128, np.random.default_rng(0)
    phases = np.cumsum(rng.normal(0, 0.7, (side, 1)), axis=0)
    marks = np.kron(rng.uniform(-40, 40, (side // 2, side // 2)), np.ones((2, 2)))
    waves = 60 * np.sin(2 * np.pi * (np.arange(side) - speed * time) / WEAVE_PERIOD + phases)
    noise = np.random.default_rng([1, time]).normal(0, 3, (side, side))
    return np.asarray(128 + waves + marked * np.roll(marks, speed * time, axis=1) + noise)
