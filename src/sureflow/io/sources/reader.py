"""Read the frames of any source."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sureflow.errors import FileError, InputError
from sureflow.flow import Bools
from sureflow.io.headers import check_same_size
from sureflow.io.sources.live import newest
from sureflow.io.sources.opening import SourceLike, open_source
from sureflow.io.sources.resizing import resized
from sureflow.io.sources.selection import Selection
from sureflow.io.sources.source import Frame, Source, Wanted, indices


def read_frames(
    source: SourceLike,
    *,
    start: int = 0,
    end: int | None = None,
    step: int = 1,
    resize: float | tuple[int, int] | None = None,
    channel: int | None = None,
    axes: str | None = None,
    pairs: bool = False,
    camera_size: tuple[int, int] | None = None,
    camera_rate: float | None = None,
    grey: bool = False,
) -> Frames:
    """Read a video, a TIFF stack, a folder or glob of images, an array, or a camera.

    Parameters
    ----------
    source : str, path, array or list
        A file, a folder, a pattern such as ``"shots/*.png"``, or ``"camera:0"``. Or any array
        with time first, which is read a frame at a time, or a list of frames or of their paths.
    start, end, step : int
        Frame numbers from 0, as in a slice.
    resize : float or (width, height), optional
        A factor, or a size in pixels. With it, the source's frames may differ in size.
    channel : int, optional
        Which channel of a stack or an array to take, from 0.
    axes : str, optional
        What the axes of a stack or an array are, such as ``"TCYX"``, if it is silent or wrong.
    pairs : bool
        Take the frames as double exposures: (0, 1), (2, 3) and so on. `step` then counts pairs.
    camera_size : (width, height), optional
    camera_rate : float, optional
        What to ask of a camera, in pixels and frames a second.
    grey : bool
        Decode a video or camera straight to grey, which is quicker.

    Returns
    -------
    Frames
        An iterator of `Frame`, each with `pixels`, `time`, `number` and `follows`.

    Raises
    ------
    FileError
        At once if the source cannot be read. If it is cut off or damaged, the iterator raises
        after the last good frame.

    Examples
    --------
    >>> [frame.number for frame in read_frames(np.zeros((9, 48, 64)), start=2, step=3)]
    [2, 5, 8]
    """
    selection = Selection(start, end, step, resize, channel, axes, pairs, camera_size, camera_rate)
    return Frames(source, selection, grey)


class Frames(Iterator[Frame]):
    """The chosen frames of a source. Use `with`, or `close`, to let go of it before its end."""

    source: Source
    """The `count`, `interval`, `pixel_size` and `aspect` that it states, before any selection."""

    def __init__(
        self,
        source: SourceLike,
        selection: Selection,
        grey: bool = False,
        mask: Bools | None = None,
    ) -> None:
        """`mask` is only checked for its size, which after resizing could no longer be told."""
        self.source, self.selection = open_source(source, selection, grey), selection
        if self.live and selection.pairs:
            raise InputError("a live source drops frames, so it cannot be read in pairs")
        self._mask = mask
        frames = _alike(self.source, selection, selection.first_from, mask)
        self._frames = _linked(newest(frames, self.source.name) if self.live else frames, selection)

    @property
    def live(self) -> bool:
        """Whether frames that are not taken in time are dropped."""
        return self.source.kind == "camera"

    @property
    def aspect(self) -> float:
        """A pixel's width over its height, after any resizing of pixels that are not square."""
        aspect, size = self.source.aspect, self.source.size
        if aspect == 1 or size is None:
            return aspect
        width, height = self.selection.size(*size)
        return aspect * (size[0] * height) / (size[1] * width)

    @property
    def expected(self) -> int | None:
        """How many frames there should be, by the source's header."""
        count, selection = self.source.count, self.selection
        if self.source.numbers:
            return len(self._listed)
        if count is None:
            return None
        if selection.pairs:
            return 2 * len(selection.firsts(count))
        return len(range(count)[selection.start : selection.end : selection.step])

    @property
    def expected_flows(self) -> int | None:
        """How many flows there should be between them."""
        if self.source.numbers:
            return len(self._listed_spans)
        return self.source.count and len(self.selection.firsts(self.source.count))

    def sample(self, most: int) -> list[tuple[int, int]]:
        """The numbers of the two frames of so many flows, from throughout the source."""
        if self.source.numbers:
            return self._listed_spans[:: len(self._listed_spans) // most + 1]
        firsts = self.selection.firsts(self.source.count or self.selection.start + 1000)
        return [
            (first, first + self.selection.span) for first in firsts[:: len(firsts) // most + 1]
        ]

    def again(self, numbers: Iterable[int]) -> Generator[Frame, None, None]:
        """Read the frames with these numbers, in a pass of their own."""
        rising = sorted(numbers)

        def wanted(number: int) -> int | None:
            index = bisect_left(rising, number)
            return rising[index] if index < len(rising) else None

        return _linked(_alike(self.source, self.selection, wanted, self._mask), self.selection)

    def close(self) -> None:
        self._frames.close()

    def __next__(self) -> Frame:
        return next(self._frames)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _listed(self) -> list[int]:
        """The numbers that are taken from a source that lists its own."""
        numbers = self.source.numbers or []
        return [numbers[index] for index in indices(numbers, self.selection.first_from)]

    @cached_property
    def _listed_spans(self) -> list[tuple[int, int]]:
        return [pair for pair in pairwise(self._listed) if self.selection.follows(*pair)]


def _alike(
    source: Source, selection: Selection, wanted: Wanted, mask: Bools | None
) -> Generator[Frame, None, None]:
    """The wanted frames, all with the first one's shape."""
    passed, shape = 0, None
    try:
        with closing(source.read(wanted)) as frames:
            for frame in frames:
                if shape is None:
                    shape = frame.pixels.shape
                    if mask is not None:
                        check_same_size("the mask", mask.shape, source.name, shape)
                if selection.resize is None:
                    _check_same_size(source, frame, shape)
                pixels = _coloured_like(frame.pixels, shape)
                yield frame._replace(pixels=resized(pixels, selection.size(shape[1], shape[0])))
                passed = frame.number + 1
    except FileError as error:
        if not passed:
            raise
        stated = 0 if source.estimated else source.count or 0
        read = bisect_left(source.numbers, passed) if source.numbers else passed
        of_all = f" of {stated}" if stated > read else ""
        raise FileError(f"{error}; read {read}{of_all} frames") from error


def _check_same_size(source: Source, frame: Frame, first: tuple[int, ...]) -> None:
    try:
        name = f"frame {frame.number} of {source.name}"
        check_same_size(name, frame.pixels.shape, "the first", first)
    except FileError as error:
        advice = f"if both show the same view, resize to {first[1]}x{first[0]}"
        raise FileError(f"{error}; {advice}") from None


def _coloured_like(pixels: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Programs that shrink images save those without colour as grey, even in a colour clip."""
    if pixels.ndim == len(shape):
        return pixels
    return np.dstack(3 * [pixels]) if pixels.ndim == 2 else pixels.mean(axis=2).astype(pixels.dtype)


def _linked(
    frames: Generator[Frame, None, None], selection: Selection
) -> Generator[Frame, None, None]:
    before = None
    with closing(frames):
        for frame in frames:
            yield frame._replace(follows=selection.follows(before, frame.number))
            before = frame.number
