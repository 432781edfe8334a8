"""The generated pairs that all weights are fitted on. No real footage enters the fit."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image

from fitting.example import SHAPE, Example
from fitting.hardships import bent, intruded, noisy, relit, saved
from sureflow.synthetic import KINDS, random_scene

CACHE = Path("build/scenes")
_SCENES = 432  # rendering is slow, so each scene serves several examples


def corpus(seeds: range) -> list[Example]:
    """One pair for each seed: a scene as it was rendered, or made harder, or a blank wall."""
    return [_example(seed) for seed in seeds]


def _example(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    if seed % 24 == 11:
        return _blank_wall(rng)
    scene = seed % _SCENES
    if seed >= _SCENES and KINDS[scene % len(KINDS)] == "particles":
        scene -= int(rng.integers(1, 4))
    example = _rendered(scene)
    if seed >= _SCENES:
        example = _wilder(example, rng)
    if rng.random() < (0.6 if seed >= _SCENES else 0.2):
        example = relit(example, rng)
    luck = rng.random()
    if luck < 0.1:
        return saved(noisy(example, rng.uniform(3, 15), rng))
    return saved(example, quality=int(rng.integers(40, 90)) if luck < 0.2 else None)


def _wilder(example: Example, rng: np.random.Generator) -> Example:
    speed = 3 * 35 ** rng.random()
    if rng.random() < 0.6:
        example = bent(example, speed * rng.uniform(0.1, 0.6), rng)
    for _ in range(rng.integers(1, 4)):
        skin = _rendered(int(rng.integers(_SCENES // 4)) * 4 + int(rng.integers(3))).first
        example = intruded(example, skin, speed * rng.uniform(0.4, 1), rng)
    return noisy(example._replace(kind="wild"), rng.uniform(0, 1.5), rng)


def _rendered(seed: int) -> Example:
    path = CACHE / f"{seed}.npz"
    if not path.exists():
        scene = random_scene(seed, SHAPE)
        frames = [Image.fromarray(scene.frame(k)).convert("L") for k in (0, 1)]
        truth = scene.truth(0)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, frames=frames, truth=truth.vectors, occluded=truth.occluded)
    with np.load(path) as stored:
        frames = stored["frames"].astype(np.float32)
        return Example(KINDS[seed % len(KINDS)], *frames, stored["truth"], stored["occluded"])


def _blank_wall(rng: np.random.Generator) -> Example:
    """Nothing but a sensor's noise, on even or gently shaded light: nothing moves."""
    rows, columns = np.indices(SHAPE) / SHAPE[1] - rng.random((2, 1, 1))
    light = 150 - rng.choice([0, 0, 10, 60]) * (rows**2 + columns**2)
    wall = Example("blank", light, light, np.zeros((*SHAPE, 2)), np.zeros(SHAPE, bool))
    return saved(noisy(wall, rng.uniform(0.4, 8), rng, grain=rng.choice([0, 0, 0.5, 0.8])))
