"""Arrays with time first, from any library. A frame is fetched only when it is due."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sureflow.errors import InputError
from sureflow.frames import as_image, checked_shape
from sureflow.io import npy
from sureflow.io.failures import naming, reading
from sureflow.io.pixels import blanked, without_alpha
from sureflow.io.sources.axes import Axes, assign
from sureflow.io.sources.selection import Selection
from sureflow.io.sources.source import Frame, Source, Wanted, indices

COLOURS = (1, 3, 4)
BLOCK_VALUES = 2**26  # at most, of a chunk that is kept while its frames are taken
DIMENSIONS = {"time": "T", "t": "T", "frame": "T", "z": "Z", "depth": "Z", "level": "Z"}
DIMENSIONS |= dict.fromkeys(("c", "channel", "band"), "C")


class Array(Protocol):
    """What NumPy, Zarr, h5py, Dask, xarray and PyTorch have in common."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, index: Any, /) -> Any: ...


def open_npy(path: Path, selection: Selection, timeless: bool = False) -> Source:
    with reading(path) as file:
        source = open_array(npy.mapped(file), selection, timeless)

    def read(wanted: Wanted) -> Generator[Frame, None, None]:
        with reading(path) as file:  # a map that stayed open would hold a file for each source
            yield from open_array(npy.mapped(file), selection, timeless).read(wanted)

    return replace(source, name=str(path), read=read)


def open_array(array: Any, selection: Selection, timeless: bool = False) -> Source:
    """If `timeless`, it may be a single frame."""
    if not (hasattr(array, "shape") and hasattr(array, "__getitem__")):
        raise InputError(f"frames come from a path or an array, not a {type(array).__name__}")
    array = _in_order(array)
    axes = _axes(array, selection, timeless)
    checked_shape((*axes.sizes("Y"), *axes.sizes("X")))  # type: ignore[arg-type]
    times = _times(array) if axes.roles.rfind("T") == 0 else None

    def read(wanted: Wanted) -> Generator[Frame, None, None]:
        length = _block_length(array, axes)

        @lru_cache(1)
        def block(first: int) -> NDArray[Any]:
            return _fetched(array, (slice(first, first + length), *axes.place(0)[1:]))

        for number in indices(range(axes.count), wanted):
            if length > 1:
                pixels = block(number - number % length)[number % length]
            else:
                pixels = _fetched(array, tuple(axes.place(number)))
            if axes.roles.endswith("SYX"):
                pixels = np.moveaxis(pixels, 0, -1)
            yield Frame(_checked(pixels), times[number] if times else None, number)

    interval = times[-1] / (len(times) - 1) if times else None
    return Source("the array", "stack", read, axes.count, interval)


def open_list(frames: Sequence[Any]) -> Source:
    def read(wanted: Wanted) -> Generator[Frame, None, None]:
        for number in indices(range(len(frames)), wanted):
            yield Frame(_checked(np.asanyarray(frames[number])), None, number)

    return Source("the list", "stack", read, len(frames))


def _dimensions(array: Any) -> list[str]:
    """The letter of each axis that xarray has a name for, and Q for the others."""
    names = array.dims if hasattr(array, "coords") else [""] * len(array.shape)
    return [DIMENSIONS.get(str(name).lower(), "Q") for name in names]


def _in_order(array: Any) -> Any:
    """An xarray's named axes come first, with time before all."""
    letters = _dimensions(array)
    order = sorted(range(len(letters)), key=lambda axis: "TZCQ".index(letters[axis]))
    return array if order == sorted(order) else array.transpose(*(array.dims[k] for k in order))


def _axes(array: Any, selection: Selection, timeless: bool) -> Axes:
    shape, letters = tuple(array.shape), "".join(_dimensions(array))
    given = (selection.axes or "").upper()
    if len(given) == len(shape) and given.count("X") == given.count("YX") == 1 >= given.count("S"):
        found = given.replace("T", "Q").replace("C", "Q")  # only the user knows where Y and X are
    elif len(shape) >= 3 and shape[-1] in COLOURS:
        found = letters[:-3] + "YXS"
    elif len(shape) >= 2 and shape[-1] > max(COLOURS):
        found = letters[:-2] + "YX"
    else:
        raise InputError(f"frames have the shape (T, H, W) or (T, H, W, 3), not {shape}")
    if found.startswith("Y") and not (timeless or given):
        raise InputError(f"the shape {shape} is that of one image, and frames need time first")
    if found[1:] == "QYX" and shape[1] == 1 and not given:  # grey, as PyTorch has it
        found = found[0] + "CYX"
    return assign(found, shape, selection, timeless)


def _times(array: Any) -> list[float] | None:
    """From an xarray's first coordinate, if that is of dates or durations."""
    if not hasattr(array, "coords") or array.dims[0] not in array.coords:
        return None
    stamps = np.asarray(array.coords[array.dims[0]])
    if stamps.dtype.kind not in "mM" or len(stamps) < 2:
        return None
    seconds = (stamps - stamps[0]) / np.timedelta64(1, "s")
    if not (np.diff(seconds) > 0).all():
        raise InputError(f"the array's {array.dims[0]} does not rise; sort it, and drop repeats")
    return [float(time) for time in seconds]


def _block_length(array: Any, axes: Axes) -> int:
    """Frames to fetch at once, since a chunk is decoded whole for any part of it."""
    stored = getattr(array, "encoding", {}).get("chunksizes")  # of an xarray without Dask
    chunks = getattr(array, "chunks", None) or stored
    if not isinstance(chunks, tuple) or axes.roles.rfind("T") != 0:
        return 1
    values = math.prod(size for role in "YXS" for size in axes.sizes(role))
    return min(int(np.max(chunks[0])), BLOCK_VALUES // values)


def _fetched(array: Any, place: tuple[int | slice, ...]) -> NDArray[Any]:
    with naming("the array", "read"):
        part: NDArray[Any] = np.asanyarray(array[place])
    return part


def _checked(pixels: NDArray[Any]) -> NDArray[Any]:
    """Grey or RGB in a native type, with NaN for what a masked array hides."""
    image = as_image(pixels, "frame")
    if np.ma.is_masked(pixels):
        image = blanked(image, np.ma.getmaskarray(pixels).reshape(image.shape))
    return without_alpha(image)
