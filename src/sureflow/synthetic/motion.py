"""Maps of the plane with closed-form inverses, which is what makes the truth exact."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from sureflow.errors import InputError
from sureflow.flow import Floats

Pair: TypeAlias = tuple[float, float]
Points: TypeAlias = tuple[Floats, Floats]


@runtime_checkable
class Warp(Protocol):
    """An invertible map of the plane."""

    def __call__(self, x: Floats, y: Floats) -> Points:
        """Where the points go; NaN for those behind the camera."""

    def inverse(self) -> Warp:
        """The map that brings them back."""


Motion: TypeAlias = Callable[[float], Warp]
"""For a time in frames, the warp from a surface's own coordinates to pixels."""


class Homography:
    """A projective map, given by a 3x3 matrix that acts on (x, y, 1)."""

    def __init__(self, matrix: ArrayLike) -> None:
        self.matrix = np.array(matrix, np.float64)
        if self.matrix.shape != (3, 3):
            raise InputError(f"a homography must have shape (3, 3), not {self.matrix.shape}")
        if not (np.isfinite(self.matrix).all() and np.linalg.det(self.matrix)):
            raise InputError("a homography must be finite and invertible")

    def __call__(self, x: Floats, y: Floats) -> Points:
        across, down, depth = (a * x + b * y + c for a, b, c in self.matrix.tolist())
        depth = np.where(depth > 0, depth, np.nan)
        return across / depth, down / depth

    def inverse(self) -> Homography:
        return Homography(np.linalg.inv(self.matrix))


@dataclass(frozen=True)
class Ripple:
    """A sine wave that slides points along its crests, and so preserves area.

    Parameters
    ----------
    frequency : (x, y)
        Cycles per pixel.
    amplitude : float
        Pixels.
    phase : float
        Radians.
    """

    frequency: Pair
    amplitude: float
    phase: float = 0

    def __call__(self, x: Floats, y: Floats) -> Points:
        across, down = self.frequency
        heading = math.atan2(down, across)
        u, v = self.amplitude * np.array([-math.sin(heading), math.cos(heading)], np.float32)
        wave = np.sin(math.tau * (across * x + down * y) + self.phase)
        return x + u * wave, y + v * wave

    def inverse(self) -> Ripple:
        return replace(self, amplitude=-self.amplitude)


@dataclass(frozen=True)
class Composite:
    """Warps applied one after another."""

    warps: Sequence[Warp]

    def __call__(self, x: Floats, y: Floats) -> Points:
        for warp in self.warps:
            x, y = warp(x, y)
        return x, y

    def inverse(self) -> Composite:
        return Composite([warp.inverse() for warp in reversed(self.warps)])


def pose(x: float = 0, y: float = 0, *, scale: float = 1, angle: float = 0) -> Homography:
    """Scale a surface, turn it clockwise by `angle` radians, and put its origin at (x, y)."""
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    return Homography([[cos, -sin, x], [sin, cos, y], [0.0, 0.0, 1.0]])


def steady(
    start: Pair = (0, 0), velocity: Pair = (0, 0), *, zoom: float = 1, rotation: float = 0
) -> Motion:
    """Motion that repeats the same step in every frame.

    Parameters
    ----------
    start : (x, y)
        Where the surface's origin is in frame 0.
    velocity : (u, v)
        Pixels a frame.
    zoom, rotation : float
        Growth factor and clockwise radians a frame, about the surface's origin.
    """
    if not zoom > 0:
        raise InputError(f"zoom is a factor and must be positive, not {zoom}")
    (x, y), (u, v) = start, velocity
    return lambda time: pose(x + u * time, y + v * time, scale=zoom**time, angle=rotation * time)


def chain(*motions: Motion) -> Motion:
    """Each motion carried by the next: `chain(hand, arm, body, camera)`."""
    return lambda time: Composite([motion(time) for motion in motions])
