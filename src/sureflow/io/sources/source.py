"""What every kind of source gives."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

Wanted: TypeAlias = Callable[[int], int | None]
"""For a frame's number, the first from there on that is to be read; None if there is none."""


class Frame(NamedTuple):
    """One frame of a source."""

    pixels: NDArray[Any]
    """(H, W) grey or (H, W, 3) RGB, upright, at the source's own depth."""
    time: float | None
    """Seconds since the source's first frame; None if the source does not say."""
    number: int
    """Its place in the source, from 0. Frames that are missing or dropped are counted."""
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
    read: Callable[[Wanted], Generator[Frame, None, None]]
    """Opens the source, and gives the frames that are wanted."""
    count: int | None = None
    interval: float | None = None
    """Seconds from one frame to the next, on average."""
    pixel_size: PixelSize | None = None
    aspect: float = 1.0
    """A pixel's width over its height."""
    size: tuple[int, int] | None = None
    """The width and height of a video's or a TIFF's frames, upright."""
    slowed: float | None = None
    """Seconds of playback for a second of the scene; None if it is not made to be played."""
    estimated: bool = False
    """Whether `count` comes from a duration and a rate."""
    numbers: Sequence[int] | None = None
    """Those of its frames, if they may have gaps."""
    began: float | None = None
    """The first frame's time, on a clock that the files of one recording share."""


def indices(numbers: Sequence[int], wanted: Wanted) -> Iterator[int]:
    """Where the wanted ones are among rising numbers."""
    for index, number in enumerate(numbers):
        if (target := wanted(number)) is None:
            return
        if target == number:
            yield index
