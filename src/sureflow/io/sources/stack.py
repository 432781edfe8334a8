"""TIFF stacks. An axis is taken for time by its name, never by its size."""

from __future__ import annotations

import json
import math
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile, TiffFrame, TiffPage

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.headers import check_length
from sureflow.io.images import upright
from sureflow.io.sources.calibration import calibration
from sureflow.io.sources.source import Pending, Selection, Source
from sureflow.io.tiff import all_pages, as_displayed, check_page

Pages: TypeAlias = Sequence[TiffPage | TiffFrame | None]

UNNAMED = ("I", "Q")  # tifffile's letters for a run of pages, and for an axis that has no name


def open_stack(path: Path, selection: Selection) -> Source:
    def read() -> Generator[Pending, None, None]:
        with naming(path, "read"), TiffFile(path) as tiff:
            stack = _Stack(tiff, selection)
            for number in range(stack.count):
                yield stated.time(number), partial(load, stack, number)
            if stack.cut_off:
                raise FileError("it is cut off, and does not say how long it was")

    def load(stack: _Stack, number: int) -> NDArray[Any]:
        with naming(path, "read"):
            return stack.frame(number)

    with naming(path, "read"), TiffFile(path) as tiff:
        stated, count = calibration(tiff), _Stack(tiff, selection).count
    return Source(str(path), "stack", read, count, stated.interval, stated.pixel_size)


class _Stack:
    """A file's pages as one array, whose outer axes run over pages."""

    def __init__(self, tiff: TiffFile, selection: Selection) -> None:
        self.tiff, self.header, self.channel = tiff, tiff.pages.first, selection.channel
        check_page(self.header)
        self.pages, outer = _layout(tiff)
        self.outer = tuple(size for _, size in outer)
        self.cut_off = len(self.pages) == math.prod(self.outer) and _chain_is_broken(tiff)
        found = "".join(axis for axis, _ in outer) + self.header.axes
        shape = self.outer + self.header.shape
        self.axes = _roles(found, shape, selection, samples_may_be_frames=tiff.is_shaped)
        self.count = shape[self.axes.index("T")]

    def frame(self, number: int) -> NDArray[Any]:
        chosen = {"T": number, "C": self.channel}
        place: list[Any] = [chosen.get(axis, slice(None)) for axis in self.axes]
        depth = len(self.outer)
        page = int(np.ravel_multi_index(place[:depth], self.outer)) if depth else 0
        pixels = self._page(page)[tuple(place[depth:])]
        if self.axes.endswith("SYX"):
            pixels = np.moveaxis(pixels, 0, -1)
        if pixels.ndim == self.header.ndim:
            pixels = as_displayed(pixels, self.header)
        return upright(pixels, self.header.tags.valueof("Orientation", 1))

    def _page(self, index: int) -> NDArray[Any]:
        header, file = self.header, self.tiff.filehandle
        if len(self.pages) == 1 and header.is_final and header.dtype:
            # One header, then all the pixels: ImageJ over 4 GB, or later headers were cut off.
            check_length(header.dataoffsets[0] + (index + 1) * header.nbytes, file.size)
            file.seek(header.dataoffsets[0] + index * header.nbytes)
            dtype = header.dtype.newbyteorder(self.tiff.byteorder)
            return file.read_array(dtype, header.size).reshape(header.shape)
        page = self.pages[index] if index < len(self.pages) else None
        if page is None:
            raise FileError("it is cut off, or one of its files is missing")
        check_page(page)
        if page.parent is self.tiff:
            return page.asarray()
        with closing(page.parent.filehandle) as other:  # another file of an OME set
            other.open()
            return page.asarray()


def _layout(tiff: TiffFile) -> tuple[Pages, list[tuple[str, int]]]:
    """The pages, and the name and size of each axis that they run along.

    ImageJ's and tifffile's descriptions are read here, since `tiff.series` discards that of a
    cut-off file, and takes quadratic time on a file that was appended to frame by frame.
    """
    header = tiff.pages.first
    pages: Pages = [p for p in all_pages(tiff) if not p.aspage().is_reduced]  # no thumbnails
    if tiff.is_imagej and not tiff.is_ome:
        counts = tiff.imagej_metadata or {}
        axes, shape = "TZC", [counts.get(name, 1) for name in ("frames", "slices", "channels")]
        if math.prod(shape) == 1:
            axes, shape = "I", [counts.get("images", 1)]
    elif (description := header.shaped_description or "").startswith("{"):
        stated = json.loads(description)
        names = stated.get("axes", "Q" * len(stated["shape"]))
        axes, shape = _outer(names, stated["shape"], header)
    elif (series := tiff.series[0]).kind in ("generic", "uniform", "shaped"):
        axes, shape = "", []
    elif len(tiff.series) > 1:
        raise FileError(f"it holds {len(tiff.series)} separate series; save one to a file")
    else:
        pages, (axes, shape) = series.pages, _outer(series.axes, series.shape, header)
    blocks, rest = divmod(len(pages), math.prod(shape))  # more than one if it was appended to
    if blocks and rest:
        raise FileError(f"its {len(pages)} pages do not fit the shape that it states, {shape}")
    return pages, [(a, n) for a, n in zip("I" + axes, [blocks, *shape], strict=True) if n > 1]


def _outer(axes: str, shape: Sequence[int], page: TiffPage) -> tuple[str, list[int]]:
    """The axes that lie outside a page."""
    depth = sum(math.prod(shape[axis:]) > page.size for axis in range(len(shape)))
    return axes[:depth], list(shape[:depth])


def _chain_is_broken(tiff: TiffFile) -> bool:
    """Whether the last page points to another, which tifffile only logs."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)


def _roles(
    found: str, shape: tuple[int, ...], selection: Selection, samples_may_be_frames: bool
) -> str:
    """The axes as T (time), C (the channel to choose from), Y, X and S (colour)."""
    described = f"its axes are {found}, of sizes {shape}"
    if selection.axes:
        axes = selection.axes.upper()
    elif found == "SYX" and samples_may_be_frames:  # how tifffile saves any stack of 3 or 4
        raise FileError(f"{described}; if those are frames and not colours, give the axes as TYX")
    elif found in ("YX", "YXS", "SYX"):
        raise FileError("it holds one image, or is cut off after the first")
    else:
        axes = "T" + found[1:] if found.startswith(UNNAMED) else found
    if selection.channel is not None and "C" not in axes:
        axes = axes.replace("S", "C")
    if not _can_stand_for(axes, found):
        raise FileError(
            f"{described}; name them, with one T for time and at most one C for channel, "
            "as in axes TYX or TCYX"
        )
    channels = shape[axes.index("C")] if "C" in axes else 1
    if (selection.channel or 0) >= channels or ("C" in axes and selection.channel is None):
        raise FileError(f"{described}; choose a channel from 0 to {channels - 1}")
    return axes


def _can_stand_for(axes: str, found: str) -> bool:
    if len(axes) != len(found) or axes.count("T") != 1 or axes.count("C") > 1:
        return False
    pairs = zip(axes, found, strict=True)
    return all(
        new == old if new in "YXS" else new in "TC" and old not in "YX" for new, old in pairs
    )
