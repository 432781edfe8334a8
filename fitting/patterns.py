"""Bare patterns, which users try first and natural scenes never show."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from fitting.example import PLACES, SHAPE
from fitting.hardships import log_uniform


def plain(rng: np.random.Generator) -> np.ndarray:
    """A blank wall with a few blank corners and discs on it."""
    image = np.full(SHAPE, rng.uniform(20, 235))
    for _ in range(rng.integers(0, 5)):
        places = _turned(PLACES - rng.random(2) * SHAPE[::-1], rng)
        disc = log_uniform(15, 150, rng) - np.linalg.norm(places, axis=-1)
        depth = places.min(axis=-1) if rng.random() < 0.6 else disc
        image += (rng.uniform(20, 235) - image) * (1 + np.tanh(depth / rng.uniform(0.6, 1.5))) / 2
    return image


def dots(rng: np.random.Generator) -> np.ndarray:
    """Random dots."""
    image = rng.random(SHAPE)
    image = ndimage.gaussian_filter(
        image.round() if rng.random() < 0.5 else image, rng.uniform(0.3, 1)
    )
    return 128 + (image - 0.5) * (rng.uniform(30, 60) / image.std())


def chequers(rng: np.random.Generator) -> np.ndarray:
    """A chequerboard."""
    side = log_uniform(10, 60, rng)
    waves = np.tanh(np.sin(_turned(PLACES, rng) * np.pi / side) * side / rng.uniform(1.5, 4))
    return 128 + waves.prod(axis=-1) * rng.uniform(30, 110)


def straight_edges(shift: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Two frames of parallel edges, and the part of `shift` that they show."""
    normal = _turned(np.array([1.0, 0.0]), rng)
    depth = PLACES @ normal
    along = np.arange(depth.min() - 99, depth.max() + 99, 0.1)
    if rng.random() < 0.3:  # even stripes hide the motion across them too
        profile = np.tanh(np.sin(along * 2 * np.pi / log_uniform(5, 40, rng)) * rng.uniform(1, 4))
    else:
        places = rng.uniform(depth.min(), depth.max(), int(60 ** rng.random() ** 2))
        steps = np.tanh((along[:, None] - places) / rng.uniform(0.6, 2))
        profile = steps @ rng.normal(0, 1, len(places))
    profile = 40 + 170 * (profile - profile.min()) / np.ptp(profile)
    frames = [np.interp(depth - moved, along, profile) for moved in (0, shift @ normal)]
    return [*frames, normal * (shift @ normal)]


def _turned(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    angle = rng.choice([0, np.pi / 2, np.pi, *rng.uniform(0, 2 * np.pi, 4)])
    return places @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
