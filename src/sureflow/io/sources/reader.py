"""Read the frames of any source."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sureflow.errors import FileError, InputError
from sureflow.flow import Bools
from sureflow.io.failures import reading
from sureflow.io.headers import check_same_size
from sureflow.io.images import TIFF_SIGNATURES
from sureflow.io.paths import PathLike
from sureflow.io.sources.folder import open_folder, open_glob
from sureflow.io.sources.live import newest
from sureflow.io.sources.source import Frame, Selection, Source


def read_frames(
    source: PathLike,
    *,
    start: int = 0,
    end: int | None = None,
    step: int = 1,
    resize: float | tuple[int, int] | None = None,
    channel: int | None = None,
    axes: str | None = None,
    pairs: bool = False,
    grey: bool = False,
) -> Frames:
    """Read a video, an animation, a TIFF stack, a folder or glob of images, or a camera.

    Parameters
    ----------
    source : str or path
        A file, a folder, a pattern such as ``"shots/*.png"``, or ``"camera:0"``.
    start, end, step : int
        Frame numbers from 0, as in a slice.
    resize : float or (width, height), optional
        A factor, or a size in pixels.
    channel : int, optional
        Which channel of a TIFF stack to take, from 0.
    axes : str, optional
        What a TIFF stack's axes are, such as ``"TCYX"``, if the file is silent or wrong.
    pairs : bool
        Take the frames as double exposures: (0, 1), (2, 3) and so on. `step` then counts pairs.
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
    """
    return Frames(source, Selection(start, end, step, resize, channel, axes, pairs), grey)


class Frames(Iterator[Frame]):
    """The chosen frames of a source. Use `with`, or `close`, to let go of it before its end."""

    source: Source
    """The `count`, `interval` and `pixel_size` that the source states, before any selection."""

    def __init__(
        self, source: PathLike, selection: Selection, grey: bool = False, mask: Bools | None = None
    ) -> None:
        """`mask` is only checked for its size, which after resizing could no longer be told."""
        self.source, self.selection = _open(str(source), selection, grey), selection
        self._mask = mask
        if self.live and selection.pairs:
            raise InputError("a live source drops frames, so it cannot be read in pairs")
        frames = _chosen(self.source, selection, selection.takes, mask)
        self._frames = _first_follows_nothing(newest(frames)) if self.live else frames

    @property
    def live(self) -> bool:
        """Whether frames that are not taken in time are dropped."""
        return self.source.kind == "camera"

    @property
    def expected(self) -> int | None:
        """How many frames there should be, by the source's header."""
        count = self.source.count
        return None if count is None else sum(1 for _ in self.selection.numbers(count))

    @property
    def expected_flows(self) -> int | None:
        """How many flows there should be between them."""
        count = self.source.count
        return None if count is None else len(self.selection.firsts(count))

    def again(self, numbers: Container[int]) -> Generator[Frame, None, None]:
        """Read the frames with these numbers, in a pass of their own."""
        return _chosen(self.source, self.selection, numbers.__contains__, self._mask)

    def close(self) -> None:
        self._frames.close()

    def __next__(self) -> Frame:
        return next(self._frames)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open(name: str, selection: Selection, grey: bool) -> Source:
    path = Path(name)
    is_camera = name.startswith("camera:") and not path.exists()
    is_glob = re.search(r"[*?[]", name) and not path.exists()
    if not (is_camera or is_glob or path.is_dir()) and _is_tiff(path):
        from sureflow.io.sources.stack import open_stack

        return open_stack(path, selection)
    if selection.channel is not None or selection.axes:
        raise InputError(f"channel and axes are for TIFF stacks, and {name} is not one")
    if path.is_dir():
        return open_folder(path)
    if is_glob and not is_camera:
        return open_glob(name)
    from sureflow.io.sources.video import open_camera, open_video

    return open_camera(name, grey) if is_camera else open_video(path, grey)


def _is_tiff(path: Path) -> bool:
    with reading(path) as file:
        return file.read(4) in TIFF_SIGNATURES


def _chosen(
    source: Source, selection: Selection, wanted: Callable[[int], bool], mask: Bools | None
) -> Generator[Frame, None, None]:
    passed, shape = 0, None
    try:
        with closing(source.read()) as pending:
            for number, (time, load) in enumerate(islice(pending, selection.end)):
                if wanted(number):
                    pixels = load()
                    if mask is not None and shape is None:
                        check_same_size("the mask", mask.shape, source.name, pixels.shape)
                    shape = shape or pixels.shape
                    check_same_size(
                        f"frame {number} of {source.name}", pixels.shape, "the first", shape
                    )
                    pixels = _resized(_coloured_like(pixels, shape), selection)
                    yield Frame(pixels, time, number, selection.follows(number))
                passed = number + 1
    except FileError as error:
        if not passed:
            raise
        stated = 0 if source.estimated else source.count or 0
        of_all = f" of {stated}" if stated > passed else ""
        raise FileError(f"{error}; read {passed}{of_all} frames") from error


def _first_follows_nothing(frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
    """A live source may drop the frame that came first."""
    with closing(frames):
        for count, frame in enumerate(frames):
            yield frame._replace(follows=count > 0)


def _coloured_like(pixels: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Programs that shrink images save those without colour as grey, even in a colour clip."""
    if pixels.ndim == len(shape):
        return pixels
    return np.dstack(3 * [pixels]) if pixels.ndim == 2 else pixels.mean(axis=2).astype(pixels.dtype)


def resized_mask(mask: Bools | None, selection: Selection) -> Bools | None:
    """A mask at the selection's size, which keeps only the pixels that draw on nothing masked."""
    return None if mask is None else _resized((~mask).astype(np.float32), selection) == 0


def _resized(pixels: NDArray[Any], selection: Selection) -> NDArray[Any]:
    """An image at the selection's size: uint8 or uint16 as it was, any other type as float32."""
    size = selection.size(pixels.shape[1], pixels.shape[0])
    if size[::-1] == pixels.shape[:2]:
        return np.ascontiguousarray(pixels)
    if pixels.dtype == np.uint8:
        return _resampled(pixels, size)
    # Pillow takes other types only as float32, a channel at a time.
    planes = np.moveaxis(np.atleast_3d(pixels), -1, 0).astype(np.float32)
    result = np.dstack([_resampled(plane, size) for plane in planes])
    result = result.reshape(*size[::-1], *pixels.shape[2:])
    return np.rint(result).astype(np.uint16) if pixels.dtype == np.uint16 else result


def _resampled(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Pillow widens its filter when it shrinks, so fine texture does not alias into motion."""
    return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
