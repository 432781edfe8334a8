"""The frames of a TIFF stack, and their times."""

from __future__ import annotations

import math
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile, TiffPage

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.headers import check_length
from sureflow.io.pixels import SIDEWAYS, blanked, upright, without_alpha
from sureflow.io.sources.axes import MOST_CHANNELS, UNNAMED, Axes, assign, described
from sureflow.io.sources.selection import Selection
from sureflow.io.sources.source import Frame, PixelSize, Source, Wanted, indices
from sureflow.io.sources.stack.calibration import Calibration, calibration
from sureflow.io.sources.stack.layout import Plane, chain_is_broken, layout
from sureflow.io.sources.stack.ome import open_described
from sureflow.io.tiff import as_displayed, check_page, no_data, orientation, stated_shape


def open_stack(path: Path, selection: Selection, timeless: bool = False) -> Source:
    """If `timeless`, it may be a single frame, as a file of a folder may."""

    def read(wanted: Wanted) -> Generator[Frame, None, None]:
        with naming(path, "read"), open_described(path) as tiff:
            stack = _Stack(tiff, selection, timeless)
            for number in indices(range(count), wanted):
                yield Frame(stack.frame(number), timing.time(number), number)
            if wanted(count) is not None and stack.is_cut_off():
                raise FileError("it is cut off, and does not say how long it was")

    with naming(path, "read"), open_described(path) as tiff:
        opened = _Stack(tiff, selection, timeless)
        stated, count = calibration(tiff, opened.layout), opened.axes.count
        timing, pixel = opened.timing(stated), stated.pixel_size
        size = opened.header.imagewidth, opened.header.imagelength
        if orientation(opened.header) in SIDEWAYS:
            size, pixel = size[::-1], pixel and PixelSize(pixel.y, pixel.x, pixel.unit)
    aspect = pixel.x / pixel.y if pixel else 1.0
    return Source(
        str(path),
        "stack",
        read,
        count,
        timing.interval,
        pixel,
        aspect,
        size,
        began=timing.taken.get(0),
    )


class _Timing(NamedTuple):
    """The times that were measured, by frame, go before the interval."""

    interval: float | None
    taken: dict[int, float]

    def time(self, number: int) -> float | None:
        if len(self.taken) > 1:
            return self.taken[number] - self.taken[0] if number in self.taken else None
        return self.interval and number * self.interval


def refuse_few_pages(path: Path) -> None:
    """For the first file of a folder, whose pages may be those of one moment."""
    with naming(path, "read"), open_described(path) as tiff:
        _, axes, shape = layout(tiff)
        if axes in UNNAMED and shape[0] <= MOST_CHANNELS:
            raise FileError(
                f"its {shape[0]} pages have no name; give the axes as TYX if they are frames, "
                "CYX if they are channels, or --pairs if they are a double exposure"
            )


class _Stack:
    """A file's pages as one array, whose outer axes run over pages."""

    def __init__(self, tiff: TiffFile, selection: Selection, timeless: bool) -> None:
        self.tiff, self.layout = tiff, layout(tiff)
        pages = [plane.page for plane in self.layout.planes if plane.page]
        self.header = header = (pages[0].keyframe if pages else None) or tiff.pages.first
        check_page(header)
        inner = slice(self.layout.planes[0].sample is not None, None)
        self.found = self.layout.axes + header.axes[inner]
        self.axes = self._assigned(self.layout.shape + header.shape[inner], selection, timeless)

    def _assigned(self, shape: tuple[int, ...], selection: Selection, timeless: bool) -> Axes:
        found = self.found
        stated = stated_shape(self.header) or {}
        if not selection.axes:
            if found.endswith("SYX") and len(stated.get("shape", "")) == 3 and "axes" not in stated:
                raise FileError(  # this is how tifffile saves any stack of 3 or 4
                    f"{described(found, shape)}; give the axes as {'T' * (len(found) - 2)}YX if "
                    f"those are frames, or {'T' * (len(found) - 3)}SYX if they are colours"
                )
            if found in ("YX", "YXS", "SYX") and not timeless:
                raise FileError("it holds one image, or is cut off after the first")
        return assign(found, shape, selection, timeless)

    def timing(self, stated: Calibration) -> _Timing:
        """That of the chosen channel, along the axis that was taken for time."""
        frames = range(min(self.axes.count, len(self.layout.planes)) if stated.taken else 0)
        taken = {k: stated.taken[i] for k in frames if (i := self.index(k)) in stated.taken}
        if 0 in taken and taken[last := max(taken)] > taken[0]:
            return _Timing((taken[last] - taken[0]) / last, taken)
        along = {old for old, new in zip(self.found, self.axes.roles, strict=True) if new == "T"}
        applies = "T" not in self.found or along - {"I"} == {"T"}
        first = {0: taken[0]} if 0 in taken and self.axes.count == 1 else {}
        return _Timing(stated.interval if applies else None, first)

    def is_cut_off(self) -> bool:
        return len(self.layout.planes) >= math.prod(self.layout.shape) and chain_is_broken(
            self.tiff
        )

    def index(self, number: int) -> int:
        """Of a frame's plane."""
        place: list[Any] = self.axes.place(number)[: len(self.layout.axes)]
        return int(np.ravel_multi_index(place, self.layout.shape)) if place else 0

    def frame(self, number: int) -> NDArray[Any]:
        """Each page is read by its own header, since pages may differ in palette and layout."""
        index, planes = self.index(number), self.layout.planes
        plane = planes[index] if index < len(planes) else Plane(None)
        if plane.page is None or (page := plane.page.keyframe) is None:
            raise FileError("it is cut off, or one of its files is missing")
        depth = len(self.layout.axes)
        within = dict(zip(self.found[depth:], self.axes.place(number)[depth:], strict=True))
        if plane.sample is not None:
            within["S"] = plane.sample
        stored = self._stored(plane, page)
        stored = stored[tuple(within.get(axis, slice(None)) for axis in page.axes)]
        if stored.ndim == 3 and page.axes.startswith("S"):
            stored = np.moveaxis(stored, 0, -1)
        one_sample = "S" in page.axes and stored.ndim == 2
        pixels = stored if one_sample else without_alpha(as_displayed(stored, page))
        # tifffile may write a tag once, for the whole stack.
        missing = no_data(stored, page if "GDAL_NODATA" in page.tags else self.header)
        turned = self.header if self.tiff.is_shaped and "Orientation" not in page.tags else page
        return upright(pixels if missing is None else blanked(pixels, missing), orientation(turned))

    def _stored(self, plane: Plane, header: TiffPage) -> NDArray[Any]:
        page, file = plane.page, self.tiff.filehandle
        assert page is not None
        if plane.beyond and header.dtype:
            start = header.dataoffsets[0] + plane.beyond * header.nbytes
            check_length(start + header.nbytes, file.size)
            file.seek(start)
            dtype = header.dtype.newbyteorder(self.tiff.byteorder)
            return file.read_array(dtype, header.size).reshape(header.shape)
        check_page(page)
        if page.parent is self.tiff:
            return page.asarray()
        with closing(page.parent.filehandle) as other:  # another file of an OME set
            other.open()
            return page.asarray()
