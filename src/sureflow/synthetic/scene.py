"""What every scene offers: frames, and the truth about them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, Flow
from sureflow.frames import checked_shape
from sureflow.synthetic.motion import Points

Shape: TypeAlias = tuple[int, int]
Labels: TypeAlias = NDArray[np.int32]

BOUNDARY_JUMP = 1  # px


@dataclass(frozen=True)
class Sensor:
    """Turns light into 8-bit frames.

    Parameters
    ----------
    noise : float
        Deviation in grey levels at mid grey. It grows with the light, as shot noise does.
    exposure : function of time, optional
        The gain of each frame.
    grey : bool
        Give (H, W) frames rather than (H, W, 3).
    seed : int
        Seeds the noise.
    """

    noise: float = 0
    exposure: Callable[[float], float] | None = None
    grey: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.noise >= 0:
            raise InputError(f"noise must be 0 or more, not {self.noise}")

    def record(self, light: Floats, k: int) -> NDArray[np.uint8]:
        """Frame `k`, from light with the channels first."""
        light = light.mean(axis=0) if self.grey else np.moveaxis(light, 0, -1)
        light = np.maximum(light * (self.exposure(k) if self.exposure else 1), 0)
        levels = 255 * light
        if self.noise:
            rng = np.random.default_rng([self.seed, int(k) % 2**64])
            levels += self.noise * np.sqrt(0.5 + light) * rng.standard_normal(light.shape, "f4")
        return np.ascontiguousarray(np.clip(np.rint(levels), 0, 255), np.uint8)


class Scene(ABC):
    """A clip with known motion. Frames may be asked for in any order, and never change."""

    shape: Shape
    """Height and width of the frames."""

    def __init__(self, shape: Shape, sensor: Sensor) -> None:
        self.shape, self.sensor = checked_shape(shape), sensor

    def frame(self, k: int) -> NDArray[np.uint8]:
        """Frame `k`: uint8, (H, W) or RGB (H, W, 3)."""
        return self.sensor.record(self._light(_checked_index(k)), k)

    def truth(self, k: int) -> Flow:
        """The flow of each pixel's centre from frame `k` to the next.

        Returns
        -------
        Flow
            `occluded` marks what is hidden in the next frame or gone from it, and `boundaries`
            the pixels whose right or lower neighbour moves differently by more than 1 px.
        """
        height, width = self.shape
        x, y = self._pixels()
        (next_x, next_y), hidden = self._follow(x, y, _checked_index(k))
        stays = (next_x >= -0.5) & (next_x <= width - 0.5)
        stays &= (next_y >= -0.5) & (next_y <= height - 0.5)
        u, v = next_x - x, next_y - y
        return Flow(np.dstack([u, v]), occluded=hidden | ~stays, boundaries=_boundaries(u, v))

    def labels(self, k: int) -> Labels:
        """int32 (H, W): the id of the object at each pixel's centre in frame `k`."""
        return self._objects(*self._pixels(), _checked_index(k))

    def _pixels(self) -> Points:
        y, x = np.indices(self.shape, np.float32)
        return x, y

    @abstractmethod
    def _light(self, k: int) -> Floats:
        """What reaches the sensor: (channels, H, W), where 1 is white."""

    @abstractmethod
    def _follow(self, x: Floats, y: Floats, k: int) -> tuple[Points, Bools]:
        """Where these points of frame `k` are in the next, and which of them are covered there."""

    @abstractmethod
    def _objects(self, x: Floats, y: Floats, k: int) -> Labels:
        """The object seen at these points of frame `k`."""


def _checked_index(k: int) -> int:
    if not isinstance(k, int | np.integer):
        raise InputError(f"a frame number must be an integer, not {k!r}")
    return int(k)


def _boundaries(u: Floats, v: Floats) -> Bools:
    boundaries = np.zeros(u.shape, bool)
    boundaries[:-1] = np.hypot(np.diff(u, axis=0), np.diff(v, axis=0)) > BOUNDARY_JUMP
    boundaries[:, :-1] |= np.hypot(np.diff(u, axis=1), np.diff(v, axis=1)) > BOUNDARY_JUMP
    return boundaries
