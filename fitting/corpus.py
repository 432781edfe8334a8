"""The generated pairs that all weights are fitted on. No real footage enters the fit."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image

from fitting.example import SHAPE, Example
from fitting.hardships import (
    bent,
    eddies,
    intruded,
    jolted,
    log_uniform,
    noisy,
    relit,
    saved,
    similarity,
    swirl,
)
from fitting.patterns import chequers, dots, plain, straight_edges
from sureflow.synthetic import KINDS, random_scene

CACHE = Path("build/scenes")
PAIRS, CLIPS = range(1064), range(480)
_CLIPS = 160
_SCENES = 432  # rendering is slow, so each scene serves several examples


def corpus(seeds: range) -> list[Example]:
    """One pair for each seed: a scene as rendered, made harder or staged, or a blank wall."""
    return [_example(seed) for seed in seeds]


def clips(seeds: range) -> list[Example]:
    """Pairs with two frames before them, in which the motion goes on, changes, starts or stops."""
    return [_clip(seed) for seed in seeds]


def unknowable(examples: list[Example], count: int, rng: np.random.Generator) -> list[Example]:
    """Scene cuts, and pairs whose motion is hidden: wholly, one way, or away from a few figures."""
    made = []
    for k in range(count):
        shift = rng.normal(0, log_uniform(0.5, 6, rng), 2)
        if k % 14 == 0:
            one, other = (examples[at] for at in rng.choice(len(examples), 2, replace=False))
            example, shift = one._replace(second=other.first), rng.normal(0, 60, 2)
        elif k % 14 == 2:
            figures = plain(rng)
            example = bent(_still("figures", figures, figures), np.full((*SHAPE, 2), shift))
            example = saved(noisy(example, rng.choice([0, 0.5, 1, 3]), rng))
        elif k % 14 == 1:
            example = _blank_wall(rng, noise=rng.integers(2))
        else:
            example = _edges(shift, rng)
        made.append(example._replace(truth=np.full((*SHAPE, 2), shift, np.float32)))
    return made


def _clip(seed: int) -> Example:
    rng, scene = np.random.default_rng([seed, 1]), seed % _CLIPS
    with np.load(_cached(scene, (-2, -1))) as stored:
        example = _rendered(scene)._replace(earlier=tuple(stored["frames"].astype(np.float32)))
    speed, luck = np.abs(example.truth).mean(), rng.random()
    if luck < 0.55:
        example = jolted(example, (speed + 0.2) * log_uniform(0.01, 0.6, rng), rng)
    elif luck < 0.6:
        example = example._replace(earlier=(example.first,) * 2)
    elif luck < 0.65:
        example = example._replace(earlier=(example.second,))
    elif luck < 0.72:
        example = example._replace(second=example.first, truth=0 * example.truth)
    return saved(noisy(example, rng.choice([rng.uniform(0.3, 2), rng.uniform(2, 16)]), rng))


def _example(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    if seed % 36 == 11:
        return _blank_wall(rng)
    if seed >= 2 * _SCENES:
        return (
            _staged(rng) if seed % 10 else _edges(rng.normal(0, log_uniform(0.5, 4, rng), 2), rng)
        )
    scene = seed % _SCENES
    if seed >= _SCENES and KINDS[scene % len(KINDS)] == "particles":
        scene -= int(rng.integers(1, 4))
    example = _rendered(scene)
    if example.kind == "particles" and seed % 8 == 3:
        example = bent(example, eddies(rng))._replace(kind="eddies")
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
        example = bent(example, swirl(speed * rng.uniform(0.1, 0.6), rng))
    for _ in range(rng.integers(1, 4)):
        skin = _any_frame(rng)
        example = intruded(example, skin, swirl(speed * rng.uniform(0.4, 1), rng), rng)
    return noisy(example._replace(kind="wild"), rng.uniform(0, 1.5), rng)


def _staged(rng: np.random.Generator) -> Example:
    """Rigid figures before a backdrop that is often still, as a fixed camera sees them."""
    style, speed = (
        rng.choice([_any_frame, _any_frame, plain, plain, dots, chequers]),
        log_uniform(0.7, 20, rng),
    )
    backdrop = style(rng)
    example = _still("staged", backdrop, backdrop)
    moves = rng.random() < 0.55
    if moves:
        example = bent(example, similarity(min(speed, 6) if style is chequers else speed, rng))
    for _ in range(rng.integers(0, 5) if moves else rng.integers(2, 9)):
        skin = np.full(SHAPE, rng.uniform(20, 235)) if style is plain else style(rng)
        example = intruded(example, skin, similarity(speed, rng), rng, camouflaged=True)
    return saved(noisy(example, rng.choice([0, 0.5, 1, 2, 4]), rng))


def _any_frame(rng: np.random.Generator) -> np.ndarray:
    return _rendered(int(rng.integers(_SCENES // 4)) * 4 + int(rng.integers(3))).first


def _rendered(seed: int) -> Example:
    with np.load(_cached(seed, (0, 1))) as stored:
        frames = stored["frames"].astype(np.float32)
        return Example(KINDS[seed % len(KINDS)], *frames, stored["truth"], stored["occluded"])


def _cached(seed: int, times: tuple[int, int]) -> Path:
    path = CACHE / f"{seed}_{times[0]}.npz"
    if not path.exists():
        scene = random_scene(seed, SHAPE)
        arrays = {"frames": [Image.fromarray(scene.frame(k)).convert("L") for k in times]}
        if times[0] == 0:
            truth = scene.truth(0)
            arrays |= {"truth": truth.vectors, "occluded": truth.occluded}
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, **arrays)
    return path


def _blank_wall(rng: np.random.Generator, noise: float = 1) -> Example:
    """Nothing but a sensor's noise, on even or gently shaded light: nothing moves."""
    rows, columns = np.indices(SHAPE) / SHAPE[1] - rng.random((2, 1, 1))
    light = 150 - noise * rng.choice([0, 0, 10, 60]) * (rows**2 + columns**2)
    wall = _still("blank", light, light)
    return saved(noisy(wall, noise * rng.uniform(0.4, 8), rng, grain=rng.choice([0, 0, 0.5, 0.8])))


def _edges(shift: np.ndarray, rng: np.random.Generator) -> Example:
    """Straight edges. The truth is the slowest motion that explains them."""
    *frames, across = straight_edges(shift, rng)
    example = _still("edges", *frames)._replace(truth=np.full((*SHAPE, 2), across))
    return saved(noisy(example, rng.choice([0, 0.5, 1, 3]), rng))


def _still(kind: str, first: np.ndarray, second: np.ndarray) -> Example:
    return Example(kind, first, second, np.zeros((*SHAPE, 2)), np.zeros(SHAPE, bool))
