"""Which page of a TIFF holds which plane of its stack.

ImageJ's and tifffile's descriptions are read here, since `tiff.series` discards that of a cut-off
file, and takes quadratic time on a file that was appended to frame by frame.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tifffile import TiffFile, TiffFrame, TiffPage

from sureflow.errors import FileError
from sureflow.io.sources.axes import MOST_CHANNELS, UNNAMED
from sureflow.io.sources.stack import scanimage
from sureflow.io.tiff import all_pages, is_image, stated_shape


class Plane(NamedTuple):
    """Where one image is stored."""

    page: TiffPage | TiffFrame | None
    """None if its file is missing."""
    beyond: int = 0
    """For an image with no header, how many images after the page's own it lies."""
    sample: int | None = None
    """For a frame that was saved as one colour of a page."""


class Layout(NamedTuple):
    """The planes, and the axes that they run along. A cut-off file has too few."""

    planes: Sequence[Plane]
    axes: str
    shape: tuple[int, ...]


def layout(tiff: TiffFile) -> Layout:
    """Without axes of size 1."""
    pages = [page for page in all_pages(tiff) if is_image(page)]
    if not pages:
        raise FileError("it holds only thumbnails")
    if tiff.is_imagej and not tiff.is_ome:
        found = _of_imagej(tiff, pages)
    elif stated_shape(pages[0]):
        found = _joined(list(_chunks(pages)))
    elif pages[0].is_scanimage:
        found = _of_scanimage(pages)
    elif (series := tiff.series[0]).kind in ("generic", "uniform", "shaped"):
        # OME's pages may be channels or slices, even if their description is lost or wrong.
        found = Layout([Plane(page) for page in pages], "?" if tiff.is_ome else "I", (len(pages),))
    elif len(tiff.series) > 1:
        raise FileError(f"it holds {len(tiff.series)} separate series; save one to a file")
    else:
        outer = _outer(series.axes, series.shape, series.keyframe)
        found = Layout(_planes(series.pages, math.prod(outer[1])), *outer)
    kept = [(axis, size) for axis, size in zip(found.axes, found.shape, strict=True) if size != 1]
    return Layout(found.planes, "".join(a for a, _ in kept), tuple(size for _, size in kept))


def _of_imagej(tiff: TiffFile, pages: list[TiffPage]) -> Layout:
    stated = tiff.imagej_metadata or {}
    names = {"T": "frames", "Z": "slices", "C": "channels"}
    sizes = {axis: stated.get(name, 1) for axis, name in names.items()}
    order = str(stated.get("order", "default")).replace("default", "czt")  # the fastest first
    axes = order.upper().removeprefix("XY")[::-1]
    if sorted(axes) != sorted(sizes):
        raise FileError(f"the order of its pages, {order}, is unknown")
    shape = tuple(sizes[axis] for axis in axes)
    if math.prod(shape) == 1:
        axes, shape = "I", (stated.get("images", 1),)
    blocks, rest = divmod(len(pages), math.prod(shape))  # more than one if it was appended to
    if blocks and rest:
        raise FileError(f"its {len(pages)} pages do not fit the shape that it states, {shape}")
    return Layout(_planes(pages, math.prod(shape)), "I" + axes, (max(blocks, 1), *shape))


def _of_scanimage(pages: list[TiffPage]) -> Layout:
    """A recording may be stopped, or go on in another file, in the middle of a volume."""
    axes, shape = scanimage.volume(pages[0])
    whole = pages[scanimage.pages_to_next_volume(pages[0]) :]
    count = max(len(whole) // math.prod(shape), 1)
    return Layout([Plane(page) for page in whole], "T" + axes, (count, *shape))


def _chunks(pages: list[TiffPage]) -> Iterator[Layout]:
    """The arrays that tifffile wrote, one after the other."""
    first, some_grey = 0, any(page.axes == "YX" for page in pages)
    while first < len(pages):
        page = pages[first]
        stated = stated_shape(page) or {"shape": page.shape}
        names = stated.get("axes", "Q" * len(stated["shape"]))
        axes, shape = _outer(names, stated["shape"], page)
        headers = 1 if stated.get("truncated") else math.prod(shape)
        if page.axes == "SYX" and some_grey and not shape:  # how it saves a chunk of 3 or 4
            samples = range(page.samplesperpixel)
            yield Layout([Plane(page, sample=k) for k in samples], "Q", (len(samples),))
        else:
            planes = _planes(pages[first : first + headers], math.prod(shape))
            yield Layout(planes, axes or "Q", shape or (1,))
        first += headers


def _joined(chunks: list[Layout]) -> Layout:
    """Chunks extend their first axis if that may be time, and else are each one moment."""
    planes = [plane for chunk in chunks for plane in chunk.planes]
    _, axes, shape = max(chunks, key=lambda chunk: chunk.shape[0])
    alike = all(chunk.shape == shape for chunk in chunks)
    unnamed = axes[0] in UNNAMED and not (alike and shape[0] <= MOST_CHANNELS)
    if (axes[0] == "T" or unnamed) and all(chunk.shape[1:] == shape[1:] for chunk in chunks):
        return Layout(planes, axes, (sum(chunk.shape[0] for chunk in chunks), *shape[1:]))
    if not alike:
        raise FileError(f"it holds {len(chunks)} arrays of several shapes; save one to a file")
    return Layout(planes, "I" + axes, (len(chunks), *shape))


def _planes(pages: Sequence[TiffPage | TiffFrame | None], stated: int) -> list[Plane]:
    """One header may have all the pixels after it: ImageJ's over 4 GB, or a cut-off file's."""
    if len(pages) == 1 and isinstance(page := pages[0], TiffPage) and page.is_final:
        room = page.parent.filehandle.size // max(page.nbytes, 1) + 1
        return [Plane(page, beyond) for beyond in range(min(stated, room))]
    return [Plane(page) for page in pages]


def _outer(axes: str, shape: Sequence[int], page: TiffPage) -> tuple[str, tuple[int, ...]]:
    """The axes that lie outside a page."""
    depth = sum(math.prod(shape[axis:]) > page.size for axis in range(len(shape)))
    return axes[:depth], tuple(shape[:depth])


def chain_is_broken(tiff: TiffFile) -> bool:
    """Whether the last page points to another, which tifffile only logs."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)
