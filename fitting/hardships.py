"""What real footage does to a clean scene. The truth stays exact throughout.

Networks fitted without these learn that a match is either perfect or wrong.
"""

from __future__ import annotations

import io
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage

from fitting.example import PLACES, SHAPE, Example, outside


def bent(example: Example, shift: np.ndarray) -> Example:
    """Add a smooth motion, by resampling the first frame."""
    source = PLACES + shift
    truth = np.stack([_sampled(example.truth[..., k], source, 0) for k in (0, 1)], -1) + shift
    occluded = _sampled(example.occluded, source, 0) | outside(source)
    first = _sampled(example.first, source, 3)
    return example._replace(first=first, truth=truth, occluded=occluded)


def intruded(
    example: Example,
    skin: np.ndarray,
    shift: np.ndarray,
    rng: np.random.Generator,
    camouflaged: bool = False,
) -> Example:
    """Lay a body that moves by `shift`, textured with `skin`, in front of the scene."""
    centre, radii = (
        rng.random(2) * SHAPE[::-1],
        log_uniform(4 if camouflaged else 25, 220, rng) * rng.uniform(0.6, 1.5, 2),
    )
    depth = 1 - np.linalg.norm((PLACES - centre) / radii, axis=-1)
    depth += 0.25 * _field(radii.mean(), rng) + 0.08 * _field(radii.mean() / 4, rng)
    cover = np.clip(depth * radii.mean() + 0.5, 0, 1)
    source = PLACES + shift
    earlier_cover = _sampled(cover, source, 1)
    shading = rng.uniform(30, 200) + 30 * _field(radii.mean(), rng) * rng.random()
    body = shading + (skin - skin.mean()) * log_uniform(0.15, 1.2, rng)
    blur = np.abs(shift.mean(axis=(0, 1)))[::-1] * rng.choice([0, 0.1]) * rng.random()

    if camouflaged:
        body, blur = skin, 0

    def painted(frame, body, cover):
        soft = ndimage.gaussian_filter(cover, blur)
        return frame * (1 - soft) + ndimage.gaussian_filter(body * cover, blur)

    inside = earlier_cover > 0.5
    covered = _sampled(cover, PLACES + example.truth, 1) > 0.5
    return example._replace(
        first=painted(example.first, _sampled(body, source, 3), earlier_cover),
        second=painted(example.second, body, cover),
        truth=np.where(inside[..., None], shift, example.truth),
        occluded=np.where(inside, outside(source), example.occluded | covered),
    )


def relit(example: Example, rng: np.random.Generator) -> Example:
    """Change the second frame's light and focus from place to place."""
    gain = 1 + log_uniform(0.01, 0.12, rng) * _field(log_uniform(8, 120, rng), rng)
    soft = ndimage.gaussian_filter(example.second, rng.uniform(0, 2.5, 2))
    share = np.clip(_field(150, rng), 0, 1)
    return example._replace(second=(example.second + (soft - example.second) * share) * gain)


def jolted(example: Example, speed: float, rng: np.random.Generator) -> Example:
    """Change the motion before the first frame by about `speed` px a frame."""
    earlier, shift = [], np.zeros_like(PLACES)
    for frame in reversed(example.earlier):
        shift = 2 * shift + swirl(speed, rng, strain=rng.uniform(0, 0.02))
        earlier.insert(0, _sampled(frame, PLACES + shift, 3))
    return example._replace(earlier=tuple(earlier))


def slipped(example: Example, rng: np.random.Generator) -> Example:
    """Let the surfaces move a little differently from how they look, which no method can see.

    Shading, gloss, aliasing and lenses all do this to real footage.
    """
    size, speed = log_uniform(30, 500, rng), np.abs(example.truth).sum(-1, keepdims=True)
    slip = np.stack([_field(size, rng), _field(size, rng)], -1)
    return example._replace(
        truth=example.truth + slip * (0.05 + 0.005 * speed) * np.float32(rng.random())
    )


def noisy(example: Example, sigma: float, rng: np.random.Generator, grain: float = 0) -> Example:
    """Add sensor noise that is correlated over `grain` px."""

    def spoil(frame):
        noise = ndimage.gaussian_filter(rng.standard_normal(SHAPE, np.float32), grain)
        return frame + noise * (sigma / noise.std())

    return _each_frame(example, spoil)


def saved(example: Example, quality: int | None = None) -> Example:
    """Round to 8 bits and, given a quality, pass through JPEG."""

    def save(frame):
        frame, stream = np.clip(frame, 0, 255).round().astype(np.uint8), io.BytesIO()
        if quality is None:
            return frame
        Image.fromarray(frame).save(stream, "JPEG", quality=quality)
        return np.array(Image.open(stream))

    return _each_frame(example, save)._replace(truth=np.float32(example.truth))


def _each_frame(example: Example, change: Callable) -> Example:
    *earlier, first, second = map(change, (*example.earlier, example.first, example.second))
    return example._replace(first=first, second=second, earlier=tuple(earlier))


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * (high / low) ** rng.random()


def _field(size: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit spread, with features `size` px across."""
    knots = rng.normal(size=[int(side / size) + 2 for side in SHAPE]).astype(np.float32)
    return np.array(Image.fromarray(knots).resize(SHAPE[::-1], Image.Resampling.BICUBIC))


def similarity(speed: float, rng: np.random.Generator) -> np.ndarray:
    """A shift of about `speed` px, often of whole pixels, and sometimes a zoom and a turn."""
    shift, luck = rng.normal(0, speed * 0.7, 2), rng.random()
    grow, turn = rng.normal(0, min(speed * 0.004, 0.06), 2) * (luck < 0.35)
    linear = (PLACES - rng.random(2) * SHAPE[::-1]) @ np.array([[grow, turn], [-turn, grow]])
    return np.float32(linear + (shift.round() if luck > 0.65 else shift))


def eddies(rng: np.random.Generator) -> np.ndarray:
    """Turbulence that is too fine to resolve fully."""
    size = log_uniform(5, 16, rng)
    return np.stack([_field(size, rng), _field(size, rng)], -1) * np.float32(
        size * rng.uniform(0, 0.025)
    )


def swirl(speed: float, rng: np.random.Generator, strain: float = 0.003) -> np.ndarray:
    """A smooth, non-rigid motion of about `speed` px."""
    shift = np.zeros_like(PLACES) + np.float32(rng.normal(0, speed * 0.7, 2))
    for size in (400, 120, 30):
        slope = min(speed * rng.uniform(0, strain), rng.uniform(0.03, 0.12)) * (size / 400) ** 0.15
        shift += np.stack([_field(size, rng), _field(size, rng)], -1) * (slope * size / 2)
    return shift


def _sampled(image: np.ndarray, places: np.ndarray, order: int) -> np.ndarray:
    return ndimage.map_coordinates(
        image, (places[..., 1], places[..., 0]), order=order, mode="mirror"
    )
