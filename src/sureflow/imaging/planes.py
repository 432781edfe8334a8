"""Stacks of float32 images with a margin at each side, and how kernels read and write them."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from sureflow._runtime.jit import inline
from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import Lanes, load, store
from sureflow.flow import Floats

WIDE = 16  # pixels in one vector, and in each margin
BAND = 16  # rows

Three: TypeAlias = tuple[Lanes, Lanes, Lanes]


class Planes(NamedTuple):
    """Pixel (x, y) of plane `k` is `values[k, y, WIDE + x]`. The margins repeat the end pixels."""

    values: Floats
    width: int

    @property
    def inside(self) -> Floats:
        """A (count, H, W) view without the margins."""
        return self.values[..., WIDE : WIDE + self.width]

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[1], self.width


def new_planes(count: int, shape: tuple[int, int]) -> Planes:
    """Planes whose values are not yet set."""
    return Planes(aligned((count, shape[0], (-(-shape[1] // WIDE) + 2) * WIDE)), shape[1])


def zero_planes(count: int, shape: tuple[int, int]) -> Planes:
    planes = new_planes(count, shape)
    planes.values.fill(0)
    return planes


def as_planes(stack: NDArray[Any]) -> Planes:
    """A copy of a (count, H, W) array."""
    count, height, width = stack.shape
    planes = new_planes(count, (height, width))
    planes.inside[:] = stack
    planes.values[..., :WIDE] = stack[..., :1]
    planes.values[..., WIDE + width :] = stack[..., -1:]
    return planes


@inline
def columns(planes: Planes) -> range:
    """The first x of each vector in a row."""
    return range(0, planes.width, WIDE)


@inline
def get(planes: Planes, k: int, y: int, x: int) -> Lanes:
    return load(planes.values, (k, y, WIDE + x), WIDE)


@inline
def put(planes: Planes, k: int, y: int, x: int, lanes: Lanes) -> None:
    store(planes.values, (k, y, WIDE + x), lanes)


@inline
def around(planes: Planes, k: int, y: int, x: int) -> tuple[Three, Three, Three]:
    """Each pixel's 3x3 neighbourhood, row by row. The first and last rows repeat."""
    above, below = max(y - 1, 0), min(y + 1, planes.values.shape[1] - 1)
    return _three(planes, k, above, x), _three(planes, k, y, x), _three(planes, k, below, x)


@inline
def seal(planes: Planes, k: int, y: int) -> None:
    """Fill the margins of a finished row."""
    row = planes.values[k, y]
    row[:WIDE] = row[WIDE]
    row[WIDE + planes.width :] = row[WIDE + planes.width - 1]


@inline
def _three(planes: Planes, k: int, y: int, x: int) -> Three:
    return get(planes, k, y, x - 1), get(planes, k, y, x), get(planes, k, y, x + 1)
