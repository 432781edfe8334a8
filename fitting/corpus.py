"""The generated clips that all weights are fitted on. No real footage enters the fit."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from sureflow.synthetic import KINDS, random_scene

SHAPE = (384, 768)
CACHE = Path("build/scenes")


@dataclass(frozen=True)
class Example:
    """Two grey frames and the truth between them."""

    kind: str
    first: np.ndarray
    second: np.ndarray
    truth: np.ndarray
    occluded: np.ndarray


def corpus(seeds: range) -> list[Example]:
    """One pair for each seed. One in twelve is a blank wall, and some are noisy or compressed."""
    return [_example(seed) for seed in seeds]


def _example(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    if seed % 12 == 11:
        return _blank_wall(rng)
    with np.load(_rendered(seed)) as scene:
        frames, truth, occluded = scene["frames"], scene["truth"], scene["occluded"]
    return Example(KINDS[seed % len(KINDS)], *_spoiled(frames, rng), truth, occluded)


def _rendered(seed: int) -> Path:
    path = CACHE / f"{seed}.npz"
    if not path.exists():
        scene = random_scene(seed, SHAPE)
        frames = [Image.fromarray(scene.frame(k)).convert("L") for k in (0, 1)]
        truth = scene.truth(0)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, frames=frames, truth=truth.vectors, occluded=truth.occluded)
    return path


def _spoiled(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    luck = rng.random()
    if luck < 0.12:
        return _noisy(frames, rng.uniform(3, 15), rng)
    if luck < 0.24:
        quality = int(rng.integers(40, 90))
        return np.array([_compressed(frame, quality) for frame in frames])
    return frames


def _noisy(
    frames: np.ndarray, sigma: float, rng: np.random.Generator, grain: float = 0
) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.normal(size=(2, *SHAPE)), (0, grain, grain))
    return np.clip(frames + noise * (sigma / noise.std()), 0, 255).round().astype(np.uint8)


def _compressed(frame: np.ndarray, quality: int) -> np.ndarray:
    stream = io.BytesIO()
    Image.fromarray(frame).save(stream, "JPEG", quality=quality)
    return np.array(Image.open(stream))


def _blank_wall(rng: np.random.Generator) -> Example:
    """Nothing but a sensor's noise, on even or gently shaded light: nothing moves."""
    rows, columns = np.indices(SHAPE) / SHAPE[1] - rng.random((2, 1, 1))
    light = 150 - rng.choice([0, 0, 10, 60]) * (rows**2 + columns**2)
    frames = _noisy(light, rng.uniform(0.4, 8), rng, grain=rng.choice([0, 0, 0.5, 0.8]))
    return Example("blank", *frames, np.zeros((*SHAPE, 2), np.float32), np.zeros(SHAPE, bool))
