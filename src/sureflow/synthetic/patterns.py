"""Endless grey patterns that can be sampled anywhere, at any scale, without aliasing."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from sureflow.errors import InputError
from sureflow.flow import Floats

LENS_BLUR = 0.6  # px, Gaussian: as sharp as a frame can be and hardly alias
TEXELS = 2  # per px, so that bilinear sampling of the blurred tile is nearly exact


class Samples(NamedTuple):
    """Points (x, y) on a surface, and the extent (dx, dy) of the pixel that sees each."""

    x: Floats
    y: Floats
    dx: Floats
    dy: Floats


class Pattern:
    """A tile repeated over the plane and seen through the lens.

    Parameters
    ----------
    tile : 2-D array
        Values at two texels per pixel. Each side is a power of two.
    """

    def __init__(self, tile: ArrayLike) -> None:
        texels = np.asarray(tile, np.float32)
        if texels.ndim != 2 or any(side.bit_count() != 1 for side in texels.shape):
            raise InputError(f"a tile must have two sides that are powers of 2, not {texels.shape}")
        self._levels = {(0, 0): ndimage.gaussian_filter(texels, LENS_BLUR * TEXELS, mode="wrap")}

    def sample(self, at: Samples) -> Floats:
        """The values at these points, blurred along each axis as far as their pixels reach."""
        height, width = self._levels[0, 0].shape
        values = np.zeros_like(at.x)
        pairs = itertools.product(_level_weights(at.dy, height), _level_weights(at.dx, width))
        for (down, down_weight), (across, across_weight) in pairs:
            weight = down_weight * across_weight
            used = weight > 0
            if used.any():
                texel = at.y[used] * (TEXELS / 2**down), at.x[used] * (TEXELS / 2**across)
                level = self._level(down, across)
                found = ndimage.map_coordinates(level, texel, order=1, mode="grid-wrap")
                values[used] += weight[used] * found
        return values

    def _level(self, down: int, across: int) -> Floats:
        """The tile halved so many times along each axis."""
        if (down, across) not in self._levels:
            self._levels[down, across] = (
                _halve(self._level(down - 1, across).T).T
                if down
                else _halve(self._level(down, across - 1))
            )
        level: Floats = self._levels[down, across]
        return level


def _halve(tile: Floats) -> Floats:
    # Blurs add in squares, so this doubles the blur that the tile already has.
    blurred: Floats = ndimage.gaussian_filter1d(tile, LENS_BLUR * TEXELS * 3**0.5, mode="wrap")
    return blurred[:, ::2].copy()


def _level_weights(extent: Floats, side: int) -> Iterator[tuple[int, Floats]]:
    # A quarter octave of slack lets a surface near its own scale use one level alone.
    exact = np.clip(np.log2(extent) - 0.25, 0, math.log2(side))
    for level in range(math.floor(exact.min()), math.ceil(exact.max()) + 1):
        yield level, np.maximum(1 - np.abs(exact - level), 0)


def fractal(rng: Generator, slope: float = 1, size: int = 256) -> Pattern:
    """Noise whose amplitude falls as 1 / frequency**slope. It repeats every `size` px."""
    return _standardised(_noise(rng, slope, size))


def dead_leaves(rng: Generator, smallest: float = 3, size: int = 256) -> Pattern:
    """Overlapping discs of radius `smallest` px and up: sharp edges at every scale."""
    tile = _noise(rng, 1.5, size)
    side = len(tile)
    # A density of 1 / radius**3 makes the picture look alike at all scales.
    radii = TEXELS * smallest / np.sqrt(1 - rng.random(int(0.15 * (size / smallest) ** 2)))
    for radius in np.minimum(radii, side / 6):
        span = np.arange(-int(radius), int(radius) + 1)
        rows, columns = np.nonzero(span[:, None] ** 2 + span**2 < radius**2)
        tile[rows - int(side * rng.random()), columns - int(side * rng.random())] = rng.normal()
    return _standardised(tile + 0.2 * _noise(rng, 0.8, size))


def stripes(rng: Generator, period: float = 16, size: int = 256) -> Pattern:
    """Upright bars about `period` px apart, with a faint grain."""
    return _standardised(_bars(rng, period, size) + 0.05 * _noise(rng, 1, size))


def grid(rng: Generator, period: float = 16, size: int = 256) -> Pattern:
    """Rows of like windows about `period` px apart, with a faint grain."""
    windows = np.outer(_bars(rng, period, size), _bars(rng, period, size))
    return _standardised(0.05 * _noise(rng, 1, size) - windows)


def dots(rng: Generator, size: int = 512) -> Pattern:
    """Squares of 2 px that are -1 or 1 at random."""
    signs = rng.choice([-1, 1], (size // 2, size // 2))
    return Pattern(signs.repeat(2 * TEXELS, axis=0).repeat(2 * TEXELS, axis=1))


def twigs(rng: Generator, spacing: float = 20, size: int = 256) -> Pattern:
    """Thin winding stems and small leaves about `spacing` px apart: 1 on them, 0 between."""
    stems, leaves = (_noise(rng, 0, size, blur=spacing / share) for share in (3, 7))
    return Pattern((np.abs(stems) < 0.2) | (leaves > rng.uniform(0.3, 1.5)))


def _noise(rng: Generator, slope: float, size: int, blur: float = 0) -> Floats:
    """A tile of coloured noise with mean 0 and deviation 1."""
    side = size * TEXELS
    frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side)).astype(np.float32)
    frequency[0, 0] = 1
    amplitude = frequency**-slope * np.exp(-2 * (math.pi * blur * TEXELS * frequency) ** 2)
    amplitude[0, 0] = 0
    phase = math.tau * rng.random(frequency.shape, np.float32)
    tile: Floats = fft.irfft2(amplitude * (np.cos(phase) + 1j * np.sin(phase)))
    tile /= tile.std()
    return tile


def _bars(rng: Generator, period: float, size: int) -> Floats:
    cycles = np.linspace(0, max(1, round(size / period)), size * TEXELS, endpoint=False)
    return (cycles % 1 < rng.uniform(0.3, 0.8)).astype(np.float32)


def _standardised(tile: Floats) -> Pattern:
    return Pattern((tile - tile.mean()) / tile.std())
