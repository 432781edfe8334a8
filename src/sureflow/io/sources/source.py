"""What every kind of source gives, and the user's choice from it."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

from sureflow.errors import InputError
from sureflow.frames import MAX_PIXELS
from sureflow.options import whole_number

# A frame's time, and a call that gives its pixels: a frame that is skipped costs little.
Pending: TypeAlias = tuple[float | None, Callable[[], NDArray[Any]]]


class Frame(NamedTuple):
    """One frame of a source."""

    pixels: NDArray[Any]
    """(H, W) grey or (H, W, 3) RGB, upright, at the source's own depth."""
    time: float | None
    """Seconds since the source's first frame; None if the source does not say."""
    number: int
    """Its place in the source, from 0."""
    follows: bool = True
    """Whether there is a flow from the frame before: not for the first, nor the first of a pair."""


class PixelSize(NamedTuple):
    """The width and height of a pixel in the scene."""

    x: float
    y: float
    unit: str


@dataclass(frozen=True)
class Source:
    """What a source's header says, with None for what it does not, and a way to read it."""

    name: str
    kind: Literal["video", "camera", "images", "stack"]
    read: Callable[[], Generator[Pending, None, None]]
    """Opens the source, and goes through it from its first frame."""
    count: int | None = None
    interval: float | None = None
    """Seconds from one frame to the next, on average."""
    pixel_size: PixelSize | None = None
    estimated: bool = False
    """Whether `count` comes from a duration and a rate."""


@dataclass(frozen=True)
class Selection:
    """Which frames to take from a source, and at what size. See `read_frames`."""

    start: int = 0
    end: int | None = None
    step: int = 1
    resize: float | tuple[int, int] | None = None
    channel: int | None = None
    axes: str | None = None
    pairs: bool = False

    def __post_init__(self) -> None:
        whole_number("start", self.start, 0)
        whole_number("step", self.step, 1)
        if self.end is not None:
            whole_number("end", self.end, self.start + 1)
        if self.channel is not None:
            whole_number("channel", self.channel, 0)
        match self.resize:
            case None:
                pass
            case (width, height):
                whole_number("the width to resize to", width, 1)
                whole_number("the height to resize to", height, 1)
            case factor if not (isinstance(factor, Real) and 0 < factor < math.inf):
                raise InputError(f"resize must be a positive factor or a size, not {factor!r}")

    @property
    def span(self) -> int:
        """From the number of a flow's first frame to that of its second."""
        return 1 if self.pairs else self.step

    def firsts(self, count: int) -> range:
        """The number of each flow's first frame, in a source of `count` frames."""
        numbers = range(count)[self.start : self.end]
        return numbers[: -self.span : 2 * self.step if self.pairs else self.step]

    def numbers(self, count: int) -> Iterator[int]:
        """The numbers of the frames that are taken from a source of `count`, in order."""
        if self.pairs:
            return (first + twin for first in self.firsts(count) for twin in (0, 1))
        return iter(range(count)[self.start : self.end : self.step])

    def takes(self, number: int) -> bool:
        place = number - self.start
        return place >= 0 and (place // 2 if self.pairs else place) % self.step == 0

    def follows(self, number: int) -> bool:
        """Whether a flow ends at this frame."""
        return (number - self.start) % 2 == 1 if self.pairs else number > self.start

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The width and height that a frame is resized to."""
        match self.resize:
            case (width, height):
                pass
            case factor if factor:
                width, height = max(round(width * factor), 1), max(round(height * factor), 1)
        if width * height > MAX_PIXELS:
            raise InputError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
        return width, height
